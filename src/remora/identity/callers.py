"""Which name a change wrote in place of which, in the code that it edited.

A *caller* is any code that writes a name: in a call, a `raise`, a base, an annotation or an import. Names are not
resolved, since the matcher has only fingerprints. Each version of a caller is read with the names in question blanked
out, and two names correspond if they fill a blank between the same tokens. So `a(b())` against `b(c())` says that `a`
became `b` and `b` became `c`, where a count of the names would say that `a` became `c`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from remora.identity.features import spelled
from remora.identity.units import New, Old, grouped

_REACHES = (4, 2, 1)
"""How many tokens on each side must agree. What is left over at one reach is tried at the next."""


class _Edits(NamedTuple):
    swaps: Counter[tuple[str, str]]
    """How many callers have the second name where they had the first. The two may be the same."""
    left: Counter[str]
    joined: Counter[str]
    """The totals of `swaps` between different names, by the first and by the second."""
    lost: dict[str, set[int]]
    gained: dict[str, set[int]]
    """The callers, by number, that no longer have each name, and that newly have it."""


class Callers:
    """Reads nothing until it is asked."""

    def __init__(self, old: Sequence[Old], new: Sequence[New]) -> None:
        self._old, self._new = old, new

    def switched(self, was: str, now: str) -> float:
        """From 0 to 1: how far the callers that changed either name agree that `now` stands where `was` stood."""
        count = self._edits.swaps[was, now] if was != now else 0
        return count and count / max(self._edits.left[was], self._edits.joined[now])

    def abandoned(self, was: str, now: str) -> bool:
        """Whether more callers went from `was` to `now` than stayed with `was`."""
        return self.switched(was, now) >= 0.5 and self._edits.swaps[was, now] > self._edits.swaps[was, was]

    def traded(self, was: str, now: str) -> bool:
        """Whether some caller lost the one name and gained the other, though not always in the same spot."""
        return not self._edits.lost.get(was, set()).isdisjoint(self._edits.gained.get(now, ()))

    def predecessors(self, now: str) -> list[str]:
        """The names in whose place some caller wrote this one."""
        return [was for was, _ in self._by_name.get(now, ()) if was != now]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        return grouped(sorted(self._edits.swaps), lambda swap: swap[1])

    @cached_property
    def _edits(self) -> _Edits:
        edits = _Edits(Counter(), Counter(), Counter(), {}, {})
        callers = list(self._edited())
        names = self._names() if callers else set()
        for number, (agent, node) in enumerate(callers):
            before, after = spelled(agent.code), spelled(node.code)
            had, has = names.intersection(before), names.intersection(after)
            if had and has:
                edits.swaps.update(set(_swaps(before, after, names)))
                for name in had ^ has:
                    (edits.lost if name in had else edits.gained).setdefault(name, set()).add(number)
        for (was, now), count in edits.swaps.items():
            if was != now:
                edits.left[was] += count
                edits.joined[now] += count
        return edits

    def _edited(self) -> Iterator[tuple[Old, New]]:
        """Both versions of each edited unit. One that is not matched yet is taken to stay under its name."""
        free = {(node.scope, node.name): node for node in self._new if not node.mate}
        for agent in self._old:
            scope = (agent.parent.mate or agent.parent).fqn if agent.parent else None
            node = agent.mate or free.get((scope, agent.name))
            if node and node.hash != agent.hash:
                yield agent, node

    def _names(self) -> set[str]:
        """The names in question: those of the units that are renamed, or not matched yet."""
        units: list[Old | New] = [*self._old, *self._new]
        return {unit.name for unit in units if not unit.mate or unit.mate.name != unit.name}


def _swaps(before: list[str], after: list[str], names: Set[str]) -> Iterator[tuple[str, str]]:
    """The name that each blank had and has, which may be the same."""
    ours, theirs = ([at for at, token in enumerate(side) if token in names] for side in (before, after))
    blanked = [["" if token in names else token for token in side] for side in (before, after)]
    for reach in _REACHES:
        were, are = _by_context(ours, blanked[0], reach), _by_context(theirs, blanked[1], reach)
        for context in [each for each in were if len(were[each]) == len(are.get(each, ()))]:
            for was, now in zip(were.pop(context), are.pop(context), strict=True):
                yield before[was], after[now]
        ours, theirs = (sorted(at for group in side.values() for at in group) for side in (were, are))


def _by_context(blanks: list[int], tokens: list[str], reach: int) -> dict[tuple[str, ...], list[int]]:
    return grouped(blanks, lambda at: tuple(tokens[max(at - reach, 0) : at + reach + 1]))
