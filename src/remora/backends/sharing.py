"""Bringing a clone and a shared backend to the same ids, after a pass. No lock is held while the backend answers."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from remora.backends.adopting import adopt, move_folders
from remora.backends.clone import Clone
from remora.backends.entries import Entry
from remora.backends.interface import Backend, explained, open_backend
from remora.backends.matching import Move, match
from remora.backends.news import news
from remora.backends.registry import Registry
from remora.base.locks import pass_lock
from remora.base.sqlite import reading, transaction
from remora.project import Project, causes
from remora.reconcile import provision, reconciler
from remora.reconcile.scan import scan_disk
from remora.registry import database
from remora.registry.plan import Action, Report
from remora.registry.tables import agents
from remora.registry.tables.sharing import confirm, folder_moves

_ROUNDS = 4
"""How many times to try. A save may lose to a teammate's, whose ids must then be adopted."""


def shared_backend(project: Project, address: str) -> Backend | None:
    backend = open_backend(address, project.root)
    return None if isinstance(backend, Registry) else backend


def load(backend: Backend) -> list[Entry]:
    with explained(backend.address):
        return backend.load()


def share(project: Project, db: sqlite3.Connection, backend: Backend, entries: list[Entry], report: Report) -> None:
    """Adopt the ids in `entries`, which were just loaded, and save what they lack. `report` learns of the adoptions."""
    sent: list[Entry] = []
    for _ in range(_ROUNDS):
        changed = _settle(project, db, entries, report)
        if not changed or changed == sent:
            return
        with explained(backend.address):
            backend.save(sent := changed)
        entries = load(backend)
    _settle(project, db, entries, report)


def preview(project: Project, db: sqlite3.Connection, entries: Sequence[Entry], report: Report) -> None:
    """Add to a plan the ids that `share` would adopt."""
    if not entries:
        return
    with closing(database.copy_in_memory(db)) as copy:
        scan = scan_disk(project, copy)
        reconciler.simulate(project, copy, scan, by_git=causes.is_by_git(project.root, scan.changed | scan.gone))
        if moves := match(Clone(copy, project.root), entries)[1]:
            with transaction(copy):
                adopt(copy, moves)
            _report_moves(copy, report, moves)


def _settle(project: Project, db: sqlite3.Connection, entries: Sequence[Entry], report: Report) -> list[Entry]:
    """Adopt and confirm the ids in `entries`. Returns the entries that are to be saved."""
    for _ in range(_ROUNDS):
        with reading(db):
            clone = Clone(db, project.root)
            pairs, moves = match(clone, entries)
            is_behind = moves or folder_moves(db)
            changed = [] if is_behind else news(clone, entries, pairs)
        if not is_behind:
            if fresh := [(e.created, agent.agent_id) for agent, e in pairs.items() if agent.created != e.created]:
                with transaction(db):
                    confirm(db, fresh)
            return changed
        _adopt(project, db, entries, report)
    return []


def _adopt(project: Project, db: sqlite3.Connection, entries: Sequence[Entry], report: Report) -> None:
    with pass_lock(project.state_dir):
        move_folders(db, project.state_dir)
        # Match again, as a pass may have run before the lock was taken.
        pairs, moves = match(Clone(db, project.root), entries)
        # Before the ids change, take in whatever another program has appended to these agents' state.jsonl.
        provision.provision(db, project.state_dir, {each for move in moves for each in (move.old_id, move.new_id)})
        with transaction(db):
            adopt(db, moves)
            confirm(db, ((entry.created, entry.agent_id) for entry in pairs.values()))
        move_folders(db, project.state_dir)
        errors = provision.provision(db, project.state_dir, agents.unfinished(db))
        _report_moves(db, report, moves)
    for action in report.actions:
        action.error = errors.get(action.agent_id)


def _report_moves(db: sqlite3.Connection, report: Report, moves: Sequence[Move]) -> None:
    """Put the new ids in the report's actions, and add an action for each moved agent that had none."""
    unlisted = {move.old_id: move.new_id for move in moves}
    for action in report.actions:
        if action.action != "delete":
            action.agent_id = unlisted.pop(action.agent_id, action.agent_id)
    for old_id, new_id in unlisted.items():
        if agent := agents.get_agent(db, new_id):
            reason = f"its id is {new_id} for the team, and was {old_id} here"
            report.actions.append(Action("update", new_id, agent.fqn, None, [], agent.node_type, reason=reason))
            report.noop = max(0, report.noop - 1)
