"""How an agent is tied to the rest, and what a change reaches."""

import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from remora import languages
from remora.links import graph
from remora.operations.access import caught_up
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents
from remora.registry.tables.agents import Agent, AgentJson

if TYPE_CHECKING:
    from remora.memory.findings import FindingJson
    from remora.memory.notes import NoteJson


class Context(AgentJson):
    notes: list["NoteJson"]
    links: dict[str, list[str]]
    findings: list["FindingJson"]


class Reached(TypedDict):
    fqn: str
    file_path: str
    line: int
    distance: int


class Impact(TypedDict):
    changed: list[str]
    reached: list[Reached]
    tests: list[str]
    """By fqn."""
    test_ids: list[str]
    """As the test runner names them."""
    not_followed: list[str]
    """A sentence for each kind of changed code whose uses have no links, so that what it reaches is unknown."""


def links(project: Project, ref: str) -> dict[str, list[str]]:
    """The fqns for each kind of link that `graph.of_agent` gives, and `not_followed` if links say nothing here."""
    with caught_up(project) as db:
        return _fqns(db, refs.resolve(db, project, ref))


def context(project: Project, ref: str) -> Context:
    """All that is worth knowing before touching this code. Notes and findings include those on what is nested in it."""
    from remora.memory import findings, notes

    with caught_up(project) as db:
        agent = refs.resolve(db, project, ref)
        inside = {each.agent_id for each in _with_nested(db, agent)}
        linked = _fqns(db, agent)
        found = [
            finding
            for finding in findings.current(project, db)
            if finding.agent_id in inside
            or (finding.target_path == agent.file_path and finding.fqn in linked["callers"])
        ]
        pinned = {
            note.note_id: note
            for note in notes.select(db, agent_ids=[agent.agent_id])
            + notes.guards_over(db, agent.agent_id)
            + notes.select(db, agent_ids=inside)
        }
        return {
            **agent.to_json(),
            "notes": [note.to_json() for note in pinned.values()],
            "links": linked,
            "findings": [finding.to_json() for finding in found],
        }


def impact(project: Project, ref: str | None = None, base: str | None = None) -> Impact:
    """What a change to `ref` would reach, or what the changes since the merge base with `base` do."""
    from remora.reconcile import replay

    commit = replay.merge_base(project, base or "HEAD") if ref is None else None
    with caught_up(project) as db:
        if ref is not None:
            changed = [agent.agent_id for agent in _with_nested(db, refs.resolve(db, project, ref))]
            distances = graph.reach(db, changed)
        else:
            with replay.rewound(project, db, commit) as (earlier, actions):
                changed = [action.agent_id for action in actions if action.kinds not in ([], ["shifted"])]
                # The callers of what was removed or renamed are linked to it only in the past.
                distances = graph.reach(earlier, changed)
                removed = {action.agent_id: action.fqn for action in actions}
            for agent_id, distance in graph.reach(db, changed).items():
                distances[agent_id] = min(distance, distances.get(agent_id, distance))
        found = {agent_id: agents.get_agent(db, agent_id) for agent_id in {*distances, *changed}}
    reached = sorted(
        (agent for agent in found.values() if agent and agent.status == "active"),
        key=lambda agent: (distances.get(agent.agent_id, 0), agent.file_path, agent.start_line),
    )
    tests = sorted(filter(graph.is_test, reached), key=lambda agent: (agent.file_path, agent.start_line))
    return {
        "not_followed": not_followed(agent for agent_id in changed if (agent := found[agent_id])),
        "changed": sorted(agent.fqn if (agent := found[agent_id]) else removed[agent_id] for agent_id in changed),
        "reached": [
            {
                "fqn": agent.fqn,
                "file_path": agent.file_path,
                "line": agent.start_line,
                "distance": distances[agent.agent_id],
            }
            for agent in reached
            if distances.get(agent.agent_id)
        ],
        "tests": [test.fqn for test in tests],
        "test_ids": list(dict.fromkeys(map(graph.test_id, tests))),
    }


def not_followed(changed: Iterable[Agent]) -> list[str]:
    """Why links cannot show what uses some of these agents."""
    return sorted({reason for agent in changed if (reason := _why_unlinked(agent))})


def _why_unlinked(agent: Agent) -> str | None:
    if agent.node_type == "variable":
        return "Remora does not follow the uses of constants and fields, so what depends on one is unknown."
    if agent.language == "text":
        return "Remora does not follow the uses of text files, so what depends on one is unknown."
    if not languages.named(agent.language).has_links:
        return f"Remora does not resolve links in {agent.language.title()}, so its callers and tests are unknown."
    return None


def _fqns(db: sqlite3.Connection, agent: Agent) -> dict[str, list[str]]:
    found = {kind: [each.fqn for each in linked] for kind, linked in graph.of_agent(db, agent.agent_id).items()}
    return found | ({"not_followed": reasons} if (reasons := not_followed([agent])) else {})


def _with_nested(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    return [agent, *agents.nested_in(db, agent)]
