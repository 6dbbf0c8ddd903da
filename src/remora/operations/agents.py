"""Look at agents."""

from collections.abc import Collection

from remora.base import globs
from remora.base.events import Event
from remora.memory import notes
from remora.memory.notes import NoteJson
from remora.operations.access import caught_up, stored
from remora.operations.links import fqns_linked
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents, inbox, subscriptions
from remora.registry.tables.agents import AgentJson
from remora.registry.tables.subscriptions import SubscriptionJson


class ShownAgent(AgentJson):
    notes: list[NoteJson]
    subscriptions: list[SubscriptionJson]
    inbox: list[Event]
    links: dict[str, list[str]]
    """As `links` gives them."""


def list_agents(
    project: Project, status: str = "active", node_types: Collection[str] = (), path: str | None = None
) -> list[AgentJson]:
    """The stored agents, by file and line. `status` may be "all"; `path` is a file, a folder or a glob."""
    with stored(project) as db:
        found = agents.list_agents(db, None if status == "all" else status)
    if path is not None:
        files = _files_at(project, path, {agent.file_path for agent in found})
        found = [agent for agent in found if agent.file_path in files]
    return [agent.to_json() for agent in found if not node_types or agent.node_type in node_types]


def show(project: Project, ref: str) -> ShownAgent:
    """One agent, with its notes, its links, its subscriptions and the events that wait for it."""
    with caught_up(project) as db:
        agent = refs.resolve(db, project, ref)
        notes.sync(project, db)
        return {
            **agent.to_json(),
            "notes": [each.to_json() for each in notes.select(db, agent_ids=[agent.agent_id])],
            "subscriptions": [each.to_json() for each in subscriptions.of_agent(db, agent.agent_id)],
            "inbox": inbox.pending(db, agent.agent_id),
            "links": fqns_linked(project, db, agent),
        }


def _files_at(project: Project, typed: str, files: set[str]) -> set[str]:
    for path in refs.project_paths(project, typed):
        # The literal reading comes first, since `[slug].py` is a fine name for a file.
        literal = {file for file in files if path in (".", file) or file.startswith(path + "/")}
        if found := literal or {file for file in files if globs.matches(path, file)}:
            return found
    # As in `exclude`, a lone name counts at any depth.
    return set() if "/" in typed else set(filter(globs.covering([typed]), files))
