"""How a route runs an operation: in a thread, on the project as it is now, with its failures as statuses."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request, Response

from remora.base.errors import RemoraError
from remora.daemon import threads
from remora.daemon.control import is_announced
from remora.operations import tasks
from remora.operations.access import Followed
from remora.operations.lookup import Unknown
from remora.project import Project
from remora.project.settings import load_settings
from remora.proposals.proposals import Outdated
from remora.web.commit_watcher import CommitWatcher
from remora.web.refusal import Refusal

_log = logging.getLogger("remora")

_P = ParamSpec("_P")
_T = TypeVar("_T")
# Each busy thread takes a share of the interpreter from the watcher.
_READS_AT_ONCE = 4
_WRITES_AT_ONCE = 4


class Calls:
    def __init__(self, project: Project) -> None:
        self._project = Followed(project.root, project.state_dir, project.settings)
        self.commits = CommitWatcher(project)
        # Apart, since a write may wait for as long as a pass takes.
        self._reads = anyio.Semaphore(_READS_AT_ONCE)
        self._writes = anyio.Semaphore(_WRITES_AT_ONCE)

    async def run(self, operation: Callable[Concatenate[Project, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await threads.in_thread(lambda: self._call(lambda project: operation(project, *args, **kwargs)))

    async def read(
        self, operation: Callable[Concatenate[Project, _P], object], *args: _P.args, **kwargs: _P.kwargs
    ) -> Response:
        async with self._reads:
            return await self.run(lambda project: as_json(operation(project, *args, **kwargs)))

    async def write(self, operation: Callable[[Project], object], status: int = 200) -> Response:
        async with self._writes:
            response = await self.run(lambda project: as_json(operation(project), status))
        self.commits.wake()  # Not every write ends in a commit: a task lives in a file.
        return response

    async def start_task(self, operation: Callable[[Project, tasks.Report, tasks.Report], object]) -> Response:
        """Answer once the task runs, or is refused. It goes on in its thread."""
        started: Future[str] = Future()
        started.set_running_or_notify_cancel()

        def report(sentence: str) -> None:
            _log.info("%s", sentence)
            self.commits.wake()

        def work() -> None:
            try:
                self._call(lambda project: operation(project, report, started.set_result))
            except Exception as error:
                if not started.done():
                    started.set_exception(error)
                else:
                    _log.error("Task %s has stopped: %s", started.result(), error, exc_info=type(error) is not Refusal)
            self.commits.wake()

        threads.start(work)
        task_id = await asyncio.wrap_future(started)
        return await self.write(lambda project: tasks.show(project, task_id), 202)

    def _call(self, operation: Callable[[Project], _T]) -> _T:
        # Before that, an operation would see half a registry, or write into a folder that is being deleted.
        if not is_announced(self._project):
            raise Refusal(503, "The daemon is still catching up with the project. Try again in a moment.")
        with suppress(RemoraError):  # The follower says what is wrong, and the last good settings stand.
            self._project = replace(self._project, settings=load_settings(self._project.root))
        try:
            return operation(self._project)
        except Unknown as error:
            raise Refusal(404, str(error)) from None
        except Outdated as error:
            raise Refusal(409, str(error), "outdated") from None
        except RemoraError as error:
            raise Refusal(503 if isinstance(error.__cause__, sqlite3.Error | OSError) else 409, str(error)) from None
        except OSError as error:
            raise Refusal(503, f"A file could not be used ({error}). Mend that and try again.") from None


def as_json(content: Any, status: int = 200) -> Response:
    """In ASCII, since a path or a source may hold bytes that are not UTF-8."""
    return Response(json.dumps(content, separators=(",", ":")), status, media_type="application/json")


async def _of_app(request: Request) -> Calls:
    calls: Calls = request.app.state.calls
    return calls


Call = Annotated[Calls, Depends(_of_app)]
