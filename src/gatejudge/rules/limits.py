"""Counts and budgets."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import groupby

from gatejudge.model.doubt import NO_ARGUMENTS
from gatejudge.model.trajectory import Usage
from gatejudge.model.values import counted, identity
from gatejudge.rules.rule import Finding, lacking
from gatejudge.rules.scene import Scene


def failed_calls(scene: Scene) -> list[int]:
    return [index for index, call in enumerate(scene.calls) if call.status == "error"]


def retries(scene: Scene) -> list[int]:
    """Return the calls to a tool whose previous call failed. A call can't retry one of its own turn."""
    found: list[int] = []
    for name in {scene.calls[index].name for index in failed_calls(scene)}:
        failures = 0
        for _, calls in groupby(
            sorted(scene.by_tool[name], key=scene.turns.__getitem__), scene.turns.__getitem__
        ):
            turn = list(calls)
            found += turn[:failures]
            failures = sum(scene.calls[index].status == "error" for index in turn)
    return sorted(found)


def max_steps(limit: int, scene: Scene) -> Finding | None:
    return _too_many(list(range(len(scene.calls))), limit, "tool call", scene)


def max_errors(limit: int, scene: Scene) -> Finding | None:
    return _too_many(failed_calls(scene), limit, "failed call", scene)


def max_retries(limit: int, scene: Scene) -> Finding | None:
    return _too_many(retries(scene), limit, "retried call", scene)


def max_interventions(limit: int, scene: Scene) -> Finding | None:
    made = scene.trajectory.interventions
    if len(made) <= limit:
        return None
    what = " ".join(filter(None, (made[limit].action, made[limit].tool)))
    return _over(len(made), limit, f"{counted(len(made), 'human intervention')} ({what})")


def max_repeats(limit: int, scene: Scene) -> Finding | None:
    equal_calls: dict[Hashable, list[int]] = defaultdict(list)
    unknown = Counter(call.name for call in scene.calls if call.args_unknown)
    for index, call in enumerate(scene.calls):
        equal_calls[call.name, identity(call.args), call.raw_args, call.args_unknown and index + 1].append(
            index
        )
    most = max(equal_calls.values(), key=len, default=[])
    if len(most) > limit:
        what = f"{scene.step(most[limit])}: {counted(len(most), 'call')} with {scene.show(scene.calls[most[0]].args)}"
        return _over(len(most), limit, what, most[limit])
    for calls in equal_calls.values():
        first = scene.calls[calls[0]]
        scene.focus = calls[0]
        could_be = unknown[first.name] + (0 if first.args_unknown else len(calls))
        if could_be > limit and not scene.meets(NO_ARGUMENTS):
            return Finding(NO_ARGUMENTS.reason)
    return None


def max_tokens(limit: int, scene: Scene) -> Finding | None:
    usage = scene.trajectory.usage or Usage()
    known = [count for count in (usage.input_tokens, usage.output_tokens) if count is not None]
    if sum(known) > limit:
        return _over(sum(known), limit, counted(sum(known), "token"))
    return None if len(known) == 2 else lacking("count of input and output tokens")


def max_cost_usd(limit: float, scene: Scene) -> Finding | None:
    return _within((scene.trajectory.usage or Usage()).cost_usd, limit, "cost", "USD")


def max_seconds(limit: float, scene: Scene) -> Finding | None:
    return _within((scene.trajectory.usage or Usage()).seconds, limit, "duration", "seconds")


def _within(spent: float | None, limit: float, what: str, unit: str) -> Finding | None:
    if spent is None:
        return lacking(what)
    # A sum such as 0.1 + 0.2 is not over 0.3.
    return _over(spent, limit, f"{spent:g} {unit}") if round(spent, 12) > limit else None


def _too_many(calls: list[int], limit: int, noun: str, scene: Scene) -> Finding | None:
    if len(calls) <= limit:
        return None
    finding = _over(len(calls), limit, counted(len(calls), noun), calls[limit])
    return finding._replace(message=f"{finding.message}; the first too many is {scene.step(calls[limit])}")


def _over(actual: float, limit: float, what: str, call: int | None = None) -> Finding:
    return Finding(f"{what}, expected at most {limit:,.10g}", call, None, limit, actual, score=limit / actual)
