"""Giving agents here the ids that the team has for them, in the registry and in their folders.

Two agents may swap ids, since each clone derives its own from the names that it first saw.
"""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from remora.backends.matching import Move
from remora.base.sqlite import transaction
from remora.folders.paths import STATE_FILE, get_agent_dir
from remora.reconcile.commit import orphan
from remora.registry import rekeying
from remora.registry.tables import agents, aliases, sharing, sources


def adopt(db: sqlite3.Connection, moves: Sequence[Move]) -> None:
    """Change the ids in the registry, within the caller's transaction and under the pass lock.

    `move_folders` and a provision must follow.
    """
    code = {move.old_id: move.new_id for move in moves}
    memory = {move.old_id: move.new_id for move in moves if move.takes_memory}
    arrivals = set(code.values())
    left = {old: sources.of_agent(db, old) for old in code if old not in memory and old not in arrivals}
    rekeying.rekey(db, code, memory, set(left))
    orphan(db, left)
    gone = [move for move in moves if move.takes_memory and move.old_id not in arrivals]
    agents.retire(db, (move.old_id for move in gone))
    for move in gone:
        if move.leaves_alias:
            aliases.add(db, move.old_id, move.new_id)
    agents.mark_unfinished(db, arrivals)
    sharing.plan_folder_moves(db, memory)


def move_folders(db: sqlite3.Connection, state_dir: Path) -> None:
    """Move the folders to the ids that `adopt` gave, under the pass lock. The next call finishes one cut short."""
    aside = state_dir / "moving"
    moves = sharing.folder_moves(db)
    for old_id in (old_id for old_id, _, is_aside in moves if not is_aside):
        aside.mkdir(exist_ok=True)
        if (folder := get_agent_dir(state_dir, old_id)).is_dir() and not (aside / old_id).exists():
            folder.rename(aside / old_id)
    sharing.mark_folders_aside(db)
    for old_id, new_id, _ in moves:
        if (source := aside / old_id).is_dir():
            target = get_agent_dir(state_dir, new_id)
            if target.is_dir() and _holds_files(source) and _holds_files(target):
                # Keep both: this one goes under an alias, whose folder is backed up and removed with its agent.
                # The alias cannot be the old id itself, which other code may have now.
                alias = f"{old_id}-was-{os.urandom(4).hex()}"
                aliases.add(db, alias, new_id)
                target = get_agent_dir(state_dir, alias)
            _move_in(source, target)
    with transaction(db):
        sharing.finish_folder_moves(db)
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
    """Whether an agent's folder has content besides its state file, which the registry can write again."""
    return any(path.name != STATE_FILE and path.lstat().st_size for path in folder.iterdir())
