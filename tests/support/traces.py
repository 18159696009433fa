"""Short ways to write a trajectory."""


def call(name, args=None, status="ok", **fields):
    return {"kind": "tool_call", "name": name, "args": args or {}, "status": status, **fields}


def user(text):
    return {"kind": "message", "role": "user", "text": text}


def assistant(text):
    return {"kind": "message", "role": "assistant", "text": text}


def person(action, tool=None):
    return {"kind": "intervention", "action": action, "tool": tool}


def trace(*events, **fields):
    return {"events": [call(event) if isinstance(event, str) else event for event in events], **fields}
