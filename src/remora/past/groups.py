"""Which of a commit's files to compare one of them with.

In a small commit, all. In a sweeping one that would take minutes, so it is those that it traded lines with.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

from remora.past.model import Change

_SMALL = 24
_PARTNERS = 4
_COMMON = 8
"""A line that more files than this lost, or gained, says nothing."""
_SHORTEST_LINE = 8

_Traded = dict[str, Counter[str]]


class Groups:
    def __init__(self, changes: Sequence[Change], content: Callable[[str, str], bytes]) -> None:
        self._changes, self._content = {each.path: each for each in changes}, content

    def around(self, path: str) -> list[Change]:
        if len(self._changes) <= _SMALL:
            return list(self._changes.values())
        if twin := self._moved_whole.get(path):
            return [self._changes[each] for each in sorted((path, twin))]
        givers, takers = self._trade
        sources, heirs = _best(givers, path, _PARTNERS), _best(takers, path, _PARTNERS)
        # The files that have a better claim to the same code take part too.
        rivals = [rival for each in sources for rival in _best(takers, each, 1)]
        rivals += [rival for each in heirs for rival in _best(givers, each, 1)]
        return [self._changes[each] for each in sorted({path, *sources, *heirs, *rivals, *self._namesake(path)})]

    @cached_property
    def _moved_whole(self) -> dict[str, str]:
        """Each file that moved unchanged, and its other path, in both directions."""
        gone: dict[str, list[str]] = {}
        for each in self._changes.values():
            if not each.new:
                gone.setdefault(each.old, []).append(each.path)
        moves = {}
        for each in self._changes.values():
            if not each.old and (paths := gone.get(each.new)):
                was = _nearest(each.path, paths)
                moves[each.path] = was
                moves[was] = _nearest(was, [moves.get(was, each.path), each.path])
        return moves

    def _namesake(self, path: str) -> list[str]:
        """The file of the same name that went as this one came, or came as it went."""
        own, name = self._changes[path], path.rpartition("/")[2]
        others = [
            each.path
            for each in self._by_name[name]
            if (not own.old and not each.new) or (not own.new and not each.old)
        ]
        return [_nearest(path, others)] if others else []

    @cached_property
    def _by_name(self) -> dict[str, list[Change]]:
        found: dict[str, list[Change]] = {}
        for each in self._changes.values():
            found.setdefault(each.path.rpartition("/")[2], []).append(each)
        return found

    @cached_property
    def _trade(self) -> tuple[_Traded, _Traded]:
        """For each file, how many lines it got from each other one; and how many it gave to each."""
        removed: dict[int, list[str]] = {}
        added: dict[int, list[str]] = {}
        givers: _Traded = {}
        takers: _Traded = {}
        changes = [each for each in self._changes.values() if each.path not in self._moved_whole]
        if not (any(each.old for each in changes) and any(each.new for each in changes)):
            return givers, takers
        for each in changes:
            before, after = self._lines(each.path, each.old), self._lines(each.path, each.new)
            for index, lines in ((removed, before - after), (added, after - before)):
                for line in lines:
                    index.setdefault(line, []).append(each.path)
        for line in removed.keys() & added.keys():
            if max(len(removed[line]), len(added[line])) <= _COMMON:
                for taker in added[line]:
                    givers.setdefault(taker, Counter()).update(removed[line])
                for giver in removed[line]:
                    takers.setdefault(giver, Counter()).update(added[line])
        return givers, takers

    def _lines(self, path: str, blob: str) -> set[int]:
        lines = map(bytes.strip, self._content(path, blob).splitlines()) if blob else ()
        return {hash(line) for line in lines if len(line) >= _SHORTEST_LINE}


def _best(traded: _Traded, path: str, count: int) -> list[str]:
    counts = traded.get(path, Counter())
    return sorted(counts, key=lambda each: (-counts[each], each))[:count]


def _nearest(path: str, others: Sequence[str]) -> str:
    """The one whose path ends most like it, as after a folder's move."""

    def shared(other: str) -> int:
        return sum(takewhile(bool, map(str.__eq__, reversed(path.split("/")), reversed(other.split("/")))))

    return max(others, key=shared)
