"""The changes that other code may not have followed, and where their names were last found. See `remora.breaks`."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    Table("noticed_changes", Merge.DROPPED, Rekey.WITH_CODE, Forget.DELETED, Backup.REPLACED),
    Table("unsearched_files", backup=Backup.REPLACED),
)
_KEY = "fqn = ? AND signature = ? AND noticed_at = ?"


@dataclass(eq=False)
class Noticed:
    """A name that is gone from its place, or a function whose signature has changed."""

    agent_id: str | None
    """The class or file that had the name, or the function. None for a whole file, and for what left with one."""
    sort: str
    """`signature`, `file`, `wrapper` for a method that called a namesake, `superseded` for a member of a class that
    gained a base, `abstract` for a method that subclasses must now have, or a sort that `Mentions` gives."""
    fqn: str
    """Where it was."""
    signature: str = ""
    """What the signature was."""
    successor: str | None = None
    """The fqn of what the name's code has become."""
    users: dict[str, str] = field(default_factory=dict)
    """The code that had a resolved link to it, as fqns and hashes."""
    head: str = ""
    """The commit that was checked out, `checkout` if git made the change, or nothing."""
    noticed_at: float = 0.0
    files: dict[str, Any] | None = None
    """By path, the version of each file that has the name, and its mentions. None until it is searched for."""

    @property
    def key(self) -> tuple[str, str, float]:
        return self.fqn, self.signature, self.noticed_at


def has_any(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM noticed_changes").fetchone() is not None


def load(db: sqlite3.Connection) -> list[Noticed]:
    """The latest first."""
    rows = db.execute("SELECT * FROM noticed_changes ORDER BY noticed_at DESC, fqn")
    return [
        Noticed(agent_id, sort, fqn, signature, successor, json.loads(users), head, at, files and json.loads(files))
        for agent_id, sort, fqn, signature, successor, users, head, at, files in rows
    ]


def add(db: sqlite3.Connection, changes: list[Noticed]) -> None:
    """What was renamed twice is known by its latest name."""
    if has_any(db):
        renamed = [(each.successor, each.fqn) for each in changes if not each.signature]
        followers = {fqn for (fqn,) in db.execute("SELECT successor FROM noticed_changes")}
        query = "UPDATE noticed_changes SET successor = ? WHERE successor = ?"
        db.executemany(query, [each for each in renamed if each[1] in followers])
    db.executemany(
        "INSERT OR REPLACE INTO noticed_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (
            (c.agent_id, c.sort, c.fqn, c.signature, c.successor, json.dumps(c.users), c.head, c.noticed_at)
            for c in changes
        ),
    )


def store_files(db: sqlite3.Connection, changes: Iterable[Noticed]) -> None:
    query = f"UPDATE noticed_changes SET files = ? WHERE {_KEY}"
    db.executemany(query, ((json.dumps(each.files), *each.key) for each in changes))


def remove(db: sqlite3.Connection, changes: Iterable[Noticed]) -> None:
    query = f"DELETE FROM noticed_changes WHERE {_KEY}"
    db.executemany(query, (each.key for each in changes))


def clear(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM noticed_changes")
    db.execute("DELETE FROM unsearched_files")


def mark_unsearched(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    db.executemany("INSERT OR REPLACE INTO unsearched_files (path) VALUES (?)", zip(paths))


def unsearched(db: sqlite3.Connection) -> dict[str, int]:
    """Each path, with a number that grows with every change."""
    return dict(db.execute("SELECT path, entry FROM unsearched_files").fetchall())


def mark_searched(db: sqlite3.Connection, up_to: int) -> None:
    db.execute("DELETE FROM unsearched_files WHERE entry <= ?", (up_to,))
