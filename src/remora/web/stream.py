"""The event log as server-sent events. A reader is only a position in the log, so a slow one costs nobody anything."""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import anyio
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from remora.operations import browsing
from remora.project import Project
from remora.web.calls import Calls
from remora.web.refusal import Refusal

_BATCH = 100
_KEEP_ALIVE_SECONDS = 15
_HEARTBEAT_SECONDS = 2
_HINT_SECONDS = 0.3
_RETRY_SECONDS = 0.1


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, content: AsyncGenerator[str, None], status_code: int = 200) -> None:
        super().__init__(content, status_code)
        self._content = content

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Ends as soon as the client goes, and not only when there is next something to send."""
        async with aclosing(self._content), anyio.create_task_group() as tasks:
            tasks.start_soon(self.stream_response, send)
            await self.listen_for_disconnect(receive)
            tasks.cancel_scope.cancel()


async def messages(calls: Calls, position: int, hints: bool, heartbeat: bool) -> AsyncGenerator[str, None]:
    # A browser does not show comments to the page, which could then not tell a quiet daemon from a suspended one.
    filler = "event: alive\ndata: {}\n\n" if heartbeat else ": keep-alive\n\n"
    longest_silence = _HEARTBEAT_SECONDS if heartbeat else _KEEP_ALIVE_SECONDS
    commits = calls.commits
    with commits.listening() as woken:
        generation, owes_hint, hint_at = commits.generation, False, 0.0
        yield "retry: 1000\n\n"
        sent_at = time.monotonic()
        while True:
            owes_hint |= hints and woken.is_set()
            woken.clear()
            now_in = commits.generation
            try:
                text, position, has_more = await calls.run(_after, position, now_in != generation)
                generation, pause = now_in, 0 if has_more else math.inf
            except Refusal:  # The registry is being rebuilt.
                text, pause = "", _RETRY_SECONDS
            now = time.monotonic()
            if owes_hint and now >= hint_at and pause == math.inf:
                text += "event: changed\ndata: {}\n\n"
                owes_hint, hint_at = False, now + _HINT_SECONDS
            if text or now >= sent_at + longest_silence:
                yield text or filler
                sent_at = now
            due = hint_at if owes_hint and pause == math.inf else sent_at + longest_silence
            with suppress(TimeoutError):
                async with asyncio.timeout(min(pause, due - time.monotonic())):
                    await woken.wait()


def _after(project: Project, position: int, is_replaced: bool) -> tuple[str, int, bool]:
    """The next messages, the position after them, and whether more are waiting."""
    page = browsing.event_page(project, 0 if is_replaced else position, _BATCH)
    if page["last_seq"] < position and not is_replaced:
        return _after(project, position, True)
    found = page["items"]
    first = found[0]["seq"] if found else page["last_seq"] + 1
    text = ""
    if is_replaced or first > position + 1:
        text = f"event: gap\ndata: {json.dumps({'since': position, 'next_seq': first})}\n\n"
    text += "".join(f"id: {event['seq']}\ndata: {json.dumps(event)}\n\n" for event in found)
    return text, found[-1]["seq"] if found else first - 1, page["next_offset"] is not None
