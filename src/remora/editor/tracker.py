"""Following one project's findings. Without a daemon, it also keeps the registry in step with the disk."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.regular_files import Unreadable
from remora.daemon import threads
from remora.daemon.control import running
from remora.daemon.pending import EVERYTHING, Pending, poll_interval, stamps, sweep_interval
from remora.daemon.state_folder import identity
from remora.daemon.watcher import Watcher
from remora.memory import dismissing, findings, note_files, notes
from remora.memory.findings import Finding
from remora.operations.access import cause_of_changes
from remora.project import STATE_DIR_NAME, Project, open_project, trust
from remora.project.settings import Settings
from remora.project.settings_files import settings_files
from remora.proposals import proposals
from remora.reconcile.reconciler import reconcile
from remora.registry import database
from remora.registry.tables import files, proposal_store

_log = logging.getLogger("remora")

# In seconds.
_TICK = 0.1
_SLOW_TICK = 1.0
"""For what has no watch, and is costly to look at."""


class _Restart(BaseException):
    """Unwinds a wait: the registry or the settings have changed, or the editor has left."""


class Tracker:
    def __init__(self, root: Path, on_change: Callable[[], None], tell: Callable[[str], None]) -> None:
        """Both functions are called from its thread."""
        self.root = root
        self.project: Project | None = None
        """None while there is no registry to answer from."""
        self.findings: list[Finding] = []
        self.is_settled = threading.Event()
        """Set once it has caught up for the first time, or found nothing to follow."""
        self._on_change, self._tell = on_change, tell
        self._stop, self._woken = threading.Event(), threading.Event()
        self._told = ""
        threads.start(self._run)

    def stop(self) -> None:
        self._stop.set()
        self._woken.set()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        # Only at first: whoever deletes the state later does not want it back.
        may_scan = True
        while not self._stop.is_set():
            try:
                project = open_project(self.root)
                if project.registry_path.is_file() or (may_scan and _has_notes(project)):
                    may_scan = False
                    self._follow(project)
                elif self.project:
                    self._fail(f"Remora's state in {self.root} is gone. `remora apply` brings it back.")
            except _Restart:
                pass
            except Exception as error:
                if not isinstance(error, RemoraError | OSError):
                    _log.exception("Following %s failed.", self.root)
                if not may_scan or _is_marked(self.root):
                    self._fail(f"Remora cannot follow {self.root}, so it shows no findings. {error}")
            if not self.project:
                self.is_settled.set()
            self._woken.wait(_SLOW_TICK)
            self._woken.clear()

    def _fail(self, message: str) -> None:
        self._publish(None, [])
        if message != self._told and not self._stop.is_set():
            self._told = message
            self._tell(message)

    def _follow(self, project: Project) -> None:
        rule_files = [*settings_files(self.root), trust.record_path(self.root)]
        with (
            database.explained(project.registry_path),
            closing(database.open_registry(project)) as db,
            closing(Watcher(project, lambda path: files.has_parsed(db, path))) as watcher,
        ):
            opened = identity(project.registry_path), stamps(rule_files)

            def check_alive() -> None:
                if self._stop.is_set() or (identity(project.registry_path), stamps(rule_files)) != opened:
                    raise _Restart

            pending, version, unwatched, seen = Pending(project, watcher, check_alive), None, list[Path](), None
            has_daemon, look_at = False, 0.0
            while True:
                is_due = self._woken.is_set()
                self._woken.clear()
                if is_due or time.monotonic() >= look_at:
                    has_daemon, look_at = bool(running(project)), time.monotonic() + _SLOW_TICK
                    is_due |= stamps(unwatched) != seen
                if has_daemon:
                    watcher.close()
                    watcher.doubt()
                    pending.dirty = {EVERYTHING}
                else:
                    is_due |= self._catch_up(project, db, pending, watcher)
                if version != (version := database.data_version(db)) or is_due:
                    seen = stamps(unwatched)
                    unwatched = self._survey(project, db)
                pending.gather(_TICK if has_daemon or not pending.dirty else 0)

    def _catch_up(self, project: Project, db: sqlite3.Connection, pending: Pending, watcher: Watcher) -> bool:
        """Whether there was anything to look at."""
        is_sweep = pending.sweep_due()
        pending.dirty |= pending.believed() | ({EVERYTHING} if is_sweep else set())
        if not pending.dirty:
            return False
        pending.settle(unprompted=is_sweep and self.is_settled.is_set())
        paths, cost = None if EVERYTHING in pending.dirty else set(pending.dirty), -time.thread_time()
        report = reconcile(project, db, paths=paths, cause=cause_of_changes(project), hold=pending.believed())
        cost += time.thread_time()
        pending.looked_at(paths, report.held)
        if is_sweep:
            pending.sweep_at = time.monotonic() + sweep_interval(cost, has_found=bool(report.actions))
        pending.dirty |= watcher.cover(report.folders, paths, poll=project.settings.poll)
        if watcher.polling:
            pending.sweep_at = min(pending.sweep_at, time.monotonic() + poll_interval(cost))
        return True

    def _survey(self, project: Project, db: sqlite3.Connection) -> list[Path]:
        """Returns the files that bear on the findings, and that no pass reads."""
        found = findings.current(project, db) + dismissing.still_reported(project, db)
        undecided = [each for status in proposal_store.OPEN for each in proposal_store.select(db, status=status)]
        proposals.review(project, db, [each.agent_id for each in undecided])
        self._told = ""
        self._publish(project, found)
        others = [self.root / each.file_path for each in found if not each.agent_id or each.kind == "checker"]
        return [*note_files.folders(project), *(Path(each.note_file) for each in notes.select(db)), *others]

    def _publish(self, project: Project | None, found: list[Finding]) -> None:
        self.project, self.findings = project, found
        self.is_settled.set()
        self._on_change()


def _has_notes(project: Project) -> bool:
    """A fresh clone of a project that uses Remora has its notes, and no registry."""
    with suppress(Unreadable):
        return any(
            note_files.ID.fullmatch(Path(e.path).stem)
            for f in note_files.folders(project)
            for e in note_files.listed(f)
        )
    return False


def _is_marked(root: Path) -> bool:
    """A fault is no news in a folder that has never used Remora."""
    with suppress(RemoraError, OSError):
        return (root / STATE_DIR_NAME).is_dir() or _has_notes(Project(root, root / STATE_DIR_NAME, Settings()))
    return False
