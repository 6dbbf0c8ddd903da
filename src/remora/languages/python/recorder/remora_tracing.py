"""Turn each call of the project's code into facts. `remora_hooks` gets the calls from the interpreter."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable
from functools import update_wrapper
from importlib import import_module
from itertools import count
from types import CodeType, FrameType

from remora_caches import LIBRARY_FILES, Caches, identity, library_cache
from remora_imports import Imports
from remora_paths import Project, is_file
from remora_record import Code, Nest, Record

# Finding a caller is dear. It is done for a function's first calls in each context, and then for a sample.
FIRST_CALLS = 4
SAMPLE = 17


class Tracer:
    def __init__(self, record: Record, project: Project, imports: Imports, caches: Caches) -> None:
        self.record = record
        self._project = project
        self._imports = imports
        self._caches = caches
        self._numbers = count()
        self._paths: dict[str, str | None] = {}
        self._undescribed: dict[int, Code] = {}
        self.codes: dict[int, Code] = {}
        self.foreign: set[object] = set()  # The `__file__` of modules outside the project.
        self.watched: dict[int, Callable[[FrameType], None]] = {
            identity(import_module.__code__): imports.asked_for,
            identity(update_wrapper.__code__): self._wrapped,
        }
        self._watched_files = (
            *(each.__globals__["__file__"] for each in (import_module, update_wrapper)),
            *LIBRARY_FILES,
        )

    def path(self, file: str) -> str | None:
        if file not in self._paths:
            path = None if file.startswith("<") else self._project.relative(file)
            # Generated code may carry any name, which only looks like a path from the working folder.
            self._paths[file] = path if path and is_file(f"{self._project.root}/{path}") else None
        return self._paths[file]

    def code(self, body: CodeType) -> Code | None:
        """The project's code, whether or not it has run."""
        key = identity(body)
        known = self.codes.get(key) or self._undescribed.get(key)
        if known is None and (path := self.path(body.co_filename)):
            return self._undescribed.setdefault(key, Code(next(self._numbers), path, body))
        return known

    def is_watched(self, body: CodeType) -> bool:
        """Whether code outside the project matters all the same."""
        return identity(body) in self.watched or library_cache(body) is not None

    def meet(self, body: CodeType, frame: FrameType) -> Code | None:
        """Look at code that is not among `codes`."""
        if watcher := self.watched.get(identity(body)):
            watcher(frame)
            return None
        code = self.code(body) or library_cache(body)
        if code is None:
            return None
        if code.is_python:
            self._imports.describe(code, frame)
            self._caches.describe(code, frame)
        self.codes[identity(body)] = code
        self._undescribed.pop(identity(body), None)
        return code

    def enter(self, code: Code, frame: FrameType) -> bool:
        """Note a call or a resumption, and say whether `leave` must be told of its end."""
        record = self.record
        nest = record.nests.get(get_ident()) if record.nests else None
        if code.is_import:
            self._caches.count_hits()
            module = self._imports.begin(code, frame)
            nest = record.nests[get_ident()] = Nest(code.body, nest, module, ())
            record.ran(code, nest)
            return True
        running = (nest and nest.module) or record.current
        if code.last is not running:
            code.last, code.count = running, 0
        if code.cache:
            cache = self._caches.begin(code.cache, frame)
            caches = nest.caches if nest else ()
            if cache not in caches:
                for outer in caches:
                    record.add(outer, "needs", cache)
                caches = (*caches, cache)
            nest = record.nests[get_ident()] = Nest(code.body, nest, nest.module if nest else None, caches)
        if code.is_python:
            record.ran(code, nest)
            if code.count < FIRST_CALLS or not code.count % SAMPLE:
                self._note_caller(code, frame)
        else:
            self.credit(code)
        code.count += 1
        return code.cache is not None

    def credit(self, code: Code) -> None:
        if code.is_python:
            self.record.ran(code, self.record.nests.get(get_ident()))
        elif code.path:  # A template that was compiled to Python.
            self.record.note("files", code.path)

    def leave(self, body: CodeType) -> None:
        nests = self.record.nests
        nest = nests.get(get_ident())
        while nest and nest.body is not body:
            nest = nest.outer
        if nest is None:
            return
        if nest.module and not nest.caches:
            self._caches.count_hits()
        if nest.outer:
            nests[get_ident()] = nest.outer
        else:
            del nests[get_ident()]

    def _note_caller(self, code: Code, frame: FrameType) -> None:
        back = frame.f_back
        while back:
            file = back.f_globals.get("__file__")
            if file not in self.foreign:
                if caller := self.codes.get(identity(back.f_code)):
                    if caller.is_python:
                        if caller not in code.callers:
                            self.record.add_call(caller, code)
                        return
                else:
                    self.sort_out(file)
            back = back.f_back

    def sort_out(self, file: object) -> None:
        if isinstance(file, str) and not file.endswith(self._watched_files) and not self.path(file):
            self.foreign.add(file)

    def _wrapped(self, frame: FrameType) -> None:
        self._caches.wrapped(frame, lambda body: self.codes.get(identity(body)))
