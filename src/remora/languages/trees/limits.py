"""What one file may cost. A file beyond a limit is skipped, with the limit as its reason."""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from pathlib import Path

from remora.base.nodes import SourceError

MAX_BYTES = 2 * 1024 * 1024
"""A tree takes up to a few hundred times the memory of its text."""
MAX_BRACKETS = 200_000
"""Opening ones, with `<`. Where a grammar cannot yet tell what one opens, it takes up to 2 kB of memory."""
MAX_DEPTH = 5000
"""Of a tree. Each link of a chain of operators or of `else if` is one level."""
MAX_NESTING = 100
"""Of definitions."""
MAX_DEFINITIONS = 50_000
MAX_NAMES = 1000
"""In one declaration of variables. A longer one has none that can be pinned, and its file is read all the same."""
MAX_SCOPE = 2000
"""The length of an fqn after its `::`. Every nested definition repeats it."""
MAX_SECONDS = 10.0
"""Of the reading thread's own processor time, so that a busy machine skips no more files than an idle one."""
MAX_MEMORY = 512 * 1024 * 1024
"""That one parse may add. Some garbage takes 2 kB a byte. Only Linux says what is used; elsewhere time bounds it."""

_deadline = ContextVar("deadline", default=(inf, inf))
"""By the wall clock, and by the thread's."""


def check_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise SourceError(1, f"the file is larger than the limit of {MAX_BYTES >> 20} MiB for its language")
    if len(data) > MAX_BRACKETS and sum(map(data.count, b"([{<")) > MAX_BRACKETS:
        raise SourceError(1, f"it has more opening brackets than the limit of {MAX_BRACKETS:,}")


@contextmanager
def timed() -> Iterator[None]:
    """Start the clock for one file, unless it is running."""
    token = _deadline.set(min(_deadline.get(), (time.monotonic() + MAX_SECONDS, time.thread_time() + MAX_SECONDS)))
    try:
        yield
    finally:
        _deadline.reset(token)


def memory_used() -> int:
    """By this process, in bytes. Zero where the system does not say."""
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def is_late() -> bool:
    """A parser asks this all the time. The wall clock is never behind the thread's, and takes no system call."""
    by_wall, by_thread = _deadline.get()
    return time.monotonic() >= by_wall and time.thread_time() >= by_thread


def check_time() -> None:
    if is_late():
        raise SourceError(1, f"reading it takes longer than the limit of {MAX_SECONDS:g} s")
