"""Which file an import names."""

import posixpath
import sys
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import reduce

from remora.languages.python.linking.changes import SEARCH_PATH, modules_below, place_of, top_level_input
from remora.languages.python.linking.memo import Memo
from remora.languages.python.linking.model import EXTERNAL, MISSING, MODULE, Value
from remora.languages.python.linking.search_path import SearchPath, above
from remora.languages.seam import Workspace


class Modules:
    def __init__(self, workspace: Workspace, memo: Memo, changed: Collection[str]) -> None:
        self._workspace, self._memo = workspace, memo
        self.search_path = SearchPath(workspace, changed)

    def imported(self, path: str, dotted: str) -> Value | None:
        """The module that the file at `path` gets for a dotted name, which may start with dots."""
        self._memo.consulted.add("/" + place_of(path))
        folder, _, name = path.rpartition("/")
        is_test = name.startswith("test") or name.endswith(("_test.py", "conftest.py"))
        searches = (self._workspace.interface(path) or {}).get("searches", "")
        found: Value | None = self._memo.ask(self._imported, folder, dotted, is_test, searches)
        if found and found.path == path and "." not in dotted and "__init__" not in path:
            # A script called `redis.py` that imports redis means the library, and `billing/billing.py` its folder.
            return Value(MODULE, "", folder) if posixpath.basename(folder) == dotted else None
        return found

    def is_library(self, dotted: str) -> bool:
        """Whether an import that was not found names nothing anywhere in the repository."""
        name = dotted.partition(".")[0]
        return bool(name) and not self.search_path.homes(name)

    def namesakes(self, module: Value) -> list[Value]:
        """The project's other modules that the same import would name, if another folder were searched first."""
        root = next(each for each in above(posixpath.dirname(module.name)) if not self.search_path.is_package(each))
        dotted = module.name[len(root) :].lstrip("/")
        self._memo.consulted.add(top_level_input(name := dotted.partition("/")[0]))
        homes, top = self.search_path.homes(name), ("/" + root).removesuffix("/src")[1:]
        # "0" is the character after "/".
        homes = homes[bisect_left(homes, top) : bisect_left(homes, top + "0")] if top else homes
        self._memo.spend(len(homes))
        others = (self._at(posixpath.join(each, dotted)) for each in homes if each != root)
        return [each for each in others if each and each.path]

    def _imported(self, folder: str, dotted: str, is_test: bool, searches: str) -> Value | None:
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
            found = self._memo.ask(self._top_level, folder, parts[0], is_test, searches)
            if found is None and parts[0].lower() not in self.search_path.settings(folder).get("requires", ()):
                return self._removed_below(self.search_path.roots(folder, parts[0]), parts)
            del parts[0]
        for number, part in enumerate(parts):
            if found is None or found.kind != MODULE:
                break
            package, found = found, self.submodule(found, part) or self.removed(found, part, *parts[number + 1 :])
            found = found if package.is_sure or not found else found._replace(is_sure=False)
        return found

    def submodule(self, package: Value, name: str) -> Value | None:
        self._memo.consulted.add(name)
        found = [(self._at(place), is_sure) for place, is_sure in self._places(package, name)]
        return _first([each if is_sure else each._replace(is_sure=False) for each, is_sure in found if each])

    def removed(self, package: Value, *names: str) -> Value | None:
        """A `MISSING` value for a submodule that the package is known to have had, or else None."""
        interface = self._workspace.interface(package.path) if package.path else None
        if interface and interface.get("hosts"):
            return None
        folders = [posixpath.dirname(place) for place, is_sure in self._places(package, names[0]) if is_sure]
        return self._removed_below(folders, names)

    def _removed_below(self, folders: list[str], names: Sequence[str]) -> Value | None:
        """A namespace package leaves no trace of itself, so the names after the first are tried too."""
        places = (posixpath.join(each, *names[: n + 1]) for n in range(len(names)) for each in folders)
        return next(filter(None, map(self._removed, places)), None)

    def _places(self, package: Value, name: str) -> list[tuple[str, bool]]:
        """Where a submodule would be, each with whether that folder is surely part of the package."""
        places = []
        portion: Value | None = package
        while portion:
            self._memo.consulted.add("/" + portion.name)
            if not portion.path or portion.path.endswith("__init__.py"):
                places.append((posixpath.join(portion.name, name), portion is package or portion.is_sure))
            portion = portion.subject
        folder, _, own = package.name.rpartition("/")
        if package.path and own == posixpath.basename(folder) and not self.search_path.is_project(folder):
            # `billing` is `billing/billing.py` to a script beside it, and the folder to code that is imported.
            self._memo.consulted.update((f"/{folder}/{name}", SEARCH_PATH))
            places += [] if self.search_path.is_package(folder) else [(f"{folder}/{name}", True)]
        return places

    def _removed(self, place: str) -> Value | None:
        path = next((each for each in (f"{place}.py", f"{place}/__init__.py") if self._workspace.former(each)), None)
        return Value(MISSING, path, place) if path else None

    def _at(self, place: str) -> Value | None:
        for path in (f"{place}/__init__.py", f"{place}.py"):
            if self._workspace.interface(path) is not None:
                return Value(MODULE, path, place)
        return (
            Value(MODULE, "", place)
            if self._workspace.has_folder(place) and modules_below(self._workspace, place, 1)
            else None
        )

    def _among(self, roots: list[str], name: str) -> list[Value]:
        return [found for root in dict.fromkeys(roots) if (found := self._at(posixpath.join(root, name)))]

    def _top_level(self, folder: str, name: str, is_test: bool, searches: str) -> Value | None:
        self._memo.consulted.update((top_level_input(name), SEARCH_PATH))
        search_path = self.search_path
        roots = search_path.roots(folder, name)
        pythonpath = search_path.settings(folder).get("pythonpath", [])
        # pytest puts the test's own root first, and then its `pythonpath`.
        found = self._among(roots[:1] + pythonpath + roots[1:] if is_test else roots + pythonpath, name)
        modules = [each for each in found if each.path]
        if len(modules) > 1 and pythonpath and not self._is_first(modules, folder, pythonpath, is_test):
            found = [modules[0]._replace(is_sure=False)]
        for each in above(folder):
            searches += (self._workspace.interface(posixpath.join(each, "conftest.py")) or {}).get("searches", "")
        if searches and (added := self._added(name, searches.split(), _first(found))):
            return added
        if not modules:
            found += self._of_other_projects(folder, name, {each.name for each in found})
        if found:
            return _first(found)
        roots += pythonpath + search_path.installed_roots(folder, name)
        return self._removed_below(roots, [name])

    def _is_first(self, modules: list[Value], folder: str, pythonpath: list[str], is_test: bool) -> bool:
        """Whether the first of these namesakes comes first however the code is run."""
        roots = [posixpath.dirname(each.name) for each in modules]
        if roots[0] == folder or set(roots).isdisjoint(pythonpath):
            return True
        # pytest also puts the folder of each `conftest.py` in front.
        self._memo.consulted.update("/" + posixpath.join(each, "conftest") for each in roots[1:])
        has_conftest = any(self.search_path.has_file(each, "conftest.py") for each in roots[1:])
        return is_test and roots[0] in pythonpath and not has_conftest

    def _added(self, name: str, words: list[str], usual: Value | None) -> Value | None:
        """The module in a folder that code adds to `sys.path` with these words. Only running it would prove which."""
        by_folder: dict[str, list[Value]] = self._memo.ask(self._by_folder_name, name)
        named = [each for word in set(words) for each in by_folder.get(word, ())[:3] if each != usual]
        has_namesake = len(by_folder) > 1 or any(each != [usual] for each in by_folder.values())
        found = named[0] if len(named) == 1 else usual if has_namesake else None
        return found and found._replace(is_sure=False)

    def _by_folder_name(self, name: str) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for each in self._among(self.search_path.homes(name), name):
            if each.path:
                found.setdefault(posixpath.basename(posixpath.dirname(each.name)).lower(), []).append(each)
        return found

    def _of_other_projects(self, folder: str, name: str, known: set[str]) -> list[Value]:
        """The module in the repository's other projects. Unless one is declared, a release of it may be meant."""
        offers = [each for each in self._memo.ask(self._offers, name) if each[1].name not in known]
        self._memo.spend(len(offers))
        found = [module for project, module in offers if self.search_path.is_installed(project, folder)]
        found = found or [module._replace(is_sure=False) for _, module in offers]
        return found if sum(bool(each.path) for each in found) < 2 else []

    def _offers(self, name: str) -> list[tuple[str, Value]]:
        """Each project that has a top-level module of this name, with that module."""
        modules = self._among(self.search_path.homes(name), name)
        offers = ((self.search_path.project_of(posixpath.dirname(each.name)), each) for each in modules)
        return [(project, module) for project, module in offers if project is not None]


def _first(found: list[Value]) -> Value | None:
    """As Python chooses: the first module or regular package, or else one namespace package of all the folders."""
    if len(found) < 2:
        return found[0] if found else None
    joined = reduce(lambda rest, each: each._replace(subject=rest), reversed(found))
    return next((each for each in found if each.path), joined)
