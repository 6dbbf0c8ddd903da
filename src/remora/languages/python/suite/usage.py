"""What each scope of a file reads and assigns. The stored uses leave out all that could give no link."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from remora.base.nodes import SourceError
from remora.languages.python import definitions, references
from remora.languages.python.scopes import Scope
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import module_code, tokens_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Statement(NamedTuple):
    """One at module level, other than a definition."""

    sets: set[str]
    """The globals that it binds, or may change in place."""
    words: set[str]
    tokens: str


class Usage(NamedTuple):
    reads: dict[str, set[str]]
    """The scopes that use each chain, other than by an import at module level."""
    stores: list[tuple[str, str, str]]
    """For each attribute that is assigned or deleted: its name, its receiver's chain, and the scope."""
    on_parameters: list[tuple[str, list[str], str]]
    """For each use of a parameter's members: the parameter, the steps from it, and the scope."""
    results: dict[str, str]
    """The chain of what each function yields or returns."""
    statements: list[Statement]


@lru_cache(maxsize=128)
def read(source: str) -> Usage:
    found = Usage({}, [], [], {}, [])
    try:
        tree = syntax_tree(source)
        module, lines, overloads = Scope(module_code(tree)), source.split("\n"), {"overload"}
        scopes = [module]
        for name, parts in definitions.named(module.code, overloads):
            scopes += [scope for _, scope in definitions.with_nested(module, name, parts, lines, overloads)]
        for scope in scopes:
            _add(found, scope, has_deletions="del " in source)
        found.statements.extend(_statements(tree.body))
    except (SourceError, RecursionError):
        pass
    return found


def _add(found: Usage, scope: Scope, *, has_deletions: bool) -> None:
    for chain, how, _ in references.of_scope(scope, is_lazy=False):
        if how not in ("unknown", "unbound", "probe") and (scope.parent or how != "import"):
            found.reads.setdefault(chain, set()).add(scope.name)
    targets: list[ast.AST] = list(scope.code.stores)
    if has_deletions and scope.node and scope.is_function:
        targets += [each for node in ast.walk(scope.node) if isinstance(node, ast.Delete) for each in node.targets]
    for target in targets:
        if isinstance(target, ast.Attribute):
            found.stores.append((target.attr, scope.chain(target.value), scope.name))
    if not isinstance(scope.node, ast.FunctionDef | ast.AsyncFunctionDef):
        return
    parameters = {arg.arg for arg in scope.node.args.args + scope.node.args.kwonlyargs}
    for node in scope.code.uses:
        root, steps = _steps(node)
        if steps and root in parameters:
            found.on_parameters.append((root, steps, scope.name))
    given = [each.value for each in scope.code.constructs if type(each) is ast.Yield]
    given = given or [each.value for each in scope.code.constructs if type(each) is ast.Return]
    found.results[scope.name] = scope.agreed([(each, "") for each in given if each])


def _steps(node: ast.AST) -> tuple[str, list[str]]:
    steps = []
    while isinstance(node, ast.Attribute | ast.Call):
        steps.append(node.attr if isinstance(node, ast.Attribute) else "()")
        node = node.value if isinstance(node, ast.Attribute) else node.func
    return getattr(node, "id", ""), steps[::-1]


def _statements(body: list[ast.stmt]) -> Iterator[Statement]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
            for alias in node.names:
                yield Statement({alias.asname or alias.name.partition(".")[0]}, set(), f"{origin} {alias.name}")
        elif not isinstance(node, _DEFINITIONS):
            sets: set[str] = set()
            words: set[str] = set()
            for each in _outside_definitions(node):
                if isinstance(each, ast.Name):
                    (words if isinstance(each.ctx, ast.Load) else sets).add(each.id)
                elif isinstance(each, ast.alias):
                    sets.add(each.asname or each.name)
                elif isinstance(each, ast.Attribute):
                    words.add(each.attr)
                if isinstance(each, ast.Attribute | ast.Subscript) and not isinstance(each.ctx, ast.Load):
                    sets.add(_steps(each.value)[0])
                elif isinstance(each, ast.Expr) and (called := _steps(each.value))[1][:1] != ["()"]:
                    sets.add(called[0])  # As in `handlers.append(f)`.
            yield Statement(sets - {""}, words, " ".join(tokens_of([node])))


def _outside_definitions(node: ast.AST) -> list[ast.AST]:
    found = [node]
    for each in found:
        found += [child for child in ast.iter_child_nodes(each) if not isinstance(child, _DEFINITIONS)]
    return found
