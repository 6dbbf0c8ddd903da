"""Go's tokens: all that `gofmt` may change is left out, and nothing else."""

from tree_sitter import Node

from remora.languages.trees.dialect import Parts, Shape, text_of
from remora.languages.trees.tokens import (
    CLOSE,
    END,
    OPEN,
    bare,
    code_in,
    constant,
    grouped,
    leaves,
    listed,
    nothing,
    separated,
    transparent,
    verbatim,
)


def _file(node: Node, data: bytes) -> Parts:
    """The imports come first, as a sorted set."""
    imports: set[str] = set()
    rest: list[Node | str] = []
    for child in code_in(node):
        if child.type != "import_declaration":
            rest += (child, END)
            continue
        (inner,) = code_in(child)
        for spec in code_in(inner) if inner.type == "import_spec_list" else [inner]:
            imports.add("".join(leaves(spec, data)).replace("`", '"'))
    return [*(token for each in sorted(imports) for token in ("%import", constant(each), END)), *rest]


def _declaration(node: Node, data: bytes) -> Parts:
    """Each spec gives the keyword, so that it has one hash in a group and alone. `iota` starts again in each group."""
    specs = [part for spec in code_in(node) for part in (spec, END)]
    return ("{", *specs, "}") if node.type == "const_declaration" else specs


def _spec(node: Node, data: bytes) -> Parts:
    return ("%" + node.type.partition("_")[0], *node.children)


def _number(node: Node, data: bytes) -> Parts:
    text = text_of(node, data).lower()
    if text.endswith("i") and text[:-1].replace("_", "").isdigit():
        text = (text[:-1].lstrip("0_") or "0") + "i"
    return (constant(text),)


def _signature(node: Node, data: bytes) -> Parts:
    """A lone result without a name needs no parentheses, and no result needs none."""
    parts: list[Node | str] = [*node.children]
    if (result := node.child_by_field_name("result")) and result.type == "parameter_list":
        inner = code_in(result)
        if not inner or (len(inner) == 1 and not inner[0].child_by_field_name("name")):
            at = parts.index(result)
            parts[at : at + 1] = inner
    return (OPEN, *parts, CLOSE) if node.type == "function_type" else parts


def _channel(node: Node, data: bytes) -> Parts:
    """The grammar gives `chan<- chan T` the tree of `chan (<-chan T)`."""
    *signs, value = node.children
    is_set_apart = value.type == "parenthesized_type" and bare(value).type == "channel_type"
    return (OPEN, *signs, *(("(", value, ")") if is_set_apart else (value,)), CLOSE)


def _for_clause(node: Node, data: bytes) -> Parts:
    """`for ; a; {}` is `for a {}`."""
    has_statement = node.child_by_field_name("initializer") or node.child_by_field_name("update")
    return separated(node, data) if has_statement else code_in(node)


def _with_initializer(node: Node, data: bytes) -> Parts:
    """`switch f(); {}` is not `switch f() {}`."""
    return separated(node, data) if node.child_by_field_name("initializer") else node.children


_GROUPED = "binary_expression unary_expression pointer_type"
_LISTED = "statement_list field_declaration_list interface_type"
_SIGNATURES = "function_declaration method_declaration func_literal function_type method_elem"

SHAPES: dict[str, Shape] = {
    **dict.fromkeys(_GROUPED.split(), grouped),
    **dict.fromkeys(_LISTED.split(), listed),
    **dict.fromkeys(_SIGNATURES.split(), _signature),
    **dict.fromkeys(("parenthesized_expression", "parenthesized_type"), transparent),
    **dict.fromkeys(("interpreted_string_literal", "raw_string_literal", "rune_literal"), verbatim),
    **dict.fromkeys(("int_literal", "float_literal", "imaginary_literal"), _number),
    **dict.fromkeys(("type_declaration", "const_declaration", "var_declaration", "var_spec_list"), _declaration),
    **dict.fromkeys(("type_spec", "type_alias", "const_spec", "var_spec"), _spec),
    **dict.fromkeys(("if_statement", "expression_switch_statement", "type_switch_statement"), _with_initializer),
    "source_file": _file,
    "channel_type": _channel,
    "for_clause": _for_clause,
    "empty_statement": nothing,
}
