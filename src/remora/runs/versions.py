"""The present version of each sort of input. A recorded test is out of date when one of its inputs' versions differs.

code       an agent that ran                  shape      a file's imports and headers, for collecting
file       a file that was read, or missed    folder     a folder that was listed
setting    a lock or settings file            packages   a site-packages folder
program    a program that ran                 arguments  the command, and options that may change results
files      the files that could hold tests    tests      which functions look like tests
interpreter  its version, which only the recorder can compare
blind      something that the recorder missed, which never counts as the same
"""

import os
import shutil
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest
from pathlib import Path

from remora import languages
from remora.project import STATE_DIR_NAME, Project, worktree
from remora.registry.tables.agents import Agent
from remora.registry.tables.recorded import Input, Sort
from remora.runs.code_versions import CodeVersions, digest

GENERAL: tuple[Sort, ...] = ("setting", "packages", "program", "arguments")
"""The sorts whose change Remora cannot judge."""
MISSING = "missing"
_LARGEST_HASHED = 2**24
_NOT_CONTENT = ("__pycache__", STATE_DIR_NAME)


class _Suffixes:
    def __init__(self, suffixes: Collection[str]) -> None:
        self._suffixes = tuple(suffixes)

    def __contains__(self, path: object) -> bool:
        return str(path).endswith(self._suffixes)


class Versions:
    def __init__(
        self,
        project: Project,
        db: sqlite3.Connection,
        arguments: Sequence[str] = (),
        search_path: str | None = None,
        program: str = "",
    ) -> None:
        """The last three say how the tests are started."""
        self.project, self.code = project, CodeVersions(db)
        self._arguments, self._search_path, self._command = list(arguments), search_path, program
        self._known: dict[tuple[Sort, str], str] = {}

    def now(self, sort: Sort, agent_id: str | None, subject: str = "") -> Input:
        if agent_id:
            return Input(sort, agent_id, "", self.code.of(agent_id) if sort == "code" else self.code.shape(agent_id))
        if (sort, subject) not in self._known:
            self._known[sort, subject] = self._measure(sort, subject)
        return Input(sort, None, subject, self._known[sort, subject])

    def has_changed(self, was: Input) -> bool:
        if was.sort == "code" and was.agent_id:  # Nearly all are, so this is spelled out for speed.
            return self.code.of(was.agent_id) != was.version
        return was.sort == "blind" or self.now(*was[:3]).version != was.version

    def _measure(self, sort: Sort, subject: str) -> str:
        root = self.project.root
        match sort:
            case "setting" if "*" in subject and subject in languages.recording().ROOT_SETTINGS:
                return digest([(each.name, _content(each)) for each in sorted(root.glob(subject))])
            case "setting" if subject.endswith("conftest.py"):
                return str(os.path.exists(root / subject))  # What it does is recorded as code.
            case "file" | "setting":
                return _content(root / subject)
            case "folder":
                return digest([name for name in _names(root / subject) if name[0] != "." and name not in _NOT_CONTENT])
            case "packages":
                return digest([name for name in _names(root / subject) if name.endswith(("-info", ".pth", "-link"))])
            case "program":
                return self._program(subject or self._command)
            case "arguments":
                return digest(self.project.settings.test_command, self._arguments)
            case "files":
                suffixes = _Suffixes(subject.split())
                return digest([path for path in self._listed(suffixes) if path in suffixes])
            case "tests":
                return digest(sorted(each.agent_id for each in self.code.agents.values() if _may_add_tests(each)))
        return ""

    def _listed(self, suffixes: _Suffixes) -> Collection[str]:
        return worktree.list_files(self.project, None, suffixes).files

    def _program(self, name: str) -> str:
        """The folder counts too, since each virtual environment has its own link to one interpreter."""
        found = self.project.root / name if os.path.dirname(name) else shutil.which(name, path=self._search_path)
        with suppress(OSError):
            if found:
                return digest(
                    inside(self.project, found),
                    os.path.realpath(found) if os.path.islink(found) else os.stat(found).st_size,
                )
        return MISSING

    @cached_property
    def state(self) -> str:
        """Of all the Python code, for telling a save from other writes."""
        return digest([(path, record.digest) for path, record in sorted(self.code.files.items())])


def inside(project: Project, path: str | Path) -> str:
    """Relative if it is in the project, so that the record holds in another clone."""
    return (
        f"./{Path(path).relative_to(project.root).as_posix()}" if Path(path).is_relative_to(project.root) else str(path)
    )


def _may_add_tests(agent: Agent) -> bool:
    """A class may inherit them."""
    return (agent.node_type == "class" and "Test" in agent.name) or languages.PYTHON.testing.is_test(agent)


def _content(file: Path) -> str:
    try:
        status = file.stat()
        if status.st_size > _LARGEST_HASHED or not file.is_file():
            return digest(status.st_size, status.st_mtime_ns) if file.is_file() else "not a file"
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()[:16]
    except (OSError, ValueError):
        return MISSING


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []
