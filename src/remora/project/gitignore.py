"""Git's ignore rules, asked about one path at a time.

A save must be judged without walking the tree, and a walk must not enter an ignored virtual environment. A library
that offers only a whole walk can do neither. Git matches bytes, so patterns and paths are compared as Latin-1.
"""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from remora.base import globs
from remora.base.regular_files import read_or_empty
from remora.project import git, git_config

_LINE = re.compile(r"(?: *+(?:\\.|[^ ]))*+", re.DOTALL)
"""A line without its trailing spaces, unless they are escaped."""


@dataclass(frozen=True, slots=True)
class _Run:
    """Neighbouring lines of one file that give the same verdict, as one expression for names and one for paths."""

    ignores: bool
    name: re.Pattern[str] | None
    path: re.Pattern[str] | None


_Layer = tuple[int, tuple[_Run, ...], tuple[_Run, ...]]
"""The length of an ignore file's folder, its runs for files, and its runs for folders."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The rules in force in one folder. Paths are relative to the project root."""

    ignores_case: Callable[[], bool] | None
    """Asks git, which takes a process, and so is called only for a path on which it decides. None if it is not set."""
    root_prefix: str = ""
    """The way from the top of the repository to the project root."""
    layers: tuple[_Layer, ...] = ()
    """Strongest first."""
    caseless_layers: tuple[_Layer, ...] = ()

    def extended(self, prefix: str, data: bytes) -> "Rules":
        """These rules with those of an ignore file in the folder `prefix`, which is empty or ends in a slash."""
        start = len(_as_bytes(self.root_prefix + prefix))
        layer = (start, *_parse(data, False))
        if not layer[2]:
            return self
        caseless = ((start, *_parse(data, True)), *self.caseless_layers) if self.ignores_case else ()
        return Rules(self.ignores_case, self.root_prefix, (layer, *self.layers), caseless)

    def ignores(self, path: str, is_folder: bool) -> bool:
        """Whether the path itself is ignored. The caller knows whether a folder above it is."""
        if not self.layers:
            return False
        path = _as_bytes(self.root_prefix + path)
        verdict = _verdict(self.layers, path, is_folder)
        if self.ignores_case and verdict != _verdict(self.caseless_layers, path, is_folder) and self.ignores_case():
            return not verdict
        return verdict


def _verdict(layers: tuple[_Layer, ...], path: str, is_folder: bool) -> bool:
    name = path.rfind("/") + 1
    for start, for_files, for_folders in layers:
        for run in for_folders if is_folder else for_files:
            if (run.name and run.name.match(path, name)) or (run.path and run.path.match(path, start)):
                return run.ignores
    return False


def inherited_rules(root: Path) -> Rules:
    """All that applies at `root` before its own `.gitignore`: the user's, the repository's and the outer folders'."""
    top, common = git.top_level(root), git.common_dir(root)
    config = git_config.Config(root)
    ignores_case = partial(config.is_true, "core.ignoreCase") if top and config.may_set("core.ignoreCase") else None
    excludes = config.path("core.excludesFile") or git_config.user_folder() / "ignore"
    personal = rules = Rules(ignores_case).extended("", read_or_empty(excludes))
    if top is None or common is None:
        return personal
    rules = rules.extended("", read_or_empty(common / "info" / "exclude"))
    prefix = ""
    for name in root.relative_to(top).parts:
        rules = rules.extended(prefix, read_or_empty(top / prefix / ".gitignore", follow=False))
        if rules.ignores(prefix + name, True):
            # The repository ignores the folder that the user chose as the project, so its rules do not apply there.
            return personal
        prefix += name + "/"
    return replace(rules, root_prefix=prefix)


def _as_bytes(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode("latin-1")


@lru_cache(maxsize=1024)
def _parse(data: bytes, ignore_case: bool) -> tuple[tuple[_Run, ...], tuple[_Run, ...]]:
    groups: list[tuple[bool, list[str]]] = []
    for line in reversed(data.removeprefix(codecs.BOM_UTF8).decode("latin-1").split("\n")):
        line = _LINE.findall(line.removesuffix("\r"))[0] if " " in line else line.removesuffix("\r")
        if line and not line.startswith("#"):
            ignores = not line.startswith("!")
            if not groups or groups[-1][0] != ignores:
                groups.append((ignores, []))
            groups[-1][1].append(line.removeprefix("!"))
    flags = re.DOTALL | re.ASCII | (re.IGNORECASE if ignore_case else 0)
    return (
        tuple(_run(ignores, [line for line in lines if not line.endswith("/")], flags) for ignores, lines in groups),
        tuple(_run(ignores, [line.removesuffix("/") for line in lines], flags) for ignores, lines in groups),
    )


def _run(ignores: bool, patterns: list[str], flags: int) -> _Run:
    names = "|".join(globs.translate(pattern) for pattern in patterns if pattern and "/" not in pattern)
    paths = "|".join(globs.translate(pattern.removeprefix("/")) for pattern in patterns if "/" in pattern)
    return _Run(ignores, re.compile(names, flags) if names else None, re.compile(paths, flags) if paths else None)
