"""Following one definition back to its creation, or forward to HEAD.

Both go from one version of its file to the next, and so pass over the commits that left the file alone. A merge that
took the file from one parent is among those.
"""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from remora.past import returns
from remora.past.history import History
from remora.past.model import CREATED, Change, Missing, OutOfTime, Place
from remora.past.repository import MAX_COMMITS

Remark = Literal["removed", "restored", "extracted", "ignored"]

_TWINS = 10
"""How many changes to its file may lie between two commits that made the same edit."""


class Entry(NamedTuple):
    """A commit that changed a definition."""

    change: Change
    place: Place
    old: Place | None
    kinds: list[str]
    remark: Remark | None = None


class Backward:
    """Goes from new commits to old, and reads no further than it is asked to."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._pending: list[tuple[int, str, str, Change, bool]] = []
        self._seen: set[tuple[int, str, str]] = set()
        self.gaps: dict[str, str] = {}
        """A sentence on each kind of thing that could not be seen."""

    def start_at(self, place: Place, seen_from: Change | None = None) -> None:
        """`place` is in HEAD, or in the parent of that change."""
        makers = self._history.makers(place, seen_from)
        for each in makers:
            self._queue(each, place.scope)
        if makers:
            return
        if self._history.unlisted and not self._history.lacks_trees:
            raise OutOfTime
        if self._history.unlisted:
            self.gaps["partial"] = (
                f"This partial clone lacks the files of its {self._history.unlisted:,} oldest commits."
            )
        else:
            self.gaps["limit"] = f"Only the latest {MAX_COMMITS:,} commits are read."

    def start_at_removal(self, removal: Change, scope: str) -> None:
        self._queue(removal, scope, is_removal=True)

    def __iter__(self) -> Iterator[Entry]:
        while self._pending:
            _, path, scope, change, is_removal = heapq.heappop(self._pending)
            if is_removal:
                self.start_at(old := Place(path, change.old, scope), change)
                yield Entry(change, Place(path, "", scope), old, ["edited"], "removed")
            elif not change.parent and change.commit in self._history.repository.shallow:
                self.gaps["shallow"] = (
                    f"This clone is shallow: its history stops at {change.commit[:10]}, where the code already "
                    "existed. `git fetch --unshallow` brings the rest."
                )
            else:
                try:
                    yield from self._visit(change, scope)
                except Missing:
                    self.gaps["partial"] = (
                        f"This clone is {'partial' if self._history.repository.is_partial else 'damaged'}: its history "
                        f"stops at {change.commit[:10]}, since it lacks files from then. Remora never fetches."
                    )

    def _queue(self, change: Change, scope: str, *, is_removal: bool = False) -> None:
        if (key := (-change.rank, change.path, scope)) not in self._seen:
            self._seen.add(key)
            heapq.heappush(self._pending, (*key, change, is_removal))

    def _visit(self, change: Change, scope: str) -> Iterator[Entry]:
        sides = self._history.sides(change)
        readings = [self._history.about(each, scope) for each in sides]
        if any(scope in each.unsure for each in readings):
            self.gaps["broken"] = (
                f"Its file did not parse around {change.commit[:10]}, so a change from then may be missing, or "
                "credited to the commit that mended the file."
            )
        if same := [side for side, reading in zip(sides, readings, strict=True) if not reading.touches(scope)]:
            for side in same:
                self.start_at(Place(side.path, side.old, scope), side)
            return
        if change.is_merge or scope in readings[0].gained:
            readings = self._history.settled(sides)
        place, steps = Place(change.path, change.new, scope), [e.steps[scope] for e in readings if scope in e.steps]
        for side, reading in zip(sides, readings, strict=True):
            if scope in reading.steps:
                self.start_at(reading.steps[scope].old, side)
        if steps and steps[0].kinds:
            self._queue_twins(change, scope, steps[0].outcome)
            yield Entry(change, place, steps[0].old, steps[0].kinds)
        elif not steps:
            yield self._arrival(change, place)

    def _queue_twins(self, change: Change, scope: str, outcome: int) -> None:
        """The same edit may have been made on another branch, whose version of the file a merge then dropped."""
        changes = self._history.of_path(change.path)
        at = changes.index(change)
        for each in changes[max(at - _TWINS, 0) : at + _TWINS + 1]:
            with suppress(Missing):
                step = self._history.about(each, scope).steps.get(scope)
                if step and step.outcome == outcome and step.old.path == each.path and not each.is_merge:
                    self._queue(each, scope)

    def _arrival(self, change: Change, place: Place) -> Entry:
        found = returns.origin(self._history, change, place.scope)
        if found is None:
            giver = returns.extracted_from(self._history, change, place.scope)
            return Entry(change, place, giver, CREATED, "extracted" if giver else None)
        if "moved" in found.kinds or "renamed" in found.kinds:
            self.start_at(found.old, min(change, found.removal, key=lambda each: each.rank))
            return Entry(change, place, found.old, found.kinds)
        self.start_at_removal(found.removal, place.scope)
        return Entry(change, place, None, ["edited"], "restored")


class Forward:
    """Remembers its way, since many questions end on the same one."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._ends: dict[Place, Place | None] = {}

    def at_head(self, start: Place, rank: int) -> Place | None:
        """Where the definition that a commit of this rank left here is now. None if it is gone."""
        pending, seen, end = [(start, rank, 0)], set(), None
        trail: list[Place] = []
        while pending and end is None:
            place, rank, depth = pending.pop()
            if place in self._ends:
                end = self._ends[place]
            elif (place, rank) not in seen:
                seen.add((place, rank))
                onward = list(self._next(place, rank))
                if not onward and self._history.at_head(place.path) == place.blob:
                    end = place
                pending += [(each, later, depth + 1) for each, later in onward]
            trail[depth:] = [place]
        self._ends.update(dict.fromkeys(trail if end else [place for place, _ in seen], end))
        return end

    def _next(self, place: Place, rank: int) -> Iterator[tuple[Place, int]]:
        path, blob, scope = place
        for change in self._history.starting_from(path, blob):
            if change.rank <= rank:
                continue
            reading = self._history.about(change, scope)
            if scope in reading.lost:
                self._history.settled(self._history.sides(change))
            if scope in reading.heirs:
                yield reading.heirs[scope], change.rank
            elif scope not in reading.lost:
                yield Place(path, change.new, scope), change.rank
            elif not change.is_merge and (back := returns.sequel(self._history, change, scope)):
                yield Place(back.path, back.new, scope), back.rank
