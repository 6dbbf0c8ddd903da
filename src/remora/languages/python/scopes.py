"""What each name means where it is used, as far as one file can tell.

A meaning is a chain: a root and then steps, with spaces between. The empty chain is unknown.

    roots   name   a global of this module      @a.b   an imported module       =A.f   a definition of this file
    steps   name   an attribute                 :name  a name imported from it  ()     the result of calling it
            ~      the result of awaiting it    !      an instance of it, or of a subclass
            ?      it, or a subclass            ^      `super()` within it      %      it, unless it was rebound

A global that is imported in several ways has their chains with `|` between, and means what they all agree on.
"""

import ast
from bisect import bisect_right
from operator import itemgetter
from typing import Any

from remora.languages.python.signatures import last_name
from remora.languages.python.tokens import Code, Definition

_LONGEST_CHAIN = 16
_DEEPEST_ALIAS = 24
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
_ACCESSORS = ("setter", "deleter", "getter")
_WRAPPERS = ("Optional", "Annotated", "Final", "ClassVar")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

Source = str | tuple[ast.expr, str]
"""What a name is bound to: a chain, or an expression and the steps that follow it."""
_Span = tuple[tuple[int, int], tuple[int, int]]


class Scope:
    """A module, class or function. Build all of a file's scopes, outer first, before asking any for a chain."""

    def __init__(self, code: Code, name: str = "", node: Definition | None = None, parent: "Scope | None" = None):
        self.code, self.name, self.node, self.parent = code, name, node, parent
        self.is_class = type(node) is ast.ClassDef
        self.is_function = node is not None and not self.is_class
        self.module: Scope | None = parent and (parent.module or parent)
        self.sources: dict[str, list[Source]] = {}
        self.first_lines: dict[str, int] = {}
        self.values: dict[ast.AST, Source] = {}
        """What each target of an assignment is given."""
        self.annotations: dict[ast.AST, ast.expr] = {}
        self._declared: dict[str, tuple[ast.expr, bool]] = {}
        self._inner: dict[str, list[ast.expr]] = {}
        """The lambdas and comprehensions that bind each name for themselves."""
        self._spans: dict[str, list[_Span]] = {}
        self._globals: list[str] = []
        self._chains: dict[str, str] = {}
        self.plain_locals: set[str] = set()
        """The names that a function is found to use for values that are unknown."""
        self._contradicted: set[str] = set()
        self.rebound_globals: list[str] = []
        self.asked: set[tuple[str, int]] = set()
        """The names that a module or class was asked for, each with its line."""
        if parent and node:
            parent.define(node.name, name, node.end_lineno or node.lineno, is_accessor(node))
            if not isinstance(node, ast.ClassDef):
                self._bind_parameters(node, parent)
        self._bind_body()

    def define(self, name: str, scope_name: str, last_line: int, is_accessor: bool) -> None:
        """Bind the name of a definition that stands in this scope."""
        if is_accessor:
            self.sources.setdefault(name, [""])
        else:
            self._bind(name, "=" + scope_name, last_line)

    def rebind(self, name: str) -> None:
        """Note that some definition assigns this global."""
        self._bind(name, "", 0)

    def _bind(self, name: str, source: Source, line: int) -> None:
        if name in self.sources:
            self.sources[name].append(source)
        else:
            self.sources[name] = [source]
        if not self.is_function:
            self.first_lines[name] = min(line, self.first_lines.get(name, line))

    def _bind_parameters(self, node: ast.FunctionDef | ast.AsyncFunctionDef, parent: "Scope") -> None:
        args = node.args
        positional = args.posonlyargs + args.args
        for arg in positional + args.kwonlyargs:
            self.sources[arg.arg] = [""]
            if arg.annotation:
                self._declared[arg.arg] = (arg.annotation, True)
        for rest in (args.vararg, args.kwarg):
            if rest:
                self.sources[rest.arg] = [""]
        if parent.is_class and positional:
            first = positional[0].arg
            decorators = [last_name(each) for each in node.decorator_list]
            if "classmethod" in decorators or node.name in _IMPLICIT_CLASS_METHODS:
                self.sources[first] = [f"={parent.name} ?"]
            elif first == "self" and "staticmethod" not in decorators:
                self.sources[first] = [f"={parent.name} !"]
            else:
                return
            self._declared.pop(first, None)

    def _bind_body(self) -> None:
        values = self.values
        private: set[ast.AST] = set()
        nonlocals: list[str] = []
        for node in self.code.constructs:
            kind = type(node)
            if kind is ast.Assign:
                for target in node.targets:
                    values[target] = (node.value, "")
            elif kind is ast.AnnAssign:
                self.annotations[node.target] = node.annotation
                values[node.target] = (node.value or ast.Constant(None), "")
                if type(node.target) is ast.Name and last_name(node.annotation) not in ("Final", "TypeAlias"):
                    self._declared.setdefault(node.target.id, (node.annotation, False))
                    # In `g: Context = Proxy(...)` the value only poses as the annotated class.
                    maker = last_name(node.value) if type(node.value) is ast.Call else ""
                    if maker == "cast" or (maker[:1].isupper() and maker != last_name(node.annotation)):
                        self._contradicted.add(node.target.id)
            elif kind is ast.With or kind is ast.AsyncWith:
                steps = " __enter__ ()" if kind is ast.With else " __aenter__ () ~"
                values.update((item.optional_vars, (item.context_expr, steps)) for item in node.items)
            elif kind in _COMPREHENSIONS:
                for each in node.generators:
                    for name in (each.target,) if type(each.target) is ast.Name else ast.walk(each.target):
                        if type(name) is ast.Name:
                            private.add(name)
                            self._inner.setdefault(name.id, []).append(node)
            elif kind is ast.Lambda:
                args = node.args
                for arg in filter(None, (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)):
                    self._inner.setdefault(arg.arg, []).append(node)
            elif kind is ast.NamedExpr:
                values[node.target] = (node.value, "")
            elif kind is ast.ExceptHandler:
                if node.name:
                    self._bind(node.name, (node.type, " !"), node.lineno)
            elif kind is ast.MatchAs or kind is ast.MatchStar or kind is ast.MatchMapping:
                if captured := node.rest if kind is ast.MatchMapping else node.name:
                    self._bind(captured, "", node.lineno)
            elif kind is ast.Global:
                self._globals += node.names
            elif kind is ast.Nonlocal:
                nonlocals += node.names
        for target in self.code.stores:
            if type(target) is ast.Name and target not in private:
                source = values.get(target, "")
                line = (type(source) is tuple and source[0].end_lineno) or target.lineno
                self._bind(target.id, source, line)
        for node in self.code.imports:
            for alias in node.names:
                if isinstance(node, ast.ImportFrom):
                    if alias.name != "*":
                        self._bind(alias.asname or alias.name, f"{module_chain(node)} :{alias.name}", 0)
                else:
                    top = alias.name.partition(".")[0]
                    self._bind(alias.asname or top, "@" + (alias.name if alias.asname else top), 0)
        for each in self._globals:
            if self.module and self.sources.pop(each, None):
                self.module.rebind(each)
                self.rebound_globals.append(each)
        for each in nonlocals:
            outer = self.parent if self.sources.pop(each, None) else None
            while outer:
                if outer.is_function and each in outer.sources:
                    outer.sources[each].append("")
                outer = outer.parent

    def binding(self, name: str, depth: int = 0) -> str:
        """What a name that this scope binds stands for."""
        chain = self._chains.get(name)
        if chain is None:
            self._chains[name] = ""
            sources = self.sources[name]
            if name in self._declared:
                annotation, is_parameter = self._declared[name]
                chain = (self.parent if is_parameter and self.parent else self).instance(annotation)
                if chain and (len(sources) > 1 or name in self._contradicted):
                    chain += " %"
                elif not chain and self.is_class:
                    return ""
            chain = chain or self.agreed(sources, depth)
            if not chain and self.parent is None:
                imports = [each for each in sources if isinstance(each, str) and each[:1] == "@"]
                chain = "|".join(imports) if len(imports) == len(sources) else ""
            self._chains[name] = chain
        return chain

    def agreed(self, sources: list[Source], depth: int = 0) -> str:
        """The chain that all the sources give, or "". A `None` is skipped, since nothing can be called on it."""
        found = ""
        for source in sources:
            if isinstance(source, str):
                chain = source
            elif is_none(source[0]):
                continue
            else:
                chain = self.chain(source[0], depth + 1)
                chain = chain and chain + source[1]
            if not chain or (found and chain != found):
                return ""
            found = chain
        return found

    def chain(self, node: Any, depth: int = 0) -> str:
        """The chain of an expression in this scope, or "" if it is unknown."""
        steps = ""
        root: str | None
        while (kind := type(node)) is not ast.Name:
            if kind is ast.Attribute:
                steps = f" {node.attr}{steps}"
                node = node.value
            elif kind is ast.Call:
                if type(node.func) is ast.Name and node.func.id == "super":
                    root = self._super(node)
                    return root and root + steps
                steps = " ()" + steps
                node = node.func
            elif kind is ast.Await:
                steps = " ~" + steps
                node = node.value
            else:
                return ""
        name = node.id
        if name in self._inner and self._is_inner(node):
            return ""
        if self.is_function:
            root = self._chains.get(name)
        else:
            root = None
            self.asked.add((name, node.lineno))
        if root is None:
            root = self.meaning(name, node.lineno, depth) if depth < _DEEPEST_ALIAS else ""
        if not root:
            if self.is_function and not depth:
                self.plain_locals.add(name)
            return ""
        root += steps
        return root if len(root) < 2 * _LONGEST_CHAIN or root.count(" ") < _LONGEST_CHAIN else ""

    def starts_at_inner(self, node: Any) -> bool:
        """Whether an expression starts at a variable of a lambda or comprehension, as one in a decorator may."""
        while self._inner and type(node) in (ast.Attribute, ast.Call, ast.Await):
            node = node.func if type(node) is ast.Call else node.value
        return type(node) is ast.Name and node.id in self._inner and self._is_inner(node)

    def _is_inner(self, node: ast.Name) -> bool:
        """Whether the name stands in a lambda or comprehension that binds it."""
        if node.id not in self._spans:
            self._spans[node.id] = _outermost(self._inner[node.id])
        spans, place = self._spans[node.id], (node.lineno, node.col_offset)
        count = bisect_right(spans, place, key=itemgetter(0))
        return count > 0 and place <= spans[count - 1][1]

    def meaning(self, name: str, line: int, depth: int) -> str:
        if self.parent is None:
            # Above its definition, a name still means a builtin or what a star import brought.
            return "" if self.first_lines.get(name, 0) > line > 0 else name
        if name in self.sources and (self.is_function or not self.first_lines.get(name, 0) >= line > 0):
            return self.binding(name, depth)
        scope, chain = self, name
        while scope.parent and name not in scope._globals:
            scope = scope.parent
            if scope.is_function and name in scope.sources:
                chain = scope.binding(name, depth)
                break
        if self.is_function:
            self._chains[name] = chain
        return chain

    def _super(self, call: ast.Call) -> str:
        owner = self.parent
        if not (self.is_function and owner and owner.is_class and owner.node):
            return ""
        if call.args and not (type(call.args[0]) is ast.Name and call.args[0].id == owner.node.name):
            return ""
        for sources in self.sources.values():
            # The first name that a function binds is its first parameter.
            return f"{sources[0]} ^" if sources[0] in (f"={owner.name} !", f"={owner.name} ?") else ""
        return ""

    def instance(self, annotation: ast.expr) -> str:
        """The chain of a value with this annotation."""
        node: Any = annotation
        if type(node) is ast.Constant:
            parsed = _parse_annotation(node.value)
            return self.instance(parsed) if parsed else ""
        options = None
        if type(node) is ast.BinOp and type(node.op) is ast.BitOr:
            options = [node.left, node.right]
        elif type(node) is ast.Subscript:
            wrapper = last_name(node)
            inside = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
            if wrapper in ("type", "Type"):
                chain = self.instance(node.slice)
                return chain[:-1] + "?" if chain.endswith("!") else ""
            if wrapper == "Union" or wrapper in _WRAPPERS:
                options = inside if wrapper == "Union" else inside[:1]
            node = node.value
        if options is not None:
            options = [each for each in options if not is_none(each)]
            return self.instance(options[0]) if len(options) == 1 else ""
        if type(node) is ast.Name and self.parent is None:
            return f"{node.id} !"
        chain = self.chain(node, 1)
        return chain and chain + " !"


def is_accessor(node: Definition) -> bool:
    """Whether it adds to a property, and so leaves the meaning of its name as it was."""
    return bool(node.decorator_list) and any(last_name(each) in _ACCESSORS for each in node.decorator_list)


def module_chain(node: ast.ImportFrom) -> str:
    return "@" + "." * node.level + (node.module or "")


def is_none(node: ast.expr | None) -> bool:
    return node is None or (type(node) is ast.Constant and node.value is None)


def _outermost(nodes: list[ast.expr]) -> list[_Span]:
    spans: list[_Span] = []
    for start, end in sorted(((n.lineno, n.col_offset), (n.end_lineno or 0, n.end_col_offset or 0)) for n in nodes):
        if not spans or end > spans[-1][1]:
            spans.append((start, end))
    return spans


def _parse_annotation(text: object) -> ast.expr | None:
    # A backslash could make the parser warn, and no type has one.
    if not isinstance(text, str) or len(text) > 200 or "\\" in text:
        return None
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.lineno = 0
    return tree.body
