"""The daemon's HTTP server: its port, its token, and uvicorn within the daemon's task group."""

import asyncio
import logging
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import anyio
import uvicorn
from anyio.abc import TaskStatus

from remora.base.errors import RemoraError
from remora.daemon.control import Address, last_announced
from remora.daemon.threads import in_thread
from remora.project import Project
from remora.web.gate import Gate

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_HOST = "127.0.0.1"
_GRACE_SECONDS = 1


async def serve_http(wanted_port: int, project: Project, *, task_status: TaskStatus[Address]) -> None:
    """Answer requests until cancelled. It has started once it answers."""
    token, last_port = _remembered(project)
    # Its records quote requests, and so perhaps the token. The gate logs what goes wrong.
    logging.getLogger("uvicorn").setLevel(logging.CRITICAL + 1)
    with _listen(wanted_port, last_port) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Gate(_Routes(project), token),
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            workers=1,
        )
        taken = wanted_port if wanted_port not in (0, port) else None
        await _Server(config, task_status, Address(f"http://{_HOST}:{port}", token, taken)).serve([listener])


class _Server(uvicorn.Server):
    """Leaves signals to the daemon, and sleeps where uvicorn would wake ten times a second."""

    def __init__(self, config: uvicorn.Config, status: TaskStatus[Address], address: Address) -> None:
        super().__init__(config)
        self._status = status
        self._address = address

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        self._status.started(self._address)
        try:
            await anyio.sleep_forever()
        finally:
            for server in self.servers:
                server.close()
            # A polite close would wait for a stalled reader. Writes that have begun get a moment to finish.
            for connection in list(self.server_state.connections):
                connection.transport.abort()
            if requests := self.server_state.tasks:
                with anyio.CancelScope(shield=True):
                    await asyncio.wait(requests, timeout=_GRACE_SECONDS)


class _Routes:
    """Loads FastAPI for the first request that needs it, since most daemons never get one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._app: ASGIApp | None = None
        self._loading = anyio.Lock()

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if self._app is None:
            async with self._loading:
                self._app = self._app or await in_thread(self._load)
        await self._app(scope, receive, send)

    def _load(self) -> "ASGIApp":
        from remora.web.app import create_app

        return create_app(self._project)


def _remembered(project: Project) -> tuple[str, int]:
    """The token and port of the daemon before, so that an open page finds this one. Failing that, a new token and 0."""
    last = last_announced(project)
    found = re.fullmatch(r"http://[0-9.]+:([0-9]{1,5}) ([\w-]{43})", f"{last.get('url')} {last.get('token')}", re.ASCII)
    return (found[2], int(found[1])) if found and int(found[1]) < 2**16 else (secrets.token_urlsafe(32), 0)


def _listen(*preferred: int) -> socket.socket:
    for port in filter(None, preferred):
        with suppress(OSError):
            return _socket(port)
    try:
        return _socket(0)
    except OSError as error:
        raise RemoraError(
            f"The daemon cannot listen on {_HOST} ({error.strerror}). Allow it local connections, and try again."
        ) from error


def _socket(port: int) -> socket.socket:
    """asyncio sets TCP_NODELAY only where the protocol is named. Without it, a reply's body lags its head by 40 ms."""
    return socket.socket(proto=socket.IPPROTO_TCP, fileno=socket.create_server((_HOST, port)).detach())
