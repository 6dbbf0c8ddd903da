"""The daemon: one task group, which ends on a signal or with its first fatal fault."""

import asyncio
import signal
import sys
import threading
from collections.abc import Coroutine
from typing import Protocol

import anyio
import anyio.to_thread
from anyio.abc import TaskStatus

from remora.base.errors import RemoraError
from remora.daemon import systemd, threads
from remora.daemon.control import Address, withdraw
from remora.daemon.dispatcher import dispatch
from remora.daemon.follower import Follower
from remora.daemon.output import Output, open_output
from remora.daemon.past import read_history
from remora.daemon.sharing import share
from remora.project import Project

# How long a pass gets to wind up. One that is cut short loses nothing, since each change is one transaction.
_GRACE_SECONDS = 2


class Site(Protocol):
    """A task that serves HTTP, and starts with its address."""

    def __call__(self, project: Project, *, task_status: TaskStatus[Address]) -> Coroutine[object, object, None]: ...


def serve(project: Project, site: Site, *, poll: bool) -> None:
    """Keep the project's registry in step with its files, until a signal says stop."""
    try:
        with open_output() as output:
            anyio.run(_run, project, site, output, poll)
    except* KeyboardInterrupt:
        pass
    except* RemoraError as faults:
        raise faults.exceptions[0] from None


async def _run(project: Project, site: Site, output: Output, poll: bool) -> None:
    async with anyio.create_task_group() as tasks:
        await tasks.start(_stop_on_signal, tasks.cancel_scope)
        tasks.start_soon(systemd.feed_watchdog)
        address = await tasks.start(site, project)
        tasks.start_soon(_follow, project, output, address, poll)
        tasks.start_soon(dispatch, project)
        tasks.start_soon(share, project)
        tasks.start_soon(read_history, project)


async def _follow(project: Project, output: Output, address: Address, poll: bool) -> None:
    stop = threading.Event()
    thread, outcome = threads.start(lambda: Follower(project, output, stop, address, poll=poll).run())
    try:
        await asyncio.wrap_future(outcome)
    finally:
        stop.set()
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(thread.join, _GRACE_SECONDS)
        if thread.is_alive():
            withdraw(project)


async def _stop_on_signal(scope: anyio.CancelScope, *, task_status: TaskStatus[None]) -> None:
    if sys.platform == "win32":  # It has only Ctrl-C, which arrives as KeyboardInterrupt.
        task_status.started()
        return
    signals = [signal.SIGTERM, signal.SIGINT]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As it is under nohup.
        signals.append(signal.SIGHUP)
    with anyio.open_signal_receiver(*signals) as received:
        task_status.started()
        await anext(received)
    # An impatient second signal must not cut the clean-up short.
    for number in signals:
        signal.signal(number, signal.SIG_IGN)
    systemd.notify("STOPPING=1")
    scope.cancel()
