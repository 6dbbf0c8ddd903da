"""The turns that wait, run and have run, the inbox rows that each answers, and the tokens spent each day."""

import json
import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypedDict, cast

from remora.base.clock import iso_time
from remora.base.events import Event
from remora.base.wording import describe_event, shortened
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table, agents, inbox
from remora.registry.tables.meta import get_meta, set_meta

TABLES = (
    Table("turns", Merge.DROPPED, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED, mentions=("seen",)),
    Table("answers", backup=Backup.REPLACED),
    Table("spending", backup=Backup.ADDED),  # Going back in time must not refill the budget.
)

MAX_ATTEMPTS = 3
PAUSED = "Turns are paused. `remora resume` lets them run again."
AWAY = "It must wait for a turn on the workers. Check that `remora serve` and a worker run, and try again."
REMOTE = "remote-"
"""The prefix of a turn's `holder` when the workers hold its lease."""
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
        """Whether a command runs it, not the daemon. The command reports a failure, so it is not retried."""
        return self.origin in ("ask", "task")

    @property
    def is_remote(self) -> bool:
        """The daemon gave this attempt to the workers."""
        return (self.holder or "").startswith(REMOTE)


class ListedCall(TypedDict):
    """A tool call, with its arguments as shortened JSON text."""

    name: str
    arguments: str
    error: str | None


class TurnJson(TypedDict):
    turn_id: str
    agent_id: str
    status: str
    cause: str
    role: str | None
    depth: int
    task_id: str | None
    attempts: int
    created_at: str
    finished_at: str | None
    tool_calls: list[ListedCall]
    input_tokens: int
    output_tokens: int
    reply: str
    error: str | None
    proposal_id: str | None
    fqn: str | None
    tokens: int


class TurnCounts(TypedDict):
    running: int
    queued: int
    failed: int


_COLUMNS = ", ".join(field.name for field in fields(Turn))


def select(db: sqlite3.Connection, where: str, params: Sequence[object] = ()) -> list[Turn]:
    """Oldest first. Outside the registry, use the functions that take no SQL."""
    return [Turn(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM turns WHERE {where} ORDER BY number", params)]


def get(db: sqlite3.Connection, turn_id: str) -> Turn | None:
    return next(iter(select(db, "turn_id = ?", (turn_id,))), None)


def done_under(db: sqlite3.Connection, key: str | None) -> Turn | None:
    return next(iter(select(db, "key = ? AND status = 'done'", (key,))), None)


def running(db: sqlite3.Connection) -> list[Turn]:
    return select(db, "status = 'running'")


def running_for(db: sqlite3.Connection, agent_id: str) -> Turn | None:
    return next(iter(select(db, "agent_id = ? AND status = 'running'", (agent_id,))), None)


def queued_or_running(db: sqlite3.Connection) -> list[Turn]:
    return select(db, "status IN ('queued', 'running')")


def answering(db: sqlite3.Connection, inbox_id: int) -> list[Turn]:
    """The turns that are to answer this inbox row, or have failed to."""
    return select(db, "turn_id IN (SELECT turn_id FROM answers WHERE inbox_id = ?)", (inbox_id,))


def joinable(db: sqlite3.Connection, agent_id: str, role: str | None, origin: str, chain: int, room: int) -> str | None:
    """A turn that has not begun, and answers fewer than `room` rows."""
    found = select(
        db,
        "agent_id = ? AND role IS ? AND origin = ? AND (origin != 'agent' OR chain = ?) AND status = 'queued' "
        "AND attempts = 0 AND (SELECT count(*) FROM answers WHERE answers.turn_id = turns.turn_id) < ?",
        (agent_id, role, origin, chain, room),
    )
    return found[-1].turn_id if found else None


def count_in_chain(db: sqlite3.Connection, chain: int) -> int:
    return int(db.execute("SELECT count(*) FROM turns WHERE chain = ? AND status != 'skipped'", (chain,)).fetchone()[0])


def count(db: sqlite3.Connection, agent_id: str | None) -> int:
    return int(
        db.execute("SELECT count(*) FROM turns WHERE agent_id = coalesce(?, agent_id)", (agent_id,)).fetchone()[0]
    )


def was_any_under_way(db: sqlite3.Connection, roles: Sequence[str], when: float, slack: float) -> bool:
    """Whether a turn of one of these roles had been queued by `when + slack`, has begun, and was not over at `when`."""
    query = (
        "SELECT 1 FROM turns WHERE role IN (SELECT value FROM json_each(?1)) AND attempts > 0 "
        "AND created_at <= ?2 + ?3 AND coalesce(finished_at, ?2) >= ?2"
    )
    return bool(db.execute(query, (json.dumps(roles), when, slack)).fetchone())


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
    # A chain's limit is checked by counting its turns, so they stay for as long as the chain goes on.
    db.execute(
        "DELETE FROM turns WHERE number <= ? AND unwritten IS NULL AND turn_id NOT IN (SELECT turn_id FROM answers) "
        "AND chain NOT IN (SELECT chain FROM turns WHERE status IN ('queued', 'running'))",
        ((added.lastrowid or 0) - _KEPT,),
    )
    return turn_id


def assign(db: sqlite3.Connection, turn_id: str, inbox_id: int) -> None:
    db.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (turn_id, inbox_id))
    inbox.claim(db, inbox_id, turn_id)


def asked(db: sqlite3.Connection, turn_id: str) -> tuple[list[Event], str | None]:
    """The events that a turn answers, and its agent's source before them."""
    query = "SELECT event, old_source FROM answers JOIN inbox USING (inbox_id) WHERE turn_id = ? ORDER BY seq"
    rows = db.execute(query, (turn_id,)).fetchall()
    return [json.loads(event) for event, _ in rows], next((old for _, old in rows if old is not None), None)


def begin(db: sqlite3.Connection, turn_id: str, holder: str, tokens: int) -> Turn:
    """Start an attempt, and reserve tokens for it."""
    db.execute(
        "UPDATE turns SET status = 'running', holder = ?, reserved_tokens = ?, attempts = attempts + 1 "
        "WHERE turn_id = ?",
        (holder, tokens, turn_id),
    )
    return select(db, "turn_id = ?", (turn_id,))[0]


def put_back(db: sqlite3.Connection, turn_id: str) -> None:
    """Queue a running turn again, as if this attempt had never begun."""
    db.execute("UPDATE turns SET status = 'queued', attempts = attempts - 1 WHERE turn_id = ?", (turn_id,))


def set_seen(db: sqlite3.Connection, turn_id: str, agent: Mapping[str, object]) -> None:
    """Keep the agent as the running attempt sees it."""
    db.execute("UPDATE turns SET seen = ? WHERE turn_id = ?", (json.dumps(agent), turn_id))


def seen(db: sqlite3.Connection, turn_id: str) -> Any:
    return json.loads(db.execute("SELECT seen FROM turns WHERE turn_id = ?", (turn_id,)).fetchone()[0])


def set_proposal(db: sqlite3.Connection, turn_id: str, proposal_id: str) -> None:
    db.execute("UPDATE turns SET proposal_id = ? WHERE turn_id = ?", (proposal_id, turn_id))


def add_tokens(db: sqlite3.Connection, turn_id: str, input_tokens: int, output_tokens: int) -> None:
    query = "UPDATE turns SET input_tokens = input_tokens + ?, output_tokens = output_tokens + ? WHERE turn_id = ?"
    db.execute(query, (input_tokens, output_tokens, turn_id))


def set_outcome(
    db: sqlite3.Connection, turn_id: str, reply: str, tool_calls: list[ListedCall], unwritten: object
) -> None:
    """`unwritten` is the effects that live in files, or None. An earlier attempt's stay if this one has none."""
    db.execute(
        "UPDATE turns SET tool_calls = ?, reply = ?, unwritten = coalesce(?, unwritten) WHERE turn_id = ?",
        (json.dumps(tool_calls), reply, None if unwritten is None else json.dumps(unwritten), turn_id),
    )


def owing_agents(db: sqlite3.Connection) -> list[str]:
    """The agents with a landed turn whose files are not written yet."""
    query = "SELECT DISTINCT agent_id FROM turns INDEXED BY turns_unwritten WHERE unwritten IS NOT NULL"
    return [agent_id for (agent_id,) in db.execute(query)]


def unwritten(db: sqlite3.Connection, agent_id: str) -> list[tuple[Turn, str]]:
    """Each of the agent's turns whose files are not written yet, with those effects as JSON."""
    query = f"SELECT unwritten, {_COLUMNS} FROM turns WHERE agent_id = ? AND unwritten IS NOT NULL ORDER BY number"
    return [(Turn(*row), effects) for effects, *row in db.execute(query, (agent_id,))]


def mark_written(db: sqlite3.Connection, turn_id: str, effects: str) -> None:
    db.execute("UPDATE turns SET unwritten = NULL WHERE turn_id = ? AND unwritten = ?", (turn_id, effects))


def close(db: sqlite3.Connection, turn_id: str, status: str, error: str | None = None) -> None:
    """End a turn, and with it the inbox rows that no other turn waits for. A user's unanswered message stays."""
    ((origin,),) = db.execute(
        "UPDATE turns SET status = ?, error = ?, finished_at = ?, seen = NULL WHERE turn_id = ? RETURNING origin",
        (status, error, time.time(), turn_id),
    ).fetchall()
    if status == "failed" and origin == "user":
        return
    rows = db.execute("DELETE FROM answers WHERE turn_id = ? RETURNING inbox_id", (turn_id,)).fetchall()
    inbox.discard_answered(db, (inbox_id for (inbox_id,) in rows))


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
    set_meta(db, "paused", "1" if paused else "")


def counts(db: sqlite3.Connection) -> TurnCounts:
    """How many turns are running and queued, and how many failed within a day or still hold a message."""
    rows = db.execute(
        "SELECT status, count(*) FROM turns WHERE status IN ('running', 'queued') OR status = 'failed' "
        "AND (finished_at > ? OR turn_id IN (SELECT turn_id FROM answers)) GROUP BY status",
        (time.time() - 86_400,),
    )
    found = dict(rows.fetchall())
    return {"running": found.get("running", 0), "queued": found.get("queued", 0), "failed": found.get("failed", 0)}


def listed(
    db: sqlite3.Connection, *, agent_id: str | None = None, turn_id: str | None = None, limit: int = 1
) -> list[TurnJson]:
    """The latest turns as plain data, oldest first."""
    rows = db.execute(
        "SELECT turn_id, agent_id, status, cause, role, depth, task_id, attempts, created_at, finished_at, tool_calls, "
        "input_tokens, output_tokens, reply, error, proposal_id FROM turns "
        "WHERE agent_id = coalesce(?, agent_id) AND turn_id = coalesce(?, turn_id) ORDER BY number DESC LIMIT ?",
        (agent_id, turn_id, limit),
    ).fetchall()
    return [_shown(db, row) for row in reversed(rows)]


def _shown(db: sqlite3.Connection, row: sqlite3.Row) -> TurnJson:
    agent = agents.get_agent(db, row["agent_id"])
    return {
        **cast(TurnJson, dict(row)),
        "fqn": agent.fqn if agent else None,
        "created_at": iso_time(row["created_at"]),
        "finished_at": row["finished_at"] and iso_time(row["finished_at"]),
        "tool_calls": json.loads(row["tool_calls"]),
        "tokens": row["input_tokens"] + row["output_tokens"],
    }


def reserved_tokens(db: sqlite3.Connection) -> float:
    return float(db.execute("SELECT total(reserved_tokens) FROM turns WHERE status = 'running'").fetchone()[0])


def spent_on(db: sqlite3.Connection, day: str) -> int:
    row = db.execute("SELECT input_tokens + output_tokens FROM spending WHERE day = ?", (day,)).fetchone()
    return row[0] if row else 0


def spend_on(db: sqlite3.Connection, day: str, input_tokens: int, output_tokens: int) -> None:
    db.execute(
        "INSERT INTO spending VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET input_tokens = input_tokens + ?2, output_tokens = output_tokens + ?3",
        (day, input_tokens, output_tokens),
    )
