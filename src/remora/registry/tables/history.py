"""Each agent's life: what happened to it, when and why. It outlasts the event log."""

import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import NamedTuple, NotRequired, TypedDict

from remora.base.clock import iso_time
from remora.identity import Known
from remora.registry.plan import Step
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table
from remora.registry.tables.agents import Agent

TABLES = (Table("history", Merge.DROPPED, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED, mentions=("before",)),)

_EDITS_KEPT = 50
_ENTRIES_KEPT = 500
_FIELDS = [each.name for each in fields(Known)]


class HistoryEntry(TypedDict):
    time: str
    agent_id: str
    kinds: list[str]
    fqn: str
    old_fqn: str | None
    confidence: float | None
    cause: str | None


class Before(TypedDict):
    """What undoing a link reads of the stored `Known`. `fingerprint` and `source` are there if the code changed."""

    agent_id: str
    node_type: str
    file_path: str
    parent_id: str | None
    start_line: int
    end_line: int
    name: str
    fqn: str
    hash: str
    signature: str
    fingerprint: NotRequired[str]
    source: NotRequired[str | None]
    language: NotRequired[str]
    kind: NotRequired[str]
    """Format 1 recorded neither."""


class Link(NamedTuple):
    """A decision that some code was an existing agent's, and that agent as it was before."""

    entry_id: int
    time: float
    fqn: str
    before: Before


def record(db: sqlite3.Connection, steps: Sequence[Step], cause: str, old_source: Callable[[str], str | None]) -> None:
    """Births are not stored, since the agent's own row says when it was born."""
    now = time.time()
    rows = []
    for step in steps:
        action = step.action
        if step.old is None or action.kinds in ([], ["shifted"]):
            continue
        before = None
        if step.node and (step.old.hash != step.node.hash or action.old_fqn) and action.kinds != ["edited"]:
            before = {name: getattr(step.old, name) for name in _FIELDS}
            if step.old.hash == step.node.hash:
                del before["fingerprint"]
            else:
                before["source"] = old_source(action.agent_id)
        place = (action.fqn, action.old_fqn, action.confidence)
        rows.append((action.agent_id, now, cause, " ".join(action.kinds), *place, before and json.dumps(before)))
    db.executemany("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    long_lives = db.execute(
        "SELECT value FROM json_each(?) WHERE (SELECT count(*) FROM history WHERE agent_id = value) > ?",
        (json.dumps([row[0] for row in rows]), _EDITS_KEPT),
    ).fetchall()
    for which, kept in (("kinds = 'edited'", _EDITS_KEPT), ("1", _ENTRIES_KEPT)):
        db.executemany(
            "DELETE FROM history WHERE entry_id IN "
            f"(SELECT entry_id FROM history WHERE agent_id = ? AND {which} ORDER BY 1 DESC LIMIT -1 OFFSET {kept})",
            long_lives,
        )


def of_agent(db: sqlite3.Connection, agent: Agent) -> list[HistoryEntry]:
    """From its birth onwards."""
    query = "SELECT time, kinds, fqn, old_fqn, confidence, cause FROM history WHERE agent_id = ? ORDER BY entry_id"
    rows = [tuple(row) for row in db.execute(query, (agent.agent_id,))]
    first_fqn = rows[0][3] or rows[0][2] if rows else agent.fqn
    # A bare registry may have held its times as text.
    return [
        {
            "time": when if isinstance(when, str) else iso_time(when),
            "agent_id": agent.agent_id,
            "kinds": kinds.split(),
            "fqn": fqn,
            "old_fqn": old_fqn,
            "confidence": confidence,
            "cause": cause,
        }
        for when, kinds, fqn, old_fqn, confidence, cause in [
            (agent.created_at, "created", first_fqn, None, None, None),
            *rows,
        ]
    ]


def links(db: sqlite3.Connection, agent_id: str) -> list[Link]:
    """The links that can still be undone, the latest first."""
    query = "SELECT entry_id, time, fqn, before FROM history WHERE agent_id = ? AND before IS NOT NULL ORDER BY 1 DESC"
    return [Link(entry_id, when, fqn, json.loads(old)) for entry_id, when, fqn, old in db.execute(query, (agent_id,))]


def undo_links(db: sqlite3.Connection, agent_id: str, first: Link) -> list[str]:
    """Mark this link and all later ones as undone. Returns the fqns that the agent has had since."""
    query = "UPDATE history SET before = NULL WHERE agent_id = ? AND entry_id >= ? RETURNING fqn"
    return [fqn for (fqn,) in db.execute(query, (agent_id, first.entry_id)).fetchall()]


def follow_new_ids(db: sqlite3.Connection) -> None:
    """After a re-keying, have each link's record name the agent whose row it is."""
    db.execute("UPDATE history SET before = json_set(before, '$.agent_id', agent_id) WHERE before IS NOT NULL")


def latest(db: sqlite3.Connection) -> list[tuple[str, float, str, str]]:
    """Each agent's last entry, as its id, the time, the cause and the kinds."""
    rows = db.execute("SELECT agent_id, time, cause, kinds, max(entry_id) FROM history GROUP BY agent_id")
    return [tuple(row)[:4] for row in rows]


def pass_times(db: sqlite3.Connection) -> list[float]:
    """When the first scan was, and each pass that has left an entry, in order."""
    query = "SELECT time FROM history UNION SELECT min(created_at) FROM agents ORDER BY 1"
    return [when for (when,) in db.execute(query) if when is not None]
