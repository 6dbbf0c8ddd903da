"""Which process is a project's daemon, and how to stop it.

A pid in a file proves nothing, since pids are reused. The daemon holds `daemon.lock` while it lives, and the
system frees that however it dies. A second lock, the gate, makes "take the lock and write my pid" one step. So
whoever finds the lock held reads the pid of its holder, and a look at the lock is never mistaken for a daemon.
"""

import json
import os
import select
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from remora.base.errors import RemoraError
from remora.base.locks import Busy, locked
from remora.project import Project

LOCK_NAME = "daemon.lock"
LAST_NAME = "daemon.last"
_GATE_NAME = "daemon.gate"
_HOLDER_NAME = "daemon.pid"
_STOP_SECONDS = 15


class AlreadyRunning(RemoraError):
    """Another daemon serves this project."""


class Address(NamedTuple):
    """Where the daemon answers HTTP."""

    url: str
    token: str
    taken_port: int | None
    """The port that it was asked to use, if it could not."""


class Announcement(TypedDict):
    """The content of `daemon.json`."""

    pid: int
    mode: str
    started: str
    url: str
    token: str


class _Holder(TypedDict):
    """The content of `daemon.pid`: the process that holds the lock."""

    pid: int
    host: str


def is_announced(project: Project) -> bool:
    """Whether this process is the daemon, has caught up, and still has a registry to connect to."""
    return os.path.exists(project.registry_path) and _read(project.daemon_path).get("pid") == os.getpid()


def last_announced(project: Project) -> Mapping[str, object]:
    """What the latest daemon wrote in `daemon.json`, unless other users could have read or written that."""
    path = project.state_dir / LAST_NAME
    with suppress(OSError):
        status = path.lstat()
        if sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o077):
            return _read(path)
    return {}


def running(project: Project) -> Announcement | None:
    """The content of `daemon.json`, if the daemon that wrote it is alive."""
    holder = _holder(project)
    announced = _read(project.daemon_path)
    return cast(Announcement, announced) if holder and announced.get("pid") == holder["pid"] else None


def stop(project: Project) -> int | None:
    """End the daemon, also during its first scan. Returns its pid once it is gone, or None if none ran."""
    if not (holder := _holder(project)):
        return None
    pid = holder["pid"]
    if holder.get("host") != _host():
        raise RemoraError(f"The daemon (pid {pid}) runs on another machine or in another container. Stop it there.")
    try:
        os.kill(pid, signal.SIGTERM)
    except ProcessLookupError:
        return pid
    except PermissionError:
        raise RemoraError(f"The daemon (pid {pid}) belongs to another user. Stop it as that user.") from None
    deadline = time.monotonic() + _STOP_SECONDS
    while _holder(project) == holder:
        if time.monotonic() > deadline:
            raise RemoraError(f"The daemon did not stop within {_STOP_SECONDS} s. End it with `kill -9 {pid}`.")
        time.sleep(0.02)
    _await_exit(pid)
    return pid


@contextmanager
def claim(project: Project) -> Iterator[None]:
    """Be the project's one daemon."""
    state_dir = project.state_dir
    with ExitStack() as held:
        with locked(state_dir / _GATE_NAME):
            try:
                held.enter_context(locked(state_dir / LOCK_NAME, wait=False))
            except Busy:
                pid = _read(state_dir / _HOLDER_NAME).get("pid", "unknown")
                raise AlreadyRunning(
                    f"A daemon is already running for this project (pid {pid}). End it with `remora stop`."
                ) from None
            project.daemon_path.unlink(missing_ok=True)
            (state_dir / _HOLDER_NAME).write_text(json.dumps({"pid": os.getpid(), "host": _host()}))
        yield


def withdraw(project: Project) -> None:
    """Remove `daemon.json`, unless it is a successor's."""
    if _read(project.daemon_path).get("pid") == os.getpid():
        with suppress(OSError):
            project.daemon_path.unlink()


def _holder(project: Project) -> _Holder | None:
    state_dir = project.state_dir
    if not os.path.exists(state_dir / LOCK_NAME):
        return None
    with suppress(OSError), locked(state_dir / _GATE_NAME):
        try:
            with locked(state_dir / LOCK_NAME, wait=False):
                return None
        except Busy:
            holder = _read(state_dir / _HOLDER_NAME)
            if type(holder.get("pid")) is int and holder["pid"] > 0:
                return cast(_Holder, holder)
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _host() -> str:
    """Where this process's pids have their meaning: a folder may be shared with a container or another machine."""
    if sys.platform == "linux":
        with suppress(OSError):
            return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    return sys.platform


def _await_exit(pid: int) -> None:
    """The lock is freed a moment before the process ends."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError), open(os.pidfd_open(pid), "rb", buffering=0) as process:
            select.select([process], [], [], 2)
