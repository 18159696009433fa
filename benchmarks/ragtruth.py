"""Measure the local judge against the labels of RAGTruth's annotators.

    python benchmarks/ragtruth.py FOLDER [--verdicts FILE]

FOLDER holds responses.jsonl.gz. Each source is one tool result, and each response the agent's reply.
"""

import argparse
import gzip
import hashlib
import json
import time
from collections import Counter
from pathlib import Path

from gatejudge import evaluate

CASE = {"id": "ragtruth", "rubrics": ["grounded"]}


def split_of(source_id):
    """The split was fixed before any tuning. Only the first part may be looked at to change the judge."""
    return "held-out" if hashlib.sha256(str(source_id).encode()).digest()[0] % 2 else "tuning"


def verdicts(folder, judge="local"):
    """Yield a row for each response. `label` and `verdict` are "pass" for a faithful one."""
    with gzip.open(Path(folder) / "responses.jsonl.gz", "rt", encoding="utf-8") as lines:
        sources = [json.loads(line) for line in lines]
    for source in sources:
        lookup = {"kind": "tool_call", "name": "lookup", "status": "ok", "output": source["source"]}
        for number, response in enumerate(source["responses"], 1):
            events = [
                {"kind": "message", "role": "user", "text": "Can you write an overview?"},
                lookup,
                {"kind": "message", "role": "assistant", "text": response["response"]},
            ]
            result = evaluate(CASE, {"events": events}, judge=judge)
            criteria = [each for judgment in result.judgments for each in judgment.criteria]
            yield {
                "id": f"{source['source_id']}-{number}",
                "split": split_of(source["source_id"]),
                "label": "fail" if response["labels"] else "pass",
                "verdict": result.status,
                "confidence": min((each.confidence for each in criteria if each.confidence), default=None),
                "reason": " ".join(result.reasons()),
            }


def report(name, rows):
    counts = Counter((row["label"], row["verdict"]) for row in rows)
    print(f"\n{name}: {len(rows)} responses\n{'':12}judge pass  judge fail  judge error")
    recalls = []
    for label, title in (("pass", "faithful"), ("fail", "unfaithful")):
        passed, failed, errors = (counts[label, verdict] for verdict in ("pass", "fail", "error"))
        print(f"{title:12}{passed:10}{failed:12}{errors:13}")
        recalls.append(counts[label, label] / (passed + failed + errors))
    print(f"balanced accuracy {sum(recalls) / 2:.3f}")
    for title, is_sure in (("0.75 or more", True), ("under 0.75", False)):
        right = [
            row["label"] == row["verdict"] for row in rows if ((row["confidence"] or 0) >= 0.75) is is_sure
        ]
        print(f"confidence {title}: {sum(right)} of {len(right)} right")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(__file__).parents[2] / "shared/data/ragtruth"
    )
    parser.add_argument("--judge", default="local")
    parser.add_argument(
        "--verdicts", type=Path, help="write each response's label and verdict, as JSON Lines"
    )
    options = parser.parse_args()
    started = time.process_time()
    rows = list(verdicts(options.folder, options.judge))
    if options.verdicts:
        options.verdicts.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    for split in ("tuning", "held-out"):
        report(split, [row for row in rows if row["split"] == split])
    report("all", rows)
    print(f"\n{time.process_time() - started:.0f} CPU-seconds")
    if errors := [row["reason"] for row in rows if row["verdict"] == "error"]:
        raise SystemExit(f"{len(errors)} responses could not be judged; the first: {errors[0]}")


if __name__ == "__main__":
    main()
