"""The tokens of TypeScript and JavaScript: all that Prettier may change is left out, and nothing else."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from remora.languages.trees.dialect import Shape, text_of
from remora.languages.trees.tokens import CLOSE, END, KEYWORD, OPEN, code_in, constant, grouped, listed, nothing
from remora.languages.typescript.templates import template

Parts = Iterable[Node | str]
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_JSX_SPACE = re.compile(r"[ \t\n]+")
_PLAIN_KEY = re.compile(r"[^\W\d][\w$]*|\$[\w$]*|(?:0|[1-9]\d{0,14})(?:\.\d*[1-9])?")
_USING = re.compile(rb"(?:await\s+)?using\s+[\w$]")
_FLOW_MARK = re.compile(r"[+-]|\.\.\.")
_LOGICAL = ("&&", "||", "??")
_CHAIN_HEADS = {"member_expression": "object", "subscript_expression": "object", "call_expression": "function"}


def _string_value(node: Node, data: bytes) -> str:
    return _ESCAPED.sub(lambda found: found[1] if found[1] in "'\"" else found[0], text_of(node, data)[1:-1])


def _string(node: Node, data: bytes) -> Parts:
    return (constant('"' + _string_value(node, data)),)


def _number(node: Node, data: bytes) -> Parts:
    text = text_of(node, data).lower()
    if ("." in text or "e" in text) and not text.startswith("0x"):
        digits, _, exponent = text.partition("e")
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        sign, exponent = "-" if "-" in exponent else "", exponent.lstrip("+-0")
        text = ("0" if digits[:1] in "." else "") + digits + (f"e{sign}{exponent}" if exponent else "")
    return (constant(text),)


def _regex(node: Node, data: bytes) -> Parts:
    pattern, _, flags = text_of(node, data).rpartition("/")
    return ("/", constant(f'"{pattern[1:]}/{"".join(sorted(flags))}'))


def _keyed(node: Node, data: bytes) -> Iterator[Node | str]:
    """A member whose key may be quoted without need. Prettier puts `declare` before its other modifiers."""
    key = node.child_by_field_name("key") or node.child_by_field_name("name") or node.child_by_field_name("property")
    for child in sorted(node.children, key=lambda child: child.type != "declare"):
        yield _key(child, data) if child == key else _spelled(child, data)


def _spelled(node: Node, data: bytes) -> Node | str:
    """A keyword as the file has it, since a repair may have put another in its place."""
    return KEYWORD + text_of(node, data) if node.type in ("readonly", "const") else node


def _declaration(node: Node, data: bytes) -> Parts:
    keyword, *rest = node.children
    return (_spelled(keyword, data), *rest)


def _loop(node: Node, data: bytes) -> Parts:
    return [_spelled(child, data) for child in node.children]


def _unless_using(node: Node, data: bytes) -> Parts:
    """TypeScript's grammar takes `await using a = b` for operators, and JavaScript's for a declaration."""
    is_using = _USING.match(data, node.start_byte)
    return node.children if is_using else grouped(node, data)


def _decorator(node: Node, data: bytes) -> Parts:
    """One grammar puts it inside a method and another before it, where it is ended as any member is."""
    return (*node.children, END)


def _imported(node: Node, data: bytes) -> Iterator[Node | str]:
    """A type that may start with `import("x")`, which a repair makes one name."""
    for child in node.children:
        if child.type == "identifier" and data.startswith(b"import(", child.start_byte):
            yield from (KEYWORD + "import", "(", constant('"' + text_of(child, data)[8:-2]), ")")
        else:
            yield child


def _member(node: Node, data: bytes) -> Parts:
    return _imported(node, data) if data.startswith(b"import(", node.start_byte) else node.children


def _object_type(node: Node, data: bytes) -> Iterator[Node | str]:
    """Flow's marks, as in `{| +a: B |}`, lie between the nodes once they are repaired."""
    at = node.start_byte
    if data.startswith(b"{|", at):
        yield "|"
    for part in _listed(node, data):
        if isinstance(part, Node):
            yield from _FLOW_MARK.findall(data[at : part.start_byte].decode(errors="replace"))
            at = part.end_byte
        yield part.type.strip("|") if isinstance(part, Node) and part.type in ("{|", "|}") else part


def _key(node: Node, data: bytes) -> Node:
    """What stands between needless quotes."""
    is_plain = node.type == "string" and _PLAIN_KEY.fullmatch(text_of(node, data)[1:-1])
    return node.named_children[0] if is_plain else node


def _listed(node: Node, data: bytes) -> Parts:
    """A block may take in the comment after its closing brace, which is no item of it."""
    parts = [*listed(node, data)]
    while len(parts) > 1 and isinstance(last := parts[-2], Node) and last.is_extra and parts[-1] == END:
        del parts[-2:]
    return parts


def _call(node: Node, data: bytes) -> Parts:
    """The grammars take `await (a)` for a call."""
    children = node.children
    if children[0].end_byte == node.start_byte + 5 and data.startswith(b"await", node.start_byte):
        return (OPEN, KEYWORD + "await", *_items(children[-1], data)[1:-1], CLOSE)
    return children


def _enum_body(node: Node, data: bytes) -> Parts:
    return [_key(each, data) if isinstance(each, Node) else each for each in _listed(node, data)]


def _bare(node: Node) -> Node:
    """Without the parentheses around it."""
    while node.type in ("parenthesized_expression", "parenthesized_type") and len(inner := code_in(node)) == 1:
        node = inner[0]
    return node


def _parenthesized(node: Node, data: bytes) -> Parts:
    """`(a?.b).c` fails where `a?.b.c` does not."""
    inner = head = _bare(node)
    if inner == node:
        return node.children
    while head.type in _CHAIN_HEADS:
        if any(child.type in ("optional_chain", "?.") for child in head.children):
            parent = node.parent
            is_head = parent and parent.type in _CHAIN_HEADS and parent.child(0) == node
            goes_on = parent and any(child.type in ("optional_chain", "?.") for child in parent.children)
            return (OPEN, inner, CLOSE) if is_head and not goes_on else (inner,)
        head = head.child_by_field_name(_CHAIN_HEADS[head.type]) or node
    return (inner,)


def _flattened(node: Node, operator: str) -> Iterator[Node | str]:
    """The operands of a chain of one operator for which grouping makes no difference."""
    pending, is_first = [node], True
    while pending:
        each = _bare(pending.pop())
        if each.type == node.type and any(child.type == operator for child in each.children):
            pending += code_in(each)[::-1]
        else:
            if not is_first:
                yield operator
            yield each
            is_first = False


def _binary(node: Node, data: bytes) -> Parts:
    operator = node.child_by_field_name("operator")
    if operator and operator.type in _LOGICAL:
        return (OPEN, *_flattened(node, operator.type), CLOSE)
    return grouped(node, data)


def _union(node: Node, data: bytes) -> Parts:
    """It may start with its operator."""
    members = [*_flattened(node, "|" if node.type == "union_type" else "&")]
    return (OPEN, *members, CLOSE) if len(members) > 1 else members


def _arrow(node: Node, data: bytes) -> Iterator[Node | str]:
    lone = node.child_by_field_name("parameter")
    yield OPEN
    for child in node.children:
        parts: Parts = ("(", child, ")") if child == lone else (child,)
        yield from parts
    yield CLOSE


def _new(node: Node, data: bytes) -> Parts:
    constructor = node.child_by_field_name("constructor")
    parts = (part for child in node.children for part in ((OPEN, child, CLOSE) if child == constructor else (child,)))
    return (*parts, *(() if node.child_by_field_name("arguments") else ("(", ")")))


def _for(node: Node, data: bytes) -> Iterator[Node | str]:
    yield "%for"
    for field in ("initializer", "condition", "increment"):
        yield OPEN
        yield from node.children_by_field_name(field)
        yield CLOSE
    yield from node.children_by_field_name("body")


def _case(node: Node, data: bytes) -> Iterator[Node | str]:
    for child in node.children:
        yield child
        if (child.is_named and not child.is_extra) or child.type == ":":
            yield END


def _items(node: Node, data: bytes) -> list[Node]:
    """Without a trailing comma, which would not be seen as one after a definition that is left out."""
    parts = [child for child in node.children if not child.is_extra]
    if len(parts) > 3 and parts[-2].type == "," and parts[-3].is_named:
        del parts[-2]
    return parts


def _attribute(node: Node, data: bytes) -> Iterator[Node | str]:
    for child in node.children:
        if child.type == "string":
            yield constant('"' + text_of(child, data)[1:-1].replace("&quot;", '"').replace("&apos;", "'"))
        else:
            yield child


def _jsx_text(text: str) -> str:
    """Without the whitespace at either end, if that holds a line break."""
    for strip in (str.lstrip, str.rstrip):
        stripped = strip(text, " \t\n")
        text = stripped if stripped.count("\n") < text.count("\n") else text
    return text


def _element(node: Node, data: bytes) -> Iterator[Node | str]:
    """Text as JSX means it: a line break at either end is nothing, and `{" "}` is a space."""
    text, at = "", node.start_byte
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference") or child.is_extra:
            continue
        text += _jsx_text(data[at : child.start_byte].decode(errors="replace"))
        at = child.end_byte
        inner = code_in(child) if child.type == "jsx_expression" else None
        if inner and inner[0].type == "string" and _string_value(inner[0], data) == " ":
            text += " "
        elif inner != []:  # An empty one holds only a comment.
            if text:
                yield constant('"' + _JSX_SPACE.sub(" ", text))
            text = ""
            yield child


_GROUPED = """
    unary_expression update_expression ternary_expression augmented_assignment_expression
    yield_expression sequence_expression as_expression satisfies_expression type_assertion
    function_type constructor_type conditional_type index_type_query readonly_type infer_type
    type_annotation
"""
_LISTED = "program statement_block class_body object switch_body"
_KEYED = """
    pair pair_pattern method_definition field_definition public_field_definition property_signature method_signature
    abstract_method_signature enum_assignment
"""

SHAPES: dict[str, Shape] = {
    **dict.fromkeys(_GROUPED.split(), grouped),
    **dict.fromkeys(_LISTED.split(), _listed),
    **dict.fromkeys(_KEYED.split(), _keyed),
    **dict.fromkeys(("type_query", "nested_type_identifier", "nested_identifier"), _imported),
    "member_expression": _member,
    "import": lambda node, data: (KEYWORD + "import",),
    "assignment_expression": _unless_using,
    "await_expression": _unless_using,
    "lexical_declaration": _declaration,
    "for_in_statement": _loop,
    "decorator": _decorator,
    "object_type": _object_type,
    "interface_body": _object_type,
    "call_expression": _call,
    "arguments": _items,
    "array": _items,
    "enum_body": _enum_body,
    "empty_statement": nothing,
    "hash_bang_line": nothing,
    "string": _string,
    "template_string": template,
    "template_literal_type": template,
    "number": _number,
    "regex": _regex,
    "parenthesized_expression": _parenthesized,
    "parenthesized_type": _parenthesized,
    "binary_expression": _binary,
    "union_type": _union,
    "intersection_type": _union,
    "arrow_function": _arrow,
    "new_expression": _new,
    "for_statement": _for,
    "switch_case": _case,
    "switch_default": _case,
    "jsx_attribute": _attribute,
    "jsx_element": _element,
}
