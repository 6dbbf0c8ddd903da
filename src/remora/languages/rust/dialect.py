"""Rust's definitions, and the type that each `impl` block gives its members."""

from collections.abc import Sequence
from pathlib import Path

from tree_sitter import Node

from remora.base.nodes import SourceError
from remora.languages.rust import macros
from remora.languages.rust.repairs import REPAIRS
from remora.languages.rust.shapes import SHAPES
from remora.languages.trees.dialect import Definition, Dialect, text_of
from remora.languages.trees.grammar import Grammar
from remora.languages.trees.tokens import OWNER_NAME, code_in, constant, leaves

_INNER_FIELDS = {
    "generic_type": "type",
    "reference_type": "type",
    "pointer_type": "type",
    "higher_ranked_trait_bound": "type",
    "dynamic_type": "trait",
    "scoped_type_identifier": "name",
    "scoped_identifier": "name",
    "macro_invocation": "macro",
}


def dialects(path: str) -> Sequence[Dialect]:
    return (_RUST,)


def _refine(found: list[Definition], data: bytes) -> list[Definition]:
    members: set[int] = set()
    for definition in found:
        if definition.node.type in ("impl_item", "trait_item") and (
            body := definition.node.child_by_field_name("body")
        ):
            members.update(child.id for child in body.children)
        if definition.node.type == "impl_item":
            definition.name = _type_name(definition.node.children_by_field_name("type")[0], data)
            if trait := definition.node.child_by_field_name("trait"):
                definition.context = constant(" ".join(word for word in leaves(trait, data) if word != ","))
    for definition in found:
        if definition.kind == "type" and definition.node.id in members:
            definition.role = "variable"
    return [each for each in found if _is_definition(each, data)]


def _is_definition(marked: Definition, data: bytes) -> bool:
    if marked.node.type == "macro_invocation":
        return data.startswith(b"macro ", marked.node.start_byte)
    return marked.role != "variable" or marked.name != "_"


def _type_name(node: Node, data: bytes) -> str:
    """`Cart` for `&mut shop::Cart<T>`. A type with no name has the word that Rust's manual uses, such as `slice`."""
    while True:
        if node.type in _INNER_FIELDS:
            node = node.children_by_field_name(_INNER_FIELDS[node.type])[0]
        elif node.type == "bounded_type" or (node.type == "tuple_type" and all(c.type != "," for c in node.children)):
            node = code_in(node)[0]
        elif node.type == "abstract_type":  # A half-typed `impl` above another
            raise SourceError(node.start_point.row + 1, "invalid syntax")
        elif node.type == "array_type":
            return "array" if node.child_by_field_name("length") else "slice"
        elif node.type == "function_type":
            if not (trait := node.child_by_field_name("trait")):
                return "fn"
            node = trait
        else:
            return node.type.removesuffix("_type") if node.child_count else text_of(node, data)


_GRAMMAR = Grammar.of("tree_sitter_rust", Path(__file__).with_name("rust.scm"))
_RUST = Dialect(
    _GRAMMAR,
    {**SHAPES, **macros.shapes(_GRAMMAR)},
    wrappers=("impl OWNER {\nSOURCE\n}", "struct OWNER {\nSOURCE\n}", "enum OWNER {\nSOURCE\n}"),
    prefixes=frozenset({"attribute_item"}),
    namespaces=frozenset({"mod"}),
    own_methods=(("self", "."), ("Self", "::"), (OWNER_NAME, "::")),
    has_namesake_fields=True,
    hides_owner=True,
    repairs=REPAIRS,
    refine=_refine,
    refine_calls=macros.with_inner_calls,
)
