"""Reading one of a file's many old versions, which may be Python 2, or broken.

The text is cut at its definitions by their indentation, and `ast` reads each piece that it has not read before.
tree-sitter would take many times longer over text that is nearly all known. A piece that is cut wrongly has an open
bracket or string, and so does not parse. The file is then read whole, and only if that fails too is the piece known by
its words alone.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from typing import NamedTuple

from remora.base.caches import Memo
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, SourceError
from remora.languages.python import definitions, facts, folding, variables
from remora.languages.python.definitions import Outline
from remora.languages.python.python2 import STRING, modernised
from remora.languages.python.scopes import Scope
from remora.languages.python.source import native_tree, syntax_tree
from remora.languages.python.tokens import module_code

_WITHIN_LINE = rf"""[^"'#\n\\]++|{STRING}|#.*+|\\[\s\S]?|["']"""
_KEYWORD = r"(?:async[ \t]++)?+(def|class)[ \t]++([^\s(:\[]++)"
_TO_DEFINITION = re.compile(rf"(?:{_WITHIN_LINE}|\n(?![ \t]*+(?:@|(?:async[ \t]++)?+(?:def|class)[ \t])))*+")
_TO_KEYWORD = re.compile(rf"(?:{_WITHIN_LINE}|\n(?![ \t]*+(?:async[ \t]++)?+(?:def|class)[ \t]))*+")
_HEADER = re.compile(rf"\n([ \t]*+){_KEYWORD}")
_DEEPEST = 100
"""CPython's limit on levels of indentation."""
_LARGE_CLASS = 8000


class _Piece(NamedTuple):
    outlines: list[Outline]
    """Its own first. Their lines count from the line feed that starts its text, which ends line 0."""
    is_sound: bool


class _Span(NamedTuple):
    start: int
    end: int
    indent: str
    keyword: str
    name: str


def skim(file: CSTNode, memo: Memo, with_variables: bool) -> list[CSTNode]:
    source = file.source
    outlines, is_sound = _container("\n" + source, None, 0, memo)
    # A form feed starts a line's indentation anew, which the cut does not know.
    if not is_sound or ("\f" in source and re.search(r"\f[ \t]*+[^\s#]", source)):
        try:
            outlines = _outlines(_tree(source), source.split("\n"))
        except SourceError as error:
            file.error = str(error)
    nodes = facts.nodes_of(file, outlines)
    if not with_variables or file.error:
        return nodes
    try:
        return nodes + variables.find(file)
    except SourceError:
        with suppress(SourceError):
            return nodes + variables.find(replace(file, source=modernised(source)))
    file.error = "line 1: it mixes Python 2 and 3"
    return nodes


def _container(text: str, name: str | None, depth: int, memo: Memo) -> _Piece:
    """A file, or the class `name`. Its own code is what is left when each definition in it has become `pass`."""
    own: list[str] = []
    inner: list[Outline] = []
    counts: dict[str, int] = {}
    last_lines: dict[int, int] = {}
    """For the line of each `pass`, the last line of what it stands for."""
    shifts = {0: 0}
    is_sound, done, above, shift = True, 0, 0, 0
    for start, end, indent, keyword, called in _spans(text, _end(_TO_KEYWORD, text, 0) + 1 if name else 0):
        piece = text[start:end]
        is_split = keyword == "class" and depth < _DEEPEST
        read = partial(_container, piece, called, depth + 1, memo) if is_split else partial(_definition, piece, name)
        # A large class is seldom met twice, and would crowd out its methods.
        outlines, parses = read() if is_split and len(piece) > _LARGE_CLASS else memo.of(piece, name, read)
        count = counts[called] = counts.get(called, 0) + 1
        # Only a whole file shows what overloads belong to, if other code stands between them.
        is_sound &= parses and not (count > 1 and "overload" in text)
        scope = (f"{name}." if name else "") + (f"{called}#{count}" if count > 1 else called)
        above += text.count("\n", done, start)
        inner += [
            (kind, each, scope + place[len(outlines[0][2]) :], first + above, last + above, digest, signature, tokens)
            for kind, each, place, first, last, digest, signature, tokens in outlines
        ]
        own += (text[done:start], f"\n{indent}pass")
        line, length = above + 1 - shift, piece.count("\n")
        last_lines[line], shift = above + outlines[0][4], shift + length - 1
        shifts[line], above, done = shift, above + length, end
    rest = "".join([*own, text[done:]])
    (head, *strays), parses = memo.of(rest, name is None, partial(_definition, rest, None, is_file=name is None))
    last = last_lines.get(head[4]) or head[4] + shifts[max(line for line in shifts if line < head[4] or not line)]
    return _Piece([(*head[:4], last, *head[5:]), *inner], is_sound and parses and not strays)


def _spans(text: str, at: int) -> Iterator[_Span]:
    """The outermost definitions from here on, each with the overloads just before it."""
    overloads: _Span | None = None
    while header := _HEADER.match(text, _end(_TO_KEYWORD, text, start := _end(_TO_DEFINITION, text, at))):
        at = _end(_to_dedent(len(header[1])), text, header.start() + 1)
        span = _Span(start, at, *header.groups())
        if overloads and (overloads.end, *overloads[2:]) == (start, *span[2:]):
            span = span._replace(start=overloads.start)
        elif overloads:
            yield overloads
        overloads = span if "overload" in text[start : header.start()] else None
        if not overloads:
            yield span
    if overloads:
        yield overloads


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


@lru_cache(maxsize=64)
def _to_dedent(indent: int) -> re.Pattern[str]:
    return re.compile(rf"(?:{_WITHIN_LINE}|\n(?=[ \t]{{{indent + 1}}}|[ \t\f]*+[\n#)\]}}]))*+")


def _definition(text: str, owner: str | None, *, is_file: bool = False) -> _Piece:
    """A definition with all that is nested in it, or a file's own code."""
    head = f"class {owner}:" if owner else "if 1:" if text.startswith(("\n ", "\n\t")) and not is_file else ""
    try:
        found = _outlines(_tree(head + text), (head + text).split("\n"))[0 if is_file else 2 if owner else 1 :]
    except SourceError:
        found = []
    if not found:
        return _Piece([_by_words(text, owner, is_file)], False)
    is_alone = all(each[2].startswith(f"{found[0][2]}.") for each in found[1:])
    return _Piece([(*each[:3], each[3] - 1, each[4] - 1, *each[5:]) for each in found], is_alone)


def _tree(source: str) -> ast.Module:
    with suppress(SourceError):
        if tree := folding.tree(source):
            return tree
    return native_tree(source) or native_tree(modernised(source)) or syntax_tree(source)


def _outlines(tree: ast.Module, lines: list[str]) -> list[Outline]:
    module, overload_names = Scope(module_code(tree)), {"overload"}
    found = [definitions.outline(module, 1)]
    for name, parts in definitions.named(module.code, overload_names):
        found += [outline for outline, _ in definitions.with_nested(module, name, parts, lines, overload_names)]
    return found


def _by_words(text: str, owner: str | None, is_file: bool) -> Outline:
    header = None if is_file else _HEADER.match(text, _end(_TO_KEYWORD, text, 0))
    kind = "file" if not header else "class" if header[2] == "class" else "method" if owner else "function"
    name = header[3] if header else ""
    words = re.findall(r"\.?\w+|[^\s\w]", re.sub("#.*", "", text))
    fingerprint = TOKEN_SEPARATOR.join(word for word in words if word != name)
    last = text.rstrip().count("\n")
    return kind, name, name, 1, last, sha256(fingerprint.encode()).hexdigest(), "{}" if header else "", fingerprint
