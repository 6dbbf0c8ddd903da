"""A definition's lines, parsed apart from their file: where the definition lies in them, and how they are indented."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Node

from remora import languages
from remora.base.nodes import SourceError
from remora.languages.trees import definitions, validity
from remora.languages.trees.dialect import Definition, Dialect
from remora.languages.trees.limits import check_size, timed

_ALONE = "\nSOURCE"
_MARKS = ("decorator", "attribute_item", "annotation", "marker_annotation")
_EXPORT = re.compile(rb"(?:export\s+(?:default\s+)?)?")


class Piece(NamedTuple):
    source: str
    wrapper: str
    """The text around it that made it parse, with the source on its second line."""
    data: bytes
    root: Node
    start: int
    end: int
    """Where the source lies in `data`."""
    definitions: list[Definition]
    """Those that start on its lines."""


class Cut(NamedTuple):
    """A piece's source, in order."""

    before: str
    overloads: str
    marks: str
    """Decorators, annotations or attributes."""
    export: str
    core: str
    after: str


def _dialects(path: str) -> Sequence[Dialect]:
    found: Sequence[Dialect] = import_module(f"remora.languages.{languages.of(path).family}.dialect").dialects(path)
    return found


def wrappers(path: str, node_type: str) -> list[str]:
    """Those to try, the likeliest first."""
    inside = _dialects(path)[0].wrappers
    return [_ALONE] if node_type == "file" else [*inside, _ALONE] if node_type == "method" else [_ALONE, *inside]


@timed()
def read(path: str, source: str, wrapper: str) -> Piece:
    """Raises `SourceError`, with a line of `source`."""
    head, _, tail = (each.encode() for each in wrapper.replace("OWNER", "Owner").partition("SOURCE"))
    if source.startswith("#!"):
        head = head.lstrip()
    data = head + source.encode(errors="replace") + tail
    try:
        check_size(data)
        valid = validity.parse(_dialects(path), "", data)
    except SourceError as error:
        line, reason = str(error).removeprefix("line ").split(": ", 1)
        raise SourceError(max(int(line) - head.count(b"\n"), 1), reason) from None
    found = [
        each for each in definitions.find(valid.dialect, valid.tree, data)[0] if each.parts[0].start_byte >= len(head)
    ]
    return Piece(source, wrapper, data, valid.tree.root_node, len(head), len(data) - len(tail), found)


def cut(piece: Piece, definition: Definition) -> Cut:
    data, parts = piece.data, definition.parts
    last = len(parts) - 1
    while last and parts[last - 1].type in _MARKS:
        last -= 1
    marks = export = parts[last].start_byte
    while mark := _mark_at(piece.root, export):
        export = len(data) - len(data[mark.end_byte :].lstrip())
    core = found.end() if (found := _EXPORT.match(data, export)) else export
    edges = (piece.start, parts[0].start_byte, marks, export, core, min(_end_of_code(parts[-1]), piece.end), piece.end)
    return Cut(*(data[edges[at] : edges[at + 1]].decode() for at in range(6)))


def _end_of_code(node: Node) -> int:
    """A node may take in the comment after it."""
    while last := next((child for child in reversed(node.children) if not child.is_extra), None):
        node = last
    return node.end_byte


def _mark_at(root: Node, offset: int) -> Node | None:
    node = root.descendant_for_byte_range(offset, offset + 1)
    while node and node.start_byte == offset:
        if node.type in _MARKS or node.is_extra:
            return node
        node = node.parent
    return None


def _texts(root: Node) -> Iterator[Node]:
    """Its comments and string literals."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_extra or (node.is_named and ("string" in node.type or node.type == "template_literal_type")):
            yield node
        else:
            pending += node.children


def without_comments(piece: Piece, start: int, end: int) -> str:
    """The code in a range of the piece's bytes, with no whitespace."""
    data = bytearray(piece.data)
    for node in _texts(piece.root):
        if node.is_extra:
            data[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    return "".join(data[start:end].decode().split())


def renamed(piece: Piece, places: str, old: str, new: str) -> str:
    """The source, with the name replaced where it ends a match of the pattern, except in comments and strings."""

    def rename(found: re.Match[bytes]) -> bytes:
        node = piece.root.descendant_for_byte_range(piece.start + found.end() - 1, piece.start + found.end())
        is_name = node is not None and node.type.endswith("identifier")
        return found[0].removesuffix(old.encode()) + new.encode() if is_name else found[0]

    return re.sub(places.encode(), rename, piece.data[piece.start : piece.end]).decode()


def _lines(piece: Piece) -> list[str]:
    """Its lines, where each also holds the rest of any string that starts on it."""
    first = piece.data.count(b"\n", 0, piece.start)
    strings = [node for node in _texts(piece.root) if not node.is_extra]
    continued = {row - first for node in strings for row in range(node.start_point.row + 1, node.end_point.row + 1)}
    lines: list[str] = []
    for row, line in enumerate(piece.source.split("\n")):
        if row in continued:
            lines[-1] += "\n" + line
        else:
            lines.append(line)
    return lines


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _style(lines: list[str], *, is_copied: bool) -> tuple[str, str]:
    """The margin, and one level of indentation or nothing."""
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("*")] or [""]
    margin = _indent(code[0])
    # The first line's indentation is often lost in copying. The line that closes its block still has it.
    if is_copied and not margin and code[0].endswith(("{", "(")) and code[-1].lstrip().startswith("}"):
        margin = min(map(_indent, code[1:]), key=len, default="")
    deeper = (_indent(line)[len(margin) :] for line in code if line.startswith(margin))
    return margin, min(filter(None, deeper), key=len, default="")


def indented(piece: Piece, like: Piece) -> str:
    """The source, indented as `like` is. A string keeps its text, unless `like` shows that it was only displaced."""
    lines = _lines(piece)
    (old_margin, old_level), (margin, level) = _style(lines, is_copied=True), _style(_lines(like), is_copied=False)
    level = level or ("\t" if "\t" in margin else old_level)
    fitted = []
    for line in lines:
        first, *string = line.split("\n")
        indent, text = _indent(first), first.lstrip(" \t")
        below = indent[len(old_margin) :]
        below = below.replace(old_level, level) if old_level else below
        moved = [margin + each.removeprefix(old_margin) if each else each for each in string]
        if "\n".join([text, *string]) not in like.source and "\n".join([text, *moved]) in like.source:
            string = moved
        fitted += [margin + below + text if text else first if margin == old_margin else "", *string]
    return "\n".join(fitted)
