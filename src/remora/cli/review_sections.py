"""A review as titled lists, which keep Remora's own words apart from the text that a repository supplies."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.base.wording import counted
from remora.memory.findings import FindingJson
from remora.memory.notes import NoteJson
from remora.operations import coverage
from remora.operations.branch import COSMETIC
from remora.operations.guard_changes import GuardChange
from remora.operations.review import Review, ReviewedChange
from remora.past.left_alone import LeftAlone


class Quoted(str):
    """A name, a path or a user's words."""


Item = list[str]
_MOVED, _REFORMATTED = "Only moved", "Only comments or layout"
_TITLES = {"removed": "Removed", "renamed": "Renamed", "edited": "Edited", "created": "Added", "moved": _MOVED}
"""A change is listed under the first of these that it is."""


class Section(NamedTuple):
    title: str
    items: list[Item]
    is_minor: bool = False


def sections(review: Review) -> list[Section]:
    changes = _changes(review["changes"])
    guarded = {guard["note_id"] for guard in review["guards"]}
    found = [
        Section("Guards", [_guard(each) for each in review["guards"]]),
        Section("Findings", [_finding(each) for each in review["findings"]]),
        *(Section(title, changes[title]) for title in _TITLES.values() if title != _MOVED),
        *(Section(title, changes[title], is_minor=True) for title in (_MOVED, _REFORMATTED)),
        Section("Usually changes too", [_left_alone(each) for each in review["left_alone"]]),
        Section("Notes on this code", [_note(each) for each in review["notes"] if each["note_id"] not in guarded]),
        Section("Tests to run", [[Quoted(each)] for each in review["tests"] + review["test_files"]]),
        Section("Not run by any test", [[Quoted(each)] for each in review["untested"]]),
        Section("Possible callers", [[Quoted(each)] for each in review["possible_callers"]], is_minor=True),
        Section("What Remora could not see", [_gap(each) for each in review["not_followed"]]),
    ]
    return [section for section in found if section.items]


def summary(review: Review) -> str:
    """In Remora's own words alone."""
    changes = [f"{len(items):,} {title.lower()}" for title, items in _changes(review["changes"]).items() if items] or [
        "no definition changed"
    ]
    guards = Counter(guard["status"] for guard in review["guards"])
    rest = [
        *(f"{counted(number, 'guard')} {status}" for status, number in guards.items()),
        counted(len(review["findings"]), "finding"),
        f"{counted(len(review['tests']), 'test')} known to reach the changes",
        *([f"{counted(len(review['untested']), 'changed function')} not tested"] if review["untested"] else []),
    ]
    record = " The Python tests come from a complete record." if review["complete"] else ""
    checked = coverage.sentences(review["coverage"])[0]
    return f"Since {(review['base'] or 'the start')[:12]}: {', '.join(changes)}. {', '.join(rest)}.{record} {checked}"


def _changes(changes: list[ReviewedChange]) -> dict[str, list[Item]]:
    """By title. What merely went along with its class or file is counted there."""
    old_places = {change["fqn"]: change["old_fqn"] for change in changes if change["old_fqn"]}
    went_along = {
        change["fqn"]
        for change in changes
        if change["kinds"] == ["moved"] and old_places.get(fqns.parent(change["fqn"])) == _old_parent(change)
    }
    carried = Counter(next(each for each in _around(fqn) if each not in went_along) for fqn in went_along)
    found: dict[str, list[Item]] = {title: [] for title in (*_TITLES.values(), _REFORMATTED)}
    for change in changes:
        fqn, kinds = change["fqn"], change["kinds"]
        if kinds == COSMETIC:
            found[_REFORMATTED].append([Quoted(fqn)])
        elif kinds != ["moved"] or fqn not in went_along:
            item = [Quoted(change["old_fqn"]), " -> ", Quoted(fqn)] if change["old_fqn"] else [Quoted(fqn)]
            item += [f" ({' and '.join(kinds)})"] if len(kinds) > 1 else []
            is_source_file = change["node_type"] == "file" and languages.is_source(fqn)
            item += [", outside its definitions"] if kinds == ["edited"] and is_source_file else []
            item += [f", with {counted(carried[fqn], 'definition')}"] if change["old_fqn"] and carried[fqn] else []
            found[next(title for kind, title in _TITLES.items() if kind in kinds)].append(item)
    return found


def _old_parent(change: ReviewedChange) -> str:
    return fqns.parent(change["old_fqn"] or "")


def _around(fqn: str) -> Iterator[str]:
    while fqn := fqns.parent(fqn):
        yield fqn


def _guard(guard: GuardChange) -> Item:
    was = [" It said: ", Quoted(guard["old_text"])] if guard["old_text"] is not None else []
    return [f"{guard['status']}: ", Quoted(guard["fqn"]), f". {guard['reason']} Guard: ", Quoted(guard["text"]), *was]


def _finding(finding: FindingJson) -> Item:
    place = f"{finding['file_path']}:{finding['line']}"
    return [f"{finding['kind']} at ", Quoted(place), ": ", Quoted(finding["message"])]


def _left_alone(partner: LeftAlone) -> Item:
    share = f" is unchanged, but changed in {partner['together']} of {counted(partner['commits'], 'earlier edit')} of "
    return [Quoted(partner["fqn"]), share, Quoted(partner["changed"])]


def _note(note: NoteJson) -> Item:
    state = " (its code is removed)" if note["removed"] else " (stale)" if note["stale"] else ""
    return [f"{note['kind']} on ", Quoted(note["fqn"]), f"{state}: ", Quoted(note["text"])]


def _gap(sentence: str) -> Item:
    """Its opening words are plain in any format. Names and paths follow them."""
    end = found.end() if (found := re.match(r"(?:[A-Za-z0-9 ,']+[.:](?: |$))+", sentence)) else 0
    return [sentence[:end], Quoted(sentence[end:].removesuffix("."))] if sentence[end:] else [sentence]
