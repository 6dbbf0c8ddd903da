"""The agents, the ids that are never given out again, and the agents whose folders are behind."""

import json
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from remora import languages
from remora.base import fqns
from remora.base.clock import iso_time
from remora.base.nodes import CSTNode
from remora.base.sqlite import reading
from remora.folders.paths import validate_id
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table, files, sources

TABLES = (
    Table("agents", Merge.COMBINED, Rekey.WITH_CODE, Forget.DELETED, Backup.REPLACED),
    Table("retired_ids", Merge.KEPT, Rekey.DROPPED, Forget.KEPT, Backup.REPLACED),
    Table("unfinished", Merge.DROPPED, Rekey.DROPPED, Forget.DELETED, Backup.REPLACED),
)

_SELECT = (
    "SELECT agent_id, fqn, node_type, name, file_path, parent_id, start_line, end_line, status, hash, created_at, "
    "updated_at, language, iif(kind = '', node_type, kind) FROM agents"
)
_IN_ORDER = "ORDER BY file_path, start_line, length(fqn), agent_id"
_AMONG = "IN (SELECT value FROM json_each(?))"

ON_DEMAND = "(node_type = 'variable' OR language = 'text')"
"""The agents that exist only while something is pinned to them. An index has this very condition."""
BY_ID = f"{_SELECT} WHERE agent_id = coalesce((SELECT agent_id FROM aliases WHERE alias_id = ?1), ?1)"
BY_STATUS = f"{_SELECT} WHERE status = coalesce(?, status) {_IN_ORDER}"
"""The rows of both queries are the fields of an `Agent`. `SwarmState` runs them through aiosqlite."""
Row = tuple[str, str, str, str | None, int, int, str, str, str, str, str]
"""An agent's id, node type, path, parent's id, first and last line, name, fqn, hash, language and kind."""


class AgentJson(TypedDict):
    agent_id: str
    fqn: str
    node_type: str
    name: str
    file_path: str
    parent_id: str | None
    start_line: int
    end_line: int
    status: Literal["active", "orphaned"]
    hash: str
    language: str
    kind: str


class AgentCounts(TypedDict):
    active: int
    orphaned: int
    failed: int
    """Those whose folders could not be written."""
    files: int


class ExportedAgent(TypedDict):
    fqn: str
    hash: str
    status: str
    """`applied`, or `failed` with an `error`."""
    last_applied: str
    adapter: str
    agent_id: str
    error: NotRequired[str]


@dataclass(slots=True)
class Agent:
    agent_id: str
    fqn: str
    node_type: str
    name: str
    file_path: str
    parent_id: str | None
    start_line: int
    end_line: int
    status: Literal["active", "orphaned"]
    hash: str
    created_at: float
    updated_at: float
    language: str = "python"
    kind: str = ""

    def to_json(self) -> AgentJson:
        return {
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "node_type": self.node_type,
            "name": self.name,
            "file_path": self.file_path,
            "parent_id": self.parent_id,
            "start_line": self.start_line,
            "end_line": self.end_line,
            "status": self.status,
            "hash": self.hash,
            "language": self.language,
            "kind": self.kind,
        }


@dataclass
class AgentMetadata:
    """What `SwarmState.upsert` stores. Without a name, the next pass finds the agent's code by path, type and lines."""

    agent_id: str
    node_type: str
    file_path: str
    parent_id: str | None = None
    start_line: int = 1
    end_line: int = 1
    name: str = ""
    fqn: str = ""
    hash: str = ""

    @classmethod
    def from_node(cls, node: CSTNode, agent_id: str, parent_id: str | None = None) -> "AgentMetadata":
        place = (node.file_path, parent_id, node.start_line, node.end_line)
        return cls(agent_id, node.node_type, *place, name=node.name, fqn=node.fqn, hash=node.hash)


def select(db: sqlite3.Connection, where: str, params: Sequence[object] = ()) -> list[Agent]:
    """By file and line, as are all lists of agents. Outside the registry, use the functions that take no SQL."""
    return [Agent(*row) for row in db.execute(f"{_SELECT} WHERE {where} {_IN_ORDER}", params)]


def list_agents(db: sqlite3.Connection, status: str | None = None) -> list[Agent]:
    return [Agent(*row) for row in db.execute(BY_STATUS, (status,))]


def get_agent(db: sqlite3.Connection, agent_id: str) -> Agent | None:
    """The agent with this id or alias."""
    row = db.execute(BY_ID, (agent_id,)).fetchone()
    return Agent(*row) if row else None


def with_ids(db: sqlite3.Connection, agent_ids: Iterable[str]) -> list[Agent]:
    """Aliases do not count."""
    return select(db, f"agent_id {_AMONG}", (json.dumps(list(agent_ids)),))


def with_id_prefix(db: sqlite3.Connection, digits: str) -> list[Agent]:
    return select(db, "agent_id >= ? AND agent_id < ?", (digits, digits + "g"))


def with_fqn(db: sqlite3.Connection, fqn: str) -> list[Agent]:
    """The active one, if any, and the orphans that were last there."""
    return select(db, "fqn = ?", (fqn,))


def with_name(db: sqlite3.Connection, name: str) -> list[Agent]:
    return select(db, "name = ?", (name,))


def active_at(db: sqlite3.Connection, fqn: str) -> Agent | None:
    return next((agent for agent in with_fqn(db, fqn) if agent.status == "active"), None)


def active_among(db: sqlite3.Connection, places: Iterable[str]) -> list[Agent]:
    return select(db, f"fqn {_AMONG} AND status = 'active'", (json.dumps(list(places)),))


def active_in(db: sqlite3.Connection, path: str) -> list[Agent]:
    return select(db, "file_path = ? AND status = 'active'", (path,))


def nested_in(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    """The active agents inside this one, at any depth."""
    return [each for each in active_in(db, agent.file_path) if fqns.contains(agent.fqn, each.fqn, agent.node_type)]


def children_of(db: sqlite3.Connection, parent: Agent) -> list[Agent]:
    """Orphans included."""
    return select(db, "file_path = ? AND parent_id = ?", (parent.file_path, parent.agent_id))


def orphaned_before(db: sqlite3.Connection, when: float) -> list[Agent]:
    return select(db, "status = 'orphaned' AND updated_at <= ?", (when,))


def on_demand(db: sqlite3.Connection) -> list[Agent]:
    """The agents of variables and text files, orphans included."""
    return [Agent(*row) for row in db.execute(f"{_SELECT} INDEXED BY agents_on_demand WHERE {ON_DEMAND} {_IN_ORDER}")]


def ids_at(db: sqlite3.Connection, places: Iterable[str]) -> dict[str, str]:
    """The ids of the active agents at these fqns."""
    query = f"SELECT fqn, agent_id FROM agents WHERE fqn {_AMONG} AND status = 'active'"
    return dict(db.execute(query, (json.dumps(list(places)),)).fetchall())


def ids_with_status(db: sqlite3.Connection, status: str) -> list[str]:
    # Left to itself, SQLite would go by the index of hashes, and so read the table at random.
    return [row[0] for row in db.execute("SELECT agent_id FROM agents NOT INDEXED WHERE status = ?", (status,))]


def ids_updated_since(db: sqlite3.Connection, when: float) -> list[str]:
    return [row[0] for row in db.execute("SELECT agent_id FROM agents WHERE updated_at >= ?", (when,))]


def fqns_by_id(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT agent_id, fqn FROM agents").fetchall())


def hashes_below(db: sqlite3.Connection, path: str, start: str) -> list[tuple[str, str]]:
    """The fqn and hash of each active definition of this file whose fqn begins with `start`, by fqn."""
    rows = db.execute(
        "SELECT fqn, hash FROM agents INDEXED BY agents_by_fqn WHERE fqn >= ?1 AND fqn < ?1 || char(1114111) "
        "AND status = 'active' AND file_path = ?2 AND node_type != 'variable' ORDER BY fqn",
        (start, path),
    )
    return [(fqn, code_hash) for fqn, code_hash in rows]


def names_of_about(db: sqlite3.Connection, length: int) -> list[str]:
    """Each name whose length is between half and twice `length`."""
    query = "SELECT DISTINCT name FROM agents WHERE length(name) BETWEEN ?1 / 2 AND ?1 * 2"
    return [name for (name,) in db.execute(query, (length,))]


def count_active(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM agents WHERE status = 'active'").fetchone()[0])


def revision(db: sqlite3.Connection) -> tuple[int | None, int | None]:
    """Differs once an agent has been born, or has had more than its lines changed. It costs no scan."""
    born, changed = db.execute("SELECT (SELECT max(rowid) FROM agents), (SELECT max(entry_id) FROM history)").fetchone()
    return born, changed


def page(
    db: sqlite3.Connection, status: str | None, node_types: Collection[str], below: str, offset: int, limit: int
) -> tuple[list[Agent], int]:
    """One page of the agents that match, and how many match in all. `below` is a file, a folder or empty."""
    conditions, params = ["1"], []
    if status:
        # The plus keeps SQLite from fetching every row in the random order of an index on hashes.
        conditions.append("+status = ?" if node_types else "status = ?")
        params.append(status)
    if kinds := set(node_types):
        conditions.append(f"node_type IN ({', '.join('?' * len(kinds))})")
        params += kinds
    if below:
        conditions.append("file_path >= ? AND file_path < ? AND (file_path = ? OR file_path > ?)")
        params += [below, below + "0", below, below + "/"]  # "0" follows "/".
    where = " AND ".join(conditions)
    count = f"SELECT count(*) FROM agents WHERE {where}"
    with reading(db):
        (total,) = db.execute(count, params).fetchone()
        if offset >= total:
            return [], total
        # The index of files finds the page's first file, so that the rows before it need no sorting.
        query = f"SELECT file_path FROM agents WHERE {where} ORDER BY 1 LIMIT 1 OFFSET ?"
        (first,) = db.execute(query, (*params, offset)).fetchone()
        (before,) = db.execute(f"{count} AND file_path < ?", (*params, first)).fetchone()
        query = f"{_SELECT} WHERE {where} AND file_path >= ? {_IN_ORDER} LIMIT ? OFFSET ?"
        return [Agent(*row) for row in db.execute(query, (*params, first, limit, offset - before))], total


def file_sizes(db: sqlite3.Connection) -> list[tuple[str, str, int, int]]:
    """Each file's path, its agent's id, and its numbers of lines and definitions."""
    rows = db.execute(
        "SELECT path, agent_id, end_line, (SELECT count(*) - 1 FROM agents WHERE file_path = path AND status = "
        "'active') FROM files CROSS JOIN agents INDEXED BY agents_by_fqn ON fqn = path "
        "WHERE status = 'active' AND node_type = 'file' ORDER BY path"
    )
    return [tuple(row) for row in rows]


def counts(db: sqlite3.Connection) -> AgentCounts:
    by_status = dict(db.execute("SELECT status, count(*) FROM agents GROUP BY status").fetchall())
    failed, tracked = db.execute(
        "SELECT (SELECT count(error) FROM unfinished), (SELECT count(source_digest) FROM files WHERE EXISTS "
        "(SELECT 1 FROM agents WHERE file_path = path AND status = 'active'))"
    ).fetchone()
    return {
        "active": by_status.get("active", 0),
        "orphaned": by_status.get("orphaned", 0),
        "failed": failed,
        "files": tracked,
    }


def export_entries(db: sqlite3.Connection) -> list[ExportedAgent]:
    rows = db.execute(
        "SELECT fqn, hash, updated_at, agent_id, error, unfinished.agent_id IS NOT NULL FROM agents "
        "LEFT JOIN unfinished USING (agent_id) WHERE status = 'active' ORDER BY fqn"
    )
    entries = []
    for fqn, code_hash, updated_at, agent_id, error, is_unfinished in rows:
        entry: ExportedAgent = {
            "fqn": fqn,
            "hash": code_hash,
            "status": "failed" if is_unfinished else "applied",
            "last_applied": iso_time(updated_at),
            "adapter": "local",
            "agent_id": agent_id,
        }
        if is_unfinished:
            entry["error"] = error or "its folder is not written yet"
        entries.append(entry)
    return entries


def upsert(db: sqlite3.Connection, metadata: AgentMetadata) -> None:
    """Store an agent that no pass has seen, and have the next pass check it against its file."""
    before = get_agent(db, validate_id(metadata.agent_id))
    path = os.fspath(metadata.file_path)
    place = path if metadata.node_type == "file" else f"{path}:{metadata.start_line}"
    name, fqn, code_hash = metadata.name, metadata.fqn or place, metadata.hash
    if not metadata.fqn:
        name = ""
        if before and before.name:
            name, fqn, code_hash = before.name, before.fqn, before.hash
    lines = (metadata.start_line, metadata.end_line)
    agent_id = before.agent_id if before else metadata.agent_id
    what = (before.language if before else languages.of(path).name if languages.is_source(path) else "python", "")
    store(db, [(agent_id, metadata.node_type, path, metadata.parent_id, *lines, name, fqn, code_hash, *what)])
    files.parse_again(db, [path, before.file_path] if before else [path])


def row_of(agent_id: str, parent_id: str | None, node: CSTNode) -> Row:
    place = (node.file_path, parent_id, node.start_line, node.end_line)
    return (agent_id, node.node_type, *place, node.name, node.fqn, node.hash, node.language, node.kind)


def store(db: sqlite3.Connection, rows: Sequence[Row]) -> None:
    """Insert or update active agents."""
    now = time.time()
    db.executemany(
        "INSERT INTO agents (agent_id, node_type, file_path, parent_id, start_line, end_line, name, fqn, hash, "
        f"language, kind, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {now}, {now}) "
        "ON CONFLICT (agent_id) DO UPDATE SET language = ?10, kind = ?11, "
        "node_type = ?2, file_path = ?3, parent_id = ?4, start_line = ?5, end_line = ?6, name = ?7, fqn = ?8, "
        "hash = ?9, status = 'active', updated_at = excluded.updated_at",
        rows,
    )
    mark_unfinished(db, (row[0] for row in rows))


def shift(db: sqlite3.Connection, rows: Sequence[tuple[int, int, str]]) -> None:
    """Store each first line, last line and id. Unlike `store`, this rewrites no index."""
    db.executemany(
        f"UPDATE agents SET start_line = ?, end_line = ?, updated_at = {time.time()} WHERE agent_id = ?", rows
    )
    mark_unfinished(db, (row[2] for row in rows))


def orphan(db: sqlite3.Connection, agent_ids: Sequence[str]) -> None:
    now = time.time()
    db.executemany(
        "UPDATE agents SET status = 'orphaned', updated_at = ? WHERE agent_id = ?", ((now, each) for each in agent_ids)
    )
    mark_unfinished(db, agent_ids)


def delete(db: sqlite3.Connection, agent_id: str) -> None:
    """Delete an agent's rows, and retire its id."""
    kept = sources.own_copies(db, [agent_id])
    db.execute("DELETE FROM agents WHERE agent_id = ?", (agent_id,))
    retire(db, [agent_id])
    sources.release(db, kept)


def mark_unfinished(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    """Record, with the change itself, that these agents' folders must follow it."""
    db.executemany("INSERT OR IGNORE INTO unfinished (agent_id) VALUES (?)", zip(agent_ids))


def unfinished(db: sqlite3.Connection) -> dict[str, str | None]:
    """The agents whose folders are behind, each with the error of its last attempt."""
    return dict(db.execute("SELECT agent_id, error FROM unfinished").fetchall())


def mark_finished(db: sqlite3.Connection, agent_ids: Iterable[str], errors: Mapping[str, str]) -> None:
    """These agents' folders are written, but for those in `errors`."""
    db.execute(f"DELETE FROM unfinished WHERE agent_id {_AMONG}", (json.dumps(list(agent_ids)),))
    db.executemany("INSERT INTO unfinished VALUES (?, ?)", errors.items())


def retired(db: sqlite3.Connection) -> set[str]:
    return {agent_id for (agent_id,) in db.execute("SELECT agent_id FROM retired_ids")}


def retire(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO retired_ids VALUES (?)", zip(agent_ids))


def unretire(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM retired_ids WHERE agent_id = ?", zip(agent_ids))


def backdate(db: sqlite3.Connection, agent_id: str, created_at: object) -> None:
    db.execute("UPDATE agents SET created_at = coalesce(?, created_at) WHERE agent_id = ?", (created_at, agent_id))


def hand_over_children(db: sqlite3.Connection, old_id: str, new_id: str) -> None:
    """Give one agent's children in its own file to another."""
    children = db.execute(
        "UPDATE agents SET parent_id = ?1 WHERE parent_id = ?2 AND agent_id != ?1 "
        "AND file_path = (SELECT file_path FROM agents WHERE agent_id = ?2) RETURNING agent_id",
        (new_id, old_id),
    ).fetchall()
    mark_unfinished(db, (child for (child,) in children))


def rekey(db: sqlite3.Connection, ids: Mapping[str, str], vacated: Iterable[str], staying: Collection[str]) -> None:
    """Finish giving agents new ids, once their rows are copied. The orphans of one that is `staying` stay with it."""
    # No id holds a slash. Deleting a row under its own id would take along the memory that has yet to move.
    db.executemany("UPDATE agents SET agent_id = '/' || agent_id WHERE agent_id = ?", zip(vacated))
    db.execute("DELETE FROM agents WHERE agent_id >= '/' AND agent_id < '0'")
    children = db.execute("SELECT agent_id, parent_id, status FROM agents WHERE parent_id IS NOT NULL").fetchall()
    moved = [
        (ids[parent], child)
        for child, parent, status in children
        if parent in ids and (status == "active" or parent not in staying)
    ]
    db.executemany("UPDATE agents SET parent_id = ? WHERE agent_id = ?", moved)
    mark_unfinished(db, (child for _, child in moved))


def mark_as_text(db: sqlite3.Connection, agent_id: str) -> None:
    db.execute("UPDATE agents SET language = 'text' WHERE agent_id = ?", (agent_id,))
