"""The tracked files that git keeps off the disk, by a sparse checkout or `skip-worktree`. They are not deleted."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path

from remora.project import git

NOT_CHECKED_OUT = "not checked out, by a sparse checkout or skip-worktree, and so not seen"


def absent(root: Path, is_wanted: Callable[[str], bool]) -> set[str]:
    """Where the wanted files are missing: each file's outermost folder that is missing with it, or else the file."""
    marked = git.skip_worktree(root)
    if not marked:
        return set()
    # Git expects these on disk. If one is missing it was deleted, so it must not stand for the files below it.
    expected = git.expected(root)

    @cache
    def is_missing(path: str) -> bool:
        return path not in expected and not os.path.lexists(os.path.join(root, path))

    places = (next(filter(is_missing, _on_the_way(path)), None) for path in marked if is_wanted(path))
    return set(filter(None, places))


def _on_the_way(path: str) -> Iterable[str]:
    """`a`, `a/b`, `a/b/c.py`."""
    return accumulate(path.split("/"), "{}/{}".format)
