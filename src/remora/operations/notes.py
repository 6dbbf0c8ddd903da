"""Pin notes and guards to code, list them, renew them and delete them."""

import logging
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.nodes import CSTNode
from remora.base.wording import printable
from remora.memory import note_files, notes
from remora.memory.notes import Note, NoteJson
from remora.operations.access import caught_up
from remora.project import Project, git
from remora.reconcile import forget, provision
from remora.registry import database, refs
from remora.registry.tables import agents, note_store
from remora.registry.tables.agents import Agent

_SHORTEST_PREFIX = 4


class NoteWithDiff(NoteJson):
    diff: str
    """How the code has changed since the note was written or confirmed. Empty unless it is stale."""


class Refreshed(NoteJson):
    old_fqn: str


def add(project: Project, ref: str, text: str, *, share: bool = False, author: str = "user") -> NoteJson:
    with caught_up(project) as db:
        return _pin(project, db, ref, text, kind="note", share=share, author=author)


def guard(project: Project, ref: str, reason: str, *, share: bool = False) -> NoteJson:
    with caught_up(project) as db:
        return _pin(project, db, ref, reason, kind="guard", share=share, author="user")


def _pin(
    project: Project, db: sqlite3.Connection, ref: str, text: str, *, kind: str, share: bool, author: str
) -> NoteJson:
    code = _pinnable(project, db, ref)
    note = notes.add(project, db, code, text, kind=kind, shared=share, author=author)
    if isinstance(code, CSTNode) and note.agent_id:
        provision.refresh(db, project.state_dir, [note.agent_id])
    if share and _is_ignored(project, note):
        message = f"Git ignores swarm/notes/{note.note_id}.md, so it is not shared. Stop ignoring swarm/notes/."
        logging.getLogger("remora").warning("%s", message)
    return note.to_json()


def _is_ignored(project: Project, note: Note) -> bool:
    try:
        return git.ask(project.root, "check-ignore", "--quiet", "--", note.note_file) is not None
    except git.Failed:  # The note is written, and sharing it needs no git.
        return False


def _pinnable(project: Project, db: sqlite3.Connection, ref: str) -> Agent | CSTNode:
    """An active agent comes first, then a variable or a text file, and then an orphan."""
    from remora.memory.pinning import namesake, node_named

    try:
        agent = refs.resolve(db, project, ref)
    except refs.NoMatch:
        if node := node_named(project, db, ref):
            return node
        raise
    if agent.status == "active" and (variable := namesake(db, agent)):
        message = f"This pins the {agent.kind or agent.node_type}. The variable of the same name is {variable.fqn}."
        logging.getLogger("remora").warning("%s", printable(message))
    return agent if agent.status == "active" or ref == agent.agent_id else node_named(project, db, ref) or agent


def list_notes(project: Project, ref: str | None = None, *, stale_only: bool = False) -> list[NoteWithDiff]:
    """All notes and guards, or those on REF and on what is nested in it. A stale one has a `diff`."""
    with caught_up(project) as db:
        notes.sync(project, db, remind=True)
        found = notes.select(db) if ref is None else _at(project, db, ref, nested=True)
        return [with_diff(db, note) for note in found if note.stale or not stale_only]


def confirm(project: Project, id_or_ref: str) -> list[NoteWithDiff]:
    """Renew one note, or all on a REF. Each result has the `diff` that was accepted."""
    with caught_up(project) as db:
        notes.sync(project, db)
        found = _by_id(db, id_or_ref, _SHORTEST_PREFIX if not _is_name(db, id_or_ref) else None)
        found = found or _at(project, db, id_or_ref, nested=False)
        if not found:
            raise RemoraError(f"'{printable(id_or_ref)}' has no note or guard of its own. `remora notes` lists them.")
        here = [note for note in found if not note.removed] or found
        return [{**with_diff(db, note), **notes.confirm(project, db, note).to_json()} for note in here]


def refresh(project: Project) -> list[Refreshed]:
    """Rewrite the place in the files of shared notes whose code has moved. Nothing is confirmed."""
    with caught_up(project) as db:
        notes.sync(project, db, remind=True)
        moved = [(note, notes.refresh(project, db, note)) for note in notes.select(db) if note.shared]
        return [{**note.to_json(), "old_fqn": old_fqn} for note, old_fqn in moved if old_fqn]


def find(project: Project, note_id: str) -> NoteJson:
    """The note with this id, or this start of one."""
    with caught_up(project) as db:
        return _one(project, db, note_id).to_json()


def remove(project: Project, note_id: str) -> NoteJson:
    with caught_up(project) as db:
        note = _one(project, db, note_id)
        notes.remove(project, db, note)
        return note.to_json()


def memory_of(project: Project, db: sqlite3.Connection, agent_ids: Iterable[str]) -> dict[str, list[str]]:
    """`forget.memory_of`, counting notes that are not indexed yet too. `db` is only read."""
    if not any(folder.is_dir() for folder in note_files.folders(project)):
        return forget.memory_of(db, project.state_dir, agent_ids)
    with closing(database.copy_in_memory(db)) as copy:
        notes.sync(project, copy)
        return forget.memory_of(copy, project.state_dir, agent_ids)


def with_diff(db: sqlite3.Connection, note: Note) -> NoteWithDiff:
    return {**note.to_json(), "diff": notes.diff(db, note) if note.stale else ""}


def _one(project: Project, db: sqlite3.Connection, note_id: str) -> Note:
    notes.sync(project, db)
    if found := _by_id(db, note_id, 1):
        return found[0]
    raise RemoraError(f"No note or guard has the id '{printable(note_id)}'. `remora notes` lists them with their ids.")


def _is_name(db: sqlite3.Connection, typed: str) -> bool:
    """Words such as `face` could start an id too."""
    return typed.isidentifier() and bool(agents.with_name(db, typed))


def _by_id(db: sqlite3.Connection, typed: str, shortest_prefix: int | None) -> list[Note]:
    ids = [note_id for note_id in note_store.ids(db) if note_id.startswith(typed)]
    if typed in ids:
        ids = [typed]
    elif shortest_prefix is None or len(typed) < shortest_prefix:
        return []
    if len(ids) > 1:
        raise RemoraError(f"{len(ids):,} ids start with '{typed}', such as {ids[0]} and {ids[1]}. Give more of it.")
    return notes.select(db, note_ids=ids)


def _is_pinnable(project: Project, db: sqlite3.Connection, ref: str) -> bool:
    from remora.memory.pinning import node_named

    return node_named(project, db, ref) is not None


def _at(project: Project, db: sqlite3.Connection, ref: str, *, nested: bool) -> list[Note]:
    """Removed code may have no agent here, so its notes also answer to the name that they remember."""
    every = notes.select(db)
    spelled = refs.typed_fqns(project, ref, (note.file_path for note in every)) if "\0" not in ref else []

    def is_under(note: Note, fqn: str) -> bool:
        return note.fqn == fqn or (nested and fqns.contains(fqn, note.fqn))

    gone = [
        note
        for note in every
        if (note.removed or not note.agent_id)
        and (fqns.ends_with(note.fqn, ref) or any(is_under(note, fqn) for fqn in spelled))
    ]
    try:
        agent = refs.resolve(db, project, ref)
    except RemoraError as error:
        if gone or (isinstance(error, refs.NoMatch) and _is_pinnable(project, db, ref)):
            return gone
        raise
    return [
        note
        for note in every
        if note.agent_id == agent.agent_id
        or note in gone
        or (nested and is_under(note, agent.fqn) and (note.removed or agent.status == "active"))
    ]
