"""Running agents' turns beside the watcher. It has a connection of its own, and does whatever blocks in a thread."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from remora.base.clock import iso_time
from remora.base.errors import RemoraError
from remora.daemon.control import is_announced
from remora.daemon.live_config import LiveConfig
from remora.daemon.state_folder import identity
from remora.daemon.threads import in_thread
from remora.project import Project
from remora.registry.database import connect, explained
from remora.registry.tables import turn_queue
from remora.registry.tables.events import last_seq_before
from remora.registry.tables.meta import get_meta
from remora.turns.effects import Effects
from remora.turns.scheduler import Job, Scheduler
from remora.turns.snapshot import Snapshot

if TYPE_CHECKING:
    from remora.workers.handover import Mailbox
    from remora.workers.queue_client import QueueClient

_log = logging.getLogger("remora")

_T = TypeVar("_T")
_TICK = 0.25
_IDLE_TICK = 1.0  # Each round wakes two threads, a large share of what an idle daemon costs.
_BUSY_SECONDS = 10.0  # After a commit or a turn, before it idles.
_READY_TICK = 0.05
_RELOAD_SECONDS = 1.0
_SWEEP_SECONDS = 10.0


async def dispatch(project: Project) -> None:
    """Run turns whenever this process is the project's daemon and has caught up."""
    config = LiveConfig(project)
    while True:
        began = iso_time(time.time())
        # Connecting any sooner could write into a state folder that is being deleted.
        while not is_announced(project):
            await anyio.sleep(_READY_TICK)
        try:
            with explained(project.registry_path), closing(await run_sync(connect, project.registry_path)) as db:
                shift = _Shift(config, db, await run_sync(last_seq_before, db, began))
                await shift.run()
        except (RemoraError, OSError):  # The follower meets the same fault, and says what it is.
            await anyio.sleep(_RELOAD_SECONDS)


class _Shift:
    """The work on one registry file, which ends when that is deleted, replaced or restored, or `turns_url` changes."""

    def __init__(self, config: LiveConfig, db: sqlite3.Connection, since: int) -> None:
        self._config = config
        self._db = db
        self._opened = identity(config.project.registry_path)
        self._restored, self._is_over = get_meta(db, "restored"), False
        self._scheduler = Scheduler(config.project, db, since)
        self._one_at_a_time = anyio.CapacityLimiter(1)
        self._running: set[anyio.CancelScope] = set()
        self._reload_at = self._busy_until = 0.0
        self._must_switch = True
        self._has_preloaded = False
        self._failure = ""
        self._url = config.project.settings.turns_url
        self._mailbox: Mailbox | None = None
        self._client: QueueClient | None = None

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            if self._url:
                await self._open_mailbox(self._url, tasks)
            while self._is_intact() and not self._is_over:
                has_started = await self._round(tasks)
                if has_started or self._running:
                    self._busy_until = time.monotonic() + _BUSY_SECONDS
                if not has_started:
                    await anyio.sleep(_TICK if time.monotonic() < self._busy_until else _IDLE_TICK)
            tasks.cancel_scope.cancel()

    async def _open_mailbox(self, url: str, tasks: TaskGroup) -> None:
        def load() -> "QueueClient":
            from remora.workers.handover import client_for

            return client_for(url)

        try:
            self._client = client = await in_thread(load)
        except RemoraError as error:  # Commands and handlers still run, and each model turn fails with these words.
            _log.error("%s", error)
            client = None
        from remora.workers.handover import Mailbox

        self._mailbox = await self._blocking(lambda: Mailbox.of(self._config.project, self._db))
        if client:
            tasks.start_soon(self._sweep, client, self._mailbox)

    async def _sweep(self, client: "QueueClient", mailbox: "Mailbox") -> None:
        """Delete the workflows that no lease waits for, as a process that is killed leaves them."""
        while True:
            # In this order, since a lease is older than its workflow.
            if stored := await in_thread(lambda: client.stored(mailbox.prefix)):
                with suppress(RemoraError, OSError):
                    running = await self._blocking(lambda: turn_queue.running(self._db))
                    for workflow_id in stored - set(map(mailbox.workflow_id, running)):
                        client.delete(workflow_id)
            await anyio.sleep(_SWEEP_SECONDS)

    def _is_intact(self) -> bool:
        return identity(self._config.project.registry_path) == self._opened

    async def _round(self, tasks: TaskGroup) -> bool:
        """Returns whether it started a turn."""
        try:
            job = await self._blocking(self._next_job)
        except Exception as error:
            self._complain(error)
            return False
        if self._client:
            self._client.is_paused = self._scheduler.is_paused
        if job and job.turn.is_remote:
            tasks.start_soon(self._hand_over, job)
        elif job:
            self._running.add(scope := anyio.CancelScope())
            tasks.start_soon(self._take, job, scope)
        if self._scheduler.is_paused:
            for scope in self._running:
                scope.cancel()
        return job is not None

    def _next_job(self) -> Job | None:
        if is_stirred := self._scheduler.look():
            self._busy_until = time.monotonic() + _BUSY_SECONDS
        if is_stirred or time.monotonic() >= self._reload_at:
            self._reload_at = time.monotonic() + _RELOAD_SECONDS
            self._must_switch |= self._config.reload()
            self._is_over = get_meta(self._db, "restored") != self._restored
            self._is_over |= self._config.project.settings.turns_url != self._url
        if self._is_over:
            return None
        if self._must_switch:
            self._scheduler.switch(self._config.project, self._config.roles)
            self._must_switch = False
        job = self._scheduler.advance()
        if not (self._has_preloaded or self._url) and self._scheduler.expects_model:
            from remora.turns.model.runner import ModelSettings, preload

            self._has_preloaded = True
            model = ModelSettings.of(self._config.project.settings)
            threading.Thread(target=preload, args=(model,), daemon=True).start()
        return job

    async def _take(self, job: Job, scope: anyio.CancelScope) -> None:
        effects = None
        try:
            with scope:
                try:
                    snapshot = await self._blocking(lambda: self._prepare(job))
                    from remora.turns.execution import execute

                    effects = await execute(job.project, job.turn, job.role, snapshot, job.meter)
                except Exception as error:
                    from remora.turns.execution import failure

                    effects = failure(job.project, error)
        finally:
            self._running.discard(scope)
            with job.lease, anyio.CancelScope(shield=True):
                try:
                    if self._is_intact():
                        await self._blocking(lambda: self._scheduler.settle(job, effects))
                except Exception as error:  # The lease is let go all the same, which counts as a failed attempt.
                    self._complain(error)

    async def _hand_over(self, job: Job) -> None:
        """If it is cancelled the lease stays, and the next shift takes it up."""
        effects, mailbox = None, self._mailbox
        try:
            if mailbox and job.is_resumed:
                effects = await mailbox.answer(job.turn, None)
            elif mailbox:
                order = await self._blocking(lambda: self._pack(job))
                effects = await mailbox.answer(job.turn, order) if order else Effects()
        except Exception as error:
            from remora.turns.execution import failure

            effects = failure(job.project, error)
        try:
            if self._is_intact():
                await self._blocking(lambda: self._scheduler.settle(job, effects))
                if mailbox and self._client:
                    self._client.delete(mailbox.workflow_id(job.turn))
        except Exception as error:
            self._complain(error)

    def _pack(self, job: Job) -> str | None:
        """None if its role has nothing to do."""
        from remora.workers.payloads import for_turn

        snapshot = self._prepare(job)
        if job.role and job.role.lacks(snapshot.agent):
            return None
        return for_turn(job.project, self._db, job.turn, job.role, snapshot).packed()

    def _prepare(self, job: Job) -> Snapshot:
        from remora.turns.execution import prepare

        return prepare(job.project, self._db, job.turn)

    async def _blocking(self, work: Callable[[], _T]) -> _T:
        with explained(self._config.project.registry_path):
            return await run_sync(work, limiter=self._one_at_a_time)

    def _complain(self, error: Exception) -> None:
        if repr(error) != self._failure and self._is_intact():
            unforeseen = not isinstance(error, RemoraError | OSError)
            _log.error("Turns are held up: %s. The daemon keeps trying.", str(error).rstrip("."), exc_info=unforeseen)
        self._failure = repr(error)
