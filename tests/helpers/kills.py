"""Running Remora in a forked process that gets SIGKILL at a chosen moment. The product has no hook for this.

A moment is just before or after a call that writes, locks, starts a process or sends, or just after an SQL statement
that changes a row or begins or ends a transaction. It is named by its place in the code and a count, which holds
however threads interleave. A kill that is `late` comes from a kernel timer, so it can fall inside SQLite or a write.

Linux only. The process that forks must have no other children, since it adopts and counts those that are left behind.
"""

import ctypes
import json
import os
import signal
import sqlite3
import sys
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import remora
from support import wait_for

_SOURCE = os.path.dirname(remora.__file__)
_CALLS = "mkdir write flush fsync replace rename unlink rmdir flock fork_exec killpg send sendmsg backup"
_WATCHED = frozenset([*_CALLS.split(), "execute", "executemany"])
_PR_SET_CHILD_SUBREAPER = 36


class Moment(NamedTuple):
    place: str
    count: int
    late: int = 0
    """Microseconds."""


class Ended(NamedTuple):
    status: int
    output: str
    places: dict[str, int]
    """How often each place was passed, if they were counted."""


def run(work, folder, *, moment=None, counting=False, until=None):
    """Call `work` in a child, in `folder`. If `until(pid)` comes true, the child gets SIGTERM."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as census:
        if not (pid := os.fork()):
            _be_child(work, folder, output, census, _Watch(moment) if moment or counting else None)
        try:
            status = _wait(pid, until)
            wait_for(_is_childless, 10)
        except AssertionError:
            raise AssertionError(f"still running: {_end_children()}\n{_read(output)}") from None
        # A late kill may tear the census, which only an undisturbed run needs.
        return Ended(status, _read(output), {} if moment else json.loads(_read(census) or "{}"))


def _be_child(work, folder, output, census, watch):
    status = 1
    try:
        os.chdir(folder)
        for descriptor in (1, 2):
            os.dup2(output.fileno(), descriptor)
        if watch:
            threading.setprofile(watch.see)
            sys.setprofile(watch.see)
        status = work() or 0
        sys.setprofile(None)
        os.write(census.fileno(), json.dumps(watch.passed if watch else {}).encode())
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


class _Watch:
    def __init__(self, moment):
        self.passed = Counter()
        self._moment = moment
        self._pid = None
        self._before = {}

    def see(self, frame, event, function):
        if function is None or event not in ("c_call", "c_return") or function.__name__ not in _WATCHED:
            return
        owner = function.__self__
        self._pid = self._pid or os.getpid()
        if isinstance(owner, str | bytes) or os.getpid() != self._pid:
            return
        if function.__name__.startswith("execute"):
            if not isinstance(owner, sqlite3.Connection):
                return
            state = (owner.total_changes, owner.in_transaction)
            before, self._before[id(owner)] = self._before.get(id(owner)), state
            if event == "c_call" or state == before:
                return
        place = f"{'before' if event == 'c_call' else 'after'} {function.__name__} at {_callers(frame)}"
        self.passed[place] += 1
        if self._moment and self._moment[:2] == (place, self.passed[place]):
            _die(self._moment.late)


def _callers(frame):
    own = [
        f"{each.f_code.co_filename[len(_SOURCE) + 1 :]}:{line}"
        for each, line in traceback.walk_stack(frame)
        if each.f_code.co_filename.startswith(_SOURCE)
    ]
    return " from ".join(own[:3]) or frame.f_code.co_qualname


def _die(microseconds):
    if not microseconds:
        os.kill(os.getpid(), signal.SIGKILL)
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    # A `struct sigevent` has a pointer, then the signal. A `struct itimerspec` ends in the first delay's nanoseconds.
    event = (ctypes.c_int * 16)()
    event[ctypes.sizeof(timer) // ctypes.sizeof(ctypes.c_int)] = signal.SIGKILL
    assert library.timer_create(1, event, ctypes.byref(timer)) == 0
    assert library.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, 0, microseconds * 1000), None) == 0


def _wait(pid, until):
    def has_ended():
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    if until:
        wait_for(lambda: has_ended() or until(pid))
        os.kill(pid, signal.SIGTERM)
    wait_for(has_ended)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _is_childless():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return False
    return True


def _end_children():
    """Returns their command lines."""
    ended = {}

    def end_some():
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{os.getpid()}\n" in status.read_text():
                    ended.setdefault(status.parent.name, status.with_name("cmdline").read_text().split("\0"))
                    os.kill(int(status.parent.name), signal.SIGKILL)
        return _is_childless()

    wait_for(end_some)
    return list(ended.values())


def _read(file):
    file.seek(0)
    return file.read().decode(errors="replace")
