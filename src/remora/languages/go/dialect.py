"""Go's definitions, and the valid code that its grammar trips on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from remora.base.nodes import SourceError
from remora.languages.go.shapes import SHAPES
from remora.languages.trees.dialect import Definition, Dialect, repair, text_of
from remora.languages.trees.grammar import Grammar
from remora.languages.trees.limits import MAX_NAMES
from remora.languages.trees.tokens import bare, code_in

_KINDS = {"struct_type": "struct", "interface_type": "interface"}
_REPAIRS = (
    # `new` of a value, or a `new` or `make` of one's own. The grammar wants a type there, but not after other names.
    repair(r"\b(new|make)\(", "_", only_at_errors=True),
    # Empty statements
    repair(r"[;{\n][ \t]*(;[; \t]*)", " ", only_at_errors=True),
    repair(r"\b(?:if|switch)\s*(;)", " "),
    # A group of constants on one line
    repair(r"\bconst ?\([^()\n]{0,500}\w( )\)", ";"),
    # A method with type parameters
    repair(r"\bfunc \([^()]{1,200}\) \w+(\[[^()\n]{1,200}\])\(", " "),
)


def dialects(path: str) -> Sequence[Dialect]:
    return (_GO,)


def _refine(found: list[Definition], data: bytes) -> list[Definition]:
    refined: list[Definition] = []
    covered = 0
    for definition in sorted(found, key=lambda each: each.node.start_byte):
        node = definition.node
        is_local, covered = node.start_byte < covered, max(covered, node.end_byte)
        if definition.role == "variable":
            if not is_local and node.named_child_count <= MAX_NAMES:
                refined += _bound_function(node, data) or _variables(node, definition.kind, data)
            continue
        refined.append(definition)
        if definition.role == "method":
            _add_receiver(definition, data)
        elif definition.role == "class" and (written := node.child_by_field_name("type")):
            definition.kind = _KINDS.get(bare(written).type, "type")
            refined += _members(bare(written), data)
    _add_implied([each for each in refined if each.kind == "const"], data)
    return refined


def _add_implied(constants: list[Definition], data: bytes) -> None:
    """A constant with no value repeats the one above it in its group, and `iota` is its position there."""
    implied: dict[int, list[Node | str]] = {}
    for constant in constants:
        if constant.node.id not in implied and (group := constant.node.parent):
            given: list[Node] = []
            counts = False
            for position, spec in enumerate(code_in(group)):
                if value := spec.child_by_field_name("value"):
                    given = [*spec.children_by_field_name("type"), value]
                    counts = re.search(r"\biota\b", text_of(value, data)) is not None
                implied[spec.id] = [*([] if value else given), *([f"iota={position}"] if counts else [])]
        constant.implied = implied[constant.node.id]


def _add_receiver(method: Definition, data: bytes) -> None:
    receivers = code_in(method.node.children_by_field_name("receiver")[0])
    written = receivers[0].child_by_field_name("type") if len(receivers) == 1 else None
    while written and written.type in ("pointer_type", "generic_type", "parenthesized_type"):
        written = code_in(written)[0]
    if written is None or written.type != "type_identifier":
        raise SourceError(method.node.start_point.row + 1, "a method needs one receiver of a named type")
    method.owners = [text_of(written, data)]
    if name := receivers[0].child_by_field_name("name"):
        method.receiver = text_of(name, data)


def _bound_function(spec: Node, data: bytes) -> list[Definition]:
    """`var handle = func() {}` is the function `handle`."""
    names, values = spec.children_by_field_name("name"), spec.child_by_field_name("value")
    if len(names) != 1 or not values or (value := bare(code_in(values)[0])).type != "func_literal":
        return []
    return [Definition("function", "", text_of(names[0], data), spec, [spec], value.child_by_field_name("body"), names)]


def _variables(node: Node, kind: str, data: bytes) -> Iterator[Definition]:
    for name in node.children_by_field_name("name"):
        if name.is_named and (text := text_of(name, data)) != "_":
            yield Definition("variable", kind, text, node, [node], names=[name])


def _members(written: Node, data: bytes) -> Iterator[Definition]:
    """A struct's fields, or the methods that an interface asks for."""
    if written.type == "struct_type":
        for field in code_in(code_in(written)[0]):
            if field.named_child_count <= MAX_NAMES:
                yield from _variables(field, "field", data)
    elif written.type == "interface_type":
        for method in code_in(written):
            yield from _variables(method, "method", data)


_GO = Dialect(
    Grammar.of("tree_sitter_go", Path(__file__).with_name("go.scm")),
    SHAPES,
    wrappers=(
        "type (\nSOURCE\n)",
        "var (\nSOURCE\n)",
        "const (\nSOURCE\n)",
        "type OWNER struct {\nSOURCE\n}",
        "type OWNER interface {\nSOURCE\n}",
    ),
    has_groups=True,
    hides_owner=True,
    repairs=_REPAIRS,
    refine=_refine,
)
