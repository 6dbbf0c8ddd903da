"""Two ids that are one agent. The younger becomes an alias: it keeps its folder, and lends its memory until undone."""

import json
import sqlite3
import time

from remora.registry.tables import agents, memories

_FOLLOWING = {
    "subscriptions": ("subscription_id", "1"),
    "inbox": ("inbox_id", "topic IS NULL"),
    "proposals": ("proposal_id", "1"),
    "aliases": ("alias_id", "1"),
}
"""The tables whose rows go with an alias and come back with it: their keys, and which of their rows."""


def merge(db: sqlite3.Connection, alias_id: str, agent_id: str) -> None:
    """Make `alias_id` another name of `agent_id`, within the caller's transaction."""
    held = memories.recall(db, alias_id)
    said = {key: held[key] for key in ("chat_history", "connections")}
    memories.absorb(db, agent_id, said)
    (fqn,) = db.execute("SELECT fqn FROM agents WHERE agent_id = ?", (alias_id,)).fetchone()
    brought: dict[str, object] = {"memories": said, "fqn": fqn}
    for table, (key, which) in _FOLLOWING.items():
        move = f"UPDATE OR IGNORE {table} SET agent_id = ? WHERE agent_id = ? AND {which} RETURNING {key}"
        brought[table] = [row[0] for row in db.execute(move, (agent_id, alias_id)).fetchall()]
    db.execute("UPDATE bindings SET agent_id = ? WHERE agent_id = ?", (agent_id, alias_id))
    children = db.execute(
        "UPDATE agents SET parent_id = ?1 WHERE parent_id = ?2 AND agent_id != ?1 "
        "AND file_path = (SELECT file_path FROM agents WHERE agent_id = ?2) RETURNING agent_id",
        (agent_id, alias_id),
    ).fetchall()
    agents.mark_unfinished(db, [agent_id, *(child for (child,) in children)])
    agents.delete(db, alias_id)
    db.execute("INSERT INTO aliases VALUES (?, ?, ?, ?)", (alias_id, agent_id, time.time(), json.dumps(brought)))


def undo(db: sqlite3.Connection, alias_id: str) -> None:
    """Give an alias its memory back. The caller has stored it as an agent again."""
    query = "DELETE FROM aliases WHERE alias_id = ? RETURNING agent_id, brought"
    ((agent_id, record),) = db.execute(query, (alias_id,)).fetchall()
    brought = json.loads(record)
    db.execute("DELETE FROM retired_ids WHERE agent_id = ?", (alias_id,))
    for table, (key, _) in _FOLLOWING.items():
        move = f"UPDATE {table} SET agent_id = ? WHERE {key} = ?"
        db.executemany(move, ((alias_id, each) for each in brought.get(table, ())))
    memories.give_up(db, agent_id, brought.get("memories", {}))
    memories.absorb(db, alias_id, brought.get("memories", {}))


def displaced_from(db: sqlite3.Connection, agent_id: str, fqn: str) -> str | None:
    """The alias whose code at `fqn` this agent took over, if there is one."""
    query = (
        "SELECT alias_id FROM aliases WHERE agent_id = ? AND json_extract(brought, '$.fqn') = ? ORDER BY merged_at DESC"
    )
    row = db.execute(query, (agent_id, fqn)).fetchone()
    return row[0] if row else None


def kept_apart(db: sqlite3.Connection, agent_id: str) -> set[str]:
    """The fqns that this agent must never be matched to."""
    return {fqn for (fqn,) in db.execute("SELECT fqn FROM kept_apart WHERE agent_id = ?", (agent_id,))}
