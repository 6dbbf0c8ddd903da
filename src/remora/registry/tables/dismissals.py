"""Findings that a user has silenced, and those that a check has reported and the registry does not otherwise hold."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from remora.registry.tables import Backup, Table

TABLES = (Table("dismissals", backup=Backup.REPLACED), Table("reported", backup=Backup.REPLACED))


class Dismissal(NamedTuple):
    """The migration `0002_dismissals.sql` explains the fields."""

    finding_id: str
    digest: str
    finding: str | None
    origin: str
    watched: str


def load(db: sqlite3.Connection) -> dict[str, Dismissal]:
    """By the finding's id."""
    return {row[0]: Dismissal(*row) for row in db.execute("SELECT * FROM dismissals")}


def any_without_events(db: sqlite3.Connection) -> bool:
    """Whether one is of a finding that a template or the like may mend, for which no event is logged."""
    query = "SELECT 1 FROM dismissals WHERE origin != '' OR json_extract(finding, '$.agent_id') IS NULL"
    return db.execute(query).fetchone() is not None


def add(db: sqlite3.Connection, dismissal: Dismissal) -> None:
    db.execute("INSERT OR REPLACE INTO dismissals VALUES (?, ?, ?, ?, ?)", dismissal)


def remove(db: sqlite3.Connection, finding_ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM dismissals WHERE finding_id = ?", zip(finding_ids))


def reported(db: sqlite3.Connection) -> dict[str, str]:
    """By origin, a list of findings as JSON."""
    return dict(db.execute("SELECT origin, findings FROM reported").fetchall())


def store_reported(db: sqlite3.Connection, origin: str, findings: str) -> None:
    db.execute("INSERT OR REPLACE INTO reported VALUES (?, ?)", (origin, findings))
