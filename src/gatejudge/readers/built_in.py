"""The built-in formats, in the order in which they are tried."""

from typing import Any

from gatejudge.readers.builder import Run
from gatejudge.readers.messages import chat
from gatejudge.readers.record import with_record


def is_fragment(value: Any) -> bool:
    return isinstance(value, dict) and chat.matches(value)


def _read(value: Any) -> Any:
    record = dict(value) if isinstance(value, dict) else {"messages": value}
    run = Run()
    for message in record.pop("messages" if "messages" in record else "traj"):
        chat.read(message, run)
    return with_record(run.build(), record)


READERS = [
    (
        "openai-chat",
        lambda v: is_fragment(v[0]) if isinstance(v, list) else "messages" in v or "traj" in v,
        _read,
    )
]
