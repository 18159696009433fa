"""Maximum bipartite matching: each item on the left gets its own partner on the right."""

from collections import deque
from collections.abc import Callable, Sequence


class Pairing:
    """Grows one left item at a time, and is a maximum matching of the items added so far.

    `candidates(left)` may overstate: `fits(left, right)` has the last word, and is asked only when needed.
    """

    def __init__(self, candidates: Callable[[int], Sequence[int]], fits: Callable[[int, int], bool]) -> None:
        self._candidates = candidates
        self._fits = fits
        self.left_of: dict[int, int] = {}
        # What a failed search reached leads to no free partner, then or later.
        self._dead_ends: set[int] = set()

    def add(self, left: int) -> bool:
        """Find `left` a partner, moving earlier items to other partners if that helps."""
        left_of, fits = self.left_of, self._fits
        for right in self._candidates(left):
            if right not in left_of and fits(left, right):
                left_of[right] = left
                return True
        return self._augment(left)

    def _augment(self, start: int) -> bool:
        wanted_by: dict[int, int] = {}
        held: dict[int, int] = {}
        queue = deque([start])
        while queue:
            left = queue.popleft()
            for right in self._candidates(left):
                if right in wanted_by or right in self._dead_ends or not self._fits(left, right):
                    continue
                wanted_by[right] = left
                if right not in self.left_of:
                    self._shift(right, wanted_by, held)
                    return True
                held[self.left_of[right]] = right
                queue.append(self.left_of[right])
        self._dead_ends.update(wanted_by)
        return False

    def _shift(self, free: int, wanted_by: dict[int, int], held: dict[int, int]) -> None:
        right: int | None = free
        while right is not None:
            left = self.left_of[right] = wanted_by[right]
            right = held.get(left)
