"""From a model's steps to steps that have owners, do not overlap, and are in order."""

import sqlite3
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypedDict

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.wording import shortened
from remora.memory import notes
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent
from remora.tasks.state import Step
from remora.turns.model.task_answers import PlannedStep


class Unworkable(Exception):
    """Its arguments are the plan's faults, worded for the model."""


class Schedule(TypedDict):
    """The fields of a task's state that a plan fills."""

    tasks: list[Step]
    task_dependencies: dict[str, list[str]]
    parallel_batches: list[list[str]]


def scheduled(project: Project, db: sqlite3.Connection, planned: Sequence[PlannedStep]) -> Schedule:
    """Steps are numbered in the order in which they run."""
    faults: list[str] = []

    def resolved(ref: str) -> Agent | None:
        try:
            if (agent := refs.resolve(db, project, ref)).status == "active":
                return agent
            faults.append(f"{agent.fqn} no longer exists.")
        except RemoraError as error:
            faults.append(shortened(str(error), 600))
        return None

    owned: dict[str, tuple[Agent, PlannedStep]] = {}
    for step in planned:
        if agent := resolved(step.agent):
            if agent.fqn in owned:
                faults.append(f"{agent.fqn} has two steps. Merge them.")
            owned[agent.fqn] = (agent, step)
    declared: dict[str, list[str]] = {}
    for fqn, (_, step) in owned.items():
        faults += [f"{fqn} lies inside {each}. Keep one of their steps." for each in _around(fqn) if each in owned]
        declared[fqn] = [agent.fqn for ref in dict.fromkeys(step.depends_on) if (agent := resolved(ref))]
        faults += [f"{fqn} depends on {each}, which has no step." for each in declared[fqn] if each not in owned]
    try:
        TopologicalSorter(declared).prepare()
    except CycleError as error:
        faults.append(f"These depend on each other in a cycle: {' -> '.join(error.args[1])}.")
    if faults:
        raise Unworkable(*list(dict.fromkeys(faults))[:20])

    # Calls come first, so they win over the model. Only recursion makes one of them give way.
    needs: dict[str, set[str]] = {fqn: set() for fqn in owned}
    calls = sorted(set(_calls(db, [agent for agent, _ in owned.values()])))
    for later, earlier in [*calls, *((fqn, each) for fqn in declared for each in declared[fqn])]:
        if not _reaches(needs, earlier, later):
            needs[later].add(earlier)
    batches = _batches(needs)
    ids = {fqn: str(n) for n, fqn in enumerate((fqn for batch in batches for fqn in batch), 1)}
    guards = notes.select(db, kind="guard")
    return {
        "tasks": [
            Step(
                id=step_id,
                agent_id=owned[fqn][0].agent_id,
                fqn=fqn,
                instruction=owned[fqn][1].instruction,
                guards=[guard.text for guard in guards if not guard.removed and _overlap(guard.fqn, fqn)],
            )
            for fqn, step_id in ids.items()
        ],
        "task_dependencies": {ids[fqn]: sorted((ids[each] for each in needs[fqn]), key=int) for fqn in ids},
        "parallel_batches": [[ids[fqn] for fqn in batch] for batch in batches],
    }


def _around(fqn: str) -> Iterator[str]:
    """The fqns of all that holds this code."""
    while fqn := fqns.parent(fqn):
        yield fqn


def _overlap(one: str, other: str) -> bool:
    return one == other or one in _around(other) or other in _around(one)


def _calls(db: sqlite3.Connection, owners: list[Agent]) -> Iterator[tuple[str, str]]:
    """Each pair of owners where code in the first calls, or inherits from, code in the second."""
    fqns = {agent.fqn for agent in owners}
    owner_of = {
        agent.fqn: owner
        for path in {agent.file_path for agent in owners}
        for agent in agents.active_in(db, path)
        for owner in fqns.intersection([agent.fqn, *_around(agent.fqn)])
    }
    for target, source, kinds in link_store.incoming(db, owner_of):
        if source in owner_of and ("c" in kinds or "b" in kinds):
            yield owner_of[source], owner_of[target]


def _reaches(needs: dict[str, set[str]], start: str, goal: str) -> bool:
    seen, frontier = {start}, {start}
    while frontier and goal not in seen:
        frontier = {each for fqn in frontier for each in needs[fqn]} - seen
        seen |= frontier
    return goal in seen


def _batches(needs: dict[str, set[str]]) -> list[list[str]]:
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    batches = []
    while ready := sorter.get_ready():
        batches.append(sorted(ready))
        sorter.done(*ready)
    return batches
