"""A definition's own code as a normalised stream of tokens, and the shapes from which a dialect chooses.

The stream is the tree's leaves in order, less what a formatter may change. Parentheses that only group are dropped, and
each operator's operands are enclosed in `OPEN` and `CLOSE` instead, so that grouping counts and its spelling does not.
Its forms:

    name   an identifier or a number      %word   a keyword      "text   a string      $   the definition's own name

The walk is a loop over a stack, since valid code nests deeper than Python recurses.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from hashlib import sha256

from tree_sitter import Node

from remora.base.nodes import SourceError
from remora.languages.trees.dialect import Dialect, text_of
from remora.languages.trees.limits import MAX_DEPTH, check_time

OPEN, CLOSE, END, OWN_NAME, KEYWORD = "⟨", "⟩", ";", "$", "%"
OWNER_NAME = "$$"
SEMICOLON = ";;"
"""One that separates, as in the header of a `for`. The walk drops all others."""
_LONGEST = 80
_UNSTORABLE = re.compile("[\0\x1b\x1f]")
_CLOSERS = frozenset(")]}>")
_UP = object()


def walk(
    parts: Sequence[Node], dialect: Dialect, data: bytes, left_out: Container[int], body: Node | None = None
) -> tuple[list[str], int]:
    """The tokens of these nodes, less the nodes with the ids in `left_out`, and how many come before `body`."""
    tokens: list[str] = []
    check_time()
    stack: list[object] = [item for part in reversed(parts) for item in (END, part)]
    emit, pop, shapes = tokens.append, stack.pop, dialect.shapes_by_id
    body_id, header, depth = body.id if body else None, 0, 0
    while stack:
        node = pop()
        if type(node) is Node:
            if node.is_extra or (number := node.id) in left_out:
                continue
            if number == body_id:
                header = len(tokens)
            shape = shapes.get(node.kind_id)
            if inner := [*shape(node, data)] if shape else node.children:
                if (depth := depth + 1) > MAX_DEPTH:
                    raise SourceError(node.start_point.row + 1, f"nested deeper than the limit of {MAX_DEPTH:,} levels")
                stack.append(_UP)
                stack += inner[::-1]
                continue
            if shape:
                continue
            if node.is_named:
                emit(constant(text_of(node, data)))
                continue
            if (node := node.type) == ";":
                continue
            if node[0].isalpha():
                node = KEYWORD + node
        elif node is _UP:
            depth -= 1
            continue
        elif isinstance(node, bytes):
            data = node
            continue
        assert isinstance(node, str)
        if node == END:
            # An item that is left out leaves no trace.
            if tokens and tokens[-1] not in (END, "{"):
                emit(END)
            continue
        # A comma after a hole in an array is not a trailing one.
        if node in _CLOSERS and tokens[-1:] == [","] and tokens[-2:-1] not in ([","], ["["]):
            tokens.pop()
        emit(node)
    return tokens, header


def constant(token: str) -> str:
    """A token of any length and content, as one that is short and can be stored."""
    if len(token) > _LONGEST:
        token = token[: _LONGEST // 2] + "…" + sha256(token.encode()).hexdigest()[: _LONGEST // 2]
    return token if token.isprintable() else _UNSTORABLE.sub(lambda found: f"\x1b{ord(found[0]):04x}", token)


def code_in(node: Node) -> list[Node]:
    """Its named children, less comments."""
    return [child for child in node.named_children if not child.is_extra]


def leaves(node: Node, data: bytes) -> Iterator[str]:
    """The text of each leaf but comments, for a shape that must compare or sort nodes."""
    pending = [node]
    while pending:
        if (node := pending.pop()).is_extra:
            continue
        if node.child_count:
            pending += node.children[::-1]
        else:
            yield text_of(node, data)


def bare(node: Node) -> Node:
    """Without the parentheses around it."""
    while node.type in ("parenthesized_expression", "parenthesized_type"):
        node = code_in(node)[0]
    return node


def grouped(node: Node, data: bytes) -> Iterable[Node | str]:
    """For an operator with its operands."""
    return (OPEN, *node.children, CLOSE)


def transparent(node: Node, data: bytes) -> Iterable[Node | str]:
    """For parentheses that only group."""
    return [child for child in node.children if child.type not in ("(", ")")]


def listed(node: Node, data: bytes) -> Iterable[Node | str]:
    """For a block or a body: each item is ended in one way, however it was separated from the next."""
    items: list[Node | str] = []
    for child in node.children:
        if child.is_named:
            items += (child, END)
        elif child.type not in (",", ";"):
            items.append(child)
    return items


def separated(node: Node, data: bytes) -> Iterable[Node | str]:
    """For a node in which it matters where the semicolons stand."""
    return [SEMICOLON if child.type == ";" else child for child in node.children]


def verbatim(node: Node, data: bytes) -> Iterable[Node | str]:
    """For a literal whose text no formatter touches. The grammar may give no leaf for parts of it."""
    return (constant('"' + text_of(node, data)),)


def nothing(node: Node, data: bytes) -> Iterable[Node | str]:
    return ()
