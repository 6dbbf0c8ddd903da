"""The registry, as a test suite reads it."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache

from remora import languages
from remora.languages.seam import Suite, Workspace
from remora.links.index import FamilyIndex, LinkIndex
from remora.registry.database import data_version
from remora.registry.tables import link_store, sources


def open_suite(db: sqlite3.Connection) -> Suite:
    """It keeps what it has read, so ask again after a change. Questions about many agents share one."""
    return _suite(db, data_version(db), db.total_changes)


@lru_cache(maxsize=2)
def _suite(db: sqlite3.Connection, *_version: int) -> Suite:
    return languages.test_suite(_Stored(db))


class _Stored:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.workspace: Workspace = FamilyIndex(LinkIndex(db), languages.PYTHON.family)

    def source(self, path: str) -> str:
        return sources.of_file(self._db, path)

    def incoming(self, places: Iterable[str]) -> Iterator[tuple[str, str, str]]:
        return link_store.incoming(self._db, places)

    def unresolved(self, names: set[str]) -> Iterator[tuple[str, str, str]]:
        return link_store.unresolved(self._db, names)
