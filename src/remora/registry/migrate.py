"""Bringing a registry to the current format, in one transaction."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from remora.base.errors import OlderDaemon
from remora.base.locks import Busy, locked
from remora.base.sqlite import transaction
from remora.registry import SCHEMA_VERSION, importing

_log = logging.getLogger("remora")


def migrate_with_backup(db: sqlite3.Connection, path: Path) -> None:
    """Migrate the registry on disk. The caller holds the pass lock."""
    version = db.execute("PRAGMA user_version").fetchone()[0]
    backup = None
    if db.execute("SELECT 1 FROM sqlite_master").fetchone():
        _refuse_beside_daemon(path.parent)
        backup = path.with_name(f"{path.name}.v{version}.bak")
        partial = backup.with_suffix(".tmp")
        partial.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as copy:
            db.backup(copy)
        os.replace(partial, backup)
    db.execute("PRAGMA journal_mode = WAL")
    from_folders = migrate(db, path)
    if backup:
        _log.warning("Migrated the registry %s to format %d. The old one is kept as %s.", path, SCHEMA_VERSION, backup)
    if from_folders:
        _log.warning("Migrated %d agents from their state.jsonl files into the registry %s.", from_folders, path)


def _refuse_beside_daemon(state_dir: Path) -> None:
    """An older daemon would go on writing, and orphan the agents of every kind of file that it does not know.

    A daemon of this version migrates before it writes `daemon.json`. The locks are explained in `daemon.control`.
    """
    if (state_dir / "daemon.json").exists():
        try:
            with locked(state_dir / "daemon.gate"), locked(state_dir / "daemon.lock", wait=False):
                pass
        except Busy:
            raise OlderDaemon(
                "The daemon of an older Remora is running here. Restart it with `remora stop` and `remora serve`."
            ) from None


def migrate(db: sqlite3.Connection, path: Path) -> int:
    """Run the missing migrations. Returns how many agents a new registry took over from folders."""
    with transaction(db):
        version = db.execute("PRAGMA user_version").fetchone()[0]
        is_bare = version == 0 and db.execute("SELECT 1 FROM sqlite_master WHERE name = 'agents'").fetchone()
        if is_bare:
            rows = db.execute("SELECT * FROM agents").fetchall()
            # Any other table could have the name of one of ours. The backup keeps them all.
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
            db.execute("PRAGMA defer_foreign_keys = ON")
            for (table,) in tables.fetchall():
                db.execute('DROP TABLE IF EXISTS "{}"'.format(table.replace('"', '""')))
        for script in sorted(Path(__file__).with_name("migrations").glob("*.sql")):
            if int(script.name[:4]) > version:
                for statement in _statements(script.read_text(encoding="utf-8")):
                    db.execute(statement)
        if is_bare:
            importing.adopt_rows(db, path, rows)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        return importing.adopt_folders(db, path.parent) if version == 0 else 0


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
