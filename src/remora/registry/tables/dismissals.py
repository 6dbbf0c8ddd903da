"""Findings that a user has silenced, each for as long as its code has one digest."""

import sqlite3

from remora.registry.tables import Backup, Table

TABLES = (Table("dismissals", backup=Backup.REPLACED),)


def digests(db: sqlite3.Connection) -> dict[str, str]:
    """By the finding's id."""
    return dict(db.execute("SELECT finding_id, digest FROM dismissals").fetchall())


def add(db: sqlite3.Connection, finding_id: str, digest: str) -> None:
    db.execute("INSERT OR REPLACE INTO dismissals VALUES (?, ?)", (finding_id, digest))
