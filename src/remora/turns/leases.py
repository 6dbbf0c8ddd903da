"""One turn for each agent at a time.

The lease is the agent's one `running` row. Its holder keeps a file locked, which the system frees when the process
dies, so neither a process id nor a clock has to be trusted. A remote lease has no file: it outlasts the daemon, and the
next one waits for its result.
"""

import os
import sqlite3
from contextlib import ExitStack, suppress
from pathlib import Path

from remora.base.locks import Busy, locked
from remora.base.sqlite import transaction
from remora.project import Project
from remora.registry.tables import turn_queue
from remora.registry.tables.turn_queue import Turn
from remora.turns import budget
from remora.turns.effects import Effects


def is_free(db: sqlite3.Connection, agent_id: str) -> bool:
    return not turn_queue.running_for(db, agent_id)


def take(project: Project, db: sqlite3.Connection, turn_id: str, tokens: int, held: ExitStack | None) -> Turn:
    """Start an attempt at a free agent's queued turn, within the caller's transaction.

    It lives until `held` closes. With none, it is remote.
    """
    holder = (turn_queue.REMOTE if held is None else "") + os.urandom(6).hex()
    if held is not None:
        path = _lock_path(project, holder)
        path.parent.mkdir(exist_ok=True)
        held.callback(_remove, path)
        held.enter_context(locked(path))
    return turn_queue.begin(db, turn_id, holder, tokens)


def is_held(db: sqlite3.Connection, turn: Turn) -> bool:
    """Whether this attempt is still the one that counts."""
    now = turn_queue.get(db, turn.turn_id)
    return now is not None and now.status == "running" and now.holder == turn.holder


def give_back(db: sqlite3.Connection, turn: Turn, meter: Effects | None = None) -> None:
    """End an attempt that was stopped on purpose, which is no failure of the turn. It pays for what it had used."""
    with transaction(db):
        if not is_held(db, turn):
            return
        if meter:
            budget.spend(db, meter.input_tokens, meter.output_tokens)
            turn_queue.add_tokens(db, turn.turn_id, meter.input_tokens, meter.output_tokens)
        if turn.is_direct:
            turn_queue.close(db, turn.turn_id, "skipped", "It was interrupted.")
        else:
            turn_queue.put_back(db, turn.turn_id)


def reap(project: Project, db: sqlite3.Connection) -> None:
    """Free the leases whose processes have ended."""
    for turn in turn_queue.running(db):
        if not is_alive(project, turn):
            with transaction(db):
                if is_held(db, turn):
                    turn_queue.fail(db, turn, "Its process ended before it did.")
    # A process can die with a file and no running turn: just before its turn begins, or just after it lands.
    running = {turn.holder for turn in turn_queue.running(db)}
    if strays := [path for path in project.state_dir.glob("leases/*.lock") if path.stem not in running]:
        # `take` makes and locks its file within a transaction, so none is caught between the two.
        with transaction(db):
            for path in strays:
                _is_locked(path)


def is_alive(project: Project, turn: Turn) -> bool:
    return turn.is_remote or _is_locked(_lock_path(project, turn.holder or ""))


def _is_locked(path: Path) -> bool:
    """Whether a process holds this lease file. If none does, the file is removed."""
    try:
        with suppress(FileNotFoundError), locked(path, wait=False):
            pass
    except Busy:
        return True
    _remove(path)
    return False


def _lock_path(project: Project, holder: str) -> Path:
    return project.state_dir / "leases" / f"{holder}.lock"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
