"""Python's `Linking`: what the package `linking` resolves, in the terms of the seam."""

import json
import os
import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from remora.base import fqns
from remora.languages.python.linking import uses
from remora.languages.python.linking.changes import HIERARCHY, changed_inputs, patch_input, place_of
from remora.languages.python.linking.messages import message
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.linking.uses import Failure
from remora.languages.seam import EVERYTHING, BrokenUse, Interface, Linked, Linker, Parsed, Workspace

NO_REFERENCES = '{"open":true}\n{}'
_COMPILED = (".so", ".pyd", ".pyi", ".pyx")


def start(workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> Linker:
    return _Linker(workspace, before, old_code)


class _Linker:
    def __init__(
        self, workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]
    ) -> None:
        self._workspace, self._before, self._old = workspace, before, old_code
        self._resolver = Resolver(workspace)

    def changes(self) -> dict[str, set[str]]:
        return changed_inputs(self._workspace, self._before)

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        old_path = self._old[path].file_path if path in self._old else path
        once_bound = {*lost_names, *(self._before.get(old_path) or {}).get("names", ())}
        links, failures, consulted, unresolved = uses.link(self._resolver, path, used, once_bound)
        if path.endswith(".ipynb"):
            # Cells run in any order, and `%run` or `%store` may bind any name.
            failures = [each for each in failures if each[3].kind != "name"]
        failures.sort(key=lambda each: (each[1], each[2], each[3].target))
        return Linked(links, [self._described(path, *each) for each in failures], consulted, unresolved)

    def may_change_doubts(self, doubts: str, words: set[str]) -> bool:
        if EVERYTHING in words or HIERARCHY in words:
            return True
        names, lookups = json.loads(doubts)
        return not words.isdisjoint(names + [name.lstrip("^") for _, name in lookups])

    def is_doubted(self, doubts: str) -> bool:
        """Whether some file patches in one of the doubts' names, or a subclass overrides one of their lookups."""
        names, lookups = json.loads(doubts)
        patchers = self._workspace.readers({patch_input(name): {EVERYTHING} for name in names})
        return bool(patchers) or any(self._is_overridden(*each) for each in lookups)

    def close(self) -> None:
        self._resolver.memo.forget()

    def _is_overridden(self, owner: str, member: str) -> bool:
        seen, frontier = {owner}, {owner}
        while frontier:
            frontier = self._workspace.subclasses(frontier) - seen
            try:
                if any(uses.is_overridden(self._resolver, owner, member, each) for each in frontier):
                    return True
            except RecursionError:
                return True
            seen |= frontier
        return False

    def _described(self, path: str, scope: str, line: int, how: str, failure: Failure) -> BrokenUse:
        wrong, user = failure.mismatch, scope or path.rpartition("/")[2]
        missing = f"{failure.name} module" if failure.kind == "module" else failure.name
        *enclosing, _ = fqns.names_of(failure.target) or [""]
        owner = enclosing[-1] if enclosing else place_of(fqns.path_of(failure.target)).rpartition("/")[2]
        return BrokenUse(
            scope=scope,
            line=line,
            target=failure.target,
            name=failure.name,
            has_wrong_arguments=wrong is not None,
            detail=f"{wrong.kind} {wrong.names}" if wrong else missing,
            once_worked=self._once_worked(failure),
            message=message(user, how, failure, once_worked=False),
            message_if_once_worked=message(user, how, failure, once_worked=True),
            doubts=json.dumps([[failure.name, "*" + owner], failure.overridable]),
            former_id=failure.former_id,
            place=failure.place,
        )

    def _once_worked(self, failure: Failure) -> bool:
        """Whether the target is known to have had what it now lacks, or to have lacked what it now needs."""
        if failure.mismatch is None:
            old_names = (self._before.get(fqns.path_of(failure.target)) or {}).get("names", ())
            return failure.kind != "export" or failure.former_id is not None or failure.name in old_names
        old = self._old.get(failure.target)
        if old is None or not old.signature or old.node_type == "class":
            return False
        parameters = json.loads(old.signature).get("params", [])
        if failure.mismatch.kind == "missing":
            return not any(name in failure.mismatch.names and not has_default for name, _, has_default in parameters)
        named = {name for name, kind, _ in parameters if kind in ("any", "kw")}
        return failure.mismatch.kind == "unknown" and named.issuperset(failure.mismatch.names)


def could_supply(root: str, place: str, user: str, successor: str | None) -> bool:
    return _has_unread_module(root, place) or bool(successor and _is_still_found(root, place, user, successor))


def _is_still_found(root: str, place: str, user: str, successor: str) -> bool:
    """Whether a top-level module has moved, under its name, to a folder that the file `user` may import from."""
    from remora.languages.python.search_path import may_search

    old_folder, old_name = posixpath.split(place)
    folder, name = posixpath.split(place_of(successor))
    is_top_level = not os.path.exists(os.path.join(root, old_folder.lstrip("/"), "__init__.py"))
    return is_top_level and name == old_name and may_search(Path(root), user, folder or ".")


def _has_unread_module(root: str, place: str) -> bool:
    """Whether the disk holds a module here that Remora does not read, or a compiled form of the module above."""
    place = os.path.join(root, place.lstrip("/"))
    folder, name = os.path.split(place)
    above, module = os.path.split(folder)
    return (
        _has_file(folder, name, (".py", *_COMPILED))
        or _has_file(folder, "__init__", _COMPILED)
        or _has_file(above, module, _COMPILED)
        or any(names for each, _, names in os.walk(place) if not each.endswith("__pycache__"))
    )


def _has_file(folder: str, stem: str, suffixes: tuple[str, ...]) -> bool:
    try:
        return any(name.startswith(stem + ".") and name.endswith(suffixes) for name in os.listdir(folder))
    except OSError:
        return False
