"""Which modules a file's star imports would bring a name from.

Looking through them consults only the importing file: `changes` passes on to it what changes behind it.
"""

from collections.abc import Container
from typing import NamedTuple

from remora.languages.python.linking.changes import star_input, star_search_input
from remora.languages.python.linking.memo import Memo
from remora.languages.python.linking.model import MODULE, Value
from remora.languages.python.linking.modules import Modules
from remora.languages.seam import Interface, Workspace

_FEW = 8
"""So many modules are searched one by one. An index of their names, for each importer, would cost more."""


class Starred(NamedTuple):
    definers: list[Value]
    packages: list[Value]
    """Those that may have a submodule of that name."""
    is_open: bool
    """Whether a module of which too little is known might bring it too."""


class _Barrel(NamedTuple):
    """The modules that one file imports * from."""

    modules: list[Value]
    definers: dict[str, list[Value]] | None
    others: list[list[Value]]
    """Those that may bring a name which they do not define. Those in one list would bring the same."""
    is_open: bool
    inputs: set[str]


class Stars:
    def __init__(self, workspace: Workspace, memo: Memo, modules: Modules) -> None:
        self._workspace, self._memo, self._modules = workspace, memo, modules
        self._barrels: dict[str, _Barrel] = {}
        self._found: dict[tuple[str, str], Starred] = {}
        self._listed: dict[str, Container[str]] = {}

    def find(self, path: str, name: str) -> Starred:
        """For a name that the file does not define itself."""
        definers: dict[str, Value] = {}
        packages: list[Value] = []
        is_open = may_circle = False
        waiting, seen = [path], {path}
        for importer in waiting:
            if known := self._found.get((importer, name)):
                definers.update((each.path, each) for each in known.definers)
                packages += known.packages
                is_open |= known.is_open
                continue
            barrel = self._barrel(importer)
            self._memo.spend(1 + len(barrel.others))
            is_open |= barrel.is_open
            for each in barrel.modules if barrel.definers is None else barrel.definers.get(name, ()):
                if self._defines(each, name) and self._exports(each, name):
                    definers[each.path] = each
            for alike in barrel.others:
                module = next((each for each in alike if not self._defines(each, name)), None)
                may_circle |= module is not None and module.path in seen
                if module and module.path not in seen and self._exports(module, name):
                    seen.add(module.path)
                    waiting.append(module.path)
                    packages += [module] if module.path.endswith("__init__.py") else []
                    is_open |= not {"open", "lazy"}.isdisjoint(self._interface(module.path))
        found = Starred(list(definers.values()), packages, is_open)
        # What is found in a circle of imports depends on where it is entered.
        if not may_circle:
            self._found[path, name] = found
        return found

    def behind(self, path: str) -> list[str]:
        """The file, and every file that its star imports lead to."""
        found, seen = [path], {path}
        for importer in found:
            modules = self._barrel(importer).modules
            self._memo.spend(len(modules))
            found += [each.path for each in modules if each.path not in seen]
            seen.update(each.path for each in modules)
        return found

    def inputs_of(self, path: str) -> set[str]:
        """What a file records so that changes behind its own star imports reach it."""
        return self._barrel(path).inputs if "stars" in self._interface(path) else set()

    def _interface(self, path: str) -> Interface:
        return self._workspace.interface(path) or {}

    def _defines(self, module: Value, name: str) -> bool:
        return name in self._interface(module.path).get("names", ())

    def _exports(self, module: Value, name: str) -> bool:
        listed = self._interface(module.path).get("all")
        if listed is None or listed == "?":
            return listed == "?" or name[0] != "_"
        if module.path not in self._listed:
            self._listed[module.path] = set(listed)
        return name in self._listed[module.path]

    def _barrel(self, path: str) -> _Barrel:
        if path in self._barrels:
            return self._barrels[path]
        outer, self._memo.consulted = self._memo.consulted, set()
        found = []
        try:
            for chain in self._interface(path).get("stars", ()):
                # This is done once, and is not charged to the file that happens to ask first.
                self._memo.start_chain()
                found.append(self._modules.imported(path, chain[1:]))
            inputs = {star_search_input(each) for each in self._memo.consulted if each[0] == "/"}
        finally:
            self._memo.consulted = outer
        modules = [each for each in found if each and each.kind == MODULE and each.path]
        definers: dict[str, list[Value]] = {}
        others: dict[object, list[Value]] = {}
        for module in modules:
            interface = self._interface(module.path)
            for name in interface.get("names", ()) if len(modules) > _FEW else ():
                definers.setdefault(name, []).append(module)
            if module.path.endswith("__init__.py") or "open" in interface or "lazy" in interface:
                others[module.path] = [module]
            elif "stars" in interface:
                key = (module.path.rpartition("/")[0], *interface["stars"])
                others.setdefault(module.path if "all" in interface else key, []).append(module)
        inputs.update(star_input("/" + each.name) for each in modules)
        indexed = definers if len(modules) > _FEW else None
        self._barrels[path] = _Barrel(modules, indexed, list(others.values()), len(modules) < len(found), inputs)
        return self._barrels[path]
