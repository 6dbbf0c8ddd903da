"""Finding where a pinned constant or field has gone.

Variables are not stored unless they are pinned, so files are read again for them. A variable has too little code for
the matcher: `RETRIES = 3` and `WORKERS = 3` have the same hash. So it is followed by its name, or else by its value
among the variables that are known to be new.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from remora import languages
from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.identity.features import name_similarity
from remora.registry.tables import sources

_DISTINCTIVE = 12
"""The length of a word that strangers are unlikely to share."""


def in_text(path: str, text: str) -> list[CSTNode]:
    file = languages.parse_text(path, text)[0]
    return [] if file.error else languages.named(file.language).reader.variables(file)


def stored(db: sqlite3.Connection, words: Iterable[str], is_wanted: Callable[[str], bool]) -> Iterator[CSTNode]:
    """The variables of the stored files that are wanted and hold one of these words."""
    words = list(words)
    for path, text in sources.of_all_files(db, is_wanted):
        if languages.of(path) is not languages.TEXT and any(word in text for word in words):
            yield from in_text(path, text)


def clues(variable: CSTNode) -> list[str]:
    """Words of which a file that it has moved to would hold one: its name, and a long part of its value."""
    longest = max(variable.fingerprint.split(TOKEN_SEPARATOR), key=len).lstrip("\"'`")[:30]
    return [variable.name, *([longest] if len(longest) >= _DISTINCTIVE else [])]


def could_become(old: CSTNode, other: CSTNode) -> bool:
    """Whether `successor` could take `other` for it, if that were new."""
    if languages.named(old.language).family != languages.named(other.language).family:
        return False
    is_near = other.file_path == old.file_path or len(clues(old)) > 1
    return other.name == old.name or (other.hash == old.hash and is_near)


def successor(old: CSTNode, arrivals: Sequence[CSTNode]) -> CSTNode | None:
    """The one of these new variables that it has surely become, by a move or by a rename."""
    possible = [each for each in arrivals if could_become(old, each)]
    tests: list[Callable[[CSTNode], bool]] = [
        lambda each: each.name == old.name and each.hash == old.hash,
        lambda each: each.hash == old.hash and each.parent_fqn == old.parent_fqn,
        lambda each: each.name == old.name and _is_field(each) == _is_field(old) and _likeness(old, each) >= 0.5,
        lambda each: each.hash == old.hash and len(clues(old)) > 1,
    ]
    for fits in tests:
        if found := [each for each in possible if fits(each)]:
            same_scope = [each for each in found if fqns.scope_of(each.fqn) == fqns.scope_of(old.fqn)]
            return found[0] if len(found) == 1 else same_scope[0] if len(same_scope) == 1 else None
    return None


def replacement(old: CSTNode, left: Sequence[CSTNode], arrivals: Sequence[CSTNode]) -> CSTNode | None:
    """What it became by a rename and an edit at once: the only newcomer beside it, if it was the only one to leave."""
    beside = [each for each in arrivals if each.parent_fqn == old.parent_fqn]
    is_only = len(beside) == 1 and len(left) == 1
    return beside[0] if is_only and name_similarity(old.name, beside[0].name) + _likeness(old, beside[0]) >= 1 else None


def not_among(variables: Iterable[CSTNode], known: Sequence[Sequence[str]]) -> list[CSTNode]:
    """Less those that are known, each by the start of its hash and its fqn, to be others. They may have moved too."""
    places: Mapping[str, str] = {fqn: start for start, fqn in known}
    variables = list(variables)
    present = {each.fqn for each in variables}
    moved = {(fqns.last_name(fqn), start) for fqn, start in places.items() if fqn not in present}
    return [
        each
        for each in variables
        if each.fqn not in places and not any(each.name == name and each.hash.startswith(h) for name, h in moved)
    ]


def _is_field(variable: CSTNode) -> bool:
    return len(fqns.names_of(variable.fqn)) > 1


def _likeness(one: CSTNode, other: CSTNode) -> float:
    return SequenceMatcher(None, one.fingerprint[:500], other.fingerprint[:500]).ratio()
