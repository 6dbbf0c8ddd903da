"""The tokens of template literals. Their text counts to the byte, unless Prettier formats it as another language."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from remora.languages.trees.dialect import text_of
from remora.languages.trees.tokens import constant

_HOLE = "\0"
"""Stands for a substitution. No source file holds this character."""
_QUOTED = re.compile(r"""("[^"\n]*"|'[^'\n]*')""")
_QUERY = re.compile(r"\s*(?:(?:query|mutation|subscription)(?:\s+\w+)?\s*(?:\{|\(\s*\$)|fragment \w+ on \w+\s*\{)")
"""Prettier knows GraphQL by a comment before it, but a hash must not depend on a comment."""
_TYPE_TOKEN = re.compile(r"//.*|/\*(?s:.*?)\*/|(?<=[:<])\s*\||([\w$]+|[^\s;,'\"()])")


def template(node: Node, data: bytes) -> Iterator[Node | str]:
    holes = [child for child in node.named_children if child.type in ("template_substitution", "template_type")]
    starts = (node.start_byte + 1, *(hole.end_byte for hole in holes))
    ends = (*(hole.start_byte for hole in holes), node.end_byte - 1)
    texts = [data[start:end].decode(errors="replace") for start, end in zip(starts, ends, strict=True)]
    parent = node.parent
    if parent and parent.type == "call_expression" and (before := node.prev_sibling):
        # A tag's type arguments, which the grammar was not shown.
        between = data[before.end_byte : node.start_byte].decode(errors="replace")
        yield from filter(None, _TYPE_TOKEN.findall(between))
    plain = _graphql if _QUERY.match(texts[0]) else _language(parent, data) if parent else None
    if plain and not any(_HOLE in text for text in texts):
        texts = plain(_HOLE.join(texts)).split(_HOLE)
    yield "`"
    for text, hole in zip(texts, holes, strict=False):
        yield from (constant('"' + text), hole)
    yield from (constant('"' + texts[-1]), "`")


def _language(parent: Node, data: bytes) -> Callable[[str], str] | None:
    """What takes the layout out of a template that stands here."""
    if parent.type == "call_expression":
        tag = parent.child_by_field_name("function") or parent
        if data.startswith((b"styled.", b"styled(", b"styled\n", b"css."), tag.start_byte):
            return _css
        is_table = tag.type == "member_expression" and data.endswith(b".each", 0, tag.end_byte)
        return _table if is_table else _BY_TAG.get(text_of(tag, data)) if tag.type == "identifier" else None
    if parent.type == "jsx_expression" and (outer := parent.parent):
        return _css if data.startswith((b"css=", b"<style"), outer.start_byte) else None
    pair = parent.parent if parent.type == "array" else parent
    if pair and pair.type == "pair" and (key := pair.child_by_field_name("key")):
        plain = _IN_COMPONENT.get(text_of(key, data).strip("'\""))
        call = plain and pair.parent and pair.parent.parent and pair.parent.parent.parent
        return plain if call and data.startswith(b"Component(", call.start_byte) else None
    return None


def _outside_quotes(text: str, plain: Callable[[str], str]) -> str:
    parts = _QUOTED.split(text.strip())
    return "".join(f'"{part[1:-1]}"' if at % 2 else plain(part) for at, part in enumerate(parts))


def _spaced(text: str, around: str, after: str = "", before: str = "") -> str:
    """With single spaces, and none around, after or before these characters."""
    return re.sub(rf"(?<=[{around}{after}]) | (?=[{around}{before}])", "", re.sub(r"\s+", " ", text))


def _css(text: str) -> str:
    def plain(part: str) -> str:
        part = re.sub(r"#[0-9A-Fa-f]{3,8}\b(?=[^{};]{0,200}(?:[;}]|$))", lambda found: found[0].lower(), part)
        part = re.sub(r"(?<![\w.])\.(?=\d)", "0.", part)
        part = re.sub(r"(?<=\d)(?:\.0+|(\.\d*[1-9])0+)(?!\d)", r"\1", part)
        return _spaced(part, "{};,>+~/", after=":(", before=")!").replace(";}", "}")

    return _outside_quotes(text, plain).removesuffix(";")


def _html(text: str) -> str:
    """Styles and scripts inside it are formatted too."""
    text = re.sub(r"(?i)<!doctype", "<!doctype", text.strip()).replace("'", '"')
    text = _spaced(text, "<>{};=", after=':,("', before=')"').replace(" />", "/>").replace("/>", ">")
    return re.sub(r';(?=[}<"])', "", re.sub(f"(?<={_HOLE}) (?={_HOLE})", "", text))


def _graphql(text: str) -> str:
    return _outside_quotes(text, lambda part: _spaced(part.replace(",", " "), r"{}()\[\]:=|@." + _HOLE))


def _table(text: str) -> str:
    return "\n".join(_spaced(line, "|").strip() for line in text.strip().split("\n"))


def _markdown(text: str) -> str:
    return " ".join(text.split())


_BY_TAG = {
    **dict.fromkeys(("css", "keyframes", "createGlobalStyle"), _css),
    **dict.fromkeys(("gql", "graphql"), _graphql),
    **dict.fromkeys(("md", "markdown"), _markdown),
    "html": _html,
}
_IN_COMPONENT = {"template": _html, "styles": _css}
"""Angular's."""
