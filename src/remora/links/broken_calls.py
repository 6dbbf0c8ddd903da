"""Reading the calls and imports that provably fail, and the baseline that hides old ones."""

import os
import sqlite3
from dataclasses import dataclass

from remora import languages
from remora.base import fqns
from remora.links import absent
from remora.registry.tables import broken_call_store
from remora.registry.tables.meta import get_meta


@dataclass(slots=True)
class BrokenCall:
    agent_id: str
    """The caller or importer."""
    fqn: str
    file_path: str
    line: int
    message: str
    key: str
    """The same after either side shifts, moves or is renamed."""
    target_path: str
    """The file whose definition or module no longer fits."""


def current(db: sqlite3.Connection) -> list[BrokenCall]:
    return _select(db, in_baseline=False)


def baseline(db: sqlite3.Connection) -> list[BrokenCall]:
    """The present ones that the baseline hides."""
    return _select(db, in_baseline=True)


def _select(db: sqlite3.Connection, *, in_baseline: bool) -> list[BrokenCall]:
    root = os.fsdecode(bytes.fromhex(get_meta(db, "root") or ""))
    found = []
    for row in absent.unaffected(db, broken_call_store.standing(db, in_baseline=in_baseline)):
        if not (
            row.place and root and languages.of(row.path).linking.could_supply(root, row.place, row.path, row.successor)
        ):
            message = row.message + (_whereabouts(row.target_path, row.name, row.successor) if row.successor else "")
            found.append(BrokenCall(row.agent_id, row.fqn, row.path, row.line, message, row.key, row.target_path))
    return found


def _whereabouts(old_path: str, old_name: str, fqn: str) -> str:
    path, scope = fqns.split(fqn)
    if not scope:
        return f" (it is now {path})"
    if path == old_path:
        return f" (it is now `{scope}`)"
    return f" (it moved to {path})" if scope == old_name else f" (it is now `{scope}` in {path})"
