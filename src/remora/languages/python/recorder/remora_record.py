"""What each context has depended on, and which context is running.

There is one current context for all threads, so a server that a fixture started works for whichever test is running.
On top of it each thread has its own nest: a module that is being imported takes the current context's place, and a
cache that is being filled gets a copy of all that happens.

pytest's process writes after each test. Any other process writes each new fact at once, which is how its record
survives `os._exit` and signals with no handler for either.
"""

from __future__ import annotations

from _thread import RLock, get_ident
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from remora_output import Output


class Code:
    """A code object of the project, or of a cache in a library, which has no path."""

    __slots__ = (
        "body",
        "cache",
        "callers",
        "count",
        "imports",
        "is_import",
        "is_python",
        "last",
        "names",
        "number",
        "path",
    )

    def __init__(self, number: int, path: str, body: CodeType) -> None:
        self.number = number
        self.path = path
        self.body = body
        self.is_python = path.endswith((".py", ".pyw"))
        self.names = frozenset(body.co_names)
        self.imports: tuple[str, ...] = ()
        self.callers: set[Code] = set()
        self.is_import = False
        self.cache: Any = None
        self.last: object = None  # The context or nest that it last ran in,
        self.count = 0  # and how often it has run there.


class Context:
    """A held context is written only once another needs it, as most caches are never shared."""

    __slots__ = ("codes", "facts", "fresh", "fresh_codes", "is_held", "key")

    def __init__(self, key: str, is_held: bool = False) -> None:
        self.key = key
        self.is_held = is_held
        self.codes: set[Code] = set()
        self.fresh_codes: list[Code] = []
        self.facts: set[tuple[str, Any]] = set()
        self.fresh: list[tuple[str, Any]] = []


class Nest:
    """A frame that is importing a module or filling a cache, with those around it."""

    __slots__ = ("body", "caches", "module", "outer")

    def __init__(self, body: CodeType, outer: Nest | None, module: Context | None, caches: tuple[Context, ...]) -> None:
        self.body = body
        self.outer = outer
        self.module = module
        self.caches = caches


def is_from_signal(error: BaseException) -> bool:
    """Whether the program's own signal handler raised this while the recorder happened to be running."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
        frame = step.tb_frame
        if not str(frame.f_globals.get("__name__")).startswith("remora_"):
            # A handler is given the frame that it interrupts.
            values = [
                each for value in frame.f_locals.values() for each in (value if type(value) is tuple else [value])
            ]
            if any(value is frame.f_back for value in values):
                return True
    return False


class Record:
    def __init__(self, key: str) -> None:
        self._contexts: dict[str, Context] = {}
        self.session = self.context("session")
        self.current = self.context(key)
        self.nests: dict[int, Nest] = {}
        self.implied: list[Callable[[list[Code], Context], Iterable[Context]]] = []
        self._written: set[str] = set()
        self.begin_file()

    def begin_file(self) -> None:
        """Start this process's own file. After a fork, what the parent has yet to write is written by both."""
        self.is_eager = True
        self._output = Output()
        self._lock = RLock()
        self._defined: set[Code] = set()
        self._fresh_calls: list[tuple[Code, Code]] = []
        self._dirty = {context for context in self._contexts.values() if context.fresh or context.fresh_codes}

    def context(self, key: str) -> Context:
        return self._contexts.get(key) or self._contexts.setdefault(key, Context(key))

    def running(self) -> Context:
        nest = self.nests.get(get_ident())
        return (nest and nest.module) or self.current

    def note(self, field: str, value: object) -> None:
        """Credit a fact to whatever this thread is working for."""
        nest = self.nests.get(get_ident())
        if nest is None:
            self.add(self.current, field, value)
        else:
            for context in (nest.module or self.current, *nest.caches):
                self.add(context, field, value)

    def ran(self, code: Code, nest: Nest | None) -> None:
        """`note` for code. As the commonest fact, it makes no object for the garbage collector to visit."""
        for context in (nest.module or self.current, *nest.caches) if nest else (self.current,):
            if code not in context.codes:
                context.codes.add(code)
                context.fresh_codes.append(code)
                if not context.is_held:
                    self._dirty.add(context)
                    if self.is_eager:
                        self.flush()

    def add(self, context: Context, field: str, value: object) -> None:
        fact = (field, value)
        if fact not in context.facts and value is not context:
            context.facts.add(fact)
            context.fresh.append(fact)
            if not context.is_held:
                self._dirty.add(context)
                if self.is_eager:
                    self.flush()

    def add_call(self, caller: Code, callee: Code) -> None:
        callee.callers.add(caller)
        self._fresh_calls.append((caller, callee))
        if self.is_eager:
            self.flush()

    def add_written(self, path: str) -> None:
        if path not in self._written:
            self._written.add(path)
            self.write("written", [path])

    def fail(self, error: BaseException) -> None:
        """The recorder has gone wrong. A full stack costs it one event; after any other fault nothing is trusted."""
        if is_from_signal(error):
            raise error
        context = self.current if isinstance(error, RecursionError) else self.session
        if ("blind", True) not in context.facts:
            context.facts.add(("blind", True))
            context.fresh.append(("blind", True))
            self._dirty.add(context)
        if self.is_eager and context is self.session:
            self._output.add("context", "session", {"blind": True})
            self._output.flush()

    def write(self, *line: object) -> None:
        """Write a line, after all that has been noted."""
        with self._lock:
            self._drain()
            self._output.add(*line)
            self._output.flush()

    def flush(self) -> None:
        with self._lock:
            self._drain()
            self._output.flush()

    def number(self, code: Code) -> int:
        with self._lock:
            if code not in self._defined:
                self._output.add("code", code.number, code.path, code.body.co_firstlineno, code.body.co_name)
                self._defined.add(code)
        return code.number

    def _drain(self) -> None:
        while self._dirty:
            context = self._dirty.pop()
            if fields := self._fields(context):
                self._output.add("context", context.key, fields)
        if count := len(self._fresh_calls):
            pairs = [(self.number(caller), self.number(callee)) for caller, callee in self._fresh_calls[:count]]
            self._output.add("calls", pairs)
            del self._fresh_calls[:count]

    def _fields(self, context: Context) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if codes := context.fresh_codes[:]:
            defined = self._defined
            fields["codes"] = [code.number if code in defined else self.number(code) for code in codes]
            needs = {("needs", other) for implied in self.implied for other in implied(codes, context)}
            needs -= {("needs", context)}
            context.fresh += needs - context.facts
            context.facts |= needs
            del context.fresh_codes[: len(codes)]
        while context.fresh:
            field, value = context.fresh.pop()
            if field == "blind":
                fields[field] = True
                continue
            if field == "needs":
                if value.is_held:
                    value.is_held = False
                    self._dirty.add(value)
                value = value.key
            fields.setdefault(field, []).append(value)
        return fields
