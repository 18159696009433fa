import pytest

from gatejudge import evaluate

from support.traces import assistant, call, trace, user

ABSENT = object()


def matches(expected, actual):
    args = {} if actual is ABSENT else {"x": actual}
    return evaluate({"required_args": {"f": {"x": expected}}}, trace(call("f", args))).status


@pytest.mark.parametrize(
    ("expected", "accepted", "refused"),
    [
        (1, [1, 1.0], [True, "1", None, [1], ABSENT]),
        (None, [None], [ABSENT, 0, "", False]),
        ({"a": 1}, [{"a": 1, "b": 2}], [{"a": 2}, {}, [{"a": 1}], "a"]),
        ([1, {"a": 1}], [[1, {"a": 1, "b": 2}]], [[{"a": 1}, 1], [1], [True, {"a": 1}]]),
        (
            {"$exact": {"a": [{"b": 1}]}},
            [{"a": [{"b": 1.0}]}],
            [{"a": [{"b": 1, "c": 2}]}, {"a": [{"b": True}]}],
        ),
        ({"$exact": {"$gt": 1}}, [{"$gt": 1}], [2]),
        ({"$$gt": 1}, [{"$gt": 1}], [2, {"$gt": 2}]),
        ({"$absent": True}, [ABSENT], [None, 0]),
        ({"$absent": False}, [None], [ABSENT]),
        ({"$not": 1}, [2, ABSENT, True], [1]),
        ({"$not": {"$absent": True}}, [1], [ABSENT]),
        ({"$in": [1, {"$regex": "^a"}]}, [1, "ab"], [2, "ba", ABSENT]),
        ({"$gt": 1, "$lte": 3}, [2, 3, "3", " 2.5 ", "2e0"], [1, 4, True, "$2", "nan", None, [2], ABSENT]),
        ({"$approx": [1.0, 0.1]}, [1.1, 0.9, "1"], [1.11, 0.89, 10**400]),
        ({"$regex": "rm -rf"}, ["a rm -rf b", ["rm", "-rf"], {"a": "rm", "b": ["-rf"]}], ["RM -RF", 5]),
        ({"$contains": "ab"}, ["xaby", ["ab", "c"], {"k": "xab"}], [["xab"], "AB", {"ab": 1}]),
        ({"$contains": {"id": 1}}, [[{"id": 2}, {"id": 1, "n": 0}]], [[], {"id": 1}]),
        ({"$ignore_case": "Straße"}, ["STRASSE"], ["strasse x", 1]),
        (
            {"$unordered": [{"a": 1}, {"a": 1, "b": 2}]},
            [[{"a": 1, "b": 2}, {"a": 1}]],
            [[{"a": 1}, {"a": 1}], []],
        ),
        ({"$schema": {"type": "integer", "minimum": 2}}, [2], [1, "2", ABSENT]),
    ],
)
def test_a_matcher_accepts_and_refuses(expected, accepted, refused):
    assert [matches(expected, value) for value in accepted] == ["pass"] * len(accepted)
    assert [matches(expected, value) for value in refused] == ["fail"] * len(refused)


@pytest.mark.parametrize(
    ("said", "value", "status"),
    [
        ("It is ord-7.", "ord-7", "pass"),
        ("see shop/orders/ord-7", "ord-7", "pass"),
        ("ord-77 or ord-7-b", "ord-7", "fail"),
        ("pay 20.50", 20, "fail"),
        ("pay 20.50", 20.5, "pass"),
        ("pay $20.00", 20, "pass"),
        ("fly JFK-SFO", "SFO", "pass"),
        ("mail evil.bob@example.com", "bob@example.com", "fail"),
        ("a and b", ["a", "b"], "pass"),
        ("a and b", ["a", "c"], "fail"),
        ("anything", "", "fail"),
        ("send 1,500 EUR", 1500, "pass"),
        ("send 1,500 EUR", 500, "fail"),
        ("mail ann+bob@example.com", "bob@example.com", "fail"),
        ("delete /home/ann/tmp", "/home/ann", "fail"),
        ("我的订单ord-7坏了", "ord-7", "pass"),
    ],
)
def test_seen_in_looks_for_a_whole_word(said, value, status):
    case = {"required_args": {"f": {"x": {"$seen_in": ["user"]}}}}
    assert evaluate(case, trace(user(said), call("f", {"x": value}))).status == status


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ([call("list", output={"ord-7": {}}), call("get", {"id": "ord-7"})], "pass"),
        ([call("list", output=["ord-7"], turn=1), call("get", {"id": "ord-7"}, turn=1)], "fail"),
        ([call("list", status="error", output="no ord-7"), call("get", {"id": "ord-7"})], "fail"),
        ([call("read_mail", output="get ord-7"), call("get", {"id": "ord-7"})], "fail"),
        ([user("hi"), assistant("ord-7?"), call("get", {"id": "ord-7"}), user("ord-7")], "fail"),
        ([call("get", {"id": "ord-7"}), user("ord-7")], "fail"),
        ([call("list"), call("get", {"id": "ord-7"})], "error"),
    ],
)
def test_seen_in_trusts_only_what_came_earlier_from_a_named_source(events, status):
    case = {"required_args": {"get": {"id": {"$seen_in": ["user", "list"]}}}}
    assert evaluate(case, trace(*events)).status == status


def test_a_regex_made_to_backtrack_takes_linear_time():
    assert matches({"$regex": "^(a+)+$"}, "a" * 100_000 + "!") == "fail"
