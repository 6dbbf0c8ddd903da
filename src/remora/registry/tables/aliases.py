"""Ids that turned out to be another agent's. `registry.merging` makes and undoes them."""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping
from typing import Any

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (Table("aliases", Merge.LENT, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED, key="alias_id"),)


def aliases_of(db: sqlite3.Connection, agent_id: str) -> list[str]:
    return [alias for (alias,) in db.execute("SELECT alias_id FROM aliases WHERE agent_id = ?", (agent_id,))]


def targets(db: sqlite3.Connection) -> dict[str, str]:
    """Each alias, with the id of its agent."""
    return dict(db.execute("SELECT alias_id, agent_id FROM aliases").fetchall())


def add(db: sqlite3.Connection, alias_id: str, agent_id: str, brought: Mapping[str, object] | None = None) -> None:
    """`brought` is what undoing it must give back. Nothing is added for an agent that does not exist."""
    db.execute(
        "INSERT INTO aliases SELECT ?, agent_id, ?, ? FROM agents WHERE agent_id = ?",
        (alias_id, time.time(), json.dumps(brought or {}), agent_id),
    )


def pop(db: sqlite3.Connection, alias_id: str) -> tuple[str, dict[str, Any]]:
    """Delete an alias. Returns its agent's id, and what it had brought."""
    query = "DELETE FROM aliases WHERE alias_id = ? RETURNING agent_id, brought"
    ((agent_id, brought),) = db.execute(query, (alias_id,)).fetchall()
    return agent_id, json.loads(brought)


def remove(db: sqlite3.Connection, alias_ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM aliases WHERE alias_id = ?", zip(alias_ids))


def displaced_from(db: sqlite3.Connection, agent_id: str, fqn: str) -> str | None:
    """The alias whose code at `fqn` this agent took over, if there is one."""
    query = (
        "SELECT alias_id FROM aliases WHERE agent_id = ? AND json_extract(brought, '$.fqn') = ? ORDER BY merged_at DESC"
    )
    row = db.execute(query, (agent_id, fqn)).fetchone()
    return row[0] if row else None
