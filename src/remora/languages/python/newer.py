"""Parse syntax that is newer than the running interpreter.

Each known construct is rewritten, line for line, into something that `ast` accepts, and what it held is kept aside
under a marker name. If `ast` then accepts the file, the markers are swapped for the nodes that a newer Python would
have made, so hashes do not depend on the interpreter. Nothing else is touched, and half-typed code stays broken.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from typing import Any

from remora.languages.python import native
from remora.languages.python.fstrings import PLAIN_STRING, Strings

_Edit = tuple[int, int, str]

_NAME = r"[\w\x80-\U0010ffff]+"
_GAP = r"(?:[ \t\f]|\\\n)"
_TEXT = re.compile(rf"""#[^\n]*|{PLAIN_STRING}|['"].*""", re.DOTALL)
_CONSTRUCT = re.compile(
    rf"""(?:def|class){_GAP}+(?P<generic>{_NAME}){_GAP}*(?=\[)
    | type{_GAP}+(?P<alias>{_NAME}){_GAP}*(?=[\[=])
    | except\b{_GAP}*\*?(?P<handler>)
    | lazy(?P<lazy>)(?={_GAP}+(?:import|from)\b)
    | [\[({{]\s*(?P<stars>\*\*?)""",
    re.VERBOSE,
)
_PUNCTUATION = re.compile(r"[=!<>:]=|[()\[\]{},:=\n]|\b(?:async\s+)?for\b")
_TYPE_PARAMETER = re.compile(rf"\s*(\*{{0,2}})\s*({_NAME})\s*(?:(:)|\Z)")
_DEEPEST_BRACKETS = 200  # CPython's own limit.

# `tokens` knows nodes by their class names, so these stand in for classes that `ast` may lack.
_NODES = {
    name: type(name, (ast.AST,), {"_fields": fields, "_attributes": ast.expr._attributes})
    for name, fields in {
        "TypeAlias": ("name", "type_params", "value"),
        "TypeVar": ("name", "bound", "default_value"),
        "TypeVarTuple": ("name", "bound", "default_value"),
        "ParamSpec": ("name", "bound", "default_value"),
        "TemplateStr": ("values",),
    }.items()
}


def parse_newer(text: str) -> ast.Module | None:
    """Return the tree, or None if the text holds nothing to rewrite. Raise `SyntaxError` if it is broken anyway."""
    lowering = _Lowering(text)
    lowered = lowering.lower(Strings(text, lowering.keep_string, lowering.expression).replaced(), 1)
    if lowered == text:
        return None
    tree = native.module(lowered)
    lowering.restore(tree)
    _give_lines(tree)
    return tree


def _give_lines(tree: ast.Module) -> None:
    """The nodes that were made here get the line of what holds them. `ast.fix_missing_locations` would recurse."""
    left: list[tuple[ast.AST, int]] = [(tree, 1)]
    while left:
        node, line = left.pop()
        if "lineno" in node._attributes:
            line = vars(node).setdefault("lineno", line)
        left += [(child, line) for child in ast.iter_child_nodes(node)]


class _Lowering:
    def __init__(self, text: str) -> None:
        self._marker = "_remora" + "_" * max(map(len, re.findall("_remora_*", text)), default=1)
        self._strings: dict[str, tuple[bool, list[ast.expr]]] = {}
        self._generics: dict[str, tuple[str, list[Any]]] = {}

    def keep_string(self, is_template: bool, values: list[ast.expr]) -> str:
        name = f"{self._marker}s{len(self._strings)}"
        self._strings[name] = is_template, values
        return name

    def expression(self, text: str, line: int) -> ast.expr:
        return native.expression(self.lower(text, line) if "*" in text else text, line)

    def lower(self, text: str, line: int) -> str:
        """Rewrite everything but strings."""
        # The same text with comments and strings blanked, so that patterns see only code.
        code = _TEXT.sub(lambda found: (" " if found[0][0] == "#" else '"') * len(found[0]), text)
        edits: list[_Edit] = []
        at = counted = 0
        while found := _CONSTRUCT.search(code, at):
            start, at = found.span()
            if found["stars"]:
                edits += self._unpacking(code, found)
            elif not _starts_statement(code, start):
                continue
            elif found["lazy"] is not None:
                # A statement `lazy` gives the same tokens as a lazy import does.
                edits.append((at, at, ";"))
            elif found["handler"] is not None:
                edits += _exception_list(code, at)
            elif not keyword.iskeyword(name := found["generic"] or found["alias"]) and name.isidentifier():
                line, counted = line + text.count("\n", counted, at), at
                parameters, at = self._type_parameters(text, code, at, line) if code[at] == "[" else ([], at)
                marker = f"{self._marker}g{len(self._generics)}"
                plain_name = ast.unparse(native.expression(name, line))  # Python normalises identifiers.
                self._generics[marker] = plain_name, parameters
                start = start if found["alias"] else found.start("generic")
                edits.append((start, at, marker + " \\\n" * text.count("\n", start, at)))
        pieces, at = [], 0
        for start, end, replacement in sorted(edits):
            pieces += [text[at:start], replacement]
            at = end
        return "".join(pieces) + text[at:]

    def _unpacking(self, code: str, found: re.Match[str]) -> list[_Edit]:
        """`[*x for x in y]` (PEP 798)."""
        for token, at in _outside_brackets(code, found.end()):
            allowed = found["stars"] == "*" or found[0][0] == "{"
            if token.endswith("for") and allowed and code[found.end() : at].strip():
                return [(found.start("stars"), found.end(), f"{self._marker}{len(found['stars'])}[("), (at, at, ")]")]
            if token != "\n":
                break
        return []

    def _type_parameters(self, text: str, code: str, opening: int, line: int) -> tuple[list[Any], int]:
        """`[T: int = bool, *Ts, **P]` (PEP 695 and 696). Return the nodes and the position after the bracket."""
        parameters: list[Any] = []
        start, equals = opening + 1, None
        for token, at in _outside_brackets(code, start):
            if token == "=":
                equals = equals or at
            elif token == "]" and parameters and not code[start:at].strip():
                return parameters, at + 1
            elif token in (",", "]"):
                head = _TYPE_PARAMETER.match(code, start, equals or at)
                if not head or (head[1] and head[3]) or keyword.iskeyword(head[2]) or not head[2].isidentifier():
                    break
                bound = self._element(text[head.end() : equals or at], line, starred=False) if head[3] else None
                default = self._element(text[equals + 1 : at], line, starred=head[1] == "*") if equals else None
                node = _NODES[("TypeVar", "TypeVarTuple", "ParamSpec")[len(head[1])]]
                parameters.append(node(head[2], bound, default))
                if token == "]":
                    return parameters, at + 1
                line += text.count("\n", start, at)
                start, equals = at + 1, None
        raise native.refusal("invalid type parameter list", line)

    def _element(self, text: str, line: int, starred: bool) -> ast.expr:
        node = self.expression(f"[{text}]", line)
        if isinstance(node, ast.List) and len(node.elts) == 1 and (starred or type(node.elts[0]) is not ast.Starred):
            return node.elts[0]
        raise native.refusal("invalid type parameter list", line)

    def restore(self, tree: ast.Module) -> None:
        stack: list[ast.AST] = [tree]
        while stack:
            node = stack.pop()
            for name in node._fields:
                value = getattr(node, name, None)
                if isinstance(value, list):
                    value[:] = map(self._restored, value)
                    stack += [item for item in value if isinstance(item, ast.AST)]
                elif isinstance(value, ast.AST) and value._fields:
                    setattr(node, name, value := self._restored(value))
                    stack.append(value)
            # Before Python 3.12 these are not among a definition's fields.
            if "type_params" not in node._fields and (parameters := getattr(node, "type_params", None)):
                stack += parameters

    def _restored(self, node: Any) -> Any:
        match node:
            case ast.Name(id=name) if name.startswith(self._marker):
                raise native.refusal("invalid syntax", node.lineno)
            case ast.JoinedStr():
                return ast.copy_location(self._string(node), node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node.name in self._generics:
                node.name, vars(node)["type_params"] = self._generics[node.name]
            case ast.Assign(targets=[ast.Name(id=marker)]) if marker in self._generics:
                name, parameters = self._generics[marker]
                target = ast.copy_location(ast.Name(name, ast.Store()), node)
                return ast.copy_location(_NODES["TypeAlias"](target, parameters, node.value), node)
            case ast.SetComp(elt=ast.Subscript(value=ast.Name(id=marker), slice=value)) if marker == self._marker + "2":
                node = ast.copy_location(ast.DictComp(value, value, node.generators), node)
                node.value = None
            case ast.Subscript(value=ast.Name(id=marker)) if marker == self._marker + "1":
                return ast.copy_location(ast.Starred(node.slice, ast.Load()), node)
        return node

    def _string(self, node: ast.JoinedStr) -> Any:
        values: list[ast.expr] = []
        kinds = set()
        for part in node.values:
            match part:
                case ast.FormattedValue(value=ast.Name(id=name)) if name in self._strings:
                    is_template, parts = self._strings[name]
                case ast.Constant(value=""):
                    continue
                case _:
                    is_template, parts = False, [part]
            kinds.add(is_template)
            values += parts
        if len(kinds) > 1:
            raise native.refusal("cannot mix t-strings with other strings", node.lineno)
        return _NODES["TemplateStr"](values) if True in kinds else ast.JoinedStr(values)


def _starts_statement(code: str, at: int) -> bool:
    """Allow for the `async` of `async def`."""
    while at and code[at - 1] in " \t\f":
        at -= 1
    return not at or code[at - 1] in "\n;:" or code.endswith("async", 0, at)


def _exception_list(code: str, start: int) -> list[_Edit]:
    """`except A, B:` (PEP 758)."""
    several = False
    for token, at in _outside_brackets(code, start):
        if token == ":" and several:
            return [(start, start, "("), (at, at, ")")]
        if token == ",":
            several = True
        elif token != "\n" or code[at - 1] != "\\":
            break
    return []


def _outside_brackets(code: str, start: int) -> Iterator[tuple[str, int]]:
    """Yield the punctuation at the depth of `start`, ending with the bracket that closes that depth."""
    depth = 0
    for found in _PUNCTUATION.finditer(code, start):
        token = found[0]
        if not depth and token not in "([{":
            yield token, found.start()
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            return
        if depth > _DEEPEST_BRACKETS:
            raise RecursionError
