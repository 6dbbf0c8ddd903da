"""A definition's own code as a normalised stream of tokens.

The stream is the syntax tree in prefix order, so layout, comments and spelling never reach it. Every construct has a
fixed number of parts or a closing token, so different code gives different streams. Its forms:

    name        a variable or parameter     .name   an attribute, before its object     name=   a keyword argument
    "text       a string                    'text   a docstring's words                 1, 2.5  a number
    $           the definition's own name   ~       an absent part                      other   structure

Fields are named here and never taken from `ast`, which keeps the stream the same on every version of Python. The walk
is a loop over a stack, since valid code nests deeper than Python recurses. Its commonest cases are inlined for speed.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

OWN_NAME = "$"
_LONGEST_CONSTANT = 80
# The separator, and what a database or UTF-8 cannot hold. `repr` would vary with the Unicode version.
_UNSTORABLE = re.compile("[\0\x1b\x1f\ud800-\udfff]")
_CONSTRUCTS = {
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.Global, ast.Nonlocal, ast.ExceptHandler),
    *(ast.MatchAs, ast.MatchStar, ast.MatchMapping, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp),
    *(ast.GeneratorExp, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.If, ast.IfExp, ast.Return, ast.Yield),
    *(ast.YieldFrom, ast.Match),
}


@dataclass(slots=True)
class Code:
    """What one walk over a definition or a module finds, outside its nested definitions."""

    tokens: list[str] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)
    uses: list[Any] = field(default_factory=list)
    """Calls, and the names and whole dotted names that are read. A call comes just before its callee."""
    header_uses: int = 0
    """How many of `uses` stand in the header, which runs in the enclosing scope."""
    stores: list[ast.Name | ast.Attribute] = field(default_factory=list)
    constructs: list[Any] = field(default_factory=list)
    """What binds a name, guards a block or leaves a function."""
    statements: list[ast.stmt] = field(default_factory=list)
    """A module's body."""


class Folded(ast.expr):
    """Stands for a run of items in a huge literal, and has what a walk over them found. See `folding`."""

    tokens: tuple[str, ...] = ()
    uses: tuple[ast.expr, ...] = ()


def module_code(module: ast.Module) -> Code:
    code = Code(statements=module.body)
    _walk(module.body, code, "")
    return code


def tokens_of(parts: list[Any]) -> list[str]:
    """Of expressions and statements. A part that is a string is a token already."""
    return code_of(parts).tokens


def code_of(parts: list[Any]) -> Code:
    code = Code()
    _walk(parts, code, "")
    return code


def definition_code(parts: list[Definition], class_name: str | None) -> Code:
    """Walk a definition's overload stubs and itself. `class_name` is given for a method."""
    code = Code()
    for node in parts:
        head: list[Any] = [part for decorator in node.decorator_list for part in ("@def", decorator)]
        if isinstance(node, ast.ClassDef):
            head += ["class", *node.bases, *node.keywords, ")"]
        else:
            head += ["def" if isinstance(node, ast.FunctionDef) else "async def", node.args, node.returns]
        first = len(code.tokens)
        bound = _walk([*head, *getattr(node, "type_params", ())], code, node.name)
        body = len(code.tokens)
        code.header_uses = len(code.uses)
        bound |= _walk(node.body, code, node.name)
        if class_name is not None:
            _hide_method_name(code.tokens, first, body, node.name, class_name)
        elif not bound and node.name in code.tokens:
            # The header runs before the name is bound, so there it means something else: `class Foo(Foo)`.
            code.tokens[body:] = [OWN_NAME if token == node.name else token for token in code.tokens[body:]]
    return code


def _hide_method_name(tokens: list[str], first: int, body: int, name: str, class_name: str) -> None:
    """Blank `self.name` and `@name.setter`. A bare `name` in a method is a global or a builtin."""
    attribute = "." + name
    if attribute in tokens:
        for i in range(body, len(tokens)):
            if tokens[i] == attribute and tokens[i + 1] in ("self", "cls", class_name):
                tokens[i] = "." + OWN_NAME
    if tokens[first] == "@def":
        for i in range(first + 2, body):
            if tokens[i] == name and tokens[i - 1] in (".setter", ".getter", ".deleter"):
                tokens[i] = OWN_NAME


def _walk(parts: list[Any], code: Code, name: str) -> bool:
    """Add to `code`. Return whether the parts bind `name`, which then does not mean the definition itself."""
    bound = False
    stack = parts[::-1]
    pop, push, emit = stack.pop, stack.append, code.tokens.append
    name_type, attribute_type, constant_type, call_type = ast.Name, ast.Attribute, ast.Constant, ast.Call
    assign_type, return_type, arg_type, load_type = ast.Assign, ast.Return, ast.arg, ast.Load
    use, construct = code.uses.append, code.constructs.append
    while stack:
        node = pop()
        kind = type(node)
        if kind is str:
            emit(node)
        elif kind is name_type:
            emit(node.id)
            if type(node.ctx) is load_type:
                use(node)
            else:
                code.stores.append(node)
                if node.id == name and type(node.ctx) is ast.Store:
                    bound = True
        elif kind is attribute_type:
            emit("." + node.attr)
            if type(node.ctx) is not load_type:
                code.stores.append(node)
                push(node.value)
                continue
            use(node)
            node = node.value
            while type(node) is attribute_type:
                emit("." + node.attr)
                node = node.value
            push(node.id if type(node) is name_type else node)
        elif kind is constant_type:
            value = node.value
            if type(value) is str and len(value) < _LONGEST_CONSTANT and value.isprintable():
                emit('"' + value)
            else:
                emit(_constant(value))
        elif kind is call_type:
            use(node)
            emit("(")
            push(")")
            if node.keywords:
                stack += node.keywords[::-1]
            stack += node.args[::-1]
            push(node.func)
        elif kind is assign_type and len(node.targets) == 1:
            construct(node)
            emit("=")
            push(node.value)
            push(node.targets[0])
        elif kind is return_type:
            construct(node)
            emit("return")
            push(node.value)
        elif kind is arg_type:
            emit(node.arg)
            bound |= node.arg == name
            if node.annotation:
                stack += (node.annotation, ":")
        elif node is None:
            emit("~")
        elif shape := _SHAPES.get(kind.__name__):
            stack += shape(node)[::-1]
            if kind in _CONSTRUCTS:
                construct(node)
        elif kind is ast.Import or kind is ast.ImportFrom:
            code.imports.append(node)
            code.tokens += _import(node)
            bound |= any((alias.asname or alias.name.partition(".")[0]) == name for alias in node.names)
        elif kind is Folded:
            code.tokens += node.tokens
            code.uses += node.uses
        elif isinstance(node, Definition):
            code.definitions.append(node)
        else:
            stack += _unknown(node)[::-1]
    return bound


def _constant(value: object) -> str:
    if type(value) is str:
        return _text('"' + value)
    # `repr` refuses a very long integer.
    return _text(hex(value) if type(value) is int and value >> 64 else repr(value))


def _text(token: str) -> str:
    if len(token) > _LONGEST_CONSTANT:
        digest = sha256(token.encode(errors="surrogatepass")).hexdigest()
        token = token[: _LONGEST_CONSTANT // 2] + "…" + digest[: _LONGEST_CONSTANT // 2]
    return token if token.isprintable() else _UNSTORABLE.sub(lambda found: f"\x1b{ord(found[0]):04x}", token)


def _statement(node: ast.Expr) -> tuple[Any, ...]:
    if isinstance(node.value, ast.Constant):
        if isinstance(node.value.value, str):
            return (_text("'" + " ".join(node.value.value.split())),)
        if node.value.value is ...:
            return ()
    return (node.value,)


def _import(node: ast.Import | ast.ImportFrom) -> list[str]:
    tokens = ["lazy"] if getattr(node, "is_lazy", False) else []
    if isinstance(node, ast.ImportFrom):
        tokens.append("from " + "." * node.level + (node.module or ""))
    return tokens + [f"import {a.name} as {a.asname}" if a.asname else f"import {a.name}" for a in node.names]


def _parameters(node: ast.arguments) -> list[Any]:
    parts: list[Any] = [*node.posonlyargs, *node.args]
    for i, default in enumerate(node.defaults, len(parts) - len(node.defaults)):
        parts[i] = _Default(parts[i], default)
    if node.posonlyargs:
        parts.insert(len(node.posonlyargs), "/,")
    if node.vararg or node.kwonlyargs:
        parts += ("*_", node.vararg)
        for arg, value in zip(node.kwonlyargs, node.kw_defaults, strict=True):
            parts.append(_Default(arg, value) if value else arg)
    if node.kwarg:
        parts += ("**_", node.kwarg)
    return [*parts, ")"]


@dataclass(slots=True)
class _Default:
    parameter: ast.arg
    value: ast.expr


def _delete(node: ast.Delete) -> list[Any]:
    """The parts of a `del`. A lone tuple is unwrapped, as a formatter puts a long list of targets in parentheses."""
    targets = node.targets
    while len(targets) == 1 and isinstance(targets[0], ast.Tuple):
        targets = targets[0].elts
    return ["del", *targets, ";"]


def _interpolated(values: list[Any], opening: str) -> list[Any]:
    """The parts of an f-string or t-string. Literal text is joined, as versions of Python split it differently."""
    parts: list[Any] = []
    text = ""
    for value in values:
        if isinstance(value, ast.Constant):
            text += str(value.value)
        else:
            parts += (_constant(text), value) if text else (value,)
            text = ""
    if not parts and opening == "f(":
        return [_constant(text)]
    return [opening, *parts, _constant(text), ")"] if text else [opening, *parts, ")"]


def _field(node: Any) -> tuple[Any, ...]:
    return ("{" + ("" if node.conversion < 0 else chr(node.conversion)) + "}", node.value, node.format_spec)


def _pairs(keys: list[Any], values: list[Any]) -> list[Any]:
    return [part for pair in zip(keys, values, strict=True) for part in pair]


def _block(keyword: str, body: list[ast.stmt]) -> tuple[Any, ...]:
    return (keyword, *body) if body else ()


def _try(keyword: str, node: Any) -> tuple[Any, ...]:
    return (keyword, *node.body, *node.handlers, *_block("else", node.orelse), *_block("finally", node.finalbody), ";")


def _unknown(node: ast.AST) -> list[Any]:
    """The parts of a construct from a future Python, taken from whatever fields it has."""
    parts: list[Any] = [f"<{type(node).__name__}>"]
    for _, value in ast.iter_fields(node):
        items = value if isinstance(value, list) else [value]
        parts += [item if isinstance(item, ast.AST) else _constant(item) for item in items]
        parts.append(")")
    return parts


_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.MatMult: "@",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.BitAnd: "&",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.Invert: "~_",
    ast.UAdd: "+_",
    ast.USub: "-_",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}

# By class name, since older versions of `ast` lack some of the classes.
_SHAPES: dict[str, Callable[[Any], tuple[Any, ...] | list[Any]]] = {
    # `pass` and `...` only hold a place, which a nested definition may take.
    "Pass": lambda n: (),
    "Expr": _statement,
    "Assign": lambda n: (*["="] * len(n.targets), *n.targets, n.value),
    "AugAssign": lambda n: (_OPERATORS[type(n.op)] + "=", n.target, n.value),
    "AnnAssign": lambda n: (":_=", n.target, n.annotation, n.value),
    "TypeAlias": lambda n: ("type=_", n.name, *n.type_params, n.value),
    "Delete": _delete,
    "Raise": lambda n: ("raise", n.exc, n.cause),
    "Assert": lambda n: ("assert", n.test, n.msg),
    "Global": lambda n: ("global", *n.names, ";"),
    "Nonlocal": lambda n: ("nonlocal", *n.names, ";"),
    "Break": lambda n: ("break",),
    "Continue": lambda n: ("continue",),
    "If": lambda n: ("if", n.test, *n.body, *_block("else", n.orelse), ";"),
    "While": lambda n: ("while", n.test, *n.body, *_block("else", n.orelse), ";"),
    "For": lambda n: ("for", n.target, n.iter, *n.body, *_block("else", n.orelse), ";"),
    "AsyncFor": lambda n: ("async for", n.target, n.iter, *n.body, *_block("else", n.orelse), ";"),
    "With": lambda n: ("with", *n.items, ")", *n.body, ";"),
    "AsyncWith": lambda n: ("async with", *n.items, ")", *n.body, ";"),
    "withitem": lambda n: (n.context_expr, n.optional_vars),
    "Try": lambda n: _try("try", n),
    "TryStar": lambda n: _try("try*", n),
    "ExceptHandler": lambda n: ("except", n.type, n.name, *n.body),
    "Match": lambda n: ("match:", n.subject, *n.cases, ";"),
    "match_case": lambda n: ("case:", n.pattern, n.guard, *n.body),
    "MatchValue": lambda n: (n.value,),
    "MatchSingleton": lambda n: (repr(n.value),),
    "MatchSequence": lambda n: ("[", *n.patterns, ")"),
    "MatchMapping": lambda n: ("{:", *_pairs(n.keys, n.patterns), ")", n.rest),
    "MatchClass": lambda n: ("(", n.cls, *n.patterns, *_pairs([a + "=" for a in n.kwd_attrs], n.kwd_patterns), ")"),
    "MatchStar": lambda n: ("*_", n.name),
    "MatchAs": lambda n: ("as", n.pattern, n.name),
    "MatchOr": lambda n: ("or", *n.patterns, ")"),
    "BoolOp": lambda n: (_OPERATORS[type(n.op)], *n.values, ")"),
    "BinOp": lambda n: (_OPERATORS[type(n.op)], n.left, n.right),
    "UnaryOp": lambda n: (_OPERATORS[type(n.op)], n.operand),
    "Compare": lambda n: (",".join([_OPERATORS[type(op)] for op in n.ops]), n.left, *n.comparators),
    "NamedExpr": lambda n: (":=", n.target, n.value),
    "Lambda": lambda n: ("lambda", n.args, n.body),
    "IfExp": lambda n: ("?", n.test, n.body, n.orelse),
    "Await": lambda n: ("await", n.value),
    "Yield": lambda n: ("yield", n.value),
    "YieldFrom": lambda n: ("yield from", n.value),
    "Subscript": lambda n: ("[]", n.value, n.slice),
    "Slice": lambda n: ("::", n.lower, n.upper, n.step),
    "Starred": lambda n: ("*_", n.value),
    "keyword": lambda n: (n.arg + "=" if n.arg else "**_", n.value),
    "Tuple": lambda n: ("(,", *n.elts, ")"),
    "List": lambda n: ("[", *n.elts, ")"),
    "Set": lambda n: ("{", *n.elts, ")"),
    "Dict": lambda n: ("{:", *_pairs(n.keys, n.values), ")"),
    "GeneratorExp": lambda n: ("(for", n.elt, *n.generators, ")"),
    "ListComp": lambda n: ("[for", n.elt, *n.generators, ")"),
    "SetComp": lambda n: ("{for", n.elt, *n.generators, ")"),
    "DictComp": lambda n: ("{:for", n.key, n.value, *n.generators, ")"),
    "comprehension": lambda n: ("async for" if n.is_async else "for", n.target, n.iter, *n.ifs),
    "JoinedStr": lambda n: _interpolated(n.values, "f("),
    "TemplateStr": lambda n: _interpolated(n.values, "t("),
    "FormattedValue": _field,
    "Interpolation": _field,
    "arguments": _parameters,
    "_Default": lambda n: ("=", n.parameter, n.value),
    "TypeVar": lambda n: ("[T", n.name, n.bound, getattr(n, "default_value", None)),
    "TypeVarTuple": lambda n: ("[*T", n.name, getattr(n, "default_value", None)),
    "ParamSpec": lambda n: ("[**T", n.name, getattr(n, "default_value", None)),
}
