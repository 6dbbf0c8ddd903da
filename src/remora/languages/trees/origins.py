"""Which module or package a name in Rust, Go or Java comes from, as far as its own file shows. See `Mention.origin`."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node, Tree

from remora.languages.trees.dialect import text_of

_PATHS = {"scoped_identifier", "scoped_type_identifier", "selector_expression", "qualified_type", "field_access"}
_OUTSIDE_CODE = {
    *("source_file", "program", "mod_item", "declaration_list"),
    *("type_declaration", "const_declaration", "var_declaration", "var_spec_list"),
}
_HOLD_IMPORTS = {"source_file", "program", "declaration_list", "block"}
_GO_DECLARES = {"short_var_declaration", "range_clause", "parameter_declaration", "var_spec"}
_GO_GROUPS = {"parameter_list", "var_declaration", "var_spec_list", "for_clause"}
_GO_PACKAGE = re.compile(r"(?:.*/(?!v\d+$))?(?:go-)?(\w*)")
"""By custom, `shop/v2`, `shop.v2`, `go-shop` and `shop-go` all hold the package `shop`."""


def around(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def is_global(definition: Node) -> bool:
    return all(each.type in _OUTSIDE_CODE for each in around(definition))


class Origins:
    def __init__(self, language: str, tree: Tree, data: bytes) -> None:
        self._language, self._root, self._data = language, tree.root_node, data
        self._imports: dict[int, dict[str, list[str]]] = {}
        self._locals: dict[int, dict[str, int]] = {}

    def of_use(self, node: Node) -> str:
        *before, name = self._written(node)
        if node.parent and node.parent.type == "selector_expression" and before and self._is_go_local(before[0], node):
            return ""
        if before:
            return "/".join(self._expanded(before, node))
        if imported := self._imported(name, node):
            # Under an alias, it is another name.
            return "/".join(self._expanded([name], node)[:-1]) if imported[-1] == name else "?"
        is_open = self._language == "rust" or "*" in self._imports_in(self._root)
        return "" if is_open else self.of_definition(node)

    def of_definition(self, node: Node) -> str:
        return self._package if self._language == "java" else "/".join(self._anchored(["self"], node))

    @cached_property
    def _package(self) -> str:
        declared = (each for each in self._root.children if each.type == "package_declaration")
        return next(("/".join(self._names(each.named_children[-1])) for each in declared), "self")

    def _names(self, node: Node) -> list[str]:
        return re.split(r"\s*(?:\.|::)\s*", text_of(node, self._data))

    def _written(self, node: Node) -> list[str]:
        """The path that ends with this name, with the starts of the `use` lists that it is in."""
        parent = node.parent
        is_last = parent is not None and parent.type in _PATHS and parent.named_children[-1] == node
        names = self._names(parent if parent and is_last else node)
        at = node
        # A macro's arguments are not parsed.
        while parent and parent.type == "token_tree" and (mark := at.prev_sibling) and mark.type == "::":
            at = mark.prev_sibling or mark
            names.insert(0, text_of(at, self._data))
        for each in around(node):
            if each.type == "use_list" and each.parent and (start := each.parent.child_by_field_name("path")):
                names = self._names(start) + names
        return names

    def _expanded(self, names: list[str], node: Node) -> list[str]:
        """With its first name replaced by what that was imported as. Rust's imports may build on each other."""
        seen = set()
        while names[0] not in seen and (imported := self._imported(names[0], node)):
            seen.add(names[0])
            names = imported + names[1:]
            if self._language != "rust" or names[0] in ("self", "super"):
                return names
        return self._anchored(names, node)

    def _anchored(self, names: list[str], node: Node) -> list[str]:
        """Rust's `self` and `super` as seen from the file, and not from a `mod name {}` in it."""
        if self._language != "rust" or names[0] not in ("self", "super"):
            return names
        bodies = (each.parent for each in around(node) if each.type == "declaration_list")
        inline = [each.child_by_field_name("name") for each in bodies if each and each.type == "mod_item"]
        return ["self", *(text_of(each, self._data) for each in reversed(inline) if each), *names[names[0] == "self" :]]

    def _is_go_local(self, name: str, node: Node) -> bool:
        """A variable hides a package, as after `cart := cart.New()`."""
        scopes = (self._locals_in(each) for each in around(node) if each != self._root)
        return any(name in each and each[name] <= node.start_byte for each in scopes)

    def _locals_in(self, scope: Node) -> dict[str, int]:
        """Each with the byte from which it is visible."""
        if scope.id not in self._locals:
            items = reversed(scope.named_children)
            self._locals[scope.id] = {name: item.end_byte for item in items for name in self._declared_by(item)}
        return self._locals[scope.id]

    def _declared_by(self, item: Node) -> Iterator[str]:
        if item.type in _GO_GROUPS:
            for each in item.named_children:
                yield from self._declared_by(each)
        elif item.type in _GO_DECLARES:
            left = item.child_by_field_name("left")
            names = left.named_children if left else item.children_by_field_name("name")
            yield from (text_of(each, self._data) for each in names)

    def _imported(self, name: str, node: Node) -> list[str] | None:
        scopes = (self._imports_in(each) for each in around(node) if each.type in _HOLD_IMPORTS)
        return next((each[name] for each in scopes if name in each), None)

    def _imports_in(self, scope: Node) -> dict[str, list[str]]:
        if scope.id not in self._imports:
            self._imports[scope.id] = dict(found for item in scope.named_children for found in self._bound_by(item))
        return self._imports[scope.id]

    def _bound_by(self, item: Node) -> Iterator[tuple[str, list[str]]]:
        if item.type == "mod_item":
            name = self._names(item.child_by_field_name("name") or item)
            yield name[0], self._anchored(["self", *name], item)
        elif item.type == "use_declaration":
            yield from self._used(item.named_children[-1], [])
        elif item.type == "import_declaration" and self._language == "java":
            names = re.findall(r"[\w$*]+", re.sub(r"^import\s+(?:static\s)?", "", text_of(item, self._data)))
            yield names[-1], names
        elif item.type in ("import_declaration", "import_spec_list"):
            for each in item.named_children:
                yield from self._bound_by(each)
        elif item.type == "import_spec":
            path, alias = text_of(item.named_children[-1], self._data)[1:-1], item.child_by_field_name("name")
            package = text_of(alias, self._data) if alias else _GO_PACKAGE.findall(path)[0]
            yield "*" if package == "." else package, [path]

    def _used(self, tree: Node, start: list[str]) -> Iterator[tuple[str, list[str]]]:
        path, alias, inner = map(tree.child_by_field_name, ("path", "alias", "list"))
        if inner or tree.type == "use_list":
            for each in (inner or tree).named_children:
                yield from self._used(each, start + (self._names(path) if path else []))
        elif not tree.is_extra:
            names = start + self._names(path if alias and path else tree)
            names = names[:-1] if start and names[-1] == "self" else names
            yield text_of(alias, self._data) if alias else names[-1], self._anchored(names, tree)
