"""Guards in a project that has no registry yet, such as a new worktree or a fresh clone.

A first scan is too slow for a hook. So each event gets a registry in memory, of the guarded files alone.
"""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from remora.assistants import destinations
from remora.base.regular_files import Unreadable
from remora.memory import note_files, note_index, notes
from remora.project import Project
from remora.registry import database
from remora.registry.tables import files, note_store


def guard_files(project: Project) -> Iterator[tuple[Path, bytes]]:
    """The files of notes that may be guards, with their bytes. A file or folder that cannot be read has none."""
    for folder in note_files.folders(project):
        try:
            paths = [Path(entry.path) for entry in note_files.listed(folder)]
        except Unreadable:
            yield folder, b""
            continue
        for path in paths + (
            note_files.not_checked_out(project) if folder == note_files.shared_folder(project) else []
        ):
            data = b""
            with suppress(FileNotFoundError, Unreadable):
                data = note_files.read(project, path)
            if not note_files.is_plain_note(data):
                yield path, data


@contextmanager
def registry(project: Project, also: Collection[str]) -> Iterator[sqlite3.Connection]:
    """With the guards indexed. It holds the files that they name, and those in `also`."""
    found = list(guard_files(project))
    paths = set(also)
    for _, data in found:
        with suppress(Unreadable):
            paths.add(note_files.parse(data).anchor.file_path)
    # No registry can lie in a file, so this gives an empty one whatever the state folder holds.
    nowhere = replace(project, state_dir=Path(os.devnull))
    with closing(database.read_registry(nowhere)) as empty, closing(database.copy_in_memory(empty)) as db:
        _scan(project, db, paths)
        note_index.sync(project, db, only={path.stem for path, _ in found})
        if lost := [guard for guard in notes.select(db) if guard.removed]:
            _scan(project, db, paths | destinations.of(project, lost))
            note_store.look_again(db)
            note_index.sync(project, db, only={path.stem for path, _ in found})
        yield db


def _scan(project: Project, db: sqlite3.Connection, paths: set[str]) -> None:
    from remora.reconcile.pinned_text import read
    from remora.reconcile.reconciler import simulate
    from remora.reconcile.scan import scan_disk, scan_nodes

    scan = scan_disk(project, db, paths)
    simulate(project, db, scan)
    # A copy of the registry looks for a text file among those that it holds, and not on the disk.
    texts = [node for path in paths - files.load(db, paths).keys() if (node := read(project, path))]
    simulate(project, db, scan_nodes(db, texts, [node.file_path for node in texts]))
    files.store_skipped(db, scan.skipped)
