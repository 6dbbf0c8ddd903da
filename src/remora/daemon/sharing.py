"""Keeping a shared backend in step, beside the watcher, which never waits for it."""

import logging
import time
from contextlib import closing
from typing import TYPE_CHECKING

import anyio

from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.daemon.pending import Stamps, stamps
from remora.daemon.threads import in_thread
from remora.project import Project, trust
from remora.project.settings import load_settings
from remora.project.settings_files import settings_files
from remora.registry import database
from remora.registry.plan import Report
from remora.registry.tables import agents

if TYPE_CHECKING:
    from remora.backends import Backend

_log = logging.getLogger("remora")

_TICK = 2.0  # Seconds. Saves within one are sent together.
_LISTEN = 60.0  # Seconds between looks at what teammates have saved.
_LONGEST_BACKOFF = 30.0


async def share(project: Project) -> None:
    sharer = _Sharer(project)
    while True:
        await anyio.sleep(_TICK)
        if sharer.has_work():
            await in_thread(sharer.attempt)


class _Sharer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sources = [*settings_files(project.root), trust.record_path(project.root)]
        self._settings: Stamps | None = None
        self._address: str | None = None
        self._backend: Backend | None = None
        self._shared: object = None
        self._due_at = self._backoff = 0.0

    def has_work(self) -> bool:
        if (settings := stamps(self._sources)) != self._settings:
            self._settings, self._due_at = settings, 0.0
            self._read_settings()
        return self._address is not None and self._project.daemon_path.exists()

    def attempt(self) -> None:
        is_due = time.monotonic() >= self._due_at
        if self._backoff and not is_due:
            return
        try:
            with database.explained(self._project.registry_path):
                if (revision := self._revision()) == self._shared and not is_due:
                    return
                self._share()
        except Exception as error:
            if not self._backoff:
                unforeseen = not isinstance(error, RemoraError | OSError)
                _log.warning("%s The daemon carries on locally, and will catch up.", error, exc_info=unforeseen)
            self._backoff = min(max(_TICK, 2 * self._backoff), _LONGEST_BACKOFF)
            self._due_at = time.monotonic() + self._backoff
            return
        if self._backoff:
            _log.info("The backend has caught up.")
        self._shared, self._backoff, self._due_at = revision, 0.0, time.monotonic() + _LISTEN

    def _read_settings(self) -> None:
        try:
            address = load_settings(self._project.root).backend
        except RemoraError:
            return  # The follower says what is wrong with them.
        if address != self._address:
            self._address, self._backend, self._backoff = address, None, 0.0

    def _revision(self) -> object:
        """Differs after any pass that a backend should hear of."""
        with closing(database.read_registry(self._project)) as db:
            return agents.revision(db)

    def _share(self) -> None:
        from remora.backends import sharing

        self._read_settings()  # Trust may have lapsed.
        if self._address and self._backend is None:
            self._backend = sharing.shared_backend(self._project, self._address)
        if self._backend is None:
            return
        entries = sharing.load(self._backend)
        if not self._project.daemon_path.exists():
            return  # The state folder is being rebuilt.
        report = Report([], 0, {}, False, set(), [])
        with closing(database.connect(self._project.registry_path)) as db:
            sharing.share(self._project, db, self._backend, entries, report)
        if report.actions:
            _log.info("Adopted %s from the backend.", counted(len(report.actions), "id"))
