"""Collecting what a file uses: its imports, calls, bases and other references.

    scopes   the part of each fqn after `::`       guards   see `guards`
    patched  the attributes that it sets or probes for, each with whether it may set a function
    uses     {chain: {how: [scope, line, scope, line...]}}, where a negative line marks a use that cannot fail
    unknown  {name: [scope, line...]}, the calls that no other file could help to resolve, by their last names
    unbound  {name: [scope, line...]}, the reads of a local variable that nothing can have set yet

`how` is `import`, `base`, `use`, or a call: its positional count and keywords, or `*` if those are not known.
Whatever starts at a builtin, in the standard library or at an attribute of unknown type is left out of `uses`.
"""

import ast
import builtins
import sys
from typing import Any

from remora.languages.python import unbound
from remora.languages.python.scopes import Scope, module_chain

# `exit` and its like are listed because `site` adds them, and a parser worker starts without `site`.
_BUILTINS = {*dir(builtins), "exit", "quit", "help", "copyright", "credits", "license", "__file__", "__class__"} - {"_"}
_PROBES = (("hasattr", "2"), ("getattr", "3"))
_CLASS_TESTS = ("isinstance", "issubclass", "type")
_PROBE, _UNKNOWN, _UNBOUND = "probe", "unknown", "unbound"
_LITERALS = {ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp}
_PLAIN_TYPES = {"str", "bytes", "int", "float", "list", "tuple", "set", "frozenset", "dict"}

Use = tuple[str, str, int]
"""A chain, how it is used, and the line. Or only a name, with `_PROBE`, `_UNKNOWN` or `_UNBOUND`."""


def has_lazy_annotations(module: Scope) -> bool:
    return module.sources.get("annotations") == ["@__future__ :annotations"]


def of_scope(scope: Scope, is_lazy: bool) -> list[Use]:
    uses: list[Use] = []
    add, code, outer = uses.append, scope.code, scope.parent or scope
    call_type, name_type, starred_type = ast.Call, ast.Name, ast.Starred
    for statement in code.imports:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                add(("@" + alias.name, "import", statement.lineno))
            else:
                add((module_chain(statement), "import", statement.lineno))
                if alias.name != "*":
                    add((f"{module_chain(statement)} {alias.name}", "import", alias.lineno))
    roles: dict[ast.AST, str] = {}
    if scope.node:
        roles = dict.fromkeys(scope.node.decorator_list, "*")
        if isinstance(scope.node, ast.ClassDef):
            roles |= {base.value if isinstance(base, ast.Subscript) else base: "base" for base in scope.node.bases}
    unevaluated = _annotation_lines(scope, is_lazy) if is_lazy or scope.annotations else ()
    callee: Any = None
    tested = _matched(scope) if ast.Match in map(type, code.constructs) else ()
    seen, unknown, header = set(), scope.plain_locals, code.header_uses
    for position, node in enumerate(code.uses):
        kind = type(node)
        if (node is callee and kind is not call_type) or (
            kind is name_type and node.id in unknown and position >= header
        ):
            continue
        where = outer if position < header and not scope.starts_at_inner(node) else scope
        if kind is call_type:
            callee = node.func
            chain = where.chain(callee)
            if (not chain or chain[-1] in "!?)~%") and (name := _spelled(callee)):
                add((name, _UNKNOWN, node.lineno))
            if chain:
                how = str(len(node.args))
                if node.keywords:
                    how = " ".join([how, *[each.arg or "*" for each in node.keywords]])
                if "*" in how or starred_type in map(type, node.args):
                    how = "*"
                add((chain, how, -node.lineno if tested and chain.startswith(tested) else node.lineno))
                if chain in _CLASS_TESTS and node.args:
                    tested += _retyped(where, node.args[0], node.args[1:])
                if (chain, how) in _PROBES and isinstance(probed := getattr(node.args[1], "value", None), str):
                    add((probed, _PROBE, 0))
        elif chain := where.chain(node):
            if node in roles:
                add((chain, roles[node], node.lineno))
            elif node.lineno in unevaluated:
                add((chain, "use", -node.lineno))
            elif chain not in seen and chain[-1] not in "!?)~%":
                seen.add(chain)
                add((chain, "use", -node.lineno if tested and chain.startswith(tested) else node.lineno))
        elif roles.get(node) == "*" and (name := _spelled(node)):
            add((name, _UNKNOWN, node.lineno))
    for node in code.constructs:
        # `oven.heat += 1` reads the attribute before it sets it.
        if type(node) is ast.AugAssign and type(node.target) is ast.Attribute and (chain := scope.chain(node.target)):
            add((chain, "use", -node.lineno))
    if scope.is_function and code.stores:
        uses += [(name, _UNBOUND, line) for name, line in unbound.reads(scope)]
    return uses


def _spelled(callee: Any) -> str:
    """The last name of what is called. A method of a literal has none, since it is known to be built in."""
    if type(callee) is ast.Attribute:
        return "" if type(callee.value) in _LITERALS else callee.attr
    return callee.id if type(callee) is ast.Name else ""


def is_call(how: str) -> bool:
    return how not in ("import", "base", "use")


def called_name(chain: str) -> str:
    """The name that a chain ends in, or "" if it ends in another step."""
    name = chain.rpartition(" ")[2].rpartition(".")[2].lstrip(":=").partition("#")[0]
    return name if name.isidentifier() else ""


def relative_import(chain: str) -> tuple[str, str]:
    """The module that an import's chain names, and the name that it takes from it. `from . import x` names `.x`."""
    dotted, _, name = chain[1:].partition(" ")
    return (dotted, name) if dotted.strip(".") else (dotted + name, "")


def relative_imports(uses: dict[str, dict[str, list[int]]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for chain in sorted(chain for chain in uses if chain.startswith("@.") and "import" in uses[chain]):
        dotted, name = relative_import(chain)
        found.setdefault(dotted, []).extend([name] if name else [])
    return found


def free_names(uses: dict[str, dict[str, list[int]]], module: Scope) -> set[str]:
    roots = {chain.partition(" ")[0] for chain in uses if chain[0] not in "@="}
    return roots - module.sources.keys() - _BUILTINS


def collect(
    module: Scope, by_scope: list[list[Use]], classes: dict[str, Any], patched: dict[str, bool]
) -> tuple[dict[str, dict[str, list[int]]], dict[str, list[int]], dict[str, list[int]]]:
    """A file's `uses`, `unknown` and `unbound`. The attributes that it probes for are added to `patched`."""
    uses: dict[str, dict[str, list[int]]] = {}
    unknown: dict[str, list[int]] = {}
    early: dict[str, list[int]] = {}
    for number, found in enumerate(by_scope):
        for chain, how, line in found:
            if how == _UNKNOWN:
                unknown.setdefault(chain, []).extend((number, line))
            elif how == _PROBE:
                patched.setdefault(chain, False)
            elif how == _UNBOUND:
                early.setdefault(chain, []).extend((number, line))
            elif chain in uses:
                uses[chain].setdefault(how, []).extend((number, line))
            else:
                uses[chain] = {how: [number, line]}
    has_stars = any(node.names[0].name == "*" for node in module.code.imports)
    kept = {}
    for chain, hows in uses.items():
        if not (_is_untyped(chain, classes) if chain[0] == "=" else _is_foreign(chain, module, has_stars)):
            kept[chain] = hows
        elif (name := called_name(chain)) and not _stays_outside(chain, module):
            for how in filter(is_call, hows):
                unknown.setdefault(name, []).extend(map(abs, hows[how]))
    return kept, unknown, early


def _stays_outside(chain: str, module: Scope) -> bool:
    """Whether a chain that is left out of `uses` is known to end in a builtin or in the standard library."""
    root, *steps = chain.split(" ")
    if root in module.sources:
        root, *steps = *module.binding(root).split(" "), *steps
    if root in _PLAIN_TYPES and len(steps) == 2:
        return True
    # What such a function returns, or such a type describes, may be the project's: `copy(x)`, or `x: Any`.
    return root[:1] not in ("", "=") and root != "__class__" and all(step[-1] not in "!?)" for step in steps)


def _retyped(scope: Scope, subject: ast.expr, classes: list[ast.expr]) -> tuple[str, ...]:
    """How the chains through a value start, if a test of its class casts doubt on its annotation."""
    chain = scope.chain(subject)
    is_self = type(subject) is ast.Name and subject.id in ("self", "cls")
    if not chain or (is_self and not classes) or any(scope.chain(each) == chain[:-2] for each in classes):
        return ()
    return (chain + " ",)


def _matched(scope: Scope) -> tuple[str, ...]:
    subjects = [node.subject for node in scope.code.constructs if type(node) is ast.Match]
    return tuple(start for subject in subjects for start in _retyped(scope, subject, []))


def _is_untyped(chain: str, classes: dict[str, Any]) -> bool:
    """Whether the chain goes through an attribute that its class sets to something unknown."""
    owner, _, steps = chain[1:].partition(" ! ")
    described = classes.get(owner, {})
    name = steps.partition(" ")[0]
    return described.get("attributes", {}).get(name) == "" and name not in described.get("members", ())


def _is_foreign(chain: str, module: Scope, has_stars: bool) -> bool:
    """Whether the chain starts at a builtin, in the standard library, or at a global whose value is unknown."""
    root = chain.partition(" ")[0]
    if root in module.sources:
        root = module.binding(root).partition(" ")[0]
        if not root:
            return True
    elif root in _BUILTINS:
        return not has_stars
    return root[0] == "@" and root[1:].partition(".")[0] in sys.stdlib_module_names


def _annotation_lines(scope: Scope, is_lazy: bool) -> set[int]:
    found: list[ast.expr | None] = list(scope.annotations.values()) if is_lazy or scope.is_function else []
    if is_lazy and isinstance(scope.node, ast.FunctionDef | ast.AsyncFunctionDef):
        args = scope.node.args
        every = (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)
        found += [scope.node.returns, *(arg.annotation for arg in every if arg)]
    return {line for each in found if each for line in range(each.lineno, (each.end_lineno or 0) + 1)}
