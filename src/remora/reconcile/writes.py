"""Replacing a set of the user's files, all or none, whenever the process dies.

The set is recorded in the registry first. Then a draft is written beside each file, and only when all are on the disk
does each take its file's place. Every pass starts by finishing a set that it finds, with the same code. If a file is no
longer as it was, the others are put back instead. The caller holds the pass lock throughout.
"""

import logging
import os
import sqlite3
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from remora.base.errors import RemoraError
from remora.base.regular_files import read_or_empty
from remora.base.sqlite import transaction
from remora.base.whole_files import flush_folder
from remora.registry.database import durable
from remora.registry.tables import proposal_store


class _Write(NamedTuple):
    path: str
    file: Path
    old: bytes
    new: bytes
    draft: Path

    def found(self) -> bytes | None:
        return read_or_empty(self.file, follow=False) if os.path.isfile(self.file) else None


def replace(
    root: Path,
    db: sqlite3.Connection,
    files: Mapping[str, tuple[bytes, bytes]],
    proposal_ids: Sequence[str],
    depth: int,
) -> None:
    """Take each file from its old bytes to its new ones, and mark the proposals as accepted."""
    for path in files:
        if not os.stat(root / path).st_mode & stat.S_IWUSR or not os.access(root / path, os.W_OK):
            raise RemoraError(f"{path} is read-only, so nothing was changed. Make it writable and try again.")
    draft = f".remora-{os.urandom(6).hex()}"
    rows = [(path, old, new, f"{draft}-{number}.tmp") for number, (path, (old, new)) in enumerate(files.items())]
    # The record must outlast a power cut that the files outlast.
    with durable(db):
        with transaction(db):
            proposal_store.plan_writes(db, rows, proposal_ids, depth)
        _finish(root, db)


def recover(root: Path, db: sqlite3.Connection) -> set[str] | None:
    """Finish the recorded set, if there is one. Returns its files that are as it left them, and keeps the record."""
    if not proposal_store.write_stage(db):
        return None
    try:
        _finish(root, db)
    except RemoraError as error:
        logging.getLogger("remora").warning("Accepting a proposal was interrupted, and cannot go on. %s", error)
    return {write.path for write in _recorded(root, db) if write.found() == write.new}


def drop_copies(state_dir: Path, db: sqlite3.Connection) -> None:
    """Empty the overlays of the agents whose set is written. A review puts back what they still propose."""
    from remora.folders import agentfs

    for agent_id in proposal_store.writing_agents(db):
        with suppress(RemoraError, OSError):  # The review says what is wrong with a workspace.
            agentfs.set_files(state_dir, agent_id, {})


def _recorded(root: Path, db: sqlite3.Connection) -> list[_Write]:
    rows = proposal_store.planned_writes(db)
    return [_Write(path, root / path, old, new, (root / path).with_name(draft)) for path, old, new, draft in rows]


def _finish(root: Path, db: sqlite3.Connection) -> None:
    stage = proposal_store.write_stage(db)
    if stage == "written":
        return
    writes = _recorded(root, db)
    # A draft that is gone has taken its file's place, whatever has been done to the file since.
    done = [each for each in writes if stage == "drafted" and not each.draft.exists() and each.found() != each.old]
    obstacle = "It had failed"
    if stage == "undoing" or (obstacle := _go_on(db, [each for each in writes if each not in done], done)):
        proposal_store.set_write_stage(db, "undoing")
        left = _undo([each for each in writes if stage == "undoing" and each.found() == each.new] or done)
        for write in writes:
            with suppress(OSError):
                write.draft.unlink()
        proposal_store.forget_writes(db)
        outcome = f"The change could not be taken back out of {', '.join(left)}" if left else "Nothing was changed"
        raise RemoraError(f"{obstacle}. {outcome}. Look into that, then accept the proposal again.")
    with transaction(db):
        proposal_store.accept_written(db)


def _go_on(db: sqlite3.Connection, todo: list[_Write], done: list[_Write]) -> str:
    """Write these files, adding each to `done`. Returns what stopped that, if anything did."""
    try:
        for write in todo:
            if write.found() != write.old:
                return f"{write.path} was changed meanwhile"
            _draft(write, write.new)
        proposal_store.set_write_stage(db, "drafted")
        for write in todo:
            if write.found() != write.old:
                return f"{write.path} was changed meanwhile"
            os.replace(write.draft, write.file)
            done.append(write)
    except OSError as error:
        return f"Cannot write {write.path}: {error.strerror}"
    for folder in {write.file.parent for write in todo}:
        flush_folder(folder)
    return ""


def _undo(done: list[_Write]) -> list[str]:
    """Returns the files that could not be put back."""
    for write in done:
        with suppress(OSError):
            _draft(write, write.old)
            if write.found() == write.new:
                os.replace(write.draft, write.file)
                flush_folder(write.file.parent)
    return [write.path for write in done if write.found() != write.old]


def _draft(write: _Write, data: bytes) -> None:
    import shutil

    status = os.stat(write.file)
    with open(write.draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        if hasattr(os, "chown"):
            # Only root may give a file away, but anyone may keep a group of their own.
            for owner in ((-1, status.st_gid), (status.st_uid, -1)):
                with suppress(OSError):
                    os.chown(write.draft, *owner)
        shutil.copystat(write.file, write.draft)
        os.utime(write.draft)
        os.fsync(file.fileno())
