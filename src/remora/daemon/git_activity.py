"""Whether git is in the middle of rewriting the work tree."""

import os
import time
from pathlib import Path

from remora.project.git import git_dir

_PATIENCE = 10.0
_MARKERS = ("index.lock", "HEAD.lock", "rebase-merge")
# With one of these, git has handed a rebase back to the user, who is now editing.
_STOPPED = ("rebase-merge/stopped-sha", "rebase-merge/amend")


class GitActivity:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._since: dict[tuple[str, int, int], float] = {}

    def at_work(self) -> bool:
        """True while git holds a lock or replays commits. A marker that has not changed for 10 s is a left-over."""
        folder = git_dir(self._root)
        if folder is None:
            return False
        now, since = time.monotonic(), {}
        for name in _MARKERS:
            try:
                status = os.stat(folder / name)
            except OSError:
                continue
            if name.endswith(".lock") or not any(os.path.exists(folder / stop) for stop in _STOPPED):
                marker = (name, status.st_ino, status.st_mtime_ns)
                since[marker] = self._since.get(marker, now - max(0, time.time() - status.st_mtime))
        self._since = since
        return any(now - start < _PATIENCE for start in since.values())
