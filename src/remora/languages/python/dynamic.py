"""Recognising code that makes names or modules while it runs, so that what is written out is not all there is."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from remora.languages.python.scopes import Scope
from remora.languages.python.signatures import dotted_name, last_name

_NAMESPACES = ("locals", "vars", "exec", "_getframe", "currentframe")
_HARMLESS = ("print", "isinstance", "issubclass", "warn", "append", "extend", "update", "add", "pop", "sort")
_NEW_MODULE = re.compile(r"modules(?:\[.*\] *=[^=]|\.setdefault|\.update)")
_NAMED_MODULE = re.compile(r"""modules(?:\[|\.setdefault\().*?(\w+)["'](?:\] *=[^=]|,)""")
_PACKAGE_PATH = re.compile(r"(?:__path__|__spec__\.submodule_search_locations)\b(?!\[-?\d+\](?! *=[^=]))")
_READS_PATH = re.compile(r"(?:\bin |\b(?:iter_modules|walk_packages|list|len|iter)\(\s*(?:path ?= ?)?)[\w.]*\Z")
_OWNER = re.compile(r"(\w+)\.\Z")
_SEARCH_PATH = re.compile(
    r"(?:sys\.path(?:\.(?:insert|append|extend)|\[:0?\] *=| *\+?=(?!=))|addsitedir|syspath_prepend)(.*(?:\n.*\))?)"
)


def hosted_packages(source: str, names: dict[str, str]) -> set[str]:
    """The last names of the packages that the file may add submodules to. The empty name is its own."""
    is_host = "__path__" in names or "meta_path" in source or "declare_namespace(" in source
    found = {""} if is_host or _NEW_MODULE.search(source) else set()
    for match in _PACKAGE_PATH.finditer(source) if "__path__" in source or "submodule_search" in source else ():
        before = source[max(0, match.start() - 100) : match.start()]
        if not _READS_PATH.search(before):
            owner = _OWNER.search(before)
            found.add(_imported_name(owner[1], names) if owner else "")
            # The owner may be a local name for the module itself.
            found.update([""] if owner and names.get(owner[1], "")[:1] != "@" else [])
    return found


def made_modules(source: str) -> list[str]:
    """The last names of the modules that the file puts in `sys.modules`."""
    return _NAMED_MODULE.findall(source) if "modules" in source else []


def searched_words(source: str) -> str:
    """The words with which the file adds to `sys.path`, each followed by a space. Empty only if it does not."""
    if not any(word in source for word in ("sys.path", "addsitedir", "syspath_prepend")):
        return ""
    lines = _SEARCH_PATH.findall(source)
    words = {
        word for line in lines for word in re.findall(r"[^\W_]+", line.lower()) + re.findall(r"[\w-]+", line.lower())
    }
    return " ".join(sorted(words)) + " " if lines else ""


def _imported_name(name: str, names: dict[str, str]) -> str:
    chain = names.get(name, "")
    return re.split(r"[@.: ]", chain)[-1] if chain[:1] == "@" else name


def writes_own_namespace(scope: Scope) -> bool:
    """Whether a class's body may bind names that it does not spell."""
    assert scope.node
    for call in scope.code.uses[scope.code.header_uses :]:
        name = last_name(call) if type(call) is ast.Call else ""
        if name in _NAMESPACES and not (name == "vars" and call.args):
            return True
    # A function that is called for its effect alone can reach the body's names through its caller's frame.
    roots = ((dotted_name(call.func) or "").partition(".") for call in _statement_calls(scope.node.body))
    return any(not (dot and root in scope.sources) for root, dot, _ in roots)


def handed_over(body: list[ast.stmt], names: dict[str, str]) -> set[str]:
    """The classes that a module's own code hands to a function or loops over, as it does to add members to them."""
    given: list[ast.expr] = []
    for call in _statement_calls(body):
        given += [*call.args, *(each.value for each in call.keywords)]
    for loop in _statements(body):
        if type(loop) is ast.For and isinstance(loop.iter, ast.Tuple | ast.List | ast.Set):
            given += loop.iter.elts
    spelled = (last_name(each) for each in given if isinstance(each, ast.Name | ast.Attribute))
    return {name for each in spelled if (name := _imported_name(each, names)).lstrip("_")[:1].isupper()}


def _statement_calls(body: list[ast.stmt]) -> Iterator[ast.Call]:
    for each in _statements(body):
        if type(each) is ast.Expr and type(each.value) is ast.Call and last_name(each.value) not in _HARMLESS:
            yield each.value


def _statements(body: list[ast.stmt]) -> Iterator[Any]:
    """Those of a body and of its blocks, but not of its definitions."""
    waiting = list(body)
    for each in waiting:
        yield each
        if isinstance(each, ast.For | ast.While | ast.If | ast.With | ast.Try):
            waiting += [*each.body, *getattr(each, "orelse", ())]


def writes_own_object(scope: Scope) -> bool:
    """Whether a method may set attributes that it does not spell, on `self` or on its class."""
    for call in scope.code.uses:
        if type(call) is ast.Call and call.args:
            name, first = last_name(call), call.args[0]
            is_own = type(first) is ast.Name and first.id in ("self", "cls")
            if name == "vars" and is_own:
                return True
            if name == "setattr" and not is_own and is_own_class(first):
                return True
            if name == "__setattr__" and len(call.args) == 2 and not scope.name.endswith("__setattr__"):
                return True
    return False


def is_own_class(node: ast.expr) -> bool:
    """Whether it is `type(self)` or `self.__class__`."""
    if type(node) is ast.Call:
        return last_name(node) == "type" and [dotted_name(each) for each in node.args] == ["self"]
    return dotted_name(node) == "self.__class__"
