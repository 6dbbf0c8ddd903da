"""Connections to models, and what their failures mean."""

import re
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from pydantic_ai import exceptions
from pydantic_ai.models import Model

from remora.base.errors import RemoraError

_RETRIES = 2
_PASSING_STATUSES = (408, 409, 425, 429)


@dataclass(frozen=True)
class Endpoint:
    model: Model
    host: str
    close: Callable[[], Awaitable[None]]


def connect(name: str, base_url: str | None, key: str, seconds: float) -> Endpoint:
    """Sends nothing, but blocks while the provider's library is imported."""
    if base_url:
        return _compatible(name, base_url, key, seconds)
    provider, _, name = name.partition(":")
    return (_anthropic if provider == "anthropic" else _openai)(name, key, seconds)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates would be half of a turn's CPU time."""
    import httpx2

    return httpx2.create_ssl_context()


def _openai(name: str, key: str, seconds: float) -> Endpoint:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    http = DefaultAsyncHttpxClient(verify=_tls())
    client = AsyncOpenAI(api_key=key, timeout=seconds, max_retries=_RETRIES, http_client=http)
    _ = client.responses  # The library imports on first use, which must not be on the event loop.
    # Chat completions refuse tools for the newer reasoning models. Responses are kept by OpenAI unless told not to.
    settings = OpenAIResponsesModelSettings(openai_store=False)
    model = OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client), settings=settings)
    return Endpoint(model, client.base_url.host, client.close)


def _anthropic(name: str, key: str, seconds: float) -> Endpoint:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    http = DefaultAsyncHttpxClient(verify=_tls())
    client = AsyncAnthropic(api_key=key, timeout=seconds, max_retries=_RETRIES, http_client=http)
    _ = client.beta.messages
    model = AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))
    return Endpoint(model, client.base_url.host, client.close)


def _compatible(name: str, base_url: str, key: str, seconds: float) -> Endpoint:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from remora.turns.model.compatible import CompatibleModel

    try:
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or not address.hostname or not base_url.isprintable():
            raise ValueError
        host = address.hostname + (f":{address.port}" if address.port else "")
    except ValueError:
        raise RemoraError("REMORA_BASE_URL is not an address. Give one such as http://localhost:11434/v1.") from None
    http = DefaultAsyncHttpxClient(verify=_tls())
    client = AsyncOpenAI(
        api_key=key or "none", base_url=base_url, timeout=seconds, max_retries=_RETRIES, http_client=http
    )
    # The library takes these from OPENAI_* variables, which are meant for OpenAI alone.
    client.organization = client.project = client.admin_api_key = None
    client._custom_headers = {}
    _ = client.chat.completions
    profile = OpenAIModelProfile(
        # Other servers may ignore the newer name of `max_tokens`, and OpenAI's newer models refuse the older.
        openai_chat_supports_max_completion_tokens=bool(re.match(r"gpt-[5-9]|o\d", name)),
        openai_supports_strict_tool_definition=False,
    )
    provider = OpenAICompatibleProvider("compatible", openai_client=client, profile=profile)
    return Endpoint(CompatibleModel(name, provider=provider), host, client.close)


def explain(error: Exception, host: str) -> tuple[str, bool]:
    """What went wrong, and whether another attempt would meet it again. The server's own words come last."""
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    if isinstance(error, exceptions.ModelQuotaExceededError):
        cause, is_final = "says that the account's quota is used up. Check its billing", True
    elif isinstance(error, exceptions.ModelContextWindowExceededError):
        cause, is_final = "has too small a context for this turn. Enlarge it, or choose another model", True
    elif status in (401, 403):
        cause, is_final = "refused the key. Check REMORA_API_KEY", True
    elif status == 404:
        cause, is_final = "does not know the model or the address. Check REMORA_MODEL and REMORA_BASE_URL", True
    elif status and (status >= 500 or status in _PASSING_STATUSES):
        cause, is_final = "is busy or failing. Try again later", False
    elif status or isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
        cause, is_final = "refused the request. Check that the model can call tools", True
    elif isinstance(error, exceptions.ModelConnectionError):
        cause, is_final = "cannot be reached. Check that it is running, and the connection", False
    else:
        cause, is_final = "gave an answer that makes no sense. Check REMORA_BASE_URL", False
    detail = error.body if isinstance(error, exceptions.ModelHTTPError) else error
    for field in ("error", "message"):
        detail = detail.get(field, detail) if isinstance(detail, dict) else detail
    words = " ".join(str(detail or type(error).__name__).split())
    return f"The model at {host} {cause}. ({f'HTTP {status}: ' if status else ''}{words})", is_final
