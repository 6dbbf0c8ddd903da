"""Cutting a file into its outermost functions and methods, with tree-sitter.

A cut is only a proposal. `reading` holds each piece against what `ast` finds at its lines.
"""

import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import tree_sitter_python

from remora.base.nodes import SourceError
from remora.languages.trees.grammar import Grammar

_GRAMMAR = Grammar(tree_sitter_python.language, [Path(__file__).with_name("pieces.scm")])
_MAX_BYTES = 2 * 1024 * 1024
"""A tree takes up to a hundred times the memory of its text."""
_MAX_DEPTH = 6
"""Reaches the methods of a class within a class or an `if`. What lies deeper is read with the code around it."""
# The grammar crashes at some hundreds of levels. It counts a tab as eight columns, and counts on past a backslash.
_RISKY_INDENTATION = re.compile(rb"\n[ \t\f]*+(?:\\|(?<=[ \t\f]{96}))")
_RISKY_TABS = re.compile(rb"\n(?=[ \f]*\t)[ \t\f]{40}")


class Piece(NamedTuple):
    last_line: int
    """It may be that of a comment below the last statement."""
    key: bytes
    """A digest of its lines, and of enough about its place that twins seldom share one."""


def cut(path: str, source: str) -> dict[int, Piece]:
    """The pieces by their first lines. None are given if the file is best read whole."""
    data = source.encode(errors="surrogatepass")
    if b"def" not in data or len(data) > _MAX_BYTES or _may_crash_the_grammar(data):
        return {}
    try:
        tree = _GRAMMAR.parse(data, path)
    except SourceError:
        return {}
    if tree.root_node.has_error:
        return {}
    found = sorted(
        (
            (nodes[0].start_byte, role, nodes[0], match.captures)
            for match in _GRAMMAR.matches(tree, _MAX_DEPTH)
            for role, nodes in match.captures.items()
            if role != "name"
        ),
        key=lambda each: each[0],
    )
    pieces: dict[int, Piece] = {}
    keys: dict[bytes, int] = {}
    # The end of the file and of each class around this point, with its name. A future import changes annotations.
    around = [(len(data), b"future" if b"from __future__ import annotations" in data else b"")]
    done = 0
    for start, role, node, captures in found:
        if start < done:
            continue
        while around[-1][0] <= start:
            around.pop()
        if role == "class":
            name = captures["name"][0]
            around.append((node.end_byte, around[-1][1] + b"." + data[name.start_byte : name.end_byte]))
            continue
        done = node.end_byte
        if role == "piece":
            (row, column), end = node.start_point, data.find(b"\n", done)
            key = sha256(around[-1][1] + b"\n" + data[start - column : end if end >= 0 else None]).digest()
            count = keys[key] = keys.get(key, 0) + 1
            pieces[row + 1] = Piece(node.end_point[0] + 1, b"%b%d" % (key, count))
    return pieces


def _may_crash_the_grammar(data: bytes) -> bool:
    return bool(_RISKY_INDENTATION.search(b"\n" + data) or (b"\t" in data and _RISKY_TABS.search(data)))
