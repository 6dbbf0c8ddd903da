"""Giving a number to each input that one run's report speaks of."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import PurePosixPath

from remora import languages
from remora.base import fqns
from remora.registry.tables.agents import Agent
from remora.registry.tables.recorded import Input, Sort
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


class Numbering:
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
