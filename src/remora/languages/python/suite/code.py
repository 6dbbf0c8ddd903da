"""The project's Python as it is stored, each part read once and only if it is needed."""

from collections.abc import Callable
from functools import cache
from typing import Any

from remora.base import fqns
from remora.languages.python.linking.lineage import Ancestor
from remora.languages.python.linking.memo import OverBudgetError
from remora.languages.python.linking.model import CLASS, MISSING, Value
from remora.languages.python.linking.resolver import Resolver
from remora.languages.python.suite import bodies, usage
from remora.languages.python.suite.bodies import Body
from remora.languages.seam import Interface, Stored


class Code:
    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._resolver = Resolver(stored.workspace, ())
        self.source = cache(stored.source)
        self.body = cache(lambda path: bodies.read(self.source(path)))
        self.usage = cache(lambda path: usage.read(self.source(path)))
        self.below = cache(lambda folder: [each for each in stored.workspace.below(folder) if each.endswith(".py")])
        self.linked_to = cache(lambda fqn: [(source, kinds) for _, source, kinds in stored.incoming([fqn])])
        self.order = cache(self._order)
        self.family = cache(self._family)

    def has(self, path: str) -> bool:
        return self.stored.workspace.interface(path) is not None

    def interface(self, path: str) -> Interface:
        return self.stored.workspace.interface(path) or {}

    def is_class(self, fqn: str) -> bool:
        path, scope = fqns.split(fqn)
        return scope in self.interface(path).get("classes", ())

    def definition(self, fqn: str) -> Body | None:
        """None for one that stands in a function."""
        path, scope = fqns.split(fqn)
        return self.body(path).scopes.get(scope)

    def value(self, path: str, chain: str) -> Value | None:
        return self._resolved(self._resolver.value, path, chain)

    def follow(self, value: Value | None, step: str) -> Value | None:
        """As in a chain, but a property that the step leads to stays the property."""
        value = self._resolved(self._resolver.read, value)
        return value and self._resolved(self._resolver.step, value, step)

    def starred(self, path: str, seen: tuple[str, ...] = ()) -> list[str]:
        """The files that this one imports * from, at any remove."""
        found: list[str] = []
        for chain in self.interface(path).get("stars", ()):
            module = self.value(path, chain)
            if module and module.path and module.path not in (*seen, *found, path):
                found += [module.path, *self.starred(module.path, (*seen, *found, path))]
        return found

    def importers(self, fqn: str) -> set[str]:
        return {fqns.path_of(source) for source, kinds in self.linked_to(fqn) if "i" in kinds}

    def _order(self, fqn: str) -> list[Ancestor]:
        """A class's method resolution order."""
        lineage: Any = self._resolved(self._resolver.lineage, Value(CLASS, *fqns.split(fqn)))
        return lineage.order if lineage else []

    def _family(self, fqn: str) -> list[str]:
        """A class, and its subclasses at any depth."""
        found, frontier = [fqn], {fqn}
        while frontier := self.stored.workspace.subclasses(frontier).difference(found):
            found += sorted(frontier)
        return list(filter(self.is_class, found))

    def _resolved(self, ask: Callable[..., Any], *question: object) -> Value | None:
        self._resolver.memo.start_file()
        try:
            found: Value | None = ask(*question)
        except (OverBudgetError, RecursionError):
            return None
        return None if isinstance(found, Value) and found.kind == MISSING else found


def fqn_of(ancestor: Ancestor) -> str:
    return fqns.join(ancestor.path, ancestor.name)
