"""The many ways in which instrumentations spell a reply, a call's arguments and its result."""

import json

import pytest

from gatejudge import load_trajectories, load_trajectory

from support.exports import agent_span, asks, calls, gives, model_span, said, says, span, tool_span, user

GO, ASK = user("go"), asks(("get", '{"id": 1}', "1"))


def observation(id, type, second, **more):
    return {"id": id, "name": id, "type": type, "startTime": f"2026-01-01T00:00:0{second}Z"} | more


@pytest.mark.parametrize(
    "reply",
    [
        {"messages": [ASK]},
        {"output": [{"type": "function_call", "call_id": "1", "name": "get", "arguments": '{"id": 1}'}]},
        {"content": [{"type": "tool_use", "id": "1", "name": "get", "input": {"id": 1}}]},
        {"function_call": ASK["tool_calls"][0]["function"]},
        [{"toolCallId": "1", "toolName": "get", "input": '{"id": 1}'}],
        [says(ASK["tool_calls"])],
    ],
)
def test_a_request_is_read_from_any_shape_of_reply(reply):
    trajectory = load_trajectory(
        {"observations": [observation("m", "generation", 0, input=GO, output=reply)]}
    )
    assert (trajectory.input, calls(trajectory, "name", "args")) == ("go", [("get", {"id": 1})])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"kwargs": {"id": 1}}', ({"id": 1}, None, "ok")),
        ("", ({}, None, "ok")),
        ("[1, 2]", ({}, "[1, 2]", "ok")),
        ('{"id": ', ({}, '{"id": ', "error")),
    ],
)
def test_a_tool_spans_arguments_in_any_shape(arguments, expected):
    trajectory = load_trajectory([tool_span("t", None, 0, "get", arguments, "r")])
    assert calls(trajectory, "args", "raw_args", "status") == [expected]


@pytest.mark.parametrize(
    ("result", "output"),
    [
        ("Error: down", "Error: down"),
        ({"id": "1", "name": "get", "response": {"error": "down"}}, {"error": "down"}),
        ({"tool_name": "get", "raw_output": "down", "is_error": True}, "down"),
    ],
)
def test_a_result_is_taken_out_of_its_quotes_or_envelope(result, output):
    trajectory = load_trajectory([tool_span("t", None, 0, "get", "{}", json.dumps(result))])
    assert calls(trajectory, "output", "status") == [(output, "error")]


def test_wrapped_arguments_find_their_request():
    request = model_span("m", None, 0, [GO], asks(("get", '{"id": 1}', "1"), ("get", '{"id": 2}', "2")))
    ran = tool_span("t", None, 1, "get", '{"input": {"id": 2}}', "two")
    assert calls(load_trajectory([request, ran]), "args", "output") == [({"id": 2}, "two"), ({"id": 1}, None)]


def test_a_result_may_have_its_tools_name_as_its_role():
    spans = [model_span("m", None, 0, [GO, ASK, {"role": "get", "content": "r"}], says("Done."))]
    assert calls(load_trajectory(spans), "output") == [("r",)]


@pytest.mark.parametrize("tools", [[], [{"id": "t", "name": "get", "run_type": "tool", "inputs": {"id": 1}}]])
def test_a_graphs_final_messages_stand_in_for_missing_model_runs(tools):
    state = {"inputs": {"messages": [GO]}, "outputs": {"messages": [GO, ASK, gives("1", "r"), says("Done.")]}}
    trajectory = load_trajectory({"id": "r", "run_type": "chain", "child_runs": tools} | state)
    assert (calls(trajectory, "output"), said(trajectory)) == (
        [("r",)],
        [("user", "go"), ("assistant", "Done.")],
    )


def test_a_langsmith_patch_stands_also_if_it_comes_before_its_post():
    post = {"operation": "post", "id": "t", "name": "get", "run_type": "tool", "outputs": {}}
    patch = {"operation": "patch", "id": "t", "outputs": {"output": "r"}}
    assert calls(load_trajectory([patch, post]), "output") == [("r",)]


def test_langfuse_observations_in_one_list_may_be_of_several_traces():
    observations = [observation(name, "TOOL", 0, traceId=name) for name in "ab"]
    assert [calls(each) for each in load_trajectories({"observations": observations})] == [["a"], ["b"]]


def test_the_last_agent_of_a_session_gives_the_answer():
    spans = [span("session", None, 0, 9, {})]
    for start, answer in ((1, "first"), (5, "second")):
        spans.append(agent_span(answer, "session", start, start + 2, "shop", **{"output.value": answer}))
        spans.append(tool_span(f"t{start}", answer, start + 1, "get"))
    assert load_trajectory(spans).answer == "second"


@pytest.mark.parametrize(
    "attributes",
    [{"gen_ai.tool.call.id": "1"}, {"openinference.span.kind": "TOOL", "tool_call.function.name": "get"}],
)
def test_a_span_needs_no_ids_and_no_times(attributes):
    assert calls(load_trajectory([{"name": "get", "attributes": attributes}])) == ["get"]


def test_langfuses_usage_attribute_is_read():
    attributes = {"langfuse.observation.type": "generation", "langfuse.observation.output": "Hi."}
    attributes["langfuse.observation.usage_details"] = '{"input": 7, "output": 2}'
    assert load_trajectory([span("m", None, 0, 1, attributes)]).usage.input_tokens == 7
