"""1,000 judgments against a loopback server with 500 ms of latency, at --concurrency 32; then a rerun."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.judge_server import JudgeServer

COUNT, LATENCY, CONCURRENCY = 1000, 0.5, 32


def main(folder, server):
    (folder / "case.yaml").write_text("rubrics: [clarity]")
    runs = ({"input": "Where is it?", "answer": f"In warehouse {n}.", "events": []} for n in range(COUNT))
    (folder / "runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gatejudge",
        "check",
        "case.yaml",
        "runs.jsonl",
        "--save",
    ]
    command += ["--judge", server.model, "--concurrency", str(CONCURRENCY), "--cache-dir", "cache"]

    def run():
        started = time.monotonic()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | server.env, capture_output=True, check=True
        )
        return started, time.monotonic(), b" litellm\n" in done.stderr

    started, ended, _ = run()
    first, ideal = server.requests[0].time, math.ceil(COUNT / CONCURRENCY) * LATENCY
    print(
        f"start-up {first - started:.1f} s, then {len(server.requests):,} requests in {ended - first:.1f} s",
        end="",
    )
    print(f": {(ended - first) / ideal:.2f} times the ideal {ideal:g} s")
    started, ended, imported = run()
    print(
        f"rerun: {ended - started:.1f} s, {len(server.requests) - COUNT} requests, litellm imported: {imported}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, JudgeServer(latency=LATENCY) as running:
        main(Path(scratch), running)
