"""What the registry knows of each file: the bytes last seen, and why it is skipped."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from remora.project.sparse import NOT_CHECKED_OUT
from remora.registry.tables import Backup, Table

TABLES = (Table("files", backup=Backup.REPLACED), Table("skipped", backup=Backup.REPLACED))


class FileRecord(NamedTuple):
    path: str
    stamp: str
    digest: str
    parser: int
    error: str | None
    source_digest: str | None


def load(db: sqlite3.Connection, under: Collection[str] | None) -> dict[str, FileRecord]:
    """The records at or below the given paths, or all of them."""
    query = f"SELECT {', '.join(FileRecord._fields)} FROM files"
    if under is None:
        return {row[0]: FileRecord(*row) for row in db.execute(query)}
    # "0" is the character after "/".
    query += " WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"
    return {row[0]: FileRecord(*row) for path in under for row in db.execute(query, (path,))}


def store(db: sqlite3.Connection, records: Iterable[FileRecord]) -> None:
    db.executemany(
        "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (path) DO UPDATE SET stamp = ?2, digest = ?3, parser = ?4, error = ?5, source_digest = ?6",
        records,
    )


def remove(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    db.executemany("DELETE FROM files WHERE path = ?", zip(paths))


def has_parsed(db: sqlite3.Connection, path: str) -> bool:
    """Whether this is a tracked file that has parsed at some time."""
    return bool(db.execute("SELECT 1 FROM files WHERE path = ? AND source_digest NOTNULL", (path,)).fetchone())


def parse_again(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    """Have the next pass compare these files with their agents, even if their bytes are the same."""
    db.executemany("INSERT INTO files (path) VALUES (?) ON CONFLICT (path) DO UPDATE SET parser = 0", zip(paths))


def skipped(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT path, reason FROM skipped ORDER BY path").fetchall())


def not_checked_out(db: sqlite3.Connection) -> set[str]:
    """The skipped files and folders that git keeps off the disk."""
    return {path for (path,) in db.execute("SELECT path FROM skipped WHERE reason = ?", (NOT_CHECKED_OUT,))}


def store_skipped(db: sqlite3.Connection, reasons: Mapping[str, str]) -> None:
    db.execute("DELETE FROM skipped")
    db.executemany("INSERT INTO skipped VALUES (?, ?)", reasons.items())


def is_within(path: str, places: Collection[str]) -> bool:
    """Whether `path` is one of `places`, or lies below one. The empty path is the root."""
    while path not in places:
        if not path:
            return False
        path = path.rpartition("/")[0]
    return True
