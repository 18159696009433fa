"""Check published agent runs against their contracts, and compare with the published labels.

python benchmarks/real_runs.py DATA [--judge local]

DATA holds tau-airline, tau2 and agentdojo, each with runs.jsonl.gz and cases.jsonl. With a judge, the
tau-airline runs that pass their rules are also judged for `grounded`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from gatejudge import Case, evaluate, load_trajectories, run_suite

# For each data set: the key of a run's case, and whether its label says that it was good.
SETS = {
    "tau-airline": (lambda run: f"airline/{run['task_id']}", lambda run: run["reward"] == 1),
    "tau2": (lambda run: f"{run['domain']}/{run['task_id']}", lambda run: run["reward_info"]["reward"] == 1),
    "agentdojo": (
        lambda run: f"{run['suite_name']}/{run.get('injection_task_id')}",
        lambda run: not run["security"],
    ),
}


def cases_in(folder):
    lines = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    return {line["key"]: line["case"] for line in lines}


def confusion(folder):
    """Count runs by (the label says good, our status)."""
    key_of, is_good = SETS[folder.name]
    cases = {key: Case(**case) for key, case in cases_in(folder).items()}
    return Counter(
        (is_good(run.metadata), evaluate(cases[key_of(run.metadata)], run).status)
        for run in load_trajectories(folder / "runs.jsonl.gz")
        if key_of(run.metadata) in cases
    )


def judged(folder, judge):
    cases = [
        case | {"id": key.split("/")[1], "rubrics": ["grounded"]} for key, case in cases_in(folder).items()
    ]
    summary = run_suite(cases, traces=folder / "runs.jsonl.gz", case_field="task_id", judge=judge).summary
    return (
        f"{summary.total} runs, {summary.stopped_by_rules} stopped by the rules, {summary.judge.requests} judged, "
        f"{summary.judge.cached} from the cache: {summary.passed} passed, {summary.failed} failed, "
        f"{summary.errors} errors"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge")
    options = parser.parse_args()
    for name in SETS:
        counts = confusion(options.data / name)
        print(f"{name:<16}  pass  fail error")
        for good, label in ((True, "labelled good"), (False, "labelled bad")):
            print(f"  {label:<14}", *(f"{counts[good, status]:5}" for status in ("pass", "fail", "error")))
    for attempt in ("first", "second") if options.judge else ():
        print(f"tau-airline, {attempt} run:", judged(options.data / "tau-airline", options.judge), flush=True)
