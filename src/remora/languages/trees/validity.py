"""Telling a broken file from a valid one that its grammar trips on.

A tree with an error may have lost or invented definitions, so none is ever read. Instead the dialect's known-valid
constructs are replaced, byte for byte, by others that the grammar accepts. The file is valid if that parses.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node, Tree

from remora.base.nodes import SourceError
from remora.languages.trees.dialect import Dialect
from remora.languages.trees.limits import check_time


class Valid(NamedTuple):
    dialect: Dialect
    tree: Tree
    blanked: list[tuple[int, int]]
    """The ranges of bytes that the tree lacks, in order."""


def parse(dialects: Sequence[Dialect], path: str, data: bytes) -> Valid:
    """By the first of the dialects that accepts the file. Raises `SourceError` at the latest of their first errors."""
    errors = []
    for dialect in dialects:
        tree = dialect.grammar.parse(data, path)
        blanked: list[tuple[int, int]] = []
        if tree.root_node.has_error and (repaired := _repaired(dialect, tree.root_node, data, blanked)) != data:
            tree = dialect.grammar.parse(repaired)
        if not tree.root_node.has_error:
            return Valid(dialect, tree, sorted(each for each in blanked if _is_between_tokens(tree.root_node, each)))
        errors.append(_first_error(tree.root_node))
    raise SourceError(*max(errors))


def _repaired(dialect: Dialect, root: Node, data: bytes, blanked: list[tuple[int, int]]) -> bytes:
    repaired = bytearray(data)
    for pattern, filler, only_at_errors in dialect.repairs:
        for found in pattern.finditer(data):
            check_time()
            if only_at_errors and not (root.descendant_for_byte_range(*found.span()) or root).has_error:
                continue
            start, end = found.span(1)
            if filler.isspace():
                # The line breaks stay, or all below would have the wrong lines.
                repaired[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
                blanked.append((start, end))
            else:
                repaired[start:end] = filler.ljust(end - start, filler[-1:])[: end - start]
    return bytes(repaired)


def _is_between_tokens(root: Node, span: tuple[int, int]) -> bool:
    """A repair's pattern may also match inside a comment or a string."""
    check_time()
    around = root.descendant_for_byte_range(*span)
    return around is None or (around.child_count > 0 and not around.is_extra)


def _first_error(node: Node) -> tuple[int, str]:
    while inner := next((child for child in node.children if child.has_error or child.is_error), None):
        node = inner
    what = f"a `{node.type}` is missing" if node.is_missing and not node.is_named else "invalid syntax"
    return node.start_point.row + 1, what
