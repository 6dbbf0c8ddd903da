"""How a definition is called, as JSON."""

import ast
import json

from remora.languages.python.tokens import Definition

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def signature(node: Definition) -> str:
    """Return `params` ([name, kind, has a default]), `async`, `bases` and `decorators`, less whichever are empty."""
    found: dict[str, object]
    if isinstance(node, ast.ClassDef):
        found = {"bases": [_head(base) for base in node.bases]}
    else:
        found = {"params": _parameters(node.args), "async": isinstance(node, ast.AsyncFunctionDef)}
    found["decorators"] = [_head(decorator) for decorator in node.decorator_list]
    return _to_json({key: value for key, value in found.items() if value})


def dotted_name(node: ast.expr) -> str | None:
    """Return `a.b.c` or `super().b`, and None for any other expression."""
    attributes = []
    while type(node) is ast.Attribute:
        attributes.append(node.attr)
        node = node.value
    if type(node) is ast.Name:
        attributes.append(node.id)
    elif type(node) is ast.Call and type(node.func) is ast.Name and node.func.id == "super":
        attributes.append("super()")
    else:
        return None
    return ".".join(attributes[::-1])


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `a.b.c(1)` and `a.b.c[T]`."""
    return (_head(node) or "").rpartition(".")[2]


def _head(node: ast.expr) -> str | None:
    """Name `cache(size=1)` and `Generic[T]` by what stands before the brackets."""
    if isinstance(node, ast.Call):
        return dotted_name(node.func)
    return dotted_name(node.value if isinstance(node, ast.Subscript) else node)


def _parameters(node: ast.arguments) -> list[tuple[str, str, bool]]:
    positional = [*node.posonlyargs, *node.args]
    required = len(positional) - len(node.defaults)
    found = [(a.arg, "pos" if i < len(node.posonlyargs) else "any", i >= required) for i, a in enumerate(positional)]
    if node.vararg:
        found.append((node.vararg.arg, "*", False))
    found += [(a.arg, "kw", value is not None) for a, value in zip(node.kwonlyargs, node.kw_defaults, strict=True)]
    if node.kwarg:
        found.append((node.kwarg.arg, "**", False))
    return found
