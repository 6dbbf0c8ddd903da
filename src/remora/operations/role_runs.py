"""Running one role over all that a branch changed, as in CI, where no daemon saw the edits."""

import sqlite3
from collections.abc import Iterator
from typing import TypedDict

from remora.base.events import Event
from remora.links.gaps import some
from remora.memory import findings
from remora.memory.findings import Finding, FindingJson
from remora.operations import branch
from remora.operations.access import caught_up
from remora.operations.roles import RoleTrial, change_event, trial, trusted_role
from remora.project import Project
from remora.reconcile import replay
from remora.registry.tables import agents, broken_call_store, events, sources
from remora.registry.tables.agents import Agent
from remora.runs.reach import Record
from remora.turns import runners, views


class RoleRun(TypedDict):
    role: str
    base: str | None
    turns: list[RoleTrial]
    findings: list[FindingJson]
    """Those of the turns that did not fail."""
    not_followed: list[str]


def run_role(project: Project, name: str, base: str) -> RoleRun:
    """Each agent answers the whole branch as one change, with its source at the merge base. Nothing is kept."""
    role = trusted_role(project, name)
    commit = replay.merge_base(project, base)
    run: RoleRun = {"role": role.name, "base": commit, "turns": [], "findings": [], "not_followed": []}
    untested: list[str] = []
    with caught_up(project) as db:
        with replay.rewound(project, db, commit) as (earlier, actions):
            changes = [each for each in branch.changes(db, earlier, actions) if each.kinds != ["removed"]]
            inboxes = {each.agent.agent_id: [change_event(each.agent, each.kinds, each.old_fqn)] for each in changes}
            old_sources = {
                each.agent.agent_id: sources.of_agent(earlier, each.old.agent_id)
                for each in changes
                if each.old and role.covers(each.agent)
            }
            run["not_followed"] = branch.unread(project, db, earlier, commit)
            # A fresh clone's baseline hides the calls that the branch broke, so they are found on the way forward.
            broken_call_store.set_baseline(earlier)
            for agent_id, event in _dependency_events(project, earlier):
                inboxes.setdefault(agent_id, []).append(event)
            standing = findings.current(project, earlier)
        # All events are older than the first turn, so agents with the same tests share one run of them.
        for agent in agents.with_ids(db, inboxes):
            if agent.status == "active" and role.applies(agent, inbox := inboxes[agent.agent_id]):
                snapshot = views.snapshot_of(project, db, agent, inbox, old_sources.get(agent.agent_id), standing)
                run["turns"].append(turn := trial(project, db, role, agent, snapshot))
                run["findings"] += [] if turn["error"] else _findings(turn, agent)
                if (role.runs_tests and not snapshot.agent.has_tests) or turn["reply"].startswith(runners.NOT_TESTED):
                    untested.append(agent.fqn)
        is_partial = role.runs_tests and Record(project, db).suite is None
    run["not_followed"] += [f"Some changed code is not tested: {some(untested)}."] if untested else []
    if (is_partial and run["turns"]) or any(runners.PARTIAL in turn["reply"] for turn in run["turns"]):
        run["not_followed"].append(runners.PARTIAL)
    return run


def _dependency_events(project: Project, earlier: sqlite3.Connection) -> Iterator[tuple[str, Event]]:
    """Bring the registry forward, and give each dependent's id with what it is told on the way."""
    start = events.last_seq(earlier)
    replay.forward(project, earlier)
    for event in events.read_events(earlier, start, events.last_seq(earlier) - start):
        if event["type"] == "DependencyChangedEvent":
            yield from ((agent_id, event) for agent_id in event["agents"])


def _findings(turn: RoleTrial, agent: Agent) -> Iterator[FindingJson]:
    for raised in turn["findings"]:
        finding_id = findings.short_id((agent.agent_id, turn["role"], raised["message"]))
        place = (agent.agent_id, agent.fqn, agent.file_path, raised["line"] or agent.start_line)
        yield Finding(finding_id, "role", *place, raised["message"], role=turn["role"]).to_json()
