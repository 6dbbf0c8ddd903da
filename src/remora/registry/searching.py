"""What search reads. It keeps no index, since going through the distinct names is quick and costs a save nothing."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence

Row = tuple[str, str, str, str]
"""An agent's id, fqn, path and name."""


def names(db: sqlite3.Connection) -> list[str]:
    """Those of orphans too, since the index alone does not tell them apart."""
    return [name for (name,) in db.execute("SELECT DISTINCT name FROM agents")]


def paths(db: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT file_path FROM agents INDEXED BY agents_by_file WHERE status = 'active'"
    return [path for (path,) in db.execute(query)]


def named(db: sqlite3.Connection, among: Collection[str], needles: Sequence[str]) -> Iterator[Row]:
    """The active agents with one of these names whose fqn may hold all the `needles`."""
    where = f"name IN (SELECT value FROM json_each(?)) AND {_holding(needles, 'AND')}"
    return _active(db, "agents_by_name", where, [json.dumps(list(among)), *_patterns(needles)])


def holding(db: sqlite3.Connection, needles: Sequence[str], *, needs_all: bool) -> Iterator[Row]:
    """The active agents whose fqn may hold all the `needles`, or any."""
    if not needs_all:
        # Each needle costs a LIKE for every agent. To look for it in all the fqns at once is far quicker.
        (every,) = db.execute("SELECT lower(group_concat(fqn)) FROM agents INDEXED BY agents_by_fqn").fetchone()
        needles = [needle for needle in needles if needle in (every or "")]
    return _active(db, "agents_by_fqn", _holding(needles, "AND" if needs_all else "OR"), _patterns(needles))


def notes(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """The id, the fqn and the text of each note and guard."""
    return db.execute("SELECT note_id, coalesce(fqn, noted_fqn), text FROM attached_notes").fetchall()


def _active(db: sqlite3.Connection, index: str, where: str, params: Sequence[str]) -> Iterator[Row]:
    select = f"SELECT agent_id, fqn, file_path, name FROM agents INDEXED BY {index}"
    return db.execute(f"{select} WHERE {where} AND status = 'active'", params)


def _holding(needles: Sequence[str], joiner: str) -> str:
    """LIKE knows the case of ASCII alone, so every other fqn passes."""
    likes = f" {joiner} ".join(["fqn LIKE ?"] * len(needles)) or ("1" if joiner == "AND" else "0")
    return f"({likes} OR length(fqn) < length(CAST(fqn AS BLOB)))"


def _patterns(needles: Sequence[str]) -> list[str]:
    return [f"%{needle}%" for needle in needles]
