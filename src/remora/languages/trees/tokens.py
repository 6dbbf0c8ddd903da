"""A definition's own code as a normalised stream of tokens, and the shapes from which a dialect chooses.

The stream is the tree's leaves in order, less what a formatter may change. Parentheses that only group are dropped, and
each operator's operands are enclosed in `OPEN` and `CLOSE` instead, so that grouping counts and its spelling does not.
Its forms:

    name   an identifier or a number      %word   a keyword      "text   a string      $   the definition's own name
    $$     the name of its type

The walk is a loop over a stack, since valid code nests deeper than Python recurses.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256

from tree_sitter import Node

from remora.base.nodes import SourceError
from remora.languages.trees.dialect import Dialect, Shape, text_of
from remora.languages.trees.limits import MAX_DEPTH, check_time

OPEN, CLOSE, END, OWN_NAME, KEYWORD = "⟨", "⟩", ";", "$", "%"
OWNER_NAME = "$$"
SEMICOLON = ";;"
"""One that separates, as in the header of a `for`. The walk drops all others."""
_LONGEST = 80
_UNSTORABLE = re.compile("[\0\x1b\x1f]")
_MARKS = frozenset(END + ")]}>")


def walk(
    parts: Sequence[Node], dialect: Dialect, data: bytes, left_out: Container[int], body: Node | None = None
) -> tuple[list[str], int]:
    """The tokens of these nodes, less the nodes with the ids in `left_out`, and how many come before `body`."""
    tokens: list[str] = []
    check_time()
    emit, by_kind = tokens.append, _by_kind(dialect)
    body_id, header, entered = body.id if body else None, 0, 0
    items: Iterator[Node | str | bytes] = iter([item for part in parts for item in (part, END)])
    above: list[Iterator[Node | str | bytes]] = []
    item: Node | str | bytes
    while True:
        for item in items:
            if type(item) is Node:
                rule = by_kind[item.kind_id]
                # Most nodes are signs or keywords, so those are asked as little as possible.
                if type(rule) is str and not item.child_count:
                    if not rule:
                        continue
                    item = rule
                else:
                    if item.is_extra or (number := item.id) in left_out:
                        continue
                    if number == body_id:
                        header = len(tokens)
                    if not rule and not item.child_count:
                        token = data[item.start_byte : item.end_byte].decode(errors="replace")
                        emit(token if len(token) <= _LONGEST and token.isprintable() else constant(token))
                        continue
                    if len(above) >= MAX_DEPTH:
                        line = item.start_point.row + 1
                        raise SourceError(line, f"nested deeper than the limit of {MAX_DEPTH:,} levels")
                    if not (entered := entered + 1) % 256:
                        check_time()
                    above.append(items)
                    items = iter(rule(item, data) if callable(rule) else item.children)
                    break
            if item in _MARKS:
                if item == END:
                    # An item that is left out leaves no trace.
                    if tokens and tokens[-1] not in (END, "{"):
                        emit(END)
                    continue
                # A comma after a hole in an array is not a trailing one.
                if tokens and tokens[-1] == "," and tokens[-2:-1] not in ([","], ["["]):
                    tokens.pop()
            if type(item) is str:
                emit(item)
            elif isinstance(item, bytes):
                data = item
        else:
            if not above:
                return tokens, header
            items = above.pop()


@cache
def _by_kind(dialect: Dialect) -> list[Shape | str | None]:
    """For each kind of node: its shape if it is named, and otherwise its token."""
    language = dialect.grammar.language
    found: list[Shape | str | None] = []
    for number in range(language.node_kind_count):
        kind = language.node_kind_for_id(number) or ""
        token = "" if kind == ";" else KEYWORD + kind if kind[:1].isalpha() else kind
        found.append(dialect.shapes.get(kind) if language.node_kind_is_named(number) else token)
    return found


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
