"""The `meta` table: single values, such as the project's root and whether turns are paused."""

import sqlite3

from remora.registry.tables import Backup, Table

TABLES = (Table("meta", backup=Backup.REPLACED),)


def get_meta(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def set_meta(db: sqlite3.Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
