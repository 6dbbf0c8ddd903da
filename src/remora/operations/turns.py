"""Talk to agents, and watch and stop their turns."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, TypedDict

from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.base.sqlite import transaction
from remora.daemon.control import running
from remora.operations.access import caught_up, refuse_foreign_state, stored
from remora.project import Project
from remora.registry import database, refs
from remora.registry.tables import inbox, turn_queue
from remora.registry.tables.agents import Agent
from remora.registry.tables.turn_queue import TurnCounts, TurnJson
from remora.turns import budget, messages


class Answer(TypedDict):
    agent_id: str
    fqn: str
    turn_id: str
    reply: str
    proposal_id: str | None
    remark: str | None
    """Which of the turn's effects were refused, and why."""


class Sent(TypedDict):
    agent_id: str
    fqn: str
    seq: int
    waiting: Annotated[str | None, "Why no turn will answer for now, if that is so."]


class Usage(TurnCounts):
    model: str | None
    paused: bool
    tokens_today: int
    daily_tokens: int


def ask(project: Project, ref: str, text: str) -> Answer:
    """Run one turn now, with or without a daemon."""
    import anyio

    from remora.turns import direct, execution
    from remora.workers import handover

    messages.check(text)
    if not project.settings.has_model:
        raise RemoraError(execution.no_model(project))
    with caught_up(project) as db:
        agent = refs.resolve(db, project, ref)
        busy = turn_queue.running_for(db, agent.agent_id)
        if busy and busy.is_remote and not running(project):
            raise RemoraError(turn_queue.AWAY)
        outcome = anyio.run(
            lambda: direct.take_turn(project, agent.agent_id, text, workers=handover.for_project(project))
        )
        remark = turn.error if (turn := turn_queue.get(db, outcome.turn_id)) else None
    return {
        "agent_id": agent.agent_id,
        "fqn": agent.fqn,
        "turn_id": outcome.turn_id,
        "reply": outcome.reply,
        "proposal_id": outcome.proposal_id,
        "remark": remark,
    }


def send(project: Project, ref: str, text: str) -> Sent:
    """Put a message in an agent's inbox."""
    from remora.project import processes

    messages.check(text)
    with caught_up(project) as db:
        with transaction(db):
            agent = refs.resolve(db, project, ref)
            event = messages.from_user(db, agent.agent_id, processes.without_keys(project, text))
            inbox.deliver_message(db, event)
        waiting = why_waiting(project, db, agent, [event])
    return {"agent_id": agent.agent_id, "fqn": agent.fqn, "seq": event["seq"], "waiting": waiting}


def why_waiting(project: Project, db: sqlite3.Connection, agent: Agent, sent: Sequence[Event]) -> str | None:
    """Why no turn will answer these messages for now, if that is so."""
    from remora.turns import roles

    if agent.status != "active":
        return "Its code is gone, so nothing answers unless that comes back."
    if turn_queue.is_paused(db):
        return turn_queue.PAUSED
    found = roles.load(project)
    if not (found.trusted and any(not role.needs_model and role.applies(agent, sent) for role in found.roles)):
        if not project.settings.has_model:
            return "It waits until the daemon has a model (REMORA_MODEL), or a trusted role that takes it."
        if not budget.remaining(project, db):
            return budget.refusal(project)
    return None if running(project) else "It waits for the daemon, which `remora serve` starts."


def list_turns(project: Project, ref: str | None = None, limit: int = 50) -> list[TurnJson]:
    """The latest turns, oldest first."""
    with (stored if ref is None else caught_up)(project) as db:
        return turn_queue.listed(
            db, agent_id=None if ref is None else refs.resolve(db, project, ref).agent_id, limit=limit
        )


def retry(project: Project, ref: str | None = None) -> None:
    """Queue again the turns that failed to answer a user's message."""
    with caught_up(project) as db, transaction(db):
        turn_queue.retry(db, None if ref is None else refs.resolve(db, project, ref).agent_id)


def pause(project: Project) -> Usage:
    return _set_paused(project, True)


def resume(project: Project) -> Usage:
    return _set_paused(project, False)


def _set_paused(project: Project, paused: bool) -> Usage:
    """It does not catch up, since that could mean waiting for a long pass."""
    refuse_foreign_state(project)
    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        turn_queue.set_paused(db, paused)
        away = [turn for turn in turn_queue.running(db) if turn.is_remote]
        if paused and away and project.settings.turns_url and not running(project):
            from remora.workers import handover

            handover.cancel_queued(handover.Mailbox.of(project, db), away)
    return usage(project)


def usage(project: Project) -> Usage:
    with stored(project) as db:
        return {
            "model": "on the workers" if project.settings.turns_url else project.settings.model,
            "paused": turn_queue.is_paused(db),
            "tokens_today": budget.spent(db),
            "daily_tokens": project.settings.daily_tokens,
            **turn_queue.counts(db),
        }
