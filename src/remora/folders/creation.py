"""Making and mending an agent's folder, which holds `workspace.db` and `state.jsonl`.

A new `workspace.db` is an empty file, which is a valid SQLite database. Giving each one tables up front would multiply
the time and the disk space of a first scan.
"""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from remora.folders.paths import STATE_FILE, WORKSPACE_FILE

_CREATE = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)


def create(folder: str) -> bool:
    """Make an agent's folder, with both files empty. Returns False, having done nothing, if something is there."""
    try:
        os.mkdir(folder)
    except FileExistsError:
        return False
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
    for name in (WORKSPACE_FILE, STATE_FILE):
        os.close(os.open(f"{folder}/{name}", _CREATE, 0o666))
    return True


def repair(folder: str) -> None:
    """Check that an agent's existing folder is usable, and make its `workspace.db` if that is missing."""
    if not stat.S_ISDIR(os.lstat(folder).st_mode):
        raise NotADirectoryError(errno.ENOTDIR, "A file is in the way", folder)
    if not os.path.isfile(state := f"{folder}/{STATE_FILE}") and os.path.lexists(state):
        raise FileExistsError(errno.EEXIST, "Something that is not a file is in the way", state)
    path = f"{folder}/{WORKSPACE_FILE}"
    # Closing any descriptor of a file drops this process's SQLite locks on it, so an existing one is never opened.
    if not os.path.isfile(path):
        os.close(os.open(path, _CREATE, 0o666))


def incomplete(state_dir: Path, agent_ids: Iterable[str]) -> list[str]:
    """Those whose folder lacks a file. An empty `state.jsonl`, which a power cut can leave, counts as missing.

    This is much of a pass that finds no change, so the loop calls nothing but the system. It only looks, so it need not
    check that an id is safe as a path.
    """
    status_of, can_access = os.stat, os.access
    found = []
    with _shortcut(f"{state_dir}/agents/") as (start, at):
        for agent_id in agent_ids:
            folder = f"{start}{agent_id[:2]}/{agent_id}/"
            try:
                state = status_of(folder + STATE_FILE, dir_fd=at)
                if (
                    state.st_size
                    and stat.S_ISREG(state.st_mode)
                    and can_access(folder + WORKSPACE_FILE, os.F_OK, dir_fd=at)
                ):
                    continue
            except (OSError, ValueError):
                pass
            found.append(agent_id)
    return found


@contextmanager
def _shortcut(folder: str) -> Iterator[tuple[str, int | None]]:
    """The start of a path in the folder, and its `dir_fd`. That spares the kernel the folders above, on each call."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:  # It is missing, or this is Windows.
        yield folder, None
        return
    try:
        yield "", descriptor
    finally:
        os.close(descriptor)
