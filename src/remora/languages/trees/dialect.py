"""What a language tells the shared reader: its grammar, and how its tree becomes definitions and tokens.

Its query marks a definition's node as `@class`, `@function`, `@method` or `@variable`, and within it `@name`, `@body`,
`@owner` (the type that a method is declared outside of) and `@self` (the name of its receiver). `@scope` with a `@name`
qualifies the definitions inside it and is none itself. `@call` marks the name of what is called. `(#set! kind "word")`
gives the language's own word.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from remora.base.nodes import CSTNode
from remora.languages.trees.grammar import Grammar

Parts = Iterable[Node | str | bytes]
"""Finished tokens, and nodes to go into. Bytes are the text of the nodes after them, if those are of another tree."""
Shape = Callable[[Node, bytes], Parts]
"""What stands for a node among the tokens. It also gets the text that the node's offsets refer to."""


@dataclass(slots=True, eq=False)
class Definition:
    role: str
    """`class`, `function`, `method`, `variable` or `scope`."""
    kind: str
    name: str
    node: Node
    """What the query marked."""
    parts: list[Node]
    """The neighbouring nodes that make it up, with its attributes, its overloads and any statement that binds it."""
    body: Node | None = None
    names: list[Node] = field(default_factory=list)
    """Where its header spells its name or its owner's. A rename must not change its hash."""
    owners: list[str] = field(default_factory=list)
    """The names between what encloses it and its own."""
    receiver: str = ""
    context: str = ""
    """What tells it from a namesake and lies outside its own source, and so outside its hash. A scope passes it on."""
    implied: Sequence[Node | str] = ()
    """What lies outside its source and yet decides its value, so that its hash covers it."""
    scope: str = ""
    """The part of its fqn after `::`, which the reader fills in."""
    owner: str = ""
    """The name of the type that it is a member of. The reader fills this in too."""


class Repair(NamedTuple):
    """A valid construct that the grammar trips on, and something of the same length that it accepts."""

    pattern: re.Pattern[bytes]
    """Its first group is what is replaced."""
    filler: bytes
    """The replacement, which is padded with its last byte. Text that gives way to spaces still counts for the hash."""
    only_at_errors: bool = False
    """For a pattern that also matches what the grammar accepts: a match inside a node with no error is left alone."""


def repair(pattern: str, filler: str, *, only_at_errors: bool = False) -> Repair:
    return Repair(re.compile(pattern.encode()), filler.encode(), only_at_errors)


class Parsed(NamedTuple):
    """A file that is not broken."""

    file: CSTNode
    data: bytes
    root: Node
    definitions: list[Definition]
    """Classes, functions and methods, in source order."""
    calls: list[Node]


@dataclass(frozen=True, eq=False)
class Dialect:
    grammar: Grammar
    shapes: Mapping[str, Shape]
    """By the type of a named node. Any other gives its children, or as a leaf its text. Comments give nothing."""
    wrappers: Sequence[str] = ()
    """Texts that make a file of a member's source. `OWNER` stands for its class, and `SOURCE`, on line 2, for it."""
    has_groups: bool = False
    """Whether one source can be a definition in one wrapper and a variable in another, as Go's `A = b` can."""
    prefixes: frozenset[str] = frozenset()
    """The types of nodes that belong to the definition after them, such as attributes."""
    namespaces: frozenset[str] = frozenset()
    """The kinds of class whose functions are no methods."""
    own_methods: Sequence[Sequence[str]] = ()
    """The tokens that stand before a method's name where it calls itself, such as `("this", ".")`."""
    has_namesake_fields: bool = False
    """Whether a field may have a method's name, so that only a call is a use of the method."""
    hides_owner: bool = False
    """Whether a member's hash leaves out the name of its type, so that renaming the type keeps it."""
    repairs: Sequence[Repair] = ()
    refine: Callable[[list[Definition], bytes], list[Definition]] | None = None
    """Finishes what a query cannot express."""
    refine_calls: Callable[[list[Node], bytes], list[Node]] | None = None
    """The same for the nodes marked `@call`. It returns names."""
    references: Callable[[Parsed], str] | None = None
    """Gives `CSTNode.references`, for a language with a linker. Otherwise only the names that are called are kept."""


def text_of(node: Node, data: bytes) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="replace")
