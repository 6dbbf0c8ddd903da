"""The calls and imports that provably fail, in the table `problems`, and the baseline that hides old ones."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import NamedTuple

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    Table("problems", Merge.DROPPED, Rekey.WITH_CODE, Forget.DELETED, Backup.REPLACED, mentions=("former_id",)),
    Table("baseline", backup=Backup.REPLACED),
)
_AMONG = "IN (SELECT value FROM json_each(?))"


class Row(NamedTuple):
    key: str
    """The hash of `basis`."""
    agent_id: str
    path: str
    line: int
    message: str
    target_path: str
    name: str
    once_worked: bool
    former_id: str | None
    place: str | None
    doubts: str
    basis: str
    """Tells it from all others by ids and names alone, so that it survives shifts, moves and renames."""


class Standing(NamedTuple):
    """A broken call that is reported, since no other file could make it work."""

    agent_id: str
    fqn: str
    path: str
    line: int
    message: str
    key: str
    target_path: str
    place: str | None
    name: str
    successor: str | None
    """The fqn that the missing definition has now."""


def key_of(basis: str) -> str:
    return sha256(basis.encode()).hexdigest()[:16]


def standing(db: sqlite3.Connection, *, in_baseline: bool) -> list[Standing]:
    """By file and line. Those whose target's file is skipped are left out, since what is stored of it is old."""
    rows = db.execute(
        "SELECT p.agent_id, a.fqn, p.path, line, message, key, target_path, place, p.name, former.fqn FROM problems p "
        "CROSS JOIN agents a USING (agent_id) "
        "LEFT JOIN agents former ON former.agent_id = former_id AND former.status = 'active' "
        "WHERE a.status = 'active' AND NOT is_doubted AND (key IN (SELECT key FROM baseline)) = ? "
        "AND target_path NOT IN (SELECT path FROM skipped) ORDER BY p.path, line, message",
        (in_baseline,),
    )
    return [Standing(*row) for row in rows]


def aimed_at(db: sqlite3.Connection, paths: Iterable[str]) -> set[str]:
    """The files with a broken call whose target is in one of these."""
    query = f"SELECT path FROM problems WHERE target_path {_AMONG}"
    return {path for (path,) in db.execute(query, (json.dumps(list(paths)),))}


def files_among(db: sqlite3.Connection, paths: Iterable[str]) -> set[str]:
    """Those of these files that have a broken call."""
    query = f"SELECT path FROM problems WHERE path {_AMONG}"
    return {path for (path,) in db.execute(query, (json.dumps(list(paths)),))}


def lost_names(db: sqlite3.Connection, path: str) -> set[str]:
    """The names of its own that a file is known to have lost, and the relative imports that a move has broken."""
    query = "SELECT name FROM problems WHERE path = ?1 AND target_path = ?1 AND once_worked"
    return {name for (name,) in db.execute(query, (path,))}


def pop(db: sqlite3.Connection, paths: Iterable[str]) -> list[tuple[str, bool, str]]:
    """Delete those in these files. Returns each one's key, whether it once worked, and its agent's id."""
    query = f"DELETE FROM problems WHERE path {_AMONG} RETURNING key, once_worked, agent_id"
    return [tuple(row) for row in db.execute(query, (json.dumps(list(paths)),))]


def store(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    db.executemany("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)", rows)


def doubts(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Each one's key, its file, and what other files could do to make it work."""
    return [tuple(row) for row in db.execute("SELECT key, path, doubts FROM problems")]


def set_doubted(db: sqlite3.Connection, key: str, is_doubted: bool) -> None:
    db.execute("UPDATE problems SET is_doubted = ? WHERE key = ?", (is_doubted, key))


def set_baseline(db: sqlite3.Connection) -> None:
    """Hide whatever is broken now, and nothing else."""
    db.execute("DELETE FROM baseline")
    db.execute("INSERT INTO baseline SELECT key FROM problems WHERE NOT is_doubted")


def hide_in(db: sqlite3.Connection, paths: Iterable[str]) -> int:
    """Add what is broken in these files to the baseline. Returns how many that were."""
    query = f"INSERT OR IGNORE INTO baseline SELECT key FROM problems WHERE NOT is_doubted AND path {_AMONG}"
    return db.execute(query, (json.dumps(list(paths)),)).rowcount


def unhide(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    db.executemany("DELETE FROM baseline WHERE key = ?", zip(keys))


def forgive(db: sqlite3.Connection, mended: Iterable[tuple[str, str]]) -> None:
    """Take mended calls, each a key and an agent's id, out of the baseline. An orphan's stay, since it may return."""
    query = "DELETE FROM baseline WHERE key = ? AND (SELECT status FROM agents WHERE agent_id = ?) = 'active'"
    db.executemany(query, mended)


def rekey(db: sqlite3.Connection, renamed: Callable[[str], str]) -> None:
    """Follow new ids. Otherwise the baseline would no longer hide what was broken from the start."""
    bases = {key: renamed(basis) for key, basis in db.execute("SELECT key, basis FROM problems")}
    changed = [(key, new, basis) for key, basis in bases.items() if (new := key_of(basis)) != key]
    db.executemany("UPDATE problems SET basis = ? WHERE key = ?", ((basis, key) for key, _, basis in changed))
    for table in ("problems", "baseline"):
        # Keys may change places, so each is first set aside behind a slash.
        rename = f"UPDATE OR REPLACE {table} SET key = ? WHERE key = ?"
        db.executemany(rename, ((f"/{key}", key) for key, _, _ in changed))
        db.executemany(rename, ((new, f"/{key}") for key, new, _ in changed))
