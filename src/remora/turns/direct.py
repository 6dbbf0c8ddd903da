"""A model turn that a command takes itself, under the same lease and budget as the daemon's."""

import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from typing import NamedTuple, TypeVar

import anyio
from anyio.to_thread import run_sync

from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.base.sqlite import transaction
from remora.project import Project, processes
from remora.reconcile import provision
from remora.registry.database import explained, open_registry
from remora.registry.tables import agents, turn_queue
from remora.registry.tables.turn_queue import Turn
from remora.turns import budget, execution, landing, leases, messages
from remora.turns.effects import Effects
from remora.turns.snapshot import Snapshot

Answerer = Callable[[Project, sqlite3.Connection, Turn, Snapshot], Awaitable[Effects]]
_T = TypeVar("_T")
_TICK = 0.1
_SHORTEST_WAIT = 60.0


class Outcome(NamedTuple):
    turn_id: str
    reply: str
    proposal_id: str | None


async def take_turn(
    project: Project,
    agent_id: str,
    text: str,
    *,
    task_id: str | None = None,
    key: str | None = None,
    workers: Answerer | None = None,
) -> Outcome:
    """Run one turn as soon as the agent is free, and land it. One that has landed under `key` is not run again.

    A project with a `turns_url` needs `workers`, which `workers.handover.for_project` gives.
    """
    with explained(project.registry_path), closing(await run_sync(open_registry, project)) as db, ExitStack() as held:
        text = processes.without_keys(project, text)
        give_up_at = time.monotonic() + max(_SHORTEST_WAIT, 2 * project.settings.turn_seconds)
        while not (begun := await run_sync(_begin, project, db, agent_id, text, task_id, key, held)):
            if time.monotonic() > give_up_at:
                _give_up(db, agent_id)
            await anyio.sleep(_TICK)
        turn, message = begun
        if message:
            held.callback(leases.give_back, db, turn, meter := Effects())
            effects = await _answer(project, db, turn, message, meter, workers)
            await run_sync(landing.land, project, db, turn, effects)
        return await run_sync(_finish, project, db, turn)


def _begin(
    project: Project,
    db: sqlite3.Connection,
    agent_id: str,
    text: str,
    task_id: str | None,
    key: str | None,
    held: ExitStack,
) -> tuple[Turn, Event | None] | None:
    """A leased turn and its message, or a turn that has landed already. None means: wait."""
    leases.reap(project, db)
    with transaction(db):
        if landed := turn_queue.done_under(db, key):
            return landed, None
        if not project.settings.has_model:
            raise RemoraError(execution.no_model(project))
        if turn_queue.is_paused(db):
            raise RemoraError(turn_queue.PAUSED)
        if not budget.remaining(project, db):
            raise RemoraError(budget.refusal(project))
        agent_id = agent.agent_id if (agent := agents.get_agent(db, agent_id)) else agent_id
        if not leases.is_free(db, agent_id) or not (tokens := budget.grant(project, db)):
            return None
        message = messages.from_user(db, agent_id, text, task_id)
        origin = "task" if task_id else "ask"
        turn_id = turn_queue.add(
            db, agent_id, None, message, origin=origin, chain=message["seq"], task_id=task_id, key=key
        )
        return leases.take(project, db, turn_id, tokens, held), message


def _give_up(db: sqlite3.Connection, agent_id: str) -> None:
    """After a long wait, raise if the agent is busy or only remote turns, which may never end, hold the budget."""
    running = turn_queue.running(db)
    in_the_way = [turn for turn in running if turn.agent_id == agent_id] or running
    if in_the_way and all(turn.is_remote for turn in in_the_way):
        raise RemoraError(turn_queue.AWAY)
    if not leases.is_free(db, agent_id):
        raise RemoraError("The agent is busy with another turn. `remora turns` shows it; try again later.")


async def _answer(
    project: Project, db: sqlite3.Connection, turn: Turn, message: Event, meter: Effects, workers: Answerer | None
) -> Effects:
    try:
        snapshot = await run_sync(execution.prepare, project, db, turn, message)
        if workers:
            return await workers(project, db, turn, snapshot)
    except (RemoraError, OSError) as error:
        if turn_queue.is_paused(db):
            raise
        return execution.failure(project, error)
    return await unless_paused(db, lambda: execution.execute(project, turn, None, snapshot, meter))


async def unless_paused(db: sqlite3.Connection, work: Callable[[], Awaitable[_T]]) -> _T:
    """Do the work, or cut it off and raise as soon as turns are paused."""
    answered: list[_T] = []

    async def answer() -> None:
        answered.append(await work())
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(answer)
        while not await run_sync(turn_queue.is_paused, db):
            await anyio.sleep(_TICK)
        tasks.cancel_scope.cancel()
    if not answered:
        raise RemoraError(turn_queue.PAUSED)
    return answered[0]


def _finish(project: Project, db: sqlite3.Connection, turn: Turn) -> Outcome:
    found = turn_queue.get(db, turn.turn_id)
    if not found:
        raise RemoraError("The agent was deleted during its turn. Ask again.")
    landing.write_out(project, db, found.agent_id)
    if found.status != "done":
        raise RemoraError(f"The turn failed. {found.error}")
    provision.refresh(db, project.state_dir, [found.agent_id])
    return Outcome(turn.turn_id, found.reply, found.proposal_id)
