"""A module's constants and its classes' fields, which get agents only while something is pinned to them.

All that binds a name in one scope is one variable, so assigning it again further down changes its hash. Its lines reach
from the first of those statements to the last, so that its source shows whatever its hash covers.
"""

import ast
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.languages.python import folding
from remora.languages.python.definitions import named
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import OWN_NAME, Code, Definition, definition_code, module_code, tokens_of

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class _Binding(NamedTuple):
    target: Any
    parts: list[Any]
    """What it is given, as tokens and expressions."""
    statement: Any
    outermost: ast.stmt
    """The statement of the scope's own body that holds it."""
    is_assignment: bool
    """A name that only a loop, an import or the like binds is no variable."""


def find(file: CSTNode) -> list[CSTNode]:
    tree = folding.tree(file.source) or syntax_tree(file.source)
    found = _in_scope(file.file_path, file.fqn, tree, module_code(tree), {"overload"})
    return sorted(found, key=lambda node: node.start_line)


def _in_scope(path: str, fqn: str, node: ast.Module | Definition, code: Code, overloads: set[str]) -> Iterator[CSTNode]:
    nested = named(code, overloads)
    if isinstance(node, ast.Module | ast.ClassDef):
        kind = "constant" if isinstance(node, ast.Module) else "field"
        definitions = [parts[-1] for _, parts in nested]
        variables = _by_name(node.body, None)
        for each in definitions if kind == "field" else ():
            if each.name == "__init__" and not isinstance(each, ast.ClassDef):
                for receiver in (each.args.posonlyargs + each.args.args)[:1]:
                    variables = _by_name(each.body, receiver.arg) | variables
        for name, bindings in variables.items():
            count = sum(each.name == name for each in definitions)
            place = fqns.child(fqn, f"{name}#{count + 1}" if count else name)
            variable = CSTNode("variable", name, place, path, *_lines(bindings), fqn, kind=kind)
            variable.fingerprint = TOKEN_SEPARATOR.join(token for each in bindings for token in _tokens(name, each))
            variable.hash = sha256(variable.fingerprint.encode()).hexdigest()
            yield variable
    for name, parts in nested:
        yield from _in_scope(path, fqns.child(fqn, name), parts[-1], definition_code(parts, None), overloads)


def _by_name(body: list[ast.stmt], receiver: str | None) -> dict[str, list[_Binding]]:
    """The bindings of plain names, or with a `receiver` those of its attributes."""
    found: dict[str, list[_Binding]] = {}
    for outermost in body:
        for statement in _statements(outermost):
            is_assignment = type(statement).__name__ in ("Assign", "AnnAssign", "AugAssign", "TypeAlias")
            for target, parts in _bound(statement):
                binding = _Binding(target, parts, statement, outermost, is_assignment)
                if receiver is None and isinstance(target, ast.Name):
                    found.setdefault(target.id, []).append(binding)
                elif receiver and isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == receiver:
                    found.setdefault(target.attr, []).append(binding)
    return {name: bindings for name, bindings in found.items() if any(each.is_assignment for each in bindings)}


def _statements(outermost: ast.stmt) -> Iterator[Any]:
    """It and those in its blocks, in source order and without definitions."""
    stack: list[Any] = [outermost]
    while stack:
        if not isinstance(node := stack.pop(), Definition):
            yield node
            stack += [each for block in _BLOCKS for each in getattr(node, block, ())][::-1]


def _bound(node: Any) -> Iterator[tuple[Any, list[Any]]]:
    """Each target of one statement, with what it is given."""
    match type(node).__name__:
        case "Assign":
            for target in node.targets:
                yield from _unpacked(target, "=", node.value)
        case "AnnAssign":
            yield node.target, [":", node.annotation, "=", node.value]
        case "AugAssign":
            yield node.target, [tokens_of([node])[0], node.value]
        case "TypeAlias":
            yield node.name, ["type=_", *node.type_params, node.value]
        case "For" | "AsyncFor":
            yield from _unpacked(node.target, "for", node.iter)
        case "With" | "AsyncWith":
            for item in node.items:
                yield from _unpacked(item.optional_vars, "with", item.context_expr)
        case "Delete":
            for target in node.targets:
                yield from _unpacked(target, "del", None)
        case "Import" | "ImportFrom":
            origin = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
            for alias in node.names:
                yield ast.Name(alias.asname or alias.name.partition(".")[0]), [f"from {origin}", f"import {alias.name}"]
    for name, value in ast.iter_fields(node):
        if name not in _BLOCKS and isinstance(value, ast.expr):
            yield from ((each.target, [":=", each.value]) for each in ast.walk(value) if type(each) is ast.NamedExpr)


def _unpacked(target: Any, how: str, value: Any) -> Iterator[tuple[Any, list[Any]]]:
    """In `A, B = 1, 2` each name has its own value. In `A, B = pair()` it has the whole, and its position."""
    if not isinstance(target, ast.Tuple | ast.List):
        yield (target.value, [how + "*", value]) if isinstance(target, ast.Starred) else (target, [how, value])
        return
    values = value.elts if how == "=" and isinstance(value, ast.Tuple | ast.List) else []
    is_paired = len(values) == len(target.elts) and ast.Starred not in map(type, target.elts + values)
    for at, each in enumerate(target.elts):
        if is_paired:
            yield from _unpacked(each, how, values[at])
        else:
            yield from _unpacked(each, f"{how}[{at}/{len(target.elts)}]", value)


def _tokens(name: str, binding: _Binding) -> list[str]:
    tokens = tokens_of(binding.parts)
    if isinstance(binding.target, ast.Name):
        return [OWN_NAME if token == name else token for token in tokens]
    own = ["." + name, binding.target.value.id]
    return ["." + OWN_NAME if tokens[at : at + 2] == own else token for at, token in enumerate(tokens)]


def _lines(bindings: list[_Binding]) -> tuple[int, int]:
    # Statements from different blocks parse only with the `if` or `try` around them.
    first, last = (
        (bindings[0].statement,) * 2 if len(bindings) == 1 else (bindings[0].outermost, bindings[-1].outermost)
    )
    return first.lineno, last.end_lineno or last.lineno
