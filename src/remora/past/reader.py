"""Reading a change: fetching the versions that it needs from git, and comparing them."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from remora import languages
from remora.past import comparing, pairing
from remora.past.comparing import Code, Pairs
from remora.past.groups import Groups
from remora.past.model import Change, Layer, Place, Reading
from remora.past.repository import Repository
from remora.past.versions import Version, Versions
from remora.project.settings import Settings

_Files = tuple[tuple[str, str, str], ...]


class Reader:
    def __init__(
        self,
        repository: Repository,
        settings: Settings,
        layer: Layer,
        blob_before: Callable[[str, str], str],
        beside: Callable[[Change], list[Change]],
        read: Callable[[Change], Reading],
    ) -> None:
        self._repository, self._beside, self._read = repository, beside, read
        self._versions = Versions(repository, settings, layer, blob_before)
        self._groups: tuple[tuple[str, ...], Groups] | None = None
        self._paired = lru_cache(maxsize=1)(self._pair)

    def text(self, place: Place) -> str | None:
        return self._versions.of(place.path, place.blob).texts.get(place.scope)

    def first_line(self, place: Place) -> int:
        return self._versions.of(place.path, place.blob).first_line(place.scope)

    def kinds(self, old: Place, new: Place) -> list[str]:
        return comparing.step(self._code(old), self._code(new)).kinds

    def are_alike(self, old: Place, new: Place) -> bool:
        sides = self._code(old), self._code(new)
        return all(scope in version.nodes for version, scope in sides) and comparing.are_alike(*sides)

    def came_from(self, new: Place, old: Place, rest: Place) -> bool:
        return comparing.came_from(self._code(new), self._code(old), self.text(rest) or "")

    def alone(self, change: Change) -> Reading:
        new, old = (self._versions.of(change.path, blob) for blob in (change.new, change.old))
        reading = comparing.alone(old, new)
        reading.is_settled = not change.parent or not (change.is_merge or reading.gained or reading.lost)
        return reading

    def settle(self, sides: Sequence[Change], readings: Sequence[Reading]) -> None:
        # Whatever a merge has just as one of its parents had it came from there, and needs no more work.
        blended = [
            scope for scope in (*readings[0].steps, *readings[0].gained) if all(e.touches(scope) for e in readings)
        ]
        for change, reading in zip(sides, readings, strict=True):
            if not change.is_merge or not reading.gained.keys().isdisjoint(blended):
                self._settle_side(change, reading)
        for scope in blended if sides[0].is_merge else ():
            having = [each for each in readings if scope in each.steps]
            parents = [self._code(each.steps[scope].old) for each in having]
            merged = self._code(Place(sides[0].path, sides[0].new, scope))
            kinds = comparing.by_the_merge(parents, merged) if parents else []
            for each in having:
                each.steps[scope] = each.steps[scope]._replace(kinds=kinds)
        for reading in readings:
            reading.is_settled = True

    def _settle_side(self, change: Change, reading: Reading) -> None:
        group = self._group(change)
        readings = [self._read(each) for each in group]
        # Most commits only add and edit, or only remove, and then there is nothing to match.
        has_departures = any(each.lost or each.heirs for each in readings)
        if (reading.gained and has_departures) or (reading.lost and any(each.arrivals for each in readings)):
            olds, news, pairs = self._paired(tuple((each.path, each.old, each.new) for each in group))
            comparing.settle(reading, change.path, olds, news, pairs)

    def _code(self, place: Place) -> Code:
        return self._versions.of(place.path, place.blob), place.scope

    def _group(self, change: Change) -> list[Change]:
        language = languages.of(change.path)
        key = (change.commit, change.parent, language.family, "" if change.commit else change.path)
        if self._groups is None or self._groups[0] != key:
            others = self._beside(change)
            if language is languages.TEXT:  # It can only have moved whole.
                others = [each for each in others if not (each.old and each.new)]
            self._groups = key, Groups([*others, change], self._repository.content)
        return self._groups[1].around(change.path)

    def _pair(self, files: _Files) -> tuple[dict[str, Version], dict[str, Version], Pairs]:
        olds = {path: self._versions.of(path, old) for path, old, _ in files}
        news = {path: self._versions.of(path, new) for path, _, new in files}
        return olds, news, pairing.paired(list(olds.values()), list(news.values()))
