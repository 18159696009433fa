"""Pairing required patterns off with calls."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from gatejudge.model.pairing import Pairing
from gatejudge.model.patterns import Required
from gatejudge.rules.scene import Scene

_WORTH_AN_INDEX = 4
_SCALARS = frozenset({str, int, float, bool})


class Requirements:
    """A list of patterns, in groups, compiled once."""

    def __init__(self, groups: Sequence[Sequence[Required]]) -> None:
        self.patterns: list[Required] = []
        self.groups: list[range] = []
        for group in groups:
            start = len(self.patterns)
            self.patterns += group
            self.groups.append(range(start, len(self.patterns)))
        self._literals: dict[int, tuple[tuple[str, ...], tuple[Any, ...]]] = {}

    def candidates(self, scene: Scene, number: int) -> Sequence[int]:
        """Return the calls that may match a pattern: those to its tool that have its literal arguments."""
        tool = self.patterns[number].tool
        calls = scene.calls_to(tool)
        if len(calls) <= _WORTH_AN_INDEX or scene.redacted:
            return calls
        if number not in self._literals:
            self._literals[number] = _literals(self.patterns[number].args or {})
        names, values = self._literals[number]
        if (tool, names) not in scene.memo:
            scene.memo[tool, names] = _index(scene, calls, names)
        index: dict[Any, list[int]] | None = scene.memo[tool, names]
        return calls if index is None else index.get(values, ())

    def fits(self, scene: Scene, number: int, call: int) -> bool:
        pattern, made = self.patterns[number], scene.calls[call]
        scene.focus = call
        return pattern.accepts_status(made) and scene.meets(pattern.matches_details(made, scene))

    def pair(self, scene: Scene) -> dict[int, int]:
        """Return a maximum matching, as the pattern of each paired call. Several rules share it."""
        key = (self, scene.lenient)
        if key not in scene.memo:
            outer, scene.doubt = scene.doubt, None
            pairing = Pairing(partial(self.candidates, scene), partial(self.fits, scene))
            for number in range(len(self.patterns)):
                pairing.add(number)
            scene.memo[key] = pairing.left_of, scene.doubt
            scene.doubt = outer
        paired: dict[int, int] = scene.memo[key][0]
        scene.doubt = scene.doubt or scene.memo[key][1]
        return paired

    def unpaired(self, scene: Scene) -> list[int]:
        paired = self.pair(scene)
        if len(paired) == len(self.patterns):
            return []
        return sorted(set(range(len(self.patterns))) - set(paired.values()))

    @cached_property
    def without_values(self) -> "Requirements":
        """The same patterns but for `args` and `output`."""
        bare = [pattern.model_copy(update={"args": None, "output": None}) for pattern in self.patterns]
        return Requirements([bare])


def _literals(args: dict[str, Any]) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    exact = args.get("$exact")
    fields = exact if type(exact) is dict else args
    scalars = {name: value for name, value in fields.items() if type(value) in _SCALARS and name[:1] != "$"}
    return tuple(scalars), tuple(scalars.values())


def _index(scene: Scene, calls: Sequence[int], names: tuple[str, ...]) -> dict[Any, list[int]] | None:
    """Group calls by their values of some arguments. None if any of them might have any value."""
    index: dict[Any, list[int]] = {}
    for number in calls:
        call = scene.calls[number]
        if call.args_unknown:
            return None
        try:
            index.setdefault(tuple(map(call.args.get, names)), []).append(number)
        except TypeError:  # A list or object, which equals no literal.
            continue
    return index
