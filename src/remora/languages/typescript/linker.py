"""The `Linking` of TypeScript and JavaScript: what the package `linking` resolves, in the terms of the seam."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from remora.base import fqns
from remora.languages.moved_imports import MovedImports
from remora.languages.seam import EVERYTHING, BrokenUse, Interface, Linked, Linker, Parsed, Workspace
from remora.languages.typescript.linking import missing, packages, paths, stranded
from remora.languages.typescript.linking.chains import CALL, MODULE, REQUIRED, VALUE
from remora.languages.typescript.linking.inputs import Inputs, augment_input, changed_inputs, starred
from remora.languages.typescript.linking.resolver import Resolver, Value
from remora.languages.typescript.linking.specifiers import locate
from remora.languages.typescript.linking.unread import could_supply

__all__ = ["NO_REFERENCES", "could_supply", "start"]

NO_REFERENCES = '{"is_open":true,"is_broken":true}\n{}'


def start(workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> Linker:
    return _Linker(workspace, before, MovedImports(workspace, before, old_code))


def _repeats(used: dict[str, Any]) -> dict[int, list[list[Any]]]:
    found: dict[int, list[list[Any]]] = {}
    for number, *use in used.get("repeats", ()):
        found.setdefault(number, []).append(use)
    return found


class _Linker:
    def __init__(self, workspace: Workspace, before: Mapping[str, Interface | None], moved: MovedImports) -> None:
        self._workspace, self._before, self._moved = workspace, before, moved
        self._resolver = Resolver(Inputs(workspace))

    def changes(self) -> dict[str, set[str]]:
        return changed_inputs(self._workspace, self._before)

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        resolver = self._resolver
        resolver.start_file(len(used.get("chains", ())))
        links: dict[str, dict[str, str]] = {}
        broken: list[BrokenUse] = []
        unresolved: dict[str, dict[str, list[int]]] = used.get("unresolved", {})
        repeats = _repeats(used)
        for number, (chain, sites) in enumerate(used.get("chains", ())):
            value = resolver.value(path, chain)
            calls = [(scope, line) for kind, scope, line, _ in sites if kind in "cn"]
            if calls and (name := self._unresolved_name(path, chain, value)):
                calls += [(scope, line) for kind, scope, line in repeats.get(number, ()) if kind in "cn"]
                for scope, line in calls:
                    unresolved.setdefault(name, {}).setdefault(scope, []).append(line)
            if value:
                for kind, scope, _, _ in sites:
                    for target, how in self._targets(value, kind):
                        if target != fqns.join(path, scope) or how == "c":
                            sources = links.setdefault(target, {})
                            sources[scope] = "".join(sorted({*sources.get(scope, ""), how}))
            elif any(site[-1] for site in sites) and (lack := missing.find(resolver, self._before, path, chain)):
                broken += [lack.used(path, scope, line, kind) for kind, scope, line, checked in sites if checked]
            elif len(chain) == 1 and chain[0][0] in (MODULE, REQUIRED):
                broken += stranded.find(resolver, self._moved, path, chain[0][1:], sites, lost_names)
        broken.sort(key=lambda each: (each.line, each.target))
        return Linked(
            links, broken, self._passed_on(path) | resolver.inputs.consulted, unresolved, resolver.is_cut_short
        )

    def edited_part(self, before: dict[str, Any], used: dict[str, Any]) -> None:
        return None

    def lines(self, path: str, used: dict[str, Any], target: str) -> Iterator[tuple[str, int, str]]:
        self._resolver.start_file(len(used.get("chains", ())))
        repeats = _repeats(used)
        for number, (chain, sites) in enumerate(used.get("chains", ())):
            if value := self._resolver.value(path, chain):
                for kind, scope, line, *_ in sites + repeats.get(number, []):
                    yield from ((scope, line, how) for fqn, how in self._targets(value, kind) if fqn == target)

    def may_change_doubts(self, doubts: str, words: set[str]) -> bool:
        return EVERYTHING in words or doubts in words

    def is_doubted(self, doubts: str) -> bool:
        """Whether some file may add the missing name, which is all that the doubts are, to another module."""
        return bool(doubts and self._workspace.readers({augment_input(doubts): {EVERYTHING}}))

    def close(self) -> None:
        pass

    def _targets(self, start: Value, kind: str) -> Iterator[tuple[str, str]]:
        """The fqns that a use of this kind links to, each with the kind of its link."""
        if start.is_module and kind == "i":
            yield start.path, "i"
        value = self._resolver.whole(start)
        if value and kind == "n":
            # `super(...)` is the one use of this kind whose value is an instance.
            constructor = self._resolver.member(value._replace(is_instance=True), ".constructor")
            yield from self._targets(constructor, "c") if constructor else ()
        if value and value.scope:
            is_call = kind in "cn" and not self._resolver.thing(value).get("is_getter")
            yield fqns.join(value.path, value.scope), "c" if is_call else "u" if kind in "cn" else kind

    def _unresolved_name(self, path: str, chain: Sequence[str], value: Value | None) -> str | None:
        """The name that a call of this chain spells, unless it is known to go to a definition or to a library."""
        if (whole := self._resolver.whole(value)) and (whole.scope or whole.is_instance):
            return None
        root, *steps = chain
        if root[0] in (MODULE, REQUIRED) and not self._resolver.locate(path, root[1:]).path:
            # What a library's function returns may be the project's own, as with `useContext(Cart).total()`.
            if CALL not in steps and self._is_library(path, root[1:]):
                return None
            if steps in ([], [".default"]):
                return paths.stem(root[1:]).rpartition("/")[2]
        return steps[-1][1:] if steps and steps[-1][0] == VALUE else None

    def _is_library(self, path: str, specifier: str) -> bool:
        return specifier.startswith("node:") or packages.may_be_installed(self._resolver.inputs, specifier, path)

    def _passed_on(self, path: str) -> set[str]:
        """The inputs by which others find this file: as a barrel, or as one that adds names to a module."""
        interface, inputs = self._workspace.interface(path) or {}, self._resolver.inputs
        found = set(map(augment_input, interface.get("augments", ())))
        for specifier in interface.get("stars", ()):
            _, consulted = inputs.apart(partial(locate, inputs, path, specifier))
            found.update(map(starred, consulted))
        return found
