"""The tests for `impact`: the record's, and the links' wherever the record may lack some."""

import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

from remora.base.wording import counted
from remora.links import gaps
from remora.links.tests import ids_of
from remora.project import Project
from remora.registry.tables import agents, recorded
from remora.registry.tables.agents import Agent
from remora.runs import changes
from remora.runs.reach import Record
from remora.runs.versions import Versions

_NO_RECORD = f"The list of tests is partial. {gaps.INDIRECT_TESTS} `remora test` records them."
_JUDGED = ("code", "file", "folder", "setting", "packages", "tests")
"""The other sorts of input depend on how the tests are started."""


class Tests(NamedTuple):
    fqns: list[str]
    test_ids: list[str]
    is_complete: bool
    untested: list[str]
    """The changed functions that no recorded test ran."""
    gaps: list[str]


def of(
    project: Project,
    db: sqlite3.Connection,
    earlier: sqlite3.Connection,
    changed: Collection[Agent],
    linked: Sequence[Agent],
    paths: Collection[str],
    *,
    with_blind: bool = True,
) -> Tests:
    """`linked` are the tests that links lead to. With `earlier is db`, `changed` is what someone may yet change."""
    record = Record(project, db)
    if not record:
        return Tests(
            [each.fqn for each in linked], ids_of(project, db, linked), False, [], [_NO_RECORD] * bool(changed)
        )
    versions = Versions(project, db)
    stale = {
        at: each for at, each in recorded.inputs(db).items() if each.sort in _JUDGED and versions.has_changed(each)
    }
    unjudged = sorted({each.subject for each in stale.values() if each.sort in ("setting", "packages")})
    has_new_tests = any(each.sort == "tests" for each in stale.values())
    blind = record.blind if changed and with_blind else []
    if earlier is db:
        found = record.tests_of(changed) + record.having(blind)
    else:
        found = record.having([*changes.between(db, earlier, paths), *blind])
    # A test that has not run since its code changed may now go elsewhere.
    outdated = {test.test_id for test in record.having(list(stale))}
    settled = {
        test.agent.agent_id for test in record.named(record.tests) if test.agent and test.test_id not in outdated
    }
    # Where a file may now have other tests, pytest's rules must say what they are called.
    doubted = _collected_otherwise(db, record, versions)
    renamed = [test.agent for test in found if test.agent and recorded.file_of(test.test_id) in doubted]
    found = [test for test in found if not (test.agent and recorded.file_of(test.test_id) in doubted)]
    others = [*(each for each in linked if each.agent_id not in settled), *renamed]
    functions = {each.agent_id: each for each in (*(test.agent for test in found if test.agent), *others)}.values()
    untested = [each.fqn for each in record.unrun(agents.with_ids(db, {each.agent_id for each in changed}))]
    why = "a run of it was cut short, or left tests out" if record.suite is None else ""
    why = why or (f"{gaps.some(unjudged)} changed since" if unjudged else "tests were added or removed" * has_new_tests)
    said = [f"The record of tests may be partial: {why}. `remora test` brings it up to date."] if why else []
    if untested:
        said.append(f"No recorded test runs {counted(len(untested), 'changed function')}: {gaps.some(untested)}.")
    return Tests(
        [each.fqn for each in sorted(functions, key=lambda each: (each.file_path, each.start_line))],
        sorted(without_repeats({*(test.test_id for test in found), *ids_of(project, db, others)})),
        not why,
        untested,
        said,
    )


def _collected_otherwise(db: sqlite3.Connection, record: Record, versions: Versions) -> set[str]:
    """The test files whose own headers, constants or settings have changed since they were collected."""
    stored = recorded.inputs(db)
    changed = [at for at, each in stored.items() if each.sort in ("shape", "setting") and versions.has_changed(each)]
    found = set()
    for row in record.rows:
        if not row.is_test and row.places:
            owners = (None, stored[row.places[0]].agent_id)  # A setting has no agent.
            if any(stored[at].agent_id in owners and row.inputs >> at & 1 for at in changed):
                found.add(row.test_id)
    return found


def without_repeats(test_ids: Collection[str]) -> list[str]:
    """A whole file stands for its tests."""
    return [each for each in test_ids if "::" not in each or each.partition("::")[0] not in test_ids]
