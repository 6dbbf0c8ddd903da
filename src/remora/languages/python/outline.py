"""What a file's definitions depend on besides their own code, so that a recorded test can be judged out of date.

A recording shows which functions ran. But a test's result may also change through what did not run: a constant, a
class's body, a route's decorator, a new override. So all that takes effect on import is hashed as the file's *body*,
on which every test that imports the file depends. Plain functions and the imports that only they use stay out of it,
since editing those is the usual change and should choose few tests.
"""

import ast
import re
import sys
from hashlib import sha256

from remora.languages.python import folding
from remora.languages.python.signatures import dotted_name, last_name
from remora.languages.python.source import syntax_tree
from remora.languages.python.tokens import Code, Definition, code_of, definition_code, tokens_of
from remora.languages.seam import Outline

_REGISTERS_NOTHING = re.compile(
    r"(?:\w+\.)*(?:staticmethod|classmethod|overload|override|final|(?:async)?contextmanager|lru_cache|cache"
    r"|patch(?:\.\w+)?|mark\.\w+)"
)
_SHOW_THE_DOCSTRING = ("command", "group", "tool")
_FOUND_BY_NAME = re.compile(r"_\w+_|pytest_\w+|(?i:set_?up|tear_?down)\w*|load_tests")
"""What Python or pytest calls just because it is there."""
_DOTTED_STRING = re.compile(r'"[\w.]*[.:]\w+')
_LOOKS_UP = {
    "getattr",
    "hasattr",
    "setattr",
    ".setattr",
    ".delattr",
    ".object",
    ".spy",
    "import_module",
    ".import_module",
}


def of(source: str) -> Outline:
    """Raises `SourceError` if the file does not parse."""
    statements = (folding.tree(source) or syntax_tree(source)).body
    whole = code_of(list(statements))
    body = code_of([part for each in statements for part in _without_imports(each)])
    outline = _Outline(whole, body.tokens)
    for definition in whole.definitions:
        outline.add(definition, "", None, is_loaded=True)
    used = {name for _, names in outline.scopes.values() for name in names}
    # An import that the file does not use is there for its effect, or for other files.
    in_body = outline.bound(outline.body) | (outline.imports.keys() - used)
    return {
        "imports": outline.imports,
        "scopes": outline.scopes | {"": (_digest([*outline.body, *outline.defined(outline.body)]), sorted(in_body))},
        "spelled": outline.spelled | {"": _spelled(outline.body)},
        "headers": outline.headers,
        "exports": [token[1:] for token in tokens_of(list(filter(_is_all, statements))) if token.startswith('"')],
        "outside": [
            alias
            for alias, (module, _) in outline.imports.items()
            if module.partition(".")[0] not in sys.stdlib_module_names
        ],
        "acts_on_import": any(map(_acts, statements)),
        "shape": _digest([*whole.tokens, *map(str, outline.headers.items())]),
        "knows_its_place": not {"__file__", "__package__", "__path__"}.isdisjoint(outline.body),
    }


def _without_imports(statement: ast.stmt) -> list[ast.stmt | ast.expr]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return []
        case ast.If(test=test, orelse=[]) if (dotted_name(test) or "").endswith("TYPE_CHECKING"):
            return []
    return [] if _is_all(statement) else [statement]


def _is_all(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List() | ast.Tuple()):
            return True
    return False


def _acts(statement: ast.stmt) -> bool:
    if isinstance(statement, Definition):
        return any(_may_register(each) and last_name(each) != "dataclass" for each in statement.decorator_list)
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)


def _may_register(decorator: ast.expr) -> bool:
    name = dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return not _REGISTERS_NOTHING.fullmatch(name or "")


def _spelled(tokens: list[str]) -> list[str]:
    """A lone word counts only beside a lookup by name, since most are just keys."""
    takes_words = not _LOOKS_UP.isdisjoint(tokens)
    strings = (each for each in tokens if each.startswith('"') and (takes_words or _DOTTED_STRING.fullmatch(each)))
    # That file's name would stand for every constructor.
    names = (name for each in strings for name in re.split("[.:]", each[1:].removesuffix("__init__.py"))[-2:])
    return sorted(set(filter(str.isidentifier, names)))


class _Outline:
    def __init__(self, module: Code, body: list[str]) -> None:
        self.body = body
        self.headers: dict[str, str] = {}
        self.spelled: dict[str, list[str]] = {}
        self.scopes: dict[str, tuple[str, list[str]]] = {}
        self.imports: dict[str, tuple[str, str]] = {}
        self._defined = {each.name for each in module.definitions}
        for node in module.imports:
            for alias in node.names:
                if isinstance(node, ast.Import):
                    self.imports[alias.asname or alias.name] = (alias.name, "")
                else:
                    source = "." * node.level + (node.module or "")
                    self.imports[f"*{source}" if alias.name == "*" else alias.asname or alias.name] = (
                        source,
                        alias.name,
                    )

    def bound(self, tokens: list[str]) -> set[str]:
        return self.imports.keys() & tokens

    def defined(self, tokens: list[str]) -> list[str]:
        return sorted(self._defined.intersection(tokens))

    def add(self, node: Definition, prefix: str, owner: ast.ClassDef | None, *, is_loaded: bool) -> None:
        """`is_loaded` is whether the definition is made when the file is imported."""
        scope, code = prefix + node.name, definition_code([node], owner.name if owner else None)
        is_class = isinstance(node, ast.ClassDef)
        header = tokens_of([*node.decorator_list, *([] if isinstance(node, ast.ClassDef) else [node.args])])
        self.headers[scope] = _digest([self.headers.get(scope, ""), *header])
        if spelled := _spelled(code.tokens):
            self.spelled.setdefault(scope, []).extend(spelled)
        if is_loaded and is_class:
            self.body += [scope, *code.tokens]
        elif is_loaded and not isinstance(node, ast.ClassDef) and _has_effect(node, owner):
            self.body += [scope, *header, *tokens_of([node.returns])]
            if any(last_name(each) in _SHOW_THE_DOCSTRING for each in node.decorator_list):
                self.body += [each for each in code.tokens if each.startswith("'")]
        # A new definition may hide a builtin, and a new method may be found by `getattr`.
        beside = [each for each in self.defined(code.tokens) if each != node.name]
        if owner and not node.name.startswith("test"):
            beside += [each.name for each in owner.body if isinstance(each, Definition) and each.name[:4] != "test"]
        earlier, names = self.scopes.get(scope, ("", []))
        self.scopes[scope] = (_digest([earlier, *beside]), sorted(self.bound(code.tokens).union(names)))
        for inner in code.definitions:
            self.add(
                inner, f"{scope}.", node if isinstance(node, ast.ClassDef) else None, is_loaded=is_loaded and is_class
            )


def _has_effect(function: ast.FunctionDef | ast.AsyncFunctionDef, owner: ast.ClassDef | None) -> bool:
    """Whether adding it, or changing its header, may matter to a test that never ran it."""
    if function.name.startswith("test"):
        return any(last_name(each) == "fixture" for each in function.decorator_list)
    defaults = [*function.args.defaults, *filter(None, function.args.kw_defaults)]
    return (
        any(map(_may_register, function.decorator_list))
        or bool(_FOUND_BY_NAME.fullmatch(function.name))
        or any(isinstance(each, ast.Call) for each in defaults)
        or bool(owner and owner.bases and not function.name.startswith("_"))  # It may override a library's method.
    )


def _digest(tokens: list[str]) -> str:
    return sha256("\x1f".join(tokens).encode()).hexdigest()[:16]
