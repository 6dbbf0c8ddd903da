"""What one scope says, as plain values with no syntax tree, and how a file's nodes are put together from them."""

import json
import re
from collections.abc import Container
from typing import Any, NamedTuple

from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.languages.moved_imports import RELATIVE
from remora.languages.python import guards, interface, references
from remora.languages.python.definitions import Outline
from remora.languages.python.scopes import Scope

_TYPE_PARAMETER = re.compile(rf"\[\*{{0,2}}T{TOKEN_SEPARATOR}(\w+)")
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Facts(NamedTuple):
    outline: Outline
    described: Any
    """Its entry in the interface's `functions` or `classes`."""
    stores: list[interface.Store]
    uses: list[references.Use]
    guards: list[guards.Guard]

    def shifted(self, by: int) -> "Facts":
        """The facts of the same code, this many lines further down."""
        kind, name, scope, start, end, *rest = self.outline
        return Facts(
            (kind, name, scope, start + by, end + by, *rest),  # type: ignore[arg-type]
            self.described,
            self.stores,
            [(chain, how, line - by if line < 0 else line and line + by) for chain, how, line in self.uses],
            [(first + by, last + by, error) for first, last, error in self.guards],
        )


def gather(
    scopes: list[tuple[Outline, Scope]], lines: list[str], classes: Container[str], is_lazy: bool
) -> list[Facts]:
    """Of one outermost function and all that is in it, or of all that lies outside functions.

    Names that are defined in a circle mean what the first question about them finds, so the order here is fixed.
    """
    described: dict[Scope, Any] = {scope: interface.of_class(scope) for _, scope in scopes if scope.is_class}
    for _, scope in scopes:
        if scope.is_function:
            described[scope] = interface.of_function(scope)
    stores = [interface.stores(scope, classes, outline[-1]) for outline, scope in scopes]
    return [
        Facts(outline, described.get(scope), stored, references.of_scope(scope, is_lazy), guards.of_scope(scope, lines))
        for (outline, scope), stored in zip(scopes, stores, strict=True)
    ]


def references_of(module: Scope, facts: list[Facts], source: str) -> str:
    """A file node's `references`, from the facts of all its scopes in source order."""
    functions: dict[str, Any] = {}
    classes: dict[str, Any] = {}
    for each in facts[1:]:
        (classes if each.outline[0] == "class" else functions)[each.outline[2]] = each.described
    stores = [store for each in facts for store in each.stores]
    offered, patched = interface.describe(module, functions, classes, stores, source)
    by_scope = [each.uses for each in facts]
    uses, unknown, unbound = references.collect(module, by_scope, offered.get("classes", {}), patched)
    if relative := references.relative_imports(uses):
        offered[RELATIVE] = relative
    if free := references.free_names(uses, module):
        # Scopes do not bind type parameters, so these look like globals that the file lacks.
        generic = free.intersection(name for each in facts for name in _TYPE_PARAMETER.findall(each.outline[-1]))
        uses = {chain: hows for chain, hows in uses.items() if chain.partition(" ")[0] not in generic}
        offered["free"] = sorted(free - generic)
    used = {
        "scopes": [each.outline[2] for each in facts],
        "uses": uses,
        "unknown": unknown,
        "unbound": unbound,
        "guards": [guard for each in facts for guard in each.guards],
        "patched": patched,
    }
    return f"{_to_json(offered)}\n{_to_json(used)}"


def nodes_of(file: CSTNode, outlines: list[Outline]) -> list[CSTNode]:
    """Complete the file's node from the first outline, and return it followed by a node for each of the others."""
    file.hash, _, file.fingerprint = outlines[0][-3:]
    path, nodes, places = file.file_path, [file], {"": file.fqn}
    for kind, name, scope, start, end, digest, signature, fingerprint in outlines[1:]:
        # A parent shares its fqn's text with its children. In a damaged old version it may be missing.
        fqn, outer = places.setdefault(scope, f"{file.fqn}::{scope}"), scope.rpartition(".")[0]
        parent = places.get(outer) or f"{file.fqn}::{outer}"
        nodes.append(CSTNode(kind, name, fqn, path, start, end, parent, digest, signature, fingerprint))
    return nodes
