"""Messages with a role: OpenAI chat, its close variants, and the envelope of most other providers."""

from gatejudge.readers.builder import Run
from gatejudge.readers.fields import Json, first, listed
from gatejudge.readers.payloads import joined, text_of


def matches(item: Json) -> bool:
    return isinstance(item.get("role"), str)


def read(message: Json, run: Run) -> None:
    role = message["role"]
    if role == "tool":
        run.result(
            first(message, "tool_call_id", "id"),
            message.get("content"),
            message.get("name"),
            bool(message["error"]) if "error" in message else None,
        )
        return
    run.end_turn()
    run.say(role, joined([text_of(p) or "" for p in listed(message.get("content"))]))
    for call in listed(message.get("tool_calls")):
        f = call.get("function")
        inner = f if isinstance(f, dict) else call
        run.call(inner.get("name") or f, first(inner, "arguments", "args"), call.get("id"))
