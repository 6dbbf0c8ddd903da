"""The registry of a backup: checking it, and putting its rows in the place of the present ones."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from remora.base.sqlite import transaction
from remora.folders.paths import validate_id
from remora.registry import SCHEMA_VERSION, catalogue
from remora.registry.database import durable
from remora.registry.migrate import migrate
from remora.registry.tables import (
    Backup,
    agents,
    aliases,
    events,
    inbox,
    proposal_store,
    turn_queue,
)
from remora.registry.tables.meta import set_meta


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def make_current(db: sqlite3.Connection, path: Path) -> bool:
    """Migrate an unpacked registry. Returns whether it is sound, and raises if an id could lead out of a folder."""
    db.execute("SELECT 1 FROM agents")
    if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        return False
    if format_of(db) < SCHEMA_VERSION:
        migrate(db, path)
    if db.execute("PRAGMA foreign_key_check").fetchone() or not _blank_columns(path) <= _columns(db):
        return False
    for agent_id in (*agents.fqns_by_id(db), *aliases.targets(db)):
        validate_id(agent_id if isinstance(agent_id, str) else "")
    return True


def _blank_columns(path: Path) -> set[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as blank:
        migrate(blank, path / "nowhere")
        return _columns(blank)


def _columns(db: sqlite3.Connection) -> set[tuple[str, str]]:
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    return {(table, column) for table, column in db.execute(query)}


def restore_rows(db: sqlite3.Connection, registry: Path, meta: Mapping[str, str]) -> None:
    """Take the rows of the registry at this path, and set `meta`, in one transaction that outlasts a power cut."""
    db.execute("ATTACH ? AS backup", (os.fspath(registry),))
    try:
        db.execute("PRAGMA foreign_keys = OFF")
        with durable(db), transaction(db):
            _replace_rows(db)
            for key, value in meta.items():
                set_meta(db, key, value)
    finally:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("DETACH backup")


def _replace_rows(db: sqlite3.Connection) -> None:
    """Going back in time must not lift a pause, write source files or reuse an event's number."""
    is_paused = turn_queue.is_paused(db)
    numbered = max(
        events.last_seq(db),
        *db.execute("SELECT coalesce(max(seq), 0) FROM backup.sqlite_sequence WHERE name = 'events'").fetchone(),
    )
    for table in catalogue.TABLES:
        columns = ", ".join(f"[{row['name']}]" for row in db.execute(f"PRAGMA main.table_info({table.name})"))
        if table.backup is Backup.REPLACED:
            db.execute(f"DELETE FROM main.{table.name}")
        verb = "INSERT OR IGNORE" if table.backup is Backup.ADDED else "INSERT"
        db.execute(f"{verb} INTO main.{table.name} ({columns}) SELECT {columns} FROM backup.{table.name}")
    agents.mark_unfinished(db, agents.fqns_by_id(db))
    events.number_from(db, numbered)
    proposal_store.forget_writes(db)
    inbox.close_backlog(db, numbered)
    if is_paused:
        turn_queue.set_paused(db, True)
