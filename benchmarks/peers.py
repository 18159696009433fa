"""gatejudge beside other evaluators, in one run, from plain dicts to a verdict.

python benchmarks/peers.py HARNESS [ENVIRONMENTS]

HARNESS is bench_peers.py, which defines the workload and how each peer runs it. ENVIRONMENTS holds a
virtual environment for each peer, named as its package is; without it, only the floor is compared.
"""

import importlib
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path


def case_of(expected):
    return {"required_calls": [{"tool": call["name"], "args": call["args"]} for call in expected]}


def trace_of(actual):
    return {"events": [{"kind": "tool_call", "name": call["name"], "args": call["args"]} for call in actual]}


def match(expected, actual):
    from gatejudge import evaluate

    return bool(evaluate(case_of(expected), trace_of(actual)))


def cold_start():
    command = [sys.executable, __file__, sys.argv[1], "--once"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise RuntimeError("the fresh process gave a wrong verdict")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def reused_case_us(harness, size):
    from gatejudge import Case, evaluate

    expected, actual = harness.workload(size)
    return harness.cpu_us(partial(evaluate, Case(**case_of(expected)), trace_of(actual)))


def peer_figures(python, name):
    output = subprocess.run([python, sys.argv[1], name], capture_output=True, text=True, check=True).stdout
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    seconds, mib, *micros = (line["value"] for line in lines)
    return f"{name} {lines[0]['version']}", [*micros, seconds, mib]


def main(harness):
    # First, since a child's peak memory is never reported below its parent's.
    cold = [min(column) for column in zip(*(cold_start() for _ in range(harness.REPEATS)), strict=True)]
    ours = [harness.match_cpu_us(match, size) for size in harness.SIZES] + cold
    reused = [reused_case_us(harness, size) for size in harness.SIZES]
    rows = [peer_figures(sys.executable, harness.FLOOR)]
    rows += [
        peer_figures(Path(sys.argv[2], name, "bin/python"), name) for name in harness.PEERS if sys.argv[2:]
    ]

    def show(name, figures):
        print(f"{name:<44}", *(f"{figure:12,.2f}" for figure in figures))

    print(
        f"{'':<44}",
        *(f"{title:>12}" for title in (*(f"{n} calls us" for n in harness.SIZES), "cold s", "MiB")),
    )
    show("gatejudge, evaluate(dict, dict)", ours)
    show("gatejudge, evaluate(case, dict)", reused)
    for row in rows:
        show(*row)
    print("\nTimes as long as evaluate(dict, dict):")
    for name, figures in rows[1:]:
        show(name, [theirs / own for theirs, own in zip(figures, ours, strict=True)])
    print("\nevaluate(case, dict) takes this many times as long as:")
    for name, figures in rows:
        if name.startswith(("json", "strands")):
            show(name, [own / theirs for own, theirs in zip(reused, figures, strict=False)])


if __name__ == "__main__":
    sys.path.append(str(Path(sys.argv[1]).parent))
    loaded = importlib.import_module(Path(sys.argv[1]).stem)
    if sys.argv[2:] == ["--once"]:
        sys.exit(not match(*loaded.workload(loaded.SIZES[0])))
    main(loaded)
