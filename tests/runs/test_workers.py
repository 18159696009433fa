import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gatejudge import GatejudgeError, run_suite

from support.cli import gatejudge, write
from support.judge_server import ScriptedJudge
from support.traces import assistant, call, trace, user

COUNT = 240
# The first worker to meet trace 130 dies on the spot.
FATAL = """
import os, pathlib
def check(case, trajectory):
    marker = pathlib.Path(__file__).with_name("died")
    if trajectory.id == "130" and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), 9)
    return True
"""


@pytest.fixture(autouse=True)
def logs(isolated):
    """Several batches each of plain and compressed lines, with failures and an unreadable line."""
    runs = [
        trace(
            user("hi"), call("ab"[n % 7 == 0], output="x" * 20_000), assistant(f"n{n % 3}"), id=n, case_id="c"
        )
        for n in range(COUNT)
    ]
    text = "".join(json.dumps(run) + "\n" + "broken\n" * (n == 200) for n, run in enumerate(runs))
    write("logs/a.jsonl", text)
    Path("logs/b.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    write("fatal.py", FATAL)
    write("case.yaml", "id: c\nrequired_tools: [a]\ncustom: [fatal:check]")


def checked(*options, traces="logs"):
    return json.loads(gatejudge("check", "case.yaml", traces, "--json", "-", *options).stdout)


def test_a_killed_worker_process_loses_no_result_and_doubles_none():
    spread = checked("--workers", 2)
    assert Path("died").exists()
    assert spread == checked()
    assert spread["summary"]["total"] == 2 * (COUNT + 1)


def test_a_trace_that_kills_every_worker_ends_the_run_with_a_reason():
    write("fatal.py", "import os\ndef check(case, trajectory): os._exit(1)")
    done = gatejudge("check", "case.yaml", "logs", "--workers", 2)
    assert (done.returncode, "keep dying" in done.stderr) == (3, True)


def test_judging_stays_with_the_coordinator():
    judge, suite = ScriptedJudge(), [{"id": "c", "required_tools": ["a"], "rubrics": ["clarity"]}]
    with ThreadPoolExecutor(2) as executor:
        spread = run_suite(suite, traces="logs", judge=judge, executor=executor)
    assert len(judge.requests) == 3
    alone = run_suite(suite, traces="logs", judge=judge)
    assert [(each.source, each.status) for each in spread.results] == [
        (r.source, r.status) for r in alone.results
    ]


def test_a_check_that_cannot_travel_is_refused():
    with pytest.raises(GatejudgeError, match="top of a module"):
        run_suite([{"id": "c", "custom": [lambda case, trajectory: True]}], traces="logs", workers=2)


def test_a_killed_dask_worker_loses_no_result_and_doubles_none():
    pytest.importorskip("distributed")
    script = (
        "from distributed import LocalCluster\n"
        "with LocalCluster(n_workers=2, threads_per_worker=1, host='127.0.0.1', dashboard_address=None) as cluster:\n"
        "    print(cluster.scheduler_address, flush=True)\n"
        "    input()"
    )
    Path("elsewhere").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], cwd="elsewhere", text=True, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        spread = checked("--scheduler", address)
        by_url = checked("--scheduler", address, traces=Path("logs").resolve().as_uri())
        cluster.communicate("\n")
    assert int(Path("died").read_text()) != os.getpid()
    assert spread == checked()
    assert by_url["summary"] == spread["summary"]
