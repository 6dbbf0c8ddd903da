"""Putting an unpacked backup in the place of the present state, whenever the process dies.

Its files wait in a folder of their own. One transaction then replaces the rows and names that folder, and every pass
starts by finishing a restore that it finds. The registry stays the same file, so every connection to it stays good.
The caller holds the pass lock.
"""

import os
import shutil
import sqlite3
from pathlib import Path

from remora.base.sqlite import transaction
from remora.base.whole_files import flush_folder, write_whole
from remora.folders import creation
from remora.folders.paths import agent_folder
from remora.project import Project
from remora.reconcile import writes
from remora.registry.tables import events, inbox
from remora.registry.tables.meta import get_meta, set_meta

_PREFIX = "restoring-"
_UNSWEPT = "unswept"


def replace_state(project: Project, db: sqlite3.Connection, unpacked: Path, registry: Path) -> None:
    """The next pass completes it."""
    writes.recover(project.root, db)
    token = os.urandom(6).hex()
    waiting = project.state_dir / f"{_PREFIX}{token}"
    db.execute("ATTACH ? AS backup", (os.fspath(registry),))
    try:
        _lay_out(db, unpacked, waiting)
        db.execute("PRAGMA foreign_keys = OFF")
        db.execute("PRAGMA synchronous = FULL")
        with transaction(db):
            _replace_rows(db)
            for key, value in (("root", os.fsencode(project.root).hex()), ("restoring", token), ("restored", token)):
                set_meta(db, key, value)
    finally:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("DETACH backup")
        for folder in project.state_dir.glob(f"{_PREFIX}{'?' * len(token)}"):
            if folder.name != f"{_PREFIX}{get_meta(db, 'restoring')}":
                shutil.rmtree(folder)


def _lay_out(db: sqlite3.Connection, unpacked: Path, waiting: Path) -> None:
    waiting.mkdir()
    (waiting / _UNSWEPT).touch()
    for path in (*unpacked.glob("agents/*/*/*"), *unpacked.glob("tasks/*")):
        copy = waiting / path.relative_to(unpacked)
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, waiting / "draft", path.read_bytes())
    for folder, _, _ in os.walk(waiting):
        flush_folder(Path(folder))
    flush_folder(waiting.parent)
    # A pass fills an orphan's folder, but never makes one.
    for (agent_id,) in db.execute("SELECT agent_id FROM backup.agents WHERE status = 'orphaned'").fetchall():
        creation.create(agent_folder(os.fspath(waiting), agent_id))


def _replace_rows(db: sqlite3.Connection) -> None:
    """Going back in time must not refill the budget, lift a pause, write source files or reuse an event's number."""
    is_paused = get_meta(db, "paused")
    numbered = max(
        events.last_seq(db),
        *db.execute("SELECT coalesce(max(seq), 0) FROM backup.sqlite_sequence WHERE name = 'events'").fetchone(),
    )
    # The search index exists only after a first search, and its triggers keep it in step.
    tables = (
        "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' "
        "AND name NOT LIKE 'search%' AND name != 'spending'"
    )
    for (table,) in db.execute(tables).fetchall():
        columns = ", ".join(f"[{row['name']}]" for row in db.execute(f"PRAGMA main.table_info({table})"))
        db.execute(f"DELETE FROM main.{table}")
        db.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM backup.{table}")
    db.execute("INSERT OR IGNORE INTO main.spending SELECT * FROM backup.spending")
    db.execute("INSERT OR IGNORE INTO unfinished (agent_id) SELECT agent_id FROM main.agents")
    db.execute("DELETE FROM main.sqlite_sequence WHERE name = 'events'")
    db.execute("INSERT INTO main.sqlite_sequence VALUES ('events', ?)", (numbered,))
    writes.forget(db)
    inbox.close_backlog(db, numbered)
    if is_paused:
        set_meta(db, "paused", is_paused)


def place_files(db: sqlite3.Connection, state_dir: Path) -> None:
    """Put the waiting files in the place of the present ones. Doing so again changes nothing."""
    waiting = state_dir / f"{_PREFIX}{get_meta(db, 'restoring')}"
    if not waiting.is_dir():
        return
    if (waiting / _UNSWEPT).exists():
        # Only what has Remora's shapes, in case the state folder is shared with other things.
        for shard in (*state_dir.glob("agents/?"), *state_dir.glob("agents/??")):
            if shard.is_dir() and not shard.is_symlink():
                shutil.rmtree(shard)
        for path in state_dir.glob("tasks/[0-9][0-9][0-9]*-*.json"):
            path.unlink()
        (waiting / _UNSWEPT).unlink()
        flush_folder(waiting)
    for path in (*waiting.glob("agents/*/*"), *waiting.glob("tasks/*")):
        place = state_dir / path.relative_to(waiting)
        place.parent.mkdir(parents=True, exist_ok=True)
        if place.is_dir():  # A turn has ended meanwhile, and has had its agent's folder written.
            shutil.rmtree(place)
        os.replace(path, place)
    shutil.rmtree(waiting)
