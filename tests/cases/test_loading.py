import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatejudge import Case, GatejudgeError, evaluate, load_case, run_suite

from support.cli import write
from support.traces import call, trace, user

BOMB = "vars:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("id: a\nrequierd_tools: [x]", 2, 'did you mean "required_tools"'),
        ("required_calls:\n  - tool: a\n    arsg: {}", 3, 'did you mean "args"'),
        ("max_steps: 1\nid: a\nmax_steps: 2", 3, "repeated (first on line 1)"),
        ("max_steps: 1\nmaxSteps: 2", 2, "twice"),
        ("id: a\nmax_steps: three", 2, "expected a whole number, got text"),
        ("max_steps: true", 1, "expected a whole number"),
        ("required_tools: refund", 1, "expected a list"),
        ("must_say:\n  - 20", 2, "put it in quotes"),
        ("required_args:\n  f:\n    n: {$gtt: 1}", 3, 'did you mean "$gt"'),
        ("required_args:\n  f:\n    n: {$gt: 1, m: 2}", 3, "not both"),
        ("expected_answer:\n  $regex: '(?=a)'", 2, "bad regex"),
        ("tools:\n  f:\n    parameters: {$ref: 'http://127.0.0.1:1/s.json'}", 3, "never fetched"),
        ("tools:\n  f:\n    parameters: {type: strnig}", 3, "bad JSON Schema"),
        ("tools:\n  f:\n    parameters: {requird: [a], type: object}", 3, 'did you mean "required"'),
        ("tools:\n  f:\n    args: {amount: {type: number}}", 3, "no keyword"),
        ("tools:\n  f:\n    parameters: {$ref: '#'}", 3, "without end"),
        ("required_calls:\n  - name: a", 2, 'did you mean "tool"'),
        ("forbidden_tools:\n  - cancel,\n  - delete", 2, "would match no tool"),
        ("forbidden_tools:\n  - cancel\n    - delete", 2, "would match no tool"),
        ("forbidden_tools: [\u201crefund\u201d]", 1, "would match no tool"),
        ("never_say: [\u201crefunded\u201d]", 1, "curly quotes"),
        ("id: a\ninput: hello", 1, "nothing to check"),
        ("required_tools: []\nforbidden_tools: []", 1, "nothing to check"),
        ("max_steps: 1\nforbidden_tools:\nid: a", 2, "has no value"),
        ("max_steps: 1\nchecks: [step]", 2, 'did you mean "steps"'),
        ("max_steps: 1\norder: exakt", 2, 'did you mean "exact"'),
        ("max_steps: 1\nrubrics:\n  - groundd", 3, 'did you mean "grounded"'),
        ("max_steps: 1\ncustom:\n  - nowhere:f", 3, "can't import"),
        ("max_steps: 1\ngold: missing.json", 2, "gold"),
        ("id: a\nforbidden_tools: [*_order]", 2, "needs quotes"),
        ("soft:\n\tmax_steps: 1", 2, "not tabs"),
        ("id: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("max_steps: 1\n---\nmax_steps: 2", 3, "one YAML document"),
        ("format_version: 2\nmax_steps: 1", 1, "format_version"),
        (BOMB, 8, "limit of 1,000,000"),
        ("vars: " + "[" * 5000, 1, "limit of 64"),
        ("", 1, "expected a case"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_case_is_refused_with_file_line_and_cause(text, line, message):
    with pytest.raises(GatejudgeError) as raised:
        evaluate(write("case.yaml", text), trace("a"))
    assert str(raised.value).startswith(f"case.yaml:{line}: ")
    assert message in str(raised.value)


def test_yaml_is_typed_as_json_is():
    text = "max_steps: 1\nvars: {a: no, b: 2026-03-04, c: 12:30, d: 007, e: 1e3, f: True, g: ~, 1: '1'}"
    expected = {
        "a": "no",
        "b": "2026-03-04",
        "c": "12:30",
        "d": "007",
        "e": 1000.0,
        "f": True,
        "g": None,
        "1": "1",
    }
    assert load_case(write("case.yaml", text)).vars == expected


def test_a_file_as_windows_saves_it_loads_the_same():
    data = {"id": "a", "must_say": ["grüß 😀"]}
    Path("case.json").write_bytes(
        b"\xef\xbb\xbf" + json.dumps(data, indent="\t").replace("\n", "\r\n").encode()
    )
    assert load_case("case.json").model_dump() == load_case(data).model_dump()


def test_defaults_add_to_forbidden_lists_and_rubrics_and_yield_on_other_keys():
    suite = """
defaults: {forbidden_tools: [wipe], required_tools: [a], max_steps: 1, rubrics: [clarity]}
cases:
  - &own {id: own, forbiddenTools: [drop], required_calls: [b], expected_max_steps: 3, rubrics: [grounded]}
  - {<<: *own, id: merged}
"""
    traces = [trace("b", "c", case_id="own"), trace("b", "drop", "wipe", case_id="merged")]
    own, merged = run_suite(write("suite.yaml", suite), traces=traces, rules_only=True).results
    assert own.status == "pass"
    assert [judgment.rubric for judgment in own.judgments] == ["grounded", "clarity"]
    assert "drop is forbidden" in merged.checks[1].message
    assert "wipe is forbidden" in merged.checks[1].message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "cases:\n  - {id: a, max_steps: 1}\n  - {id: a, max_steps: 2}",
            'suite.yaml:3: duplicate case id "a"',
        ),
        ("cases:\n  - {max_steps: 1}", "suite.yaml:2: a case in a suite needs an `id`"),
        ("cses:\n  - {id: a, max_steps: 1}", 'suite.yaml:1: unknown key "cses"; did you mean "cases"'),
        ("cases:\n  - {id: a, max_steps: 1}\ndefaults:\n  max_stpes: 1", "suite.yaml:4: unknown key"),
        ("cases: [{id: a, forbidden_tools: [x]}]\ndefaults:\n  forbidden_tools:\n    - 7", "suite.yaml:4: "),
        ("judge:\n  model: m\n  timeuot: 1\ncases: []", 'suite.yaml:3: judge: unknown key "timeuot"'),
    ],
)
def test_a_bad_suite_is_refused_with_file_and_line(text, expected):
    with pytest.raises(GatejudgeError) as raised:
        run_suite(write("suite.yaml", text))
    assert str(raised.value).startswith(expected)


def test_a_cycle_or_deep_nesting_in_a_dict_is_refused():
    cycle = {}
    cycle["a"] = cycle
    with pytest.raises(GatejudgeError):
        evaluate({"expected_state": cycle}, trace())
    with pytest.raises(GatejudgeError):
        evaluate({"any_of": [{"any_of": cycle}]}, trace())


WORDS = [
    "tool",
    "args",
    "text",
    "after",
    "then",
    "name",
    "a",
    "*",
    "[",
    "exact",
    "user",
    "unless_after",
    "same",
]
OPERATORS = [
    "$gt",
    "$in",
    "$not",
    "$regex",
    "$schema",
    "$exact",
    "$unordered",
    "$seen_in",
    "$approx",
    "$contains",
    "$absent",
    "$ref",
]
words = st.sampled_from(WORDS + OPERATORS)
keys = st.sampled_from(sorted(Case.model_fields.keys() - {"custom"}))
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words | keys, inner, max_size=2),
    max_leaves=5,
)
RUN = trace(
    user("a"), call("a", {"a": [1, "a"], "text": "a"}, output={"a": None}), answer="a", final_state={"a": 1}
)


@settings(max_examples=400)
@given(st.dictionaries(keys, anything, max_size=2), anything)
def test_any_case_gives_a_result_or_our_own_error(case, matcher):
    for each in (
        case,
        {"forbidden_calls": [{"tool": "a", "args": {"a": matcher}}]},
        {"expected_state": matcher},
    ):
        with contextlib.suppress(GatejudgeError):
            assert evaluate(each, RUN, rules_only=True).status in ("pass", "fail", "error")


PIECES = [*"\n\t :-[]{},&*!|>'\"%?#\\\0", "a", "<<", "---", "max_steps: 1", "\\ud800", "%YAML 1.9"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)))
def test_any_text_gives_a_case_or_our_own_error(pieces):
    with contextlib.suppress(GatejudgeError):
        assert isinstance(load_case(write("case.yaml", "".join(pieces))), Case)
