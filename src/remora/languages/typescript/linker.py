"""The `Linking` of TypeScript and JavaScript: what the package `linking` resolves, in the terms of the seam."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from remora.base import fqns
from remora.languages.seam import EVERYTHING, BrokenUse, Interface, Linked, Linker, Parsed, Workspace
from remora.languages.typescript.linking import missing
from remora.languages.typescript.linking.inputs import Inputs, augment_input, changed_inputs, starred
from remora.languages.typescript.linking.resolver import Resolver, Value
from remora.languages.typescript.linking.specifiers import locate
from remora.languages.typescript.linking.unread import could_supply

__all__ = ["NO_REFERENCES", "could_supply", "start"]

NO_REFERENCES = '{"is_open":true,"is_broken":true}\n{}'


def start(workspace: Workspace, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]) -> Linker:
    return _Linker(workspace, before)


class _Linker:
    def __init__(self, workspace: Workspace, before: Mapping[str, Interface | None]) -> None:
        self._workspace, self._before = workspace, before
        self._resolver = Resolver(Inputs(workspace))

    def changes(self) -> dict[str, set[str]]:
        return changed_inputs(self._workspace, self._before)

    def link(self, path: str, used: dict[str, Any], lost_names: Collection[str]) -> Linked:
        resolver = self._resolver
        resolver.start_file()
        links: dict[str, dict[str, str]] = {}
        broken: list[BrokenUse] = []
        for chain, sites in used.get("chains", ()):
            if value := resolver.value(path, chain):
                for kind, scope, _, _ in sites:
                    for target, how in self._targets(value, kind):
                        if target != fqns.join(path, scope) or how == "c":
                            sources = links.setdefault(target, {})
                            sources[scope] = "".join(sorted({*sources.get(scope, ""), how}))
            elif any(site[-1] for site in sites) and (lack := missing.find(resolver, self._before, path, chain)):
                broken += [lack.used(path, scope, line, kind) for kind, scope, line, checked in sites if checked]
        broken.sort(key=lambda each: (each.line, each.target))
        return Linked(links, broken, self._passed_on(path) | resolver.inputs.consulted)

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

    def _passed_on(self, path: str) -> set[str]:
        """The inputs by which others find this file: as a barrel, or as one that adds names to a module."""
        interface, inputs = self._workspace.interface(path) or {}, self._resolver.inputs
        found = set(map(augment_input, interface.get("augments", ())))
        for specifier in interface.get("stars", ()):
            _, consulted = inputs.apart(partial(locate, inputs, path, specifier))
            found.update(map(starred, consulted))
        return found
