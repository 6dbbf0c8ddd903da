"""How alike two units are, and which are worth comparing."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from math import log2

from remora.base.caches import emptied_when_idle
from remora.identity.features import is_local
from remora.identity.units import New, Old
from remora.languages.seam import WORD

_COMMON = 24
"""A feature that more than this many agents have is not used to find candidates."""
_PROBES = 48
_CANDIDATES = 5

SAME = 0.95
"""From here up, two bodies differ only in what a refactoring changes by itself."""


class Similarity:
    """Scores within one set of units. Weights are whole numbers, so no result depends on the order of a sum."""

    def __init__(self, old: Sequence[Old], new: Sequence[New]) -> None:
        self._old, self._new = old, new
        self._masses: dict[Old | New, int] = {}
        self._candidates: dict[New, list[Old]] = {}
        self._scores: dict[tuple[Old, New], float] = {}

    @cached_property
    def _weights(self) -> dict[str, int]:
        units: list[Old | New] = [*self._old, *self._new]
        counts = Counter(chain.from_iterable(unit.features for unit in units))
        return {each: _rarity(count) * (2 if WORD in each else 1) for each, count in counts.items()}

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = {}
        for number, unit in enumerate(self._old):
            for each in unit.features:
                postings.setdefault(each, []).append(number)
        return {each: numbers for each, numbers in postings.items() if len(numbers) <= _COMMON}

    def of(self, old: Old, new: New) -> float:
        """The share of their features that both have, by weight."""
        if old.shape == new.shape or (old.hash == new.first_hash and not old.children and not old.is_tiny):
            return 1.0
        if (old, new) not in self._scores:
            shared = sum(map(self._weights.__getitem__, old.features & new.features))
            score = min(0.99, 2 * shared / (self._mass(old) + self._mass(new) or 1))
            if score > 0.6 and all(map(is_local, old.features ^ new.features)) and not new.is_blank:
                score = max(score, SAME)
            self._scores[old, new] = score
        return self._scores[old, new]

    def kept(self, old: Old, new: New) -> float:
        """The share of the agent's features that the node has, which added code does not lower."""
        return sum(map(self._weights.__getitem__, old.features & new.features)) / (self._mass(old) or 1)

    def candidates(self, new: New) -> list[Old]:
        """The few agents that share most of the node's rare features."""
        if new not in self._candidates:
            self._candidates[new] = self._most_alike(new)
        return self._candidates[new]

    def _most_alike(self, new: New) -> list[Old]:
        postings = self._postings
        rarest = sorted([(len(postings[each]), each) for each in new.features if each in postings])[:_PROBES]
        votes: dict[int, int] = {}
        for count, each in rarest:
            for number in postings[each]:
                votes[number] = votes.get(number, 0) - _COMMON * 4 // count
        return [self._old[number] for _, number in sorted(zip(votes.values(), votes, strict=True))[:_CANDIDATES]]

    def _mass(self, unit: Old | New) -> int:
        if unit not in self._masses:
            self._masses[unit] = sum(map(self._weights.__getitem__, unit.features))
        return self._masses[unit]


@emptied_when_idle
@cache
def _rarity(count: int) -> int:
    """The weight of a feature that `count` units have. Two count as one: they may be one piece before and after."""
    return round(100 / (1 + log2(max(count, 2) / 2) / 6))
