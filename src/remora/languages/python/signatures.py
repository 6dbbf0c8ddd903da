"""How a definition is called, as JSON."""

import ast
from json.encoder import encode_basestring_ascii as _quoted

from remora.languages.python.tokens import Definition


def signature(node: Definition) -> str:
    """`params` ([name, kind, has a default]), `async`, `bases` and `decorators`, less whichever are empty.

    It is put together as text, since the encoder takes longer to start than to write so little.
    """
    fields = []
    if isinstance(node, ast.ClassDef):
        if node.bases:
            fields.append(f'"bases":[{_heads(node.bases)}]')
    else:
        if parameters := _parameters(node.args):
            fields.append(f'"params":[{",".join(parameters)}]')
        if type(node) is ast.AsyncFunctionDef:
            fields.append('"async":true')
    if node.decorator_list:
        fields.append(f'"decorators":[{_heads(node.decorator_list)}]')
    return "{" + ",".join(fields) + "}"


def _heads(nodes: list[ast.expr]) -> str:
    return ",".join([_quoted(name) if name else "null" for name in map(_head, nodes)])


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


def _parameters(node: ast.arguments) -> list[str]:
    found = []
    only = len(node.posonlyargs)
    required = only + len(node.args) - len(node.defaults)
    for i, arg in enumerate(node.posonlyargs + node.args):
        found.append(f'[{_quoted(arg.arg)},"{"pos" if i < only else "any"}",{"false" if i < required else "true"}]')
    if node.vararg:
        found.append(f'[{_quoted(node.vararg.arg)},"*",false]')
    for i, arg in enumerate(node.kwonlyargs):
        found.append(f'[{_quoted(arg.arg)},"kw",{"true" if node.kw_defaults[i] else "false"}]')
    if node.kwarg:
        found.append(f'[{_quoted(node.kwarg.arg)},"**",false]')
    return found
