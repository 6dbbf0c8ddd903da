"""Putting an unpacked backup in the place of the present state, whenever the process dies.

Its files wait in a folder of their own. One transaction then replaces the rows and names that folder, and every pass
starts by finishing a restore that it finds. The registry stays the same file, so every connection to it stays good.
The caller holds the pass lock.
"""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from remora.base.whole_files import flush_folder, write_whole
from remora.folders import creation
from remora.folders.paths import agent_folder
from remora.project import Project
from remora.reconcile import writes
from remora.registry import backups
from remora.registry.tables import agents
from remora.registry.tables.meta import get_meta

_PREFIX = "restoring-"
_UNSWEPT = "unswept"


def replace_state(project: Project, db: sqlite3.Connection, unpacked: Path, registry: Path) -> None:
    """Restore the rows, and lay the backup's files out for the next pass to put in place."""
    writes.recover(project.root, db)
    token = os.urandom(6).hex()
    waiting = project.state_dir / f"{_PREFIX}{token}"
    try:
        _lay_out(unpacked, registry, waiting)
        meta = {"root": os.fsencode(project.root).hex(), "restoring": token, "restored": token}
        backups.restore_rows(db, registry, meta)
    finally:
        for folder in project.state_dir.glob(f"{_PREFIX}{'?' * len(token)}"):
            if folder.name != f"{_PREFIX}{get_meta(db, 'restoring')}":
                shutil.rmtree(folder)


def _lay_out(unpacked: Path, registry: Path, waiting: Path) -> None:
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
    with closing(sqlite3.connect(registry)) as saved:
        orphans = agents.ids_with_status(saved, "orphaned")
    for agent_id in orphans:
        creation.create(agent_folder(os.fspath(waiting), agent_id))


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
