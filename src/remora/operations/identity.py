"""See who is who, correct it, and clear out old orphans."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from typing import TypedDict

from remora.base import fqns
from remora.operations.access import caught_up, stored
from remora.operations.notes import memory_of
from remora.operations.state import AgentMemory
from remora.project import Project
from remora.reconcile import forget, rebind
from remora.registry import database, refs
from remora.registry.plan import ActionJson
from remora.registry.tables import agents
from remora.registry.tables import history as lives
from remora.registry.tables.agents import Agent
from remora.registry.tables.history import HistoryEntry


class Rebound(TypedDict):
    actions: list[ActionJson]


def history(project: Project, ref: str) -> list[HistoryEntry]:
    with caught_up(project) as db:
        return lives.of_agent(db, refs.resolve(db, project, ref))


def bind(project: Project, old_ref: str, new_ref: str) -> Rebound:
    with caught_up(project) as db:
        actions = rebind.rebind(project, db, refs.resolve(db, project, old_ref), refs.resolve(db, project, new_ref))
    return {"actions": [action.to_json() for action in actions]}


def split(project: Project, ref: str, old_ref: str | None = None) -> Rebound:
    with caught_up(project) as db:
        agent = refs.resolve(db, project, ref)
        actions = rebind.split(project, db, agent, _past_fqn(db, agent, old_ref) if old_ref else None)
    return {"actions": [action.to_json() for action in actions]}


def _past_fqn(db: sqlite3.Connection, agent: Agent, typed: str) -> str | None:
    """The earlier fqn that `typed` names. No agent is there now, so it is no REF. None means the latest link."""
    if agent.agent_id.startswith(typed):
        return None
    past = (link.before["fqn"] for link in lives.links(db, agent.agent_id))
    return next((fqn for fqn in past if fqns.ends_with(fqn, typed)), typed)


def old_orphans(project: Project, days: int) -> list[AgentMemory]:
    """The agents orphaned at least `days` ago, each with the memory that it holds."""
    with stored(project) as db:
        found = agents.orphaned_before(db, time.time() - days * 86_400)
        memory = memory_of(project, db, [agent.agent_id for agent in found])
    return [{"agent_id": each.agent_id, "fqn": each.fqn, "memory": memory.get(each.agent_id, [])} for each in found]


def remove_orphans(project: Project, agent_ids: Sequence[str]) -> None:
    """An orphan whose code has come back meanwhile is kept."""
    if agent_ids:
        with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
            forget.remove_agents(project, db, agent_ids, status="orphaned")
