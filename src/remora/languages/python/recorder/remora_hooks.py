"""Hear from the interpreter of each call, at the least cost, and beside coverage, debuggers and profilers.

From Python 3.12 that is `sys.monitoring`, where each tool has its own slot, and code outside the project is switched
off at its first call. Before that there are two slots for all tools. The trace slot is the cheaper, so it is used
while it is free; an audit event tells when another tool is about to take one slot, and the recorder moves to the
other. While both are taken, the record is blind.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from sys import _getframe, getprofile, gettrace, setprofile, settrace
from types import CodeType, FrameType
from typing import Any

from remora_caches import identity
from remora_setting import Setter
from remora_tracing import FIRST_CALLS, SAMPLE, Tracer

HOT = 2000  # Calls in one context, after which a function is switched off until the context changes.


class Monitoring:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._api: Any = sys.__dict__["monitoring"]
        self._tool = next(tool for tool in (4, 3, 5) if self._api.get_tool(tool) is None)
        self._has_hot = False

    def install(self) -> None:
        api, tracer, record = self._api, self._tracer, self._tracer.record
        events, codes, nests, disable = api.events, tracer.codes, record.nests, api.DISABLE
        followed: set[int] = set()

        def started(body: CodeType, offset: int, error: object = None) -> object:
            try:
                code = codes.get(identity(body))
                if code is None:
                    if not tracer.path(body.co_filename) and not tracer.is_watched(body):
                        return disable if error is None else None
                    if (code := tracer.meet(body, _getframe(1))) is None:
                        return None
                elif code.last is record.current and not code.cache and code.count >= FIRST_CALLS:
                    if code.count % SAMPLE:
                        code.count += 1
                        if nests:
                            tracer.credit(code)
                        return None
                    if code.count > HOT and error is None:
                        tracer.enter(code, _getframe(1))
                        code.count, self._has_hot = FIRST_CALLS, True
                        return disable
                if tracer.enter(code, _getframe(1)):
                    if identity(body) not in followed:
                        followed.add(identity(body))
                        api.set_local_events(self._tool, body, events.PY_RETURN | events.PY_YIELD)
                    self._wake()
            except Exception as fault:
                record.fail(fault)
            return None

        def ended(body: CodeType, offset: int, value: object) -> None:
            try:
                if nests and identity(body) in followed:
                    tracer.leave(body)
                    self._wake()
            except Exception as fault:
                record.fail(fault)

        api.use_tool_id(self._tool, "remora")
        for event in (events.PY_START, events.PY_RESUME, events.PY_THROW):
            api.register_callback(self._tool, event, started)
        for event in (events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND):
            api.register_callback(self._tool, event, ended)
        api.set_events(self._tool, events.PY_START | events.PY_RESUME | events.PY_THROW | events.PY_UNWIND)

    def renew(self) -> bool:
        """Get ready for another context, and say whether calls were being heard."""
        self._wake()
        return self._api.get_tool(self._tool) == "remora" and bool(self._api.get_events(self._tool))

    def taking(self, slot: str, caller: FrameType) -> None:
        """No other tool can take this one's place."""

    def sparing(self, module: object, name: str) -> AbstractContextManager[None]:
        return nullcontext()

    def _wake(self) -> None:
        if self._has_hot:
            self._has_hot = False
            self._api.restart_events()


class Slots:
    def __init__(self, tracer: Tracer) -> None:
        self._record = record = tracer.record
        self._setter = Setter()
        self._move = self._setter.set
        codes, nests, foreign = tracer.codes, record.nests, tracer.foreign

        def trace(frame: FrameType, event: str, value: object) -> Any:
            # Most calls end here, and a small function is cheaper to enter.
            return None if frame.f_globals.get("__file__") in foreign else started(frame)

        def started(frame: FrameType) -> Any:
            try:
                body = frame.f_code
                code = codes.get(identity(body))
                if code is None:
                    if (code := tracer.meet(body, frame)) is None:
                        tracer.sort_out(frame.f_globals.get("__file__"))
                        return None
                elif (
                    code.last is record.current and not code.cache and code.count >= FIRST_CALLS and code.count % SAMPLE
                ):
                    code.count += 1
                    if nests:
                        tracer.credit(code)
                    return None
                if tracer.enter(code, frame) and gettrace() is trace:
                    frame.f_trace_lines = False
                    return ended
            except Exception as fault:
                record.fail(fault)
            return None

        def ended(frame: FrameType, event: str, value: object) -> Any:
            try:
                if event == "return":
                    tracer.leave(frame.f_code)
            except Exception as fault:
                record.fail(fault)
            return ended

        def profile(frame: FrameType, event: str, value: object) -> None:
            if event == "call":
                if frame.f_globals.get("__file__") not in foreign and gettrace() is not trace:
                    started(frame)
            elif event == "return" and nests and frame.f_globals.get("__file__") not in foreign:
                ended(frame, event, value)

        def begin_thread(frame: FrameType, event: str, value: object) -> None:
            self._move(setprofile, None)
            self._take_slot()

        self._trace, self._profile, self._begin_thread = trace, profile, begin_thread

    def install(self) -> None:
        self._setter.install()
        threading.setprofile(self._begin_thread)
        self._take_slot()

    def renew(self) -> bool:
        """Get ready for another context, and say whether calls were being heard."""
        was_heard = gettrace() is self._trace or getprofile() is self._profile
        if gettrace() is self._trace and getprofile() is self._profile:
            self._move(setprofile, None)
        elif not was_heard:
            self._take_slot()
        if threading.getprofile() is None:
            threading.setprofile(self._begin_thread)
        return was_heard and threading.getprofile() is self._begin_thread

    def taking(self, slot: str, caller: FrameType) -> None:
        """Another tool is about to set this thread's trace or profile function."""
        if self._setter.is_setting():
            return
        if slot == "trace":
            # A debugger may stop in a frame whose lines we have switched off.
            frame: FrameType | None = caller
            while frame and self._record.nests:
                frame.f_trace_lines = True
                frame = frame.f_back
            self._fall_back(getprofile(), self._profile, setprofile)
        else:
            self._fall_back(gettrace(), self._trace, settrace)

    @contextmanager
    def sparing(self, module: object, name: str) -> Iterator[None]:
        """Do not trace a function that makes very many calls, none of them to the project."""
        function: Any = getattr(module, name, None)

        def untraced(*arguments: object, **named: object) -> object:
            if gettrace() is not self._trace:
                return function(*arguments, **named)
            self._move(settrace, None)
            try:
                return function(*arguments, **named)
            finally:
                self._move(settrace, self._trace)

        setattr(module, name, untraced)
        try:
            yield
        finally:
            setattr(module, name, function)

    def _fall_back(self, other: object, ours: object, take: Any) -> None:
        if other is None:
            self._move(take, ours)
        elif other is not ours and other is not self._begin_thread:
            self._record.note("blind", True)

    def _take_slot(self) -> None:
        if gettrace() is None:
            self._move(settrace, self._trace)
        elif getprofile() is None:
            self._move(setprofile, self._profile)
        else:
            self._record.note("blind", True)


def hooks_for(tracer: Tracer) -> Monitoring | Slots:
    return Monitoring(tracer) if hasattr(sys, "monitoring") else Slots(tracer)
