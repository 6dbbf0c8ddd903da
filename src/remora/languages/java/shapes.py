"""Java's tokens. It has no one formatter, so what the usual ones may change is left out."""

from tree_sitter import Node

from remora.languages.trees.dialect import Parts, Shape, text_of
from remora.languages.trees.tokens import (
    CLOSE,
    END,
    OPEN,
    code_in,
    constant,
    grouped,
    leaves,
    listed,
    separated,
    transparent,
    verbatim,
)

_SPACE = " \t\f"


def _file(node: Node, data: bytes) -> Parts:
    """The imports come first, as a sorted set."""
    imports = {" ".join(leaves(each, data)) for each in node.children if each.type == "import_declaration"}
    rest = [part for each in code_in(node) if each.type != "import_declaration" for part in (each, END)]
    return [*map(constant, sorted(imports)), *rest]


def _modifiers(node: Node, data: bytes) -> Parts:
    """The annotations in their order, and then the keywords in any."""
    return [*code_in(node), *sorted("%" + child.type for child in node.children if not child.is_named)]


def _lambda(node: Node, data: bytes) -> Parts:
    first, *rest = node.children
    return (OPEN, *(("(", first, ")") if first.type == "identifier" else (first,)), *rest, CLOSE)


def _number(node: Node, data: bytes) -> Parts:
    return (constant(text_of(node, data).lower()),)


def _string(node: Node, data: bytes) -> Parts:
    """As for the compiler, a text block has no common indentation, and no spaces at the ends of its lines."""
    text = text_of(node, data)
    if not text.startswith('"""'):
        return verbatim(node, data)
    *lines, last = text[:-3].split("\n")[1:] or [""]
    indent = min(len(line) - len(line.lstrip(_SPACE)) for line in [*(each for each in lines if each.strip()), last])
    return (constant('"""' + "\n".join(line[indent:].rstrip(_SPACE) for line in [*lines, last])),)


_GROUPED = """
    binary_expression unary_expression update_expression ternary_expression assignment_expression cast_expression
    instanceof_expression array_creation_expression
"""
_LISTED = """
    block constructor_body class_body interface_body annotation_type_body enum_body enum_body_declarations module_body
    switch_block switch_block_statement_group
"""
_NUMBERS = """
    decimal_integer_literal hex_integer_literal binary_integer_literal octal_integer_literal
    decimal_floating_point_literal hex_floating_point_literal
"""

SHAPES: dict[str, Shape] = {
    **dict.fromkeys(_GROUPED.split(), grouped),
    **dict.fromkeys(_LISTED.split(), listed),
    **dict.fromkeys(_NUMBERS.split(), _number),
    "program": _file,
    "modifiers": _modifiers,
    "lambda_expression": _lambda,
    "parenthesized_expression": transparent,
    "for_statement": separated,
    "string_literal": _string,
    "character_literal": verbatim,
}
