import json

import pytest

from support.judge_server import JudgeServer
from support.traces import assistant, trace, user

SUITE = """
defaults: {required_tools: [a]}
cases:
  - {id: good, traces: good.json}
  - {id: bad, traces: bad.json}
  - {id: control, traces: bad.json, expect: fail}
  - {id: no-trace}
  - {id: judged, traces: good.json, rubrics: [clarity]}
"""
TESTS = """
def test_judged(gatejudge):
    assert gatejudge.check({"criteria": ["Polite."]}, "good.json").judgments[0].status == "pass"

def test_bad(gatejudge):
    gatejudge.check({"required_tools": ["a"]}, "bad.json")
"""


@pytest.fixture
def project(pytester):
    pytester.makefile(".eval.yaml", shop=SUITE)
    pytester.makefile(
        ".json", good=json.dumps(trace(user("hi"), "a", assistant("hello"))), bad=json.dumps(trace("b"))
    )
    pytester.makepyfile(test_agent=TESTS)
    return pytester


def test_no_live_request_by_default_then_record_under_xdist_and_replay(project, monkeypatch):
    with JudgeServer() as server:
        for name, value in (server.env | {"GATEJUDGE_JUDGE": server.model}).items():
            monkeypatch.setenv(name, value)
        default = project.runpytest_subprocess()
        default.assert_outcomes(passed=2, failed=5)
        default.stdout.fnmatch_lines(["*tool: a was never called*", "*--gatejudge-judge*"])
        assert not server.requests
        recording = ["--gatejudge-judge", server.model, "--gatejudge-record", "tape.json"]
        project.runpytest_subprocess("-n", "2", *recording).assert_outcomes(passed=4, failed=3)
        monkeypatch.delenv("GATEJUDGE_JUDGE")
        monkeypatch.setenv("GATEJUDGE_CACHE_DIR", "empty")
        project.runpytest_subprocess("--gatejudge-replay", "tape.json").assert_outcomes(passed=4, failed=3)
        assert len(server.requests) == 2


def test_a_bad_suite_is_a_collection_error_with_its_line(project):
    project.makefile(".eval.yaml", shop="cases:\n  - {id: a, max_step: 1}")
    project.runpytest_subprocess().stdout.fnmatch_lines(['*shop.eval.yaml:2: unknown key "max_step"*'])


def test_the_plugin_imports_nothing_when_unused(pytester):
    pytester.makepyfile(
        "import sys\n"
        "def test_unused():\n"
        "    assert {name for name in sys.modules if 'gatejudge.' in name} == {'gatejudge.pytest_plugin'}"
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
