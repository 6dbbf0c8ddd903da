"""The statements of a Python file that bind a definition's name again, or that of a class around it."""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from remora.languages.python.signatures import dotted_name
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import Definition, definition_code, tokens_of
from remora.languages.rebindings import TWIN, Binding, Placed, Rebinding, digest_of

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_OF_A_FUNCTION = ("__code__", "__defaults__", "__kwdefaults__")
_ANY = "*"


class _Site(NamedTuple):
    target: list[str]
    """`["Cart", "total"]` for `Cart.total = ...`."""
    line: int
    statement: Any
    block: list[Any]
    scope: Any
    """The module or the definition whose name it binds."""
    holder: Any
    """The module or the definition that it stands in."""


class File:
    def __init__(self, path: str, text: str) -> None:
        self._tree, self._lines = syntax_tree(text), text.split("\n")

    def rebindings(self, names: list[str], code: Placed) -> Iterator[Rebinding]:
        words = (*names, "import *")
        lines = [number for number, line in enumerate(self._lines, 1) if any(word in line for word in words)]
        sites = list(self._sites(self._tree, lines))
        scope: Any = self._tree
        own = None
        for name in names:
            here = [site for site in sites if site.scope is scope and site.target in ([name], [_ANY])]
            defined = [site for site in here if isinstance(site.statement, Definition)]
            own = next((site for site in defined if _spans(site.statement, code.end_line)), None)
            for site in here:
                if _replaces(site, own, code):
                    is_sure = site.holder is scope and (
                        site.block is scope.body or bool(own and site.block is own.block)
                    )
                    # A helper is often deleted once it has been used.
                    is_tidying = isinstance(site.statement, ast.Delete) and own and self._is_used(name, own, site)
                    yield _rebinding(site, names, is_sure=is_sure and site.line > code.end_line and not is_tidying)
            if own is None:  # It is a variable.
                break
            scope = own.statement
        for site in sites:
            if len(site.target) > 1 and self._sets_attribute(site, names, own):
                is_sure = site.block is self._tree.body and site.target == names[: len(site.target)]
                yield _rebinding(site, names, is_sure=is_sure)

    def bindings(self, names: list[str]) -> Iterator[Binding]:
        """All but the definitions that bind this dotted name, or a start of it."""
        lines = [number for number, line in enumerate(self._lines, 1) if any(name in line for name in names)]
        sites = list(self._sites(self._tree, lines))
        scopes: list[Any] = [self._tree]
        for depth, name in enumerate(names, 1):
            here = [
                site
                for site in sites
                if (site.scope in scopes and site.target == [name]) or (depth > 1 and site.target == names[:depth])
            ]
            scopes = [site.statement for site in here if isinstance(site.statement, ast.ClassDef)]
            for site in here:
                if not isinstance(site.statement, Definition | ast.Delete):
                    yield Binding(site.line, _rebinding(site, [], is_sure=False).digest, _origin(site.statement, name))

    def _is_used(self, name: str, own: _Site, before: _Site) -> bool:
        return any(name in line for line in self._lines[own.statement.end_lineno : before.line - 1])

    def _sets_attribute(self, site: _Site, names: list[str], own: _Site | None) -> bool:
        *owners, attribute = site.target
        if any(names[at : at + len(site.target)] == site.target for at in range(len(names))):
            return True
        if own is None:
            return False
        if isinstance(own.statement, ast.ClassDef):
            is_method = any(isinstance(each, Definition) and each.name == attribute for each in own.statement.body)
            is_named = owners == names[-len(owners) :]
            is_inside = _spans(own.statement, site.line)
            return is_named and not is_inside and (is_method or site.holder is self._tree)
        if owners in (["self"], ["cls"]) and isinstance(own.scope, ast.ClassDef):
            is_property = any(
                "property" in word or word == ".setter" for word in tokens_of(own.statement.decorator_list)
            )
            return attribute == names[-1] and site.holder in own.scope.body and not is_property
        return owners == names[-len(owners) :] and attribute in _OF_A_FUNCTION

    def _sites(self, holder: Any, lines: Sequence[int]) -> Iterator[_Site]:
        """What the statements that touch these lines bind, at any depth."""
        shared: set[str] = set()
        for statement, block in _statements(holder.body, lines):
            if isinstance(statement, ast.Global):
                shared.update(statement.names)
            for target, line, is_global in _targets(statement):
                yield _Site(
                    target, line, statement, block, self._tree if is_global or target[0] in shared else holder, holder
                )
            if isinstance(statement, Definition):
                yield from self._sites(statement, lines)


def _statements(body: list[Any], lines: Sequence[int]) -> Iterator[tuple[Any, list[Any]]]:
    """In source order, each with its block. They include `except` and `case` clauses, but nothing in a definition."""
    stack = [(each, body) for each in reversed(body)]
    while stack:
        statement, block = stack.pop()
        if not isinstance(statement, ast.match_case):
            at = bisect_left(lines, statement.lineno)
            if at == len(lines) or lines[at] > statement.end_lineno:
                continue
        yield statement, block
        if not isinstance(statement, Definition):
            for inner in (getattr(statement, name, []) for name in reversed(_BLOCKS)):
                stack += [(each, inner) for each in reversed(inner)]


def _spans(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or statement.lineno)


def _header(statement: Any) -> list[Any]:
    """Its own parts, without the statements in it."""
    values = (value for name, value in ast.iter_fields(statement) if name not in _BLOCKS)
    parts = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in parts if isinstance(each, ast.AST)]


def _targets(statement: Any) -> Iterator[tuple[list[str], int, bool]]:
    """Each dotted name that it binds or deletes, its line, and whether it goes through the module's namespace."""
    if isinstance(statement, Definition | ast.ExceptHandler) and statement.name:
        yield [statement.name], statement.lineno, False
    if isinstance(statement, Definition) or (isinstance(statement, ast.AnnAssign) and statement.value is None):
        return
    nodes = [node for part in _header(statement) for node in ast.walk(part)]
    local = {name for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    for node in nodes:
        match node:
            case ast.Name(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                if node not in local and (dotted := dotted_name(node)):
                    yield dotted.split("."), node.lineno, False
            case ast.alias():
                yield [node.asname or node.name.partition(".")[0]], statement.lineno, False
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)) | ast.MatchMapping(rest=str(name)):
                yield [name], node.lineno, False
            case ast.Subscript(ast.Call(ast.Name("globals")), ast.Constant(str(name)), ast.Store() | ast.Del()):
                yield [name], node.lineno, True
            case ast.Call(ast.Name("setattr" | "delattr"), [owner, ast.Constant(str(name)), *_]):
                if dotted := dotted_name(owner):
                    yield [*dotted.split("."), name], node.lineno, False
                elif "__name__" in tokens_of([owner]):
                    yield [name], node.lineno, True


def _replaces(site: _Site, own: _Site | None, code: Placed) -> bool:
    if own is None:
        return site.line > code.end_line or site.holder is not site.scope
    if site is own or site.target == ["_"]:  # Functions that are only registered, as with `singledispatch`.
        return False
    if (accessor := _accessor(site.statement)) and accessor != (_accessor(own.statement) or "getter"):
        return False
    # What comes earlier can only win if the definition itself may not run.
    is_rival = own.block is not own.scope.body and site.block is not own.block
    return site.line > own.line or site.holder is not site.scope or is_rival


def _origin(statement: Any, name: str) -> list[str]:
    match statement:
        case ast.ImportFrom(module, aliases):
            imported = next(each.name for each in aliases if (each.asname or each.name) == name)
            return [*(module.split(".") if module else ()), imported]
        case ast.Assign(value=value) | ast.AnnAssign(value=value) if value and (dotted := dotted_name(value)):
            return dotted.split(".")
    return []


def _accessor(statement: Any) -> str:
    """`setter` for a definition of `x` under `@x.setter`, which adds to the earlier one."""
    for decorator in getattr(statement, "decorator_list", ()):
        if isinstance(decorator, ast.Attribute) and dotted_name(decorator.value) == statement.name:
            return decorator.attr
    return ""


def _rebinding(site: _Site, names: list[str], *, is_sure: bool) -> Rebinding:
    statement = site.statement
    if isinstance(statement, Definition):
        if not is_sure:
            return Rebinding(site.line, TWIN, False)
        return Rebinding(site.line, digest_of(definition_code([statement], None).tokens, names), True)
    if isinstance(statement, ast.Import | ast.ImportFrom):
        # The other names of the same import may come and go.
        imported = [
            each.name for each in statement.names if (each.asname or each.name.partition(".")[0]) in site.target
        ]
        tokens = ["import", getattr(statement, "module", None) or "", *imported]
        return Rebinding(site.line, digest_of(tokens, names), is_sure and site.target != [_ANY])
    is_compound = hasattr(statement, "body")
    tokens = tokens_of(_header(statement) if is_compound else [statement])
    is_wrapper = sum(token.strip(".'\"") == site.target[-1] for token in tokens) > 1
    return Rebinding(site.line, digest_of(tokens, names), is_sure and not is_compound and not is_wrapper)
