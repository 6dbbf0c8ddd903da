"""Which script a command starts, behind launchers such as `uv run` and an interpreter's options."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".ps1")
_SHELL = re.compile(r"(?:ba|da|z)?sh")
_INTERPRETER = re.compile(rf"(?:python|pypy)[\d.]*w?|py|node|deno|bun|tsx|ts-node|ruby|perl|pwsh|{_SHELL.pattern}")
_LAUNCHER = re.compile(
    r"uvx?|poetry|pipenv|pipx|pdm|hatch|rye|pixi|conda|(?:micro)?mamba|coverage|npx|npm|pnpm|yarn|env|nice|time(?:out)?"
)
_LAUNCHERS_WORD = re.compile(r"run|exec|\w+=.*|[\d.]+[smh]?", re.DOTALL)
_TAKES_A_VALUE = re.compile(
    r"-[XWoprn]|-[a-z]+o|--(?:with(?:-editable|-requirements)?|python|project|directory|package|(?:only-|no-)?group"
    r"|extra|env-file|index|name|prefix|require|import|loader|config)"
)


def started_by(command: Sequence[str]) -> Iterator[str]:
    """The paths that may be the command's script. Its arguments, and those of a program such as pytest, are data."""
    program = ""
    words = iter(command)
    for word in words:
        name = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
        if _SHELL.fullmatch(program) and re.fullmatch("-[a-z]*c", word):
            yield from _started_in_shell(next(words, ""))
            return
        if word in ("-m", "--module"):
            module = next(words, "").replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
            return
        if _TAKES_A_VALUE.fullmatch(word):
            if (value := next(words, "")).endswith(_SUFFIXES):
                yield value
        elif _INTERPRETER.fullmatch(name) or _LAUNCHER.fullmatch(name):
            program = name
        elif not word.startswith("-") and not (program and _LAUNCHERS_WORD.fullmatch(word)):
            # Without a suffix or an interpreter it is most likely an installed program, such as .venv/bin/pytest.
            if word.endswith(_SUFFIXES) or _INTERPRETER.fullmatch(program):
                yield word
            return


def _started_in_shell(line: str) -> Iterator[str]:
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    with suppress(ValueError):
        for is_separator, command in groupby(words, lambda word: not word.strip("&|;()")):
            if not is_separator:
                yield from started_by(["env", *command])  # As after `env`, variables may be set first.
