"""The `agents` table."""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from remora.base.clock import iso_time
from remora.base.nodes import CSTNode
from remora.folders.paths import validate_id
from remora.registry.tables import files, sources

_SHOWN = "agent_id fqn node_type name file_path parent_id start_line end_line status hash".split()  # noqa: SIM905
SELECT = f"SELECT {', '.join(_SHOWN)}, created_at, updated_at FROM agents"
IN_ORDER = "ORDER BY file_path, start_line, length(fqn), agent_id"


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
    status: str
    hash: str
    created_at: float
    updated_at: float

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _SHOWN}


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
    return [Agent(*row) for row in db.execute(f"{SELECT} WHERE {where} {IN_ORDER}", params)]


def list_agents(db: sqlite3.Connection, status: str | None = None) -> list[Agent]:
    return select(db, "status = coalesce(?, status)", (status,))


def get_agent(db: sqlite3.Connection, agent_id: str) -> Agent | None:
    """The agent with this id or alias."""
    query = f"{SELECT} WHERE agent_id = coalesce((SELECT agent_id FROM aliases WHERE alias_id = ?1), ?1)"
    row = db.execute(query, (agent_id,)).fetchone()
    return Agent(*row) if row else None


def aliases_of(db: sqlite3.Connection, agent_id: str) -> list[str]:
    return [alias for (alias,) in db.execute("SELECT alias_id FROM aliases WHERE agent_id = ?", (agent_id,))]


def counts(db: sqlite3.Connection) -> dict[str, int]:
    by_status = dict(db.execute("SELECT status, count(*) FROM agents GROUP BY status").fetchall())
    failed, tracked = db.execute(
        "SELECT (SELECT count(error) FROM unfinished), (SELECT count(source_digest) FROM files)"
    ).fetchone()
    return {"active": 0, "orphaned": 0, **by_status, "failed": failed, "files": tracked}


def export_entries(db: sqlite3.Connection) -> list[dict[str, Any]]:
    rows = db.execute(
        "SELECT fqn, hash, updated_at, agent_id, error, unfinished.agent_id IS NOT NULL FROM agents "
        "LEFT JOIN unfinished USING (agent_id) WHERE status = 'active' ORDER BY fqn"
    )
    return [
        {
            "fqn": fqn,
            "hash": code_hash,
            "status": "failed" if is_unfinished else "applied",
            "last_applied": iso_time(updated_at),
            "adapter": "local",
            "agent_id": agent_id,
        }
        | ({"error": error or "its folder is not written yet"} if is_unfinished else {})
        for fqn, code_hash, updated_at, agent_id, error, is_unfinished in rows
    ]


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
    store(db, [(agent_id, metadata.node_type, path, metadata.parent_id, *lines, name, fqn, code_hash)])
    files.parse_again(db, [path, before.file_path] if before else [path])


def store(db: sqlite3.Connection, rows: Sequence[tuple[str, str, str, str | None, int, int, str, str, str]]) -> None:
    """Insert or update active agents."""
    now = time.time()
    db.executemany(
        "INSERT INTO agents (agent_id, node_type, file_path, parent_id, start_line, end_line, name, fqn, hash, "
        f"created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, {now}, {now}) ON CONFLICT (agent_id) DO UPDATE "
        "SET node_type = ?2, file_path = ?3, parent_id = ?4, start_line = ?5, end_line = ?6, name = ?7, fqn = ?8, "
        "hash = ?9, status = 'active', updated_at = excluded.updated_at",
        rows,
    )
    mark_unfinished(db, (row[0] for row in rows))


def orphan(db: sqlite3.Connection, agent_ids: Sequence[str]) -> None:
    now = time.time()
    db.executemany(
        "UPDATE agents SET status = 'orphaned', updated_at = ? WHERE agent_id = ?", ((now, each) for each in agent_ids)
    )
    mark_unfinished(db, agent_ids)


def delete(db: sqlite3.Connection, agent_id: str) -> None:
    """Delete an agent's rows, and retire its id."""
    kept = db.execute("SELECT source_digest FROM agent_code WHERE agent_id = ?", (agent_id,)).fetchall()
    db.execute("DELETE FROM agents WHERE agent_id = ?", (agent_id,))
    db.execute("INSERT OR IGNORE INTO retired_ids VALUES (?)", (agent_id,))
    sources.release(db, (digest for (digest,) in kept))


def mark_unfinished(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    """Record, with the change itself, that these agents' folders must follow it."""
    db.executemany("INSERT OR IGNORE INTO unfinished (agent_id) VALUES (?)", zip(agent_ids))
