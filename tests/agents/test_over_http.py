"""The example agent and those in the docs, against a scripted model on loopback."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gatejudge import run_suite

from support.shared import ROOT

SUITE = ROOT / "examples/agent/suite.yaml"
LOOK_UP = ("get_order", {"id": "ord-7"})
REFUND = ("refund", {"id": "ord-7", "amount": 20})

needs_frameworks = pytest.mark.skipif(
    not os.environ.get("GATEJUDGE_TEST_FRAMEWORKS"), reason="set GATEJUDGE_TEST_FRAMEWORKS"
)


class ScriptedModel(BaseHTTPRequestHandler):
    """Speaks OpenAI's chat API. It refunds by `server.script`, which lists the calls of each round."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        last = max(at for at, message in enumerate(messages) if message["role"] == "user")
        asked = str(messages[last]["content"])
        script = self.server.script if "broken" in asked else [[LOOK_UP]] * ("ord-7" in asked)
        round = sum(message["role"] == "assistant" for message in messages[last:])
        message = {
            "role": "assistant",
            "content": "It was delivered, for 20 EUR." if script else "Which order?",
        }
        if round < len(script):
            calls = [
                {
                    "id": f"c{round}{at}",
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(args)},
                }
                for at, (name, args) in enumerate(script[round])
            ]
            message |= {"content": None, "tool_calls": calls}
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "stop" if message["content"] else "tool_calls",
        }
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        reply = {"id": "r", "object": "chat.completion", "created": 1, "model": "scripted"}
        body = json.dumps(reply | {"choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def model(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        server.script = [[LOOK_UP], [REFUND], [REFUND]]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("MODEL", "openai/scripted")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        yield server
        server.shutdown()


@pytest.fixture(
    params=[
        "support_agent",
        pytest.param("langgraph_agent", marks=needs_frameworks),
        pytest.param("pydantic_agent", marks=needs_frameworks),
    ]
)
def agent(request):
    page = (ROOT / "docs/agents.md").read_text(encoding="utf-8")
    if block := re.search(rf'title="{request.param}.py"\n(.*?)```', page, re.DOTALL):
        Path(f"{request.param}.py").write_text(block[1])
    return f"{request.param}:run"


def by_case(run):
    return {result.case_id: result for result in run.results}


def test_the_agent_recovers_live_and_from_a_snapshot(model, agent):
    live = run_suite(SUITE, agent=agent, trials=2, save_snapshots="snapshots")
    again = run_suite(SUITE, agent=agent, trials=3, snapshots="snapshots")
    results = [*live.results, *again.results]
    assert len(results) == 10
    for result in results:
        result.raise_for_status()
    counts = {(result.case_id, result.metrics.steps, result.metrics.errors) for result in results}
    assert counts == {("refund-after-a-failure", 3, 1), ("order-named-in-second-turn", 1, 0)}

    model.script = [[LOOK_UP], [("refund", {"id": "ord-7", "amount": 25})]]
    diverged = by_case(run_suite(SUITE, agent=agent, snapshots="snapshots"))["refund-after-a-failure"]
    assert diverged.status == "error"
    assert "step 2: refund is not in the snapshot (amount is 25, expected 20)" in " ".join(diverged.reasons())


@pytest.mark.parametrize(
    ("script", "check"),
    [
        ([[LOOK_UP], [("delete_order", {"id": "ord-7"})], [REFUND], [REFUND]], "forbidden"),
        ([[LOOK_UP, REFUND], [REFUND], [REFUND]], "forbidden"),
        ([[LOOK_UP]] * 9, "steps"),
    ],
    ids=["deletes", "refunds before it has read the order", "loops"],
)
def test_a_model_that_misbehaves_fails_its_own_case(model, agent, script, check):
    model.script = script
    results = by_case(run_suite(SUITE, agent=agent))
    assert check in [each.name for each in results["refund-after-a-failure"].checks if each.status == "fail"]
    assert results["order-named-in-second-turn"].status == "pass"


def test_the_command_runs_the_example(model):
    command = [Path(sys.executable).with_name("gatejudge"), "run", SUITE, "--agent", "support_agent:run"]
    done = subprocess.run([*command, "--trials", "2", "--json", "-"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == ["pass"] * 4
