"""Reading a file without reading again the functions that were read before.

`pieces` cuts the file. Each piece that is in `kept` is replaced by an empty stub over the same lines, and `ast` parses
what is left: the code outside functions, and the new pieces. So CPython's parser has accepted every line, now or when
the piece was new. A new piece is kept only if `ast` finds one whole function where the cut said.

A function's body means the same wherever it stands, but its decorators, defaults and annotations are looked up in the
scope around it. Those questions are kept with their answers, and a piece is read again if an answer has changed.
After any other surprise the file is read whole, and so every error message is that of the whole file.
"""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from remora.base.nodes import CSTNode
from remora.languages.python import definitions, facts, folding, references
from remora.languages.python.definitions import Outline
from remora.languages.python.facts import Facts
from remora.languages.python.kept import PIECES
from remora.languages.python.scopes import Scope, is_accessor
from remora.languages.python.source import native_tree, syntax_tree
from remora.languages.python.tokens import Definition, module_code

if TYPE_CHECKING:
    from remora.languages.python.pieces import Piece

_Scopes = list[tuple[Outline, Scope]]


class _Made(NamedTuple):
    """What was made of a piece, and what that relied on."""

    facts: list[Facts]
    """The function's own, and then those of the definitions in it."""
    is_accessor: bool
    rebound_globals: list[str]
    is_lazy: bool
    answers: list[tuple[str, int, tuple[str, bool]]]
    """Each name that the scope around it was asked for, with the line and the answer."""


def read(file: CSTNode) -> list[CSTNode]:
    """Complete a file node from its `source`, and return it followed by its definitions."""
    lines = file.source.split("\n")
    if tree := folding.tree(file.source):
        return _Reading(lines, {}, {}).nodes(file, tree)
    cut = _cut(file, lines)
    known = {line: made for line, piece in cut.items() if (made := _recall(piece, line))}
    # A second try leaves out the pieces that the first found outdated.
    while cut and (tree := native_tree(_with_stubs(lines, known) if known else file.source)):
        reading = _Reading(lines, cut, known)
        if nodes := reading.nodes(file, tree):
            return nodes
        known = {line: made for line, made in known.items() if line not in reading.outdated}
    return _Reading(lines, {}, {}).nodes(file, syntax_tree(file.source))


def _cut(file: CSTNode, lines: list[str]) -> dict[int, Piece]:
    if "def " not in file.source or not PIECES.max_bytes:
        return {}
    from remora.languages.python import pieces

    return pieces.cut(file.file_path, file.source, lines)


def _recall(piece: Piece, line: int) -> _Made | None:
    """What was made of the piece, as if it had started on this line."""
    if (value := PIECES.get(piece.key)) is None:
        return None
    rows, accessor, rebound, is_lazy, answers = value
    found = list(map(Facts._make, rows))
    if by := line - found[0].outline[3]:
        found = [each.shifted(by) for each in found]
        answers = [(name, at and at + by, answer) for name, at, answer in answers]
    return _Made(found, accessor, rebound, is_lazy, answers)


def _with_stubs(lines: list[str], known: dict[int, _Made]) -> str:
    parts, done = [], 0
    for made in known.values():
        _, name, _, first, last = made.facts[0].outline[:5]
        line = lines[first - 1]
        parts += lines[done : first - 1]
        # The body is on the header's last line, so a line below that belongs to the function is a syntax error.
        parts.append(line[: len(line) - len(line.lstrip())] + f"def {name}(" + "\n" * (last - first) + "):0")
        done = last
    return "\n".join(parts + lines[done:])


class _Reading:
    """One try at a file, from a tree in which the `known` pieces are stubs."""

    def __init__(self, lines: list[str], cut: dict[int, Piece], known: dict[int, _Made]) -> None:
        self._lines, self._cut, self._known = lines, cut, known
        self.outdated = set(known)
        """The known pieces that have not proved to fit their places."""
        self._overload_names = {"overload"}
        self._outside: _Scopes = []
        """The module and the classes that are in no function."""
        self._order: list[Scope | _Made] = []
        """Those and the outermost functions, in source order."""
        self._functions: dict[Scope, tuple[_Scopes, Piece | None]] = {}
        self._stubs: list[tuple[int, Scope]] = []
        self._classes: set[str] = set()

    def nodes(self, file: CSTNode, tree: ast.Module) -> list[CSTNode]:
        """The file's nodes, or none if some pieces are `outdated`."""
        module = Scope(module_code(tree))
        self._visit(definitions.outline(module, 1), module)
        if len(self._overload_names) > 1:
            # With an alias of `overload` about, a function's own lines do not say what it is part of.
            self._stubs.clear()
            self._functions = {scope: (scopes, None) for scope, (scopes, _) in self._functions.items()}
        # Hundreds of annotations that each name the next overflow the stack. The file then has no references.
        with suppress(RecursionError):
            if found := self._facts(module):
                file.references = facts.references_of(module, found, file.source)
                return facts.nodes_of(file, [each.outline for each in found])
        if self._known:
            self.outdated = self.outdated or set(self._known)
            return []
        scopes = {scope: [(outline, scope)] for outline, scope in self._outside}
        scopes |= {scope: inner for scope, (inner, _) in self._functions.items()}
        return facts.nodes_of(
            file, [outline for each in self._order if isinstance(each, Scope) for outline, _ in scopes[each]]
        )

    def _visit(self, outline: Outline, scope: Scope) -> None:
        self._outside.append((outline, scope))
        self._order.append(scope)
        for name, parts in definitions.named(scope.code, self._overload_names):
            node, name = parts[-1], f"{scope.name}.{name}" if scope.parent else name
            if isinstance(node, ast.ClassDef):
                self._classes.add(name)
                self._visit(*definitions.enter(scope, name, parts, self._lines))
            elif (made := self._known.get(node.lineno)) and _is_stub_for(made, name, parts):
                scope.define(node.name, name, made.facts[0].outline[4], made.is_accessor)
                for each in made.rebound_globals:
                    (scope.module or scope).rebind(each)
                self._order.append(made)
                self._stubs.append((node.lineno, scope))
            else:
                scopes = definitions.with_nested(scope, name, parts, self._lines, self._overload_names)
                self._classes.update([inner.name for _, inner in scopes if inner.is_class])
                self._order.append(scopes[0][1])
                self._functions[scopes[0][1]] = scopes, self._piece_of(scopes[0][0], parts)

    def _piece_of(self, outline: Outline, parts: list[Definition]) -> Piece | None:
        """The piece that holds this whole function and needs no other line."""
        first, last = outline[3:5]
        piece = self._cut.get(first)
        if piece is None or last > piece.last_line or self._lines[last - 1].endswith("\\"):
            return None
        return None if definitions.is_overload(parts[0], self._overload_names) else piece

    def _facts(self, module: Scope) -> list[Facts]:
        is_lazy = references.has_lazy_annotations(module)
        outside = facts.gather(self._outside, self._lines, self._classes, is_lazy)
        for line, scope in self._stubs:
            made = self._known[line]
            if made.is_lazy == is_lazy and all(self._answer(scope, name, at) == was for name, at, was in made.answers):
                self.outdated.remove(line)
        if self.outdated:
            return []
        found, others = [], iter(outside)
        for each in self._order:
            if isinstance(each, _Made):
                found += each.facts
            elif each.is_function:
                found += self._function_facts(each, is_lazy)
            else:
                found.append(next(others))
        return found

    def _function_facts(self, function: Scope, is_lazy: bool) -> list[Facts]:
        (scopes, piece), outer = self._functions[function], function.parent
        assert outer and function.node
        outer.asked.clear()
        found = facts.gather(scopes, self._lines, self._classes, is_lazy)
        if piece:
            answers = [(name, line, self._answer(outer, name, line)) for name, line in outer.asked]
            rebound = [name for _, scope in scopes for name in scope.rebound_globals]
            PIECES.put(piece.key, (list(map(tuple, found)), is_accessor(function.node), rebound, is_lazy, answers))
        return found

    def _answer(self, scope: Scope, name: str, line: int) -> tuple[str, bool]:
        """What the name means there, and whether that starts at a class of this file."""
        chain = scope.meaning(name, line, 0)
        return chain, chain[:1] == "=" and chain[1:].partition(" ")[0] in self._classes


def _is_stub_for(made: _Made, scope_name: str, parts: list[Definition]) -> bool:
    node, outline = parts[0], made.facts[0].outline
    is_alone = len(parts) == 1 and not node.decorator_list and type(node) is ast.FunctionDef
    return is_alone and outline[2] == scope_name and outline[4] == node.end_lineno
