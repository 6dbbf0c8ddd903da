"""An agent's links, with what the record adds to them: the tests that ran it, and who was seen to call it."""

import sqlite3
from functools import cached_property
from typing import NamedTuple

from remora.links import gaps, graph
from remora.links.tests import ids_of
from remora.project import Project
from remora.registry.tables import agents, recorded
from remora.registry.tables.agents import Agent
from remora.runs import impact
from remora.runs.reach import Record, seen_callers

_INDIRECT_CALLS = "Calls by a framework or by dispatch are listed only where a recorded test made them."


class Linked(NamedTuple):
    by_kind: dict[str, list[Agent]]
    """The kinds of `graph.of_agent`, and `seen_callers`."""
    test_ids: list[str]
    """The agent's own is among them, if it is a test."""
    is_complete: bool
    """Whether a record of the whole suite gave the tests."""

    @property
    def fqns(self) -> dict[str, list[str]]:
        return {kind: [each.fqn for each in linked] for kind, linked in self.by_kind.items()}

    @property
    def caveat(self) -> str:
        return _INDIRECT_CALLS if self.is_complete else gaps.INDIRECT_USES


def of_agent(project: Project, db: sqlite3.Connection, agent: Agent) -> Linked:
    """Its tests are those of `impact`, less those that `impact` lists only because they may run anything."""
    by_kind = _resolved_and_seen(db, agent)
    tests = _itself(db, agent) + by_kind["tests"]
    if agent.status != "active" or agent.language != "python" or not recorded.has_any(db):
        return Linked(by_kind, ids_of(project, db, tests), False)
    found = impact.of(project, db, db, _with_nested(db, agent), tests, (), with_blind=False)
    others = agents.active_among(db, set(found.fqns) - {agent.fqn})
    return Linked(by_kind | {"tests": others}, found.test_ids, found.is_complete)


class ForTurns:
    """Cheaper than `of_agent`, since it judges no code: a test that links lead to counts, whatever the record says.

    It reads the record once, and only for an agent that a test ran.
    """

    def __init__(self, project: Project, db: sqlite3.Connection) -> None:
        self._project, self._db = project, db

    def has_tests(self, agent: Agent) -> bool:
        """This reads no test's row, so it suits every save."""
        if self._numbers(agent):
            return True
        tests = _itself(self._db, agent) + graph.of_agent(self._db, agent.agent_id)["tests"]
        return bool(ids_of(self._project, self._db, tests))

    def recorded_tests(self, agent: Agent) -> set[str]:
        """The fqns of the tests that ran it."""
        numbers = self._numbers(agent)
        return {test.agent.fqn for test in self._record.having(numbers) if test.agent} if numbers else set()

    def of_agent(self, agent: Agent) -> Linked:
        by_kind, numbers = _resolved_and_seen(self._db, agent), self._numbers(agent)
        ran = self._record.having([*numbers, *self._record.blind]) if numbers else []
        seen = {test.agent.agent_id: test.agent for test in ran if test.agent}
        others = [each for each in _itself(self._db, agent) + by_kind["tests"] if each.agent_id not in seen]
        tests = [each for each in (*seen.values(), *others) if each.agent_id != agent.agent_id]
        test_ids = dict.fromkeys([*(test.test_id for test in ran), *ids_of(self._project, self._db, others)])
        return Linked(
            by_kind | {"tests": sorted(tests, key=lambda each: (each.file_path, each.start_line))},
            impact.without_repeats(test_ids),
            bool(ran) and self._record.suite is not None,
        )

    def _numbers(self, agent: Agent) -> list[int]:
        if agent.status != "active" or not recorded.has_any(self._db):
            return []
        return list(recorded.numbers_of(self._db, [each.agent_id for each in _with_nested(self._db, agent)]))

    @cached_property
    def _record(self) -> Record:
        return Record(self._project, self._db)


def _resolved_and_seen(db: sqlite3.Connection, agent: Agent) -> dict[str, list[Agent]]:
    resolved = graph.of_agent(db, agent.agent_id)
    seen = sorted(seen_callers(db, agent), key=lambda each: (each.file_path, each.start_line))
    return {"callers": resolved["callers"], "seen_callers": seen} | resolved


def _itself(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    return graph.tests_among(db, [agent]) if agent.status == "active" else []


def _with_nested(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    return [agent, *agents.nested_in(db, agent)]
