"""The order of calls. Calls of one turn have none among themselves."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from gatejudge.model.pairing import Pairing
from gatejudge.model.patterns import FollowedBy
from gatejudge.rules.requirements import Requirements
from gatejudge.rules.rule import Finding, summarised
from gatejudge.rules.scene import Scene


def in_order(required: Requirements, exact: bool, pairing_checked: bool, scene: Scene) -> Finding | None:
    if pairing_checked and required.unpaired(scene):
        return Finding("the required calls were not all made", status="skipped")
    used: set[int] = set()
    last: int | None = None
    for group in required.groups:
        paired = _earliest_pairing(required, group, last, scene)
        if len(paired) < len(group):
            late = next(number for number in group if number not in paired)
            return _out_of_order(required, late, last, scene)
        used.update(paired.values())
        last = max(paired.values(), key=scene.turns.__getitem__)
    if not exact:
        return None
    return summarised(
        Finding(f"{scene.step(index)}: not part of the exact path", index, actual=call.name)
        for index, call in enumerate(scene.calls)
        if index not in used
    )


def _earliest_pairing(
    required: Requirements, group: range, after: int | None, scene: Scene
) -> dict[int, int]:
    """Pair a group within the shortest run of turns after a call. Return the call of each pattern."""
    turn_of = scene.turns.__getitem__
    members_for = defaultdict(list)
    for number in group:
        calls: Sequence[int] = required.candidates(scene, number)
        calls = calls if scene.turns_ascend else sorted(calls, key=turn_of)
        first = 0 if after is None else bisect_right(calls, turn_of(after), key=turn_of)
        if len(group) == 1:
            later = (calls[place] for place in range(first, len(calls)))
            return next(({number: index} for index in later if required.fits(scene, number, index)), {})
        for index in calls[first:]:
            members_for[index].append(number)
    pairing = Pairing(members_for.__getitem__, lambda index, number: required.fits(scene, number, index))
    for index in sorted(members_for, key=turn_of):
        if pairing.add(index) and len(pairing.left_of) == len(group):
            break
    return pairing.left_of


def _out_of_order(required: Requirements, number: int, after: int | None, scene: Scene) -> Finding:
    pattern = required.patterns[number]
    fitting = [index for index in required.candidates(scene, number) if required.fits(scene, number, index)]
    if after is None or not fitting:
        return Finding(f"no call is left for {scene.name(pattern)}", expected=pattern.tool)
    early = [index for index in fitting if scene.turns[index] <= scene.turns[after] and index != after]
    if not early:
        return Finding(
            f"{scene.step(after)}: not followed by {scene.name(pattern)}", after, expected=pattern.tool
        )
    index = early[-1]
    when = "together with" if scene.turns[index] == scene.turns[after] else "before"
    earlier = scene.calls[after].name
    message = f"{scene.step(index)}: came {when} {scene.step(after)}, expected after it"
    return Finding(message, index, None, f"after {earlier}", f"{when} {earlier}")


def followed_by(pairs: Sequence[FollowedBy], scene: Scene) -> Finding | None:
    return summarised(filter(None, (_not_followed(pair, scene) for pair in pairs)))


def _not_followed(pair: FollowedBy, scene: Scene) -> Finding | None:
    calls = scene.calls_to(pair.after.tool)
    triggers = [index for index in calls if scene.settle(scene.match_success(pair.after, index), helps=False)]
    if not triggers:
        return None
    last = max(reversed(triggers), key=scene.turns.__getitem__)
    later = [index for index in scene.calls_to(pair.then.tool) if scene.turns[index] > scene.turns[last]]
    if any(scene.meets(scene.match_success(pair.then, index)) for index in later):
        return None
    failed = [index for index in later if scene.calls[index].status == "error"]
    note = f" ({scene.step(failed[-1])} failed)" if failed else ""
    return Finding(
        f"{scene.step(last)}: not followed by {scene.name(pair.then)}{note}", last, None, pair.then.tool
    )
