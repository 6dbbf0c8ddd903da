"""The tokens of macros' arguments and rules, and the calls in them.

The grammar leaves these as nested lists of tokens, but `rustfmt` formats those that parse as code. So such a list is
parsed again, and read as any other code. What does not parse counts token by token.
"""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from remora.languages.trees.dialect import Parts, Shape, text_of
from remora.languages.trees.grammar import Grammar
from remora.languages.trees.tokens import END, SEMICOLON, code_in, constant

_MAX_LEVEL = 4
"""How many macros deep the arguments are parsed. Each level parses the text inside it once more."""
_METAVARIABLE = re.compile(rb"\$(?=\w)")
_LETTER = "\N{LATIN LETTER ALVEOLAR CLICK}".encode()
"""Stands for the `$` of a metavariable, which makes it an ordinary name."""
_ARGUMENTS = (b"const _: _ = [%b\n];", b"const _: _ = {%b\n};")
_BODY = _ARGUMENTS[1:]
_CALLED = re.compile(rb"\s*(?:\(|![(\[{]|::<)")


class _Excerpt(bytes):
    level: int


def shapes(grammar: Grammar) -> dict[str, Shape]:
    return {
        "macro_invocation": partial(_invocation, grammar),
        "macro_rule": partial(_rule, grammar),
        "macro_definition": _definition,
        "attribute_item": _attribute,
        **dict.fromkeys(("token_tree", "token_tree_pattern"), _tokens),
        **dict.fromkeys(("token_repetition", "token_repetition_pattern"), _repetition),
    }


def _invocation(grammar: Grammar, node: Node, data: bytes) -> Parts:
    name, arguments = code_in(node)
    return (name, "!", "(", *_contents(grammar, arguments, data, _ARGUMENTS), ")")


def _rule(grammar: Grammar, node: Node, data: bytes) -> Parts:
    pattern, body = code_in(node)
    return ("(", *_inside(pattern, data), ")", "=>", *_contents(grammar, body, data, _BODY), END)


def _definition(node: Node, data: bytes) -> Parts:
    return ("%macro_rules", *code_in(node))


def _contents(grammar: Grammar, tree: Node, data: bytes, frames: tuple[bytes, ...]) -> Parts:
    """What stands between a list's brackets, whose kind means nothing."""
    level = data.level if isinstance(data, _Excerpt) else 0
    text = _METAVARIABLE.sub(_LETTER, data[tree.start_byte + 1 : tree.end_byte - 1])
    for frame in frames if level < _MAX_LEVEL else ():
        excerpt = _Excerpt(frame % text)
        excerpt.level = level + 1
        root = grammar.parse(excerpt).root_node
        if not root.has_error and (value := root.children[0].child_by_field_name("value")):
            return (excerpt, value, data)
    return ("[", *_inside(tree, data), "]")


def _inside(tree: Node, data: bytes) -> Iterator[Node | str]:
    code = [child for child in tree.children if not child.is_extra]
    for at in range(1, len(code) - 1):
        child, before = code[at], code[at - 1]
        is_argument_list = before.is_named or before.type in ("!", ">")
        if child.type == "token_tree" and not is_argument_list and _is_tuple_of_one(child):
            yield "(,"
        if child.type == "@":  # It may stand for a sign that the grammar trips on.
            yield text_of(child, data)
        else:
            yield SEMICOLON if child.type == ";" else child


def _is_tuple_of_one(tree: Node) -> bool:
    kinds = [child.type for child in tree.children if not child.is_extra]
    return kinds[-2:] == [",", ")"] and kinds.count(",") == 1


def _tokens(node: Node, data: bytes) -> Parts:
    return (node.children[0], *_inside(node, data), node.children[-1])


def _repetition(node: Node, data: bytes) -> Parts:
    """The grammar gives no leaf for the separator in `$(...),*`."""
    *_, closer, operator = (child for child in node.children if not child.is_extra)
    separator = b"".join(data[closer.end_byte : operator.start_byte].split()).decode(errors="replace")
    return ("$(", *[*_inside(node, data)][1:-1], constant(f"){separator}{operator.type}"))


def _attribute(node: Node, data: bytes) -> Parts:
    """`#[derive(A, B)]` is `#[derive(A)] #[derive(B)]`."""
    name, *rest = code_in(code_in(node)[0])
    if data[name.start_byte : name.end_byte] != b"derive" or not rest or rest[0].type != "token_tree":
        return (*node.children, END)
    parts: list[Node | str] = []
    is_first = True
    for child in rest[0].children[1:-1]:
        if child.type == ",":
            is_first = True
        elif not child.is_extra:
            parts += (END, "%derive", child) if is_first else (child,)
            is_first = False
    return (*parts, END)


def with_inner_calls(calls: list[Node], data: bytes) -> list[Node]:
    """In place of each macro call: the macro's name, and the names in its arguments that a bracket follows."""
    found = []
    for call in calls:
        if call.type != "macro_invocation":
            found.append(call)
            continue
        name, arguments = code_in(call)
        found.append(name.child_by_field_name("name") or name)
        pending = [arguments]
        while pending:
            node = pending.pop()
            if node.type == "token_tree":
                pending += node.named_children[::-1]
            elif node.type == "identifier" and _CALLED.match(data, node.end_byte):
                found.append(node)
    return found
