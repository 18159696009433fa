"""How a run ended: its state, its answer, its reason to stop."""

from collections.abc import Iterator, Sequence
from typing import Any

from gatejudge.model.differences import differences
from gatejudge.model.matchers import has_operators, match
from gatejudge.model.values import MISSING, at_path, parse_structure
from gatejudge.rules.rule import Finding, lacking, mismatch, summarised
from gatejudge.rules.scene import Scene


def final_state_is(expected: Any, scene: Scene) -> Finding | None:
    return _compare(expected, scene.trajectory.final_state, "final state", scene)


def answer_is(expected: Any, scene: Scene) -> Finding | None:
    answer = scene.trajectory.answer
    return _compare(
        expected, parse_structure(answer) if _wants_structure(expected) else answer, "answer", scene
    )


def stop_is(expected: Any, scene: Scene) -> Finding | None:
    return _compare(expected, scene.trajectory.stop_reason, "stop reason", scene)


def initial_state_is(expected: Any, scene: Scene) -> Finding | None:
    if scene.trajectory.initial_state is None:
        return Finding("the trace records no initial state to compare", status="skipped")
    finding = _compare({"$exact": expected}, scene.trajectory.initial_state, "initial state", scene)
    return finding and finding._replace(message=f"the run started from another state: {finding.message}")


def state_unchanged(paths: Sequence[str], scene: Scene) -> Finding | None:
    initial, final = scene.initial_state, scene.trajectory.final_state
    if initial is None or final is None:
        return lacking("initial state" if initial is None else "final state")
    pairs = {path: (at_path(initial, path), at_path(final, path)) for path in paths}
    unknown = [path for path, (before, after) in pairs.items() if before is after is MISSING]
    return summarised(_changes(pairs, scene)) or (lacking(f"state at {unknown[0]}") if unknown else None)


def _changes(pairs: dict[str, tuple[Any, Any]], scene: Scene) -> Iterator[Finding]:
    for path, (before, after) in pairs.items():
        same = {"$absent": True} if before is MISSING else {"$exact": before}
        # Within one redacted trace, equal placeholders stand for equal values.
        if match(same, after) is not True and not scene.meets(match(same, after, scene)):
            finding = mismatch(scene, differences(same, after, location=(path,)), path)
            yield finding._replace(message=f"changed: {finding.message}")


def _compare(expected: Any, actual: Any, what: str, scene: Scene) -> Finding | None:
    if actual is None:
        return lacking(what)
    if scene.meets(match(expected, actual, scene)):
        return None
    return mismatch(scene, differences(expected, actual, scene), f"the {what}")


def _wants_structure(matcher: Any) -> bool:
    if not has_operators(matcher):
        return isinstance(matcher, dict | list)
    inner = [*matcher.get("$in", ()), matcher.get("$not"), matcher.get("$exact"), matcher.get("$contains")]
    schema = matcher.get("$schema")
    describes_structure = isinstance(schema, dict) and schema.get("type") != "string"
    return describes_structure or "$unordered" in matcher or any(map(_wants_structure, inner))
