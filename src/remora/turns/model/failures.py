"""What a server's failure means, and whether asking again can help.

The status alone misleads: gateways send errors with a 200, and llama.cpp has sent a prompt that is too long as a 500.
So the body is read first.
"""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

if TYPE_CHECKING:
    import httpx2

CONTEXT_REMEDY = "Enlarge the server's context, and set REMORA_CONTEXT_TOKENS to its size"


class Failure(Exception):
    def __init__(self, message: str, is_final: bool = True) -> None:
        super().__init__(message)
        self.is_final = is_final


class _Cause(NamedTuple):
    words: str
    is_final: bool = True


_REFUSAL = _Cause("declined to answer. Reword the request, or choose another model")
_CONTEXT = _Cause(f"has too small a context for this turn. {CONTEXT_REMEDY}")
_CROWDED = _Cause("ran out of the context that its requests share. Enlarge it, or lower parallel_turns", False)
_TOO_LARGE = _Cause("refused the request as too large. Raise the server's limit, or lower REMORA_CONTEXT_TOKENS")
_QUOTA = _Cause("says that the account's quota is used up. Check its billing")
_KEY = _Cause("refused the key. Check REMORA_API_KEY")
_UNKNOWN = _Cause("does not know the model or the address. Check REMORA_MODEL and REMORA_BASE_URL")
_BUSY = _Cause("is busy or failing. Try again later", False)
_REJECTED = _Cause("refused the request. Check that the model can call tools")
_UNREACHABLE = _Cause("cannot be reached. Check that it is running, and the connection", False)
_NONSENSE = _Cause("gave an answer that makes no sense. Check REMORA_BASE_URL", False)

_BY_NAME = {
    **dict.fromkeys(("content_filter", "content_policy_violation", "invalid_prompt", "refusal"), _REFUSAL),
    **dict.fromkeys(("bio_policy", "cyber_policy", "misalignment_policy_violation"), _REFUSAL),
    **dict.fromkeys(("context_length_exceeded", "exceed_context_size_error"), _CONTEXT),
    **dict.fromkeys(("insufficient_quota", "billing_error"), _QUOTA),
}
_BY_MESSAGE = {
    "exceeds the available context size|longer than the context length|maximum context length": _CONTEXT,
    "prompt is too long|exceeds the context (length|window)": _CONTEXT,
    "context size has been exceeded": _CROWDED,
    "content filtering policy": _REFUSAL,
    "unexpected endpoint or method": _UNKNOWN,
}
_BY_STATUS = {401: _KEY, 402: _QUOTA, 403: _KEY, 404: _UNKNOWN, 413: _TOO_LARGE, 501: _REJECTED}
_PASSING_STATUSES = (408, 409, 425, 429)
_STATUS_OF_NAME = {
    **dict.fromkeys(("invalid_request_error", "data_residency_mismatch"), 400),
    **dict.fromkeys(("invalid_api_key", "authentication_error", "permission_error"), 401),
    **dict.fromkeys(("model_not_found", "not_found_error"), 404),
    "request_too_large": 413,
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), 429),
}
_SENT_STATUS = "x-remora-sent-status"
_DECLINING = re.compile(
    r"(?i)[^{]{0,80}?\bI(?: can ?not| can['\u2019]t| won['\u2019]t| will not|(?: am|['\u2019]m) (?:unable|not able) to)"
    r" (?:help|assist|comply|fulfil|do (?:that|this)|provide (?:help|assistance|guidance))"
)


async def correct_status(response: "httpx2.Response") -> None:
    """An HTTP client's hook. It has the provider's library raise for every error, and retry only passing ones."""
    if "event-stream" in response.headers.get("content-type", ""):
        return
    await response.aread()
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = response.text
    if response.is_success and _reports_error(body):
        response.headers[_SENT_STATUS] = str(response.status_code)
        response.status_code = _implied_status(_error_in(body))
    if response.is_error and _cause_of(response.status_code, _error_in(body)).is_final:
        response.headers["x-should-retry"] = "false"


def explain(error: Exception, host: str) -> Failure:
    """The server's own words come last."""
    if isinstance(error, exceptions.ModelHTTPError):
        reported = _error_in(error.body)
        cause = _cause_of(error.status_code, reported)
        status = (error.headers or {}).get(_SENT_STATUS, error.status_code)
        words = f"HTTP {status}: {reported.get('message') or error.body or 'no reason given'}"
    else:
        words = str(error) or type(error).__name__
        if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
            cause = _REJECTED
        else:
            cause = _UNREACHABLE if isinstance(error, exceptions.ModelConnectionError) else _NONSENSE
    if isinstance(error, exceptions.ModelQuotaExceededError):
        cause = _QUOTA
    elif isinstance(error, exceptions.ModelContextWindowExceededError):
        cause = _CONTEXT
    return _failure(cause, host, words)


def check(response: ModelResponse, host: str, *, wants_structure: bool) -> None:
    """Raise for a response that is no answer, whatever text or tool calls came with it."""
    details, text = response.provider_details or {}, response.text or ""
    reason = details.get("finish_reason")
    if response.finish_reason == "content_filter":
        raise _failure(_REFUSAL, host, str(details.get("refusal") or text or reason or "no reason given"))
    # A local model has no flag for it. Where prose is a fit answer, such words end the turn as its reply.
    if wants_structure and not response.tool_calls and "{" not in text and _DECLINING.match(text):
        raise _failure(_REFUSAL, host, text)
    if reason == "model_context_window_exceeded":
        raise _failure(_CONTEXT, host, reason)
    if response.finish_reason == "error":
        raise _failure(_BUSY, host, f"its response ended as {reason}")


def _failure(cause: _Cause, host: str, words: str) -> Failure:
    return Failure(f"The model at {host} {cause.words}. ({' '.join(words.split())})", cause.is_final)


def _cause_of(status: int, error: Mapping[str, Any]) -> _Cause:
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and "flagged_input" in metadata:
        return _REFUSAL
    for name in _names(error):
        if name in _BY_NAME:
            return _BY_NAME[name]
    for pattern, cause in _BY_MESSAGE.items():
        if re.search(pattern, str(error.get("message")), re.IGNORECASE):
            return cause
    return _BY_STATUS.get(status) or (_BUSY if status >= 500 or status in _PASSING_STATUSES else _REJECTED)


def _reports_error(body: object) -> bool:
    if not isinstance(body, dict):
        return False
    if choice := _first_choice(body):
        return bool(choice.get("error")) or choice.get("finish_reason") == "error"
    return bool(body.get("error")) or "error" in (body.get("object"), body.get("type"))


def _error_in(body: object) -> Mapping[str, Any]:
    """The object with the error's `message`, `code` and `type`, however it is wrapped."""
    if not isinstance(body, dict):
        return {"message": body}
    inner = _first_choice(body).get("error") or body.get("error")
    if isinstance(inner, dict):
        return inner
    return {"message": inner} | body if inner else body


def _first_choice(body: Mapping[str, Any]) -> Mapping[str, Any]:
    choices = body.get("choices")
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def _implied_status(error: Mapping[str, Any]) -> int:
    """The status that the error should have come with. One that says nothing of its kind may pass."""
    for name in _names(error):
        if re.fullmatch("[45][0-9][0-9]", name):
            return int(name)
        if name in _STATUS_OF_NAME:
            return _STATUS_OF_NAME[name]
    return 500


def _names(error: Mapping[str, Any]) -> list[str]:
    return [str(error.get(field)) for field in ("code", "type")]
