"""Telling a change that git made from one that a person saved.

Git writes its index just after the files in a checkout, merge, reset, restore and stash alike. But so do `git status`
and `git add` just after a save. What tells them apart is that git can only write content that it already had.
"""

import hashlib
import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from remora.base.regular_files import read_or_empty
from remora.project import git

_SLOWEST_CHECKOUT_NS = 10_000_000_000
_LOG_TAIL_BYTES = 8192


def is_by_git(root: Path, paths: Iterable[str]) -> bool:
    """Whether git made the change to `paths`. Git is run only if its index was written just after them."""
    folder = git.git_dir(root)
    if folder is None:
        return False
    try:
        times = {path: _changed_at(os.path.join(root, path)) for path in paths}
        if not times or not 0 <= _written_at(folder / "index") - max(times.values()) < _SLOWEST_CHECKOUT_NS:
            return False
        operated, has_moved_head = _last_operation(folder)
        if has_moved_head and any(0 <= operated - time < _SLOWEST_CHECKOUT_NS for time in times.values()):
            return True
        present = [path for path in times if os.path.lexists(root / path)]
        if not present:
            return operated >= max(times.values())
        # An untracked file may well have content that git knows: it is a copy, was moved, or is empty.
        latest = next(git.maybe_tracked(root, sorted(present, key=times.__getitem__, reverse=True)), "")
        stored = _stored_at(root, latest) if latest else None
    except (OSError, git.Failed):  # In doubt it is a save, which no role skips.
        return False
    # A merge stores what it has made and writes it within one tick of the clock.
    return stored is not None and (stored < times[latest] or stored <= operated)


def _last_operation(folder: Path) -> tuple[int, bool]:
    """When git last did something that rewrites files, as far as it leaves a trace, and whether HEAD moved by that."""
    merged = _written_at(folder / "AUTO_MERGE")
    log = folder / "logs" / "HEAD"
    if not (logged := _written_at(log)):
        return merged, False
    with open(log, "rb") as lines:
        lines.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        entries = [line.partition(b"\t") for line in lines.read().splitlines()]
    commits = [*takewhile(lambda each: each[2].startswith(b"commit"), reversed(entries))]
    entry, _, message = entries[-len(commits) - 1] if len(entries) > len(commits) else (b"", b"", b"")
    if commits:  # The log's time is then a commit's. But only a checkout writes the file HEAD.
        logged = _written_at(folder / "HEAD") if message.startswith(b"checkout") else 0
    if merged > logged:
        return merged, False
    return logged, len(set(entry.split()[:2])) == 2


def _stored_at(root: Path, path: str) -> int | None:
    """When git last stored the file's content: 0 if that is packed, and None if git does not have it.

    `git hash-object` is not asked, since it would run whatever filter the repository names.
    """
    data = read_or_empty(root / path, follow=False)
    blobs = (b"blob %d\0%s" % (len(each), each) for each in {data, data.replace(b"\r\n", b"\n")})
    ids = [hashlib.new(name, blob, usedforsecurity=False).hexdigest() for blob in blobs for name in ("sha1", "sha256")]
    objects = Path(git.common_dir(root) or "") / "objects"
    if loose := max(_written_at(objects / each[:2] / each[2:]) for each in ids):
        return loose
    found = git.run(root, "cat-file", "--batch-check", stdin="\n".join(ids).encode(), offline=True)
    return 0 if b" blob " in found else None


def _written_at(path: Path) -> int:
    """In nanoseconds, or 0 if there is no such file."""
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def _changed_at(path: str) -> int:
    """When `path` last changed, in nanoseconds. A deletion shows in the time of the nearest folder that is left."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    status = os.lstat(path)
    return max(status.st_mtime_ns, status.st_ctime_ns)
