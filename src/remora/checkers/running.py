"""Running a checker, in the work tree or in a copy, and refusing a run that did not look at everything."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import anyio

from remora.base.errors import RemoraError
from remora.base.regular_files import read_or_empty
from remora.base.wording import shortened
from remora.checkers import reading
from remora.project import Project, git, processes

_WORST_USUAL_STATUS = {"mypy": 1, "pyright": 1, "basedpyright": 1, "ty": 1, "ruff": 1, "eslint": 1}
"""A higher status means that the tool itself failed. From 126 up it does for any tool."""
_KNOWN_TOOLS = (*_WORST_USUAL_STATUS, "tsc", "go", "cargo")
_CACHES = {"MYPY_CACHE_DIR": ".mypy_cache", "RUFF_CACHE_DIR": ".ruff_cache", "CARGO_TARGET_DIR": "target"}
_SHELL_WORDS = {"&&", "||", "|", ";", ">", "2>&1"}
_JSON_MESSAGE = re.compile(r'"message": ?"')
_FILE_NAME = re.compile(r"[^\s:]+\.[A-Za-z]\w*")


class Error(NamedTuple):
    path: str
    """From the project's root."""
    line: int
    message: str
    is_warning: bool
    code: str
    """The text of that line."""


class Run(NamedTuple):
    status: int
    errors: list[Error]


def words_of(command: str) -> list[str]:
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise RemoraError(f"The command cannot be split into words ({error}). Correct it.") from error
    if not words:
        raise RemoraError('The command is empty. Give one, such as "mypy .".')
    if not _SHELL_WORDS.isdisjoint(words):
        raise RemoraError("No shell runs a checker. Give each command by itself, or write `sh -c '...'`.")
    return words


def tool_at(words: Sequence[str]) -> int | None:
    """Which word names a tool that is known here: the third in `uv run mypy .`."""
    return next((at for at, word in enumerate(words) if _name(word) in _KNOWN_TOOLS), None)


def _name(word: str) -> str:
    return os.path.basename(word).partition("@")[0].removesuffix(".exe")


def environment(project: Project) -> dict[str, str]:
    """The project's own tools come first. A cache that the work tree does not have yet goes to the state folder."""
    env = {name: value for name, value in processes.environment(project).items() if name not in git.HOOK_VARIABLES}
    env["PATH"] = f"{project.root / 'node_modules' / '.bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
    for name, folder in _CACHES.items():
        if not (project.root / folder).exists():
            env.setdefault(name, str(project.state_dir / "checkers" / folder))
    # `mypy --pretty` would wrap a message in a place that depends on its line's number.
    env["MYPY_FORCE_TERMINAL_WIDTH"] = "10000"
    # Ruff's settings, or a CI job, may ask for a form that is not understood here, or send it to a file.
    env.pop("RUFF_OUTPUT_FILE", None)
    return env | {"NO_COLOR": "1", "RUFF_OUTPUT_FORMAT": "concise"}


def with_caches_in(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Cargo goes by times, so from a shared cache it would give one tree's errors for another's."""
    return {**env, **{name: str(folder / cache) for name, cache in _CACHES.items()}}


def output_of(project: Project, words: Sequence[str], root: Path, env: Mapping[str, str]) -> tuple[int, str]:
    seconds = project.settings.checker_seconds
    start = partial(processes.run, words, cwd=root, env={**env, "PWD": str(root)}, seconds=seconds, keep=sys.maxsize)
    status, output = anyio.run(start)
    if status is None:
        raise RemoraError(f"It took over {seconds:g} s. Raise the setting `checker_seconds`.")
    return status, processes.without_keys(project, output)


def run(project: Project, words: Sequence[str], root: Path, env: Mapping[str, str]) -> Run:
    """Run it in `root`, which is the project's or a copy's. Raises unless what it printed is all that is wrong."""
    status, output = output_of(project, words, root, env)
    top, real_top = git.top_level(root) or root, git.top_level(project.root) or project.root
    diagnostics, fault = reading.read(output)
    folders = _folders(words, root, top)

    @cache
    def locate(printed: str) -> str | None:
        file = next((folder / printed for folder in folders if os.path.isfile(folder / printed)), None)
        if file is None:
            return printed if _FILE_NAME.fullmatch(printed) else None
        # A package that is linked into a copy is named by its real path.
        is_linked = file.is_relative_to(real_top) and not file.is_relative_to(top)
        return Path(os.path.relpath(file, project.root if is_linked else root)).as_posix()

    @cache
    def lines_of(path: str) -> list[str]:
        return read_or_empty(root / path).decode(errors="replace").split("\n")

    errors = []
    for printed, line, message, is_warning in diagnostics:
        if path := locate(printed):
            code = "".join(lines_of(path)[line - 1 : line]).strip()[:200]
            message = message.replace(f"{top}{os.sep}", "").replace(f"{real_top}{os.sep}", "")
            errors.append(Error(path, line, message, is_warning, code))
    at = tool_at(words)
    worst = 125 if at is None else _WORST_USUAL_STATUS.get(_name(words[at]), 125)
    said = _quoted(output.replace(f"{root}{os.sep}", ""))
    if fault:
        raise RemoraError(f"It stopped before it had checked everything ({shortened(fault, 200)}). {said}")
    if not 0 <= status <= worst:
        raise RemoraError(f"It failed, with {f'status {status}' if status > 0 else f'signal {-status}'}. {said}")
    # `go vet -json` and `ruff --exit-zero` succeed whatever they find.
    if not errors and (status or _JSON_MESSAGE.search(output)):
        raise RemoraError(f"It ended with status {status}, and Remora understood no `path:line: message`. {said}")
    return Run(status, errors)


def _folders(words: Sequence[str], root: Path, top: Path) -> list[Path]:
    """Where a printed path may start: here, in a folder that the command names, or above, in a Cargo workspace."""
    named = [root / part for word in words for part in re.split(r"[\s=]+", word)]
    named = [each.parent if os.path.isfile(each) else each for each in named if os.path.exists(each)]
    return list(dict.fromkeys([root, *named, *(each for each in root.parents if each.is_relative_to(top))]))


def _quoted(output: str) -> str:
    lines = [shortened(line, 300) for line in output.splitlines() if line.strip()]
    if len(lines) > 10:
        lines[5:-4] = ["..."]
    return "\n  ".join(["It printed:", *lines]) if lines else "It printed nothing."
