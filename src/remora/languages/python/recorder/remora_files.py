"""Files that are opened and folders that are listed, from audit events.

Python raises no event for `os.stat`, so asking whether a file exists is not seen. Nor is a file that compiled code
opens for itself, SQLite apart.
"""

from __future__ import annotations

from os import O_CREAT, O_TRUNC, O_WRONLY, PathLike
from sys import stdlib_module_names
from types import FrameType
from typing import Any

from remora_imports import module_of
from remora_paths import Project, System
from remora_record import Record

# These read the project's files to load, show or measure them, and not for what a test asserts.
MACHINERY = frozenset({"linecache", "zipimport", "site", "runpy", "importlib._bootstrap", "_frozen_importlib"})
LOADERS = frozenset({"importlib._bootstrap_external", "_frozen_importlib_external"})
TOOLS = frozenset({"_pytest", "py", "iniconfig", "coverage", "pytest_cov", "xdist", "execnet", "hypothesis"})


def text(path: object) -> str | None:
    """None for a file descriptor."""
    return System.fsdecode(path) if isinstance(path, str | bytes | PathLike) else None


class Files:
    def __init__(self, record: Record, project: Project) -> None:
        self._record = record
        self._project = project

    def opened(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        file, mode, flags = arguments
        if mode is None and module_of(frame) in ("shutil", "os"):
            return  # They walk a tree by names that start from a descriptor, and not from the working folder.
        if path := self._path(file, frame):
            if flags & (O_WRONLY | O_TRUNC | O_CREAT) or (mode or "r")[0] != "r":
                self._record.add_written(path)
            elif path != ".":
                self._record.note("files", path)

    def renamed(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if path := self._path(arguments[1], frame):
            self._record.add_written(path)

    def listed(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if module_of(frame).startswith(("importlib.metadata", "importlib_metadata")):
            return  # It looks for installed packages in each folder of sys.path.
        if path := self._path("." if arguments[0] is None else arguments[0], frame):
            self._record.note("folders", path)

    def connected(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        name = text(arguments[0]) or ""
        if name.startswith("file:"):
            name = "" if "mode=memory" in name else name.removeprefix("file:").removeprefix("//").partition("?")[0]
        if name not in ("", ":memory:") and (path := self._path(name, frame)):
            self._record.note("files", path)

    def _path(self, file: object, frame: FrameType) -> str | None:
        name = text(file)
        path = self._project.relative(name) if name and not name.startswith("<") else None
        return path if path and not self._is_machinery(frame) else None

    def _is_machinery(self, start: FrameType) -> bool:
        frame: FrameType | None = start
        while frame:
            module = module_of(frame)
            # A loader's `get_data` also serves `pkgutil.get_data`.
            if module in MACHINERY or (module in LOADERS and frame.f_code.co_name != "get_data"):
                return True
            package = module.partition(".")[0]
            is_ours = self._project.relative(frame.f_code.co_filename) and frame.f_code.co_filename[0] != "<"
            if is_ours or package not in stdlib_module_names:
                return not is_ours and package in TOOLS and module != "_pytest.pytester"
            frame = frame.f_back
        return False
