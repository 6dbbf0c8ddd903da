"""What the code around an expression shows: whose member it is, and what becomes of a call's result."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from remora.languages.python.signatures import dotted_name, last_name

Function = ast.FunctionDef | ast.AsyncFunctionDef

_CLASS_NAME = re.compile(r"_*[A-Z]\w*[a-z]\w*")
_SAYS_NOTHING = ("typing", "typing_extensions", "unittest", "mock", "types")
"""The packages of types that stand for any other, such as `Any`, `Mock` and `SimpleNamespace`."""
_EXPECTED = re.compile(r"(?i:raises\w*|suppress)\(.*\b(?:Attribute|Type)Error\b")
_ONE_ROW = ("get", "create", "first", "last", "latest")
_TAKES_AWAITABLES = re.compile(
    r"run|task|future|gather|wait|sync|loop|coro|spawn|schedule|submit|shield|start|call|append|add|put|next|enter",
    re.IGNORECASE,
)


class Context:
    def __init__(self, tree: ast.Module) -> None:
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._locals: dict[ast.AST, dict[str, list[ast.Name | ast.arg]]] = {}

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """What encloses it, from the inside out."""
        while node in self.parents:
            yield (node := self.parents[node])

    def scope_of(self, node: ast.AST) -> Function | ast.ClassDef | None:
        return next((each for each in self.around(node) if isinstance(each, Function | ast.ClassDef)), None)

    def class_of(self, node: ast.AST) -> str:
        return next((each.name for each in self.around(node) if isinstance(each, ast.ClassDef)), "")

    def may_fail(self, use: ast.AST, name: str) -> bool:
        """Whether the code is ready for this use to fail: it asks `hasattr`, or expects the error."""
        inner = use
        for outer in self.around(use):
            match outer:
                case ast.If(test=test) | ast.IfExp(test=test) | ast.BoolOp(values=[test, *_]):
                    probes = (each for each in ast.walk(test) if isinstance(each, ast.Call))
                    if any(last_name(each) == "hasattr" and repr(name) in ast.unparse(each) for each in probes):
                        return True
                case ast.With(items=items) if isinstance(inner, ast.stmt):
                    if any(_EXPECTED.search(ast.unparse(each)) for each in items):
                        return True
                case ast.Try(handlers=handlers, body=body) if inner in body:
                    if any(each.type and "AttributeError" in ast.unparse(each.type) for each in handlers):
                        return True
            inner = outer
        return False

    def type_of(self, receiver: ast.expr, *, follows_names: bool = True) -> tuple[str, str]:
        """The name of its class and the package that it comes from, each if it is known."""
        if isinstance(receiver, ast.Await):
            receiver = receiver.value
        if isinstance(receiver, ast.Name) and receiver.id in ("self", "cls"):
            return self.class_of(receiver), ""
        if isinstance(receiver, ast.Name) and follows_names and (sources := self._occurrences(receiver, ast.Store)):
            found = {self._type_given_to(each) for each in sources}
            return found.pop() if len(found) == 1 else ("", "")
        names = (dotted_name(receiver.func if isinstance(receiver, ast.Call) else receiver) or "").split(".")
        package, is_module = self._imports.get(names[0], ("", False))
        if len(names) > 2 and names[-2] == "objects" and names[-1] in _ONE_ROW:
            names = names[:-2]
        if package in _SAYS_NOTHING:
            return "", ""
        if _CLASS_NAME.fullmatch(names[-1]):
            return names[-1], package
        # What a library's function returns may be the project's own object, as with `get_object_or_404`.
        return "", package if is_module else ""

    def needs_result(self, value: ast.expr, *, follows_names: bool = True) -> bool:
        """Whether the code would go wrong if this value were a coroutine."""
        parent = self.parents[value]
        match parent:
            case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
                uses = self._occurrences(name, ast.Load) if follows_names else []
                return follows_names and all(self.needs_result(each, follows_names=False) for each in uses)
            case ast.Assign(targets=[ast.Tuple()]):
                return True
            case ast.Call(func=callee):
                return callee is value or not _TAKES_AWAITABLES.search(last_name(parent) or "call")
            case ast.keyword():
                return self._needs_result_as_argument(parent)
            case ast.Attribute(attr=attribute):
                return attribute not in ("send", "close", "aclose") and not attribute.startswith("__a")
            case ast.withitem():
                return isinstance(self.parents[parent], ast.With)
            case ast.comprehension(is_async=is_async):
                return not is_async
            case ast.Return():
                # A plain function may hand the coroutine on to its own callers on purpose.
                function = self.scope_of(parent)
                promised = ast.unparse(function.returns) if isinstance(function, Function) and function.returns else ""
                return not re.search("Awaitable|Coroutine|Async", promised)
        plain = (ast.Expr, ast.If, ast.While, ast.Assert, ast.For, ast.AugAssign, ast.FormattedValue, ast.Dict)
        return isinstance(parent, (*plain, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.Subscript))

    def _needs_result_as_argument(self, keyword: ast.keyword) -> bool:
        call = self.parents[keyword]
        return isinstance(call, ast.Call) and not _TAKES_AWAITABLES.search(f"{keyword.arg} {last_name(call) or 'call'}")

    @cached_property
    def _imports(self) -> dict[str, tuple[str, bool]]:
        """Each imported name's top-level package, and whether it is surely a module."""
        found = {}
        for node in self.parents:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    package = alias.name.partition(".")[0]
                    found[alias.asname or package] = (package, True)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                for alias in node.names:
                    found[alias.asname or alias.name] = (node.module.partition(".")[0], False)
        return found

    def _occurrences(self, name: ast.Name, how: type[ast.expr_context]) -> list[Any]:
        """Where its function loads the name, or stores it. A parameter counts as a store."""
        function = self.scope_of(name)
        scope = function or next(each for each in self.around(name) if isinstance(each, ast.Module))
        if scope not in self._locals:
            self._locals[scope] = {}
            for node in ast.walk(scope):
                if isinstance(node, ast.Name | ast.arg):
                    self._locals[scope].setdefault(node.id if isinstance(node, ast.Name) else node.arg, []).append(node)
        found = self._locals[scope].get(name.id, [])
        return [each for each in found if (type(each.ctx) if isinstance(each, ast.Name) else ast.Store) is how]

    def _type_given_to(self, target: ast.AST) -> tuple[str, str]:
        match target if isinstance(target, ast.arg) else self.parents[target]:
            case ast.arg(annotation=ast.expr() as annotation) | ast.AnnAssign(annotation=annotation):
                return self.type_of(_bare(annotation), follows_names=False)
            case ast.Assign(value=ast.Call() | ast.Await() as value):
                return self.type_of(value, follows_names=False)
        return "", ""


def _bare(annotation: ast.expr) -> ast.expr:
    """`A` for `A | None`, `Optional[A]` and `"A"`."""
    match annotation:
        case ast.BinOp(left=inner, right=ast.Constant(value=None)):
            return _bare(inner)
        case ast.Subscript(slice=inner) if last_name(annotation) == "Optional":
            return _bare(inner)
        case ast.Constant(value=str(name)) if name.isidentifier():
            return ast.Name(name)
    return annotation
