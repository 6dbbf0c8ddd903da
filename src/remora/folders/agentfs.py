"""An agent's `workspace.db`, in the AgentFS format: an overlay on the project, a key-value store and tool calls.

The tables are those of github.com/tursodatabase/agentfs, with the columns that its Python SDK adds, in the SDK's order.
Each function opens the file and closes it again, and a rollback journal leaves nothing beside it.
"""

import json
import os
import sqlite3
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.folders.creation import create
from remora.folders.paths import get_agent_workspace_path

_CHUNK_BYTES = 4096
_ROOT = 1
_FOLDER = stat.S_IFDIR | 0o755
_CALLS_KEPT = 200
_LONGEST_FIELD = 8000
_CALL_COLUMNS = "name, parameters, result, error, status, started_at, completed_at, duration_ms"

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS fs_config (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS fs_inode (
    ino INTEGER PRIMARY KEY AUTOINCREMENT, mode INTEGER NOT NULL, nlink INTEGER NOT NULL DEFAULT 0,
    uid INTEGER NOT NULL DEFAULT 0, gid INTEGER NOT NULL DEFAULT 0, size INTEGER NOT NULL DEFAULT 0,
    atime INTEGER NOT NULL, mtime INTEGER NOT NULL, ctime INTEGER NOT NULL, rdev INTEGER NOT NULL DEFAULT 0,
    atime_nsec INTEGER NOT NULL DEFAULT 0, mtime_nsec INTEGER NOT NULL DEFAULT 0, ctime_nsec INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS fs_dentry (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, parent_ino INTEGER NOT NULL, ino INTEGER NOT NULL,
    UNIQUE(parent_ino, name)
);
CREATE INDEX IF NOT EXISTS idx_fs_dentry_parent ON fs_dentry(parent_ino, name);
CREATE TABLE IF NOT EXISTS fs_data (
    ino INTEGER NOT NULL, chunk_index INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (ino, chunk_index)
);
CREATE TABLE IF NOT EXISTS fs_symlink (ino INTEGER PRIMARY KEY, target TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS fs_whiteout (path TEXT PRIMARY KEY, parent_path TEXT NOT NULL, created_at INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS idx_fs_whiteout_parent ON fs_whiteout(parent_path);
CREATE TABLE IF NOT EXISTS fs_origin (delta_ino INTEGER PRIMARY KEY, base_ino INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS kv_store (
    key TEXT PRIMARY KEY, value TEXT NOT NULL,
    created_at INTEGER DEFAULT (unixepoch()), updated_at INTEGER DEFAULT (unixepoch())
);
CREATE INDEX IF NOT EXISTS idx_kv_store_created_at ON kv_store(created_at);
CREATE TABLE IF NOT EXISTS tool_calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, parameters TEXT, result TEXT, error TEXT,
    status TEXT NOT NULL DEFAULT 'pending', started_at INTEGER NOT NULL, completed_at INTEGER, duration_ms INTEGER
);
CREATE INDEX IF NOT EXISTS idx_tool_calls_name ON tool_calls(name);
CREATE INDEX IF NOT EXISTS idx_tool_calls_started_at ON tool_calls(started_at);
CREATE TABLE IF NOT EXISTS remora_turns (turn_id TEXT NOT NULL, call_id INTEGER);
INSERT OR IGNORE INTO fs_config VALUES ('chunk_size', '{_CHUNK_BYTES}');
INSERT OR IGNORE INTO fs_inode (ino, mode, nlink, atime, mtime, ctime)
    SELECT {_ROOT}, {_FOLDER}, 1, now, now, now FROM (SELECT strftime('%s') AS now)
"""
"""`remora_turns` is an extension: a row for each of a turn's calls, and one with no call if it set the store."""


class Copy(NamedTuple):
    """A project's file as the agent would have it."""

    data: bytes
    origin: os.stat_result


def read_store(state_dir: Path, agent_id: str) -> dict[str, Any]:
    path = get_agent_workspace_path(state_dir, agent_id)
    if _is_blank(path):
        return {}
    with _opened(path) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'kv_store'").fetchone():
            return {}
        return {key: json.loads(value) for key, value in db.execute("SELECT key, value FROM kv_store")}


def record_turn(
    state_dir: Path, agent_id: str, turn_id: str, store: dict[str, Any] | None, tool_calls: Sequence[Mapping[str, Any]]
) -> None:
    """Write a turn's tool calls, and its key-value store if it has one, to the agent's workspace.

    A turn that is recorded again adds only the calls that are new, and does not set the store a second time.
    """
    if store is None and not tool_calls:
        return
    with _changing(get_agent_workspace_path(state_dir, agent_id)) as db:
        earlier = [
            call_id for (call_id,) in db.execute("SELECT call_id FROM remora_turns WHERE turn_id = ?", [turn_id])
        ]
        query = f"SELECT {_CALL_COLUMNS} FROM tool_calls JOIN remora_turns ON id = call_id WHERE turn_id = ?"
        recorded = set(db.execute(query, [turn_id]))
        added = [
            db.execute(f"INSERT INTO tool_calls ({_CALL_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            for row in map(_call_row, tool_calls[-_CALLS_KEPT:])
            if row not in recorded
        ]
        if store is not None and None not in earlier:
            _set_store(db, store)
            added.append(None)
        db.executemany("INSERT INTO remora_turns VALUES (?, ?)", ((turn_id, call_id) for call_id in added))
        # The spec never deletes a call, but every agent has a workspace, and none may grow without end.
        for table in ("tool_calls", "remora_turns"):
            newest = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT {_CALLS_KEPT}"
            db.execute(f"DELETE FROM {table} WHERE rowid NOT IN ({newest})")


def set_files(state_dir: Path, agent_id: str, files: Mapping[str, Copy]) -> None:
    """Make these the only files in which the overlay differs from the project."""
    path = get_agent_workspace_path(state_dir, agent_id)
    if not files and _is_blank(path):
        return
    with _changing(path) as db:
        for table in ("fs_dentry", "fs_data", "fs_symlink", "fs_origin", f"fs_inode WHERE ino != {_ROOT}"):
            db.execute(f"DELETE FROM {table}")
        size = int(db.execute("SELECT value FROM fs_config WHERE key = 'chunk_size'").fetchone()[0])
        for file_path, (data, origin) in files.items():
            *folders, name = file_path.split("/")
            parent = _ROOT
            for folder in folders:
                parent = _entry(db, parent, folder, _FOLDER, 0)
            inode = _entry(db, parent, name, origin.st_mode, len(data))
            chunks = ((inode, start // size, data[start : start + size]) for start in range(0, len(data), size))
            db.executemany("INSERT INTO fs_data VALUES (?, ?, ?)", chunks)
            db.execute("INSERT INTO fs_origin VALUES (?, ?)", (inode, origin.st_ino % 2**63))


def _entry(db: sqlite3.Connection, parent: int, name: str, mode: int, size: int) -> int:
    """The inode of this name, which is made if need be."""
    if row := db.execute("SELECT ino FROM fs_dentry WHERE parent_ino = ? AND name = ?", (parent, name)).fetchone():
        return int(row[0])
    query = "INSERT INTO fs_inode (mode, nlink, size, atime, mtime, ctime) VALUES (?1, 1, ?2, ?3, ?3, ?3) RETURNING ino"
    ((inode,),) = db.execute(query, (mode, size, int(time.time()))).fetchall()
    db.execute("INSERT INTO fs_dentry (name, parent_ino, ino) VALUES (?, ?, ?)", (name, parent, inode))
    return int(inode)


def _set_store(db: sqlite3.Connection, store: dict[str, Any]) -> None:
    rows = {_storable(str(key)): json.dumps(value) for key, value in store.items()}
    keys = {key for (key,) in db.execute("SELECT key FROM kv_store")}
    db.executemany("DELETE FROM kv_store WHERE key = ?", zip(keys - rows.keys()))
    db.executemany(
        "INSERT INTO kv_store VALUES (?1, ?2, ?3, ?3) ON CONFLICT (key) DO UPDATE SET value = ?2, updated_at = ?3 "
        "WHERE value != ?2",
        ((key, value, int(time.time())) for key, value in rows.items()),
    )


def _call_row(call: Mapping[str, Any]) -> tuple[object, ...]:
    """The spec has times in whole seconds, and the duration as their difference."""
    error, start, end = call.get("error"), int(call["started_at"]), int(call["completed_at"])
    outcome = (
        (None, _storable(_cut(error)), "error") if error else (json.dumps(_cut(call.get("result"))), None, "success")
    )
    arguments = call["arguments"]
    arguments = (
        {key: _cut(value) for key, value in arguments.items()} if isinstance(arguments, dict) else _cut(arguments)
    )
    return _storable(_cut(call["name"])), json.dumps(arguments), *outcome, start, end, (end - start) * 1000


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value)
    return value if len(text) <= _LONGEST_FIELD else text[:_LONGEST_FIELD] + "…"


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _is_blank(path: Path) -> bool:
    return not path.is_file() or not path.stat().st_size


@contextmanager
def _changing(path: Path) -> Iterator[sqlite3.Connection]:
    create(os.fspath(path.parent))
    with _opened(path) as db, transaction(db):
        for statement in _SCHEMA.split(";"):
            db.execute(statement)
        yield db


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as db:
            yield db
    except (sqlite3.Error, json.JSONDecodeError) as error:
        raise RemoraError(
            f"The workspace {path} could not be used ({error}). Check that its disk has room and that no other program "
            "has it open. If it is damaged, delete it: only its stored keys and tool calls are lost."
        ) from error
