"""What the record says of an agent: which tests ran it, and who was seen to call it."""

import os
import sqlite3
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from remora import languages
from remora.links.tests import ids_of
from remora.project import Project
from remora.registry.tables import agents, recorded
from remora.registry.tables.agents import Agent
from remora.registry.tables.recorded import SUITE, Row, file_of
from remora.runs import bits


class Test(NamedTuple):
    test_id: str
    """As pytest names it today, without parameters. It is a whole file where Remora cannot name the test."""
    agent: Agent | None
    """Its function."""


def seen_callers(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    found = agents.with_ids(db, recorded.callers(db, agent.agent_id) - {agent.agent_id})
    return [each for each in found if each.status == "active"] if agent.status == "active" else []


class Record:
    """It is false while no test has been recorded."""

    def __init__(self, project: Project, db: sqlite3.Connection) -> None:
        self._project, self._db = project, db
        self.rows = recorded.rows(db)
        self.tests = [row for row in self.rows if row.is_test]

    def __bool__(self) -> bool:
        return any(row.outcome != "unrun" for row in self.tests)

    @property
    def suite(self) -> Row | None:
        """None unless every file has been collected, and every test in them has run."""
        is_whole = not any(row.outcome in ("unrun", "uncollectable") for row in self.rows)
        return next((row for row in self.rows if row.test_id == SUITE and is_whole), None)

    def tests_of(self, subjects: Collection[Agent]) -> list[Test]:
        """The tests that ran any of these, or imported it, or read it."""
        # A variable is set by the code around it.
        ids = [(each.parent_id or "") if each.node_type == "variable" else each.agent_id for each in subjects]
        paths = {each.file_path for each in subjects if each.node_type == "file"}
        return self.having([*recorded.numbers_of(self._db, ids), *self.numbers_of_files(paths)])

    def numbers_of_files(self, paths: Collection[str]) -> list[int]:
        found = recorded.inputs(self._db).items() if paths else ()
        return [number for number, each in found if each.sort in ("file", "setting") and each.subject in paths]

    @cached_property
    def blind(self) -> list[int]:
        """The input of the tests that could not be recorded whole, and so may run anything."""
        return [number for number, each in recorded.inputs(self._db).items() if each.sort == "blind"]

    def having(self, numbers: Collection[int]) -> list[Test]:
        mask = bits.of(numbers)
        return self.named(row for row in self.tests if row.inputs & mask)

    def named(self, rows: Iterable[Row]) -> list[Test]:
        """Less those that are gone."""
        # The parameters of one function share a name.
        distinct = {row.places or file_of(row.test_id): row for row in rows}.values()
        placed = self._agents({number for row in distinct for number in row.places})
        found = {test.test_id: test for row in distinct for test in self._tests(row, placed)}
        return [found[test_id] for test_id in sorted(found)]

    def unrun(self, subjects: Collection[Agent]) -> list[Agent]:
        """The Python functions among these that no recorded test ran, in any version."""
        functions = [
            each
            for each in subjects
            if each.status == "active" and each.node_type in ("function", "method") and each.language == "python"
            if not languages.PYTHON.testing.is_test(each)
        ]
        every = bits.union(row.inputs for row in self.tests if row.outcome != "unrun")
        numbers = recorded.numbers_of(self._db, [each.agent_id for each in functions])
        ran = {agent_id for number, agent_id in numbers.items() if every >> number & 1}
        return [each for each in functions if each.agent_id not in ran]

    def _tests(self, row: Row, placed: dict[int, Agent]) -> list[Test]:
        path, *names = languages.recording().parts_of(row.test_id)
        if not row.places:
            return [Test(path, None)] if os.path.exists(self._project.root / path) else []
        if not all(number in placed for number in row.places):
            return []
        file, *nested = found = [placed[number] for number in row.places]
        if not nested:
            return [Test(path, None)] if file.file_path == path else []
        is_in_place = all(inner.parent_id == outer.agent_id for outer, inner in pairwise(found))
        if is_in_place and [file.file_path, *(each.name for each in nested)] == [path, *names]:
            return [Test(languages.recording().id_of([path, *names]), nested[-1])]
        # It is inherited, or has been renamed or moved, so pytest's rules must say what it is called.
        now = ids_of(self._project, self._db, nested[-1:])
        own = languages.recording().id_of([file.file_path, *(each.name for each in nested)])
        return [Test(test_id, nested[-1]) for test_id in ([own] if own in now else now)]

    def _agents(self, numbers: set[int]) -> dict[int, Agent]:
        ids = recorded.agents_of(self._db, numbers)
        active = {each.agent_id: each for each in agents.with_ids(self._db, ids.values()) if each.status == "active"}
        return {number: active[agent_id] for number, agent_id in ids.items() if agent_id in active}
