"""Looking up agents that some code may once have been, and the two indexes that are kept for that."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.identity import Binding, Known, Lookup, index_keys
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table, bindings
from remora.registry.tables.agents import ON_DEMAND

TABLES = (
    Table("orphan_keys", Merge.DROPPED, Rekey.DROPPED, Forget.DELETED, Backup.REPLACED),
    Table("births", Merge.DROPPED, Rekey.WITH_CODE, Forget.DELETED, Backup.REPLACED),
)

_COLUMNS = (
    "agent_id, node_type, name, agents.fqn, file_path, parent_id, start_line, end_line, status, agents.hash, "
    "coalesce(signature, ''), coalesce(fingerprint, ''), created_at, updated_at, language, kind"
)
_AGENTS = "agents LEFT JOIN agent_code USING (agent_id)"

_TWIN_SECONDS = 600
_LATEST_BIRTHS = 100
_PER_KEY = 16
_CANDIDATES = 4


class StoredLookup(Lookup):
    """For one pass."""

    def __init__(self, db: sqlite3.Connection, head: str | None = None) -> None:
        self._db, self._head = db, head or ""
        self.is_empty = not db.execute("SELECT 1 FROM agents UNION ALL SELECT 1 FROM retired_ids").fetchone()
        self._kept_apart: dict[str, Collection[str]] = {}

    def by_id(self, agent_id: str) -> Known:
        return _select(self._db, "agent_id = ?", agent_id)[0]

    def active_in(self, paths: Iterable[str]) -> list[Known]:
        where = f"file_path = ? AND status = 'active' AND NOT {ON_DEMAND} ORDER BY start_line, length(fqn), agent_id"
        return [] if self.is_empty else [agent for path in sorted(paths) for agent in _select(self._db, where, path)]

    def binding(self, fqn: str, code_hash: str) -> Binding | None:
        query = (
            f"SELECT {_COLUMNS}, left_at, by_git FROM {_AGENTS} JOIN bindings USING (agent_id) "
            f"WHERE bindings.fqn = ? AND bindings.hash = ? AND NOT {ON_DEMAND}"
        )
        row = None if self.is_empty else self._db.execute(query, (fqn, code_hash)).fetchone()
        return Binding(Known(*row[:-2]), row[-2], bool(row[-1])) if row else None

    def has_orphans(self) -> bool:
        # Left to itself, SQLite would go through every agent.
        query = "SELECT 1 FROM agents INDEXED BY orphans_by_fqn WHERE status = 'orphaned'"
        return bool(self._db.execute(query).fetchone())

    def orphans_at(self, fqn: str) -> list[Known]:
        return _select(
            self._db,
            f"fqn = ? AND status = 'orphaned' AND NOT {ON_DEMAND} ORDER BY updated_at DESC LIMIT {_CANDIDATES}",
            fqn,
        )

    def orphans_like(self, keys: Sequence[int]) -> list[Known]:
        query = f"SELECT agent_id FROM orphan_keys WHERE key = ? ORDER BY orphaned_at DESC LIMIT {_PER_KEY}"
        votes: Counter[str] = Counter()
        for key in keys:
            rows = self._db.execute(query, (key,)).fetchall()
            # A rare key says more than a common one, and of a common one's holders the latest is the likeliest.
            for place, (agent_id,) in enumerate(rows):
                votes[agent_id] += 4 * _PER_KEY // len(rows) + 4 * _PER_KEY // (place + 4)
        where = f"agent_id = ? AND status = 'orphaned' AND NOT {ON_DEMAND}"
        return [found for best, _ in votes.most_common(_CANDIDATES) for found in _select(self._db, where, best)]

    def orphaned_with(self, orphan: Known) -> list[Known]:
        where = f"file_path = ? AND updated_at = ? AND status = 'orphaned' AND NOT {ON_DEMAND}"
        return _select(self._db, where, orphan.file_path, orphan.updated_at)

    def newborn(self, removed: Iterable[Known]) -> list[tuple[Known, str]]:
        young = "born_at > ? AND head = ? AND status = 'active'"
        now = (time.time() - _TWIN_SECONDS, self._head)
        files = f"SELECT file_path FROM births CROSS JOIN agents USING (agent_id) WHERE {young}"
        paths = {path for (path,) in self._db.execute(f"{files} ORDER BY born_at DESC LIMIT {_LATEST_BIRTHS}", now)}
        if not paths:
            return []
        wanted = {key for each in removed for key in (("first_hash", each.hash), ("first_name", each.name))}
        for column, value in wanted:
            paths.update(
                row[0] for row in self._db.execute(f"{files} AND {column} = ? LIMIT {_CANDIDATES}", (*now, value))
            )
        tables = f"{_AGENTS} CROSS JOIN births USING (agent_id)"
        query = f"SELECT {_COLUMNS}, first_hash FROM {tables} WHERE {young} AND file_path = ?"
        return [(Known(*row[:-1]), row[-1]) for path in sorted(paths) for row in self._db.execute(query, (*now, path))]

    def is_fresh(self, orphan: Known) -> bool:
        return isinstance(orphan.updated_at, float) and orphan.updated_at > time.time() - _TWIN_SECONDS

    def is_alive(self, code_hash: str, twin: Known | None) -> bool:
        query = "SELECT 1 FROM agents WHERE hash = ? AND status = 'active' AND created_at < ?"
        return bool(self._db.execute(query, (code_hash, twin.created_at if twin else float("inf"))).fetchone())

    def kept_apart(self, agent_id: str) -> Collection[str]:
        if agent_id not in self._kept_apart:
            self._kept_apart[agent_id] = bindings.kept_apart(self._db, agent_id) or ()
        return self._kept_apart[agent_id]

    def new_id(self, fqn: str) -> str:
        """An id depends only on the first fqn, so that fresh clones agree, and on how often that id was used before."""
        used = "SELECT 1 FROM agents WHERE agent_id = ?1 UNION ALL SELECT 1 FROM retired_ids WHERE agent_id = ?1"
        return next(each for each in ids_for(fqn) if self.is_empty or not self._db.execute(used, (each,)).fetchone())


def ids_for(fqn: str) -> Iterator[str]:
    return (sha256((f"{fqn}\0{n}" if n else fqn).encode()).hexdigest()[:16] for n in count())


def _select(db: sqlite3.Connection, where: str, *params: object) -> list[Known]:
    return [Known(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM {_AGENTS} WHERE {where}", params)]


def index_orphans(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    now = time.time_ns() // 1_000_000
    orphans = (orphan for agent_id in agent_ids for orphan in _select(db, "agent_id = ?", agent_id))
    rows = sorted((key, now, orphan.agent_id) for orphan in orphans for key in index_keys(orphan))
    db.executemany("INSERT OR IGNORE INTO orphan_keys VALUES (?, ?, ?)", rows)


def unindex_orphans(db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM orphan_keys WHERE agent_id = ?", zip(agent_ids))


def record_births(db: sqlite3.Connection, head: str | None, born: Iterable[tuple[str, CSTNode]]) -> None:
    """Also forget the births that are too old, and all of them once HEAD has moved."""
    now, head = time.time(), head or ""
    is_moved = db.execute("SELECT head != ? FROM births LIMIT 1", (head,)).fetchone()
    db.execute(
        "DELETE FROM births WHERE born_at < ?", (float("inf") if is_moved and is_moved[0] else now - _TWIN_SECONDS,)
    )
    rows = ((agent_id, now, head, node.hash, node.name) for agent_id, node in born)
    db.executemany("INSERT INTO births VALUES (?, ?, ?, ?, ?)", rows)


class Searchable(NamedTuple):
    agent_id: str
    fqn: str
    hash: str
    name: str
    file_path: str


def searchable(db: sqlite3.Connection, node_types: list[str], since: float | None) -> Iterator[tuple[Searchable, str]]:
    """The active agents of these types, or those updated `since` a time, by fqn and each with its fingerprint."""
    rows = db.execute(
        f"SELECT {', '.join(Searchable._fields)}, fingerprint FROM agents CROSS JOIN agent_code USING (agent_id) "
        f"WHERE +status = 'active' AND NOT {ON_DEMAND} AND node_type IN (SELECT value FROM json_each(?)) "
        "AND updated_at >= ? ORDER BY fqn",
        (json.dumps(node_types), since or 0),
    )
    return ((Searchable(*row[:-1]), row[-1]) for row in rows)


def members(db: sqlite3.Connection, node_types: list[str], since: float | None) -> list[tuple[str, str, str]]:
    """The parent's id, the name and the hash of each active definition whose parent has one of these types."""
    rows = db.execute(
        "SELECT a.parent_id, a.name, a.hash FROM agents a CROSS JOIN agents parent ON parent.agent_id = a.parent_id "
        "WHERE +a.status = 'active' AND a.node_type != 'variable' AND a.updated_at >= ? "
        "AND parent.node_type IN (SELECT value FROM json_each(?))",
        (since or 0, json.dumps(node_types)),
    )
    return [tuple(row) for row in rows]


def nodes_of(db: sqlite3.Connection, path: str, fqn: str, node_type: str) -> list[CSTNode]:
    """The active code at this fqn and all that is nested in it, as the registry has them."""
    rows = db.execute(
        "SELECT a.node_type, a.name, a.fqn, a.file_path, a.start_line, a.end_line, parent.fqn, a.hash, signature, "
        "fingerprint, '', '', NULL, a.language, a.kind FROM agents a INDEXED BY agents_by_fqn "
        "JOIN agent_code USING (agent_id) LEFT JOIN agents parent ON parent.agent_id = a.parent_id "
        "WHERE a.file_path = ?1 AND a.status = 'active' AND a.node_type != 'variable' "
        "AND a.fqn >= ?2 AND a.fqn < ?3 || char(1114111) AND (a.fqn = ?2 OR substr(a.fqn, 1, length(?3)) = ?3) "
        "ORDER BY a.fqn",
        (path, fqn, fqns.prefix(fqn, node_type)),
    )
    return [CSTNode(*row) for row in rows]
