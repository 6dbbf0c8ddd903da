"""Turning one run's report into rows of the record. What the run did not get to keeps its old row."""

import sqlite3
from collections.abc import Iterator
from pathlib import PurePosixPath

from remora.base.sqlite import transaction
from remora.registry.tables import agents, recorded
from remora.registry.tables.recorded import SUITE, Row
from remora.runs import bits
from remora.runs.numbering import Numbering, Run
from remora.runs.report import Report


def store(db: sqlite3.Connection, run: Run) -> None:
    _prepare(run)
    with transaction(db):
        old = {row.test_id: row for row in recorded.rows(db)}
        numbering = Numbering(run, recorded.inputs(db))
        new = {row.test_id: row for row in _rows(run, numbering, old)}
        gone = _gone(db, run, old, new)
        recorded.store(db, numbering.added, new.values())
        pairs = ((numbering.of_code(callee), numbering.of_code(caller)) for caller, callee in run.report.calls)
        recorded.add_calls(db, ((a, b) for a, b in pairs if a is not None and b is not None and a != b))
        kept = [row for row in (old | new).values() if row.test_id not in gone]
        used = bits.union(row.inputs for row in kept) | bits.of({at for row in kept for at in row.places})
        recorded.remove(db, gone, set(numbering.numbers.values()) - set(bits.numbers(used)))
        recorded.keep_outlines(db, run.versions.code.new_outlines, run.versions.code.outline_keys)


def _prepare(run: Run) -> None:
    """Do the parsing now, so that the registry is not locked meanwhile."""
    code = run.versions.code
    for path in {path for context in run.report.contexts.values() for path, _, _ in context.codes}:
        if code.is_current(path):
            code.of(code.by_file[path][0].agent_id)


def _closed(report: Report, numbering: Numbering) -> dict[str, int]:
    """Each context's inputs, with those of all that it needs."""
    found = {key: numbering.of_context(context) for key, context in report.contexts.items()}
    needed = {key for context in report.contexts.values() for key in context.needs if key in found}

    def widen(key: str) -> bool:
        before = found[key]
        found[key] |= bits.union(found.get(other, 0) for other in report.contexts[key].needs)
        return found[key] != before

    has_grown = True
    while has_grown:
        has_grown = bool(sum(map(widen, needed)))
    for key in found.keys() - needed:
        widen(key)
    return found


def _rows(run: Run, numbering: Numbering, old: dict[str, Row]) -> Iterator[Row]:
    report = run.report
    inputs = _closed(report, numbering)
    numbering.note_files()
    common = inputs.get("session", 0) | numbering.of_environment()
    for path, tests in report.collected.items():
        of_file = common | inputs.get(f"collect:{path}", 0) | numbering.of_settings(path)
        for test_id, function in tests.items():
            if test_id in report.results or test_id not in old:
                own = of_file | inputs.get(f"test:{test_id}", 0)
                yield Row(test_id, report.results.get(test_id, "unrun"), numbering.places(test_id, function), own)
        if path in report.uncollectable:
            yield Row(path, "uncollectable", numbering.places(path, None), of_file)
        elif not run.is_narrowed:
            own = numbering.of_shapes(of_file) | (0 if path.endswith(".py") else 1 << numbering.of("file", None, path))
            yield Row(path, "collected", numbering.places(path, None), of_file | own)
    if report.has_collected_all and not run.is_narrowed:
        suffixes = {".py", *(PurePosixPath(path).suffix for path in (*report.collected, *run.skipped_files))} - {""}
        own = bits.of([numbering.of("files", None, " ".join(sorted(suffixes))), numbering.of("tests")])
        yield Row(SUITE, "collected", (), common | numbering.of_shapes(common) | own)


def _gone(db: sqlite3.Connection, run: Run, old: dict[str, Row], new: dict[str, Row]) -> set[str]:
    """The tests that the suite no longer has. Those of a file that is absent stay, as it may be on another branch."""
    if SUITE not in new:
        return set()
    homes = recorded.agents_of(db, {row.places[0] for row in old.values() if row.places})
    absent = {each.agent_id for each in agents.with_ids(db, homes.values()) if each.status == "orphaned"}
    untouched = {*run.skipped_files, *run.report.uncollectable}
    present = {test_id for tests in run.report.collected.values() for test_id in tests}
    return {
        test_id
        for test_id, row in old.items()
        if test_id not in new and test_id not in present and recorded.file_of(test_id) not in untouched
        if not (row.places and homes.get(row.places[0]) in absent)
    }
