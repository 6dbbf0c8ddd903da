"""Giving agents other ids, in every table. Two agents may swap ids."""

import json
import re
import sqlite3
from collections.abc import Mapping, Sequence

from remora.registry import catalogue
from remora.registry.tables import (
    Rekey,
    Table,
    agents,
    aliases,
    broken_call_store,
    history,
    lookup,
    memories,
    sources,
)

_DERIVED_ID = re.compile(r"\b[0-9a-f]{16}\b")
_ASIDE = "/"
"""Put before an id while its rows move, so that swapped ids do not collide. No id holds a slash."""


def rekey(db: sqlite3.Connection, code: Mapping[str, str], memory: Mapping[str, str], staying: set[str]) -> None:
    """Within the caller's transaction. Both mappings lead from an old id to a new one.

    `code` says where each agent's code goes, and `memory` whose memory goes along. The old ids in `staying` keep their
    rows, for the caller to orphan.
    """
    tables = catalogue.TABLES
    said = {new: memories.said_by(db, old) for old, new in memory.items()}
    db.execute("PRAGMA defer_foreign_keys = ON")
    aliases.remove(db, code.values())
    agents.unretire(db, code.values())
    lookup.unindex_orphans(db, code.values())

    _move_code(db, [table.name for table in tables if table.rekey is Rekey.WITH_CODE], code, staying)
    for table in tables:
        if table.rekey in (Rekey.DROPPED, Rekey.COMBINED):
            db.executemany(f"DELETE FROM {table.name} WHERE agent_id = ?", zip(memory))
        elif table.rekey is Rekey.WITH_MEMORY:
            _rename(db, table.name, memory)
    for agent_id, held in said.items():
        memories.absorb(db, agent_id, held)
    _rewrite_mentions(db, tables, memory)
    broken_call_store.rekey(db, lambda basis: _renamed(basis, code))


def _move_code(db: sqlite3.Connection, tables: Sequence[str], code: Mapping[str, str], staying: set[str]) -> None:
    """An orphan that holds a new id already is overwritten, and keeps its memory. Deleting a row would lose that."""
    each_old = "agent_id IN (SELECT key FROM json_each(?))"
    rows = {
        name: db.execute(f"SELECT * FROM {name} WHERE {each_old}", (json.dumps(code),)).fetchall() for name in tables
    }
    released = sources.own_copies(db, code.values())
    vacated = code.keys() - {*code.values()} - staying
    for table in tables:
        for row in rows[table]:
            values = dict(row) | {"agent_id": code[row["agent_id"]]}
            changes = ", ".join(f"{column} = excluded.{column}" for column in values)
            db.execute(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))}) ON CONFLICT DO UPDATE SET {changes}",
                tuple(values.values()),
            )
        if table != "agents":
            db.executemany(f"DELETE FROM {table} WHERE agent_id = ?", zip(vacated))
    agents.rekey(db, code, vacated, staying)
    sources.release(db, released)


def _rename(db: sqlite3.Connection, table: str, ids: Mapping[str, str]) -> None:
    """Move rows to new ids. A row that arrives replaces one that it collides with, such as the same subscription."""
    held = {agent_id for (agent_id,) in db.execute(f"SELECT DISTINCT agent_id FROM {table}")} & ids.keys()
    db.executemany(f"UPDATE {table} SET agent_id = ? WHERE agent_id = ?", ((_ASIDE + old, old) for old in held))
    rows = ((ids[old], _ASIDE + old) for old in held)
    db.executemany(f"UPDATE OR REPLACE {table} SET agent_id = ? WHERE agent_id = ?", rows)


def _rewrite_mentions(db: sqlite3.Connection, tables: Sequence[Table], ids: Mapping[str, str]) -> None:
    """Replace old ids in stored text. An alias is not enough, since other code may have taken the old id."""
    db.create_function("renamed", 1, lambda text: text and _renamed(text, ids))
    for table in tables:
        for column in table.mentions:
            rewrite = f"SET {column} = renamed({column}) WHERE {column} != renamed({column})"
            db.execute(f"UPDATE OR IGNORE {table.name} {rewrite}")
    history.follow_new_ids(db)


def _renamed(text: str, ids: Mapping[str, str]) -> str:
    return _DERIVED_ID.sub(lambda found: ids.get(found[0], found[0]), text)
