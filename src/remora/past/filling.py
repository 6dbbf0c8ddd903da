"""The process in which the daemon has all of HEAD's history read. Whatever ends it, the next goes on from there."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from remora import languages
from remora.base.errors import RemoraError
from remora.past.history import History, NoHistory, consult
from remora.past.model import Change, Missing
from remora.project import Project, open_project, worktree

_SECONDS_UNKEPT = 1.0


def main() -> None:
    """Ends when its input does, and so with the daemon, even if that is killed."""
    threading.Thread(target=_exit_with_input, daemon=True).start()
    if sys.platform != "win32":
        os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    try:
        fill(open_project(Path(sys.argv[1])))
    except (RemoraError, OSError) as error:
        sys.exit(str(error))


def fill(project: Project) -> None:
    with suppress(NoHistory):
        consult(project, _read_all)


def _read_all(history: History) -> None:
    """The newest first. Files that get no agents are left until someone asks."""
    repository, prefix = history.repository, history.repository.prefix
    is_wanted = worktree.source_filter(history.project)
    if repository.is_partial and history.cache.about("packs") != (packs := repository.packs()):
        history.cache.read_again()
        history.cache.set_about("packs", packs)
    finished: list[str] = []
    kept_at = time.monotonic()
    for commit in history.cache.unread():
        by_path: dict[str, list[Change]] = {}
        for change in history.of_commit(commit) if commit not in repository.shallow else ():
            if change.path.startswith(prefix) and is_wanted(change.path.removeprefix(prefix)):
                by_path.setdefault(change.path, []).append(change)
        for path in sorted(by_path, key=lambda each: languages.of(each).family):
            with suppress(Missing):
                history.settled(by_path[path])
        finished.append(commit)
        if time.monotonic() > kept_at + _SECONDS_UNKEPT:
            history.flush(finished)
            history.forget()
            finished, kept_at = [], time.monotonic()
    history.flush(finished)


def _exit_with_input() -> None:
    os.read(0, 1)
    os._exit(0)
