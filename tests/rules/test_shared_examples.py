import json

import pytest

from gatejudge import evaluate

from support.shared import SHARED, needs_shared

EXAMPLES = SHARED / "examples" / "rules.jsonl"


@needs_shared
@pytest.mark.parametrize(
    "example",
    [json.loads(line) for line in EXAMPLES.read_text().splitlines()] if EXAMPLES.exists() else [],
    ids=lambda example: example["name"],
)
def test_each_example_gives_its_result(example):
    result = evaluate(example["case"], example["trajectory"])
    assert result.status == example["status"]
    assert [check.name for check in result.checks if check.status == "fail"] == example["failed"]
