"""Giving agents other ids. Ids may change places, since each clone derives its own from the names that it first saw."""

import json
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from remora.backends.matching import Move
from remora.base.sqlite import transaction
from remora.folders.paths import STATE_FILE, get_agent_dir
from remora.links import recorder
from remora.reconcile.commit import orphan
from remora.registry.tables import agents, memories, sources

_CODE = ("agents", "agent_code", "problems", "births")
"""The tables that describe the code. Every other that has an `agent_id` holds the agent's memory."""
_REBUILT = ("memories", "orphan_keys", "shared_ids", "unfinished", "retired_ids")
_MENTIONS = {
    "inbox": ("event", "topic"),
    "events": ("body",),
    "history": ("before",),
    "turns": ("seen",),
    "memories": ("connections",),
    "problems": ("former_id",),
    "subscriptions": ("pattern",),
    "subscription_keys": ("key",),
}
_DERIVED_ID = re.compile(r"\b[0-9a-f]{16}\b")
_ALIAS = "INSERT INTO aliases (alias_id, agent_id, merged_at) SELECT ?1, agent_id, ?3 FROM agents WHERE agent_id = ?2"
_ASIDE = "/"
"""No id has this in it."""


def adopt(db: sqlite3.Connection, moves: Sequence[Move]) -> None:
    """Within the caller's transaction, and under the pass lock. `move_folders` and a provision must follow."""
    code = {move.old_id: move.new_id for move in moves}
    memory = {move.old_id: move.new_id for move in moves if move.takes_memory}
    arrivals = set(code.values())
    left = {old: sources.of_agent(db, old) for old in code if old not in memory and old not in arrivals}
    said = {new: memories.recall(db, old) for old, new in memory.items()}
    db.execute("PRAGMA defer_foreign_keys = ON")
    for table, column in (("aliases", "alias_id"), ("retired_ids", "agent_id"), ("orphan_keys", "agent_id")):
        db.executemany(f"DELETE FROM {table} WHERE {column} = ?", zip(arrivals))
    _move_code(db, code, set(left))
    for table in _REBUILT:
        db.executemany(f"DELETE FROM {table} WHERE agent_id = ?", zip(memory))
    for table in _memory_tables(db):
        _rename(db, table, memory)
    for agent_id, held in said.items():
        memories.absorb(db, agent_id, {key: held[key] for key in ("chat_history", "connections")})
    _rewrite_mentions(db, memory)
    _rekey_problems(db, code)
    orphan(db, left)
    gone = [move for move in moves if move.takes_memory and move.old_id not in arrivals]
    db.executemany("INSERT OR IGNORE INTO retired_ids VALUES (?)", ((move.old_id,) for move in gone))
    db.executemany(_ALIAS, ((move.old_id, move.new_id, time.time()) for move in gone if move.leaves_alias))
    agents.mark_unfinished(db, arrivals)
    db.executemany("INSERT INTO folder_moves (old_id, new_id) VALUES (?, ?)", memory.items())


def _move_code(db: sqlite3.Connection, code: Mapping[str, str], staying: set[str]) -> None:
    """An orphan that holds a new id already is overwritten, and keeps its memory. Deleting a row would lose that."""
    each_old = "agent_id IN (SELECT key FROM json_each(?))", (json.dumps(code),)
    rows = {table: db.execute(f"SELECT * FROM {table} WHERE {each_old[0]}", each_old[1]).fetchall() for table in _CODE}
    query = "SELECT source_digest FROM agent_code WHERE agent_id IN (SELECT value FROM json_each(?))"
    released = [digest for (digest,) in db.execute(query, each_old[1])]
    vacated = code.keys() - {*code.values()} - staying
    for table in _CODE:
        for row in rows[table]:
            values = dict(row) | {"agent_id": code[row["agent_id"]]}
            changes = ", ".join(f"{column} = excluded.{column}" for column in values)
            db.execute(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))}) ON CONFLICT DO UPDATE SET {changes}",
                tuple(values.values()),
            )
        if table != "agents":
            db.executemany(f"DELETE FROM {table} WHERE agent_id = ?", zip(vacated))
    # Deleting a row under its own id would take along the memory that has yet to move.
    db.executemany(f"UPDATE agents SET agent_id = '{_ASIDE}' || agent_id WHERE agent_id = ?", zip(vacated))
    db.execute(f"DELETE FROM agents WHERE agent_id >= '{_ASIDE}' AND agent_id < '0'")
    children = db.execute("SELECT agent_id, parent_id, status FROM agents WHERE parent_id IS NOT NULL").fetchall()
    moved = [
        (code[parent], child)
        for child, parent, status in children
        if parent in code and (status == "active" or parent not in staying)
    ]
    db.executemany("UPDATE agents SET parent_id = ? WHERE agent_id = ?", moved)
    agents.mark_unfinished(db, (child for _, child in moved))
    sources.release(db, released)


def _memory_tables(db: sqlite3.Connection) -> list[str]:
    query = (
        "SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns "
        "WHERE tables.type = 'table' AND columns.name = 'agent_id'"
    )
    return [name for (name,) in db.execute(query).fetchall() if name not in _CODE + _REBUILT]


def _rename(db: sqlite3.Connection, table: str, ids: Mapping[str, str]) -> None:
    """Of two rows that may not both be an agent's, such as the same subscription, the newer holder's stays."""
    held = {agent_id for (agent_id,) in db.execute(f"SELECT DISTINCT agent_id FROM {table}")} & ids.keys()
    db.executemany(f"UPDATE {table} SET agent_id = ? WHERE agent_id = ?", ((_ASIDE + old, old) for old in held))
    rows = ((ids[old], _ASIDE + old) for old in held)
    db.executemany(f"UPDATE OR REPLACE {table} SET agent_id = ? WHERE agent_id = ?", rows)


def _rewrite_mentions(db: sqlite3.Connection, ids: Mapping[str, str]) -> None:
    """An alias cannot stand in for an id that other code has taken, nor wherever ids are simply compared."""
    db.create_function("renamed", 1, lambda text: text and _renamed(text, ids))
    for table, columns in _MENTIONS.items():
        for column in columns:
            db.execute(f"UPDATE OR IGNORE {table} SET {column} = renamed({column}) WHERE {column} != renamed({column})")
    db.execute("UPDATE history SET before = json_set(before, '$.agent_id', agent_id) WHERE before IS NOT NULL")


def _rekey_problems(db: sqlite3.Connection, ids: Mapping[str, str]) -> None:
    """Or the problems that were there from the start would come back as new."""
    bases = {key: _renamed(basis, ids) for key, basis in db.execute("SELECT key, basis FROM problems")}
    changed = [(key, new, basis) for key, basis in bases.items() if (new := recorder.key_of(basis)) != key]
    db.executemany("UPDATE problems SET basis = ? WHERE key = ?", ((basis, key) for key, _, basis in changed))
    for table in ("problems", "baseline"):
        rename = f"UPDATE OR REPLACE {table} SET key = ? WHERE key = ?"
        db.executemany(rename, ((_ASIDE + key, key) for key, _, _ in changed))
        db.executemany(rename, ((new, _ASIDE + key) for key, new, _ in changed))


def _renamed(text: str, ids: Mapping[str, str]) -> str:
    return _DERIVED_ID.sub(lambda found: ids.get(found[0], found[0]), text)


def move_folders(db: sqlite3.Connection, state_dir: Path) -> None:
    """Make folders follow their memory, under the pass lock. Whoever comes next finishes this if it is cut short."""
    aside = state_dir / "moving"
    for (old_id,) in db.execute("SELECT old_id FROM folder_moves WHERE NOT is_aside").fetchall():
        aside.mkdir(exist_ok=True)
        if (folder := get_agent_dir(state_dir, old_id)).is_dir() and not (aside / old_id).exists():
            folder.rename(aside / old_id)
    db.execute("UPDATE folder_moves SET is_aside = 1")
    for old_id, new_id in db.execute("SELECT old_id, new_id FROM folder_moves").fetchall():
        if (source := aside / old_id).is_dir():
            target = get_agent_dir(state_dir, new_id)
            if target.is_dir() and _holds_files(source) and _holds_files(target):
                # An alias's folder is backed up and removed with its agent. Other code may have the old id itself.
                alias = f"{old_id}-was-{os.urandom(4).hex()}"
                db.execute(_ALIAS, (alias, new_id, time.time()))
                target = get_agent_dir(state_dir, alias)
            _move_in(source, target)
    with transaction(db):
        moved = "SELECT agent_id FROM folder_moves JOIN agents ON agent_id IN (old_id, new_id)"
        agents.mark_unfinished(db, [agent_id for (agent_id,) in db.execute(moved)])
        db.execute("DELETE FROM folder_moves")
    if aside.is_dir() and not os.listdir(aside):
        aside.rmdir()


def _move_in(source: Path, target: Path) -> None:
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        source.rename(target)
    elif _holds_files(source):
        shutil.rmtree(target)
        source.rename(target)
    else:
        shutil.rmtree(source)


def _holds_files(folder: Path) -> bool:
    return any(path.name != STATE_FILE and path.lstat().st_size for path in folder.iterdir())
