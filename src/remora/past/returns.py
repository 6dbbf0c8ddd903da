"""Where code came from that has no predecessor: a revert, a move that took two commits, or an extraction."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from remora import languages
from remora.past.history import History
from remora.past.model import Change, Place

_ABSENCE = 50
"""The same code in the same place is known again within this many changes to its file."""
_NEAR = 10
"""Similar code of the same name is known again anywhere, within this many commits before or after."""
_SWEEPING = 24


class Origin(NamedTuple):
    removal: Change
    old: Place
    kinds: list[str]


def last_departure(history: History, path: str, scope: str, above: int = 0) -> Change | None:
    """The change in which code last left this place. A merge counts only if no other commit did."""
    left = (
        each
        for each in sorted(history.of_path(path), key=lambda each: each.is_merge)
        if each.rank > above
        if scope in (reading := history.about(each, scope)).lost or scope in reading.heirs
    )
    return next(left, None)


def removal_of(history: History, path: str, scope: str) -> tuple[Change, str] | None:
    """The change that removed the code which last left this place, wherever it went first, and its scope then."""
    rank = 0
    while change := last_departure(history, path, scope, rank):
        history.settled(history.sides(change))
        if scope not in history.read(change).heirs:
            return change, scope
        (path, _, scope), rank = history.read(change).heirs[scope], change.rank
    return None


def origin(history: History, creation: Change, scope: str) -> Origin | None:
    """Where code came from that has no predecessor in its own commit."""
    digest = history.read(creation).gained[scope]
    earlier = [each for each in history.of_path(creation.path) if each.rank < creation.rank][:_ABSENCE]
    for removal in earlier:
        if _lost(history, removal, scope) == digest and history.is_before(removal, creation):
            return Origin(removal, Place(removal.path, removal.old, scope), [])
    for removal in _near(history, creation):
        if _lost(history, removal, scope) and (found := _if_alike(history, removal, creation, scope)):
            return found
    return None


def extracted_from(history: History, creation: Change, scope: str) -> Place | None:
    """The innermost definition that gave most of its lines to new code, and lived on."""

    def search() -> str:
        beside = [each for each in history.of_commit(creation.commit) if each.old and each.new]
        beside = [each for each in beside if languages.of(each.path).family == languages.of(creation.path).family]
        givers = [
            (step.old, Place(change.path, change.new, each))
            for change in (beside if len(beside) <= _SWEEPING else [creation])
            for each, step in history.read(change).steps.items()
            if each and step.is_own and step.old.path == change.path
        ]
        new = Place(creation.path, creation.new, scope)
        givers.sort(key=lambda giver: (-len(giver[0].scope), giver))
        return json.dumps(next((old for old, rest in givers if history.reader.came_from(new, old, rest)), None))

    if creation.is_merge or not (creation.parent and scope):
        return None
    found = json.loads(history.remembered(("extracted", creation.commit, creation.path, scope), search))
    return Place(*found) if found else None


def sequel(history: History, removal: Change, scope: str) -> Change | None:
    """The change that has this removal for its `origin`."""
    later = [each for each in history.of_path(removal.path) if each.rank > removal.rank][-_ABSENCE:]
    for each in [*reversed(later), *_near(history, removal)]:
        if not each.is_merge and scope in history.about(each, scope).gained:
            is_new = scope in history.settled([each])[0].gained
            if is_new and (found := origin(history, each, scope)) and found.removal.row == removal.row:
                return each
    return None


def _lost(history: History, change: Change, scope: str) -> str | None:
    """Its digest, if it went here and has no heir."""
    if change.is_merge or scope not in history.about(change, scope).lost:
        return None
    return history.settled([change])[0].lost.get(scope)


def _near(history: History, change: Change) -> Iterator[Change]:
    """The nearest first."""
    family = languages.of(change.path).family
    around = history.between_ranks(change.rank - _NEAR, change.rank + _NEAR)
    around = [each for each in around if each.rank != change.rank and languages.of(each.path).family == family]
    sizes = Counter(each.rank for each in around)
    for each in sorted(around, key=lambda each: abs(each.rank - change.rank)):
        if sizes[each.rank] <= _SWEEPING or each.path.rpartition("/")[2] == change.path.rpartition("/")[2]:
            yield each


def _if_alike(history: History, removal: Change, creation: Change, scope: str) -> Origin | None:
    def compared() -> str:
        is_copy = removal.rank > creation.rank
        blob = history.repository.blob_in(creation.parent, removal.path) if is_copy else removal.old
        old, new = Place(removal.path, blob, scope), Place(creation.path, creation.new, scope)
        return json.dumps([blob, history.reader.kinds(old, new)] if history.reader.are_alike(old, new) else None)

    if removal.rank > creation.rank and (removal.path == creation.path or not creation.parent):
        return None
    if not history.is_before(*sorted((removal, creation), key=lambda each: each.rank)):
        return None
    found = json.loads(
        history.remembered((removal.commit, removal.path, creation.commit, creation.path, scope), compared)
    )
    return Origin(removal, Place(removal.path, found[0], scope), found[1]) if found else None
