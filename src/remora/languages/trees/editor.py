"""The `Editor` of plain text, and of any language that is read from its tree.

A proposal replaces whole lines. So whatever else stands on a definition's lines, such as the comma after an object's
method, is put back around the new definition.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.nodes import SourceError
from remora.languages.seam import Written
from remora.languages.trees import pieces
from remora.languages.trees.dialect import Definition
from remora.languages.trees.pieces import Cut, Piece

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$\n?", re.MULTILINE)
_ALL_FENCED = re.compile(r"\s*(```+|~~~+).*\n(?P<text>(?s:.*\n))\1\s*")
_DOC_COMMENT = re.compile(r"(?:#!.*\n)?\s*(?:/\*[*!]|//|#!?\[doc\b)")
_HEADER = re.compile(r"^[ \t]*(?![@*\s]|#\[|/[/*])(?s:.*?)(?:\{(?=[ \t]*$)|;$|\Z)", re.MULTILINE)


def fit(code: Written, source: str) -> str:
    if not source.strip():
        raise RemoraError(f"The new source is empty. Send the whole of `{code.name}`.")
    if languages.of(code.file_path).name == "text":
        fenced = None if _FENCE.match(code.source) else _ALL_FENCED.fullmatch(source)
        return (fenced["text"] if fenced else source).removesuffix("\n") + "\n"
    if code.node_type == "file":
        return _parsed(code, source, pieces.wrappers(code.file_path, "file")[0]).source
    old, was = _in_place(code)
    new = _parsed(code, source, old.wrapper)
    new = _parsed(code, pieces.indented(new, old), old.wrapper)
    if not (own := _own(new, code.name, code.node_type)):
        raise RemoraError(
            f"The new source must be the whole definition `{code.name}`, under that name and with nothing around it. "
            "A rewrite cannot rename or remove it."
        )
    around, old_around = _around(new, own[0]), _around(old, was)
    if any(around) and around != old_around:
        raise RemoraError(
            f"The new source must be the one definition `{code.name}`, but it holds something else. "
            "Put helpers inside the definition, or leave them out."
        )
    before, after = pieces.cut(old, was), pieces.cut(new, own[0])
    if not any(around):
        after = _with_neighbours(after, before, *old_around)
    kept = after._replace(
        overloads=after.overloads or before.overloads,
        marks=after.marks or before.marks,
        export=after.export or before.export,
    )
    return _parsed(code, "".join(kept), old.wrapper).source


def _parsed(code: Written, text: str, wrapper: str) -> Piece:
    """The first reading that parses: out of a code fence that starts it, as it is, or out of one among prose."""
    readings = [text]
    if fences := list(_FENCE.finditer(text)):
        inside = text[fences[0].end() : fences[-1].start() if len(fences) > 1 else None]
        # JavaScript would take a fence for template literals, so the whole comes first only if it starts like code.
        starts_as_code = re.search(r"[{`]|/\*", text[: fences[0].start()])
        readings.insert(1 if starts_as_code else 0, inside)
    refusal = None
    for reading in readings:
        lines = re.sub(r"\A\s*\n", "", reading).rstrip() + "\n"
        if not lines.strip():
            raise RemoraError(f"The new source is empty. Send the whole of `{code.name}`.")
        try:
            return pieces.read(code.file_path, lines, wrapper)
        except SourceError as error:
            refusal = refusal or error
    raise RemoraError(f"The new source does not parse ({refusal}). Send the whole of `{code.name}` as plain code.")


def _own(piece: Piece, name: str, node_type: str) -> list[Definition]:
    """The outermost definitions of this name and type."""
    roles = ("function", "method") if node_type in ("function", "method") else (node_type,)
    found: list[Definition] = []
    for each in piece.definitions:
        is_inside = found and each.parts[0].start_byte < found[-1].parts[-1].end_byte
        if each.role in roles and fqns.as_name(each.name) == name and not is_inside:
            found.append(each)
    return found


def _readings(path: str, source: str, name: str, node_type: str) -> Iterator[tuple[Piece, Definition]]:
    for wrapper in pieces.wrappers(path, node_type):
        with suppress(SourceError):
            piece = pieces.read(path, source, wrapper)
            if len(own := _own(piece, name, node_type)) == 1:
                yield piece, own[0]


def _in_place(code: Written) -> tuple[Piece, Definition]:
    if found := next(_readings(code.file_path, code.source, code.name, code.node_type), None):
        return found
    raise RemoraError(
        f"`{code.name}` shares a line with code that it cannot be told apart from, so it cannot be rewritten alone. "
        "Ask what encloses it to make the change."
    )


def _around(piece: Piece, definition: Definition) -> tuple[str, str]:
    """The other code before and after it, less a comma or semicolon that only ends it."""
    before = pieces.without_comments(piece, piece.start, definition.parts[0].start_byte)
    after = pieces.without_comments(piece, definition.parts[-1].end_byte, piece.end)
    return before, "" if after in (",", ";") else after


def _with_neighbours(new: Cut, old: Cut, code_before: str, code_after: str) -> Cut:
    """`new`, which stands alone, with what shared the lines of `old`."""
    before = new.before.rstrip(" \t") + old.before if code_before else new.before
    ending = old.after.lstrip()[:1]
    if code_after or not new.after.strip(",; \n"):
        after = old.after
    else:
        after = (ending if ending in ",;" else "") + new.after.lstrip(",;")
    core = new.core.removesuffix(";") if ending in (",", ";", ")") else new.core
    # What follows on its line may rely on its semicolon.
    if code_after and old.core.endswith(";") and not core.endswith((";", "}")):
        core += ";"
    return new._replace(before=before, core=core, after=after)


def unchanged_hint(code: Written) -> str:
    is_kept = code.node_type != "file" and code.source.lstrip().startswith(("@", "#[", "export "))
    return " Decorators, attributes and `export` that are left out are kept." if is_kept else ""


def has_docstring(source: str, node_type: str, above: str) -> bool:
    return bool(_DOC_COMMENT.match(source) or _DOC_COMMENT.match(above) or above.rstrip().endswith("*/"))


def header(source: str) -> str | None:
    found = _HEADER.search(source)
    return found[0].rstrip() if found else None


def carry_over(base: str, source: str, old_name: str, now: str, name: str, node_type: str) -> str | None:
    if now == base:
        return source
    if node_type == "file":
        return None
    # The caller gives no path, so the language is the first in which the code is such a definition.
    paths = [f"a{suffix}" for suffix in (".tsx", ".ts", ".js", ".go", ".rs", ".java")]
    readings = ((path, *each) for path in paths for each in _readings(path, now, name, node_type))
    if not (found := next(readings, None)):
        return None
    path, current, _ = found
    old = re.escape(old_name)
    anywhere, own = rf"(?<![\w$]){old}(?![\w$])", rf"(?:(?<![\w$.])|\b(?:this|self)\.){old}(?![\w$])"
    # A rename may or may not have reached the definition's uses of its own name.
    for places in (own, anywhere, None):
        with suppress(SourceError):
            before, after = (
                pieces.indented(_renamed(path, text, current.wrapper, places, old_name, name, node_type), current)
                for text in (base, source)
            )
            if _without_blanks(before) == _without_blanks(now):
                return after
    return None


def _renamed(path: str, source: str, wrapper: str, places: str | None, old: str, new: str, node_type: str) -> Piece:
    """With no `places`, only its header is renamed."""
    piece = pieces.read(path, source, wrapper)
    if places:
        return pieces.read(path, pieces.renamed(piece, places, old, new), wrapper)
    data = bytearray(piece.data[: piece.end])
    names = {(name.start_byte, name.end_byte) for each in _own(piece, old, node_type) for name in each.names}
    for start, end in sorted(names, reverse=True):
        if data[start:end] == old.encode():
            data[start:end] = new.encode()
    return pieces.read(path, data[piece.start :].decode(), wrapper)


def _without_blanks(source: str) -> str:
    """Empty the lines that hold only whitespace, which some editors indent."""
    return re.sub(r"(?m)^[ \t]+$", "", source)
