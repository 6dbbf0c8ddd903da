"""How an agent is tied to the rest, and what a change reaches."""

import sqlite3
from collections.abc import Sequence
from typing import TypedDict

from remora.links import gaps, graph, possible
from remora.links.tests import script_test_files
from remora.operations.access import caught_up
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents
from remora.registry.tables.agents import Agent


class Reached(TypedDict):
    fqn: str
    file_path: str
    line: int
    distance: int


class Impact(TypedDict):
    changed: list[str]
    reached: list[Reached]
    possible_callers: list[str]
    """Those with an unresolved call of a changed name, old or new. What they reach is not among `reached`."""
    tests: list[str]
    """By fqn."""
    test_ids: list[str]
    """As the test runner names them."""
    test_files: list[str]
    """Those in TypeScript and JavaScript."""
    complete: bool
    """Whether a record of test runs covers the suite."""
    untested: list[str]
    """The changed functions that no recorded test runs."""
    not_followed: list[str]
    """A sentence for each reason why more may be reached."""


def links(project: Project, ref: str, *, with_caveat: bool = False) -> dict[str, list[str]]:
    """The fqns for each kind of link that `linked.of_agent` gives, and `not_followed` if they have known gaps.

    `with_caveat` adds to those the one that always holds.
    """
    with caught_up(project) as db:
        return fqns_linked(project, db, refs.resolve(db, project, ref), with_caveat=with_caveat)


def impact(project: Project, ref: str | None = None, base: str | None = None) -> Impact:
    """What a change to `ref` would reach, or what the changes since the merge base with `base` do."""
    from remora.operations import branch
    from remora.reconcile import replay

    commit = replay.merge_base(project, base or "HEAD") if ref is None else None
    with caught_up(project) as db:
        if ref is not None:
            inside = _with_nested(db, refs.resolve(db, project, ref))
            return impact_of(project, db, db, [agent.agent_id for agent in inside])
        with replay.rewound(project, db, commit) as (earlier, actions):
            changed_ids = [each.agent_id for each in actions if each.kinds not in ([], ["shifted"])]
            found = impact_of(project, db, earlier, changed_ids, commit)
            found["not_followed"] += branch.unread(project, db, earlier, commit)
        return found


def impact_of(
    project: Project,
    db: sqlite3.Connection,
    earlier: sqlite3.Connection,
    changed_ids: Sequence[str],
    commit: str | None = None,
) -> Impact:
    """`earlier` is the registry before the change. Only there is removed or renamed code linked to its callers."""
    from remora.reconcile import replay
    from remora.runs import impact as recorded

    distances = graph.reach(db, changed_ids, earlier if earlier is not db else None)
    for agent_id, distance in graph.reach(earlier, changed_ids, db).items() if earlier is not db else ():
        distances[agent_id] = min(distance, distances.get(agent_id, distance))
    before, now = agents.with_ids(earlier, changed_ids), agents.with_ids(db, changed_ids)
    changed = {agent.agent_id: agent for agent in before + now}.values()
    reached = sorted(
        (agent for agent in agents.with_ids(db, distances) if agent.status == "active"),
        key=lambda agent: (distances[agent.agent_id], agent.file_path, agent.start_line),
    )
    tests = sorted(graph.tests_among(db, reached), key=lambda agent: (agent.file_path, agent.start_line))
    dependents = [agent for agent in reached if distances[agent.agent_id]]
    # Whoever calls a method by its name alone does not notice that it moved.
    was = {each.agent_id: each for each in before} if earlier is not db else {}
    unnoticed = {each.agent_id for each in now if _is_moved_method(was.get(each.agent_id), each)}
    callers = possible.callers_of_any(db, (each for each in before + now if each.agent_id not in unnoticed))
    to_run = recorded.of(project, db, earlier, changed, tests, replay.changed_or_new_since(project, commit))
    has_all_tests = to_run.is_complete and all(each.language == "python" for each in changed)
    unreached = gaps.of_reach(db, callers, dependents, has_all_tests=has_all_tests)
    not_followed = gaps.around(db, changed) + gaps.in_unread_code(project, changed) + unreached
    return {
        "not_followed": not_followed + to_run.gaps,
        "changed": sorted(agent.fqn for agent in changed),
        "reached": [
            {
                "fqn": agent.fqn,
                "file_path": agent.file_path,
                "line": agent.start_line,
                "distance": distances[agent.agent_id],
            }
            for agent in dependents
        ],
        "possible_callers": callers,
        "tests": to_run.fqns,
        "test_ids": to_run.test_ids,
        "complete": to_run.is_complete,
        "untested": to_run.untested,
        "test_files": script_test_files(db, reached),
    }


def _is_moved_method(old: Agent | None, now: Agent) -> bool:
    if old is None or old.fqn == now.fqn or now.node_type != "method" or possible.is_constructor(now):
        return False
    return (old.name, old.hash, old.status) == (now.name, now.hash, now.status)


def fqns_linked(
    project: Project, db: sqlite3.Connection, agent: Agent, *, with_caveat: bool = False
) -> dict[str, list[str]]:
    from remora.runs import linked

    found = linked.of_agent(project, db, agent)
    reasons = gaps.around(db, [agent]) + gaps.uncalled(db, agent) + gaps.in_unread_code(project, [agent])
    reasons += [found.caveat] if with_caveat else []
    return found.fqns | ({"not_followed": reasons} if reasons else {})


def _with_nested(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    return [agent, *agents.nested_in(db, agent)]
