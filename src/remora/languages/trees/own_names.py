"""Blanking the places where a definition uses its own name or its type's, since a rename changes those too."""

from remora.languages.trees.dialect import Definition, Dialect
from remora.languages.trees.tokens import OWN_NAME, OWNER_NAME

_QUALIFIERS = (".", "?.", "::")


def hide_own_names(code: list[str], definition: Definition, dialect: Dialect) -> None:
    if dialect.hides_owner:
        for at in _places(code, definition.owner):
            if not at or code[at - 1] not in _QUALIFIERS:
                code[at] = OWNER_NAME
    for at in _places(code, definition.name):
        if _is_own(code, at, definition, dialect):
            code[at] = OWN_NAME


def _places(code: list[str], name: str) -> list[int]:
    return [at for at, token in enumerate(code) if token == name] if name and name in code else []


def _is_own(code: list[str], at: int, definition: Definition, dialect: Dialect) -> bool:
    before, after = code[at - 1] if at else "", code[at + 1] if at + 1 < len(code) else ""
    is_bare, is_called = before not in _QUALIFIERS, after == ("!" if definition.kind == "macro" else "(")
    if definition.role == "function":
        return is_bare and (is_called or before in ("<", "</"))
    if definition.role != "method":
        return is_bare and definition.role == "class"
    if dialect.has_namesake_fields and before == "." and not is_called:
        return False
    starts = [*dialect.own_methods, (definition.receiver, ".")] if definition.receiver else dialect.own_methods
    return any(code[at - len(start) : at] == list(start) if start else is_bare and is_called for start in starts)
