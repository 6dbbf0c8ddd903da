"""Tell the project's files from all others.

This runs in the middle of tests, which may have replaced `os.getcwd`, `os.stat` or `open` with mocks that count their
calls. So the recorder's modules take what they use from the standard library when they load.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from os.path import isabs, normcase, normpath, realpath
from stat import S_ISREG

FOLDER = os.path.dirname(os.path.abspath(__file__))
SEPARATOR = os.sep
NOT_SOURCES = frozenset({".git", "site-packages", "dist-packages", "__pycache__", ".pytest_cache", ".hypothesis"})


class System:
    """Kept in a class, since pyfakefs replaces such names in the globals of every module."""

    getcwd = staticmethod(os.getcwd)
    getpid = staticmethod(os.getpid)
    stat = staticmethod(os.stat)
    fsdecode = staticmethod(os.fsdecode)
    urandom = staticmethod(os.urandom)
    environ = os.environ


def is_file(path: str) -> bool:
    try:
        return S_ISREG(System.stat(path).st_mode)
    except (OSError, ValueError):
        return False


def absolute(path: str, start: str = "") -> str:
    if not isabs(path):
        try:
            path = (absolute(start) if start else System.getcwd()) + SEPARATOR + path
        except OSError:  # The working folder is gone, so the path leads nowhere.
            return ""
    return normpath(path)


def spellings(folders: Iterable[str]) -> tuple[str, ...]:
    paths = {spell(folder) for folder in folders for spell in (normpath, realpath)}
    return tuple(normcase(path).rstrip(SEPARATOR) + SEPARATOR for path in paths)


class Project:
    def __init__(self, root: str, left_out: Iterable[str]) -> None:
        self.root = root
        self._roots = spellings([root])
        others = spellings([*left_out, FOLDER, sys.prefix, sys.base_prefix])
        self._left_out = tuple(folder for folder in others if not self._roots[0].startswith(folder))
        self._environments: dict[str, bool] = {}

    def relative(self, path: str) -> str | None:
        """The path from the root, which is itself ".", or None if `path` is no part of the project."""
        path = absolute(path)
        folded = normcase(path) + SEPARATOR
        root = next((root for root in self._roots if folded.startswith(root)), None)
        if root is None or folded.startswith(self._left_out):
            return None
        parts = path[len(root) :].split(SEPARATOR)
        folders = (root + SEPARATOR.join(parts[:end]) for end in range(1, len(parts)))
        if not NOT_SOURCES.isdisjoint(parts) or any(map(self._is_environment, folders)):
            return None
        return "/".join(parts) or "."

    def _is_environment(self, folder: str) -> bool:
        if folder not in self._environments:
            self._environments[folder] = is_file(folder + SEPARATOR + "pyvenv.cfg")
        return self._environments[folder]
