"""What a file imports and exports, as an ES module or through CommonJS."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from remora.languages.trees.tokens import code_in
from remora.languages.typescript.linking.chains import MODULE, REQUIRED, TYPE, VALUE, Chain
from remora.languages.typescript.reading.expressions import (
    OWN_EXPORTS,
    assign,
    first_in,
    has_word,
    properties,
    value_of,
)
from remora.languages.typescript.reading.model import File, Scope, Site, Slots, Use, slots

_ATTRIBUTES = re.compile(rb"(?:\s|/\*[^*]*\*/|//[^\n]*\n)*(?:with|assert)\s*\{")


def read_import(file: File, node: Node, site: Site) -> None:
    clause, names = first_in(node), site.scope.names
    if clause and clause.type == "import_require_clause":
        name, source = code_in(clause)
        _bind(names, file.text(name), _imported(file, source, site, (REQUIRED + file.name(source),)))
    elif written := node.child_by_field_name("source"):
        module = _imported(file, written, site, (MODULE + _source(file, written),))
        for part in code_in(clause) if clause and clause.type == "import_clause" else ():
            if part.type == "identifier":
                _take(file, names, file.text(part), module, "default", part, site)
            elif part.type == "namespace_import":
                _bind(names, file.text(code_in(part)[0]), module)
            else:
                for name, alias in _specifiers(part):
                    _take(file, names, file.name(alias), module, file.name(name), name, site)


def read_export(file: File, node: Node, site: Site) -> Node | None:
    """Returns the declaration or the expression in it, if that is still to be walked."""
    scope, source = site.scope, node.child_by_field_name("source")
    exports = slots() if scope.exports is None else scope.exports
    clause = next((each for each in code_in(node) if each.type != "decorator"), None)
    if source:
        module = _imported(file, source, site, (MODULE + _source(file, source),))
        if clause and clause.type == "export_clause":
            for name, alias in _specifiers(clause):
                _take(file, exports, file.name(alias), module, file.name(name), name, site)
        elif clause and clause.type == "namespace_export":
            _bind(exports, file.name(clause.children[-1]), module)
        elif exports is file.exports:
            file.stars.append(_source(file, source))
    elif declaration := node.child_by_field_name("declaration"):
        for name in _declared(declaration):
            _offer(file, exports, "default" if has_word(node, "default") else file.text(name), name, scope)
        return declaration
    elif value := node.child_by_field_name("value"):
        if value.type == "identifier":
            _offer(file, exports, "default", value, scope)
            return None
        assign(file, exports[".default"], None, value, scope)
        return value
    elif clause and clause.type == "export_clause":
        for name, alias in _specifiers(clause):
            _offer(file, exports, file.name(alias), name, scope)
    elif has_word(node, "="):
        if exports is file.exports:
            file.is_open = file.is_commonjs = True
            assign(file, file.whole, None, clause, scope)
        return clause
    return None


def replace_exports(file: File, name: Node | None, value: Node, scope: Scope) -> None:
    """Read `module.exports = value`."""
    file.is_commonjs = True
    if value.type == "object" and (root := value_of(file, value, scope)):
        for step, slot in file.things[root[0]].members.items():
            file.exports[step].values.append(partial(file.value, slot))
        for key, each in properties(value):
            if key is None:
                file.is_open = True
                spread = value_of(file, first_in(each), scope) if each.type == "spread_element" else None
                file.stars += [spread[0][1:]] if spread and len(spread) == 1 and spread[0][0] == REQUIRED else []
    elif value_of(file, value, scope) != OWN_EXPORTS:
        file.is_open = True
        assign(file, file.whole, name, value, scope)


def _source(file: File, node: Node) -> str:
    """The specifier. Attributes such as `with { type: "text" }` change what is loaded, so then it leads nowhere."""
    return "" if _ATTRIBUTES.match(file.data, node.end_byte) else file.name(node)


def _specifiers(clause: Node) -> Iterator[tuple[Node, Node]]:
    for each in code_in(clause):
        if name := each.child_by_field_name("name"):
            yield name, each.child_by_field_name("alias") or name


def _imported(file: File, node: Node, site: Site, chain: Chain) -> Chain:
    file.uses.append(Use(node, site, "i", lambda: chain))
    return chain


def _bind(names: Slots, name: str, module: Chain) -> None:
    names[VALUE + name].declared = names[TYPE + name].declared = module


def _take(file: File, names: Slots, alias: str, module: Chain, name: str, node: Node, site: Site) -> None:
    for meaning in (VALUE, TYPE):
        chain = _imported(file, node, site, (*module, meaning + name))
        # A file may declare a value under the name of a type that it imports, and the reverse.
        names[meaning + alias].annotation = partial(_unless_assigned, names, meaning + alias, chain)


def _unless_assigned(names: Slots, step: str, chain: Chain) -> Chain | None:
    return None if names[step].values else chain


def _offer(file: File, exports: Slots, alias: str, name: Node, scope: Scope) -> None:
    for meaning in (VALUE, TYPE):
        exports[meaning + alias].values.append(partial(_local, file, meaning + file.text(name), scope))


def _local(file: File, step: str, scope: Scope) -> Chain | None:
    return file.value(scope.find(step))


def _declared(declaration: Node) -> Iterator[Node]:
    """The names that a declaration or a pattern binds."""
    left = [declaration]
    while left:
        node = left.pop()
        if node.type in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
            yield node
        elif node.type in ("import_alias", "nested_identifier"):
            left.append(code_in(node)[0])
        elif inner := next(filter(None, map(node.child_by_field_name, ("name", "left", "value"))), None):
            left.append(inner)
        else:
            left += code_in(node)
