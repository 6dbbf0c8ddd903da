"""The one shape of errors. This loads with the daemon, so it imports no framework."""

from html import escape
from typing import TypedDict

MAX_BODY = 2**20
CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "refused",
    413: "too_large",
    422: "invalid",
    500: "internal",
    503: "unavailable",
}
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>This link does not work · Remora</title>
<link rel="icon" href="/static/icon.svg">
<link rel="stylesheet" href="/static/base.css">
<div id="app"><main><div class="notice"><h1>This link does not work</h1><p>{}</p></div></main></div>
"""


class Fault(TypedDict):
    status: int
    code: str
    message: str


class Error(TypedDict):
    error: Fault


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body: Error = {"error": {"status": status, "code": code or CODES.get(status, "error"), "message": message}}

    def as_page(self) -> str:
        """For a person who has followed a link. Backticks in the message mark code."""
        parts = escape(str(self)).split("`")
        return _PAGE.format("".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts)))
