"""Which tests a trial may skip, going by the record of test runs. The record is only read."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from remora import languages
from remora.project import Project, processes
from remora.reconcile import reconciler
from remora.reconcile.scan import scan_nodes
from remora.registry import database
from remora.registry.tables import agents, recorded
from remora.registry.tables.agents import Agent
from remora.runs.choice import Choice, choose
from remora.runs.reach import Record
from remora.runs.report import Report
from remora.runs.versions import Versions


class Chosen(NamedTuple):
    reason: str
    choice: Choice | None = None
    """None if every test is to run, with no recorder."""
    edited: Sequence[Agent] = ()
    """The functions that differ, at the lines that they would have."""


def for_files(project: Project, db: sqlite3.Connection, argv: Sequence[str], changed: Mapping[str, bytes]) -> Chosen:
    """What `remora test` would run if the files had these contents."""
    record = Record(project, db)
    if not record or record.suite is None:
        return Chosen("Running all tests, since there is no complete record. `remora test` makes one.")
    with closing(database.copy_in_memory(db)) as later:
        nodes = [node for path, data in changed.items() for node in languages.parse(path, data)]
        actions = reconciler.simulate(project, later, scan_nodes(later, nodes, set(changed)))
        real = [each for each in actions if each.kinds not in ([], ["shifted"])]
        edited = agents.with_ids(later, [each.agent_id for each in real if set(each.kinds) <= {"edited", "shifted"}])
        if not edited or len(edited) < len(real) or not all(map(_is_python_function, edited)):
            return Chosen("Running all tests, since the record judges only edits to Python functions.")
        env = processes.environment(project)
        _, bearing = languages.recording().arguments(project.root, (), env)
        read = [at for at, each in recorded.inputs(db).items() if each.sort == "file" and each.subject in changed]
        choice = choose(later, Versions(project, later, bearing, env.get("PATH"), argv[0]), read)
        return Chosen(choice.reason, choice, edited)


def unrun(edited: Sequence[Agent], report: Report) -> list[str]:
    """The fqns of those that the recorder did not see run."""
    ran = {code for context in report.contexts.values() for code in context.codes}
    return [
        each.fqn
        for each in edited
        if not any(
            (path, name) == (each.file_path, each.name) and each.start_line <= line <= each.end_line
            for path, line, name in ran
        )
    ]


def _is_python_function(agent: Agent) -> bool:
    return agent.language == "python" and agent.node_type in ("function", "method")
