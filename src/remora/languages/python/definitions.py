"""Which definitions a file holds, and their names, lines and hashes."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.languages.python import interface, references, signatures
from remora.languages.python.scopes import Scope
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import Code, Definition, definition_code, module_code

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def read(file: CSTNode) -> list[CSTNode]:
    """Complete a file node from its `source`, and return it followed by its definitions."""
    lines = file.source.split("\n")
    found = list(_with_nested(file, Scope(module_code(syntax_tree(file.source))), lines, {"overload"}))
    scopes = [scope for _, scope in found]
    # Hundreds of annotations that each name the next overflow the stack. The file then has no references.
    with suppress(RecursionError):
        offered, patched = interface.describe(scopes, file.source)
        uses = references.collect(scopes, lines, offered.get("classes", {}), patched)
        file.references = f"{_to_json(offered)}\n{_to_json(uses)}"
    return [node for node, _ in found]


def _with_nested(
    node: CSTNode, scope: Scope, lines: list[str], overload_names: set[str]
) -> Iterator[tuple[CSTNode, Scope]]:
    code = scope.code
    node.fingerprint = TOKEN_SEPARATOR.join(code.tokens)
    node.hash = sha256(node.fingerprint.encode()).hexdigest()
    yield node, scope
    for name, parts in named_definitions(code, overload_names):
        last = parts[-1]
        fqn = node.fqn + ("." if scope.parent else "::") + name
        kind = "class" if isinstance(last, ast.ClassDef) else "method" if node.node_type == "class" else "function"
        start, end = _first_line(parts[0], lines), last.end_lineno or last.lineno
        child = CSTNode(kind, last.name, fqn, node.file_path, start, end, node.fqn)
        child.signature = _to_json(signatures.signature(last))
        own = definition_code(parts, node.name if kind == "method" else None)
        inner = Scope(own, fqn[len(node.file_path) + 2 :], last, scope)
        yield from _with_nested(child, inner, lines, overload_names)


def named_definitions(code: Code, overload_names: set[str]) -> list[tuple[str, list[Definition]]]:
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
        for decorator in node.decorator_list:
            if (signatures.dotted_name(decorator) or "").rpartition(".")[2] in overload_names:
                waiting[node.name] = group
    return groups


def _first_line(node: Definition, lines: list[str]) -> int:
    if not node.decorator_list:
        return node.lineno
    # A decorator in parentheses may start below its `@`.
    line = node.decorator_list[0].lineno
    while line > 1 and not lines[line - 1].lstrip().startswith("@"):
        line -= 1
    return line
