"""What every request passes first: the checks on Host, Origin, token and size. It also answers /healthz and /login."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Mapping
from hmac import compare_digest
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, quote

from remora.web.refusal import MAX_BODY, Refusal

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger("remora")

# Any port will do, so that a forwarded one works. It is the name that a hostile page's DNS could point here.
_LOCAL_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::([0-9]{1,5}))?")
# Browsers read a backslash as a slash, and drop tabs and line ends.
_LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]*")
_COOKIE_SECONDS = 30 * 86_400
_HEADERS = {
    b"content-security-policy": b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    b"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'none'",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"no-referrer",
    b"cross-origin-resource-policy": b"same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False
        caching = b"no-cache" if scope["path"].startswith("/static/") else b"no-store"

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                message["headers"] = [*message["headers"], *_HEADERS.items(), (b"cache-control", caching)]
            await send(message)

        try:
            await self._admit(scope, receive, send_with_headers)
            return
        except Refusal as error:
            refusal = error
        except Exception:
            _log.exception("A request failed.")
            refusal = Refusal(500, "Remora has failed. The daemon's log has the details: please report them.")
        if not has_begun:
            extra = {401: {"www-authenticate": "Bearer"}, 405: {"allow": "GET, HEAD"}}
            content = refusal.as_page() if _wants_page(scope) else refusal.body
            await _reply(send_with_headers, refusal.status, content, extra.get(refusal.status, {}))

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        path, is_read = scope["path"], scope["method"] in ("GET", "HEAD")
        host = _LOCAL_HOST.fullmatch(headers.get("host", "").lower())
        if not host:
            raise Refusal(403, "The Host header must name this machine. Use 127.0.0.1 or localhost.")
        if headers.get("origin") not in (None, f"http://{host[0]}"):
            raise Refusal(403, "Pages from other origins may not use this server. Run `remora open`.")
        cookie = f"remora_{host[1] or 80}"
        if path in ("/healthz", "/login") and not is_read:
            raise Refusal(405, "This path takes only GET.")
        if path == "/healthz":
            await _reply(send, 200, {"status": "ok"}, {})
        elif path == "/login":
            await _reply(send, 303, {}, self._sign_in(scope["query_string"], cookie))
        else:
            if _is_api(path):
                self._authenticate(headers, cookie, is_read)
            if whole := await _with_whole_body(headers, receive):
                await self._app(scope, whole, send)

    def _authenticate(self, headers: Mapping[str, str], cookie: str, is_read: bool) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(given.strip()):
            return
        # Other servers on this machine share the cookie jar, so their cookies may be anything.
        pairs = (pair.strip().partition("=") for pair in headers.get("cookie", "").split(";"))
        if not any(name == cookie and self._is_token(value) for name, _, value in pairs):
            raise Refusal(401, "The token is missing or wrong. Run `remora open`, or send the one in daemon.json.")
        if not is_read and "origin" not in headers:
            raise Refusal(403, "A write with the cookie needs an Origin header. Scripts send the token as Bearer.")

    def _sign_in(self, query: bytes, cookie: str) -> dict[str, str]:
        given = {name: values[0] for name, values in parse_qs(query.decode("latin-1")).items()}
        if not self._is_token(given.get("token", "")):
            raise Refusal(401, "This link's token is missing or wrong. Run `remora open` for a new link.")
        target = given.get("next", "/")
        return {
            "location": quote(target, safe="/?#&=%:+,@") if _LOCAL_PATH.fullmatch(target) else "/",
            "set-cookie": f"{cookie}={self._token}; Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Strict",
        }

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(), self._token.encode())


def _is_api(path: str) -> bool:
    return path == "/api" or path.startswith("/api/")


def _wants_page(scope: Scope) -> bool:
    return not _is_api(scope["path"]) and b"text/html" in dict(scope["headers"]).get(b"accept", b"")


async def _with_whole_body(headers: Mapping[str, str], receive: Receive) -> Receive | None:
    """Read the body up to its limit, and return a `receive` that gives it again. None if the client has gone."""
    body, has_more = bytearray(), True
    while max(len(body), int(headers.get("content-length", 0))) <= MAX_BODY:
        if not has_more:
            break
        message = await receive()
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        has_more = message.get("more_body", False)
    else:
        raise Refusal(413, "The body is larger than the limit of 1 MiB. Shorten it.")
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


async def _reply(send: Send, status: int, content: object, headers: Mapping[str, str]) -> None:
    """A string is sent as a page, and anything else as JSON."""
    if isinstance(content, str):
        body, kind = content.encode(), "text/html; charset=utf-8"
    else:
        body, kind = json.dumps(content).encode(), "application/json"
    fields = {"content-type": kind, "content-length": str(len(body)), **headers}
    encoded = [(name.encode(), value.encode()) for name, value in fields.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
