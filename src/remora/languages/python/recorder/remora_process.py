"""Put the recorder together, once in each process."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections.abc import Callable
from io import FileIO
from sys import _getframe
from types import FrameType
from typing import Any

from remora_caches import Caches
from remora_children import ADOPTION, Children, decode, inherited_key
from remora_files import Files
from remora_hooks import hooks_for
from remora_imports import Imports
from remora_paths import FOLDER, Project
from remora_record import Context, Record
from remora_tracing import Tracer

OUR_READERS = ("remora_output", "remora_children")


class Process:
    def __init__(self, inherited: str | None) -> None:
        with FileIO(os.path.join(FOLDER, "plan.json")) as file:
            self.plan: dict[str, Any] = decode(file.readall().decode())
        self.inherited = inherited
        self.is_in_pytest = False
        self.project = Project(self.plan["root"], self.plan["left_out"])
        self.record = Record(inherited or "session")
        self.imports = Imports(self.record, self.project)
        self.children = Children(self.record, self.project)
        self._caches = Caches(self.record)
        self.tracer = Tracer(self.record, self.project, self.imports, self._caches)
        self.hooks = hooks_for(self.tracer)

    def install(self) -> None:
        self.imports.install()
        self._listen()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)
        self.hooks.install()

    def switch(self, context: Context) -> Context:
        """Make a context the current one, and return the one that was."""
        record = self.record
        before = record.current
        record.nests.pop(get_ident(), None)
        self._caches.count_hits()
        if not self.hooks.renew():
            record.add(before, "blind", True)
        self.children.note_survivors()
        record.current = context
        self.children.announce()
        return before

    def _forked(self) -> None:
        self.record.begin_file()

    def _adopt(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self.switch(self.record.context(arguments[0]))

    def _imported(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self.imports.add_unseen(*arguments[:2])  # Only a compiled extension comes with its file.

    def _listen(self) -> None:
        files, fail, taking = Files(self.record, self.project), self.record.fail, self.hooks.taking
        listeners: dict[str, Callable[[tuple[Any, ...], FrameType], None]] = {
            "open": files.opened,
            "os.rename": files.renamed,
            "os.listdir": files.listed,
            "os.scandir": files.listed,
            "sqlite3.connect": files.connected,
            "import": self._imported,
            "subprocess.Popen": self.children.popen,
            "os.exec": self.children.executed,
            "os.spawn": self.children.executed,
            "os.posix_spawn": self.children.executed,
            "os.system": self.children.system,
            "sys.settrace": lambda _, frame: taking("trace", frame),
            "sys.setprofile": lambda _, frame: taking("profile", frame),
            ADOPTION: self._adopt,
        }

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in listeners:
                try:
                    frame = _getframe().f_back
                    if frame and frame.f_globals.get("__name__") not in OUR_READERS:
                        listeners[event](arguments, frame)
                except Exception as fault:
                    fail(fault)

        sys.addaudithook(audit)


def start() -> Process | None:
    """This process's recorder, or None if no run has asked for one."""
    # It is kept on `sys`, since pytester and other tests put `sys.modules` back as it was.
    if "_remora_process" not in sys.__dict__:
        inherited = inherited_key(os.environ)
        recording = os.environ.get("REMORA_RECORDING")
        if inherited is None and not (recording and os.path.realpath(recording) == os.path.realpath(FOLDER)):
            return None
        try:
            sys.__dict__["_remora_process"] = process = Process(inherited)
        except Exception:  # Nothing is skipped and no result is written, so the host trusts nothing.
            return None
        try:
            process.install()
        except Exception as fault:
            process.record.fail(fault)
    found: Process = sys.__dict__["_remora_process"]
    return found
