"""Finding the lines on which a failure is expected, caught, or may never be reached.

Such a failure is not reported as a broken call. These are not the guards of `remora guard`.
"""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from remora.languages.python.scopes import Scope
from remora.languages.python.signatures import last_name

Guard = tuple[int, int, str]
"""The first and last line, and the error that is harmless there. The empty name stands for any."""

_ERRORS = ("TypeError", "AttributeError", "NameError", "ImportError", "ModuleNotFoundError")
_CONDITION = re.compile(
    r"version|VERSION|platform|PLATFORM|TYPE_CHECKING|MYPY|implementation"
    r"|\b_?(?:IS_|is_)?(?:PY|py\d|pypy|WIN|win(?:32|dows)|LINUX|linux|MAC|macos|DARWIN|darwin|POSIX|posix)"
    r"|^(?:globals|locals|vars)$"
)
_is_probe = lru_cache(maxsize=8192)(_CONDITION.search)
_WORD = re.compile(r"\w+")
_UNRELIABLE = re.compile("skip|xfail|expectedFailure|patch")


def of_scope(scope: Scope, lines: list[str]) -> list[Guard]:
    return list(_guards(scope, lines)) if scope.code.constructs or (scope.node and scope.node.decorator_list) else []


def _guards(scope: Scope, lines: list[str]) -> Iterator[Guard]:
    end = (scope.node.end_lineno if scope.node else None) or len(lines)
    for decorator in scope.node.decorator_list if scope.node else ():
        if _UNRELIABLE.search(lines[decorator.lineno - 1].partition("(")[0]):
            yield decorator.lineno, end, ""
    for node in scope.code.constructs:
        kind = type(node)
        if kind is ast.If or kind is ast.IfExp:
            test = " ".join(lines[node.test.lineno - 1 : node.test.end_lineno])
            if type(node.test) is ast.Constant or "os.name" in test or any(map(_is_probe, _WORD.findall(test))):
                leaves = kind is ast.If and isinstance(node.body[-1], ast.Return | ast.Raise | ast.Continue)
                yield node.lineno, node.end_lineno, ""
                if leaves:
                    yield from ((node.lineno, end, e) for e in ([""] if "version" in test.lower() else _ERRORS[1:]))
        elif kind is ast.Try or kind is ast.TryStar:
            for handler in node.handlers:
                for error in _caught(handler.type):
                    if not error and any(isinstance(each, ast.Raise) for each in ast.walk(handler)):
                        continue  # The handler tidies up or logs, and the failure goes on.
                    yield node.lineno, node.body[-1].end_lineno, error
                    if error in ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError"):
                        # The body probes for a feature, so either branch may be for another environment.
                        yield node.lineno, node.end_lineno, error
        elif kind is ast.With or kind is ast.AsyncWith:
            for item in node.items:
                if type(call := item.context_expr) is not ast.Call:
                    continue
                name = last_name(call)
                if name == "suppress":
                    yield from ((node.lineno, node.end_lineno, e) for each in call.args for e in _caught(each))
                elif "raises" in name.lower() or name in ("patch", "object", "multiple"):
                    yield node.lineno, node.end_lineno, ""


def _caught(node: ast.expr | None) -> list[str]:
    """Which of `_ERRORS` an `except` for `node` catches. The empty name means that it may catch any."""
    if isinstance(node, ast.Tuple):
        return [error for each in node.elts for error in _caught(each)]
    name = last_name(node) if isinstance(node, ast.Name | ast.Attribute) else ""
    if name == "UnboundLocalError":
        return ["NameError"]
    if name in _ERRORS:
        return [name]
    is_other_class = name[:1].isupper() and not name.isupper() and name not in ("Exception", "BaseException")
    return [] if is_other_class else [""]
