"""Java's definitions, and the valid code that its grammar trips on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from remora.languages.java.shapes import SHAPES
from remora.languages.trees.dialect import Definition, Dialect, Repair, text_of
from remora.languages.trees.grammar import Grammar
from remora.languages.trees.tokens import OWNER_NAME, code_in

_REPAIRS = (
    # `import module java.base;`
    Repair(re.compile(rb"\bimport[ \t]+(module)[ \t]+\w"), b" "),
)


def dialects(path: str) -> Sequence[Dialect]:
    return (_JAVA,)


def _refine(found: list[Definition], data: bytes) -> list[Definition]:
    return [each for marked in found for each in (_fields(marked.node, data) if marked.kind == "field" else [marked])]


def _fields(declaration: Node, data: bytes) -> Iterator[Definition]:
    """Each field of `int a, b;` has the modifiers and the type. It qualifies the members of an anonymous class."""
    shared = [child for child in code_in(declaration) if child.type != "variable_declarator"]
    for declarator in declaration.children_by_field_name("declarator"):
        names = declarator.children_by_field_name("name")
        name = text_of(names[0], data)
        yield Definition("variable", "field", name, declarator, [*shared, declarator], names=names)
        if (value := declarator.child_by_field_name("value")) and data.find(b"{", *value.byte_range) >= 0:
            yield Definition("scope", "", name, value, [value])


_JAVA = Dialect(
    Grammar.of("tree_sitter_java", Path(__file__).with_name("java.scm")),
    SHAPES,
    wrappers=("class OWNER {\nSOURCE\n}", "@interface OWNER {\nSOURCE\n}", "enum OWNER {\nSOURCE\n}"),
    own_methods=((), ("this", "."), ("this", "::"), (OWNER_NAME, "."), (OWNER_NAME, "::")),
    has_namesake_fields=True,
    hides_owner=True,
    repairs=_REPAIRS,
    refine=_refine,
)
