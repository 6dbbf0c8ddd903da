"""The index of the note files, which are the truth, and the agent to which each note is attached."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from remora.registry.tables import Backup, Forget, Holding, Merge, Rekey, Table, agents
from remora.registry.tables.agents import Agent

TABLES = (
    Table("note_files", backup=Backup.REPLACED),
    # A note's agent may be an alias, so that undoing the alias gives the note back. One whose agent is forgotten looks
    # for its code again.
    Table(
        "notes",
        Merge.KEPT,
        Rekey.WITH_MEMORY,
        Forget.KEPT,
        Backup.REPLACED,
        holdings=(
            Holding("note", "SELECT holder, note_id FROM attached_notes WHERE kind = 'note'", outlasts_restore=True),
            Holding("guard", "SELECT holder, note_id FROM attached_notes WHERE kind = 'guard'", outlasts_restore=True),
        ),
    ),
)


class IndexedFile(NamedTuple):
    note_id: str
    path: str
    stamp: str
    content_digest: str
    problem: str | None
    """What is wrong with the file."""


class Attachment(NamedTuple):
    agent_id: str | None
    is_guess: bool
    tried: str
    tried_at: float
    """The agents' revision, and the time, when the note's code was last looked for."""


class Content(NamedTuple):
    """What a note's file says."""

    kind: str
    shared: bool
    author: str
    written: str
    noted_fqn: str
    noted_path: str
    noted_digest: str
    text: str
    anchor: str
    """As JSON."""


class Placed(NamedTuple):
    """A note, at the place where its code is now, or else where it was noted."""

    note_id: str
    kind: str
    agent_id: str | None
    fqn: str
    text: str
    noted_digest: str
    status: str | None
    shared: int
    author: str
    file_path: str
    line: int
    note_file: str
    rebindings: str
    noted_fqn: str
    is_guess: int


class Unexamined(NamedTuple):
    """A guard whose file has changed since it was last searched for what replaces the code."""

    note_id: str
    agent_id: str
    anchor: str
    looked_in: str


class Attached(NamedTuple):
    note_id: str
    agent_id: str | None
    holder: str | None
    """The agent that `agent_id` leads to, through any alias."""
    is_guess: bool
    tried_at: float
    anchor: str


_ATTACHED = f"SELECT {', '.join(Attached._fields)} FROM attached_notes"


def indexed_files(db: sqlite3.Connection) -> dict[str, IndexedFile]:
    return {row[0]: IndexedFile(*row) for row in db.execute("SELECT * FROM note_files")}


def indexed_file(db: sqlite3.Connection, note_id: str) -> IndexedFile | None:
    row = db.execute("SELECT * FROM note_files WHERE note_id = ?", (note_id,)).fetchone()
    return IndexedFile(*row) if row else None


def flawed_files(db: sqlite3.Connection) -> list[IndexedFile]:
    return [IndexedFile(*row) for row in db.execute("SELECT * FROM note_files WHERE problem NOTNULL")]


def store_file(db: sqlite3.Connection, file: IndexedFile) -> None:
    db.execute(
        "INSERT INTO note_files VALUES (?, ?, ?, ?, ?) ON CONFLICT (note_id) DO UPDATE "
        "SET path = ?2, stamp = ?3, content_digest = ?4, problem = ?5",
        file,
    )


def remove_files(db: sqlite3.Connection, note_ids: Iterable[str]) -> None:
    """Their notes go with them."""
    db.executemany("DELETE FROM note_files WHERE note_id = ?", zip(note_ids))


def store(db: sqlite3.Connection, note_id: str, attachment: Attachment, content: Content) -> None:
    query = "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '[]', '')"
    db.execute(query, (note_id, *attachment, *content))


def attach(db: sqlite3.Connection, note_id: str, attachment: Attachment) -> None:
    query = "UPDATE notes SET agent_id = ?, is_guess = ?, tried = ?, tried_at = ? WHERE note_id = ?"
    db.execute(query, (*attachment, note_id))


def remove(db: sqlite3.Connection, note_id: str) -> None:
    db.execute("DELETE FROM notes WHERE note_id = ?", (note_id,))


def ids(db: sqlite3.Connection) -> list[str]:
    return [note_id for (note_id,) in db.execute("SELECT note_id FROM notes ORDER BY 1")]


def attached(db: sqlite3.Connection, note_id: str) -> Attached | None:
    row = db.execute(f"{_ATTACHED} WHERE note_id = ?", (note_id,)).fetchone()
    return Attached(*row) if row else None


def unsettled(db: sqlite3.Connection, revision: str) -> list[Attached]:
    """The notes whose code is lost or guessed, and has not been looked for at this revision of the agents."""
    where = "(status IS NOT 'active' OR is_guess) AND (tried != ? OR (holder IS NULL AND agent_id IS NOT NULL))"
    return [Attached(*row) for row in db.execute(f"{_ATTACHED} WHERE {where}", (revision,))]


def unexamined(db: sqlite3.Connection) -> list[Unexamined]:
    query = (
        "SELECT note_id, holder, anchor, source_digest || ' ' || fqn || ' ' || start_line AS now FROM attached_notes "
        "CROSS JOIN files ON path = file_path WHERE kind = 'guard' AND status = 'active' AND looked_in != now"
    )
    return [Unexamined(*row) for row in db.execute(query)]


def store_rebindings(db: sqlite3.Connection, guard: Unexamined, rebindings: str) -> None:
    query = "UPDATE notes SET rebindings = ?, looked_in = ? WHERE note_id = ?"
    db.execute(query, (rebindings, guard.looked_in, guard.note_id))


def placed(
    db: sqlite3.Connection,
    agent_ids: Iterable[str] | None,
    path: str | None,
    kind: str | None,
    note_ids: Iterable[str] | None,
) -> list[Placed]:
    """The notes that meet each condition which is not None, by file and line."""
    rows = db.execute(
        "SELECT note_id, kind, holder, coalesce(fqn, noted_fqn), text, noted_digest, status, shared, author, "
        "coalesce(file_path, noted_path) AS place, coalesce(start_line, 1), path, rebindings, noted_fqn, is_guess "
        "FROM attached_notes JOIN note_files USING (note_id) "
        "WHERE (?1 IS NULL OR holder IN (SELECT value FROM json_each(?1))) AND place = coalesce(?2, place) "
        "AND kind = coalesce(?3, kind) AND (?4 IS NULL OR note_id IN (SELECT value FROM json_each(?4))) "
        "ORDER BY place, start_line, 4, written, note_id",
        (_as_json(agent_ids), path, kind, _as_json(note_ids)),
    )
    return [Placed(*row) for row in rows]


def _as_json(values: Iterable[str] | None) -> str | None:
    return None if values is None else json.dumps(list(values))


def pinned_on_demand(db: sqlite3.Connection) -> list[Agent]:
    """The agents of variables and text files, orphans too, to which something is pinned."""
    found = agents.on_demand(db)
    holders = {holder for (holder,) in db.execute("SELECT holder FROM attached_notes")} if found else ()
    return [agent for agent in found if agent.agent_id in holders]


def lookalikes_of(db: sqlite3.Connection, agent_id: str) -> list[Sequence[str]]:
    """The (start of the hash, fqn) of the code that the agent's notes say is not theirs."""
    query = "SELECT value FROM attached_notes, json_each(anchor, '$[6]') WHERE holder = ?"
    return [json.loads(value) for (value,) in db.execute(query, (agent_id,))]


def noted_paths(db: sqlite3.Connection) -> set[str]:
    """The files in which the notes' code was when they were written."""
    return {path for (path,) in db.execute("SELECT noted_path FROM notes")}


def lost_files(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """The id and the path of each note on a whole file that was not found when it was last looked for."""
    query = (
        "SELECT note_id, noted_path FROM attached_notes "
        "WHERE status IS NOT 'active' AND noted_fqn = noted_path AND tried != ''"
    )
    return [(note_id, path) for note_id, path in db.execute(query)]


def retry(db: sqlite3.Connection, note_ids: Iterable[str]) -> None:
    db.executemany("UPDATE notes SET tried = '' WHERE note_id = ?", zip(note_ids))


def look_again(db: sqlite3.Connection) -> None:
    """Have lost code looked for everywhere by the next sync, although no agent may have changed."""
    db.execute("UPDATE notes SET tried = '', tried_at = 0")
