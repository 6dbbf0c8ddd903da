"""`remora worker`: DBOS runs the turns, and the main thread keeps the heartbeat."""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import anyio
from dbos import DBOS, DBOSPortableJSONSerializer
from psycopg import Connection

from remora.base.errors import RemoraError
from remora.turns.effects import Effects
from remora.turns.model.runner import ModelSettings, ask_for, run_model
from remora.turns.model.task_answers import Plan, Specification
from remora.workers import dbos_setup, payloads, turns_database

_log = logging.getLogger("remora")

_BEAT_SECONDS = 1.0
_POLL_SECONDS = 0.2
_GRACE_SECONDS = 20
_MAX_MOVES = 5
_PURGE_SECONDS = 3600.0
_KEPT = timedelta(days=14)
_ANSWERS: dict[str | None, Any] = {each.__name__: each for each in (Specification, Plan)}


class Worker:
    def __init__(self, url: str, model: ModelSettings, concurrency: int) -> None:
        self._url, self._model, self._concurrency = url, model, concurrency
        self.name = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}"
        self._engine = dbos_setup.engine(url)
        self._outage = turns_database.Outage(url)
        self._running: dict[Callable[[], object], str] = {}
        """For each running turn, the function that stops it and its workflow's id."""
        self._db: Connection[Any] | None = None
        self._connected_at = self._purge_at = 0.0
        self._signals = 0
        self._is_launched = False

    def run(self) -> None:
        """Run turns until SIGTERM or SIGINT. Threads of DBOS may outlive this, waiting for a database that is down."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._count_signal)
        while not self._signals and not self._heartbeat():
            time.sleep(_BEAT_SECONDS)
        if self._signals:
            return
        failures: list[Exception] = []
        threading.Thread(target=self._launch, args=(failures,), daemon=True).start()
        while not self._signals:
            time.sleep(_BEAT_SECONDS)
            if failures:
                raise RemoraError(turns_database.explain(self._url, failures[0]))
            self._heartbeat()
        self._wind_up()

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _launch(self, failures: list[Exception]) -> None:
        try:
            dbos = DBOS(
                config={
                    "name": dbos_setup.APPLICATION,
                    "system_database_engine": self._engine,
                    "dbos_system_schema": turns_database.SCHEMA,
                    "application_version": dbos_setup.VERSION,
                    "executor_id": self.name,
                    "serializer": DBOSPortableJSONSerializer(),
                    "enable_otlp": False,
                    "use_listen_notify": False,
                }
            )

            @DBOS.workflow(name=dbos_setup.WORKFLOW, max_recovery_attempts=_MAX_MOVES)
            async def turn(order: str) -> str:
                return await self._run_order(order)

            # `DBOS.register_queue` keeps the limits in the database, where the last worker's would bind them all.
            dbos._registry._register_internal_queue(
                dbos_setup.QUEUE,
                worker_concurrency=self._concurrency,
                partition_concurrency=1,
                polling_interval_sec=_POLL_SECONDS,
            )
            DBOS.launch()
        except Exception as error:
            failures.append(error)
        else:
            gc.freeze()
            self._is_launched = True
            _log.info(
                "Worker %s is ready, for %s turns at once on %s.", self.name, self._concurrency, self._model.model
            )

    async def _run_order(self, text: str) -> str:
        scope, loop = anyio.CancelScope(), asyncio.get_running_loop()

        def stop() -> object:
            return loop.call_soon_threadsafe(scope.cancel)

        self._running[stop] = DBOS.workflow_id or ""
        # Once the task is done DBOS has freed its slot. Wake the queue, or the slot stands empty until the next poll.
        if task := asyncio.current_task():
            task.add_done_callback(lambda _: None if self._signals else DBOS.wake_queue(dbos_setup.QUEUE))
        try:
            with scope:
                return await self._answer(payloads.Order.model_validate(json.loads(text)))
            return payloads.receipt(Effects(error="It was cut off."))
        except Exception as error:
            _log.warning("A turn could not be run: %s.", type(error).__name__)
            return payloads.failed(error)
        finally:
            del self._running[stop]

    async def _answer(self, order: payloads.Order) -> str:
        context = min(filter(None, (self._model.context_tokens, order.context_tokens)), default=None)
        model = replace(self._model, seconds=order.seconds, context_tokens=context)
        limit, answer = order.token_limit, None
        if order.snapshot:
            effects = await run_model(
                model, order.snapshot, order.excerpt, prompt=order.instructions, token_limit=limit
            )
        else:
            request, wanted = order.parts or order.request, _ANSWERS[order.output_type]
            answer, effects = await ask_for(model, order.instructions or "", request, wanted, token_limit=limit)
        if effects.error:
            _log.warning("A turn failed: %s", effects.error)
        return payloads.receipt(effects, answer)

    def _heartbeat(self) -> bool:
        """Report this worker as alive, and do the periodic upkeep. Returns whether the database answered."""
        try:
            if self._db is None:
                self._db, self._connected_at = turns_database.connect(self._url, autocommit=True), time.monotonic()
                turns_database.create(self._db)
            turns_database.beat(self._db, self.name, self._model.model, self._concurrency)
            if self._is_launched:
                self._stop_lost_turns(self._db)
                # After an outage every heartbeat is old, so other workers get time to come back too.
                if not self._signals and time.monotonic() > self._connected_at + turns_database.DEAD_SECONDS:
                    self._clear_up(self._db)
        except Exception as error:
            self._outage.begin(error)
            if self._db:
                self._db.close()
            self._db = None
            return False
        self._outage.end()
        return True

    def _stop_lost_turns(self, db: Connection[Any]) -> None:
        """Stop the turns that were cancelled, or moved to another worker while this one was out of reach."""
        if running := self._running.copy():
            held = turns_database.held_by(db, self.name)
            for stop, workflow_id in running.items():
                if workflow_id not in held:
                    stop()

    def _clear_up(self, db: Connection[Any]) -> None:
        """Queue again the turns of dead workers, and purge old results now and then."""
        # Both run in threads, since a call to DBOS blocks throughout an outage.
        if gone := turns_database.remove_dead_workers(db):
            _log.warning("Queueing again the turns of %s, which is gone.", ", ".join(gone))
            _in_background(lambda: DBOS.recover_workflows(gone))
        if time.monotonic() >= self._purge_at:
            self._purge_at = time.monotonic() + _PURGE_SECONDS
            _in_background(_purge)

    def _wind_up(self) -> None:
        """Take no more turns, and finish those begun. Once this worker is unlisted, others take what is left."""
        if self._is_launched:
            _log.info("Stopping, once the turns that have begun are over.")
            ending = _in_background(lambda: DBOS.destroy(workflow_completion_timeout_sec=_GRACE_SECONDS))
            give_up_at = time.monotonic() + _GRACE_SECONDS
            while ending.is_alive() and self._signals < 2 and time.monotonic() < give_up_at:
                if not self._heartbeat():
                    break
                ending.join(_BEAT_SECONDS)
        if self._db:
            with suppress(Exception):
                turns_database.leave(self._db, self.name)


def _purge() -> None:
    """Delete old results that nobody has fetched, as when their project was deleted."""
    before = (datetime.now(UTC) - _KEPT).isoformat()
    old = DBOS.list_workflows(status=dbos_setup.FINISHED, completed_before=before, load_input=False, load_output=False)
    if old:
        DBOS.delete_workflows([each.workflow_id for each in old])


def _in_background(work: Callable[[], object]) -> threading.Thread:
    def attempt() -> None:
        with suppress(Exception):  # The heartbeat meets the same error, and reports it.
            work()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    return thread
