"""Hashes that are the same on every machine."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    """Hash JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def short_digest(value: Any) -> str:
    """A hash for people to read and compare."""
    return digest(value)[:16]
