"""`use`, `mod name;` and `extern crate` as a sorted set of whole paths, since `rustfmt` orders and merges them."""

from collections.abc import Iterator

from tree_sitter import Node

from remora.languages.trees.tokens import code_in, constant, leaves


def split(items: list[Node], data: bytes) -> tuple[list[str], list[Node]]:
    """The tokens of the imports among these items, and the other items."""
    paths: set[str] = set()
    rest: list[Node] = []
    attributes: list[Node] = []
    for item in items:
        if item.type == "attribute_item":
            attributes.append(item)
            continue
        is_file_module = item.type == "mod_item" and not item.child_by_field_name("body")
        if is_file_module or item.type in ("use_declaration", "extern_crate_declaration"):
            tree = item.child_by_field_name("argument")
            header = [*attributes, *(child for child in item.children if child != tree and child.type != ";")]
            words = " ".join(word for each in header for word in leaves(each, data))
            start = constant(words.replace(" , )", " )").replace("( in ", "( "))
            # Macros are in scope only below the item that brings them.
            if "macro_use" not in words:
                paths.update(_paths(start, tree, data) if tree else [start])
                attributes = []
                continue
        rest += (*attributes, item)
        attributes = []
    return sorted(paths), rest + attributes


def _paths(start: str, tree: Node, data: bytes) -> Iterator[str]:
    pending = [(start, tree)]
    while pending:
        path, node = pending.pop()
        if node.type == "use_list":
            pending += ((path, child) for child in code_in(node))
            continue
        inner = node.child_by_field_name("list")
        words = [word for part in (node.children if inner else [node]) if part != inner for word in leaves(part, data)]
        for at, word in enumerate(words):
            if (word != "::" or not at) and (word != "self" or path == start):
                path = constant(f"{path} {word}")
        if inner:
            pending.append((path, inner))
        else:
            yield path
