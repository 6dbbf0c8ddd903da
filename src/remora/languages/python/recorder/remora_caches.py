"""Results that one test computes and others rely on.

What runs beneath a function that keeps its result is copied to a `cache:` context. Who needs that context depends on
the kind of cache:

- `functools.lru_cache`: any context in which its statistics moved, since a hit runs no Python code.
- A cached property, or a function behind a library's memoizer: code that mentions its name, while the object that it
  was computed for is alive.
- Hand-written (see `remora_bytecode.keeping`): later calls of the function for the same object, code in its module that
  mentions the global that it stores to, and callers that test the attribute that it stores to.
- Django's cached template loader: whoever asks it for a template of the same name.

Other arguments are not told apart. State that one test leaves for another in any other way is not seen.
"""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any
from weakref import ref

from remora_bytecode import IS_FUNCTION, guarded_names, keeping, read_names
from remora_paths import SEPARATOR
from remora_record import Code, Context, Record

identity = object.__hash__  # `id` raises an audit event, which costs a call of our hook.
CACHING_WORDS = ("cache", "lazy", "memo", "reify")
MOST_GROWTHS = 10
LIBRARY_FILES = (SEPARATOR.join(["", "django", "template", "loaders", "cached.py"]),)


class Cache:
    def __init__(self, code: Code, holder: str | None, path: str | None = None) -> None:
        self.key = f"cache:{code.path}:{code.body.co_firstlineno}:{code.body.co_name}"
        self.holder = holder
        self.path = path  # If set, only this file's mentions count.
        self.is_counted = False
        self.is_by_value = False
        self.is_property = False
        # By the holder's identity: the cache's context, the context that first filled it, and a watch on the holder.
        self.kept: dict[int, tuple[Context, Context, object]] = {}
        self.latest: tuple[Context, Context] | None = None
        self.is_guessed = False
        self.unused = Context(self.key, is_held=True)
        self._growths = 0
        self._last: tuple[Context, Context, int] | None = None

    def is_outgrown(self, context: Context, running: Context) -> bool:
        """A cache soon has run all the code that it ever will. A dispatcher that looks like one finds ever more."""
        if self.is_guessed and not (self._last and self._last[:2] == (context, running)):
            self._growths += bool(self._last and self._last[0] is context and self._last[2] < len(context.codes))
            self._last = (context, running, len(context.codes))
        return self._growths > MOST_GROWTHS


class Counter:
    """The statistics of one `lru_cache`."""

    def __init__(self, wrapper: Any) -> None:
        self.wrapper = ref(wrapper)
        self.last = wrapper.cache_info()


class Caches:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._by_name: dict[str, list[Cache]] = {}
        self._names: set[str] = set()
        self._guarded: dict[str, list[tuple[Cache, frozenset[str]]]] = {}
        self._wrapped: dict[int, tuple[CodeType, list[Counter]]] = {}
        self._counted: list[tuple[Cache, list[Counter]]] = []
        record.implied.append(self._implied)

    def wrapped(self, frame: FrameType, find: Callable[[CodeType], Code | None]) -> None:
        """`functools.update_wrapper` has been called, perhaps by `lru_cache`."""
        if not frame.f_back or frame.f_back.f_globals is not frame.f_globals:
            return
        wrapper, function = frame.f_locals["wrapper"], frame.f_locals["wrapped"]
        if type(wrapper).__name__ != "_lru_cache_wrapper":
            return
        for _ in range(10):
            body = getattr(function, "__code__", None)
            if isinstance(body, CodeType):
                counters = self._wrapped.setdefault(identity(body), (body, []))[1]
                counters[:] = [*(each for each in counters if each.wrapper()), Counter(wrapper)]
                if (code := find(body)) and not (code.cache and code.cache.is_counted):
                    self._count(code)
            if (function := getattr(function, "__wrapped__", None)) is None:
                return

    def describe(self, code: Code, frame: FrameType) -> None:
        body = code.body
        if identity(body) in self._wrapped:
            self._count(code)
        elif body.co_name.startswith(("test", "<")):
            return
        elif frame.f_back and is_caching_descriptor(frame.f_back):
            code.cache = self._named(Cache(code, body.co_varnames[0] if body.co_argcount else None), body.co_name)
            code.cache.is_property = True
        elif frame.f_back and is_memoizer(frame.f_back):
            code.cache = self._named(Cache(code, None), body.co_name)
        elif kept := keeping(body, frame.f_back.f_code if frame.f_back else None, frame.f_globals):
            code.cache = self._named(Cache(code, kept.holder, code.path), *kept.names)
            code.cache.is_guessed = True
            if kept.attributes:
                self._guarded.setdefault(body.co_name, []).append((code.cache, kept.attributes))

    def begin(self, cache: Cache, frame: FrameType) -> Context:
        """The context for what a call of a caching function runs. The caller needs what earlier calls left there."""
        running = self._record.running()
        holder = frame.f_locals.get(cache.holder) if cache.holder else None
        if cache.is_by_value:
            context = self._record.context(f"cache:{cache.holder}:{holder}")
            self._record.note("needs", context)
            return context
        key = identity(holder)
        if key not in cache.kept:
            if cache.latest is None or cache.latest[1] is not running:
                name = f"{cache.key}@{running.key}" if cache.holder else cache.key
                cache.latest = (Context(name, is_held=True), running)
            cache.kept[key] = (*cache.latest, watch(holder, cache.kept, key))
        context, filler, _ = cache.kept[key]
        if cache.is_outgrown(context, running):
            cache.kept.clear()
            return cache.unused
        if filler is not running and not cache.is_counted:
            self._record.note("needs", context)
        return context

    def count_hits(self) -> None:
        """Credit the hits since the last call to the context that is running."""
        for cache, counters in self._counted:
            for counter in counters:
                wrapper = counter.wrapper()
                if wrapper is not None and (now := type(wrapper).cache_info(wrapper)) != counter.last:
                    # A cache that was cleared has lost its count, so it may have been hit.
                    if now.hits != counter.last.hits or now.currsize < counter.last.currsize:
                        for context, _, _ in list(cache.kept.values()):
                            self._record.note("needs", context)
                    counter.last = now

    def _count(self, code: Code) -> None:
        code.cache = self._named(Cache(code, None), code.body.co_name)
        code.cache.is_counted = True
        self._counted.append((code.cache, self._wrapped[identity(code.body)][1]))

    def _named(self, cache: Cache, *names: str) -> Cache:
        for name in names:
            self._by_name.setdefault(name, []).append(cache)
            self._names.add(name)
        return cache

    def _implied(self, codes: list[Code], context: Context) -> set[Context]:
        mentioned = {
            cache
            for code in codes
            for name in code.names & self._names
            for cache in self._by_name[name]
            if cache.path in (None, code.path)
            # What a module's body needs, all its importers need, so it is worth a closer look.
            if code.body.co_flags & IS_FUNCTION or name in read_names(code.body, as_attributes=cache.is_property)
        }
        callees = set(self._guarded)
        mentioned |= {
            cache
            for code in codes
            for name in code.names & callees
            for cache, attributes in self._guarded[name]
            if not attributes.isdisjoint(code.names) and not attributes.isdisjoint(guarded_names(code.body))
        }
        # Hits are counted between contexts, which is too seldom for another cache or a child process.
        if not (self._record.is_eager or context.key.startswith("cache:")):
            mentioned = {cache for cache in mentioned if not cache.is_counted}
        return {kept for cache in mentioned for kept, filler, _ in list(cache.kept.values()) if filler is not context}


def library_cache(body: CodeType) -> Code | None:
    if body.co_name != "get_template" or not body.co_filename.endswith(LIBRARY_FILES):
        return None
    code = Code(-1, "", body)
    code.cache = Cache(code, "template_name")
    code.cache.is_by_value = True
    return code


def watch(holder: object, kept: dict[int, Any], key: int) -> object:
    """Forget a holder when it dies. One that cannot be watched is taken for any later object at its address."""
    try:
        return ref(holder, lambda _: kept.pop(key, None))
    except TypeError:
        return None


def is_caching_descriptor(caller: FrameType) -> bool:
    body = caller.f_code
    if body.co_name != "__get__" or not body.co_argcount:
        return False
    kinds = type(caller.f_locals.get(body.co_varnames[0])).__mro__
    return any(word in kind.__name__.lower() for kind in kinds for word in CACHING_WORDS)


def is_memoizer(caller: FrameType) -> bool:
    """Whether the caller belongs to a caching library, such as cachetools."""
    package = str(caller.f_globals.get("__name__")).partition(".")[0]
    return "-packages" in caller.f_code.co_filename and any(word in package for word in CACHING_WORDS)
