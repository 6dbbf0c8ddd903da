"""Keeping the registry's index in step with the note files, and each note attached to its agent."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from remora import languages
from remora.base import fqns
from remora.base.regular_files import Unreadable
from remora.base.sqlite import joined_transaction
from remora.base.wording import printable
from remora.memory import anchors, note_files, replacements
from remora.memory.anchors import Anchor
from remora.memory.clues import Indexes
from remora.memory.note_files import MAX_TEXT, SUFFIX, NoteFile
from remora.project import Project, git
from remora.registry.tables import agents, note_store
from remora.registry.tables.agents import Agent
from remora.registry.tables.meta import get_meta, set_meta
from remora.registry.tables.note_store import Attachment, IndexedFile

_SETTLED_NS = 2 * 10**9
"""A younger file may be written again within one tick of the clock, so its stamp proves nothing."""
_BADLY_NAMED = "not named with letters, digits, - and _ alone"


def sync(project: Project, db: sqlite3.Connection, *, remind: bool = False, only: Container[str] | None = None) -> None:
    """Index the note files, or `only` these ids. A bad file gives a warning when it changes, or with `remind`."""
    indexed = note_store.indexed_files(db)
    present = _listed(project, db, remind=remind)
    if only is not None:
        present = {note_id: file for note_id, file in present.items() if note_id in only}
    if gone := indexed.keys() - present.keys():
        with joined_transaction(db):
            note_store.remove_files(db, gone)
    indexes = Indexes(db)
    for note_id, (path, stamp) in present.items():
        before = indexed.get(note_id) or IndexedFile(note_id, "", "", "", None)
        is_current = stamp and (before.path, before.stamp) == (_storable(path), stamp)
        problem = before.problem if is_current else index(project, db, note_id, Path(path), indexes, stamp=stamp)
        if problem and (remind or problem != before.problem):
            _warn(f"{path} is {problem}.")
    retry_text(db, lambda path: os.path.isfile(project.root / path))
    _look_again(project, db, indexes)
    _release_unpinned(db)
    if note_store.unexamined(db):
        with joined_transaction(db):
            replacements.examine(db, note_store.unexamined(db))


def faults(project: Project, db: sqlite3.Connection) -> Iterator[tuple[str | None, str, str]]:
    """After `sync`, what may hold a guard and cannot be used: its id (None for a folder), its path, and why."""
    for folder in note_files.folders(project) if get_meta(db, "note_folders") else ():
        try:
            note_files.listed(folder)
        except Unreadable as error:
            yield None, _storable(folder), error.reason
    for file in note_store.flawed_files(db):
        data = b""
        try:
            data = note_files.read(project, Path(file.path))
            reason = "in a merge conflict" if _parsed(file.note_id, Path(file.path), data).has_conflict else ""
        except FileNotFoundError:
            reason = "" if note_files.ID.fullmatch(file.note_id) else _BADLY_NAMED
        except Unreadable as error:
            reason = error.reason
        if reason and not note_files.is_plain_note(data):
            yield file.note_id, file.path, reason if reason.startswith("cannot") else f"is {reason}"


def _parsed(note_id: str, path: Path, data: bytes) -> NoteFile:
    if path.parent.name != "notes":
        raise Unreadable("in a subfolder, where no note is read")
    if not note_files.ID.fullmatch(note_id):
        raise Unreadable(_BADLY_NAMED)
    return note_files.parse(data)


def retry_text(db: sqlite3.Connection, is_worth_it: Callable[[str], bool] = bool) -> None:
    """Have lost text files looked for again. No agent changes when one arrives, so nothing else would prompt that."""
    lost = note_store.lost_files(db)
    if note_ids := [note_id for note_id, path in lost if not languages.is_source(path) and is_worth_it(path)]:
        with joined_transaction(db):
            note_store.retry(db, note_ids)


def _listed(project: Project, db: sqlite3.Connection, *, remind: bool) -> dict[str, tuple[str, str]]:
    """The path and the stamp of each note id. Of two files with one id, the shared one counts."""
    found: dict[str, tuple[str, str]] = {}
    faults = []
    settled = time.time_ns() - _SETTLED_NS
    for folder in note_files.folders(project):
        try:
            entries = note_files.listed(folder)
        except Unreadable as error:
            faults += [_storable(f"{folder} {error.reason}. Its notes are skipped.")]
            continue
        note_files.remove_draft(project, folder)
        for entry in entries:
            stamp = ""
            with suppress(OSError):  # Reading it will say why.
                if (status := entry.stat(follow_symlinks=False)).st_ctime_ns < settled:
                    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            found.setdefault(_storable(entry.name.removesuffix(SUFFIX)), (entry.path, stamp))
    for path in note_files.not_checked_out(project):
        found.setdefault(_storable(path.stem), (str(path), f"in git at {git.head(project.root)}"))
    fault = " ".join(faults)
    if is_new := fault != (get_meta(db, "note_folders") or ""):
        set_meta(db, "note_folders", fault)
    if fault and (is_new or remind):
        _warn(fault)
    return found


def _storable(path: str | Path) -> str:
    return os.fspath(path).encode(errors="backslashreplace").decode()


def index(
    project: Project,
    db: sqlite3.Connection,
    note_id: str,
    path: Path,
    indexes: Indexes,
    *,
    stamp: str = "",
    agent_id: str | None = None,
) -> str | None:
    """Index one file, and return what is wrong with it. `agent_id` is its agent, if the caller knows."""
    with joined_transaction(db):
        note, digest = None, ""
        try:
            data = note_files.read(project, path)
            digest = sha256(data).hexdigest()
            known = None if agent_id else note_store.indexed_file(db, note_id)
            if known and (known.path, known.content_digest) == (_storable(path), digest):
                if known.stamp != stamp:
                    note_store.store_file(db, known._replace(stamp=stamp))
                return known.problem
            note = _parsed(note_id, path, data)
            problem = _flaw(note)
        except FileNotFoundError:
            problem = None
        except Unreadable as error:
            problem = f"skipped ({error.reason}). Mend or remove it"
        note_store.store_file(db, IndexedFile(note_id, _storable(path), stamp, digest, problem))
        if note is None:
            note_store.remove(db, note_id)
            return problem
        anchor = note.anchor
        holder = (agent_id, False) if agent_id else _attachment(project, db, note_id, anchor, indexes)
        if anchor.is_on_demand and (agent := agents.get_agent(db, holder[0] or "")) and agent.status != "active":
            # It may have been orphaned only because this note was away, and no pass follows code that has no note.
            holder = (_pin(project, db, anchor, None, agent.agent_id) or agent.agent_id, False)
        about = (note.kind, path.parent == note_files.shared_folder(project), note.author, note.written)
        noted = (anchor.fqn, anchor.file_path, anchor.nested_hash if note.kind == "guard" else anchor.hash)
        content = note_store.Content(*about, *noted, _storable(note.text[:MAX_TEXT]), json.dumps(anchor))
        note_store.store(db, note_id, Attachment(*holder, *_now(db)), content)
        return problem


def _flaw(note: NoteFile) -> str | None:
    if note.has_conflict:
        return "in a merge conflict, so its first side is used. Resolve that"
    return f"shown only up to the limit of {MAX_TEXT:,} characters. Shorten it" if len(note.text) > MAX_TEXT else None


def _attachment(
    project: Project, db: sqlite3.Connection, note_id: str, anchor: Anchor, indexes: Indexes
) -> tuple[str | None, bool]:
    """The agent of a new or changed file, and whether that is a guess."""
    if (row := note_store.attached(db, note_id)) and row.holder:
        before = Anchor(*json.loads(row.anchor))
        if before[:4] == anchor[:4]:
            return row.agent_id, row.is_guess
        if [before.hash, before.fqn] in [[anchor.hash, anchor.fqn], *anchor.earlier]:
            exact = anchors.in_place(db, anchor)
            return (exact, False) if exact else (row.agent_id, row.is_guess)
    return _locate(project, db, anchor, indexes)


def _locate(
    project: Project, db: sqlite3.Connection, anchor: Anchor, indexes: Indexes, since: float | None = None
) -> tuple[str | None, bool]:
    """The note's agent, and whether that is a guess. With `since`, search widely only if a newer agent fits."""
    if exact := anchors.in_place(db, anchor) or anchors.seen_before(db, anchor):
        return exact, False
    # A hand-written note need not say that it is about a variable.
    if (anchor.is_on_demand or not anchor.hash) and (pinned := _pin(project, db, anchor, since)):
        return pinned, False
    if anchor.node_type == "variable":
        return None, False
    if not anchor.hash:
        return None, False
    from remora.memory import lookalikes

    if since is not None and not lookalikes.find(db, anchor, indexes, since):
        return None, False
    return lookalikes.find(db, anchor, indexes), True


def _look_again(project: Project, db: sqlite3.Connection, indexes: Indexes) -> None:
    """Once agents have changed, look for lost code. An orphan or a guess gives a note up only to its exact code."""
    if not note_store.unsettled(db, anchors.revision(db)):
        return
    with joined_transaction(db):
        now = _now(db)
        orphans = {agent.agent_id for agent in agents.on_demand(db) if agent.status != "active"}
        unsettled = note_store.unsettled(db, now[0])
        # One time for all of them lets them share an index. A clock that was set back says nothing.
        times = [each.tried_at for each in unsettled]
        since = min(times) if times and max(times) <= now[1] else None
        for note_id, agent_id, holder, is_guess, _, stored in unsettled:
            anchor = Anchor(*json.loads(stored))
            if holder is None:
                agent_id, is_guess = _locate(project, db, anchor, indexes, None if agent_id else since)
            elif exact := anchors.in_place(db, anchor):
                agent_id, is_guess = agent_id if exact == holder else exact, False
            elif anchor.is_on_demand and holder in orphans:
                agent_id = _pin(project, db, anchor, since, holder) or agent_id
            note_store.attach(db, note_id, Attachment(agent_id, is_guess, *now))


def _pin(
    project: Project,
    db: sqlite3.Connection,
    anchor: Anchor,
    since: float | None,
    agent_id: str | None = None,
) -> str | None:
    """Give the noted variable or text file an agent, if it can be found."""
    from remora.memory import pinning

    if not anchor.is_on_demand and not fqns.is_file(anchor.fqn):
        anchor = anchor._replace(node_type="variable")
    among = (
        None if since is None else {each.file_path for each in agents.with_ids(db, agents.ids_updated_since(db, since))}
    )
    node = pinning.find(project, db, anchor, among)
    return pinning.give_agent(db, node, agent_id).agent_id if node else None


def _release_unpinned(db: sqlite3.Connection) -> None:
    def unpinned() -> list[Agent]:
        pinned = note_store.pinned_on_demand(db)
        return [agent for agent in agents.on_demand(db) if agent.status == "active" and agent not in pinned]

    if unpinned():
        from remora.memory import pinning

        with joined_transaction(db):
            pinning.release(db, unpinned())


def _now(db: sqlite3.Connection) -> tuple[str, float]:
    return anchors.revision(db), time.time()


def _warn(message: str) -> None:
    import logging

    logging.getLogger("remora").warning("%s", printable(message))
