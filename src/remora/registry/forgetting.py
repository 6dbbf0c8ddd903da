"""What deleting agents would lose, and emptying the registry. Deleting one agent is `agents.delete`."""

import sqlite3
from collections import Counter, defaultdict

from remora.base.sqlite import transaction
from remora.registry import catalogue


def held(db: sqlite3.Connection, kept: sqlite3.Connection | None = None) -> dict[str, list[tuple[int, str]]]:
    """How many of each thing that no pass could make again each agent holds, with its noun.

    With `kept`, the registry of a backup, only what restoring that would lose.
    """
    found = defaultdict(list)
    for holding in (each for table in catalogue.TABLES for each in table.holdings):
        if kept and holding.outlasts_restore:
            continue
        rows = Counter(map(tuple, db.execute(holding.query)))
        if kept:
            rows -= Counter(map(tuple, kept.execute(holding.query)))
        for agent_id, number in Counter(row[0] for row in rows.elements()).items():
            found[agent_id].append((number, holding.noun))
    return dict(found)


def empty(db: sqlite3.Connection) -> None:
    """Empty the tables in place, so that a running daemon's connection stays good and event numbers keep rising."""
    db.execute("PRAGMA foreign_keys = OFF")
    with transaction(db):
        for table in catalogue.TABLES:
            db.execute(f"DELETE FROM {table.name}")
    db.execute("PRAGMA foreign_keys = ON")
