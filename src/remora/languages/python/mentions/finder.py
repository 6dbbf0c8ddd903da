"""Finding where a Python file writes some names, and in what role."""

import ast
import re
from collections.abc import Collection, Iterator

from remora.languages.python import folding
from remora.languages.python.mentions.context import Context, Function
from remora.languages.python.signatures import dotted_name, last_name
from remora.languages.python.source import syntax_tree
from remora.languages.seam import Mention, Role

_BY_NAME = ("getattr", "setattr", "delattr", "object", "spy")
"""Calls whose second argument names a member of the first. `object` is `mock.patch.object`."""
_FIELDS_AS_KEYWORDS = re.compile(r"a?(?:filter|filter_by|exclude|get|create|update|(?:get|update)_or_create)|Q|replace")
_FIELDS_AS_STRINGS = re.compile(
    r"order_by|values|values_list|only|defer|(?:select|prefetch)_related|latest|earliest|F|Count|Sum|Avg|Max|Min"
    r"|attrgetter|methodcaller|(?:field_)?validator|field_serializer|validates"
)
_LISTS_OF_FIELDS = re.compile(r"(?:\w+_)?fields|exclude|ordering|list_(?:display|filter|editable)|unique_together")
_WORD = re.compile(r"\w+")
_LONGEST_STRING = 300


def find(path: str, source: str, names: Collection[str]) -> list[Mention]:
    context = Context(folding.tree(source) or syntax_tree(source))
    imported = (each for node in context.parents if isinstance(node, ast.ImportFrom) for each in node.names)
    aliases = {each.asname: each.name for each in imported if each.name in names and each.asname not in (None, *names)}
    found = [Mention(name, 1, "binding", "alias") for name in aliases.values()]
    for node in context.parents:
        if isinstance(node, ast.Name) and node.id in aliases:
            found.append(_called(Mention(aliases[node.id], node.lineno, "name"), node, context))
        for each in _at(node, context, names):
            if each.role not in ("name", "member", "field") or not context.may_fail(node, each.name):
                found.append(each)
    return sorted(found)


def _at(node: ast.AST, context: Context, names: Collection[str]) -> Iterator[Mention]:
    match node:
        case ast.Name(id=name) if name in names:
            if isinstance(node.ctx, ast.Store):
                yield _definition(node, name, context)
            else:
                yield _called(Mention(name, node.lineno, "name"), node, context)
        case ast.Attribute(attr=name) if name in names:
            yield _called(_member(node, context), node, context)
        case ast.FunctionDef(name="__getattr__") if isinstance(context.parents[node], ast.Module):
            yield from (Mention(name, node.lineno, "wildcard", node.name) for name in names)
        case ast.ImportFrom(module=str(module)) if not any(isinstance(each, ast.Try) for each in context.around(node)):
            source, package = module.rpartition(".")[2], "" if node.level else module.partition(".")[0]
            taken = [each for each in node.names if each.name in names]
            yield from (Mention(each.name, each.lineno, "imported", source, package=package) for each in taken)
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name) if name in names:
            yield _definition(node, name, context)
            if _is_fixture(node):
                yield Mention(name, node.lineno, "fixture")
        case ast.alias(name="*"):
            yield from (Mention(name, node.lineno, "wildcard") for name in names)
        case ast.alias() if (name := node.asname or node.name.partition(".")[0]) in names:
            yield Mention(name, node.lineno, "binding", "import")
        case ast.arg(arg=name) if name in names:
            yield Mention(name, node.lineno, "request" if _is_request(node, context) else "binding")
        case ast.keyword(arg=str(words)) if isinstance(call := context.parents[node], ast.Call):
            yield from _keyword(words, node.lineno, call, context, names)
        case ast.Constant(value=str(text)) if len(text) <= _LONGEST_STRING:
            for name in {part for word in _WORD.findall(text) for part in (word, *word.split("__")) if part in names}:
                if mention := _in_string(name, text, node, context):
                    yield mention


def _definition(node: ast.stmt | ast.expr, name: str, context: Context) -> Mention:
    scope = context.scope_of(node)
    if isinstance(scope, ast.ClassDef):
        return Mention(name, node.lineno, "declaration", owner=scope.name)
    return Mention(name, node.lineno, "binding")


def _member(node: ast.Attribute, context: Context) -> Mention:
    receiver, line = dotted_name(node.value) or "", node.end_lineno or node.lineno
    if receiver == "super()":
        return Mention(node.attr, line, "inherited", owner=context.class_of(node))
    role: Role = "member"
    if isinstance(node.ctx, ast.Store) and not isinstance(context.parents[node], ast.AugAssign):
        role = "declaration" if receiver in ("self", "cls") else "store"
    return Mention(node.attr, line, role, receiver.rpartition(".")[2], *context.type_of(node.value))


def _called(mention: Mention, callee: ast.expr, context: Context) -> Mention:
    call = context.parents[callee]
    if not isinstance(call, ast.Call) or call.func is not callee:
        # What is passed on or returned may be meant as a function.
        is_handed_on = isinstance(call, ast.Call | ast.keyword | ast.Return | ast.Dict)
        return mention._replace(result="needed" if not is_handed_on and context.needs_result(callee) else "")
    keywords = [each.arg or "" for each in call.keywords]
    is_plain = all(keywords) and not any(isinstance(each, ast.Starred) for each in call.args)
    # `Class.method(instance)` passes one argument more than `instance.method()`.
    is_plain = is_plain and not (mention.owner and mention.text == mention.owner)
    is_awaited = isinstance(context.parents[call], ast.Await)
    return mention._replace(
        call=" ".join([str(len(call.args)), *keywords]) if is_plain else "*",
        arguments=" ".join((dotted_name(each) or "-").rpartition(".")[2] for each in call.args) if is_plain else "",
        result="awaited" if is_awaited else "needed" if context.needs_result(call) else "",
    )


def _is_fixture(node: ast.AST) -> bool:
    return isinstance(node, Function) and any(last_name(each).endswith("fixture") for each in node.decorator_list)


def _is_request(parameter: ast.arg, context: Context) -> bool:
    function = context.parents[context.parents[parameter]]
    if not isinstance(function, Function) or not (function.name.startswith("test") or _is_fixture(function)):
        return False
    positional = function.args.posonlyargs + function.args.args
    with_default = positional[len(positional) - len(function.args.defaults) :]
    owners = [each for each in context.around(parameter) if isinstance(each, Function | ast.ClassDef)]
    # `parametrize` and Hypothesis's `given` supply parameters by name, and `mock.patch` by position.
    decorators = " ".join(ast.unparse(each) for owner in owners for each in owner.decorator_list)
    is_supplied = re.search(rf"\bpatch\b|\bgiven\(|parametrize\([^()]*\(?[^()]*\b{parameter.arg}\b", decorators)
    return parameter not in with_default and not is_supplied


def _keyword(words: str, line: int, call: ast.Call, context: Context, names: Collection[str]) -> Iterator[Mention]:
    """A query's keyword may be a path through related classes, such as `owner__name__startswith`."""
    for position, name in enumerate(words.split("__")):
        if name not in names:
            continue
        if _FIELDS_AS_KEYWORDS.fullmatch(last_name(call)):
            yield Mention(name, line, "field", owner="" if position else _queried(call))
        elif name == words and (made := context.type_of(call))[0]:
            yield Mention(name, line, "field", "", *made)


def _queried(call: ast.Call) -> str:
    """`User` for `User.objects.filter(...)`."""
    names = (dotted_name(call.func) or "").split(".")
    return names[-3] if names[-2:-1] == ["objects"] and len(names) > 2 and names[-3][0].isupper() else ""


def _in_string(name: str, text: str, node: ast.Constant, context: Context) -> Mention | None:
    parent, line = context.parents[node], node.lineno
    if isinstance(parent, ast.Expr) or text.split() != [text]:
        return None
    if isinstance(parent, ast.Call) and last_name(parent) == "url_for" and text.rpartition(".")[2] == name:
        return Mention(name, line, "name", text)
    if text == name:
        match parent:
            case ast.Call(args=[receiver, second, *_]) if second is node and last_name(parent) in _BY_NAME:
                word = (dotted_name(receiver) or "").rpartition(".")[2]
                return Mention(name, line, "member", word, *context.type_of(receiver))
            case ast.Call() if last_name(parent) in ("usefixtures", "getfixturevalue"):
                return Mention(name, line, "request")
            case ast.keyword(arg="name") if isinstance(call := context.parents[parent], ast.Call):
                if last_name(call).endswith("fixture"):
                    return Mention(name, line, "fixture")
            case ast.Dict(keys=keys) if node in keys:
                return Mention(name, line, "entry")
            case ast.Subscript(ctx=how):
                return Mention(name, line, "entry" if isinstance(how, ast.Store) else "key")
    return _listed(name, node, context) or Mention(name, line, "string", text)


def _listed(name: str, node: ast.Constant, context: Context) -> Mention | None:
    """A string that names a field to a framework, or a global to `__all__`."""
    holder = next(each for each in context.around(node) if not isinstance(each, ast.List | ast.Tuple | ast.Set))
    match holder:
        case ast.Call() if _FIELDS_AS_STRINGS.fullmatch(last_name(holder)):
            return Mention(name, node.lineno, "field", owner=_queried(holder) if node.value == name else "")
        case ast.Assign(targets=[ast.Name(id="__all__")]) if node.value == name:
            return Mention(name, node.lineno, "name")
        case ast.Assign(targets=[ast.Name(id=label)]) | ast.keyword(arg=str(label)):
            if _LISTS_OF_FIELDS.fullmatch(label):
                return Mention(name, node.lineno, "field")
    return None
