"""Hand the running context on to child processes, and notice those that cannot be recorded.

A Python child loads our `sitecustomize`, and reads its context from the environment. It keeps that context for life.
A Python that is started without that environment, or with -I, -S or -E, makes the context blind. Of any other program
only the command line is known, so the project's files that it names count as read.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from io import FileIO
from itertools import pairwise
from json import JSONDecoder
from os import pathsep
from types import FrameType
from typing import Any

from remora_files import text
from remora_output import encode
from remora_paths import FOLDER, SEPARATOR, Project, System, absolute, is_file
from remora_record import Context, Record

# It has no REMORA_ prefix, which the tests of Remora itself clear.
VARIABLE = "PYTEST_REMORA_CONTEXT"
ADOPTION = "remora.context"
decode = JSONDecoder().decode
is_python = re.compile(r"(.*[/\\])?(python|pypy)[\d.]*[tw]?(\.exe)?", re.IGNORECASE).fullmatch
is_isolating = re.compile(r"-[bBdiOPqRsuvx]*[ISE]").match
shell_words = re.compile(r"""[^\s;&|<>()"'=]+""").findall


def inherited_key(environment: Mapping[Any, Any]) -> str | None:
    value = environment.get(VARIABLE, "")
    return str(decode(value[len(FOLDER) :])) if value.startswith(FOLDER + '"') else None


class Adoption:
    """Pickled with each `multiprocessing.Process`, since a fork server's environment is that of its first user."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return sys.audit, (ADOPTION, self._record.running().key)


class Children:
    def __init__(self, record: Record, project: Project) -> None:
        self._record = record
        self._project = project
        self._starters: dict[int, Context] = {}

    def announce(self) -> None:
        """Tell future children of the current context."""
        System.environ[VARIABLE] = FOLDER + encode(self._record.current.key)
        if process := sys.modules.get("multiprocessing.process"):
            process.current_process()._config[ADOPTION] = Adoption(self._record)

    def withdraw(self) -> None:
        """pytest has ended, so a pytest that this process starts next is no part of a test."""
        System.environ.pop(VARIABLE, None)

    def note_survivors(self) -> None:
        """Need each test whose `multiprocessing` children live on: a shared pool starts its workers at first use."""
        if process := sys.modules.get("multiprocessing.process"):
            current = self._record.current
            self._starters = {child.pid: self._starters.get(child.pid, current) for child in process.active_children()}
            for starter in self._starters.values():
                if starter.key.startswith("test:"):
                    self._record.add(current, "needs", starter)

    def popen(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self._starting(*arguments)

    def executed(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if frame.f_globals.get("__name__") != "subprocess":
            program, command, environment = arguments[-3:]
            self._starting(program, command, None, environment)
            self._record.flush()

    def system(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self._starting(None, arguments[0], None, None)

    def _starting(self, program: object, command: Any, folder: object, given: Mapping[Any, Any] | None) -> None:
        environment = {
            text(name): text(value) or "" for name, value in (System.environ if given is None else given).items()
        }
        parts = [text(part) or "" for part in (command if isinstance(command, list | tuple) else [command])]
        start = text(folder) or ""
        words = [word for part in parts for word in shell_words(part)]
        for word in {text(program) or "", *parts, *words}:
            file = absolute(word, start)
            if is_file(file) and (path := self._project.relative(file)) and not is_run_by_python(word, words):
                self._record.note("files", path)
        if self._record.current is self._record.session and "remora_recorder" not in sys.modules:
            return  # This is tox or Poetry, say, on its way to start pytest.
        key = inherited_key(environment)
        if "PYTHONPATH" in words or ("env", "-i") in pairwise(words):
            key = None  # The command makes its own environment.
        is_seen = key is not None and leads_to_us(environment.get("PYTHONPATH", ""))
        if is_seen and key and (key != self._record.current.key or any(map(is_python, words))):
            # The environment may be a copy that was made in another context, or a cache may keep what the child says.
            self._record.note("needs", self._record.context(key))
        first = text(program) or (parts[0] if parts else "")
        search = environment.get("PATH", "")
        if has_isolated_python(words) or (
            not is_seen
            and (any(map(is_python, words)) or any(is_script(w, start, search) for w in [first, *words[:3]]))
        ):
            self._record.note("blind", True)


def leads_to_us(search: str) -> bool:
    """Whether ours is the `sitecustomize` that Python will find."""
    for folder in search.split(pathsep):
        if folder == FOLDER:
            return True
        if is_file(f"{folder}{SEPARATOR}sitecustomize.py"):
            return False
    return False


def is_run_by_python(word: str, words: list[str]) -> bool:
    """Such a script is recorded function by function, or else makes the context blind."""
    return word.endswith(".py") and word in words[1:] and bool(is_python(words[words.index(word, 1) - 1]))


def has_isolated_python(words: list[str]) -> bool:
    in_options = False
    for word in words:
        if in_options and is_isolating(word):
            return True
        in_options = bool(is_python(word)) or (in_options and word.startswith("-") and word not in ("-c", "-m"))
    return False


def is_script(program: str, start: str, search: str) -> bool:
    """Whether a program's first line names Python, as that of an installed command does."""
    for folder in [start] if SEPARATOR in program else search.split(pathsep):
        file = absolute(program, folder)
        if is_file(file):
            try:
                with FileIO(file) as script:
                    head = script.read(300)
            except OSError:
                return False
            return head.startswith(b"#!") and b"python" in head
    return False
