"""Which file an import names."""

import posixpath
import sys

from remora.languages.python.linking.changes import place_of, top_level_input
from remora.languages.python.linking.memo import Memo
from remora.languages.python.linking.model import EXTERNAL, MISSING, MODULE, Value
from remora.languages.seam import Workspace


class Modules:
    def __init__(self, workspace: Workspace, memo: Memo) -> None:
        self._workspace, self._memo = workspace, memo

    def imported(self, path: str, dotted: str) -> Value | None:
        """The module that the file at `path` gets for a dotted name, which may start with dots."""
        self._memo.consulted.add("/" + place_of(path))
        found: Value | None = self._memo.ask(self._imported, path.rpartition("/")[0], dotted)
        # A script called `redis.py` that imports redis means the library.
        return None if found and found.path == path and "." not in dotted and "__init__" not in path else found

    def _imported(self, folder: str, dotted: str) -> Value | None:
        names = dotted.lstrip(".")
        parts = names.split(".") if names else []
        found: Value | None
        if level := len(dotted) - len(names):
            folders = folder.split("/") if folder else []
            if level - 1 > len(folders):
                return None
            place = "/".join(folders[: len(folders) - level + 1])
            self._memo.consulted.add("/" + place)
            path = posixpath.join(place, "__init__.py")
            found = Value(MODULE, path if self._workspace.interface(path) is not None else "", place)
        elif parts[0] in sys.stdlib_module_names:
            return Value(EXTERNAL, "", dotted)
        else:
            found = self._memo.ask(self._top_level, folder, parts.pop(0))
        for part in parts:
            if found is None or found.kind != MODULE:
                break
            found = self.submodule(found, part) or self.removed(found, part)
        return found

    def submodule(self, package: Value, name: str) -> Value | None:
        self._memo.consulted.update(("/" + package.name, name))
        is_package = not package.path or package.path.endswith("__init__.py")
        return self._at(posixpath.join(package.name, name)) if is_package else None

    def removed(self, package: Value, name: str) -> Value | None:
        """A `MISSING` value for a submodule that the package is known to have had, or else None."""
        interface = self._workspace.interface(package.path) if package.path else None
        return None if interface and interface.get("hosts") else self._removed(posixpath.join(package.name, name))

    def _removed(self, place: str) -> Value | None:
        path = next((each for each in (f"{place}.py", f"{place}/__init__.py") if self._workspace.former(each)), None)
        return Value(MISSING, path, place) if path else None

    def _at(self, place: str) -> Value | None:
        for path in (f"{place}/__init__.py", f"{place}.py"):
            if self._workspace.interface(path) is not None:
                return Value(MODULE, path, place)
        return Value(MODULE, "", place) if self._workspace.has_folder(place) else None

    def _top_level(self, folder: str, name: str) -> Value | None:
        """Search the folders above the importer that are no packages, nearest first, and `src` in each."""
        self._memo.consulted.add(top_level_input(name))
        places = []
        while True:
            if not folder or self._workspace.interface(f"{folder}/__init__.py") is None:
                base = folder and folder + "/"
                places += [base + name, f"{base}src/{name}"]
            if not folder:
                break
            folder = folder.rpartition("/")[0]
        namespace = None
        for place in places:
            found = self._at(place)
            if found and found.path:
                return found
            namespace = namespace or found
        return namespace or next(filter(None, map(self._removed, places)), None)
