"""What roles found. A verdict belongs to one version of the code, so it goes and comes back with that version."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table, agents
from remora.registry.tables.agents import Agent
from remora.registry.tables.inbox import OWN_CODE
from remora.registry.tables.meta import get_meta, set_meta

TABLES = (Table("verdicts", Merge.DROPPED, Rekey.WITH_MEMORY, Forget.DELETED, Backup.REPLACED),)

_VERSIONS_KEPT = 16


def record(
    db: sqlite3.Connection,
    role: str,
    agent_id: str,
    code_hash: str,
    findings: Sequence[tuple[str, int]],
    handled_fqn: str | None,
) -> None:
    """Store each finding's message, and its line counted from the agent's first. The caller holds the transaction."""
    db.execute(
        "INSERT OR REPLACE INTO verdicts (agent_id, role, hash, findings, handled_fqn) VALUES (?1, ?2, ?3, ?4, "
        "coalesce(?5, (SELECT handled_fqn FROM verdicts WHERE agent_id = ?1 AND role = ?2 AND hash = ?3)))",
        (agent_id, role, code_hash, json.dumps(findings), handled_fqn),
    )
    db.execute(
        "DELETE FROM verdicts WHERE verdict_id IN "
        "(SELECT verdict_id FROM verdicts WHERE agent_id = ? AND role = ? ORDER BY 1 DESC LIMIT -1 OFFSET ?)",
        (agent_id, role, _VERSIONS_KEPT),
    )
    touch(db)


def has_handled(db: sqlite3.Connection, role: str, agent: Agent) -> bool:
    query = "SELECT 1 FROM verdicts WHERE agent_id = ? AND role = ? AND hash = ? AND handled_fqn = ?"
    return db.execute(query, (agent.agent_id, role, agent.hash, agent.fqn)).fetchone() is not None


def standing(db: sqlite3.Connection) -> Iterator[tuple[Agent, str, str, int]]:
    """The agent, role, message and line of each finding. While a save awaits its turn, the last verdict stands."""
    for agent_id, role in db.execute("SELECT DISTINCT agent_id, role FROM verdicts WHERE findings != '[]'").fetchall():
        agent = agents.get_agent(db, agent_id)
        if agent is None or agent.status != "active":
            continue
        row = db.execute(
            "SELECT findings FROM verdicts WHERE agent_id = ?1 AND role = ?2 AND (hash = ?3 OR EXISTS "
            "(SELECT 1 FROM inbox WHERE agent_id = ?1 AND topic = ?4 AND json_extract(event, '$.cause') = 'save')) "
            "ORDER BY hash = ?3 DESC, verdict_id DESC",
            (agent_id, role, agent.hash, OWN_CODE),
        ).fetchone()
        for message, offset in json.loads(row[0]) if row else ():
            yield agent, role, message, max(1, agent.start_line + offset)


def touch(db: sqlite3.Connection) -> None:
    set_meta(db, "verdicts", os.urandom(8).hex())


def stamp(db: sqlite3.Connection) -> str | None:
    """Differs once the standing findings may have changed without an event."""
    return get_meta(db, "verdicts")
