"""Java's definitions, and the valid code that its grammar trips on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from remora.languages.java.shapes import SHAPES
from remora.languages.trees.dialect import Definition, Dialect, repair, text_of
from remora.languages.trees.grammar import Grammar
from remora.languages.trees.limits import MAX_NAMES
from remora.languages.trees.tokens import OWNER_NAME, code_in

_COMPONENT = r"(?:final )?(?!new\b)[\w.]++(?:<[^()]{0,100}>)?(?:\[\])*+\s+\w+\s*[,)]"
_REPAIRS = (
    repair(r"\bimport[ \t]+(module)[ \t]+\w", " "),
    # Statements before a constructor calls another
    repair(r"(?<![>.])\b(super|this)\s*\(", "_"),
    # Patterns: `case A _, B _`, `case final A a` and `case Shape.Circle(int r)`
    repair(r"[\w>\]] (_,)(?=\s*[\w.]++(?:<[^()]{0,100}>)? _\s*(?:,|->|:|when\b))", ". ", only_at_errors=True),
    repair(r"\bcase\s+(final)\s", " "),
    repair(r"[(,]\s*(final)\s", " ", only_at_errors=True),
    repair(rf"(\.)(?=(?:\w+\.){{0,8}}[A-Z]\w*\(\s*(?:[A-Z][\w.]*\(\s*){{0,8}}{_COMPONENT})", "_"),
    # An annotation on the dots of a variable number of parameters
    repair(r"(@\w+(?:\.\w+)*+(?:\([^()]{0,100}\))?)\s*\.\.\.", " "),
    # `1__000`, `0_7`, and an escape in a name
    repair(r"(?<=\d)(_++)(?=\d)", "0"),
    repair(r"(?<!\\)(\\)u[0-9a-fA-F]{4}", "_"),
)


def dialects(path: str) -> Sequence[Dialect]:
    return (_JAVA,)


def _refine(found: list[Definition], data: bytes) -> list[Definition]:
    return [each for marked in found for each in (_fields(marked.node, data) if marked.kind == "field" else [marked])]


def _fields(declaration: Node, data: bytes) -> Iterator[Definition]:
    """Each field of `int a, b;` has the modifiers and the type. It qualifies the members of an anonymous class."""
    if declaration.named_child_count > MAX_NAMES:
        return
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
