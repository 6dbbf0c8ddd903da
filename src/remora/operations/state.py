"""Export what is stored, or forget it.

Forgetting takes two calls, so that a face can show the loss and ask in between without holding the registry open.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import NotRequired, TypedDict

from remora.base.errors import RemoraError
from remora.operations.access import caught_up, refuse_foreign_state, stored
from remora.operations.notes import memory_of
from remora.project import Project
from remora.reconcile import forget
from remora.registry import database, refs
from remora.registry.tables import agents
from remora.registry.tables.agents import ExportedAgent


class AgentMemory(TypedDict):
    """An agent, and what deleting it would lose, in phrases such as `2 notes`."""

    agent_id: str
    fqn: str
    memory: list[str]


class ResetLoss(TypedDict):
    agents: int | None
    """None if the registry cannot be read. `error` then says why."""
    with_memory: list[AgentMemory]
    error: NotRequired[str]


def export(project: Project) -> list[ExportedAgent]:
    with stored(project) as db:
        return agents.export_entries(db)


def loss_from_removing(project: Project, agent_refs: Sequence[str]) -> list[AgentMemory]:
    """The agents that the REFs name, each with the memory that it holds."""
    with caught_up(project) as db:
        fqns = {agent.agent_id: agent.fqn for agent in (refs.resolve(db, project, ref) for ref in agent_refs)}
        memory = memory_of(project, db, list(fqns))
    return [{"agent_id": agent_id, "fqn": fqn, "memory": memory.get(agent_id, [])} for agent_id, fqn in fqns.items()]


def remove(project: Project, agent_ids: Sequence[str]) -> None:
    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        forget.remove_agents(project, db, list(agent_ids))


def loss_from_reset(project: Project) -> ResetLoss:
    """How many agents there are and which of them hold memory; or, in `error`, why that cannot be known."""
    refuse_foreign_state(project)
    try:
        with stored(project) as db:
            fqns = {agent.agent_id: agent.fqn for agent in agents.list_agents(db)}
            memory = memory_of(project, db, list(fqns))
    except RemoraError as error:
        return {"agents": None, "with_memory": [], "error": str(error)}
    held = [AgentMemory(agent_id=agent_id, fqn=fqns[agent_id], memory=items) for agent_id, items in memory.items()]
    return {"agents": len(fqns), "with_memory": held}


def reset(project: Project) -> None:
    refuse_foreign_state(project)
    forget.reset(project)
