import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatejudge import Case, aevaluate, evaluate

from support.traces import call, trace

RUN = trace("a", "b", "c", "d", answer="hello", usage={"cost_usd": 4})
SOFT = {"soft": {"max_steps": 2, "max_cost_usd": 1, "must_say": ["hello"]}}


def test_soft_rules_score_but_never_gate():
    result = evaluate(SOFT, RUN)
    assert (result.status, result.score) == ("pass", pytest.approx((0.5 + 0.25 + 1) / 3))
    assert {name: each.score for name, each in result.dimensions.items()} == {
        "trajectory": 0.5,
        "cost": 0.25,
        "outcome": 1,
    }


def test_a_soft_rule_with_two_checks_scores_once():
    case = {"soft": {"required_calls": [{"tool": "a", "args": {"n": 1}}]}}
    assert evaluate(case, trace(call("a", {"n": 2}))).score == 0


def test_a_hard_failure_scores_zero_and_an_error_has_no_score():
    assert evaluate(SOFT | {"max_steps": 1}, RUN).score == 0
    assert evaluate(SOFT | {"expected_state": 1}, RUN).score is None
    assert evaluate({"max_steps": 9}, RUN).score == 1


def test_weighted_scoring_covers_the_measured_dimensions():
    weighted = {"scoring": "weighted"}
    assert evaluate(SOFT | weighted, RUN).score == pytest.approx(0.5 + 0.3 * 0.5 + 0.2 * 0.25)
    partial = evaluate({"must_say": ["hello"], "max_steps": 1} | weighted, RUN)
    assert (partial.status, partial.score) == ("fail", pytest.approx(0.5 / 0.8))
    assert evaluate(SOFT | weighted | {"weights": {"outcome": 0, "cost": 0}}, RUN).score == 0.5
    assert evaluate(SOFT | weighted | {"forbidden_tools": ["a"]}, RUN).score == 0


def test_dimensions_scoring_has_no_single_score():
    assert evaluate(SOFT | {"scoring": "dimensions"}, RUN).score is None


def test_min_score_fails_a_case_below_it():
    assert evaluate(SOFT | {"min_score": 0.5}, RUN)
    assert "below min_score 0.6" in evaluate(SOFT | {"min_score": 0.6}, RUN).message


def test_one_case_serves_threads_and_event_loops():
    case = Case(required_tools=["a"])

    async def inside_a_loop():
        return [evaluate(case, RUN), await aevaluate(case, trace("b"))]

    assert [result.status for result in asyncio.run(inside_a_loop())] == ["pass", "fail"]
    with ThreadPoolExecutor(8) as pool:
        passed = pool.map(lambda name: bool(evaluate(case, trace(name))), "ab" * 100)
    assert list(passed) == [True, False] * 100


def test_a_changed_copy_of_a_case_is_compiled_anew():
    case = Case(max_steps=9)
    assert evaluate(case, RUN)
    assert not evaluate(case.model_copy(update={"max_steps": 1}), RUN)
    assert Case.model_validate(case.model_dump()) == case


def test_min_score_is_not_held_against_a_score_that_lacks_its_rubrics():
    assert evaluate(SOFT | {"min_score": 0.6, "rubrics": ["clarity"]}, RUN, rules_only=True)
