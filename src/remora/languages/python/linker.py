"""Python's `Linking`: what the package `linking` resolves, in the terms of the seam."""

import json
import os
import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from remora.base import fqns
from remora.base.regular_files import read_or_empty
from remora.languages.moved_imports import MovedImports
from remora.languages.python.linking import edited, stranded, uses
from remora.languages.python.linking.changes import HIERARCHY, changed_inputs, patch_input, place_of
from remora.languages.python.linking.lost_locals import LostLocals
from remora.languages.python.linking.memo import OverBudgetError
from remora.languages.python.linking.messages import message
from remora.languages.python.linking.model import CLASS, FUNCTION
from remora.languages.python.linking.overrides import Overrides
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.linking.search_path import above
from remora.languages.python.linking.uses import Failure
from remora.languages.seam import EVERYTHING, BrokenUse, Interface, Linked, Linker, Parsed, Workspace

NO_REFERENCES = '{"open":true}\n{}'
_COMPILED = (".so", ".pyd", ".pyx")


def start(workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> Linker:
    return _Linker(workspace, before, old_code)


class _Linker:
    def __init__(
        self, workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]
    ) -> None:
        self._workspace, self._before, self._old = workspace, before, old_code
        self._resolver = Resolver(workspace, before)
        self._overrides = Overrides(self._resolver)
        self._moved, self._lost_locals = MovedImports(workspace, before, old_code), LostLocals(before, old_code)

    def changes(self) -> dict[str, set[str]]:
        return changed_inputs(self._workspace, self._before)

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        old_path = self._old[path].file_path if path in self._old else path
        once_bound = {*lost_names, *(self._before.get(old_path) or {}).get("names", ())}
        if path in self._before:
            once_bound |= self._lost_locals.of_file(path, self._workspace.interface(path) or {}, used)
        links, failures, consulted, unresolved, is_cut_short = uses.link(self._resolver, path, used, once_bound)
        failures += stranded.failures(self._resolver, self._moved, path, used, lost_names)
        if path.endswith(".ipynb"):
            # Cells run in any order, and `%run` or `%store` may bind any name.
            failures = [each for each in failures if each[3].kind != "name"]
        failures.sort(key=lambda each: (each[1], each[2], each[3].target))
        imported = (
            {chain[1:].partition(" ")[0].partition(".")[0] for chain in used["uses"] if chain[0] == "@"}
            if failures
            else ()
        )
        broken = []
        for scope, line, how, failure in failures:
            is_own = failure.kind in ("name", "stranded", "unbound")
            namespace = "" if is_own else self._guessed_root(path, imported, fqns.path_of(failure.target))
            if not (namespace and self._may_be_library(path, used, namespace, failure)):
                broken.append(self._described(path, scope, line, how, failure, namespace))
        return Linked(links, broken, consulted, unresolved, is_cut_short)

    def edited_part(self, before: dict[str, Any], used: dict[str, Any]) -> tuple[set[str], dict[str, Any]] | None:
        scopes = edited.scopes(before, used)
        return None if scopes is None else (scopes, edited.narrowed(used, scopes))

    def lines(self, path: str, used: dict[str, Any], target: str) -> list[tuple[str, int, str]]:
        found: list[tuple[str, int, str]] = []
        uses.link(self._resolver, path, used, (), {target: found})
        return found

    def _guessed_root(self, path: str, imported: Collection[str], target: str) -> str:
        """The folder in which the file found the target by an absolute import, if that may be a namespace package.

        The import would then name a library, as `import jinja2` does in `acme/jinja2/pages.py`.
        """
        search_path = self._resolver.modules.search_path
        for root in above(posixpath.dirname(path)):
            name = place_of(target).removeprefix(root + "/").partition("/")[0]
            if root and target.startswith(root + "/") and name in imported and not search_path.is_package(root):
                return "" if search_path.is_declared(root) or name == posixpath.basename(root) else root
        return ""

    def _may_be_library(self, path: str, used: dict[str, Any], namespace: str, failure: Failure) -> bool:
        search_path, target = self._resolver.modules.search_path, fqns.path_of(failure.target)
        name = place_of(target).removeprefix(namespace + "/").partition("/")[0]
        folder = f"{namespace}/{name}/"
        if failure.kind == "export" and not self._once_worked(failure):
            is_required = name.lower() in search_path.settings(namespace).get("requires", ())
            if is_required or search_path.is_inside_sources(namespace):
                return True
            is_unproven = target.startswith(folder)
        else:
            # A package that wraps a library often offers the library's names, with other parameters.
            is_unproven = failure.kind == "arguments" and path.startswith(folder) and target == folder + "__init__.py"
        return is_unproven and not self._imports_from_submodule(path, used, name)

    def _imports_from_submodule(self, path: str, used: dict[str, Any], package: str) -> bool:
        """Whether the file finds a definition by `from package.module import`, as it hardly would by accident."""
        self._resolver.memo.start_chain()
        with suppress(OverBudgetError, RecursionError):
            found = (self._resolver.value(path, chain) for chain in used["uses"] if chain.startswith(f"@{package}."))
            return any(each and each.kind in (CLASS, FUNCTION) for each in found)
        return False

    def may_change_doubts(self, doubts: str, words: set[str]) -> bool:
        if EVERYTHING in words or HIERARCHY in words:
            return True
        names, lookups, *_ = json.loads(doubts)
        return not words.isdisjoint(names + [name.lstrip("^") for _, name in lookups])

    def is_doubted(self, doubts: str) -> bool:
        """Whether a file patches in one of the names or imports the folder, or a subclass overrides a lookup."""
        names, lookups, *folders = json.loads(doubts)
        inputs = [*map(patch_input, names), *("/" + each for each in folders)]
        if self._workspace.readers({each: {EVERYTHING} for each in inputs}):
            return True
        return any(self._overrides.has_any(*each) for each in lookups)

    def close(self) -> None:
        self._resolver.memo.forget()

    def _described(self, path: str, scope: str, line: int, how: str, failure: Failure, namespace: str) -> BrokenUse:
        wrong, user = failure.mismatch, scope or path.rpartition("/")[2]
        missing = f"{failure.name} module" if failure.kind == "module" else failure.name
        *enclosing, _ = fqns.names_of(failure.target) or [""]
        owner = enclosing[-1] if enclosing else place_of(fqns.path_of(failure.target)).rpartition("/")[2]
        patches = [] if failure.kind == "unbound" else [failure.name.rpartition(".")[2], "*" + owner]
        if failure.kind == "member":
            patches += [mark + each for each in failure.classes for mark in "+*"]
        elif failure.place:
            patches.append("/" + posixpath.basename(posixpath.dirname(failure.place)))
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
            doubts=json.dumps([patches, failure.overridable, *([namespace] if namespace else [])]),
            former_id=failure.former_id,
            place=failure.place,
        )

    def _once_worked(self, failure: Failure) -> bool:
        """Whether the target is known to have had what it now lacks, or to have lacked what it now needs."""
        if failure.kind == "unbound":
            return False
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
    # A stub without a module stands for a compiled one, unless the module is known to live on elsewhere.
    suffixes = (".py", *_COMPILED) if successor else (".py", ".pyi", *_COMPILED)
    return _has_unread_module(root, place, suffixes) or bool(
        successor and _is_still_found(root, place, user, successor)
    )


def _is_still_found(root: str, place: str, user: str, successor: str) -> bool:
    """Whether a top-level module has moved under its name, and the file `user` may have changed `sys.path` for it."""
    old_folder, old_name = posixpath.split(place)
    is_top_level = not os.path.exists(os.path.join(root, old_folder.lstrip("/"), "__init__.py"))
    if not is_top_level or posixpath.basename(place_of(successor)) != old_name:
        return False
    code = (user, *(posixpath.join(each, "conftest.py") for each in above(posixpath.dirname(user))))
    return any(b"sys.path" in read_or_empty(Path(root, path)) for path in code)


def _has_unread_module(root: str, place: str, suffixes: tuple[str, ...]) -> bool:
    """Whether the disk holds a module here that Remora does not read, or a compiled form of the module above."""
    place = os.path.join(root, place.lstrip("/"))
    folder, name = os.path.split(place)
    return (
        _has_file(folder, name, suffixes)
        or _has_file(folder, "__init__", _COMPILED)
        or _has_file(*os.path.split(folder), _COMPILED)
        or any(
            ".pyi" in suffixes or not name.endswith(".pyi")
            for each, _, names in os.walk(place)
            if not each.endswith("__pycache__")
            for name in names
        )
    )


def _has_file(folder: str, stem: str, suffixes: tuple[str, ...]) -> bool:
    try:
        return any(name.startswith(stem + ".") and name.endswith(suffixes) for name in os.listdir(folder))
    except OSError:
        return False
