"""What a module and its classes hold once they have run, as far as pytest cares and the text shows."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from remora.base.nodes import SourceError
from remora.languages.python.definitions import is_overload
from remora.languages.python.signatures import last_name
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import Definition

_FIXTURE_DECORATORS = ("fixture", "yield_fixture", "async_fixture")
_LISTS = ("collect_ignore", "collect_ignore_glob", "pytest_plugins")


@dataclass(eq=False)
class Body:
    """A module, a class or a function."""

    scope: str = ""
    is_class: bool = False
    names: dict[str, "Body | str"] = field(default_factory=dict)
    """What each name was last bound to: a definition, `import`, `alias` of another name, or another `value`."""
    doubtful: set[str] = field(default_factory=set)
    """The names that are bound only under a condition."""
    scopes: dict[str, "Body"] = field(default_factory=dict)
    """A module's definitions outside functions, by the part of their fqns after `::`."""
    requests: list[str] = field(default_factory=list)
    """The fixtures that it asks for, as parameters, by a mark or by `getfixturevalue`."""
    fixture: str | None = None
    """The name under which it is a fixture."""
    is_autouse: bool = False
    is_abstract: bool = False
    """An abstract method, or a class that names `ABC` or `ABCMeta`."""
    is_test: bool | None = None
    """Its `__test__`."""
    lists: dict[str, list[str]] = field(default_factory=dict)
    """The strings that a module puts in each of `_LISTS`."""


@lru_cache(maxsize=512)
def read(source: str) -> Body:
    module = Body()
    try:
        _Reading(module, source).fill(module, syntax_tree(source).body)
    except (SourceError, RecursionError):
        return Body()
    return module


class _Reading:
    def __init__(self, module: Body, source: str) -> None:
        self._module = module
        self._asks_late = "getfixturevalue" in source
        self._counts: Counter[str] = Counter()
        self._fixture_decorators = set(_FIXTURE_DECORATORS)
        self._marks: dict[str, list[str]] = {}
        """The fixtures of each mark that is kept in a variable."""

    def fill(self, body: Body, statements: list[ast.stmt]) -> None:
        body.doubtful = self._run(body, statements) ^ body.names.keys()

    def _run(self, body: Body, statements: list[ast.stmt]) -> set[str]:
        """Returns the names that are bound whichever way the statements go."""
        sure: set[str] = set()
        for node in statements:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                if not is_overload(node, {"overload"}):
                    body.names[node.name] = self._define(body, node)
                    sure.add(node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    body.names[name := alias.asname or alias.name.partition(".")[0]] = "import"
                    sure.add(name)
                    if alias.name in _FIXTURE_DECORATORS:
                        self._fixture_decorators.add(name)
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    sure.update(self._assign(body, target, node.value) if node.value else ())
            elif isinstance(node, ast.Delete):
                for name in map(last_name, node.targets):
                    body.names.pop(name, None)
            elif isinstance(node, ast.Expr):
                self._call(body, node.value)
            elif isinstance(node, ast.If):
                sure |= self._run(body, node.body) & self._run(body, node.orelse)
            elif isinstance(node, ast.With):
                sure |= self._run(body, node.body)
            else:
                for block in _blocks(node):
                    self._run(body, block)
        return sure & body.names.keys()

    def _define(self, outer: Body, node: Definition) -> Body:
        scope = f"{outer.scope}.{node.name}".lstrip(".")
        self._counts[scope] += 1
        scope += f"#{self._counts[scope]}" if self._counts[scope] > 1 else ""
        body = self._module.scopes[scope] = Body(scope, isinstance(node, ast.ClassDef))
        for decorator in node.decorator_list:
            name = last_name(decorator)
            body.requests += self._marked(decorator)
            body.is_abstract |= name.startswith("abstract")
            if name in self._fixture_decorators:
                options = {each.arg: each.value for each in getattr(decorator, "keywords", ())}
                body.fixture = next(_strings(options["name"]), node.name) if "name" in options else node.name
                body.is_autouse = "autouse" in options and bool(getattr(options["autouse"], "value", True))
        if isinstance(node, ast.ClassDef):
            heads = [*node.bases, *(each.value for each in node.keywords)]
            body.is_abstract = not {"ABC", "ABCMeta"}.isdisjoint(map(last_name, heads))
            self.fill(body, node.body)
            return body
        args = node.args
        required = (args.posonlyargs + args.args)[: -len(args.defaults) or None]
        required += [arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not default]
        body.requests += [arg.arg for arg in required]
        if self._asks_late:
            # The name may be a parameter, whose values then stand in a decorator.
            calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
            if any(last_name(call) == "getfixturevalue" for call in calls):
                body.requests += _strings(node)
        return body

    def _assign(self, body: Body, target: ast.expr, value: ast.expr) -> list[str]:
        is_true = bool(getattr(value, "value", False)) and isinstance(value, ast.Constant)
        if isinstance(target, ast.Attribute) and target.attr == "__test__":
            owner = body.names.get(last_name(target.value))
            if isinstance(owner, Body):
                owner.is_test = is_true
        if not isinstance(target, ast.Name):
            return []
        name = target.id
        if name == "__test__":
            body.is_test = is_true or isinstance(value, ast.Dict)
        elif name == "pytestmark":
            body.requests += self._marked(value)
        elif name in _LISTS:
            body.lists.setdefault(name, []).extend(_strings(value))
        elif not self._fixture_decorators.isdisjoint(map(last_name, [value, *_wrapped(value)])):
            self._fixture_decorators.add(name)
        elif isinstance(value, ast.Call | ast.List) and (marked := self._marked(value)):
            self._marks[name] = marked
        # `test_x = decorate(test_x)` is still that test.
        if not (name in body.names and name in map(last_name, _wrapped(value))):
            body.names[name] = "alias" if isinstance(value, ast.Name | ast.Attribute) else "value"
        return [name]

    def _call(self, body: Body, call: ast.expr) -> None:
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            return
        receiver = last_name(call.func.value)
        if receiver in _LISTS:
            body.lists.setdefault(receiver, []).extend(_strings(call))
        elif receiver == "pytestmark":
            body.requests += self._marked(call)
        elif (receiver, call.func.attr) == ("pytest", "skip") and call.col_offset == 0:
            body.is_test = False

    def _marked(self, node: ast.expr) -> list[str]:
        found: list[str] = []
        if isinstance(node, ast.Call) and last_name(node) == "parametrize":
            return found
        for each in ast.walk(node):
            if isinstance(each, ast.Call) and last_name(each) == "usefixtures":
                found += _strings(each)
            elif isinstance(each, ast.Name):
                found += self._marks.get(each.id, ())
        return found


def _wrapped(value: ast.expr) -> list[ast.expr]:
    return value.args if isinstance(value, ast.Call) else []


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield [child]
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield child.body


def _strings(node: ast.AST) -> Iterator[str]:
    return (each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str))
