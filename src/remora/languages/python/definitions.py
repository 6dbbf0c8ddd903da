"""Which definitions a file holds, and their names, lines and hashes."""

import ast
from hashlib import sha256

from remora.base.nodes import TOKEN_SEPARATOR
from remora.languages.python import signatures
from remora.languages.python.scopes import Scope
from remora.languages.python.tokens import Code, Definition, definition_code

Outline = tuple[str, str, str, int, int, str, str, str]
"""A node without its file: type, name, scope, first and last line, hash, signature and fingerprint."""


def outline(scope: Scope, first_line: int) -> Outline:
    fingerprint = TOKEN_SEPARATOR.join(scope.code.tokens)
    digest, node = sha256(fingerprint.encode()).hexdigest(), scope.node
    if node is None or scope.parent is None:
        return "file", "", "", first_line, first_line, digest, "", fingerprint
    kind = "class" if scope.is_class else "method" if scope.parent.is_class else "function"
    last_line = node.end_lineno or node.lineno
    return kind, node.name, scope.name, first_line, last_line, digest, signatures.signature(node), fingerprint


def enter(outer: Scope, name: str, parts: list[Definition], lines: list[str]) -> tuple[Outline, Scope]:
    """Read one definition's own code. `name` is the part of its fqn after `::`."""
    is_method = outer.is_class and type(parts[-1]) is not ast.ClassDef
    code = definition_code(parts, outer.node.name if is_method and outer.node else None)
    scope = Scope(code, name, parts[-1], outer)
    return outline(scope, _first_line(parts[0], lines)), scope


def with_nested(
    outer: Scope, name: str, parts: list[Definition], lines: list[str], overload_names: set[str]
) -> list[tuple[Outline, Scope]]:
    """As `enter`, and then the same for all definitions in it, in source order."""
    found = [enter(outer, name, parts, lines)]
    scope = found[0][1]
    if scope.code.definitions or scope.code.imports:
        for inner_name, inner in named(scope.code, overload_names):
            found += with_nested(scope, f"{name}.{inner_name}", inner, lines, overload_names)
    return found


def named(code: Code, overload_names: set[str]) -> list[tuple[str, list[Definition]]]:
    """Those directly in the code, each under its name and ordinal. `overload_names` gains the code's aliases."""
    if code.imports:
        overload_names.update(a.asname for i in code.imports for a in i.names if a.name == "overload" and a.asname)
    seen: dict[str, int] = {}
    found = []
    for parts in _fold_overloads(code.definitions, overload_names):
        name = parts[-1].name
        count = seen[name] = seen.get(name, 0) + 1
        found.append((f"{name}#{count}" if count > 1 else name, parts))
    return found


def _fold_overloads(definitions: list[Definition], overload_names: set[str]) -> list[list[Definition]]:
    """Group each run of `@overload` stubs with the next function of their name."""
    groups: list[list[Definition]] = []
    waiting: dict[str, list[Definition]] = {}
    for node in definitions:
        group = waiting.pop(node.name, None)
        if isinstance(node, ast.ClassDef):
            groups.append([node])
            continue
        if group is None:
            groups.append(group := [])
        group.append(node)
        if is_overload(node, overload_names):
            waiting[node.name] = group
    return groups


def is_overload(node: Definition, overload_names: set[str]) -> bool:
    for decorator in node.decorator_list:
        if (signatures.dotted_name(decorator) or "").rpartition(".")[2] in overload_names:
            return True
    return False


def _first_line(node: Definition, lines: list[str]) -> int:
    if not node.decorator_list:
        return node.lineno
    # A decorator in parentheses may start below its `@`.
    line = node.decorator_list[0].lineno
    while line > 1 and not lines[line - 1].lstrip().startswith("@"):
        line -= 1
    return line
