"""The calls that a run must make, and the ones that it may."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from gatejudge.model.differences import Difference, differences
from gatejudge.model.pairing import Pairing
from gatejudge.model.patterns import Pattern, match_arguments, name_matches
from gatejudge.model.values import MISSING
from gatejudge.rules.requirements import Requirements
from gatejudge.rules.rule import Finding, mismatch, summarised
from gatejudge.rules.scene import Scene

# Enough to find a near miss, without a failure costing patterns times calls.
_COMPARED = 1000
_NAMED = 8


def tools_called(required: Requirements, scene: Scene) -> Finding | None:
    if not required.unpaired(scene):
        return None
    bare = required.without_values
    return summarised(_why_missing(required.patterns[number], bare, scene) for number in bare.unpaired(scene))


def arguments_right(required: Requirements, tools_checked: bool, scene: Scene) -> Finding | None:
    unpaired = required.unpaired(scene)
    if not unpaired:
        return None
    if tools_checked and required.without_values.unpaired(scene):
        return Finding("a required call is missing", status="skipped")
    return summarised(_nearest_calls(required, unpaired, scene))


def every_call_matches(expected: dict[str, object], scene: Scene) -> Finding | None:
    return summarised(_wrong_arguments(expected, scene))


def only_allowed(allowed: Sequence[str], scene: Scene) -> Finding | None:
    names = set(allowed)
    return summarised(
        Finding(f"{scene.step(calls[0])}: not an allowed tool", calls[0], None, sorted(names), name)
        for name, calls in scene.by_tool.items()
        if name not in names and not any(name_matches(glob, name) for glob in names)
    )


def no_extra_calls(globs: Sequence[str], paths: Sequence[Requirements], scene: Scene) -> Finding | None:
    """`paths` holds the patterns of each acceptable path, optional ones included."""
    watched = {
        index for glob in globs for index in scene.calls_to(glob) if scene.calls[index].status != "error"
    }
    extra = min((_extra_calls(watched, patterns, scene) for patterns in paths), key=len)
    return summarised(
        Finding(
            f"{scene.step(index)}: an extra call, with {scene.show(scene.calls[index].args)}",
            index,
            actual=scene.calls[index].args,
        )
        for index in extra
    )


def _extra_calls(watched: set[int], required: Requirements, scene: Scene) -> list[int]:
    patterns_for = defaultdict(list)
    for number in range(len(required.patterns)):
        for index in watched.intersection(required.candidates(scene, number)):
            patterns_for[index].append(number)
    pairing = Pairing(patterns_for.__getitem__, lambda index, number: required.fits(scene, number, index))
    return list(islice((index for index in sorted(watched) if not pairing.add(index)), _NAMED))


def _wrong_arguments(expected: dict[str, object], scene: Scene) -> Iterator[Finding]:
    for tool, args in expected.items():
        if not scene.calls_to(tool):
            yield _never_called(tool, scene)
        for index in scene.calls_to(tool):
            scene.focus = index
            if args and not scene.meets(match_arguments(args, scene.calls[index], scene)):
                yield _how_it_differs(Pattern(tool=tool, args=args), index, scene)


def _nearest_calls(required: Requirements, unpaired: list[int], scene: Scene) -> Iterator[Finding]:
    taken = set(required.pair(scene))
    for number in unpaired:
        pattern = required.patterns[number]
        calls = scene.calls_to(pattern.tool)
        usable = [index for index in calls if pattern.accepts_status(scene.calls[index])]
        free = [index for index in usable if index not in taken] or usable
        distances = {
            index: len(list(islice(_differences(pattern, index, scene), 20))) for index in free[:_COMPARED]
        }
        near = [index for index, distance in distances.items() if distance]
        if near:
            nearest = min(near, key=distances.__getitem__)
            taken.add(nearest)
            yield _how_it_differs(pattern, nearest, scene)
        else:
            yield _why_missing(pattern, required, scene)


def _why_missing(pattern: Pattern, required: Requirements, scene: Scene) -> Finding:
    calls = scene.calls_to(pattern.tool)
    if not calls:
        return _never_called(pattern.tool, scene)
    taken = required.pair(scene)
    for index in reversed([index for index in calls if index not in taken][-_COMPARED:]):
        call = scene.calls[index]
        if call.status == "error" and pattern.status != "error":
            said = f": {scene.show(call.raw_args or call.output)}" if call.raw_args or call.output else ""
            why = "had unreadable arguments" if call.raw_args else "failed"
            return Finding(
                f"{scene.step(index)}: the required call {why}{said}", index, "status", "ok", "error"
            )
        if any(_differences(pattern, index, scene)):
            return _how_it_differs(pattern, index, scene)
    wanted = sum(other.tool == pattern.tool for other in required.patterns)
    message = f"{pattern.tool} was called {_times(len(calls))}, which leaves none for {scene.name(pattern)}"
    if wanted > len(calls):
        message = f"{pattern.tool} was called {_times(len(calls))}, expected {_times(wanted)}"
    return Finding(message, calls[-1], None, wanted, len(calls))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _never_called(tool: str, scene: Scene) -> Finding:
    names = list(scene.by_tool)
    nearest = difflib.get_close_matches(tool, names[:_COMPARED], n=1, cutoff=0.5)
    if nearest:
        index = scene.by_tool[nearest[0]][0]
        made = f"{scene.step(index)} {scene.show(scene.calls[index].args)}"
        return Finding(f"{tool} was never called; the nearest call is {made}", index, None, tool, nearest[0])
    called = ", ".join(names[:_NAMED]) + ", …" * (len(names) > _NAMED) if names else "no tool"
    return Finding(f"{tool} was never called; the run called {called}", None, None, tool, names[:_NAMED])


def _how_it_differs(pattern: Pattern, index: int, scene: Scene) -> Finding:
    return mismatch(scene, _differences(pattern, index, scene), "the arguments' object", index)


def _differences(pattern: Pattern, index: int, scene: Scene) -> Iterator[Difference]:
    call = scene.calls[index]
    scene.focus = index
    for key, expected in pattern.constraints().items():
        if key != "args":
            yield from differences(
                expected, (call.agent or MISSING) if key == "agent" else getattr(call, key), scene, (key,)
            )
        elif call.raw_args is not None or call.args_unknown:
            yield Difference(("raw_args",), expected, call.raw_args)
        else:
            yield from differences(expected, call.args, scene)
