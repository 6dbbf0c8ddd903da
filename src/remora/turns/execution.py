"""The steps between taking a lease and landing: make the snapshot, and have it answered."""

import sqlite3
from dataclasses import asdict

import anyio.to_thread

from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.project import Project
from remora.project.processes import without_keys
from remora.registry.tables import agents, turn_queue
from remora.registry.tables.turn_queue import Turn
from remora.turns import landing, views
from remora.turns.effects import Effects
from remora.turns.model.runner import ModelSettings, run_model
from remora.turns.roles import Role
from remora.turns.runners import run_local
from remora.turns.snapshot import Snapshot


def prepare(project: Project, db: sqlite3.Connection, turn: Turn, message: Event | None = None) -> Snapshot:
    """The snapshot for a leased turn. A direct turn brings its `message`, which is in no inbox."""
    landing.write_out(project, db, turn.agent_id)
    agent = agents.get_agent(db, turn.agent_id)
    if agent is None:
        raise RemoraError("Its agent was deleted.")
    events, old_source = ([message], None) if message else turn_queue.asked(db, turn.turn_id)
    snapshot = views.snapshot_of(project, db, agent, events, old_source)
    turn_queue.set_seen(db, turn.turn_id, asdict(snapshot.agent))
    return snapshot


async def execute(
    project: Project, turn: Turn, role: Role | None, snapshot: Snapshot, meter: Effects | None = None
) -> Effects:
    """Answer a snapshot on this machine. If it is cancelled, `meter` has the tokens that it had used."""
    if role and not role.needs_model:
        return await run_local(project, role, snapshot)
    if role and role.lacks(snapshot.agent):
        return Effects()
    model = ModelSettings.of(project.settings, role.timeout if role else None)
    if model is None:
        raise RemoraError(no_model(project))
    surroundings = views.LocalSurroundings(project)
    snapshot = await anyio.to_thread.run_sync(surroundings.with_reasons, snapshot, abandon_on_cancel=True)
    prompt = role.prompt if role else None
    return await run_model(model, snapshot, surroundings, prompt=prompt, token_limit=turn.reserved_tokens, meter=meter)


def failure(project: Project, error: Exception) -> Effects:
    text = str(error) if isinstance(error, RemoraError) else f"{type(error).__name__}: {error}"
    return Effects(error=without_keys(project, text))


def no_model(project: Project) -> str:
    if {"model", "turns_url"} & set(project.settings.withheld):
        return "This project names a model, but is not trusted. Run `remora trust`, or name your own in REMORA_MODEL."
    return "No model is set. Name one in REMORA_MODEL, such as openai:NAME or anthropic:NAME."
