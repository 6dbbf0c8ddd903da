"""Two ids that are one agent. The younger becomes an alias: it keeps its folder, and lends its memory until undone."""

import sqlite3

from remora.registry import catalogue
from remora.registry.tables import Merge, agents, aliases, memories


def merge(db: sqlite3.Connection, alias_id: str, agent_id: str) -> None:
    """Make `alias_id` another name of `agent_id`, within the caller's transaction."""
    said = memories.said_by(db, alias_id)
    memories.absorb(db, agent_id, said)
    (alias,) = agents.with_ids(db, [alias_id])
    brought: dict[str, object] = {"memories": said, "fqn": alias.fqn}
    for table in catalogue.TABLES:
        move = f"UPDATE OR IGNORE {table.name} SET agent_id = ? WHERE agent_id = ?"
        if table.merge is Merge.LENT:
            rows = db.execute(f"{move} AND {table.lent_where} RETURNING {table.key}", (agent_id, alias_id)).fetchall()
            brought[table.name] = [key for (key,) in rows]
        elif table.merge is Merge.MOVED:
            db.execute(move, (agent_id, alias_id))
    agents.hand_over_children(db, alias_id, agent_id)
    agents.mark_unfinished(db, [agent_id])
    agents.delete(db, alias_id)
    aliases.add(db, alias_id, agent_id, brought)


def undo(db: sqlite3.Connection, alias_id: str) -> None:
    """Give an alias its memory back. The caller has stored it as an agent again."""
    agent_id, brought = aliases.pop(db, alias_id)
    agents.unretire(db, [alias_id])
    for table in catalogue.TABLES:
        if table.merge is Merge.LENT:
            move = f"UPDATE {table.name} SET agent_id = ? WHERE {table.key} = ?"
            db.executemany(move, ((alias_id, key) for key in brought.get(table.name, ())))
    memories.give_up(db, agent_id, brought.get("memories", {}))
    memories.absorb(db, alias_id, brought.get("memories", {}))
