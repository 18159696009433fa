"""Small traces in other people's formats, and a short way to state what was read from one."""

import json


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def asks(*calls):
    """An OpenAI chat message with calls, each `(name, arguments, id)`."""
    listed = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, arguments, id in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def gives(id, content, **more):
    return {"role": "tool", "tool_call_id": id, "content": content} | more


def span(id, parent, start, end, attributes, *, name="span", trace="t1", **more):
    times = {"start_time": 1_700_000_000 + start, "end_time": 1_700_000_000 + end}
    ids = {"trace_id": trace, "span_id": id, "parent_span_id": parent}
    return ids | times | {"name": name, "attributes": attributes} | more


def model_span(id, parent, start, sent, reply, *, end=None, **more):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": json.dumps([reply]),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
    }
    return span(id, parent, start, end or start + 1, attributes, **more)


def tool_span(id, parent, start, tool, arguments=None, result=None, *, call_id=None, end=None, **more):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    }
    return span(id, parent, start, end or start + 0.5, attributes, **more)


def agent_span(id, parent, start, end, agent, **attributes):
    marks = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
    return span(id, parent, start, end, marks | attributes)


def calls(trajectory, *fields):
    """The calls as tuples of these fields, or as their names."""
    return [tuple(getattr(call, field) for field in fields) or call.name for call in trajectory.calls]


def said(trajectory):
    return [(message.role, message.text) for message in trajectory.messages]
