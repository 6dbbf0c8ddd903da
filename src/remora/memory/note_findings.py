"""The findings about notes and guards. A guard fails unless Remora can see that its code is unchanged."""

import os
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from remora.base import fqns
from remora.memory import note_files, note_index, notes
from remora.memory.finding import Finding, short_id
from remora.memory.notes import Note
from remora.memory.obstacles import Obstacle, Obstacles
from remora.project import Project

_QUOTED_CHARACTERS = 200


def current(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """Call `notes.sync` first."""
    found = {each.finding_id: each for each in _of_notes(project, db)}
    found |= {each.finding_id: each for each in _of_files(project, db)}
    return list(found.values())


def id_for(note: Note) -> str:
    return short_id(note.note_id)


def not_checked_out(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """The guards whose files git keeps off the disk. These fail only if a commit has changed the file."""
    obstacles = Obstacles(project, db)
    blocked = ((guard, obstacles.before(guard.file_path, is_lost=False)) for guard in notes.select(db, kind="guard"))
    return [_unchecked(project, guard, obstacle) for guard, obstacle in blocked if obstacle and obstacle.is_absent]


def _unchecked(project: Project, guard: Note, obstacle: Obstacle) -> Finding:
    cause = str(obstacle)
    is_above = f"{guard.file_path}/".startswith(f"{obstacle.path}/")
    why = cause if is_above else f"it may have moved to {obstacle.path}, which {obstacle.cause}"
    message = f"{fqns.label(guard.fqn)} is guarded ({quoted(guard)}) and cannot be checked: {why}."
    state = cause + _version(project.root / guard.file_path)
    place = (guard.agent_id, guard.fqn, guard.file_path, guard.line)
    return Finding(id_for(guard), "guard", *place, message, obstacle.path, guard.note_id, cause=cause, state=state)


def _of_notes(project: Project, db: sqlite3.Connection) -> Iterator[Finding]:
    obstacles = Obstacles(project, db)
    for note in notes.select(db):
        if note.kind == "note":
            if note.stale and not note.removed:
                yield _stale(note)
        elif obstacle := obstacles.before(note.file_path, is_lost=note.removed):
            if not obstacle.is_absent:
                yield _unchecked(project, note, obstacle)
        elif doubt := _may_be_a_copy(project, note, obstacles):
            yield doubt
        elif note.stale and not notes.is_elsewhere(project, db, note):
            hiding = obstacles.hiding(note.fqn, note.file_path) if note.removed else None
            yield _unchecked(project, note, hiding) if hiding else _stale(note)


def _may_be_a_copy(project: Project, guard: Note, obstacles: Obstacles) -> Finding | None:
    """Code that was found elsewhere has not surely moved while the file that it came from cannot be read."""
    if guard.guessed_from is None:
        return None
    noted = replace(guard, fqn=guard.guessed_from, file_path=fqns.path_of(guard.guessed_from), line=1)
    obstacle = obstacles.before(noted.file_path, is_lost=False)
    return _unchecked(project, noted, obstacle) if obstacle and not obstacle.is_absent else None


def _stale(note: Note) -> Finding:
    name = fqns.label(note.fqn)
    if note.kind == "note":
        message = f"{name} has changed since its note ({quoted(note)}). If it holds: remora note confirm {note.note_id}"
    else:
        what, remedy = ("was removed", "rm") if note.removed else ("was edited", "confirm")
        if note.rebindings and not note.is_edited:
            what = f"is replaced on line {note.rebindings[0][0]}"
        elif note.successor and not note.is_edited:
            what = f"is replaced: other code is now at {note.successor.fqn}, where it was"
        message = (
            f"{name} is guarded ({quoted(note)}) and {what}. If that is meant: remora note {remedy} {note.note_id}"
        )
    kind = "guard" if note.kind == "guard" else "stale-note"
    place = (note.agent_id, note.fqn, note.file_path, note.line)
    return Finding(id_for(note), kind, *place, message, note_id=note.note_id, state=note.replaced_by)


def _of_files(project: Project, db: sqlite3.Connection) -> Iterator[Finding]:
    """The files and folders of notes that cannot be read or understood, and so may hold a guard."""
    for note_id, file, cause in note_index.faults(project, db):
        path = Path(os.path.relpath(file, project.root)).as_posix()
        if note_id is None:
            message = f"{path} {cause}, so the guards in it cannot be checked. Mend that."
        else:
            message = f"{path} may be a guard, and cannot be checked: it {cause}. {note_files.remedy(cause)}"
        cause = f"{path} {cause}"
        about = (short_id(note_id or path), "guard", None, path, path, 1, message)
        yield Finding(*about, note_id=note_id, cause=cause, state=cause + _version(Path(file)))


def quoted(note: Note) -> str:
    text = " ".join(note.text.split())
    return f'"{text}"' if len(text) <= _QUOTED_CHARACTERS else f'"{text[:_QUOTED_CHARACTERS]}..."'


def _version(path: Path) -> str:
    """With this in its digest, dismissing a finding about a file does not let later edits of that file through."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f" {status.st_size} {status.st_mtime_ns}"
