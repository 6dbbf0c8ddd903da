"""The valid code that the grammars trip on, and what they are given in its place.

Repairs are made throughout a file once any part of it trips, and a hash must not depend on the rest of its file. So
each either matches only what always trips, or gives the tokens that the code would give unrepaired: a name or a keyword
is spelled from the file's bytes, and not from the filler.
"""

import re
from collections.abc import Iterable

from tree_sitter import Node, Tree

from remora.languages.trees.dialect import Repair
from remora.languages.trees.grammar import Grammar


def _repair(pattern: str, filler: str) -> Repair:
    return Repair(re.compile(pattern.encode()), filler.encode())


_MODULE = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_IMPORT_TYPE = rf"import\({_MODULE}\)"

REPAIRS = (
    # Modules
    _repair(r"\bexport +(type) *\*", " "),
    _repair(r"\bimport +(defer(?= *\*)|source(?= +[\w$]+ +from\b))", " "),
    _repair(r"\b(export) +import +[\w$]+ *= *require\(", " "),
    _repair(r"\bexport +(default function) ?(?:<[^{};]{0,200}>)?\([^{};]{0,500}\):[^{};\n]*;", "function default"),
    _repair(r"\n[ \t]+(global) \{", " "),
    _repair(r"\bimport(\.defer|\.source)\(", " "),
    # Types
    _repair(r"[<,/\n][ \t]*(?:const )?((?:in out|in|out) )[\w$]+\s*(?=[,>=]|extends\b)", "_"),
    _repair(rf"\btypeof ({_IMPORT_TYPE})", "_"),
    _repair(rf"\b({_IMPORT_TYPE})\.(?!then\b|catch\b|finally\b)", "_"),
    _repair(r"\bkeyof +(readonly) ", " "),
    # Modifiers
    _repair(r"\b(?:static|public|private|protected|override|abstract) +(accessor) +[\w$#\['\"]", "readonly"),
    _repair(r"\b(?:static|readonly) +(declare) +[\w$]", " "),
    _repair(r"\b(static) +(?:readonly +)?\[[\w$]+: ", " "),
    _repair(r"\babstract +(override) +[\w$]", " "),
    _repair(r"\b(await) +using +[\w$]+(?::| of )", " "),
    _repair(r"\b(using) +[\w$]+(?::| of )", "const"),
    # Names that the grammars take for keywords
    _repair(r"\n[ \t]*(in|instanceof)(?:[_$\d]|\??:)", "_"),
    _repair(r"\b(abstract|accessor)(?:\??[:(]| = |;)", "_"),
    _repair(r"[\[,]\s*(any|boolean|number|object|string|symbol|unknown)\??:", "_"),
    _repair(r"\((any|boolean|number|object|string|symbol)\) =>", "_"),
    _repair(r"\b(unique) *<", "_"),
    _repair(r"\b(using)(?:[.(),;]| = )", "_"),
    # A template literal type may hold an escape.
    _repair(r"(\\[`\\$nrt])", "_"),
    # A tagged template may hold any escape.
    _repair(r"\\(u(?![0-9a-fA-F]{4}|\{[0-9a-fA-F]+\})|x(?![0-9a-fA-F]{2}))", "_"),
)

FLOW_REPAIRS = (
    _repair(r"\{(\|)", " "),
    _repair(r"(\|)\}", " "),
    _repair(r"(?:[\n{,;<]|\{\||\bstatic) *([+-])(?:[\w$]+\??[:,>]|\[[\w$]+: )", " "),
    _repair(r"(\.\.\.)\s*\}", " "),
    _repair(r"(?:\n +|, |\{\|? ?)(\.\.\.)[A-Z$][\w$.]*(?=,| ?\|?\})", " "),
    _repair(r"(?:\n +|, |\{\|? ?)(\.\.\.)[A-Z$][\w$.]*<", "_: "),
    _repair(r"\b(opaque) type ", " "),
    _repair(r"\b(declare) export ", " "),
    _repair(r"[:=] (\?)\([^()]*\) =>", " "),
    _repair(r"\)(: %checks)", " "),
)
"""For JavaScript that is read as TSX."""

_TAG_TYPES = re.compile(rb"(?<=[\w)])<(?:=>|[^<>`]|<(?:=>|[^<>`]|<[^<>`]*+>)*+>)++>(?=`)")
_AMPERSAND = re.compile(rb"&(?!#?\w{1,30};)")
_SIGNATURE = re.compile(rb"\n[ \t]*([ \t])(?:<\s*(?:const )?[\w$]+(?:\s+extends\s|\s*[,=]|\s*>\()|\[\s*[\w$]+: )")
_ENDS_A_TYPE = re.compile(rb"(?:[\w)\]}'\"`]|[^=]>)\Z")
_ATTRIBUTES = re.compile(rf"\bfrom *{_MODULE} *((?:with|assert) *\{{[^{{}}]*\}})".encode())

_TEXTS = ("jsx_text", "string_fragment")

_Edit = tuple[int, bytes]


class ScriptGrammar(Grammar):
    """Makes the repairs that only a tree can place. The shapes read what these hide from between the nodes."""

    def parse(self, data: bytes, path: str = "") -> Tree:
        # Even with no error, since the grammar reads tag<T>`text` as two comparisons.
        if b">`" in data and (edits := [_blank(each, 0) for each in _TAG_TYPES.finditer(data)]):
            root = super().parse(_edited(data, edits)).root_node
            data = _edited(data, [(at, new) for at, new in edits if _opens_template(root, at + len(new))])
        tree = super().parse(data, path)
        if not tree.root_node.has_error:
            return tree
        repaired = _edited(data, [*_semicolons(tree.root_node, data), *_export_attributes(tree.root_node, data)])
        # A bar is valid wherever an ampersand is, so this shows which of them are JSX text.
        if edits := [(each.start(), b"|") for each in _AMPERSAND.finditer(data)]:
            root = super().parse(_edited(repaired, edits)).root_node
            repaired = _edited(repaired, [each for each in edits if _at(root, each[0]).type in _TEXTS])
        return tree if repaired == data else super().parse(repaired)


def _edited(data: bytes, edits: Iterable[_Edit]) -> bytes:
    edited = bytearray(data)
    for at, new in edits:
        edited[at : at + len(new)] = new
    return bytes(edited)


def _blank(found: re.Match[bytes], group: int) -> _Edit:
    return found.start(group), re.sub(rb"[^\n]", b" ", found[group])


def _at(root: Node, offset: int) -> Node:
    return root.descendant_for_byte_range(offset, offset + 1) or root


def _opens_template(root: Node, offset: int) -> bool:
    template = _at(root, offset).parent
    return template is not None and template.type == "template_string" and template.start_byte == offset


def _semicolons(root: Node, data: bytes) -> Iterable[_Edit]:
    """One before each generic call signature or index signature that follows a member with none."""
    for found in _SIGNATURE.finditer(data):
        end = found.start()
        while end:
            if data[end - 1 : end].isspace():
                end -= 1
            elif (before := _at(root, end - 1)).type == "comment":
                end = before.start_byte
            else:
                break
        if _ENDS_A_TYPE.search(data[max(end - 2, 0) : end]):
            yield found.start(1), b";"


def _export_attributes(root: Node, data: bytes) -> Iterable[_Edit]:
    """The grammars know `with { type: "json" }` after an import alone. After an export it becomes a statement."""
    for found in _ATTRIBUTES.finditer(data):
        statement = _at(root, found.start()).parent
        if statement and statement.type != "import_statement":
            yield found.start(1), b";__=".ljust(found[1].index(b"{"))
