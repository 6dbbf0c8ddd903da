"""The full names of modules and packages in Rust, Go and Java, by which a file and a `Mention.origin` are compared."""

import posixpath
import re
import sqlite3
from functools import cached_property
from pathlib import PurePosixPath

from remora import languages
from remora.breaks import search
from remora.project import Project
from remora.registry.tables import link_store

_GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')
_CRATE = re.compile(r"""(?m)^\[package\]\s*\n(?:(?!\[).*\n)*?name\s*=\s*["']([\w-]+)""")
_OF_CRATES = ("src", "tests", "examples", "benches", "bin")


class Modules:
    def __init__(self, project: Project, db: sqlite3.Connection) -> None:
        self._project, self._db = project, db
        self._declared: dict[str, str] = {}

    def of(self, path: str) -> str:
        """Such as `shop/cart/items`. In Java it is the whole folder, which only ends with the package's name.

        A Rust crate that no manifest names goes by its folder: `<tests>/common`.
        """
        language, folder = languages.of(path).name, PurePosixPath(path).parent
        if language == "rust":
            return "/".join(self._in_crate(path))
        for above in (folder, *folder.parents) if language == "go" else ():
            if module := self._name_in(above / "go.mod", _GO_MODULE):
                return str(module / folder.relative_to(above))
        return str(folder)

    def meant(self, path: str, origin: str) -> str:
        """The module that an origin in this file stands for."""
        first, *rest = origin.split("/")
        if first == "crate" and languages.of(path).name == "rust":
            return "/".join([self._in_crate(path)[0], *rest])
        if first == "self":
            own = self.of(path)
            module = posixpath.normpath("/".join([own, *(".." if each == "super" else each for each in rest)]))
            if module.startswith(f"{own}/") and module not in self.in_rust and self._is_own_crate(path):
                return posixpath.dirname(own) + module.removeprefix(own)
            return module
        return origin

    def is_of(self, module: str, path: str) -> bool:
        own = self.of(path)
        return own == module or (languages.of(path).name == "java" and own.endswith(f"/{module}"))

    @cached_property
    def in_rust(self) -> dict[str, list[str]]:
        """The files of each module. A crate's root may have two."""
        found: dict[str, list[str]] = {}
        for path in link_store.paths_below(self._db, ""):
            if languages.of(path).name == "rust":
                found.setdefault(self.of(path), []).append(path)
        return found

    def _is_own_crate(self, path: str) -> bool:
        """Such as `tests/pay.rs`, whose `mod common;` is beside it and not below it."""
        crate, *names = self._in_crate(path)
        folder = PurePosixPath(path).parent.name
        return len(names) == 1 and crate.startswith("<") and folder != "src" and folder in _OF_CRATES

    def _in_crate(self, path: str) -> list[str]:
        parts = languages.module_names(path)
        folders = PurePosixPath(path).parent.parts
        # A `tests` folder within `src` is a module like any other.
        at = max((at for at, each in enumerate(folders) if each == "src"), default=None)
        if at is None or folders[at + 1 : at + 2] == ("bin",):
            at = max((at for at, each in enumerate(folders) if each in _OF_CRATES), default=len(folders) - 1)
        root = PurePosixPath(*folders[: at + 1])
        name = self._name_in(root.parent / "Cargo.toml", _CRATE) if root.name == "src" else ""
        names = parts[at + 1 :]
        crate = name.replace("-", "_") or f"<{'.'.join(root.parts)}>"
        return [crate] if names in (["lib"], ["main"]) else [crate, *names]

    def _name_in(self, manifest: PurePosixPath, pattern: re.Pattern[str]) -> str:
        path = str(manifest)
        if path not in self._declared:
            self._declared[path] = "".join(pattern.findall(search.read(self._project, path))[:1])
        return self._declared[path]
