"""Locks between processes. The system frees them when their holder dies, so none is ever stale."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path


class Busy(Exception):
    """Someone else holds the lock."""


if sys.platform == "win32":
    import msvcrt
    import time

    def _acquire(descriptor: int, wait: bool) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except PermissionError:
                if not wait:
                    raise Busy from None
                time.sleep(0.01)

else:
    import fcntl

    def _acquire(descriptor: int, wait: bool) -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise Busy from None


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock on `path`. It is not re-entrant, and also excludes other threads."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _acquire(descriptor, wait)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Lock a folder of the user's without leaving a file in it, or raise `Busy`."""
    if sys.platform == "win32":  # It cannot open a folder.
        import tempfile
        import zlib

        name = f"remora-{zlib.crc32(os.fsencode(os.path.normcase(folder))):08x}.lock"
        with locked(Path(tempfile.gettempdir(), name), wait=False):
            yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _acquire(descriptor, False)
        yield
    finally:
        os.close(descriptor)


def pass_lock(state_dir: Path, *, wait: bool = True) -> AbstractContextManager[None]:
    """The lock under which agents and their folders change."""
    return locked(state_dir / "pass.lock", wait=wait)
