"""A file's interface: what it offers to other files. It holds no line numbers, so most edits leave it as it was.

    names      {global: chain}             stars    the modules that it imports * from
    all        `__all__`, or "?"           open     code may add globals
    lazy       it has a `__getattr__`      hosts    code may add submodules
    searches   the words with which it adds to `sys.path`
    relative   {module: names}, its relative imports, for `moved_imports`
    free       the globals that it reads and does not bind
    patches    attributes that it sets on modules and classes; `*name` if it may set any on `name`, `+name` if it may
               add members to that class, and `/name` if it may add submodules to that package
    functions  {name: [parameters, decorators, chain of the result, is async]}, cut after the last that is set
    classes    {name: {members, attributes, bases, decorators, metaclass, fields, open, dynamic}}, less the empty
               `open` if it may have more members, and `dynamic` if its body may also replace them

Parameters read as in a `def` without commas or values: `self a b= / *args c= **`. A member that is the definition of
its own name has the chain `=`, and a result that is the receiver has `$`. `property(f)` is the chain of `f` and the
step `&`. Chains are described in `scopes`.
"""

import ast
import re
from collections.abc import Container
from typing import Any

from remora.languages.python import dynamic
from remora.languages.python.scopes import Scope, Source, is_none, module_chain
from remora.languages.python.signatures import last_name

_OWN_MODULE = re.compile(r"module(?:s\[|s\.get\(|\()(?:__name__|__package__)")
_CALLABLE_MAKERS = ("Mock", "partial", "MethodType", "create_autospec", "__get__")
_COPYING = ("__getstate__", "__setstate__", "__reduce__", "__copy__", "__deepcopy__", "__eq__", "__repr__")

Store = tuple[str, str, str, Any]
"""Something that a scope sets. A file's stores are applied in source order:

    "attribute", class, name, chain or None       "declared", class, name, the chain of its annotation
    "patch", receiver, name, may be a function    "unnamed", receiver, the receiver's last name, its class or None
    "opaque", class, name, None                   "open", class, "", None
    "globals", "", "", None
"""


def describe(
    module: Scope, functions: dict[str, Any], classes: dict[str, Any], stored: list[Store], source: str
) -> tuple[dict[str, Any], dict[str, bool]]:
    """Return the interface, and the attributes set on anything but `self`, each with whether it may be a function."""
    stars = [n for n in module.code.imports if isinstance(n, ast.ImportFrom) and n.names[0].name == "*"]
    names = {name: module.binding(name) for name in module.sources}
    for name, chain in names.items() if stars else ():
        if chain and 0 < module.first_lines.get(name, 0) < stars[-1].lineno:
            names[name] += " %"
    patched, patches = _apply(stored, classes)
    hosted = dynamic.hosted_packages(source, names)
    patches.update("/" + name for name in hosted if name)
    patches.update("+" + name for name in dynamic.handed_over(module.code.statements, names))
    patches.update(dynamic.made_modules(source))
    found = {
        "names": names,
        "stars": [module_chain(node) for node in stars],
        "open": _writes_globals(module, stored, source),
        "lazy": "__getattr__" in names,
        "hosts": "" in hosted,
        "searches": dynamic.searched_words(source),
        "patches": sorted(patches),
        "functions": functions,
        "classes": {name: {key: value for key, value in each.items() if value} for name, each in classes.items()},
    }
    found = {key: value for key, value in found.items() if value}
    if "__all__" in names:
        found["all"] = _exported(module)
    return found, patched


def _writes_globals(module: Scope, stored: list[Store], source: str) -> bool:
    if _OWN_MODULE.search(source) or "global_enum" in source or "._convert_(" in source:
        return True
    if "globals()" in source and any(store[0] == "globals" for store in stored):
        return True
    return _names_any(module, ("globals", "locals", "vars", "exec"))


def _names_any(scope: Scope, names: tuple[str, ...]) -> bool:
    return any(type(node) is ast.Name and node.id in names for node in scope.code.uses)


def _exported(module: Scope) -> list[str] | str:
    sources = module.sources["__all__"]
    value = sources[0][0] if len(sources) == 1 and isinstance(sources[0], tuple) else None
    is_changed = any(type(n) is ast.Attribute and getattr(n.value, "id", "") == "__all__" for n in module.code.uses)
    if isinstance(value, ast.List | ast.Tuple) and not is_changed:
        names = [each.value for each in value.elts if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if len(names) == len(value.elts):
            return names
    return "?"


def of_function(scope: Scope) -> list[Any]:
    node: Any = scope.node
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


def of_class(scope: Scope) -> dict[str, Any]:
    """Its entry in `classes`, before any `Store` is applied."""
    node, outer = scope.node, scope.parent
    assert outer and isinstance(node, ast.ClassDef)
    members = {name: scope.binding(name) for name in scope.sources}
    for name in [name for name, chain in members.items() if chain.lower().endswith("property ()")]:
        members[name] = _property(scope, scope.sources[name]) or members[name]
    own, is_dynamic = f"={scope.name}.", dynamic.writes_own_namespace(scope)
    return {
        "members": {name: "=" if chain == own + name else chain for name, chain in members.items()},
        "attributes": {},
        "bases": [outer.chain(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases],
        "decorators": [outer.chain(each) for each in node.decorator_list],
        "metaclass": [outer.chain(each.value) for each in node.keywords if each.arg in ("metaclass", None)],
        "fields": _fields(scope, node) if node.decorator_list else None,
        "open": is_dynamic or "__getattr__" in members or "__getattribute__" in members,
        "dynamic": is_dynamic,
    }


def _property(scope: Scope, sources: list[Source]) -> str:
    """The chain of a member that is bound once, as in `heat = property(get_heat)`."""
    call = sources[0][0]
    if len(sources) > 1 or not isinstance(call, ast.Call):
        return ""
    getters = call.args[:1] or [each.value for each in call.keywords if each.arg == "fget"]
    chain = scope.chain(getters[0]) if getters else ""
    return chain and chain + " &"


def _fields(scope: Scope, node: ast.ClassDef) -> list[str] | None:
    """The parameters that the class would add as a plain dataclass, after a first item that only marks it as one."""
    options = [each.arg for call in node.decorator_list if isinstance(call, ast.Call) for each in call.keywords]
    if {"init", "kw_only", None} & set(options):
        return None
    fields, body = [""], set(node.body)
    for each in scope.code.constructs:
        if type(each) is not ast.AnnAssign or type(each.target) is not ast.Name:
            continue
        kind = str(each.annotation.value) if type(each.annotation) is ast.Constant else last_name(each.annotation)
        if "KW_ONLY" in kind or each not in body:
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


def stores(scope: Scope, classes: Container[str], fingerprint: str) -> list[Store]:
    """What the scope sets. Its fingerprint is a quick way to tell that it does not use a name."""
    found: list[Store] = []
    for target in scope.code.stores:
        if type(target) is not ast.Attribute:
            continue
        receiver = scope.chain(target.value)
        if target.attr in ("__bases__", "__class__") and (spelled := last_name(target.value)):
            found.append(("unnamed", receiver, spelled, _owner(receiver, classes)))
        elif scope.parent and scope.parent.is_class and dynamic.is_own_class(target.value):
            found.append(("opaque", scope.parent.name, target.attr, None))
        source = scope.values.get(target, "")
        if (owner := _owner(receiver, classes)) is None:
            is_function = isinstance(source, tuple) and _may_be_function(scope, source[0])
            found.append(("patch", receiver, target.attr, is_function))
            continue
        if target in scope.annotations and (chain := scope.instance(scope.annotations[target])):
            found.append(("declared", owner, target.attr, chain))
        is_empty = isinstance(source, tuple) and is_none(source[0])
        found.append(("attribute", owner, target.attr, None if is_empty else scope.agreed([source])))
    words = scope.name + fingerprint
    if "globals" in words and _names_any(scope, ("globals",)):
        found.append(("globals", "", "", None))
    if scope.name.endswith(_COPYING):
        return found
    for call in scope.code.uses if "setattr" in words else ():
        if type(call) is ast.Call and len(call.args) > 1 and last_name(call) in ("setattr", "__setattr__"):
            receiver, name = scope.chain(call.args[0]), call.args[1]
            owner = _owner(receiver, classes)
            if isinstance(name, ast.Constant) and isinstance(name.value, str) and name.value.isidentifier():
                found.append(("patch", receiver, name.value, True))
                if owner:
                    found.append(("opaque", owner, name.value, None))
            else:
                found.append(("unnamed", receiver, last_name(call.args[0]), owner))
    if scope.parent and scope.parent.is_class and scope.is_function:
        has_dict = "__dict__" in words and ".__dict__" in scope.code.tokens
        if has_dict or (("vars" in words or "setattr" in words) and dynamic.writes_own_object(scope)):
            found.append(("open", scope.parent.name, "", None))
    return found


def _owner(receiver: str, classes: Container[str]) -> str | None:
    """The class of this file that the receiver is, or is an instance of."""
    root, _, steps = receiver.partition(" ")
    return root[1:] if steps in ("!", "?") and root[:1] == "=" and root[1:] in classes else None


def _apply(stored: list[Store], classes: dict[str, dict[str, Any]]) -> tuple[dict[str, bool], set[str]]:
    """Add to `classes` the attributes that their methods set.

    Returns the attributes set on anything else, as `describe` does, and the interface's `patches`.
    """
    patched: dict[str, bool] = {}
    patches: set[str] = set()
    declared: dict[tuple[str, str], str] = {}

    def patch(receiver: str, name: str, is_function: bool) -> None:
        patched[name] = is_function or patched.get(name, False)
        if receiver and not receiver.startswith("=") and "()" not in receiver and "!" not in receiver:
            patches.add(name)

    for store in stored:
        match store:
            case "attribute", owner, name, None:
                classes[owner]["attributes"].setdefault(name, None)
            case "attribute", owner, name, chain:
                attributes = classes[owner]["attributes"]
                attributes[name] = chain if attributes.get(name) in (None, chain) else ""
            case "declared", owner, name, chain:
                declared[owner, name] = chain
            case "opaque", owner, name, _:
                classes[owner]["attributes"][name] = ""
            case "open", owner, _, _:
                classes[owner]["open"] = True
            case "patch", receiver, name, is_function:
                patch(receiver, name, is_function)
            case "unnamed", receiver, _, owner if (owner or receiver) in classes:
                classes[owner or receiver]["open"] = True
            case "unnamed", receiver, name, _:
                patch(receiver, "*" + name, True)
    for (owner, attribute), chain in declared.items():
        classes[owner]["attributes"][attribute] = chain
    return patched, patches
