"""The `turns` table: what waits, what runs and what has run. Whatever writes does so in the caller's transaction."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from remora.base.clock import iso_time
from remora.base.events import Event
from remora.base.wording import describe_event, shortened
from remora.registry.tables import agents
from remora.registry.tables.meta import get_meta, set_meta

MAX_ATTEMPTS = 3
PAUSED = "Turns are paused. `remora resume` lets them run again."
AWAY = "It must wait for a turn on the workers. Check that `remora serve` and a worker run, and try again."
REMOTE = "remote-"
"""How the holder of a lease begins if the workers hold it."""
_KEPT = 1000


@dataclass(frozen=True)
class Turn:
    turn_id: str
    agent_id: str
    role: str | None
    status: str
    origin: str
    chain: int
    depth: int
    task_id: str | None
    holder: str | None
    reserved_tokens: int
    attempts: int
    reply: str
    error: str | None
    proposal_id: str | None

    @property
    def is_direct(self) -> bool:
        """A command runs it, and tells its own user how that went."""
        return self.origin in ("ask", "task")

    @property
    def is_remote(self) -> bool:
        """The daemon gave this attempt to the workers."""
        return (self.holder or "").startswith(REMOTE)


def select(db: sqlite3.Connection, where: str, params: Sequence[object] = ()) -> list[Turn]:
    columns = ", ".join(field.name for field in fields(Turn))
    return [Turn(*row) for row in db.execute(f"SELECT {columns} FROM turns WHERE {where} ORDER BY number", params)]


def add(
    db: sqlite3.Connection,
    agent_id: str,
    role: str | None,
    event: Event,
    *,
    origin: str,
    chain: int,
    task_id: str | None = None,
    key: str | None = None,
) -> str:
    """Queue a turn whose first cause is `event`, and forget the oldest that are over."""
    turn_id = os.urandom(6).hex()
    cause = shortened(describe_event(event), 400)
    added = db.execute(
        "INSERT INTO turns (turn_id, agent_id, role, status, origin, cause, chain, depth, task_id, key, created_at) "
        "VALUES (?, ?, ?, 'queued', ?, ?, ?, ?, ?, ?, ?)",
        (turn_id, agent_id, role, origin, cause, chain, event.get("depth", 0), task_id, key, time.time()),
    )
    # A chain's turns are its count, so they stay while it goes on.
    db.execute(
        "DELETE FROM turns WHERE number <= ? AND unwritten IS NULL AND turn_id NOT IN (SELECT turn_id FROM answers) "
        "AND chain NOT IN (SELECT chain FROM turns WHERE status IN ('queued', 'running'))",
        ((added.lastrowid or 0) - _KEPT,),
    )
    return turn_id


def assign(db: sqlite3.Connection, turn_id: str, inbox_id: int) -> None:
    db.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (turn_id, inbox_id))
    db.execute("UPDATE inbox SET claimed_by = ? WHERE inbox_id = ?", (turn_id, inbox_id))


def asked(db: sqlite3.Connection, turn_id: str) -> tuple[list[Event], str | None]:
    """The events that a turn answers, and its agent's source before them."""
    query = "SELECT event, old_source FROM answers JOIN inbox USING (inbox_id) WHERE turn_id = ? ORDER BY seq"
    rows = db.execute(query, (turn_id,)).fetchall()
    return [json.loads(event) for event, _ in rows], next((old for _, old in rows if old is not None), None)


def close(db: sqlite3.Connection, turn_id: str, status: str, error: str | None = None) -> None:
    """End a turn, and with it the inbox rows that no other turn waits for. A user's unanswered message stays."""
    ((origin,),) = db.execute(
        "UPDATE turns SET status = ?, error = ?, finished_at = ?, seen = NULL WHERE turn_id = ? RETURNING origin",
        (status, error, time.time(), turn_id),
    ).fetchall()
    if status == "failed" and origin == "user":
        return
    rows = db.execute("DELETE FROM answers WHERE turn_id = ? RETURNING inbox_id", (turn_id,)).fetchall()
    db.executemany(
        "DELETE FROM inbox WHERE inbox_id = ?1 AND NOT EXISTS (SELECT 1 FROM answers WHERE inbox_id = ?1)", rows
    )


def fail(db: sqlite3.Connection, turn: Turn, error: str, *, is_final: bool = False) -> None:
    """End an attempt. The turn waits for another, if it may have one."""
    if is_final or turn.is_direct or turn.attempts >= MAX_ATTEMPTS:
        close(db, turn.turn_id, "failed", error)
    else:
        db.execute("UPDATE turns SET status = 'queued', error = ? WHERE turn_id = ?", (error, turn.turn_id))


def withdraw(db: sqlite3.Connection, turn: Turn, reason: str) -> None:
    """Take out a turn that cannot run. Its messages wait in the inbox for one that can."""
    if turn.origin == "change":
        close(db, turn.turn_id, "skipped", reason)
    else:
        db.execute("DELETE FROM turns WHERE turn_id = ?", (turn.turn_id,))


def retry(db: sqlite3.Connection, agent_id: str | None) -> None:
    """Queue again the turns that failed to answer a user's message."""
    db.execute(
        "UPDATE turns SET status = 'queued', attempts = 0, finished_at = NULL WHERE status = 'failed' "
        "AND agent_id = coalesce(?, agent_id) AND turn_id IN (SELECT turn_id FROM answers)",
        (agent_id,),
    )


def is_paused(db: sqlite3.Connection) -> bool:
    return bool(get_meta(db, "paused"))


def set_paused(db: sqlite3.Connection, paused: bool) -> None:
    set_meta(db, "paused", "1" * paused)


def counts(db: sqlite3.Connection) -> dict[str, int]:
    """How many turns are running and queued, and how many failed within a day or still hold a message."""
    rows = db.execute(
        "SELECT status, count(*) FROM turns WHERE status IN ('running', 'queued') OR status = 'failed' "
        "AND (finished_at > ? OR turn_id IN (SELECT turn_id FROM answers)) GROUP BY status",
        (time.time() - 86_400,),
    )
    return {"running": 0, "queued": 0, "failed": 0} | dict(rows.fetchall())


def listed(
    db: sqlite3.Connection, *, agent_id: str | None = None, turn_id: str | None = None, limit: int = 1
) -> list[dict[str, Any]]:
    """The latest turns as plain data, oldest first."""
    rows = db.execute(
        "SELECT turn_id, agent_id, status, cause, role, depth, task_id, attempts, created_at, finished_at, tool_calls, "
        "input_tokens, output_tokens, reply, error, proposal_id FROM turns "
        "WHERE agent_id = coalesce(?, agent_id) AND turn_id = coalesce(?, turn_id) ORDER BY number DESC LIMIT ?",
        (agent_id, turn_id, limit),
    ).fetchall()
    return list(_shown(db, reversed(rows)))


def _shown(db: sqlite3.Connection, rows: Iterable[sqlite3.Row]) -> Iterable[dict[str, Any]]:
    for row in rows:
        agent = agents.get_agent(db, row["agent_id"])
        yield dict(row) | {
            "fqn": agent and agent.fqn,
            "created_at": iso_time(row["created_at"]),
            "finished_at": row["finished_at"] and iso_time(row["finished_at"]),
            "tool_calls": json.loads(row["tool_calls"]),
            "tokens": row["input_tokens"] + row["output_tokens"],
        }
