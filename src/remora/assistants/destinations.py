"""Where guarded code may have moved. The hook reads these files, since it has no time for all."""

import posixpath
from collections.abc import Collection, Iterator
from itertools import islice

from remora import languages
from remora.base import fqns
from remora.base.regular_files import read_or_empty
from remora.memory.notes import Note
from remora.project import Project, worktree

_MOST = 30


def of(project: Project, lost: Collection[Note]) -> set[str]:
    return set(islice(_candidates(project, lost), _MOST)) if lost else set()


def _candidates(project: Project, lost: Collection[Note]) -> Iterator[str]:
    """First the files with the name of the code's old one, then the sources that mention it, the newest first."""
    from remora.reconcile.pinned_text import AnyText

    file_names = {posixpath.basename(guard.file_path) for guard in lost}
    names = {fqns.last_name(guard.fqn).encode() for guard in lost if guard.fqn != guard.file_path}
    listed = worktree.list_files(project, None, AnyText()).files
    newest = sorted(listed, key=lambda path: listed[path].st_ctime_ns, reverse=True)
    yield from (path for path in newest if posixpath.basename(path) in file_names)
    for path in filter(languages.is_source, newest if names else ()):
        data = read_or_empty(project.root / path)
        if any(name in data for name in names):
            yield path
