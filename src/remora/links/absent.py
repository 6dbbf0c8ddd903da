"""A broken call is no proof where a file that is not checked out bears on it."""

import posixpath
import sqlite3
from collections.abc import Sequence

from remora.registry.tables import files
from remora.registry.tables.broken_call_store import Standing


def unaffected(db: sqlite3.Connection, rows: Sequence[Standing]) -> Sequence[Standing]:
    """What is stored of an absent file may be old, and one that was never seen may be the module that is missed."""
    absent = files.not_checked_out(db) if rows else None
    if not absent:
        return rows
    modules = absent | {posixpath.splitext(path)[0] for path in absent}

    def is_affected(row: Standing) -> bool:
        if files.is_within(row.path, absent) or files.is_within(row.target_path, absent):
            return True
        if not row.place:
            return False
        place = row.place.lstrip("/")
        return files.is_within(place, modules) or posixpath.join(posixpath.dirname(place), "__init__") in modules

    return [row for row in rows if not is_affected(row)]
