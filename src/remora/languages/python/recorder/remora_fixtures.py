"""Give each fixture that outlives a test a context of its own, for its set-up and its teardown.

pytest runs `setUpClass`, `setUpModule` and their kin as such fixtures. It has no public list of the fixtures that a
test has asked for by `getfixturevalue`, so this reads the request's `_fixture_defs`.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from remora_process import Process
from remora_record import Context


class Fixtures:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._record = process.record
        self._contexts: dict[object, Context] = {}  # For each definition, that of its latest value.
        self._interrupted: list[Context] = []

    def begin(self, definition: Any, request: Any, guard: AbstractContextManager[None]) -> Context | None:
        """Enter a fixture's context if it has one, and return the context to go back to."""
        before = None
        if request.scope != "function":
            body = getattr(definition.func, "__code__", None)
            place = f"{definition.func.__module__}:{body.co_firstlineno}" if body else ""
            index = f"[{request.param_index}]" if hasattr(request, "param") else ""
            key = f"fixture:{place}:{definition.argname}{index}@{request.node.nodeid}"
            context = self._contexts[definition] = self._record.context(key)
            self._record.note("needs", context)
            before = self._process.switch(context)

            def end_teardown() -> None:
                with guard:
                    if self._interrupted:
                        self._process.switch(self._interrupted.pop())

            definition.addfinalizer(end_teardown)  # Finalizers run last in, first out.
        else:
            self._contexts.pop(definition, None)
        # A fixture that this one overrides is listed under their one name only until this one is ready.
        self._need([request._fixture_defs.get(name) for name in definition.argnames])
        return before

    def end(self, definition: Any, request: Any, before: Context, guard: AbstractContextManager[None]) -> None:
        context = self._contexts[definition]
        if any("getfixturevalue" in code.names for code in list(context.codes)):
            self._need(list(request._fixture_defs.values()))
        self._process.switch(before)

        def begin_teardown() -> None:
            with guard:
                # An error here fails the test that is ending, even if it has not used the fixture.
                if self._record.current is not self._record.session:
                    self._record.note("needs", context)
                self._interrupted.append(self._process.switch(context))

        definition.addfinalizer(begin_teardown)

    def note_used(self, item: Any) -> None:
        if request := getattr(item, "_request", None):
            self._need(list(request._fixture_defs.values()))
            # A fixture whose error was cached is not among those.
            for name, definitions in item._fixtureinfo.name2fixturedefs.items():
                if name not in request._fixture_defs:
                    self._need([each for each in definitions if each.cached_result])

    def _need(self, definitions: list[object]) -> None:
        for definition in definitions:
            if definition in self._contexts:
                self._record.note("needs", self._contexts[definition])
