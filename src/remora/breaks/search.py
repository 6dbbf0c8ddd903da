"""Finding the mentions of the noticed changes' names, with as little reading as will do.

The whole project is searched once for a name. After that only files that have changed are, and a file's mentions are
kept with its version.
"""

import os
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from remora import languages
from remora.base import fqns
from remora.base.nodes import SourceError
from remora.base.regular_files import Unreadable
from remora.breaks import dotted, texts
from remora.breaks.common import is_common
from remora.languages.seam import Mention
from remora.project import Project, worktree
from remora.registry.tables import files, sources
from remora.registry.tables.noticed import Noticed

Found = dict[str, list[Mention]]
"""By path."""

MOST_FILES = 200
"""A name that more files have counts as common."""
_FEW_NAMES = 40
"""For more, it is quicker to split a text into words than to search it for each."""
_WORD = re.compile(r"[^\W_]+(?:_[^\W_]+)*")


class _Texts:
    def __contains__(self, path: object) -> bool:
        return texts.is_searched(str(path))


def name_of(change: Noticed) -> str:
    return dotted.last_part(change.fqn) if change.sort == "file" else fqns.last_name(change.fqn)


def extend(project: Project, db: sqlite3.Connection, changes: Sequence[Noticed], changed: Collection[str]) -> None:
    """Add to each lost name's `files` those that have it: of the whole project for a new one, else of `changed`."""
    # A name that turns up in another language after the change is that language's own.
    for family in {languages.of(path).family for path in changed}:
        if known := [each for each in changes if each.files is not None and _family_of(each) == family]:
            among = (path for path in changed if languages.of(path).family == family)
            _search(known, ((path, sources.of_file(db, path)) for path in among))
    if new := [each for each in changes if each.files is None]:
        listed = worktree.list_files(project, None, _Texts()).files
        _search(new, ((path, read(project, path)) for path in listed if _is_text(path)))
        _search(new, sources.of_all_files(db, lambda path: not _is_text(path)))


def mentions(project: Project, db: sqlite3.Connection, wanted: Mapping[Noticed, Iterable[str]]) -> dict[Noticed, Found]:
    """Each change's mentions in these files. What had to be read is added to its `files`."""
    paths = {change: set(among) for change, among in wanted.items()}
    versions = _versions(project, db, set().union(*paths.values()))
    outdated: dict[str, list[Noticed]] = {}
    for change, among in paths.items():
        for path in among & versions.keys():
            if ((change.files or {}).get(path) or [None])[0] != versions[path]:
                outdated.setdefault(path, []).append(change)
    for path, changes in outdated.items():
        by_name: dict[str, list[Mention]] = {}
        for each in _find(project, db, path, set(map(name_of, changes))):
            by_name.setdefault(each.name, []).append(each)
        for change in changes:
            change.files = change.files or {}
            change.files[path] = [versions[path], list(map(list, by_name.get(name_of(change), ())))]
            if (
                name_of(change) not in by_name
                and languages.of(path).family != _family_of(change)
                and not _is_text(path)
            ):
                del change.files[path]
                paths[change].remove(path)
    return {
        change: {path: [Mention(*each) for each in (change.files or {})[path][1]] for path in among & versions.keys()}
        for change, among in paths.items()
    }


def _family_of(change: Noticed) -> str:
    return languages.of(fqns.path_of(change.fqn)).family


def _search(changes: Sequence[Noticed], among: Iterator[tuple[str, str]]) -> None:
    by_word: dict[str, list[tuple[Noticed, re.Pattern[str]]]] = {}
    for change in changes:
        change.files = change.files or {}
        by_word.setdefault(name_of(change).strip("_").partition("__")[0], []).append((change, _pattern(change)))
    for path, text in among:
        is_few = len(by_word) <= _FEW_NAMES
        for word in [each for each in by_word if each in text] if is_few else by_word.keys() & _WORD.findall(text):
            for change, pattern in by_word[word]:
                if change.files is not None and len(change.files) <= MOST_FILES and pattern.search(text):
                    change.files.setdefault(path, None)


def _pattern(change: Noticed) -> re.Pattern[str]:
    """What a file must have to be worth parsing. A common name counts only with its class's or module's."""
    name = re.escape(name_of(change))
    if change.sort == "file":
        in_rust = rf"|\bmod {name}\b|\b{name}::|\buse [^;]{{0,2000}}\b{name}\b" if change.fqn.endswith(".rs") else ""
        return re.compile(rf"[./]{name}\b|\b{name}[.:]\w{in_rust}")
    owner = fqns.parent(change.fqn)
    if fqns.is_file(owner) and not languages.of(owner).has_links:
        return re.compile(rf"\b{name}\b")
    if change.sort == "import" or (is_common(name_of(change)) and change.sort != "fixture"):
        qualifier = dotted.last_part(owner) if fqns.is_file(owner) else fqns.last_name(owner)
        if not fqns.is_file(owner):
            return re.compile(rf"(?s)\A(?=.*\b{re.escape(qualifier)}\b).*[.:'\"]{name}\b")
        return re.compile(rf"\b{re.escape(qualifier)}\W{{1,4}}{name}\b")
    return re.compile(rf"(?:\b|__){name}(?:\b|__)")


def _is_text(path: str) -> bool:
    return not languages.is_source(path) and texts.is_searched(path)


def _versions(project: Project, db: sqlite3.Connection, paths: Collection[str]) -> dict[str, str]:
    """Of those that still exist."""
    stored = files.load(db, [path for path in paths if not _is_text(path)])
    found = {path: record.source_digest for path, record in stored.items() if record.source_digest}
    for path in filter(_is_text, paths):
        with suppress(OSError):
            status = os.stat(project.root / path)
            found[path] = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return found


def read(project: Project, path: str) -> str:
    try:
        return languages.TEXT.reader.decode(path, worktree.read_source(project.root, path)[0])
    except (FileNotFoundError, Unreadable, SourceError):
        return ""


def _find(project: Project, db: sqlite3.Connection, path: str, names: Collection[str]) -> list[Mention]:
    if _is_text(path):
        return texts.find(path, read(project, path), names)
    if languages.of(path) is not languages.TEXT:
        with suppress(SourceError), languages.uncollected():
            return languages.of(path).mentions.find(path, sources.of_file(db, path), names)
    return []
