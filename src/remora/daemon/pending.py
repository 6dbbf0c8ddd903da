"""Which paths need a look, and when the work tree is fit for one.

A pass that ran between the two halves of a save, a move or a checkout would report changes that nobody made.
All waiting happens here, and every wait goes on collecting hints.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from remora.daemon.git_activity import GitActivity
from remora.daemon.watcher import Watcher
from remora.languages import SUFFIXES
from remora.project import Project

EVERYTHING = ""

# In seconds.
SETTLE = 0.1  # For the other half of a move or a save, or for git's next step.
_LONGEST_SETTLE = 2.0
_HOLD = 1.0  # Before an emptied file is believed.
_QUIET = 1.0  # Without a change, before a sweep or a rebuild.
_LONGEST_DELETION = 120.0

_MASS_DELETION = 100  # Paths.

Stamps = list[tuple[int, ...] | None]


def stamps(paths: Iterable[Path]) -> Stamps:
    """A value that differs once any of these files or folders has changed."""
    found: Stamps = []
    for path in paths:
        try:
            status = os.stat(path)
            found.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            found.append(None)
    return found


def poll_interval(cost: float) -> float:
    """Full passes are spaced by their seconds of CPU, so that polling takes a tenth of a core."""
    return min(max(0.5, 10 * cost), 5)


def sweep_interval(cost: float, *, has_found: bool) -> float:
    """Likewise, sweeping takes an 800th."""
    return min(max(5, 800 * cost), 60 if has_found else 600)


class Pending:
    def __init__(self, project: Project, watcher: Watcher, check_alive: Callable[[], None]) -> None:
        """`check_alive` is called during every wait, and ends it by raising."""
        self._root = project.root
        self._agents = project.state_dir / "agents"
        self._shards: set[str] = set()
        self._watcher = watcher
        self._check_alive = check_alive
        self._git = GitActivity(project.root)
        self._unsettled: set[str] = set()
        self._last_change = 0.0
        self.dirty: set[str] = set()
        self.held: dict[str, float] = {}
        self.sweep_at = 0.0

    def gather(self, seconds: float) -> None:
        """Wait for one batch of hints."""
        hints = self._watcher.wait(seconds)
        self._check_alive()
        self.dirty |= hints.paths
        self._unsettled |= hints.unsettled
        for path in hints.paths:
            self.held.pop(path, None)
        if hints.paths or hints.burst or hints.renewed:
            self._last_change = time.monotonic()
        if hints.burst:
            self._watcher.doubt()
        if hints.burst or hints.renewed:
            self.sweep_at = 0.0

    def pause(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self.gather(min(left, SETTLE))

    def sweep_due(self) -> bool:
        return time.monotonic() >= max(self.sweep_at, self._last_change + _QUIET)

    def believed(self) -> set[str]:
        """The emptied files that have stayed so for long enough."""
        return {path for path, since in self.held.items() if time.monotonic() - since >= _HOLD}

    def looked_at(self, paths: Collection[str] | None, held: Iterable[str]) -> None:
        """Record a pass that succeeded. Until one does, every path stays dirty."""
        elsewhere = {} if paths is None else {path: since for path, since in self.held.items() if path not in paths}
        self.held = elsewhere | {path: self.held.get(path, time.monotonic()) for path in held}
        self.dirty.clear()
        self.state_shrank()

    def settle(self, *, unprompted: bool) -> None:
        """Wait for git, and for what is likely to follow the hints. An `unprompted` look has no hints to go by."""
        deadline = time.monotonic() + _LONGEST_SETTLE
        vanished = 0
        while True:
            if self._git.at_work():
                # The last pause outlasts the lock, just after which git moves HEAD or starts its next step.
                while self._git.at_work():
                    self.pause(SETTLE / 4)
                deadline, unprompted = time.monotonic() + _LONGEST_SETTLE, True
            awaited, self._unsettled = self._unsettled, set()
            vanished += len(awaited)
            if not (awaited or unprompted) or time.monotonic() > deadline:
                break
            self._await(awaited, briefly=not unprompted)
            unprompted = False
        if self.state_shrank() or vanished >= _MASS_DELETION:
            self.outwait_deletion()

    def state_shrank(self) -> bool:
        """Whether a folder of agents has gone since the last call. The state folder has no watch."""
        before = self._shards
        try:
            self._shards = set(os.listdir(self._agents))
        except OSError:
            self._shards = set()
        return not before <= self._shards

    def outwait_deletion(self) -> None:
        """Whoever is deleting may be deleting the whole project, and would fail if a pass wrote into it meanwhile."""
        unwatched = [self._agents.parent, self._root / ".git" / "objects"]
        deadline = time.monotonic() + _LONGEST_DELETION
        while time.monotonic() < deadline:
            before = stamps(unwatched)
            self._unsettled.clear()
            self.pause(_QUIET)
            if not self.state_shrank() and stamps(unwatched) == before and not self._unsettled:
                break
        while self._git.at_work():
            self.pause(SETTLE)

    def _await(self, paths: set[str], *, briefly: bool) -> None:
        """An editor that renames a file away writes it again at once, and then there is no more to wait for."""
        files = [self._root / path for path in paths]
        briefly = briefly and all(path.endswith(SUFFIXES) for path in paths)
        self.pause(SETTLE, until=lambda: briefly and all(map(os.path.lexists, files)))
