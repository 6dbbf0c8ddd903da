"""Reading the calls and imports that provably fail, and the baseline that hides old ones."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from remora.links import graph
from remora.registry.tables.meta import get_meta

_COMPILED = (".so", ".pyd", ".pyi", ".pyx")


@dataclass(slots=True)
class Problem:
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


def current(db: sqlite3.Connection) -> list[Problem]:
    return _select(db, "NOT IN")


def baseline(db: sqlite3.Connection) -> list[Problem]:
    """The present problems that the baseline hides."""
    return _select(db, "IN")


def set_baseline(db: sqlite3.Connection) -> None:
    """Hide whatever is broken now, and nothing else."""
    db.execute("DELETE FROM baseline")
    db.execute("INSERT INTO baseline SELECT key FROM problems WHERE NOT is_doubted")


def unhide(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    db.executemany("DELETE FROM baseline WHERE key = ?", zip(keys))


def _select(db: sqlite3.Connection, membership: str) -> list[Problem]:
    rows = db.execute(
        "SELECT p.agent_id, a.fqn, p.path, line, message, key, target_path, place, p.name, former.fqn FROM problems p "
        "CROSS JOIN agents a USING (agent_id) "
        "LEFT JOIN agents former ON former.agent_id = former_id AND former.status = 'active' "
        f"WHERE a.status = 'active' AND NOT is_doubted AND key {membership} (SELECT key FROM baseline) "
        "AND target_path NOT IN (SELECT path FROM skipped) ORDER BY p.path, line, message"
    ).fetchall()
    root = os.fsdecode(bytes.fromhex(get_meta(db, "root") or ""))
    found = []
    for *fields, place, name, successor in rows:
        problem = Problem(*fields)
        if not (place and root and _could_supply(os.path.join(root, place.lstrip("/")))):
            problem.message += _whereabouts(problem.target_path, name, successor) if successor else ""
            found.append(problem)
    return found


def _whereabouts(old_path: str, old_name: str, fqn: str) -> str:
    path, scope = graph.split(fqn)
    if not scope:
        return f" (it is now {path})"
    if path == old_path:
        return f" (it is now `{scope}`)"
    return f" (it moved to {path})" if scope == old_name else f" (it is now `{scope}` in {path})"


def _could_supply(place: str) -> bool:
    """Whether the disk holds a module here that Remora does not read, or a compiled twin of the module above."""
    folder, name = os.path.split(place)
    above, module = os.path.split(folder)
    return (
        _has_file(folder, name, (".py", *_COMPILED))
        or _has_file(folder, "__init__", _COMPILED)
        or _has_file(above, module, _COMPILED)
        or any(names for each, _, names in os.walk(place) if not each.endswith("__pycache__"))
    )


def _has_file(folder: str, stem: str, suffixes: tuple[str, ...]) -> bool:
    try:
        return any(name.startswith(stem + ".") and name.endswith(suffixes) for name in os.listdir(folder))
    except OSError:
        return False
