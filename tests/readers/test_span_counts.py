"""Each call of a trace of spans counts once, however the instrumentation shows it."""

import itertools
import json
import random

import pytest

from gatejudge import load_trajectory

from support.exports import agent_span, asks, calls, gives, model_span, said, says, span, tool_span, user

GO, ASK = user("go"), asks(("get", '{"id": 1}', "1"))


def random_run(chance, id_of, keeps_history):
    """Spans of a run with few distinct calls, some of which start a sub-agent; and the calls that ran."""
    spans, ran, clock = [], [], itertools.count(1)

    def agent(parent, via):
        history = [GO]
        for _ in range(chance.randint(1, 3)):
            now = next(clock)
            wanted = [
                (chance.choice("ab"), json.dumps({"x": chance.randint(1, 2)}), id_of(now, index))
                for index in range(chance.randint(1, 2))
            ]
            spans.append(
                model_span(f"m{now}", parent, now, history if keeps_history else [GO], asks(*wanted))
            )
            history = [*history, asks(*wanted)]
            for name, arguments, id in wanted:
                start = next(clock)
                output = f"r{start}"
                ran.append((output, name, json.loads(arguments), via))
                if not via and chance.random() < 0.3:
                    agent(output, [name])
                spans.append(
                    tool_span(output, parent, start, name, arguments, output, call_id=id, end=next(clock))
                )
                history.append(gives(id, output))

    agent(None, [])
    chance.shuffle(spans)
    return spans, ran


@pytest.mark.parametrize("keeps_history", [True, False])
@pytest.mark.parametrize("spelling", ["{}-{}", "call_{1}", "same", ""])
def test_random_runs_keep_every_call_whatever_their_ids(spelling, keeps_history):
    for seed in range(10):
        spans, ran = random_run(random.Random(seed), spelling.format, keeps_history)
        assert sorted(calls(load_trajectory(spans), "output", "name", "args", "via")) == sorted(ran)


@pytest.mark.parametrize("id", ["1", None])
def test_a_tools_span_may_start_before_the_request_for_it(id):
    spans = [
        tool_span("t", None, 0, "get", '{"id": 1}', "r", call_id=id),
        model_span("m", None, 1, [GO], ASK),
    ]
    trajectory = load_trajectory(spans)
    assert (calls(trajectory, "name", "output"), trajectory.events[0].kind) == ([("get", "r")], "message")


@pytest.mark.parametrize(
    ("name", "arguments", "id", "count"),
    [
        ("get", None, None, 1),
        ("shop_get", '{"id": 1}', "1", 1),
        ("get", '{"id": 2}', None, 2),
        ("log", None, "1", 2),
    ],
)
def test_a_span_inside_a_tools_is_the_same_call_unless_something_differs(name, arguments, id, count):
    outer = tool_span("a", None, 0, "get", '{"id": 1}', call_id="1", end=3)
    assert len(load_trajectory([outer, tool_span("b", "a", 1, name, arguments, call_id=id)]).calls) == count


def test_overlapping_spans_that_share_an_id_are_told_apart_by_their_arguments():
    spans = [tool_span(n, None, 0, "get", f'{{"id": {n}}}', call_id="1") for n in "12"]
    assert calls(load_trajectory(spans), "args", "turn") == [({"id": 1}, 1), ({"id": 2}, 1)]


def test_a_trimmed_history_answers_the_right_call_when_ids_repeat():
    second = asks(("get", '{"id": 2}', "1"))
    spans = [
        model_span("m1", None, 0, [GO], ASK),
        model_span("m2", None, 2, [GO, ASK, gives("1", "one")], second),
        model_span("m3", None, 4, [GO, second, gives("1", "Error: two")], says("No.")),
    ]
    assert calls(load_trajectory(spans), "status") == [("ok",), ("error",)]


def test_a_hand_off_is_one_call():
    note = span("h", None, 1, 2, {"openinference.span.kind": "TOOL"}, name="handoff to clerk")
    request = model_span("m", None, 0, [GO], asks(("transfer_to_clerk", "{}", "1")))
    assert calls(load_trajectory([request, note])) == ["transfer_to_clerk"]


def test_a_sub_agent_that_was_called_as_a_tool_answers_that_call():
    spans = [
        agent_span("lead", None, 0, 9, "lead"),
        model_span("m", "lead", 0, [GO], asks(("clerk", "{}", "1"))),
        span(
            "s", "lead", 2, 5, {"openinference.span.kind": "AGENT", "output.value": "done"}, name="clerk.run"
        ),
        tool_span("t", "s", 3, "rm", "{}", "gone"),
    ]
    assert calls(load_trajectory(spans), "name", "output", "via") == [
        ("clerk", "done", []),
        ("rm", "gone", ["clerk"]),
    ]


def test_a_reply_that_two_instrumentations_record_is_said_and_paid_for_once():
    spans = [
        model_span(name, None, 0, [GO], says("Hi."), name=name) for name in ("ChatOpenAI", "ChatCompletion")
    ]
    trajectory = load_trajectory(spans)
    assert (said(trajectory), trajectory.usage.input_tokens) == ([("user", "go"), ("assistant", "Hi.")], 100)


def test_parallel_agents_whose_calls_share_an_id_are_no_echo_of_each_other():
    spans = [model_span(name, None, 0, [GO], asks((name, "{}", "call_0"))) for name in "ab"]
    assert calls(load_trajectory(spans)) == ["a", "b"]


def test_an_agents_messages_count_once_where_its_model_spans_have_none():
    messages = {"gen_ai.output.messages": json.dumps([ASK, gives("1", "r"), says("Done.")])}
    spans = [
        agent_span("outer", None, 0, 9, "shop", **messages),
        agent_span("inner", "outer", 1, 8, "shop", **messages),
        span("m", "inner", 2, 3, {"gen_ai.operation.name": "chat"}),
    ]
    trajectory = load_trajectory(spans)
    assert (calls(trajectory), said(trajectory)) == (["get"], [("assistant", "Done.")])


def test_calls_that_follow_one_unrecorded_reply_share_a_turn():
    hidden = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["tool_calls"]}
    spans = [span(f"m{start}", None, start, start + 1, hidden) for start in (0, 4)]
    spans += [
        tool_span(name, None, start, name, call_id=name) for name, start in (("a", 2), ("b", 3), ("c", 6))
    ]
    assert calls(load_trajectory(spans), "turn") == [(1,), (1,), (2,)]


@pytest.mark.parametrize(("base", "step"), [(1_700_000_000 * 10**9, 20), (0, 10**11)])
def test_times_in_nanoseconds_keep_their_order(base, step):
    def tool(number):
        times = {
            "startTimeUnixNano": str(base + number * step),
            "endTimeUnixNano": str(base + number * step + 5),
        }
        return times | {"spanId": str(number), "name": f"execute_tool t{number}"}

    export = {"resourceSpans": [{"scopeSpans": [{"spans": [tool(2), tool(1), tool(0)]}]}]}
    assert calls(load_trajectory(export), "name", "turn") == [("t0", 1), ("t1", 2), ("t2", 3)]


def test_agents_that_each_return_the_whole_conversation_repeat_nothing():
    first = [GO, ASK, gives("1", "r"), says("One.")]
    second = [*first, user("again"), asks(("get", '{"id": 1}', "2")), gives("2", "s"), says("Two.")]
    spans = [
        agent_span(
            f"a{start}", None, start, start + 2, "shop", **{"output.value": json.dumps({"messages": state})}
        )
        for start, state in ((0, first), (3, second))
    ]
    trajectory = load_trajectory([*spans, tool_span("t", "a3", 4, "get", '{"id": 1}', "s")])
    assert calls(trajectory, "output") == [("r",), ("s",)]
    assert [text for _, text in said(trajectory)] == ["go", "One.", "again", "Two."]
