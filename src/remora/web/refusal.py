"""The one shape of errors. This loads with the daemon, so it imports no framework."""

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
