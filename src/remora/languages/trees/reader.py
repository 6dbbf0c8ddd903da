"""The `Reader` of a language that is read from its tree. Its package has a module `dialect`, with `dialects(path)`."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from importlib import import_module

from remora import languages
from remora.base import fqns
from remora.base.caches import Memo
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, SourceError
from remora.languages.text.reader import decode, encoding_of
from remora.languages.trees import definitions, tokens, validity
from remora.languages.trees.dialect import Definition, Dialect, Parsed, text_of
from remora.languages.trees.limits import check_size, timed
from remora.languages.trees.own_names import hide_own_names
from remora.languages.trees.validity import Valid

__all__ = ["as_file", "decode", "encoding_of", "read", "skim", "variables"]

_Code = tuple[str, str, str]
"""A node's hash, signature and fingerprint."""
_LARGE = 20_000
"""A definition of more bytes is mostly a class, which is seldom met twice."""


@timed()
def read(file: CSTNode) -> list[CSTNode]:
    data, valid = parse_valid(file)
    found, calls = definitions.find(valid.dialect, valid.tree, data)
    placed = [each for each in definitions.place(valid.dialect, found) if each[0].role != "variable"]
    nodes = _nodes(file, valid, data, placed)
    parsed = Parsed(file, data, valid.tree.root_node, [definition for definition, _ in placed], calls)
    file.references = valid.dialect.references(parsed) if valid.dialect.references else _called_names(parsed)
    return nodes


@timed()
def skim(file: CSTNode, memo: Memo, with_variables: bool) -> list[CSTNode]:
    try:
        data, valid = parse_valid(file)
    except SourceError as error:
        file.error = str(error)
        data, dialect = file.source.encode(errors="replace"), _dialects(file.file_path)[0]
        check_size(data)
        valid = Valid(dialect, dialect.grammar.parse(data), [])
    try:
        placed = definitions.place(valid.dialect, definitions.find(valid.dialect, valid.tree, data)[0])
        nodes = _nodes(file, valid, data, [each for each in placed if each[0].role != "variable"], memo)
    except (LookupError, AttributeError, ValueError, AssertionError):
        if not file.error:
            raise
        return [file]  # A dialect counts on the children that valid code has.
    return nodes + variables(file) if with_variables else nodes


def _nodes(
    file: CSTNode,
    valid: Valid,
    data: bytes,
    placed: list[tuple[Definition, Definition | None]],
    memo: Memo | None = None,
) -> list[CSTNode]:
    own = [definition for definition, _ in placed]
    nested = {part.id for definition in own for part in definition.parts}
    spans = _Spans(own)
    extras: dict[Definition | None, list[str]] = {}
    for start, end in valid.blanked:
        extras.setdefault(spans.innermost(start), []).extend(_words(data[start:end]))

    top_level = tokens.walk([valid.tree.root_node], valid.dialect, data, nested)[0]
    file.hash, _, file.fingerprint = _hashed(top_level + extras.get(None, []))
    nodes = [file]
    scopes = {definition.scope for definition in own}
    for definition, holder in placed:
        # A method may be declared outside its class, as in Go and Rust.
        outer = definition.scope.rpartition(".")[0]
        parent = outer if outer in scopes else holder.scope if holder else ""
        read = partial(_code, valid, data, definition, nested, extras.get(definition, []))
        start, end = definition.parts[0].start_byte, definition.parts[-1].end_byte
        if memo and end - start < _LARGE and not (definition.implied or file.error):
            context = (valid.dialect, definition.scope, definition.role, definition.context)
            nodes.append(_node(file, definition, parent, memo.of(data[start:end], context, read)))
        else:
            nodes.append(_node(file, definition, parent, read()))
    return nodes


@timed()
def variables(file: CSTNode) -> list[CSTNode]:
    """None of a file whose variables are beyond a limit, since its other agents do not depend on them."""
    try:
        data, valid = parse_valid(file)
        placed = definitions.place(valid.dialect, definitions.find(valid.dialect, valid.tree, data)[0])
        return [
            _node(
                file,
                each,
                holder.scope if holder else "",
                _code(valid, data, each, set(), _blanked_in(each, valid, data)),
            )
            for each, holder in placed
            if each.role == "variable"
        ]
    except SourceError:
        return []


def _blanked_in(variable: Definition, valid: Valid, data: bytes) -> list[str]:
    first, last = (bisect_left(valid.blanked, (at,)) for at in (variable.parts[0].start_byte, variable.node.end_byte))
    return [word for start, end in valid.blanked[first:last] for word in _words(data[start:end])]


def _words(blanked: bytes) -> list[str]:
    """What counts for a hash of the text that a repair hid from the grammar."""
    return re.findall(r"\w+|\*", blanked.decode(errors="replace"))


def as_file(path: str, source: str, owner: str | None) -> tuple[str, int]:
    name = fqns.last_name(owner or "Owner")
    wrapped = [each.replace("OWNER", name).replace("SOURCE", source) for each in _dialects(path)[0].wrappers]
    best: tuple[str, int] | None = None
    others = []
    for text in [*wrapped, f"\n{source}"] if owner else [f"\n{source}", *wrapped]:
        nodes = languages.parse_text(path, text)
        if at := next((at for at, node in enumerate(nodes) if node.start_line > 1), None):
            best = best or (text, at)
        elif not nodes[0].error:
            others.append(text)
        if best and not _dialects(path)[0].has_groups:
            return best
    # A variable's source may not say what it is, so it stands in each place that it fits.
    if best:
        return "\n".join([best[0], *others]), best[1]
    text = "\n".join(others) or source
    return text, len(languages.parse_text(path, text))


def _dialects(path: str) -> Sequence[Dialect]:
    found: Sequence[Dialect] = import_module(f"remora.languages.{languages.of(path).family}.dialect").dialects(path)
    return found


def parse_valid(file: CSTNode) -> tuple[bytes, Valid]:
    data = file.source.encode(errors="replace")
    check_size(data)
    # Go's grammar wants the last declaration ended.
    data += b"" if data.endswith(b"\n") else b"\n"
    return data, validity.parse(_dialects(file.file_path), file.file_path, data)


def _code(valid: Valid, data: bytes, definition: Definition, nested: set[int], extras: list[str]) -> _Code:
    own_parts = nested.intersection(part.id for part in definition.parts)
    names = {name.id for name in definition.names}
    # The set is lent and put back, since a copy for each definition would be quadratic.
    nested -= own_parts
    nested |= names
    code, header = tokens.walk(definition.parts, valid.dialect, data, nested, definition.body)
    nested -= names
    nested |= own_parts
    hide_own_names(code, definition, valid.dialect)
    for each in definition.implied:
        code += [each] if isinstance(each, str) else tokens.walk([each], valid.dialect, data, set(), None)[0]
    context = {"context": definition.context} if definition.context else {}
    return _hashed(code + extras, json.dumps({"header": " ".join(code[:header]), **context}, ensure_ascii=False))


def _hashed(code: list[str], signature: str = "") -> _Code:
    fingerprint = TOKEN_SEPARATOR.join(code)
    return sha256(fingerprint.encode()).hexdigest(), signature, fingerprint


def _node(file: CSTNode, definition: Definition, parent: str, code: _Code) -> CSTNode:
    path, last = file.file_path, definition.parts[-1].end_point
    lines = (definition.parts[0].start_point.row + 1, last.row + (last.column > 0))
    place = (fqns.join(path, definition.scope), path, *lines, fqns.join(path, parent))
    return CSTNode(definition.role, definition.name, *place, *code, language=file.language, kind=definition.kind)


class _Spans:
    """Which definition a byte lies in."""

    def __init__(self, found: list[Definition]) -> None:
        self._starts: list[int] = [0]
        self._owners: list[Definition | None] = [None]
        around: list[Definition] = []
        for definition in [*found, None]:
            while around and (not definition or around[-1].parts[-1].end_byte <= definition.parts[0].start_byte):
                self._starts.append(around.pop().parts[-1].end_byte)
                self._owners.append(around[-1] if around else None)
            if definition:
                around.append(definition)
                self._starts.append(definition.parts[0].start_byte)
                self._owners.append(definition)

    def innermost(self, offset: int) -> Definition | None:
        return self._owners[bisect_right(self._starts, offset) - 1]


def _called_names(parsed: Parsed) -> str:
    """An empty interface, and as uses `{"unresolved": {name: {scope: [line, ...]}}}`."""
    called: dict[str, dict[str, list[int]]] = {}
    spans = _Spans(parsed.definitions)
    for name in parsed.calls:
        caller = spans.innermost(name.start_byte)
        by_scope = called.setdefault(text_of(name, parsed.data), {})
        by_scope.setdefault(caller.scope if caller else "", []).append(name.start_point.row + 1)
    return "{}\n" + json.dumps({"unresolved": called}, separators=(",", ":"))
