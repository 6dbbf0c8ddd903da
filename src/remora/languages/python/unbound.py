"""Finding where a function reads a local variable that nothing can have set yet."""

import ast
from collections.abc import Iterator
from typing import Any

from remora.languages.python.scopes import Scope

_OWN_SCOPES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def reads(function: Scope) -> Iterator[tuple[str, int]]:
    """Each such variable, with the line of its first read."""
    node: Any = function.node
    for name in sorted(_suspects(function)):
        args = node.args
        parameters = (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)
        if any(each and each.arg == name for each in parameters):
            continue
        is_shared = any(type(each) is ast.Nonlocal and name in each.names for each in ast.walk(node))
        is_local = any(type(each.ctx) is not ast.Load for each in _own_names(node.body, name))
        if is_local and not is_shared and (line := min(_early_reads(node.body, name), default=0)):
            yield name, line


def _suspects(function: Scope) -> set[str]:
    """The variables that are read on or above the line that first sets them. This spares most functions a walk."""
    code, name_type, attribute_type = function.code, ast.Name, ast.Attribute
    set_on: dict[str, int] = {}
    for target in code.stores:
        if type(target) is ast.Name and target.id not in set_on and target.id in function.sources:
            value = function.values.get(target)
            set_on[target.id] = (type(value) is tuple and value[0].end_lineno) or target.lineno
    if not set_on:
        return set()
    found, last = set(), max(set_on.values())
    for node in code.uses[code.header_uses :]:
        if node.lineno > last:
            break
        while type(node) is attribute_type:
            node = node.value
        if type(node) is name_type and node.id in set_on and node.lineno <= set_on[node.id]:
            found.add(node.id)
    for node in code.constructs:
        if type(node) is ast.AugAssign and type(node.target) is ast.Name and set_on.get(node.target.id) == node.lineno:
            found.add(node.target.id)
    return found


def _early_reads(steps: list[Any], name: str) -> Iterator[int]:
    """The lines that read the name before any of these steps, which run once and in order, could have set it."""
    for step in steps:
        if not _may_bind(step, name):
            yield from (each.lineno for each in _own_names([step], name))
            continue
        match step:
            case ast.If():
                for branch in (step.body, step.orelse):
                    yield from _early_reads([step.test, *branch], name)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) | ast.For(iter=value):
                yield from _early_reads([value], name)
            case ast.AugAssign(target=ast.Name(id=target)):
                yield from [step.lineno] if target == name else _early_reads([step.value], name)
            case ast.While():
                yield from _early_reads([step.test], name)
            case ast.With() | ast.AsyncWith():
                yield from _early_reads([*step.items, *step.body], name)
            case ast.Try():
                yield from _early_reads(step.body, name)
        return


def _may_bind(step: ast.AST, name: str) -> bool:
    return any(
        (node.id == name and type(node.ctx) is not ast.Load)
        if isinstance(node, ast.Name)
        else any(str(getattr(node, field, "")).partition(".")[0] == name for field in ("name", "asname", "rest"))
        for node in ast.walk(step)
    )


def _own_names(steps: list[ast.AST], name: str) -> Iterator[ast.Name]:
    """Leaves out what runs later or never: inner scopes, annotations and `type` statements."""
    waiting = list(steps)
    for node in waiting:
        if isinstance(node, ast.Name):
            yield from [node] if node.id == name else ()
        elif isinstance(node, ast.AnnAssign):
            waiting += filter(None, (node.target, node.value))
        elif not isinstance(node, _OWN_SCOPES) and type(node).__name__ != "TypeAlias":
            waiting += ast.iter_child_nodes(node)
