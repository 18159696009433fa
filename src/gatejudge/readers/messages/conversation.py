"""A list of messages, or a record that holds one. Each item is read by its own look, as lists mix them."""

from typing import Any

from gatejudge.model.errors import TraceError
from gatejudge.model.values import parse_structure
from gatejudge.readers.builder import Run
from gatejudge.readers.fields import Json, either, first, listed, mapping
from gatejudge.readers.messages import adk, chat, langchain, parts, pydantic_ai
from gatejudge.readers.record import with_record

_LIST_KEYS = (
    *("messages", "traj", "trajectory", "conversation", "history", "chat_history", "transcript"),
    *("contents", "events", "items", "input", "inputs"),
)
_REPLY_KEYS = ("response", "completion", "output", "outputs")
_SYSTEM_KEYS = ("instructions", "system", "system_prompt", "systemInstruction", "system_instruction")
_ITEM_TYPES = ("_call", "_call_output", "tool_use", "tool_result", "reasoning", "mcp_list_tools", "_request")
_PAIR_ROLES = ("user", "human", "assistant", "ai", "system")


def is_message(item: Any) -> bool:
    """Whether this is a piece of a conversation, and not a record that holds a whole one."""
    if isinstance(item, list):
        return len(item) == 2 and item[0] in _PAIR_ROLES
    if not isinstance(item, dict) or _list_key(item):
        return False
    if any(dialect.matches(item) for dialect in (chat, langchain, pydantic_ai, adk)):
        return True
    return str(item.get("type")).endswith(_ITEM_TYPES) or _is_log_entry(item)


def _is_log_entry(item: Json) -> bool:
    """Claude Code and Ollama put each message in an envelope. Claude's logs open with other entries."""
    is_claude = "type" in item and not item.keys().isdisjoint(("subtype", "leafUuid", "sessionId"))
    return is_claude or (isinstance(item.get("message"), dict) and chat.matches(item["message"]))


def is_reply(item: Any) -> bool:
    """Whether this is a provider's whole response."""
    if not isinstance(item, dict):
        return False
    lists = any(
        isinstance(each := item.get(key), list) and each and isinstance(each[0], dict | list)
        for key in ("choices", "candidates", "generations")
    )
    output = item.get("output")
    return lists or item.get("object") == "response" or (isinstance(output, dict) and "message" in output)


def _holds_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def _list_key(record: Json) -> str | None:
    return next((key for key in _LIST_KEYS if _holds_messages(record.get(key))), None)


def _opened(record: Json) -> Json:
    """Logs keep the request under a key of its own, and tables keep the messages as text."""
    for key in ("request", "values", "input", "inputs", "output", "outputs"):
        if isinstance(inner := record.get(key), dict) and _list_key(inner) and not _list_key(record):
            if key.startswith("input") and _list_key(mapping(first(record, "output", "outputs"))):
                continue
            return {name: value for name, value in record.items() if name != key} | inner
    if isinstance(record.get("messages"), str):
        return record | {"messages": parse_structure(record["messages"])}
    return record


def detect(value: Any) -> bool:
    if not isinstance(value, dict):
        return _holds_messages(value)
    record = _opened(value)
    return bool(_list_key(record)) or is_reply(record) or any(record.get(k) == [] for k in _LIST_KEYS[:2])


def read(value: Any) -> Json:
    record = adk.session_fields(dict(_opened(value))) if isinstance(value, dict) else {"messages": value}
    messages = record.pop(_list_key(record) or "messages", None) or []
    run = Run()
    for key in _SYSTEM_KEYS:
        if record.get(key):
            read_item({"role": "system", "content": record.pop(key)}, run)
    if isinstance(record.get("input"), str):
        run.fields["input"] = record.pop("input")
    read_items(messages + _take_replies(record, messages), run)
    if messages and langchain.is_graph_state(messages) and not either(record, "case_id"):
        state = {key: item for key, item in record.items() if not key.startswith("__")}
        record = {"final_state": state or None} | record
    return with_record(run.build(), record)


def _take_replies(record: Json, messages: list[Any]) -> list[Any]:
    """A log of one request keeps the reply beside the messages, and the reply may call tools."""
    if is_reply(record):
        keys = ("choices", "candidates", "generations", "output", "usageMetadata", "usage_metadata")
        return [{key: record.pop(key) for key in keys if key in record} | {"object": "response"}]
    for key in _REPLY_KEYS:
        reply = record.get(key)
        if is_reply(reply) or is_message(reply) or _holds_messages(reply):
            replies = listed(record.pop(key))
            if replies[: len(messages)] == messages:
                return replies[len(messages) :]
            return [] if messages[-len(replies) :] == replies else replies
    if record.get("tool_calls") and not any(mapping(message).get("tool_calls") for message in messages):
        return [{"role": "assistant", "tool_calls": record.pop("tool_calls")}]
    return []


def read_items(items: list[Any], run: Run) -> None:
    for number, item in enumerate(items, 1):
        try:
            read_item(item, run)
        except TraceError as error:
            raise TraceError(f"message {number}: {error.message}") from None


def read_item(item: Any, run: Run) -> None:
    if isinstance(item, list) and is_message(item):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        raise TraceError("expected an object with a role")
    for dialect in (langchain, chat, pydantic_ai, adk):
        if dialect.matches(item):
            dialect.read(item, run)
            return
    if is_reply(item):
        _read_reply(item, run)
    elif _is_log_entry(item):
        _read_log_entry(item, run)
    elif "type" in item:
        parts.read([item], "assistant", run)
    elif "parts" in item:  # Gemini's role is optional.
        chat.read(item | {"role": "user"}, run)
    else:
        raise TraceError(f"it has no role and no type, only the keys {', '.join(item)[:80] or '(none)'}")


def _read_reply(reply: Json, run: Run) -> None:
    """Further choices are other samples of the same step, so only the first is read."""
    run.end_turn()
    run.spend(reply.get("usage") or either(reply, "usage_metadata"))
    if choices := first(reply, "choices", "generations"):
        choice = listed(choices[0])[0]
        read_item(choice.get("message") or {"role": "assistant", "content": choice.get("text")}, run)
    elif reply.get("candidates"):
        adk.read(reply["candidates"][0], run)
    elif isinstance(output := reply.get("output"), dict):
        read_item(output["message"], run)
    else:
        for item in listed(output):
            read_item(item, run)


def _read_log_entry(entry: Json, run: Run) -> None:
    """Claude's logs give each block of a reply a line, and each line repeats the reply's usage."""
    message = entry.get("message")
    if not isinstance(message, dict):
        return
    parent = run.latest.get(entry["parent_tool_use_id"]) if entry.get("parent_tool_use_id") else None
    inside = parent is not None or entry.get("isSidechain")
    run.started(entry.get("timestamp"))
    run.via = [*parent.via, parent.name] if parent else []
    content = listed(message.get("content"))
    if inside:  # What a sub-agent is told and says is no part of the conversation with the user.
        content = [block for block in content if isinstance(block, dict) and block.get("type") != "text"]
    if message.get("id") and message["id"] == run.reply_id:
        parts.read(content, "assistant", run)
    else:
        chat.read(message | {"content": content}, run)
    run.reply_id = message.get("id") or run.reply_id
