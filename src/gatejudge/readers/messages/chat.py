"""Messages with a role: OpenAI chat, its close variants, and the envelope of most other providers."""

import re
from typing import Any

from gatejudge.model.errors import TraceError
from gatejudge.model.values import MISSING, as_text, parse_structure
from gatejudge.readers.builder import Call, Run
from gatejudge.readers.fields import Json, first, given, label, listed, mapping
from gatejudge.readers.messages import gemini, parts

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "ipython", "tool_result", "toolresult"), "tool"),
}
_CALL_KEY = re.compile(
    r"(?i)calls|executed_tools|tools_(called|used)|(\w+_)?(tool|function|mcp)_?(call|use|invocation|request)s?"
)
_RESULT_IDS = ("tool_call_id", "toolCallId", "tool_use_id", "call_id", "id")


def matches(item: Json) -> bool:
    return isinstance(item.get("role"), str)


def read(message: Json, run: Run) -> None:
    role = _ROLES.get(message["role"].strip().lower())
    content = first(message, "content", "parts", "text")
    if role is None:
        raise TraceError(f'unknown role "{message["role"][:40]}"')
    if role == "tool":
        _read_result(message, content, run)
        return
    if role == "assistant":
        run.agent = label(first(message, "agent", "sender", "name"))
        run.end_turn()
        run.spend(mapping(message.get("usage")) | given(message, "cost"))
    run.started(message.get("timestamp"))
    before = len(run.events)
    parts.read(_content(message, content), role, run)
    # Calls in a user's message are the user's own, as in tau2.
    if role == "assistant":
        _read_calls(message, run, [event for event in run.events[before:] if isinstance(event, Call)])


def _content(message: Json, content: Any) -> list[Any]:
    if isinstance(content, dict) and "type" not in content:
        content = content.get("parts") or content.get("text") or as_text(content)
    spoken = mapping(message.get("audio")).get("transcript")
    return listed(content or message.get("parts") or message.get("refusal") or spoken or None)


def _read_calls(message: Json, run: Run, in_content: list[Call]) -> None:
    """LangChain and litellm list a call twice: in the provider's own blocks, and in `tool_calls`."""
    extra = mapping(message.get("additional_kwargs"))
    parts.read(listed(extra.get("tool_outputs")), "assistant", run)
    for entry in _entries(message) or _entries(extra):
        name, arguments, id = _call(entry)
        twin = next((call for call in in_content if call.name == name and call.id in (id, None)), None)
        if twin:
            in_content.remove(twin)
            twin.arguments = arguments
            continue
        parts.settle(run.call(name, arguments, id), entry)


def _entries(message: Json) -> list[Json]:
    keys = [key for key, value in message.items() if value and _CALL_KEY.fullmatch(key)]
    # The singular keys are older spellings, which some clients fill in beside the list.
    lists = [key for key in keys if key.endswith("s")]
    values = [parse_structure(message[key]) for key in lists or keys]
    if any(isinstance(value, str) and value not in ("null", "None") for value in values):
        raise TraceError("its tool calls are text that is not a JSON list or object")
    entries = (
        parse_structure(each) for value in values if isinstance(value, list | dict) for each in listed(value)
    )
    return [each if isinstance(each, dict) else {"name": each} for each in entries]


def _call(entry: Json) -> tuple[Any, Any, str | None]:
    inner = first(entry, "function", "custom")
    body = inner if isinstance(inner, dict) else entry
    name = first(body, *parts.NAME_KEYS) or (inner if isinstance(inner, str) else entry.get("name"))
    arguments = parts.arguments_in(body)
    if isinstance(entry.get("custom"), dict):
        arguments = {"input": body.get("input")}
    return name, arguments, label(first(entry, *_RESULT_IDS))


def _read_result(message: Json, content: Any, run: Run) -> None:
    if message.get("requestor") == "user":
        return
    if "tool_messages" in message:
        for each in message["tool_messages"]:
            read(each, run)
        return
    if isinstance(content, list) and any(map(_is_result_part, content)):
        parts.read(content, "tool", run)
        return
    request = mapping(message.get("tool_call"))
    name = first(message, "name", "tool_name", "toolName", "function") or request.get("function")
    failed, error = parts.failure_in(message), message.get("error")
    if content is None:
        content = first(message, "output", "result")
    if failed and not content and not isinstance(error, bool):
        content = error
    call = run.result(first(message, *_RESULT_IDS), content, name, failed)
    if call.arguments is MISSING:
        call.arguments = parts.arguments_in(request or message)


def _is_result_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    kind = str(part.get("type"))
    typed = kind.startswith(("tool-", "tool_")) and kind.endswith(("result", "response"))
    return typed or "toolResult" in part or gemini.result_in(part) is not None
