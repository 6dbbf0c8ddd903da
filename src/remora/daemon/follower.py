"""The loop that keeps the registry in step with the work tree. It blocks, so it runs in a thread of its own."""

import logging
import os
import threading
import time
from dataclasses import replace

from remora.base.clock import clock_offset
from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.daemon import systemd
from remora.daemon.control import Address, AlreadyRunning, withdraw
from remora.daemon.memory import is_large, release_memory
from remora.daemon.output import Output
from remora.daemon.pending import EVERYTHING, SETTLE, Pending, Stamps, poll_interval, stamps, sweep_interval
from remora.daemon.state_folder import StateFolder
from remora.daemon.watcher import Watcher
from remora.project import Project, git
from remora.project.settings import load_settings
from remora.project.settings_files import settings_files
from remora.project.worktree import list_files
from remora.reconcile.reconciler import reconcile
from remora.registry.database import explained
from remora.registry.tables import agents, files, note_store
from remora.registry.tables.meta import get_meta

_log = logging.getLogger("remora")

_TICK = 0.25  # Seconds between checks on what has no watch: settings, the state folder, other processes' events.
_LONGEST_BACKOFF = 10.0
_CLOCK_JUMP = 60  # Seconds.


class _Stopped(BaseException):
    """Unwinds a wait, or a pass from its progress callback."""


class _StateVanishing(BaseException):
    """Unwinds a pass that would write into a folder that is being deleted."""


class Follower:
    def __init__(
        self, project: Project, output: Output, stop: threading.Event, address: Address, *, poll: bool
    ) -> None:
        """Becomes the project's daemon, or raises. `run` gives that up again, soon after `stop` is set."""
        self._project = project
        self._output = output
        self._address = address
        self._poll = poll
        self._stop = stop
        self._watcher = Watcher(project, self._is_tracked)
        self._pending = Pending(project, self._watcher, self._check_alive)
        self._rules: Stamps | None = None
        self._index: Stamps | None = None
        self._poll_at = self._check_at = 0.0
        self._ever_caught_up = False
        self._clock_offset = clock_offset()
        self._take_state_folder()

    def run(self) -> None:
        try:
            self._cover(list_files(self._project).folders, None)
            while True:
                self._attempt()
                self._pending.gather(0 if self._pending.dirty and not self._backoff else _TICK)
        except _Stopped:
            pass
        finally:
            self._watcher.close()
            self._state_folder.close()

    def _take_state_folder(self) -> None:
        self._began = time.monotonic()
        self._state_folder = StateFolder(self._project)
        self._output.seq = self._state_folder.first_seq
        self._caught_up = False
        self._failure = ""
        self._retry_at = self._backoff = 0.0
        self._locate_rules()

    def _attempt(self) -> None:
        """One step. Once the daemon is up, a failure is told once and tried again."""
        replaced = not self._state_folder.closed and not self._state_folder.intact()
        if not replaced and time.monotonic() < self._retry_at:
            return
        try:
            with explained(self._project.registry_path):
                if replaced or self._state_folder.closed:
                    self._rebuild()
                self._step()
        except _StateVanishing:
            self._pending.outwait_deletion()
        except Exception as error:
            self._check_alive()
            if not self._state_folder.closed and not self._state_folder.intact():
                return  # The rebuild comes next, and says why.
            if not self._ever_caught_up or isinstance(error, AlreadyRunning):
                raise
            if repr(error) != self._failure:
                unforeseen = not isinstance(error, RemoraError | OSError)
                _log.error("%s. The daemon keeps trying.", str(error).rstrip("."), exc_info=unforeseen)
            self._failure = repr(error)
            self._backoff = min(max(_TICK, 2 * self._backoff), _LONGEST_BACKOFF)
            self._retry_at = time.monotonic() + self._backoff

    def _step(self) -> None:
        pending = self._pending
        # `remora state reset` empties the tables in place.
        if self._caught_up and not get_meta(self._state_folder.db, "root"):
            _log.warning("The registry was reset. Rebuilding it.")
            withdraw(self._project)
            self._caught_up, self._began = False, time.monotonic()
        if self._caught_up and not os.path.exists(self._project.daemon_path):
            pending.outwait_deletion()
            if not self._state_folder.intact():
                return
            self._announce()
            pending.sweep_at = 0.0  # Agents' folders may have gone with it.
        self._check_rules()
        self._check_clock()
        pending.dirty |= pending.believed()
        sweep = pending.sweep_due() or not (self._caught_up or pending.held)
        poll = self._watcher.polling and time.monotonic() >= self._poll_at
        if sweep or poll:
            pending.dirty.add(EVERYTHING)
        if pending.dirty:
            pending.settle(unprompted=sweep or poll)
            self._check_rules()
            if not self._state_folder.intact():
                return
            self._look(sweep=sweep)
        self._output.show_events(self._state_folder.db)
        self._output.show_findings(self._project, self._state_folder.db)
        if self._failure:
            _log.info("Caught up again.")
        self._failure, self._backoff = "", 0.0
        if self._mode != self._state_folder.mode if self._caught_up else not pending.held:
            self._announce()

    def _look(self, *, sweep: bool) -> None:
        """One pass over the dirty paths. A sweep also checks every agent's folder."""
        pending = self._pending
        paths = None if EVERYTHING in pending.dirty else set(pending.dirty)
        cost = -time.thread_time()
        report = reconcile(
            self._project,
            self._state_folder.db,
            paths=paths,
            cause="save" if self._caught_up else "start-up",
            check_folders=sweep,
            hold=pending.believed(),
            progress=self._progress,
        )
        cost += time.thread_time()
        pending.looked_at(paths, report.held)
        self._output.show_events(self._state_folder.db)
        self._output.show_skips_and_failures(report)
        if sweep and self._caught_up and (report.events or self._watcher.polling):
            self._watcher.doubt()  # A watch may have died in silence, or watching may be possible again.
        self._cover(report.folders, paths)
        if paths is None:
            self._poll_at = time.monotonic() + poll_interval(cost)
        if sweep:
            pending.sweep_at = time.monotonic() + sweep_interval(cost, has_found=bool(report.actions))
        if is_large(report) or (sweep and not self._caught_up):
            del report
            release_memory(self._state_folder.db)

    def _is_tracked(self, path: str) -> bool:
        if self._state_folder.closed:
            return False
        db = self._state_folder.db
        with explained(self._project.registry_path):
            return files.has_parsed(db, path) or any(each.file_path == path for each in note_store.pinned_on_demand(db))

    def _cover(self, folders: list[str], under: set[str] | None) -> None:
        self._pending.dirty |= self._watcher.cover(folders, under, poll=self._poll or self._project.settings.poll)

    @property
    def _mode(self) -> str:
        return "polling" if self._watcher.polling else "watching"

    def _announce(self) -> None:
        mode = self._mode
        self._state_folder.announce(mode, self._address)
        if self._caught_up:
            return
        counts = agents.counts(self._state_folder.db)
        _log.info(
            "%s %s: %s in %s, caught up in %.1f s.",
            mode.capitalize(),
            self._project.root,
            counted(counts["active"], "agent"),
            counted(counts["files"], "file"),
            time.monotonic() - self._began,
            extra={"pid": os.getpid(), "mode": mode, "agents": counts["active"]},
        )
        if not self._ever_caught_up:
            url, _, taken = self._address
            why = f", since port {taken} is taken" if taken else ""
            _log.info("The dashboard is at %s%s. `remora open` signs you in.", url, why, extra={"url": url})
        self._caught_up = self._ever_caught_up = True
        systemd.notify("READY=1")

    def _locate_rules(self) -> None:
        root = self._project.root
        own, common = git.git_dir(root), git.common_dir(root)
        self._rule_files = [*settings_files(root), *([common / "info" / "exclude"] if common else [])]
        self._index_files = [own / "index"] if own else []

    def _check_rules(self) -> None:
        """Follow the files that say what belongs to the project, which may lie outside it."""
        pending = self._pending
        # `git add -f` and `git rm --cached` change what belongs, and touch nothing but the index.
        if (index := stamps(self._index_files)) != self._index:
            self._index, pending.sweep_at = index, min(pending.sweep_at, time.monotonic() + 2)
        while (rules := stamps(self._rule_files)) != self._rules:
            if self._rules is not None:
                pending.pause(SETTLE)  # Half-written settings are often valid, and exclude nothing.
            if stamps(self._rule_files) == rules:
                self._rules = rules
                self._reload()

    def _check_clock(self) -> None:
        before, self._clock_offset = self._clock_offset, clock_offset()
        if abs(jump := self._clock_offset - before) >= _CLOCK_JUMP:
            way = "forward" if jump > 0 else "back"
            _log.info("The clock jumped %s by %s s. Events keep their order by number.", way, f"{abs(jump):,.0f}")

    def _reload(self) -> None:
        self._pending.dirty.add(EVERYTHING)
        try:
            settings = load_settings(self._project.root)
        except RemoraError as error:
            _log.warning("%s The daemon keeps its last good settings.", error)
            return
        if settings != self._project.settings:
            moved = settings.state_dir != self._project.settings.state_dir
            _log.info("Settings reloaded.%s", " Restart the daemon to use the new state folder." if moved else "")
            self._project = replace(self._project, settings=settings)

    def _rebuild(self) -> None:
        if not self._state_folder.closed:
            self._pending.outwait_deletion()
            _log.warning("The state in %s was deleted or replaced. Rebuilding it.", self._project.state_dir)
            self._state_folder.close()
        self._take_state_folder()
        self._pending.held.clear()
        self._watcher.doubt()

    def _progress(self, stage: str, done: int, total: int) -> None:
        if self._stop.is_set():
            raise _Stopped
        if done < total and time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + SETTLE
            if not self._state_folder.intact() or self._pending.state_shrank():
                raise _StateVanishing
        if not self._caught_up:
            self._output.progress(stage, done, total)

    def _check_alive(self) -> None:
        if self._stop.is_set():
            raise _Stopped
        if not os.path.isdir(self._project.root):
            raise RemoraError(
                f"The project folder {self._project.root} was deleted or moved, so the daemon has stopped. "
                "Run `remora serve` where the project is now."
            )
