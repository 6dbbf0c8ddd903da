"""The process in which the daemon has all of HEAD's history read. Whatever ends it, the next goes on from there.

It starts at the newest commit. For a long history it starts a second process at the oldest, and the two meet.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from remora import languages
from remora.base.errors import RemoraError
from remora.past.history import History, NoHistory, consult
from remora.past.model import Change, Missing
from remora.project import Project, open_project, worktree

_SECONDS_UNKEPT = 0.5
_LONG = 500
"""Commits."""
# Isolated from the current folder and from PYTHONPATH, so that a project's own `ast.py` is never imported.
_START = "import sys; sys.path[:] = sys.argv[3:]; from remora.past.filling import main; main()"


def command(project: Project, end: str = "newest") -> list[str]:
    """The process ends when its input does, and so with whoever holds that pipe, even if they are killed."""
    paths = [each for each in sys.path if each and each != str(project.root)]
    return [sys.executable, "-IB" if sys.dont_write_bytecode else "-I", "-c", _START, str(project.root), end, *paths]


def main() -> None:
    if sys.platform != "win32":
        os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    threading.Thread(target=_exit_with_input, daemon=True).start()
    gc.set_threshold(50_000, 5, 5)
    try:
        with suppress(NoHistory):
            consult(open_project(Path(sys.argv[1])), partial(_read_all, from_newest=sys.argv[2] == "newest"))
    except (RemoraError, OSError) as error:
        sys.exit(str(error))


def _read_all(history: History, *, from_newest: bool) -> None:
    repository, cache = history.repository, history.cache
    history.index_messages()
    if repository.is_partial and cache.about("packs") != (packs := repository.packs()):
        cache.read_again()
        cache.set_about("packs", packs)
    with ExitStack() as stack:
        commits = cache.unread(_LONG, from_newest=from_newest)
        if from_newest and len(commits) == _LONG and (os.cpu_count() or 1) > 1:
            stack.enter_context(subprocess.Popen(command(history.project, "oldest"), stdin=subprocess.PIPE))
        while commits:
            history.flush(_read_some(history, commits))
            history.forget()
            commits = cache.unread(_LONG, from_newest=from_newest)


def _read_some(history: History, commits: list[str]) -> list[str]:
    """Returns those that there was time for. Files that get no agents are left until someone asks."""
    prefix, is_wanted = history.repository.prefix, worktree.source_filter(history.project)
    finished, deadline = [], time.monotonic() + _SECONDS_UNKEPT
    for commit in commits:
        by_path: dict[str, list[Change]] = {}
        for change in history.of_commit(commit) if commit not in history.repository.shallow else ():
            if change.path.startswith(prefix) and is_wanted(change.path.removeprefix(prefix)):
                by_path.setdefault(change.path, []).append(change)
        for path in sorted(by_path, key=lambda each: languages.of(each).family):
            with suppress(Missing):
                history.settled(by_path[path])
        finished.append(commit)
        if time.monotonic() > deadline:
            break
    return finished


def _exit_with_input() -> None:
    os.read(0, 1)
    os._exit(0)
