"""The project and its registry as they would be with only what is staged."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from remora import languages
from remora.memory import note_files, notes
from remora.project import Project, copies, git
from remora.reconcile import replay
from remora.registry import database
from remora.registry.tables import files
from remora.registry.tables.meta import set_meta


@contextmanager
def as_staged(project: Project, db: sqlite3.Connection) -> Iterator[tuple[Project, sqlite3.Connection]]:
    """A file that was never added leaves an orphan, by which an import of it is known to be of the project's own."""
    with copies.of_staged(project) as root:
        if root == project.root:
            yield project, db
            return
        staged = Project(root, project.state_dir, project.settings)
        _lend_new_notes(project, staged)
        notes.sync(project, db)
        with closing(database.copy_in_memory(db)) as copy:
            set_meta(copy, "root", os.fsencode(root).hex())
            replay.forward(staged, copy)
            yield staged, copy


def never_added(db: sqlite3.Connection, staged: sqlite3.Connection) -> set[str]:
    """The source files that only the work tree has. Not every use of one can be seen, so each is worth a word."""
    paths = files.load(db, None).keys() - files.load(staged, None).keys()
    return set(filter(languages.is_source, paths))


def _lend_new_notes(project: Project, staged: Project) -> None:
    """A guard holds from when it is made, also before its file is added."""
    folder, copied = note_files.shared_folder(project), note_files.shared_folder(staged)
    if note_files.is_linked(folder) or note_files.is_linked(copied) or not folder.is_dir():
        return
    copied.mkdir(parents=True, exist_ok=True)
    for name in os.fsdecode(git.run(folder, "ls-files", "--others", "-z")).split("\0"):
        if "/" not in name and (folder / name).is_file() and not os.path.lexists(copied / name):
            shutil.copy(folder / name, copied / name, follow_symlinks=False)
