import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gatejudge import GatejudgeError, load_trajectories, load_trajectory, register_reader
from gatejudge.readers import formats

from support.exports import calls, says

PLUGIN = """
def detect(data):
    return "shop" in data

def read(data):
    return {"events": [{"kind": "tool_call", "name": name} for name in data["shop"]]}
"""


@pytest.fixture(autouse=True)
def no_reader_outlives_its_test(monkeypatch):
    monkeypatch.setattr(formats, "_registered", {})


def read_shop(data):
    return {"events": [{"kind": "tool_call", "name": name} for name in data["shop"]]}


def test_a_registered_reader_goes_first_for_a_value_a_line_or_an_item():
    register_reader("shop", lambda data: data["shop"], read_shop)
    record = {"shop": ["a"], "messages": [says("hi")]}
    Path("t.jsonl").write_text(f"{json.dumps(record)}\n" * 2)
    assert calls(load_trajectory(record)) == ["a"]
    for source in ("t.jsonl", [record, record]):
        assert [calls(each) for each in load_trajectories(source)] == [["a"], ["a"]]
    assert load_trajectory([says("hi")]).answer == "hi"


def test_a_named_format_overrides_detection():
    register_reader("shop", lambda data: False, read_shop)
    assert calls(load_trajectory({"shop": ["a"]}, format="shop")) == ["a"]
    assert load_trajectory([says("hi")], format="openai-chat").answer == "hi"
    with pytest.raises(GatejudgeError, match="not a trace in the format langfuse"):
        load_trajectory([says("hi")], format="langfuse")
    with pytest.raises(GatejudgeError, match='did you mean "langfuse"'):
        load_trajectory([says("hi")], format="langfuze")


def test_a_reader_may_hand_on_to_a_built_in_one_and_its_failure_is_a_trace_error():
    register_reader("log", lambda data: "log" in data, lambda data: {"messages": data["log"]["chat"]})
    assert load_trajectory({"log": {"chat": [says("hi")]}}).answer == "hi"
    with pytest.raises(GatejudgeError, match='the reader "log" failed: KeyError'):
        load_trajectory({"log": {}})


def test_an_installed_reader_is_found_by_its_entry_point(tmp_path):
    Path("shop_reader.py").write_text(PLUGIN)
    Path("shop-1.dist-info").mkdir()
    Path("shop-1.dist-info/METADATA").write_text("Name: shop\nVersion: 1\n")
    Path("shop-1.dist-info/entry_points.txt").write_text("[gatejudge.readers]\nshop = shop_reader\n")
    code = "import gatejudge; print(gatejudge.load_trajectory({'shop': ['a']}).calls[0].name)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "a\n"
