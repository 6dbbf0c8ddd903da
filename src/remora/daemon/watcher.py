"""File system notifications, turned into the paths that are worth a look.

watchfiles' backend gathers changes on a thread of its own, so none is lost while a pass runs. It is used directly
because its constructor returns once the watches are armed, which the `watch` generator cannot tell promptly.
"""

import logging
import os
import posixpath
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from watchfiles import Change
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from remora import languages
from remora.daemon.limits import remote_mount, watch_limit
from remora.languages import SUFFIXES
from remora.project import Project
from remora.project.worktree import has_shebang

_log = logging.getLogger("remora")

# inotify needs a watch per folder either way, so only the wanted folders get one. Elsewhere one covers a tree.
_RECURSIVE = sys.platform != "linux"
# The backend looks for changes once a step, and returns them after a step without more. Waking up is what costs.
_STEP_MS = 10
_BUSY_STEP_MS = 5
_BUSY_SECONDS = 60
_LONGEST_BATCH_MS = 200
# Far below the size of the kernel's queue, which overflows in silence.
_BURST = 500
# These decide whether the rest of their folder belongs to the project.
_RULE_FILES = (".gitignore", ".git", "pyvenv.cfg", "conda-meta")
_FAULTS_PER_MINUTE = 10


@dataclass
class Hints:
    """Relative paths to look at again; "" is the whole project."""

    paths: set[str] = field(default_factory=set)
    # Gone for now, or a rule file that may be half written: more changes are likely to follow.
    unsettled: set[str] = field(default_factory=set)
    burst: bool = False
    # The watches were replaced. On a busy machine the old ones may have ended with a change still unreported.
    renewed: bool = False


class Watcher:
    """Watches a set of folders. Where it cannot, `polling` is true and the caller has to look for itself."""

    def __init__(self, project: Project, is_tracked: Callable[[str], bool] = lambda path: False) -> None:
        """`is_tracked` is asked about files whose names do not show that they matter, such as pinned text."""
        self._root, self._is_tracked = project.root, is_tracked
        self._state_dir = str(project.state_dir)
        self._notify: RustNotify | None = None
        self._folders: set[str] = set()
        self._doubted = {""}
        self._backlog: set[tuple[int, str]] = set()
        self._faults: list[float] = []
        self._busy_until = 0.0
        self._renewed = False
        self.polling = False

    def doubt(self) -> None:
        """Have the next `cover` arm every watch afresh."""
        self._doubted.add("")

    def cover(self, folders: Collection[str], under: Collection[str] | None, *, poll: bool) -> set[str]:
        """Watch `folders`, which were found at or below `under` (None: anywhere).

        Returns the paths that may have changed unwatched, which need one more look.
        """
        if under is not None and self._folders.isdisjoint(under) and not (folders or self._doubted or poll):
            return set()  # Only files were looked at, and what follows takes longer in a larger project.
        wanted = {"", *folders}
        if under is not None:
            wanted |= {folder for folder in self._folders if not _is_below(folder, under)}
        new, same = wanted - self._folders, wanted == self._folders
        self._folders = wanted
        if poll:
            self.doubt()  # So that watching resumes as soon as the setting is taken back.
            return self._fall_back("--poll or the poll setting asks for it", logging.INFO)
        if not self._doubted and (same or self.polling or _RECURSIVE):
            return new if self._notify else set()
        new |= self._doubted
        self._doubted = set()
        if kind := remote_mount(self._root):
            return self._fall_back(f"the project is on a {kind} mount, which does not report every change")
        self._faults = [fault for fault in self._faults if fault > time.monotonic() - 60]
        if len(self._faults) >= _FAULTS_PER_MINUTE:
            return self._fall_back("the file watcher keeps failing")
        try:
            overlapped = self._arm()
        except (OSError, WatchfilesRustInternalError) as error:
            return self._fall_back(_explain(error, len(wanted)))
        if self.polling:
            _log.info("Watching for changes again.")
        self.polling = False
        return new if overlapped else {""}

    def wait(self, seconds: float) -> Hints:
        """The next batch of changes, which is empty if none came in time."""
        if self._notify is None:
            time.sleep(seconds)
            return Hints()
        if not self._backlog:
            self._drain(seconds)
        changes, self._backlog = self._backlog, set()
        if self._notify is None:
            return Hints({""})
        hints = self._interpret(changes)
        hints.renewed, self._renewed = self._renewed, False
        if hints.paths:
            self._busy_until = time.monotonic() + _BUSY_SECONDS
        return hints

    def close(self) -> None:
        if self._notify:
            self._notify.close()
        self._notify = None

    def _arm(self) -> bool:
        """Start new watches before the old ones end. Returns False if there was a gap all the same."""
        try:
            fresh = self._open()
        except (OSError, WatchfilesRustInternalError):
            if self._notify is None:
                raise
            self.close()
            time.sleep(0.1)  # The old watches count against the limit until their thread has ended.
            fresh = self._open()
        self._drain(0)
        self._renewed = overlapped = self._notify is not None
        self.close()
        self._notify = fresh
        return overlapped

    def _open(self) -> RustNotify:
        paths = [os.path.join(self._root, folder) for folder in ([""] if _RECURSIVE else self._folders)]
        while True:
            # One bad folder fails them all. Its parent's watch reports when it comes back or can be read again.
            paths = [path for path in paths if os.access(path, os.R_OK)]
            try:
                return RustNotify(paths, False, False, 0, _RECURSIVE, False)
            except UnicodeEncodeError:
                raise OSError("the name of a folder is not UTF-8") from None
            except OSError:
                if all(os.access(path, os.R_OK) for path in paths):
                    raise

    def _drain(self, seconds: float) -> None:
        if self._notify is None:
            return
        step = _BUSY_STEP_MS if time.monotonic() < self._busy_until else _STEP_MS
        try:
            changes = self._notify.watch(_LONGEST_BATCH_MS, step, max(1, int(seconds * 1000)), None)
        except (OSError, WatchfilesRustInternalError):
            # A file name that is not UTF-8 does this, and the backend never recovers.
            self._faults.append(time.monotonic())
            self.close()
            self.doubt()
        else:
            if not isinstance(changes, str):
                self._backlog |= changes

    def _interpret(self, changes: set[tuple[int, str]]) -> Hints:
        hints = Hints(burst=len(changes) >= _BURST)
        prefix = os.path.join(self._root, "")
        for kind, reported in changes:
            absolute = reported.rstrip(os.sep)
            path = absolute[len(prefix) :].replace(os.sep, "/")
            parent, name = posixpath.split(path)
            if parent not in self._folders or absolute == self._state_dir:
                continue
            if name in _RULE_FILES:
                if name != ".git" or kind != Change.modified:
                    hints.paths.add(parent)
                    hints.unsettled.add(path)
                continue
            if path in self._folders:
                # A watch dies with its folder, even if another of that name takes its place.
                if not _RECURSIVE:
                    self._doubted.add(path)
            elif not (name.endswith(SUFFIXES) or os.path.isdir(absolute) or self._matters(path, name)):
                continue
            hints.paths.add(path)
            # What came and went within one batch was an editor's temporary file, and not half of a move.
            if (Change.added, reported) not in changes and not os.path.lexists(absolute):
                hints.unsettled.add(path)
        return hints

    def _matters(self, path: str, name: str) -> bool:
        is_script = "." not in name and os.path.isfile(self._root / path) and has_shebang(self._root / path)
        return is_script or languages.is_context(path) or self._is_tracked(path)

    def _fall_back(self, reason: str, level: int = logging.WARNING) -> set[str]:
        self.close()
        if not self.polling:
            _log.log(level, "Polling for changes, because %s.", reason)
        self.polling = True
        return set()


def _is_below(path: str, tops: Collection[str]) -> bool:
    while path and path not in tops:
        path = posixpath.dirname(path)
    return path in tops


def _explain(error: Exception, folders: int) -> str:
    if "watch limit" in str(error):
        limit = watch_limit()
        return (
            f"no file watches are left for {folders:,} folders. Raise the sysctl fs.inotify.max_user_watches"
            f"{f' (now {limit:,})' if limit else ''}, or `exclude` some folders"
        )
    if "Too many open files" in str(error):
        return "no file watchers are left. Raise the sysctl fs.inotify.max_user_instances"
    return f"the project cannot be watched: {error}"
