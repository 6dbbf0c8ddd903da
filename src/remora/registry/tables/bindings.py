"""Where each agent once was and with what code, and the places that a user has said are not its own."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence

from remora.identity import Known
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    Table("bindings", Merge.MOVED, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED),
    Table("kept_apart", Merge.DROPPED, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED),
)
_EDITS_REMEMBERED = 32
"""How many past versions are kept for each fqn, besides those that a branch may bring back."""
_VERSIONS_PER_AGENT = 256
"""The same over all the names that one agent has had."""


def remember(db: sqlite3.Connection, left: Sequence[Known], head: str | None, *, by_git: bool) -> None:
    """Record the places and code that these agents have just left."""
    now = time.time()
    db.executemany(
        "INSERT INTO bindings VALUES (?1, ?2, ?3, ?4, ?5, "
        "(SELECT ?6 WHERE NOT EXISTS (SELECT 1 FROM bindings WHERE (fqn = ?1 OR agent_id = ?3) AND first_after = ?6))) "
        "ON CONFLICT (fqn, hash) DO UPDATE SET agent_id = ?3, left_at = ?4, by_git = (by_git AND agent_id = ?3) OR ?5, "
        "first_after = coalesce(excluded.first_after, first_after)",
        ((old.fqn, old.hash, old.agent_id, now, by_git, head) for old in left),
    )
    for column, kept in (("fqn", _EDITS_REMEMBERED), ("agent_id", _VERSIONS_PER_AGENT)):
        crowded = db.execute(
            f"SELECT value FROM json_each(?) WHERE (SELECT count(*) FROM bindings WHERE {column} = value) > ?",
            (json.dumps([getattr(old, column) for old in left]), kept),
        ).fetchall()
        db.executemany(
            f"DELETE FROM bindings WHERE (fqn, hash) IN (SELECT fqn, hash FROM bindings WHERE {column} = ? "
            f"AND NOT by_git AND first_after IS NULL ORDER BY left_at DESC LIMIT -1 OFFSET {kept})",
            crowded,
        )


def dictate(db: sqlite3.Connection, agent_id: str, fqn: str, code_hash: str) -> None:
    """Record that a user gave this code to this agent. It is marked `by_git`, since those are never pruned."""
    db.execute("DELETE FROM kept_apart WHERE agent_id = ? AND fqn = ?", (agent_id, fqn))
    db.execute(
        "INSERT OR REPLACE INTO bindings (agent_id, fqn, hash, left_at, by_git) VALUES (?, ?, ?, ?, 1)",
        (agent_id, fqn, code_hash, time.time()),
    )


def keep_apart(db: sqlite3.Connection, agent_id: str, places: Iterable[str]) -> None:
    """A user has said that these fqns are not this agent's."""
    db.executemany("INSERT OR IGNORE INTO kept_apart VALUES (?, ?)", ((agent_id, fqn) for fqn in places))
    db.execute(
        "DELETE FROM bindings WHERE agent_id = ?1 AND fqn IN (SELECT fqn FROM kept_apart WHERE agent_id = ?1)",
        (agent_id,),
    )


def kept_apart(db: sqlite3.Connection, agent_id: str) -> set[str]:
    """The fqns that this agent must never be matched to."""
    return {fqn for (fqn,) in db.execute("SELECT fqn FROM kept_apart WHERE agent_id = ?", (agent_id,))}


def all_kept_apart(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each as an agent's id and an fqn."""
    return [tuple(row) for row in db.execute("SELECT agent_id, fqn FROM kept_apart")]


def latest_first(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Each binding, as an agent's id, an fqn and a hash."""
    return [tuple(row) for row in db.execute("SELECT agent_id, fqn, hash FROM bindings ORDER BY left_at DESC")]


def holder(db: sqlite3.Connection, fqn: str, code_hash: str) -> str | None:
    """The agent that last left this code at this place."""
    row = db.execute("SELECT agent_id FROM bindings WHERE fqn = ? AND hash = ?", (fqn, code_hash)).fetchone()
    return row[0] if row else None


def last_at(db: sqlite3.Connection, fqn: str) -> str | None:
    """The agent that last left this place, or was orphaned there."""
    row = db.execute(
        "SELECT agent_id, left_at FROM bindings WHERE fqn = ?1 UNION ALL "
        "SELECT agent_id, updated_at FROM agents WHERE fqn = ?1 AND status = 'orphaned' ORDER BY 2 DESC LIMIT 1",
        (fqn,),
    ).fetchone()
    return row[0] if row else None


def earlier_places(db: sqlite3.Connection, fqn: str) -> list[str]:
    """The other fqns that the agent which is now at this one has had."""
    rows = db.execute(
        "SELECT DISTINCT b.fqn FROM agents a CROSS JOIN bindings b USING (agent_id) "
        "WHERE a.fqn = ?1 AND status = 'active' AND b.fqn != ?1",
        (fqn,),
    )
    return [each for (each,) in rows]


def was_taken_by_git(db: sqlite3.Connection, agent_id: str, since: float) -> bool:
    """Whether git has, since then, taken away the very code that the agent has now."""
    query = (
        "SELECT 1 FROM agents JOIN bindings USING (agent_id, fqn, hash) "
        "WHERE agent_id = ? AND status = 'active' AND by_git AND left_at > ?"
    )
    return db.execute(query, (agent_id, since)).fetchone() is not None
