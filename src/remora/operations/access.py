"""How an operation gets at the project and its registry."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from remora.base.errors import RemoraError
from remora.project import STATE_DIR_NAME, Project, find_root, open_project
from remora.project.settings import Settings, load_settings
from remora.registry import database
from remora.registry.tables import dismissals
from remora.registry.tables.meta import get_meta


class Followed(Project):
    """The project as its own daemon sees it. The watcher keeps the registry in step, so `caught_up` need not look."""


def open_despite_settings(path: Path | None) -> tuple[Project, RemoraError | None]:
    """The project, and the fault in its settings if there is one. The defaults then stand in for them."""
    root = find_root(Path.cwd()) if path is None else Path(os.path.realpath(path))
    if root.is_dir():
        try:
            load_settings(root)
        except RemoraError as fault:
            state_dir = root / os.path.expanduser(os.environ.get("REMORA_STATE_DIR") or STATE_DIR_NAME)
            return Project(root, state_dir, Settings()), fault
    return open_project(path), None


@contextmanager
def stored(project: Project) -> Iterator[sqlite3.Connection]:
    """The registry as it stands, for reading. Nothing is created or changed."""
    with database.explained(project.registry_path), closing(database.read_registry(project)) as db:
        _check_owner(project, db)
        yield db


def refuse_foreign_state(project: Project) -> None:
    """Refuse another project's state folder, for operations that do not read the registry. A damaged one passes."""
    with ExitStack() as stack:
        try:
            db = stack.enter_context(closing(database.read_registry(project)))
            get_meta(db, "root")
        except (RemoraError, OSError, sqlite3.Error):
            return
        _check_owner(project, db)


def _check_owner(project: Project, db: sqlite3.Connection) -> None:
    """Refuse another project's registry, which a REMORA_STATE_DIR that is left set in a shell would lead to."""
    if not project.state_dir.is_relative_to(project.root):
        from remora.reconcile.reconciler import check_root

        check_root(project, db)


@contextmanager
def caught_up(project: Project) -> Iterator[sqlite3.Connection]:
    """The registry, in step with the working tree. Whatever takes a REF starts here."""
    from remora.memory.note_index import retry_text
    from remora.reconcile.reconciler import reconcile

    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        if isinstance(project, Followed):
            yield db
            return
        cause = cause_of_changes(project)
        # Like the daemon beside it, a command gives an emptied file a second to be written again.
        report = reconcile(project, db, cause=cause, hold=() if cause == "save" else None)
        if report.held:
            time.sleep(1)
            reconcile(project, db, paths=report.held, cause=cause)
        retry_text(db)
        if cause != "save":
            _finish_killed_turns(project, db)
        if report.events and dismissals.load(db):
            from remora.memory import findings

            findings.survey(project, db)  # Ends the dismissals of what was mended.
        yield db


def _finish_killed_turns(project: Project, db: sqlite3.Connection) -> None:
    """Do the daemon's clean-up when none runs. Otherwise a finished turn's notes would wait for the next turn."""
    from remora.registry.tables import turn_queue

    if (agent_ids := turn_queue.owing_agents(db)) or any(project.state_dir.glob("leases/*")):
        import logging

        from remora.turns import landing, leases

        leases.reap(project, db)
        for agent_id in agent_ids:
            try:
                landing.write_out(project, db, agent_id)
            except (RemoraError, OSError) as error:
                logging.getLogger("remora").warning("%s", error)


def cause_of_changes(project: Project) -> str:
    """If a daemon runs, a change that it has not stored yet was saved a moment ago. Otherwise it is a backlog."""
    from remora.daemon.control import running

    return "save" if running(project) else "start-up"
