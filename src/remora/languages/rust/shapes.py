"""Rust's tokens: all that `rustfmt` may change is left out, and nothing else."""

import re

from tree_sitter import Node

from remora.languages.rust import imports
from remora.languages.trees.dialect import Parts, Shape, text_of
from remora.languages.trees.tokens import (
    CLOSE,
    END,
    OPEN,
    bare,
    code_in,
    constant,
    grouped,
    nothing,
    separated,
    transparent,
    verbatim,
)

_JUMPS = ("return_expression", "break_expression", "continue_expression")
_LOOPS = ("for_expression", "while_expression", "loop_expression")
_DECLARATIONS = ("_item", "_declaration", "_definition", "associated_type", "label")
_ESCAPE = re.compile(r"\\(?:\n[ \t\n]*|(.))")
_ZERO_FRACTION = re.compile(r"\.0+(?![\d_])")


def _items(node: Node, data: bytes) -> Parts:
    paths, rest = imports.split(code_in(node), data)
    parts: list[Node | str] = [*paths]
    for item in rest:
        parts += (item, END)
    return parts if node.type == "source_file" else ("{", *parts, "}")


def _statements(items: list[Node]) -> list[tuple[Node, bool]]:
    """Each with whether it is ended. Only the last may not be, and it then gives the block its value."""
    found: list[tuple[Node, bool]] = []
    for item in items:
        if item.type != "empty_statement":
            is_ended = item.type.endswith(_DECLARATIONS)
            if item.type == "expression_statement":
                item, is_ended = code_in(item)[0], item.children[-1].type == ";"
            found.append((item, is_ended))
        elif found:
            found[-1] = (found[-1][0], True)
    # `rustfmt` adds a semicolon after a jump, and removes one after a loop.
    last = [(item, is_ended and item.type not in _JUMPS + _LOOPS) for item, is_ended in found[-1:]]
    return [(item, True) for item, _ in found[:-1]] + last


def _block(node: Node, data: bytes) -> Parts:
    paths, rest = imports.split(code_in(node), data)
    parts: list[Node | str] = ["{", *paths]
    for item, is_ended in _statements(rest):
        parts += (item, END) if is_ended else (item,)
    return (*parts, "}")


def _unbraced(node: Node) -> Node:
    """The body of a closure or of a match arm, without braces that hold only a value."""
    while node.type == "block" and len(inner := _statements(code_in(node))) == 1 and not inner[0][1]:
        node = inner[0][0]
    return node


def _closure(node: Node, data: bytes) -> Parts:
    *header, body = node.children
    return (OPEN, *header, _unbraced(body), CLOSE)


def _arm(node: Node, data: bytes) -> Parts:
    value = node.child_by_field_name("value")
    return (*(_unbraced(child) if child == value else child for child in node.children if child.type != ","), END)


def _call(node: Node, data: bytes) -> Parts:
    """`(a.b)()` calls a field, and `a.b()` a method."""
    callee, *rest = node.children
    is_field = callee.type == "parenthesized_expression" and bare(callee).type == "field_expression"
    return (OPEN, callee, CLOSE, *rest) if is_field else node.children


def _tuple(node: Node, data: bytes) -> Parts:
    """The comma of `(a,)` makes it a tuple."""
    kinds = [child.type for child in node.children if not child.is_extra]
    return ("(,", *node.children) if kinds[-2] == "," and kinds.count(",") == 1 else node.children


def _trimmed(node: Node, data: bytes) -> Parts:
    """A list that may end in its separator, or be left out if it is empty."""
    code = [child for child in node.children if not child.is_extra]
    end = [code.pop()] if node.type == "closure_parameters" else []
    if code[-1].type in (",", "+"):
        code.pop()
    return (*code, *end) if end or len(code) > 1 else ()


def _alternatives(node: Node, data: bytes) -> Parts:
    """The first may have a `|` before it."""
    return node.children[1:] if node.children[0].type == "|" else node.children


def _field(node: Node, data: bytes) -> Parts:
    """`a: a` is `a`."""
    *attributes, name, _, value = (child for child in node.children if not child.is_extra)
    is_same = value.type == "identifier" and text_of(value, data) == text_of(name, data)
    return (*attributes, value) if is_same else node.children


def _extern(node: Node, data: bytes) -> Parts:
    return node.children if code_in(node) else ("%extern", '""C"')


def _visibility(node: Node, data: bytes) -> Parts:
    return [child for child in node.children if child.type != "in"]


def _string(node: Node, data: bytes) -> Parts:
    """A backslash at the end of a line stands for nothing, and neither does the indentation after it."""
    return (constant('"' + _ESCAPE.sub(lambda found: found[0] if found[1] else "", text_of(node, data))),)


def _number(node: Node, data: bytes) -> Parts:
    return (constant(_ZERO_FRACTION.sub(".", text_of(node, data).lower())),)


_GROUPED = """
    binary_expression unary_expression reference_expression type_cast_expression range_expression assignment_expression
    compound_assignment_expr return_expression break_expression yield_expression let_condition
"""

SHAPES: dict[str, Shape] = {
    **dict.fromkeys(_GROUPED.split(), grouped),
    **dict.fromkeys(("source_file", "declaration_list"), _items),
    **dict.fromkeys(("tuple_expression", "tuple_type", "tuple_pattern"), _tuple),
    **dict.fromkeys(("where_clause", "closure_parameters", "trait_bounds"), _trimmed),
    **dict.fromkeys(("array_expression", "array_type"), separated),
    **dict.fromkeys(("raw_string_literal", "char_literal"), verbatim),
    **dict.fromkeys(("integer_literal", "float_literal"), _number),
    **dict.fromkeys(("empty_statement", "shebang"), nothing),
    "block": _block,
    "closure_expression": _closure,
    "match_arm": _arm,
    "call_expression": _call,
    "parenthesized_expression": transparent,
    "or_pattern": _alternatives,
    "field_initializer": _field,
    "extern_modifier": _extern,
    "visibility_modifier": _visibility,
    "string_literal": _string,
}
