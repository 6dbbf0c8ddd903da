"""Set trace and profile functions one thread at a time, before Python 3.12.

There, setting one raises RuntimeError while any thread is in the audit hooks for setting one. The recorder's audit hook
is Python code, in which threads can switch, so two threads that start together could kill one another.
"""

from __future__ import annotations

import os
import sys
import threading
from _thread import get_ident
from typing import Any


class Setter:
    """It also stands in for `sys` in `threading`, which sets both functions in each new thread."""

    def __init__(self) -> None:
        self._setting: set[int] = set()
        self._renew_lock()

    def install(self) -> None:
        threading.__dict__["_sys"] = self
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def is_setting(self) -> bool:
        return get_ident() in self._setting

    def set(self, take: Any, hook: object) -> None:
        with self._lock:
            self._setting.add(get_ident())
            try:
                take(hook)
            except RuntimeError:  # A thread that takes no lock was in the way. Refusing once clears the way.
                take(hook)
            finally:
                self._setting.discard(get_ident())

    def settrace(self, hook: object) -> None:
        with self._lock:
            self.set(sys.settrace, hook)
            self.is_setting()  # Coverage's function sets another at the first call, so make one under the lock.

    def setprofile(self, hook: object) -> None:
        self.set(sys.setprofile, hook)

    def __getattr__(self, name: str) -> object:
        return getattr(sys, name)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()
