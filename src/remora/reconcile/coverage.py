"""Which kinds of file the registry has been scanned for. An upgrade or the `languages` setting may add some.

Their files are not news, so they get their agents as in a first scan: with no event, and with what is broken in them
in the baseline.
"""

import sqlite3
from collections.abc import Collection, Iterable

from remora import languages
from remora.project import Project
from remora.registry.tables import broken_call_store
from remora.registry.tables.meta import get_meta, set_meta

_FORMAT_1 = ".py"
"""All that a registry without the record has covered. Notebooks and scripts came later, under `python`."""


def _covered(db: sqlite3.Connection) -> set[str]:
    return set((get_meta(db, "covered") or _FORMAT_1).split())


def has_grown(project: Project, db: sqlite3.Connection) -> bool:
    return not _covered(db).issuperset(project.settings.languages)


def differs(project: Project, db: sqlite3.Connection) -> bool:
    return _covered(db) != set(project.settings.languages)


def newly_covered(db: sqlite3.Connection, paths: Iterable[str]) -> set[str]:
    covered = _covered(db) | {languages.TEXT.name}
    old_suffixes = (_FORMAT_1,) if _FORMAT_1 in covered else ()
    return {path for path in paths if languages.of(path).name not in covered and not path.endswith(old_suffixes)}


def record(project: Project, db: sqlite3.Connection, new_paths: Collection[str]) -> None:
    """After a pass over the whole project, within its transaction."""
    set_meta(db, "covered", " ".join(project.settings.languages))
    if broken_call_store.hide_in(db, new_paths):
        set_meta(db, "baseline_checked", "")
