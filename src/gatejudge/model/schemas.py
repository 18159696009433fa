"""JSON Schema validation that never fetches anything."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator


def check_schema(schema: Any) -> Any:
    """Return the schema, or raise ValueError if it is invalid or refers to anything outside itself."""
    if not isinstance(schema, dict | bool):
        raise ValueError("a JSON Schema is an object")
    _validator(json.dumps(schema))
    return schema


def violation(schema: Any, value: Any) -> "ValidationError | None":
    """Return the most telling way in which a value breaks a schema."""
    from jsonschema.exceptions import best_match

    error: ValidationError | None = best_match(_validator(json.dumps(schema)).iter_errors(value))
    return error


@lru_cache(maxsize=1024)
def _validator(text: str) -> "Validator":
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(text)
    if isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str):
        raise ValueError("bad JSON Schema: $schema must be text")
    dialect = validator_for(schema, default=Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"bad JSON Schema at {error.json_path}: {error.message}") from None
    nothing_remote: Registry[Any] = Registry()
    resolver = nothing_remote.resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        if not reference.startswith("#"):
            raise ValueError(f'the remote $ref "{reference}" is never fetched; copy it into $defs')
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError, TypeError):
            raise ValueError(f'the $ref "{reference}" points at nothing') from None
    return dialect(schema, registry=nothing_remote)


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from (schema[key] for key in ("$ref", "$dynamicRef") if isinstance(schema.get(key), str))
    if isinstance(schema, dict | list):
        for item in schema.values() if isinstance(schema, dict) else schema:
            yield from _references(item)
