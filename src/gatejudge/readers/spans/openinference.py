"""The messages of OpenInference, which flattens them to `llm.input_messages.0.message.role` and so on."""

from typing import Any

from gatejudge.readers.fields import Json, mapping
from gatejudge.readers.spans.span import Span, indexed, nested


def messages(span: Span, side: str) -> list[Json]:
    """The `input` or `output` messages, as OpenAI chat spells them."""
    role = "user" if side == "input" else "assistant"
    return [_message(_inner(each, "message"), role) for each in span.under(f"llm.{side}_messages")]


def _inner(value: Any, key: str) -> Json:
    return mapping(nested(mapping(value)).get(key))


def _message(message: Json, role: str) -> Json:
    content = message.get("content")
    parts = [_inner(each, "message_content") for each in indexed(message.get("contents"))]
    parts = [part for part in parts if part.get("type") != "tool_use"]  # `tool_calls` has them too
    result: Json = {
        "role": message.get("role") or role,
        "content": parts or (isinstance(content, dict) and indexed(content)) or content,
        "tool_calls": [_inner(each, "tool_call") for each in indexed(message.get("tool_calls"))],
    }
    if "function_call_name" in message:
        arguments = message.get("function_call_arguments_json")
        result["function_call"] = {"name": message["function_call_name"], "arguments": arguments}
    if "tool_call_id" in message:  # Anthropic's results come under the role `user`.
        result |= {"role": "tool", "tool_call_id": message["tool_call_id"]}
    return result | ({"name": message.get("name")} if result["role"] in ("tool", "function") else {})
