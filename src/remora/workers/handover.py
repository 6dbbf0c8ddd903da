"""Handing a turn or a task's question to the workers and awaiting the answer, for the daemon and for commands."""

import asyncio
import hashlib
import logging
import os
import sqlite3
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio.to_thread import run_sync
from pydantic import BaseModel, ValidationError

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.project import Project
from remora.project.settings import Settings
from remora.registry.tables.meta import get_meta, set_meta
from remora.registry.tables.turn_queue import Turn
from remora.turns.direct import Answerer, unless_paused
from remora.turns.effects import Effects
from remora.turns.model.parts import Part, joined
from remora.turns.snapshot import Snapshot
from remora.workers import payloads, turns_database

if TYPE_CHECKING:
    from remora.workers.queue_client import QueueClient

_log = logging.getLogger("remora")

_T = TypeVar("_T", bound=BaseModel)
_CHECK_SECONDS = 5.0
_MAX_FAILED_CHECKS = 6
_DELETE_SECONDS = 2.0
_clients: dict[str, "QueueClient"] = {}
_clients_lock = threading.Lock()


def client_for(url: str) -> "QueueClient":
    """This process's one client for `url`. The first call blocks while DBOS is imported, and does not connect."""
    with _clients_lock:
        if url not in _clients:
            turns_database.require_extra()
            from remora.workers.queue_client import QueueClient

            _clients[url] = QueueClient(url)
        return _clients[url]


@dataclass(frozen=True)
class Mailbox:
    """One registry's share of the queue: the workflows whose ids start with `prefix`."""

    url: str
    prefix: str

    @classmethod
    def of(cls, project: Project, db: sqlite3.Connection) -> "Mailbox":
        if not get_meta(db, "mailbox"):
            with transaction(db):
                set_meta(db, "mailbox", get_meta(db, "mailbox") or os.urandom(16).hex())
        # A copy of the registry, or one restored from its backup, must not take the original's results.
        marks = f"{get_meta(db, 'mailbox')} {get_meta(db, 'restored')} {project.state_dir}"
        return cls(project.settings.turns_url or "", hashlib.sha256(os.fsencode(marks)).hexdigest()[:24] + "-")

    def workflow_id(self, turn: Turn) -> str:
        """An id for this attempt, made from its lease's holder. The count of attempts would not do: it can go back."""
        return f"{self.prefix}{turn.turn_id}-{turn.holder}"

    def partition(self, turn: Turn) -> str:
        return self.prefix + turn.agent_id

    async def answer(self, turn: Turn, order: str | None) -> Effects | None:
        """Send `order`, and wait for its effects however long they take. Returns None if the turn was withdrawn.

        `order` is None for a turn that an earlier process sent.
        """
        answered = await _exchange(self.url, self.workflow_id(turn), self.partition(turn), order)
        return answered and answered[0]


async def answer_now(
    url: str, order: payloads.Order, workflow_id: str | None = None, partition: str | None = None
) -> tuple[Effects, str | None]:
    """Have a worker answer for a user who is waiting. Returns the effects, and the JSON of a question's answer.

    The effects hold an error when no worker can answer. Nothing is left in the database.
    """
    workflow_id = workflow_id or f"question-{os.urandom(12).hex()}"
    try:
        text = order.packed()
    except RemoraError as error:
        return Effects(error=str(error)), None
    if obstacle := await _obstacle(url):
        return Effects(error=obstacle), None
    client = await run_sync(client_for, url)
    answered = None

    async def give_up_without_workers() -> None:
        nonlocal obstacle
        checks = 0
        while checks < _MAX_FAILED_CHECKS:
            await anyio.sleep(_CHECK_SECONDS)
            checks = checks + 1 if (obstacle := await _obstacle(url)) else 0
        tasks.cancel_scope.cancel()

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(give_up_without_workers)
            answered = await _exchange(url, workflow_id, partition or workflow_id, text)
            tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await run_sync(client.delete(workflow_id).wait, _DELETE_SECONDS)
    return answered or (Effects(error=obstacle or "It was taken out of the workers' queue. Try again."), None)


async def ask_for(
    settings: Settings,
    instructions: str,
    request: list[Part],
    output_type: type[_T],
    *,
    token_limit: int,
    meter: Effects,
) -> tuple[_T | None, Effects]:
    """Like `turns.model.runner.ask_for`, but on a worker, where the model has no tools to read the project with."""
    order = payloads.Order(
        seconds=settings.turn_seconds,
        token_limit=token_limit,
        instructions=instructions,
        context_tokens=settings.context_tokens,
        request=joined(request),
        parts=request,
        output_type=output_type.__name__,
    )
    effects, answer = await answer_now(settings.turns_url or "", order)
    meter.input_tokens, meter.output_tokens = effects.input_tokens, effects.output_tokens
    try:
        return output_type.model_validate_json(answer or ""), effects
    except ValidationError:
        return None, Effects(error=effects.error or payloads.MALFORMED)


async def _obstacle(url: str) -> str | None:
    """Why no worker can answer now, or None if one can."""
    found = await run_sync(turns_database.census, url)
    return found["error"] or (None if found["alive"] else turns_database.NO_WORKER)


async def _exchange(url: str, workflow_id: str, partition: str, order: str | None) -> tuple[Effects, str | None] | None:
    """Send an order and wait for its receipt. Returns None if it was withdrawn."""
    client = _clients.get(url) or await run_sync(client_for, url, abandon_on_cancel=True)
    from remora.workers.queue_client import Withdrawn

    try:
        return payloads.opened(await asyncio.wrap_future(client.send(workflow_id, partition, order)))
    except Withdrawn:
        return None
    except ChildProcessError:
        return Effects(error="The workers could not finish the turn. Their logs may say why."), None
    finally:
        client.forget(workflow_id)


def cancel_queued(mailbox: Mailbox, turns: list[Turn]) -> None:
    """Take back those of `turns` that no worker has begun, for a pause while no daemon runs. It blocks."""
    try:
        client_for(mailbox.url).cancel_queued([mailbox.workflow_id(turn) for turn in turns])
    except Exception as error:
        _log.warning("%s Turns that are queued there may still run.", turns_database.explain(mailbox.url, error))


def for_project(project: Project) -> Answerer | None:
    """The function that has a worker answer the turns of `ask` and tasks, or None if the project uses no workers."""
    return _answer_turn if project.settings.turns_url else None


async def _answer_turn(project: Project, db: sqlite3.Connection, turn: Turn, snapshot: Snapshot) -> Effects:
    box = await run_sync(Mailbox.of, project, db)
    order = await run_sync(payloads.for_turn, project, db, turn, None, snapshot)
    place = (box.workflow_id(turn), box.partition(turn))
    return (await unless_paused(db, lambda: answer_now(box.url, order, *place)))[0]
