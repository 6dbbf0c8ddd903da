"""Which name a change wrote in place of which, in the code that it edited.

A *caller* is any code that writes a name: in a call, a `raise`, a base, an annotation or an import. Names are not
resolved, since the matcher has only fingerprints. Each version of a caller is read with the names in question blanked
out, and two names correspond if they fill a blank between the same tokens. So `a(b())` against `b(c())` says that `a`
became `b` and `b` became `c`, where a count of the names would say that `a` became `c`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from remora.identity.features import spelled
from remora.identity.units import New, Old, Pair, grouped

_REACHES = (4, 2, 1)
"""How many tokens on each side must agree. What is left over at one reach is tried at the next."""


class _Edit(NamedTuple):
    """What became of the names in one caller."""

    swaps: set[tuple[str, str]]
    lost: set[str]
    gained: set[str]


class Callers:
    """What the callers of one change say, as far as they are matched now. Nothing is read until it is asked for."""

    def __init__(self, old: Sequence[Old] = (), new: Sequence[New] = ()) -> None:
        self._old, self._new = old, new
        self._edits: dict[Pair, _Edit] = {}
        self._votes: Votes | None = None

    def votes(self) -> "Votes":
        if self._votes is None:
            self._votes = Votes(map(self._edit, self._edited()))
        return self._votes

    def recount(self) -> None:
        """Take in the callers that have been matched since the last count."""
        self._votes = None

    def _edited(self) -> Iterator[Pair]:
        """Both versions of each edited unit. One not matched yet is taken to stay under its name, if that is plain."""
        free = grouped((node for node in self._new if not node.mate), lambda node: (node.scope, node.name))
        for agent in self._old:
            node, parent = agent.mate, agent.parent
            if not node and parent and len(namesakes := free.get(((parent.mate or parent).fqn, agent.name), [])) == 1:
                node = namesakes[0]
            if node and node.hash != agent.hash:
                yield agent, node

    def _edit(self, pair: Pair) -> _Edit:
        if pair not in self._edits:
            before, after = spelled(pair[0].code), spelled(pair[1].code)
            had, has = self._names.intersection(before), self._names.intersection(after)
            swaps = _swaps(before, after, had | has) if had and has else set()
            self._edits[pair] = _Edit(swaps, had - has, has - had)
        return self._edits[pair]

    @cached_property
    def _names(self) -> set[str]:
        """The names in question: those of the code that went, came or changed."""
        before, after = ({(unit.name, unit.fqn, unit.shape) for unit in side} for side in (self._old, self._new))
        return {name for name, _, _ in before ^ after}


class Votes:
    """The edits of all callers, added up."""

    def __init__(self, edits: Iterable[_Edit] = ()) -> None:
        self._swaps: Counter[tuple[str, str]] = Counter()
        self._lost: dict[str, set[int]] = {}
        self._gained: dict[str, set[int]] = {}
        for number, edit in enumerate(edits):
            self._swaps.update(edit.swaps)
            for name in edit.lost:
                self._lost.setdefault(name, set()).add(number)
            for name in edit.gained:
                self._gained.setdefault(name, set()).add(number)
        changes = sorted(swap for swap in self._swaps if swap[0] != swap[1])
        self._from, self._to = grouped(changes, lambda swap: swap[0]), grouped(changes, lambda swap: swap[1])

    def switched(self, was: str, now: str) -> float:
        """From 0 to 1: how far the callers that changed either name agree that `now` stands where `was` stood."""
        if was == now or (was, now) not in self._swaps:
            return 0.0
        totals = (sum(self._swaps[swap] for swap in swaps) for swaps in (self._from[was], self._to[now]))
        return self._swaps[was, now] / max(totals)

    def abandoned(self, was: str, now: str) -> bool:
        """Whether more callers went from `was` to `now` than were edited and stayed with `was`."""
        return self.switched(was, now) >= 0.5 and self._swaps[was, now] > self._swaps[was, was]

    def traded(self, was: str, now: str) -> bool:
        """Whether some caller lost the one name and gained the other, though not always in the same spot."""
        return was in self._lost and not self._lost[was].isdisjoint(self._gained.get(now, ()))

    def predecessors(self, now: str) -> list[str]:
        """The names in whose place some caller wrote this one."""
        return [was for was, _ in self._to.get(now, ())]


def _swaps(before: list[str], after: list[str], names: Set[str]) -> set[tuple[str, str]]:
    """The name that each blank had and has, which may be the same."""
    ours, theirs = ([at for at, token in enumerate(side) if token in names] for side in (before, after))
    if (written := [before[at] for at in ours]) == [after[at] for at in theirs]:
        return {(name, name) for name in written}
    blanked = [["" if token in names else token for token in side] for side in (before, after)]
    found: set[tuple[str, str]] = set()
    for reach in _REACHES:
        were, are = _by_context(ours, blanked[0], reach), _by_context(theirs, blanked[1], reach)
        for context in [each for each in were if len(were[each]) == len(are.get(each, ()))]:
            spots = zip(were.pop(context), are.pop(context), strict=True)
            found.update((before[was], after[now]) for was, now in spots)
        ours, theirs = (sorted(at for group in side.values() for at in group) for side in (were, are))
    # A caller that writes the old name in a new spot has not given it up.
    still_used = {after[at] for at in theirs}
    return {(was, now) for was, now in found if was == now or was not in still_used}


def _by_context(blanks: list[int], tokens: list[str], reach: int) -> dict[tuple[str, ...], list[int]]:
    return grouped(blanks, lambda at: tuple(tokens[max(at - reach, 0) : at + reach + 1]))
