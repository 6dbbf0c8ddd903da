"""Notes and guards. The hook imports this, so whatever is slow to import waits until it is needed."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypedDict

from remora.base import fqns
from remora.base.clock import iso_time
from remora.base.errors import RemoraError
from remora.base.nodes import CSTNode, is_on_demand
from remora.base.regular_files import Unreadable
from remora.base.sqlite import transaction
from remora.base.wording import printable
from remora.memory import anchors, note_files, replacements
from remora.memory.anchors import Anchor
from remora.memory.clues import Indexes
from remora.memory.note_files import MAX_TEXT, SUFFIX, NoteFile, private_dir
from remora.memory.note_index import index, sync
from remora.memory.obstacles import Obstacles
from remora.project import Project, git
from remora.registry.tables import agents, files, note_store, sources
from remora.registry.tables.agents import Agent
from remora.registry.tables.meta import get_meta, set_meta

__all__ = [
    "MAX_TEXT",
    "Note",
    "NoteJson",
    "add",
    "anchor_of",
    "code_digest",
    "confirm",
    "diff",
    "guards_over",
    "is_elsewhere",
    "private_dir",
    "refresh",
    "remove",
    "select",
    "sync",
]

_EARLIER_KEPT = 8


class NoteJson(TypedDict):
    note_id: str
    kind: str
    agent_id: str | None
    fqn: str
    text: str
    stale: bool
    removed: bool
    shared: bool
    author: str
    file_path: str
    line: int
    note_file: str


@dataclass(slots=True)
class Note:
    note_id: str
    kind: str
    agent_id: str | None
    """None when its code is unknown to this registry."""
    fqn: str
    text: str
    stale: bool
    """Its code is edited, or for a guard also replaced or removed."""
    removed: bool
    shared: bool
    author: str
    file_path: str
    line: int
    note_file: str
    is_edited: bool = False
    rebindings: Sequence[tuple[int, str]] = ()
    """For a guard, the line and digest of each unconfirmed statement that binds its code's name again."""
    successor: replacements.Successor | None = None
    """For a guard whose code was renamed or moved, the other code that now has its old place."""
    guessed_from: str | None = None
    """The noted fqn, if this registry never saw the code there and only found its like elsewhere."""

    @property
    def replaced_by(self) -> str:
        return " ".join(
            [*(digest for _, digest in self.rebindings), *([self.successor.hash] if self.successor else [])]
        )

    def to_json(self) -> NoteJson:
        return {
            "note_id": self.note_id,
            "kind": self.kind,
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "text": self.text,
            "stale": self.stale,
            "removed": self.removed,
            "shared": self.shared,
            "author": self.author,
            "file_path": self.file_path,
            "line": self.line,
            "note_file": self.note_file,
        }


def select(
    db: sqlite3.Connection,
    *,
    agent_ids: Iterable[str] | None = None,
    path: str | None = None,
    kind: str | None = None,
    note_ids: Iterable[str] | None = None,
) -> list[Note]:
    """The indexed notes, by file and line. `path` is the file of their code."""
    found = []
    rows = note_store.placed(db, agent_ids, path, kind, note_ids)
    absent = files.not_checked_out(db) if rows else ()
    for row in rows:
        about = (bool(row.shared), row.author, row.file_path, row.line, row.note_file)
        if files.is_within(row.file_path, absent):  # Nobody can have changed it here.
            found.append(Note(*row[:5], False, False, *about))
            continue
        removed = row.status != "active"
        is_edited = not removed and code_digest(db, row.agent_id, row.kind) != row.noted_digest
        rebindings = [] if removed else json.loads(row.rebindings)
        has_left = not removed and row.fqn != row.noted_fqn
        successor = replacements.successor(db, row.noted_fqn, row.fqn) if has_left and row.kind == "guard" else None
        guessed_from = row.noted_fqn if has_left and row.is_guess else None
        stale = row.kind == "guard" if removed else bool(is_edited or rebindings or successor)
        found.append(Note(*row[:5], stale, removed, *about, is_edited, rebindings, successor, guessed_from))
    return found


def guards_over(db: sqlite3.Connection, agent_id: str) -> list[Note]:
    """The guards on an agent, and on anything that it is nested in."""
    around: list[str] = []
    agent = agents.get_agent(db, agent_id)
    while agent and agent.agent_id not in around:
        around.append(agent.agent_id)
        agent = agents.get_agent(db, agent.parent_id or "")
    return select(db, agent_ids=around, kind="guard")


def is_elsewhere(project: Project, db: sqlite3.Connection, note: Note) -> bool:
    """Whether a private note's code is missing only because it belongs to another branch."""
    if note.shared or not note.removed:
        return False
    agent = agents.get_agent(db, note.agent_id or "")
    head = git.head(project.root)
    # Asking git is too slow for every hook, so an answer holds until HEAD or the agent changes.
    key, question = f"elsewhere {note.note_id}", f"{head} {note.agent_id} {agent and agent.updated_at}"
    asked, _, answer = (get_meta(db, key) or "").partition("=")
    if asked != question:
        from remora.reconcile import replay

        if agent:
            answer = "yes" if replay.is_on_another_branch(project, note.file_path, note.fqn) else ""
        else:  # This registry has never seen it, but may have been made after it was deleted.
            answer = "" if head and replay.has_code(project, head, note.file_path, note.fqn) else "yes"
        set_meta(db, key, f"{question}={answer}")
    return bool(answer)


def code_digest(db: sqlite3.Connection, agent_id: str | None, kind: str) -> str:
    """What staleness compares: the code's own hash for a note, and with all that is nested for a guard."""
    agent = agents.get_agent(db, agent_id or "")
    if agent is None or agent.status != "active":
        return "removed"
    return anchors.nested_hash(db, agent) if kind == "guard" else agent.hash


def anchor_of(db: sqlite3.Connection, note: Note) -> Anchor | None:
    row = note_store.attached(db, note.note_id)
    return Anchor(*json.loads(row.anchor)) if row else None


def diff(db: sqlite3.Connection, note: Note) -> str:
    """How the code has changed since the note was written or confirmed. Empty if the note holds no source."""
    from difflib import unified_diff

    if (anchor := anchor_of(db, note)) is None or not anchor.source:
        return ""
    now = "" if note.removed else sources.of_agent(db, note.agent_id or "")
    before, after = (text.split("\n")[:-1] for text in (anchor.source, now))
    lines = unified_diff(before, after, f"{anchor.fqn} (as noted)", f"{note.fqn} (now)", lineterm="")
    shown = list(lines)
    if note.rebindings or note.successor:
        shown = shown or [f"--- {anchor.fqn} (as noted)", f"+++ {note.fqn} (now)"]
    if note.successor:
        taken, line = note.successor.source.split("\n")[:-1], note.successor.start_line
        shown += [f"@@ -{line - 1},0 +{line},{len(taken)} @@ takes its old place", *(f"+{each}" for each in taken)]
    if note.rebindings:
        in_file = sources.of_file(db, note.file_path).split("\n")
        for line, _ in note.rebindings:
            shown += [f"@@ -{line - 1},0 +{line} @@ binds the name again", f"+{''.join(in_file[line - 1 : line])}"]
    return "".join(f"{line}\n" for line in shown)


def add(
    project: Project,
    db: sqlite3.Connection,
    code: Agent | CSTNode,
    text: str,
    *,
    kind: str = "note",
    shared: bool = False,
    author: str = "user",
    note_id: str | None = None,
) -> Note:
    """Write a note's file and index it. The same `note_id` twice lands once. A node gets its agent by this."""
    text = _checked(text)
    if kind == "guard" and isinstance(code, Agent) and code.status != "active":
        raise RemoraError(f"The code of {code.fqn} is removed, so there is nothing to guard. Name code that exists.")
    note_id = note_id or os.urandom(6).hex()
    if not note_files.ID.fullmatch(note_id):
        note_id = sha256(note_id.encode(errors="surrogatepass")).hexdigest()[:12]
    sync(project, db)
    if not select(db, note_ids=[note_id]):
        agent = code if isinstance(code, Agent) else _give_agent(db, code)
        folder = note_files.shared_folder(project) if shared else private_dir(project) / "notes"
        anchor = _anchor(project, db, agent, kind)
        note = NoteFile(kind, text, author, iso_time(time.time()), git.head(project.root) or "", anchor)
        _store(project, db, folder / f"{note_id}{SUFFIX}", note, agent)
    return select(db, note_ids=[note_id])[0]


def _checked(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise RemoraError(f"The text is longer than the limit of {MAX_TEXT:,} characters. Shorten it.")
    text = text.encode(errors="backslashreplace").decode().replace("\r\n", "\n").replace("\r", "\n").strip()
    if not text:
        raise RemoraError("The text is empty. Say why the code is as it is.")
    return text


def _give_agent(db: sqlite3.Connection, node: CSTNode) -> Agent:
    from remora.memory import pinning

    with transaction(db):
        return pinning.give_agent(db, node)


def _anchor(
    project: Project, db: sqlite3.Connection, agent: Agent, kind: str, earlier: Sequence[Sequence[str]] = ()
) -> Anchor:
    from remora.memory import lookalikes, pinning

    code = (agent.hash, anchors.nested_hash(db, agent), sources.of_agent(db, agent.agent_id))
    anchor = Anchor(
        agent.fqn, agent.node_type, *code, earlier, rebound=replacements.digests(db, agent) if kind == "guard" else None
    )
    if is_on_demand(agent.node_type, agent.language):
        return anchor._replace(lookalikes=pinning.lookalikes(project, db, agent))
    return anchor._replace(lookalikes=lookalikes.of_anchor(db, anchor))


def _store(project: Project, db: sqlite3.Connection, path: Path, note: NoteFile, agent: Agent) -> None:
    note_files.write(project, path, note)
    index(project, db, path.stem, path, Indexes(db), agent_id=agent.agent_id)


def confirm(project: Project, db: sqlite3.Connection, note: Note) -> Note:
    """Pin a note to its code as that is now. A file that says so already is left alone."""
    obstacles = Obstacles(project, db)
    obstacle = obstacles.before(note.file_path, is_lost=note.removed)
    obstacle = obstacle or (obstacles.hiding(note.fqn, note.file_path) if note.removed else None)
    if obstacle and (note.kind == "guard" or note.removed or obstacle.is_absent):
        message = f"Remora cannot see the code of {note.kind} {note.note_id}: {obstacle}."
        raise RemoraError(f"{printable(message)} Mend that, and then confirm it.")
    agent = agents.get_agent(db, note.agent_id or "")
    if agent is None or agent.status != "active":
        raise RemoraError(
            f"The code of {note.kind} {note.note_id}, {note.fqn}, is not here, so there is nothing to confirm. "
            f"`remora note rm {note.note_id}` deletes the {note.kind}."
        )
    path, stored = _read(project, note)
    was = stored.anchor
    if note.stale or was.fqn != agent.fqn or stored.has_conflict:
        anchor = _anchor(project, db, agent, note.kind, _earlier(was, agent.hash, agent.fqn))
        renewed = stored._replace(commit=git.head(project.root) or "", anchor=anchor)
        _store(project, db, path, renewed, agent)
    return select(db, note_ids=[note.note_id])[0]


def refresh(project: Project, db: sqlite3.Connection, note: Note) -> str | None:
    """Write the place that a note's code has now into its file, which goes on saying what the code was.

    Returns the old place, or None if there was nothing to do. A file in a merge conflict is left for its user, and so
    is a guard that fails because of what is in the old place.
    """
    agent = agents.get_agent(db, note.agent_id or "")
    if agent is None or agent.status != "active" or note.successor:
        return None
    if note.guessed_from and Obstacles(project, db).before(fqns.path_of(note.guessed_from), is_lost=False):
        return None
    path, stored = _read(project, note)
    was = stored.anchor
    if was.fqn == agent.fqn or stored.has_conflict:
        return None
    others = [place for place in was.lookalikes if place[1] != agent.fqn]
    anchor = was._replace(fqn=agent.fqn, earlier=_earlier(was, was.hash, agent.fqn), lookalikes=others)
    _store(project, db, path, stored._replace(anchor=anchor), agent)
    return was.fqn


def _read(project: Project, note: Note) -> tuple[Path, NoteFile]:
    path = _files_of(project, note)[0]
    try:
        return path, note_files.parse(note_files.read(project, path))
    except (FileNotFoundError, Unreadable):
        raise RemoraError(f"{path} has just changed, so it was left alone. Try again.") from None


def _earlier(was: Anchor, code_hash: str, fqn: str) -> Sequence[Sequence[str]]:
    """`Anchor.earlier` for the anchor that follows `was`, with this hash and fqn."""
    places = dict.fromkeys(map(tuple, [(was.hash, was.fqn), *was.earlier]))
    return [place for place in places if place[0] and place != (code_hash, fqn)][:_EARLIER_KEPT]


def remove(project: Project, db: sqlite3.Connection, note: Note) -> None:
    if Path(note.note_file) in note_files.not_checked_out(project):
        raise RemoraError(f"{note.note_file} is not checked out. Run `git sparse-checkout add swarm` first.")
    for path in _files_of(project, note):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise RemoraError(f"Cannot delete {path}: {error.strerror}. Mend that and try again.") from error
    sync(project, db)


def _files_of(project: Project, note: Note) -> list[Path]:
    """More than one, if someone copied a private note's file to share it."""
    paths = [each / f"{note.note_id}{SUFFIX}" for each in note_files.folders(project) if not note_files.is_linked(each)]
    return [path for path in paths if os.path.lexists(path)] or paths[:1]
