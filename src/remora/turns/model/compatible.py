"""Servers that imitate OpenAI's chat completions. They often leave out fields that say nothing of use."""

import json
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        body = response.model_dump(warnings=False)
        body |= {"id": str(body.get("id") or ""), "object": "chat.completion", "model": self.model_name, "created": 0}
        body["usage"] = _usage(body.get("usage"))
        for index, choice in enumerate(body.get("choices") or ()):
            choice["index"], choice["message"]["role"] = index, "assistant"
            for call in choice["message"].get("tool_calls") or ():
                call["id"] = str(call.get("id") or "")  # pydantic-ai makes one up for an empty one.
                if (function := call.get("function")) and not isinstance(function.get("arguments"), str):
                    function["arguments"] = json.dumps(function.get("arguments") or {})
        return LenientChatCompletion.model_validate(body)


def _usage(reported: Any) -> dict[str, int]:
    """What is not reported is zero, and so gets estimated."""
    counts = [
        isinstance(reported, dict) and reported.get(f"{name}_tokens") for name in ("prompt", "completion", "total")
    ]
    prompt, completion, total = (int(count) if isinstance(count, int | float) else 0 for count in counts)
    prompt = max(prompt, total - completion)
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
