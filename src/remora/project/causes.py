"""Telling a change that git made from one that a person saved."""

import os
from collections.abc import Iterable
from pathlib import Path

from remora.project import git

_SLOWEST_CHECKOUT_NS = 10_000_000_000


def is_by_git(root: Path, paths: Iterable[str]) -> bool:
    """Whether git made the change to `paths`, going by whether its index was written just after them.

    Git does that in a checkout, merge, reset and stash alike, and an editor does not. HEAD would not tell: a commit
    moves it without touching a file, and a stash does the opposite.
    """
    folder = git.git_dir(root)
    if folder is None:
        return False
    try:
        indexed = (folder / "index").stat().st_mtime_ns
        written = max((_changed_at(os.path.join(root, path)) for path in paths), default=None)
    except OSError:
        return False
    return written is not None and 0 <= indexed - written < _SLOWEST_CHECKOUT_NS


def _changed_at(path: str) -> int:
    """When `path` last changed, in nanoseconds. A deletion shows in the time of the nearest folder that is left."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    status = os.lstat(path)
    return max(status.st_mtime_ns, status.st_ctime_ns)
