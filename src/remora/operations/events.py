"""Read the event log, once or as it grows."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

from remora.base.events import Event
from remora.base.wording import counted
from remora.operations.access import stored
from remora.project import Project
from remora.registry import database
from remora.registry.database import is_copy
from remora.registry.tables import events

_POLL_SECONDS = 0.005
_POLLS_PER_FILE_CHECK = 10
# Waking up is what costs, so a follower that is left open all day slows down while nobody is editing.
_QUIET_AFTER_SECONDS = 30
_QUIET_POLL_SECONDS = 0.02

_log = logging.getLogger("remora")


def read(project: Project, since: int | None = None) -> Iterator[Event]:
    """The stored events after `since`, or all that are kept, in order."""
    with stored(project) as db:
        yield from _after(db, _start(db, since))


def follow(project: Project, since: int | None = None, wait: Callable[[float], None] = time.sleep) -> Iterator[Event]:
    """As `read`, and then every new event, whichever process commits it. `wait` may raise to end it."""
    path, position = project.registry_path, None
    while True:
        file, written = _identity(path), _last_write(path)
        with stored(project) as db:
            position = _start(db, since) if position is None else position
            blind, version, busy_at = is_copy(db), None, time.monotonic()
            # A copy sees no commits, so it is opened again whenever the real registry is written to.
            while _identity(path) == file and not (blind and _last_write(path) != written):
                for _ in range(_POLLS_PER_FILE_CHECK):
                    if version != (version := database.data_version(db)):
                        position = yield from _after(db, position)
                        busy_at = time.monotonic()
                    wait(_QUIET_POLL_SECONDS if time.monotonic() - busy_at > _QUIET_AFTER_SECONDS else _POLL_SECONDS)
        if file is not None and _identity(path) != file:
            _log.warning("The registry was removed or replaced. Following the new one from its first event.")
            position = 0


def _start(db: sqlite3.Connection, since: int | None) -> int:
    if since is None:
        return events.oldest_seq(db) - 1
    if since > (last := events.last_seq(db)):
        _log.warning("The log ends at event %d, before %d. If the registry was replaced, drop --since.", last, since)
    return since


def _after(db: sqlite3.Connection, position: int) -> Generator[Event, None, int]:
    """Yield what the log holds now, and return the new position."""
    while True:
        # Asked first, so that an event that commits in between is not taken for a lost one.
        oldest = events.oldest_seq(db)
        batch = events.read_events(db, position)
        first = batch[0]["seq"] if batch else oldest
        if position + 1 < first:
            _log.warning(
                "Missed %s: the retention limit, or a reset, has dropped all before event %d. "
                "`remora agents` gives the present state, and the setting `event_retention` keeps more.",
                counted(first - position - 1, "event"),
                first,
            )
        if not batch:
            return max(position, oldest - 1)
        yield from batch
        position = batch[-1]["seq"]


def _identity(path: Path) -> tuple[int, int] | None:
    status = _stat(path)
    return (status.st_dev, status.st_ino) if status else None


def _last_write(path: Path) -> list[tuple[int, int]]:
    return [(status.st_mtime_ns, status.st_size) for file in (path, f"{path}-wal") if (status := _stat(file))]


def _stat(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
