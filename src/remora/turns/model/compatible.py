"""Servers that imitate OpenAI's chat completions. They often leave out fields that say nothing of use."""

import json
from contextlib import suppress
from typing import Any

from openai import OpenAIError
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel

from remora.turns.model.truncation import Ollama


class CompatibleModel(OpenAIChatModel):
    _is_ollama = False

    async def ollama(self) -> Ollama | None:
        """What the server says of itself, if its last answer was Ollama's."""
        if not self._is_ollama:
            return None
        names = (self.model_name.lower(), f"{self.model_name.lower()}:latest")
        # A proxy may serve nothing but chat completions, or anything at all in their place.
        with suppress(OpenAIError, ValueError, LookupError, TypeError):
            address = str(self.client.base_url.join("../api/ps"))
            running: Any = await self.client.get(address, cast_to=object, options={"max_retries": 0, "timeout": 2})
            for model in running["models"]:
                if str(model["name"]).lower() in names:
                    return Ollama(_count(model, "context_length") or None)
        return Ollama(None)

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        body = response.model_dump(warnings=False)
        body |= {"id": str(body.get("id") or ""), "object": "chat.completion", "model": self.model_name, "created": 0}
        self._is_ollama = body.get("system_fingerprint") == "fp_ollama"
        body["usage"] = _usage(body.get("usage"))
        for index, choice in enumerate(body.get("choices") or ()):
            choice["index"], choice["message"]["role"] = index, "assistant"
            for call in choice["message"].get("tool_calls") or ():
                call["id"] = str(call.get("id") or "")  # pydantic-ai makes one up for an empty one.
                if (function := call.get("function")) and not isinstance(function.get("arguments"), str):
                    function["arguments"] = json.dumps(function.get("arguments") or {})
        return LenientChatCompletion.model_validate(body)


def _usage(reported: Any) -> dict[str, Any]:
    """What is not reported is zero, and so gets estimated."""
    prompt, completion, total = (_count(reported, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    prompt = max(prompt, total - completion)
    details = reported.get("prompt_tokens_details") if isinstance(reported, dict) else None
    cached = max(
        _count(details, "cached_tokens"),
        _count(reported, "prompt_cache_hit_tokens"),
        _count(reported, "cache_read_input_tokens") + _count(reported, "cache_creation_input_tokens"),
    )
    if cached > prompt:  # Then the prompt's count leaves them out.
        prompt += cached
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


def _count(counts: Any, name: str) -> int:
    count = counts.get(name) if isinstance(counts, dict) else None
    return max(int(count), 0) if isinstance(count, int | float) else 0
