"""What usually changes in the same commits as a definition, and what a commit's message is about."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypedDict

from remora import languages
from remora.base import fqns
from remora.past.history import History
from remora.past.model import Change, Missing, Place, Reading
from remora.past.today import Today
from remora.past.walk import Entry

_SWEEPING_FILES, _SWEEPING_DEFINITIONS = 15, 30
_LATEST = 50
_CANDIDATES = 12
_SHOWN = 8
_PROMISING, _USUAL, _STRONG = (2, 0.3), (2, 0.4), (3, 0.7)
"""How many commits a partner must share, and what part of them all. One that is promising under one name may
have had another."""


class Partner(TypedDict):
    agent_id: str
    fqn: str
    together: int
    commits: int
    """The code's own edits, less the sweeping ones. The partner changed in `together` of them."""


class Touched(NamedTuple):
    files: list[Place]
    definitions: list[Place]


def is_strong(partner: Partner) -> bool:
    return _reaches(partner["together"], partner["commits"], _STRONG)


def of(today: Today, code_fqn: str, entries: Sequence[Entry]) -> list[Partner]:
    """A file's partners are files, and a definition's are definitions that it neither holds nor stands in."""
    edits = [each for each in entries if "edited" in each.kinds and not each.change.is_merge and not each.remark]
    by_name: dict[str, list[tuple[Place, int]]] = {}
    total = 0
    for entry in edits[:_LATEST]:
        found = None
        with suppress(Missing):
            found = touched(today.history, entry.change.commit)
        if found:
            total += 1
            own = fqns.join(entry.place.path, entry.place.scope)
            for place in found.definitions if entry.place.scope else found.files:
                if not _overlap(own, fqns.join(place.path, place.scope)):
                    name = fqns.last_name(place.scope) or place.path.rpartition("/")[2]
                    by_name.setdefault(name, []).append((place, entry.change.rank))
    # Following each to today reads its file's whole history, so it is done for the names that come up most.
    counts = Counter({name: len({rank for _, rank in seen}) for name, seen in by_name.items()})
    shared: dict[tuple[str, str], set[int]] = {}
    for name, count in counts.most_common(_CANDIDATES):
        for place, rank in by_name[name] if _reaches(count, total, _PROMISING) else ():
            if agent := today.heir(place, rank):
                shared.setdefault((agent.fqn, agent.agent_id), set()).add(rank)
    return [
        Partner(agent_id=agent_id, fqn=fqn, together=len(ranks), commits=total)
        for (fqn, agent_id), ranks in sorted(shared.items(), key=lambda each: (-len(each[1]), each[0]))
        if _reaches(len(ranks), total, _USUAL) and not _overlap(code_fqn, fqn)
    ][:_SHOWN]


def touched(history: History, commit: str) -> Touched | None:
    """What a commit edited, added or moved. None for a sweeping commit."""
    sources = set(islice(filter(languages.is_source, history.cache.paths_left_by(commit)), _SWEEPING_FILES + 1))
    if len(sources) > _SWEEPING_FILES or commit in history.repository.shallow:
        return None
    changes = {each.path: each for each in history.of_commit(commit) if each.path in sources}
    found = Touched([], [])
    for change in changes.values():
        for scope in _by_merge(history, change) if change.is_merge else _edited(history.read(change)):
            (found.definitions if scope else found.files).append(Place(change.path, change.new, scope))
    return found if len(found.definitions) <= _SWEEPING_DEFINITIONS else None


def _edited(reading: Reading) -> list[str]:
    """The same whether or not the reading is settled."""
    edited = (scope for scope, step in reading.steps.items() if "edited" in step.kinds and (step.is_own or not scope))
    return sorted({*edited, *reading.arrivals})


def _by_merge(history: History, change: Change) -> list[str]:
    first, *others = history.settled(history.sides(change))
    scopes = [scope for scope in _edited(first) if all(each.touches(scope) for each in others)]
    return [scope for scope in scopes if all(e.steps[scope].kinds for e in (first, *others) if scope in e.steps)]


def _reaches(together: int, total: int, bar: tuple[int, float]) -> bool:
    return together >= max(bar[0], bar[1] * total)


def _overlap(one: str, other: str) -> bool:
    return one == other or fqns.contains(one, other) or fqns.contains(other, one)
