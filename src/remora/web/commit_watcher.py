"""Wakes the event streams when any process commits. One thread looks for all of them, and only while there are any."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from remora.base.errors import RemoraError
from remora.daemon import threads
from remora.daemon.control import is_announced
from remora.daemon.state_folder import identity
from remora.operations.access import stored
from remora.project import Project
from remora.registry.database import data_version

_POLL_SECONDS = 0.01
_ABSENT_SECONDS = 0.05


class CommitWatcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._readers: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._deserted = threading.Event()
        self.generation = 0
        """Grows when the registry is replaced, which starts the numbers of events afresh."""

    @contextmanager
    def listening(self) -> Iterator[asyncio.Event]:
        """An event that each beat sets, and the reader clears."""
        if not self._readers:
            self._deserted = threading.Event()
            threads.start(partial(self._watch, self._deserted))
        woken = asyncio.Event()
        self._readers[woken] = asyncio.get_running_loop()
        try:
            yield woken
        finally:
            del self._readers[woken]
            if not self._readers:
                self._deserted.set()

    def wake(self) -> None:
        """For any thread to call."""
        for woken, loop in self._readers.copy().items():
            if not woken.is_set():
                with suppress(RuntimeError):  # The daemon is ending.
                    loop.call_soon_threadsafe(woken.set)

    def _watch(self, deserted: threading.Event) -> None:
        path = self._project.registry_path
        while not deserted.is_set():
            if is_announced(self._project):
                file, version = identity(path), None
                with suppress(RemoraError, OSError), stored(self._project) as db:  # The follower tells of faults.
                    while identity(path) == file and not deserted.wait(_POLL_SECONDS):
                        if version != (version := data_version(db)):
                            self.wake()
                    self.generation += identity(path) != file
            deserted.wait(_ABSENT_SECONDS)
