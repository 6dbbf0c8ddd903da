"""Proposals, and the journal of the files that are being replaced to accept them. See `reconcile.writes`."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from remora.base.clock import iso_time
from remora.registry.tables import Backup, Forget, Holding, Merge, Rekey, Table

OPEN = ("pending", "outdated")
_CLOSED_KEPT = 20
TABLES = (
    Table(
        "proposals",
        Merge.LENT,
        Rekey.WITH_MEMORY,
        Forget.DELETED,
        Backup.REPLACED,
        key="proposal_id",
        holdings=(Holding("open proposal", f"SELECT agent_id, proposal_id FROM proposals WHERE status IN {OPEN}"),),
    ),
    Table("writes", backup=Backup.REPLACED),
)


class ProposalJson(TypedDict):
    proposal_id: str
    agent_id: str
    fqn: str
    file_path: str
    status: str
    reason: str
    rejection: str | None
    task_id: str | None
    turn_id: str
    diff: str
    encoding: str
    created_at: str


@dataclass(frozen=True)
class Proposal:
    proposal_id: str
    agent_id: str
    fqn: str
    file_path: str
    turn_id: str
    task_id: str | None
    depth: int
    status: str
    reason: str
    rejection: str | None
    name: str
    """The agent's name in `base` and `source`."""
    base: str
    source: str
    diff: str
    encoding: str
    created_at: float

    def to_json(self) -> ProposalJson:
        return {
            "proposal_id": self.proposal_id,
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "file_path": self.file_path,
            "status": self.status,
            "reason": self.reason,
            "rejection": self.rejection,
            "task_id": self.task_id,
            "turn_id": self.turn_id,
            "diff": self.diff,
            "encoding": self.encoding,
            "created_at": iso_time(self.created_at),
        }


class Draft(NamedTuple):
    """A new proposal."""

    agent_id: str
    turn_id: str
    task_id: str | None
    depth: int
    reason: str
    name: str
    base: str
    source: str
    diff: str


def _select(db: sqlite3.Connection, where: str, *values: str) -> list[Proposal]:
    query = (
        "SELECT proposal_id, agent_id, fqn, file_path, turn_id, task_id, depth, p.status, reason, rejection, p.name, "
        "base, source, diff, encoding, p.created_at FROM proposals p JOIN agents USING (agent_id)"
    )
    return [Proposal(*row) for row in db.execute(f"{query} WHERE {where} ORDER BY number", values)]


def select(
    db: sqlite3.Connection, *, task_id: str | None = None, status: str | None = None, agent_id: str | None = None
) -> list[Proposal]:
    """Oldest first."""
    given = {
        key: value for key, value in {"task_id": task_id, "p.status": status, "agent_id": agent_id}.items() if value
    }
    return _select(db, " AND ".join(f"{key} = ?" for key in given) or "1", *given.values())


def starting_with(db: sqlite3.Connection, prefix: str) -> list[Proposal]:
    return _select(db, "substr(proposal_id, 1, length(?1)) = ?1", prefix)


def open_of(db: sqlite3.Connection, agent_id: str) -> list[Proposal]:
    return _select(db, f"agent_id = ? AND p.status IN {OPEN}", agent_id)


def exists(db: sqlite3.Connection, proposal_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM proposals WHERE proposal_id = ?", (proposal_id,)).fetchone())


def made_by(db: sqlite3.Connection, turn_id: str) -> str | None:
    row = db.execute("SELECT proposal_id FROM proposals WHERE turn_id = ?", (turn_id,)).fetchone()
    return row[0] if row else None


def count_undecided(db: sqlite3.Connection) -> int:
    """How many are open, apart from those of tasks."""
    return int(db.execute(f"SELECT count(*) FROM proposals WHERE status IN {OPEN} AND task_id IS NULL").fetchone()[0])


def task_ids(db: sqlite3.Connection) -> list[str]:
    return [task_id for (task_id,) in db.execute("SELECT DISTINCT task_id FROM proposals WHERE task_id NOTNULL")]


def add(db: sqlite3.Connection, draft: Draft) -> str:
    """Outside a task, it supersedes its agent's open proposal, and the oldest closed ones are deleted."""
    if draft.task_id is None:
        own = "agent_id = ?1 AND task_id IS NULL"
        db.execute(f"UPDATE proposals SET status = 'superseded' WHERE {own} AND status IN {OPEN}", (draft.agent_id,))
        surplus = f"SELECT number FROM proposals WHERE {own} ORDER BY number DESC LIMIT -1 OFFSET {_CLOSED_KEPT}"
        db.execute(f"DELETE FROM proposals WHERE number IN ({surplus})", (draft.agent_id,))
    proposal_id = os.urandom(6).hex()
    db.execute(
        "INSERT INTO proposals VALUES (NULL, ?, ?, ?, ?, ?, 'pending', ?, NULL, ?, ?, ?, ?, 'utf-8', ?)",
        (proposal_id, *draft, time.time()),
    )
    return proposal_id


def update_open(db: sqlite3.Connection, proposal_id: str, status: str, diff: str, encoding: str) -> None:
    query = f"UPDATE proposals SET status = ?, diff = ?, encoding = ? WHERE proposal_id = ? AND status IN {OPEN}"
    db.execute(query, (status, diff, encoding, proposal_id))


def reject(db: sqlite3.Connection, proposal_id: str, reason: str | None) -> None:
    db.execute("UPDATE proposals SET status = 'rejected', rejection = ? WHERE proposal_id = ?", (reason, proposal_id))


Write = tuple[str, bytes, bytes, str]
"""A file's path, its old and new bytes, and the name of its draft."""
_BEING_WRITTEN = "proposal_id IN (SELECT value FROM writes, json_each(proposal_ids))"


def plan_writes(db: sqlite3.Connection, writes: Iterable[Write], proposal_ids: Sequence[str], depth: int) -> None:
    rows = ((*write, json.dumps(proposal_ids), depth) for write in writes)
    db.executemany("INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, 'planned')", rows)


def planned_writes(db: sqlite3.Connection) -> list[Write]:
    return [tuple(row) for row in db.execute("SELECT path, old, new, draft FROM writes ORDER BY path")]


def write_stage(db: sqlite3.Connection) -> str | None:
    """`planned`, `drafted`, `undoing` or `written`; or None if no set is recorded."""
    row = db.execute("SELECT stage FROM writes").fetchone()
    return row[0] if row else None


def set_write_stage(db: sqlite3.Connection, stage: str) -> None:
    db.execute("UPDATE writes SET stage = ?", (stage,))


def accept_written(db: sqlite3.Connection) -> None:
    db.execute(f"UPDATE proposals SET status = 'accepted' WHERE {_BEING_WRITTEN}")
    set_write_stage(db, "written")


def writing_agents(db: sqlite3.Connection) -> list[str]:
    """The agents whose proposals the recorded set carries out."""
    return [agent_id for (agent_id,) in db.execute(f"SELECT agent_id FROM proposals WHERE {_BEING_WRITTEN}")]


def write_depth(db: sqlite3.Connection, cause: str) -> int:
    """The chain depth of the events of a pass with this cause."""
    return int(db.execute("SELECT coalesce(max(depth), 0) FROM writes").fetchone()[0]) if cause == "proposal" else 0


def forget_writes(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM writes")
