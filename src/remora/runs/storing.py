"""Turning one run's report into rows of the record. What the run did not get to keeps its old row."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import PurePosixPath

from remora import languages
from remora.base import fqns
from remora.base.sqlite import transaction
from remora.registry.tables import agents, recorded
from remora.registry.tables.agents import Agent
from remora.registry.tables.recorded import SUITE, Input, Row, Sort
from remora.runs import bits
from remora.runs.report import Code, Context, Report
from remora.runs.versions import Versions, inside

_BLIND = Input("blind", None, "", "")
_MADE_ON_IMPORT = ("<generic parameters", "__annotate__")
"""Code that stands on a function's lines, and runs although the function does not."""


@dataclass
class Run:
    report: Report
    versions: Versions
    """As things stood before it."""
    started_ns: int
    is_narrowed: bool
    """Whether its arguments left out tests that the suite has."""
    skipped_files: Collection[str]


def store(db: sqlite3.Connection, run: Run) -> None:
    _prepare(run)
    with transaction(db):
        old = {row.test_id: row for row in recorded.rows(db)}
        numbering = _Numbering(run, recorded.inputs(db))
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


class _Numbering:
    def __init__(self, run: Run, stored: dict[int, Input]) -> None:
        self._run, self._versions, self._root = run, run.versions, run.versions.project.root
        self.numbers = {each: number for number, each in stored.items()}
        self.added: dict[int, Input] = {}
        self._free = (number for number in count() if number not in stored)
        self.of_code, self._was_touched = cache(self._of_code), cache(self._is_newer)
        self._of_ran = cache(self._all_of_code)
        self._file_bits: dict[str, int] = {}

    def of(self, sort: Sort, agent: Agent | None = None, subject: str = "") -> int:
        return self._number(self._versions.now(sort, agent.agent_id if agent else None, subject))

    def _number(self, each: Input) -> int:
        if each not in self.numbers:
            self.numbers[each] = number = next(self._free)
            self.added[number] = each
        return self.numbers[each]

    def _is_newer(self, path: str) -> bool:
        try:
            return os.stat(self._root / path).st_ctime_ns >= self._run.started_ns
        except (OSError, ValueError):
            return False

    def agent_at(self, code: Code | None) -> Agent | None:
        if code is None or not self._versions.code.is_current(code[0]):
            return None
        path, line, name = code
        file, *nested = self._versions.code.by_file[path]
        if name == "<module>" or name.startswith(_MADE_ON_IMPORT):
            return file
        around = [each for each in nested if each.start_line <= line <= each.end_line]
        return max(around, key=lambda each: (each.start_line, len(each.fqn)), default=file)

    def _of_code(self, code: Code) -> int | None:
        agent = self.agent_at(code)
        return self.numbers.get(self._versions.now("code", agent.agent_id)) if agent else None

    def _all_of_code(self, code: Code) -> list[int]:
        path, agent = code[0], self.agent_at(code)
        if agent is None:
            return self._of_path("file", path)
        # If it was saved during the run, nobody knows which version ran.
        doubt = [self._number(_BLIND)] if self._was_touched(path) else []
        return [self.of("code", agent), self.of("code", self._versions.code.by_file[path][0]), *doubt]

    def _of_path(self, sort: Sort, path: str) -> list[int]:
        if path in self._run.report.written:
            return []
        return [self._number(_BLIND) if sort == "file" and self._was_touched(path) else self.of(sort, None, path)]

    def of_context(self, context: Context) -> int:
        found = {number for code in context.codes for number in self._of_ran(code)}
        found.update(number for path in context.files for number in self._of_path("file", path))
        found.update(number for path in context.folders for number in self._of_path("folder", path))
        return bits.of(found | ({self._number(_BLIND)} if context.is_blind else set()))

    def of_settings(self, path: str) -> int:
        """The files above this one that pytest or an installer would read, whether or not they exist."""
        places = (folder / name for folder in PurePosixPath(path).parents for name in languages.recording().SETTINGS)
        return bits.of([self.of("setting", None, str(each)) for each in places])

    def of_environment(self) -> int:
        start, project = self._run.report.start, self._versions.project
        found = [self.of("arguments"), self.of("program"), self.of("interpreter", None, start["interpreter"])]
        found.append(self.of("program", None, inside(project, start["executable"])))
        found += [self.of("packages", None, inside(project, each)) for each in start["sites"]]
        found += [
            self.of("setting", None, each) for each in (*languages.recording().ROOT_SETTINGS, start["settings"]) if each
        ]
        return bits.of(found) | self.of_settings("any")

    def of_shapes(self, inputs: int) -> int:
        files = (each[0] for each in self._versions.code.by_file.values())
        return bits.of([self.of("shape", each) for each in files if inputs & self._file_bits.get(each.agent_id, 0)])

    def note_files(self) -> None:
        """Call this once every context has its numbers."""
        known = self._versions.code.agents
        self._file_bits = {
            each.agent_id: 1 << number
            for each, number in self.numbers.items()
            if each.sort == "code" and each.agent_id in known and known[each.agent_id].node_type == "file"
            if not self._versions.has_changed(each)
        }

    def places(self, test_id: str, function: Code | None) -> tuple[int, ...]:
        path, *names = languages.recording().parts_of(test_id)
        if not self._versions.code.is_current(path):
            return ()
        code = self._versions.code
        found = [code.at.get(fqns.join(path, ".".join(names[:depth]))) for depth in range(len(names) + 1)]
        if names and (own := self.agent_at(function)) and own.name == names[-1]:
            found[-1] = own  # It may be inherited, or the last of several with its name.
        return tuple(self.of("code", each) for each in (found if all(found) else found[:1]))


def _closed(report: Report, numbering: _Numbering) -> dict[str, int]:
    """Each context's inputs, with those of all that it needs."""
    found = {key: numbering.of_context(context) for key, context in report.contexts.items()}
    needed = {key for context in report.contexts.values() for key in context.needs if key in found}

    def widen(key: str) -> bool:
        before = found[key]
        found[key] |= bits.union(found.get(other, 0) for other in report.contexts[key].needs)
        return found[key] != before

    while any([widen(key) for key in needed]):  # noqa: C419
        pass
    for key in found.keys() - needed:
        widen(key)
    return found


def _rows(run: Run, numbering: _Numbering, old: dict[str, Row]) -> Iterator[Row]:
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
            own = numbering.of_shapes(of_file) | bits.of(
                [numbering.of("file", None, path)] * (not path.endswith(".py"))
            )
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
        if test_id not in new and test_id not in present and file_of(test_id) not in untouched
        if not (row.places and homes.get(row.places[0]) in absent)
    }


def file_of(test_id: str) -> str:
    return languages.PYTHON.testing.file_of(test_id)
