"""Connections to models."""

import re
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from pydantic_ai.models import Model

from remora.base.errors import RemoraError
from remora.turns.model.failures import correct_status
from remora.turns.model.truncation import Ollama

_RETRIES = 2


@dataclass(frozen=True)
class Endpoint:
    model: Model
    host: str
    close: Callable[[], Awaitable[None]]
    ollama: Callable[[], Awaitable[Ollama | None]] | None = None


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

    http = DefaultAsyncHttpxClient(verify=_tls(), event_hooks={"response": [correct_status]})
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

    http = DefaultAsyncHttpxClient(verify=_tls(), event_hooks={"response": [correct_status]})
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
    http = DefaultAsyncHttpxClient(verify=_tls(), event_hooks={"response": [correct_status]})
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
    model = CompatibleModel(name, provider=provider)
    return Endpoint(model, host, client.close, model.ollama)
