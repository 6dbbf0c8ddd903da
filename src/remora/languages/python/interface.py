"""A file's interface: what it offers to other files. It holds no line numbers, so most edits leave it as it was.

    names      {global: chain}             stars    the modules that it imports * from
    all        `__all__`, or "?"           open     code may add globals
    lazy       it has a `__getattr__`      hosts    code may add submodules
    patches    attributes that it sets on modules and classes; `*name` if it may set any on `name`
    functions  {name: [parameters, decorators, chain of the result, is async]}, cut after the last that is set
    classes    {name: {members, attributes, bases, decorators, metaclass, fields, open}}, less those that are empty

Parameters read as in a `def` without commas or values: `self a b= / *args c= **`. A member that is the definition of
its own name has the chain `=`, and a result that is the receiver has `$`. Chains are described in `scopes`.
"""

import ast
import re
from typing import Any

from remora.languages.python.scopes import Scope, is_none, module_chain
from remora.languages.python.signatures import last_name

_OWN_MODULE = re.compile(r"module(?:s\[|s\.get\(|\()(?:__name__|__package__)")
_NEW_MODULE = re.compile(r"modules(?:\[.*\] *=[^=]|\.setdefault|\.update)")
_CALLABLE_MAKERS = ("Mock", "partial", "MethodType", "create_autospec", "__get__")
_COPYING = ("__getstate__", "__setstate__", "__reduce__", "__copy__", "__deepcopy__", "__eq__", "__repr__")


def describe(scopes: list[Scope], source: str) -> tuple[dict[str, Any], dict[str, bool]]:
    """Return the interface, and the attributes set on anything but `self`, each with whether it may be a function."""
    module = scopes[0]
    stars = [n for n in module.code.imports if isinstance(n, ast.ImportFrom) and n.names[0].name == "*"]
    names = {name: module.binding(name) for name in module.sources}
    for name, chain in names.items() if stars else ():
        if chain and 0 < module.first_lines.get(name, 0) < stars[-1].lineno:
            names[name] += " %"
    classes = {scope.name: _class(scope, scope.node) for scope in scopes if isinstance(scope.node, ast.ClassDef)}
    functions = {scope.name: _function(scope, scope.node) for scope in scopes if scope.is_function}
    patched, patches = _record_stores(scopes, classes, "setattr" in source)
    found = {
        "names": names,
        "stars": [module_chain(node) for node in stars],
        "open": _writes_globals(scopes, source),
        "lazy": "__getattr__" in names,
        "hosts": "__path__" in names or "meta_path" in source or bool(_NEW_MODULE.search(source)),
        "patches": sorted(patches),
        "functions": functions,
        "classes": {name: {key: value for key, value in each.items() if value} for name, each in classes.items()},
    }
    found = {key: value for key, value in found.items() if value}
    if "__all__" in names:
        found["all"] = _exported(module)
    return found, patched


def _writes_globals(scopes: list[Scope], source: str) -> bool:
    if _OWN_MODULE.search(source) or "global_enum" in source or "._convert_(" in source:
        return True
    for scope in scopes if "globals()" in source else scopes[:1]:
        makers = ("globals",) if scope.parent else ("globals", "locals", "vars", "exec")
        if any(type(node) is ast.Name and node.id in makers for node in scope.code.uses):
            return True
    return False


def _exported(module: Scope) -> list[str] | str:
    sources = module.sources["__all__"]
    value = sources[0][0] if len(sources) == 1 and isinstance(sources[0], tuple) else None
    is_changed = any(type(n) is ast.Attribute and getattr(n.value, "id", "") == "__all__" for n in module.code.uses)
    if isinstance(value, ast.List | ast.Tuple) and not is_changed:
        names = [each.value for each in value.elts if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if len(names) == len(value.elts):
            return names
    return "?"


def _function(scope: Scope, node: Any) -> list[Any]:
    assert scope.parent
    decorators = [scope.parent.chain(each) for each in node.decorator_list]
    found = [_parameters(node.args), decorators, _result(scope, node), type(node) is ast.AsyncFunctionDef]
    while len(found) > 1 and not found[-1]:
        found.pop()
    return found


def _parameters(args: ast.arguments) -> str:
    words = [arg.arg for arg in args.posonlyargs + args.args]
    for i in range(len(words) - len(args.defaults), len(words)):
        words[i] += "="
    if args.posonlyargs:
        words.insert(len(args.posonlyargs), "/")
    if args.vararg or args.kwonlyargs:
        words.append("*args" if args.vararg else "*")
        for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
            words.append(arg.arg + "=" if default else arg.arg)
    if args.kwarg:
        words.append("**")
    return " ".join(words)


def _result(scope: Scope, node: Any) -> str:
    assert scope.parent
    results = []
    for each in scope.code.constructs:
        if type(each) is ast.Return:
            results.append(each.value)
        elif type(each) is ast.Yield or type(each) is ast.YieldFrom:
            return ""
    if node.returns:
        is_self = last_name(node.returns) == "Self" or getattr(node.returns, "value", None) == "Self"
        if chain := "$" if is_self else scope.parent.instance(node.returns):
            return chain
    chain = scope.agreed([(each, "") for each in results if each]) if results else ""
    if scope.parent.is_class and chain in (f"={scope.parent.name} !", f"={scope.parent.name} ? ()"):
        return "$"
    return chain


def _class(scope: Scope, node: ast.ClassDef) -> dict[str, Any]:
    outer = scope.parent
    assert outer
    members = {name: scope.binding(name) for name in scope.sources}
    own = f"={scope.name}."
    return {
        "members": {name: "=" if chain == own + name else chain for name, chain in members.items()},
        "attributes": {},
        "bases": [outer.chain(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases],
        "decorators": [outer.chain(each) for each in node.decorator_list],
        "metaclass": [outer.chain(each.value) for each in node.keywords if each.arg in ("metaclass", None)],
        "fields": _fields(scope, node) if node.decorator_list else None,
        "open": "__getattr__" in members or "__getattribute__" in members,
    }


def _fields(scope: Scope, node: ast.ClassDef) -> list[str] | None:
    """The parameters that the class would add as a plain dataclass, after a first item that only marks it as one."""
    options = [each.arg for call in node.decorator_list if isinstance(call, ast.Call) for each in call.keywords]
    if {"init", "kw_only", None} & set(options):
        return None
    fields = [""]
    for each in scope.code.constructs:
        if type(each) is not ast.AnnAssign or type(each.target) is not ast.Name:
            continue
        kind = str(each.annotation.value) if type(each.annotation) is ast.Constant else last_name(each.annotation)
        if "KW_ONLY" in kind or each not in node.body:
            return None
        has_default = each.value is not None or len(scope.sources.get(each.target.id, ())) > 1
        if isinstance(each.value, ast.Call):
            options = [option.arg for option in each.value.keywords]
            if {"init", "kw_only", None} & set(options):
                return None
            has_default = last_name(each.value) != "field" or "default" in options or "default_factory" in options
        if "ClassVar" not in kind:
            fields.append(each.target.id + "=" if has_default else each.target.id)
    return fields


def _may_be_function(scope: Scope, value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return last_name(value).endswith(_CALLABLE_MAKERS)
    chain = scope.chain(value)
    return isinstance(value, ast.Lambda) or (bool(chain) and "!" not in chain and "()" not in chain)


def _record_stores(
    scopes: list[Scope], classes: dict[str, dict[str, Any]], has_setattr: bool
) -> tuple[dict[str, bool], set[str]]:
    """Add to `classes` the attributes that their methods set.

    Returns the attributes set on anything else, as `describe` does, and the interface's `patches`.
    """
    patched: dict[str, bool] = {}
    patches: set[str] = set()
    declared: dict[tuple[str, str], str] = {}

    def owner_of(receiver: str) -> str | None:
        root, _, steps = receiver.partition(" ")
        return root[1:] if steps in ("!", "?") and root[:1] == "=" and root[1:] in classes else None

    def patch(receiver: str, name: str, is_function: bool = True) -> None:
        patched[name] = is_function or patched.get(name, False)
        if receiver and not receiver.startswith("=") and "()" not in receiver and "!" not in receiver:
            patches.add(name)

    for scope in scopes:
        for target in scope.code.stores:
            if type(target) is not ast.Attribute:
                continue
            receiver = scope.chain(target.value)
            source = scope.values.get(target, "")
            if (owner := owner_of(receiver)) is None:
                patch(receiver, target.attr, isinstance(source, tuple) and _may_be_function(scope, source[0]))
                continue
            attributes = classes[owner]["attributes"]
            if target in scope.annotations and (chain := scope.instance(scope.annotations[target])):
                declared[owner, target.attr] = chain
            if isinstance(source, tuple) and is_none(source[0]):
                attributes.setdefault(target.attr, None)
            else:
                chain = scope.agreed([source])
                attributes[target.attr] = chain if attributes.get(target.attr) in (None, chain) else ""
        if scope.name.endswith(_COPYING):
            continue
        for call in scope.code.uses if has_setattr else ():
            if type(call) is ast.Call and len(call.args) > 1 and last_name(call) in ("setattr", "__setattr__"):
                receiver, name = scope.chain(call.args[0]), call.args[1]
                if isinstance(name, ast.Constant) and isinstance(name.value, str) and name.value.isidentifier():
                    patch(receiver, name.value)
                    if owner := owner_of(receiver):
                        classes[owner]["attributes"][name.value] = ""
                elif (owner := owner_of(receiver) or receiver) in classes:
                    classes[owner]["open"] = True
                else:
                    patch(receiver, "*" + last_name(call.args[0]))
        if scope.parent and scope.parent.is_class and scope.is_function and ".__dict__" in scope.code.tokens:
            classes[scope.parent.name]["open"] = True
    for (owner, attribute), chain in declared.items():
        classes[owner]["attributes"][attribute] = chain
    return patched, patches
