"""Rewrite Go files in ways that `gofmt` undoes: `python scripts/measure/unformat_go.py FILE...`.

Real Go is already formatted, so `score_formatters.py` would have nothing to measure without this.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_go
from tree_sitter import Language, Node, Parser

Edit = tuple[int, int, bytes]


def around(node: Node, before: bytes, after: bytes) -> list[Edit]:
    return [(node.start_byte, node.start_byte, before), (node.end_byte, node.end_byte, after)]


def edits_of(node: Node) -> Iterator[Edit]:
    code = [child for child in node.named_children if not child.is_extra]
    text, field = node.text or b"", node.child_by_field_name
    if node.type == "import_spec_list" and len(code) == node.named_child_count:
        yield node.start_byte + 1, node.end_byte - 1, b";".join(child.text or b"" for child in reversed(code))
    elif node.type in ("if_statement", "expression_switch_statement") and (
        test := field("condition") or field("value")
    ):
        yield from around(test, b"((", b"))")
    elif node.type == "for_statement" and len(code) == 2 and not code[0].type.endswith("_clause"):
        yield from around(code[0], b";", b";")
    elif node.type in ("function_declaration", "method_declaration"):
        if (result := field("result")) is None and (parameters := field("parameters")):
            yield from around(parameters, b"", b"()")
        elif result and result.type != "parameter_list":
            yield from around(result, b"(", b")")
    elif node.type in ("argument_list", "literal_value") and code and code[-1].end_byte == node.end_byte - 1:
        yield node.end_byte - 1, node.end_byte - 1, b","
    elif node.type in ("expression_statement", "return_statement") and node.parent.type == "statement_list":  # type: ignore[union-attr]
        yield from around(node, b"", b" ;")
    elif node.type in ("int_literal", "float_literal"):
        yield node.start_byte, node.end_byte, re.sub(rb"^0[xbo]|e(?=[+-])", lambda found: found[0].upper(), text)
    elif node.type == "binary_expression" and (operator := field("operator")):
        yield from around(operator, b"  ", b"\n")


def unformat(data: bytes) -> bytes:
    root = Parser(Language(tree_sitter_go.language())).parse(data).root_node
    edits: list[Edit] = []
    pending = [] if root.has_error else [root]
    while pending:
        node = pending.pop()
        edits += edits_of(node)
        pending += node.named_children
    result = bytearray(data)
    # Where two add text at one place, the inner node's must come first.
    for start, end, new in sorted(edits, key=lambda edit: (-edit[0], -edit[1])):
        result[start:end] = new
    return bytes(result)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_bytes(unformat(path.read_bytes()))
