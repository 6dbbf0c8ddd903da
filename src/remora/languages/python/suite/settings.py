"""Which files and names pytest collects, going by its settings and by `collect_ignore`."""

import configparser
import posixpath
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise
from typing import Any

from remora.languages.python.linking.search_path import above
from remora.languages.python.suite.code import Code

_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_FILES = (*_OWN_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
_DEFAULTS = {
    "python_files": ["test_*.py", "*_test.py"],
    "python_classes": ["Test"],
    "python_functions": ["test"],
    "norecursedirs": ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"],
    "testpaths": [],
    "addopts": [],
    "usefixtures": [],
}


@dataclass(eq=False)
class Rules:
    folder: str
    """Where pytest is taken to be run."""
    values: dict[str, list[str]]

    def admits(self, setting: str, name: str) -> bool:
        """For `python_classes` and `python_functions`, which hold prefixes and patterns."""
        return any(name.startswith(each) or fnmatchcase(name, each) for each in self.values[setting])

    def options(self, *spellings: str) -> Iterator[str]:
        """The values that `addopts` gives an option."""
        for word, following in pairwise([*self.values["addopts"], ""]):
            option, has_value, value = word.partition("=")
            if option in spellings:
                yield value if has_value else following


class Settings:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.of_folder = cache(self._of_folder)
        self.collects = cache(self._collects)
        self._starts = cache(self._starts_of)

    def of(self, path: str) -> Rules:
        return self.of_folder(posixpath.dirname(path))

    def _of_folder(self, folder: str) -> Rules:
        """The outermost settings count, since a run from there reads no others."""
        outer = self.of_folder(posixpath.dirname(folder)) if folder else Rules("", _DEFAULTS)
        for name in _FILES if outer.values is _DEFAULTS else ():
            path = posixpath.join(folder, name)
            if self._code.has(path) and (values := _read(name, self._code.source(path))) is not None:
                return Rules(folder, _DEFAULTS | values)
        return outer

    def _collects(self, path: str) -> bool:
        rules = self.of(path)
        starts = self._starts(rules)
        if path in starts:
            return True
        if not path.endswith(".py") or not any(_matches(each, path) for each in rules.values["python_files"]):
            return False
        # What pytest starts from is exempt from all that it would ignore.
        for place in (path, *above(posixpath.dirname(path))):
            if place in starts:
                return True
            if self._is_ignored(rules, place, is_folder=place != path):
                break
        return False

    def _starts_of(self, rules: Rules) -> set[str]:
        patterns = [_joined(rules.folder, each).split("/") for each in rules.values["testpaths"]]
        paths = self._code.below(rules.folder) if patterns else []
        places = {*paths, *(place for folder in set(map(posixpath.dirname, paths)) for place in above(folder))}
        return {place for place in places for each in patterns if _globs(each, place.split("/"))} or {rules.folder}

    def _is_ignored(self, rules: Rules, place: str, *, is_folder: bool) -> bool:
        if is_folder and any(_matches(each, place) for each in rules.values["norecursedirs"]):
            return True
        paths = self._listed(rules, place, "--ignore", "collect_ignore")
        patterns = self._listed(rules, place, "--ignore-glob", "collect_ignore_glob")
        return place in paths or any(fnmatchcase(place, each) for each in patterns)

    def _listed(self, rules: Rules, place: str, option: str, variable: str) -> list[str]:
        found = [_joined(rules.folder, each) for each in rules.options(option)]
        for folder in above(posixpath.dirname(place)):
            conftest = posixpath.join(folder, "conftest.py")
            if variable in self._code.interface(conftest).get("names", ()):
                return found + [_joined(folder, each) for each in self._code.body(conftest).lists.get(variable, ())]
        return found


def _read(name: str, text: str) -> dict[str, list[str]] | None:
    """None if the file is not pytest's, or does not parse."""
    table: Any
    try:
        if name == "pyproject.toml":
            table = tomllib.loads(text).get("tool", {}).get("pytest")
            table = table and table.get("ini_options", table)
        elif name.endswith(".toml"):
            table = tomllib.loads(text).get("pytest")
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            section = "tool:pytest" if name == "setup.cfg" else "pytest"
            table = dict(parser[section]) if section in parser else None
        if table is None:
            return {} if name in _OWN_FILES else None
        values = {key: table[key] for key in _DEFAULTS if key in table}
        return {key: shlex.split(each) if isinstance(each, str) else [*map(str, each)] for key, each in values.items()}
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return None


def _joined(folder: str, path: str) -> str:
    place = posixpath.normpath(posixpath.join(folder, path))
    return "" if place == "." else place


def _matches(pattern: str, path: str) -> bool:
    """A pattern with a slash is for the end of the path, and any other for its last name."""
    return fnmatchcase("/" + path, "*/" + pattern) if "/" in pattern else fnmatchcase(posixpath.basename(path), pattern)


def _globs(pattern: list[str], names: list[str]) -> bool:
    if pattern[:1] == ["**"]:
        return any(_globs(pattern[1:], names[skipped:]) for skipped in range(len(names) + 1))
    if not pattern or not names:
        return pattern == names
    return fnmatchcase(names[0], pattern[0]) and _globs(pattern[1:], names[1:])
