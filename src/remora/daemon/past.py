"""Having git's history read whenever HEAD moves, by a process of its own, so that it takes nothing from a save."""

import logging
import subprocess

import anyio

from remora.base.errors import RemoraError
from remora.daemon.state_folder import identity
from remora.past import filling
from remora.past.cache import path_of
from remora.project import Project, git

_log = logging.getLogger("remora")

_TICK = 1.0  # Seconds.


async def read_history(project: Project) -> None:
    if not project.settings.read_history:
        return
    done: object = None
    failure = ""
    while True:
        await anyio.sleep(_TICK)
        if not project.daemon_path.exists() or (state := _state(project)) in (None, done):
            continue
        said = await _fill(project)
        if said and said != failure and project.daemon_path.exists():
            _log.warning("The history could not be read in the background. %s", said)
        # After a failure too, since the same commits would fail again. A process that was killed says nothing.
        done, failure = None if said is None else state, said or ""


def _state(project: Project) -> object:
    try:
        head, common = git.head(project.root), git.common_dir(project.root)
    except RemoraError:
        return None
    return (head, identity(common / "shallow"), identity(path_of(project))) if head and common else None


async def _fill(project: Project) -> str | None:
    """Why it failed, if it did."""
    try:
        process = await anyio.open_process(filling.command(project), stdout=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        return str(error)
    async with process:
        assert process.stderr
        said = b"".join([chunk async for chunk in process.stderr]).decode(errors="replace").strip()
        status = await process.wait()
    if status < 0:
        await anyio.sleep(5 * _TICK)
        return None
    return said.rpartition("\n")[2] if status else ""
