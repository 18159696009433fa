"""Time and the coordinator's memory for `gatejudge check`, as traces and workers are added. Linux only.

python benchmarks/scale.py [TRACES]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASE = """
required_calls: [{tool: get_order, args: {id: {$regex: ^ord-}}}, {tool: refund, args: {amount: {$lte: 100}}}]
order: subsequence
forbidden_calls: ["delete_*", {tool: refund, unless_after: get_order, same: [id]}]
never_say: [{text: refunded, unless_after: refund}]
max_steps: 12
max_repeats: 2
"""
# The peak of this one process, which the shell's `time` would mix with its workers'.
COORDINATOR = """
import atexit, sys
from gatejudge.cli.main import main
peak = lambda: next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
atexit.register(lambda: print(peak(), end=""))
main()
"""


def trace(number):
    """Ten calls. One run in a hundred refunds too much."""
    order = {"id": f"ord-{number}"}
    calls = [("get_order", order, order | {"total": 20})]
    calls += [("search", {"query": f"policy {page}"}, {"hits": [page, page + 1]}) for page in range(8)]
    calls += [("refund", order | {"amount": 20 if number % 100 else 200}, {"status": "refunded"})]
    events = [
        {"kind": "tool_call", "name": n, "args": args, "status": "ok", "output": out}
        for n, args, out in calls
    ]
    return {"input": f"Refund ord-{number}.", "events": events, "answer": "I have refunded it."}


def check(folder, count, *options):
    path = folder / f"{count}.jsonl"
    if not path.exists():
        with path.open("w") as file:
            file.writelines(json.dumps(trace(number)) + "\n" for number in range(count))
    started = time.perf_counter()
    command = [sys.executable, "-c", COORDINATOR, "check", "case.yaml", path.name, *options]
    lines = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.splitlines()
    seconds, megabytes = time.perf_counter() - started, int(lines[-1].split()[1]) * 1024 / 1e6
    if not lines[0].startswith(f"{count - count // 100:,} passed, {count // 100:,} failed, 0 errors"):
        raise RuntimeError(f"wrong verdicts: {lines[0]}")
    print(f"{count:>9,} traces {' '.join(options):<20}{seconds:7.1f} s {megabytes:5.0f} MB", flush=True)
    return seconds


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "case.yaml").write_text(CASE)
        check(scratch, most // 100)
        alone = check(scratch, most // 10)
        two = check(scratch, most // 10, "--workers", "2")
        check(scratch, most // 10, "--workers", "2", "--save")
        tenfold = check(scratch, most, "--workers", "2")
    print(
        f"two workers: {alone / two:.2f} times as fast; ten times the traces: {tenfold / two:.1f} times the time"
    )
