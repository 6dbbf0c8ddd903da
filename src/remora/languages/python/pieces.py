"""Cutting a file into its outermost functions and methods, with tree-sitter.

A cut is only a proposal. `reading` holds each piece against what `ast` finds at its lines.
"""

import re
from hashlib import sha256
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import tree_sitter_python

from remora.base.nodes import SourceError
from remora.languages.trees.grammar import Grammar

_GRAMMAR = Grammar(tree_sitter_python.language, [Path(__file__).with_name("pieces.scm")])
_MAX_BYTES = 2 * 1024 * 1024
"""A tree takes up to a hundred times the memory of its text."""
_MAX_DEPTH = 5
"""Reaches the methods of a class within a class or an `if`. What lies deeper is read with the code around it."""
_COMMENT_LINE = re.compile(rb"\n[ \t]*+#(?:[^\n\"']|\"(?!\"\")|'(?!''))*+(?=\n)")
"""The grammar takes quadratic time over a run of these. One with three quotes may be the end of a string."""
# The grammar crashes at some hundreds of levels. It counts a tab as eight columns, and counts on past a backslash.
_RISKY_INDENTATION = re.compile(rb"\n[ \t\f]*+(?:\\|(?<=[ \t\f]{96}))")
_RISKY_TABS = re.compile(rb"\n(?=[ \f]*\t)[ \t\f]{40}")


class Piece(NamedTuple):
    last_line: int
    key: bytes
    """A digest of its lines, and of enough about its place that twins seldom share one."""


def cut(path: str, source: str, lines: list[str]) -> dict[int, Piece]:
    """The pieces by their first lines. There are none if the file is best read whole."""
    data = _COMMENT_LINE.sub(b"\n", source.encode(errors="replace"))
    if len(data) > _MAX_BYTES or _may_crash_the_grammar(data):
        return {}
    try:
        tree = _GRAMMAR.parse(data, path)
    except SourceError:
        return {}
    if tree.root_node.has_error:
        return {}
    found = [
        (node.start_byte, role, node)
        for match in _GRAMMAR.matches(tree, _MAX_DEPTH)
        for role, (node,) in match.captures.items()
    ]
    found.sort(key=itemgetter(0))
    pieces: dict[int, Piece] = {}
    twins: dict[bytes, int] = {}
    # The end of the file and of each class around this point, with its name. A future import changes annotations.
    around = [(len(data), b"future" if b"from __future__ import annotations" in data else b"")]
    done = 0
    for start, role, node in found:
        if start < done:
            continue
        while around[-1][0] <= start:
            around.pop()
        if role == "class" and (name := node.child_by_field_name("name")):
            around.append((node.end_byte, around[-1][1] + b"." + data[name.start_byte : name.end_byte]))
            continue
        done = node.end_byte
        if role == "piece":
            first, last = node.start_point[0], node.end_point[0] + 1
            text = "\n".join(lines[first:last]).encode(errors="surrogatepass")
            key = sha256(around[-1][1] + b"\n" + text).digest()
            count = twins[key] = twins.get(key, 0) + 1
            pieces[first + 1] = Piece(last, b"%b%d" % (key, count))
    return pieces


def _may_crash_the_grammar(data: bytes) -> bool:
    return bool(_RISKY_INDENTATION.search(b"\n" + data) or (b"\t" in data and _RISKY_TABS.search(data)))
