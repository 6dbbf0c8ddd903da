"""Where a relative import stood before a change brought it to another folder.

One that finds nothing is no proof by itself, since a build may make its module. It is one if the same import found a
module of the project from where it came. An interface lists its file's under `relative`, as {specifier: names}.
"""

from collections.abc import Mapping
from functools import cached_property

from remora.base import fqns
from remora.languages.seam import Interface, Parsed, Workspace

RELATIVE = "relative"


class MovedImports:
    def __init__(
        self, workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]
    ) -> None:
        self._workspace, self._before, self._old = workspace, before, old_code

    def origins(self, path: str, specifier: str) -> list[str]:
        """The files that had an import which is new in this one, and either gave it code or gave up the import."""
        if path not in self._before or _names(self._before[path], specifier) is not None:
            return []
        names = _names(self._workspace.interface(path), specifier) or set()
        return [
            origin
            for origin in self._importers.get(specifier, ())
            if (origin, path) in self._moves or self._gave_up(origin, specifier, names)
        ]

    def existed(self, path: str) -> bool:
        """Whether a file that is gone went with this very change. A build may long have made any other."""
        return self._before.get(path) is not None

    def _gave_up(self, path: str, specifier: str, names: set[str]) -> bool:
        old, new = _names(self._before[path], specifier) or set(), _names(self._workspace.interface(path), specifier)
        return names <= old and (new is None or not names <= new)

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, old in self._before.items():
            for specifier in (old or {}).get(RELATIVE, ()):
                found.setdefault(specifier, []).append(path)
        return found

    @cached_property
    def _moves(self) -> set[tuple[str, str]]:
        return {(old.file_path, fqns.path_of(fqn)) for fqn, old in self._old.items()}


def _names(interface: Interface | None, specifier: str) -> set[str] | None:
    names = (interface or {}).get(RELATIVE, {}).get(specifier)
    return None if names is None else set(names)
