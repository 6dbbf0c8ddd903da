"""What is learned of a file while its tree is walked.

A name can be used above its declaration, so values are kept as functions and worked out once the walk is over.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from tree_sitter import Node

from remora.languages.trees.dialect import Parsed
from remora.languages.typescript.linking.chains import ANONYMOUS, DEFINITION, Chain

Lazy = Callable[[], Chain | None]
_MAX_DEPTH = 40


def unknown() -> None:
    """The `Lazy` of a value of which nothing is known."""


@dataclass(slots=True, eq=False)
class Slot:
    """A variable, a member or a function's result."""

    declared: Chain | None = None
    """The definition that it is declared as, which settles it."""
    annotation: Lazy = unknown
    values: list[Lazy] = field(default_factory=list)
    """All that is assigned to it. They count only if they agree."""


Slots = defaultdict[str, Slot]


def slots() -> Slots:
    return defaultdict(Slot)


@dataclass(slots=True, eq=False)
class Thing:
    """A definition, an object or an object's type."""

    members: Slots = field(default_factory=slots)
    instance: Slots = field(default_factory=slots)
    bases: list[Lazy] = field(default_factory=list)
    returns: Lazy = unknown
    alias: Lazy = unknown
    is_getter: bool = False


class Scope:
    """A lexical scope. Its names are member steps, since a value and a type may share a name."""

    __slots__ = ("exports", "function", "names", "outer", "result")

    def __init__(self, outer: "Scope | None", *, is_function: bool = False) -> None:
        self.outer = outer
        self.names = slots()
        self.function: Scope = self if is_function or outer is None else outer.function
        """Where `var` declares."""
        self.result: Slot | None = None
        self.exports: Slots | None = None
        """Where `export` puts a name, in a module or a namespace."""

    def find(self, name: str) -> Slot | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.outer
        return scope.names[name] if scope else None


class Site(NamedTuple):
    """Where a node stands."""

    scope: Scope
    agent: str
    """The scope, as in an fqn, of the agent that holds it."""
    is_in_try: bool = False

    def inner(self, *, is_function: bool = False) -> "Site":
        return Site(Scope(self.scope, is_function=is_function), self.agent, self.is_in_try)


class Use(NamedTuple):
    node: Node
    site: Site
    kind: str
    """c(all), n(ew), b(ase), i(mport) or u(se)."""
    value: Lazy | None = None
    """What is used, if that is not simply the node."""


class File:
    def __init__(self, parsed: Parsed) -> None:
        self.data = parsed.data
        self.roots = {each.node.id: DEFINITION + each.scope for each in parsed.definitions}
        """By the id of a thing's node."""
        self.named = {name.id: DEFINITION + each.scope for each in parsed.definitions for name in each.names}
        """The same for a definition, by the ids of the nodes that name it."""
        self.things = {root: Thing() for root in self.roots.values()}
        self.uses: list[Use] = []
        self.exports = slots()
        self.whole = Slot()
        self.stars: list[str] = []
        self.augments: set[str] = set()
        self.is_open = self.is_commonjs = False
        self.tested: set[str] = set()
        """What the file asks the presence of: `lib.extra` for `if (lib.extra)`, and `extra` for `"extra" in lib`."""
        self._known: dict[Slot | int, Chain | None] = {}
        self._depth = 0
        self._numbers = count()

    def text(self, node: Node) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace")

    def short_text(self, node: Node) -> str:
        """Its end, since each link of a long chain of calls holds all the earlier ones."""
        return self.data[max(node.start_byte, node.end_byte - 100) : node.end_byte].decode(errors="replace")

    def name(self, node: Node) -> str:
        """A name or a specifier, without any quotes."""
        return self.text(node)[1:-1] if node.type in ("string", "template_string") else self.text(node)

    def anonymous(self) -> Chain:
        """The root of a new thing that is no definition."""
        root = f"{ANONYMOUS}{next(self._numbers)}"
        self.things[root] = Thing()
        return (root,)

    def thing(self, node: Node) -> tuple[Chain, Thing]:
        if node.id not in self.roots:
            (self.roots[node.id],) = self.anonymous()
        return (self.roots[node.id],), self.things[self.roots[node.id]]

    def once(self, key: Slot | int, work_out: Lazy) -> Chain | None:
        """The value of a slot or of a node's id. One that depends on itself, or lies too deep, is unknown."""
        if key not in self._known and self._depth < _MAX_DEPTH:
            self._known[key] = None
            self._depth += 1
            self._known[key] = work_out()
            self._depth -= 1
        return self._known.get(key)

    def value(self, slot: Slot | None) -> Chain | None:
        if slot is None:
            return None
        return slot.declared or self.once(slot, lambda: slot.annotation() or _agreed(slot.values))


def _agreed(values: list[Lazy]) -> Chain | None:
    found = {value() for value in values}
    return found.pop() if len(found) == 1 else None
