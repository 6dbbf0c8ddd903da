"""Turns that a model takes. This module is quick to import: pydantic-ai is loaded, in a thread, by the first turn."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import anyio

from remora.base.errors import RemoraError, how_to_install
from remora.base.wording import printable, shortened
from remora.project.processes import hidden
from remora.project.settings import Settings
from remora.turns.effects import Effects
from remora.turns.model import prompt as wording
from remora.turns.model.parts import Part
from remora.turns.snapshot import AgentView, Snapshot, Surroundings

if TYPE_CHECKING:
    from pydantic import BaseModel

    from remora.turns.model.conversation import Conversation
    from remora.turns.model.providers import Endpoint

_T = TypeVar("_T", bound="BaseModel")

_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_MAX_RECORDED = 2_000
_MAX_ERROR = 600
_importing = threading.Lock()


@dataclass(frozen=True)
class ModelSettings:
    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    seconds: float = 120
    context_tokens: int | None = None

    @classmethod
    def of(cls, settings: Settings, seconds: float | None = None) -> "ModelSettings | None":
        if not settings.model:
            return None
        seconds = seconds or settings.turn_seconds
        return cls(settings.model, settings.base_url, settings.api_key, seconds, settings.context_tokens)


def preload(model: ModelSettings) -> None:
    """Import what a turn will need, which takes seconds. It sends nothing, and leaves faults to the turn."""
    with _importing, suppress(Exception):
        from remora.turns.model import conversation, providers  # noqa: F401

        providers.connect(model.model, model.base_url, "none", model.seconds)


def check(model: ModelSettings) -> None:
    """Raise for what would fail every turn. It imports the model's library, and sends nothing."""
    _connect(model, _key(model))


async def run_model(
    model: ModelSettings,
    snapshot: Snapshot,
    surroundings: Surroundings,
    *,
    prompt: str | None,
    token_limit: int,
    meter: Effects | None = None,
) -> Effects:
    """One turn. `prompt` is the role's. A failure is `Effects.error`, with the usage so far.

    The tokens are counted in `meter` as they are used, for a caller that may cancel the turn.
    """
    said = (wording.instructions(snapshot.agent, prompt), wording.request(snapshot))
    earlier = wording.history(snapshot.chat_history)
    _, effects = await _converse(model, *said, token_limit, surroundings, meter, agent=snapshot.agent, earlier=earlier)
    if not effects.error:
        effects.chat = [
            {"role": "user", "content": _without_key(wording.occasion(snapshot), _key(model))},
            {"role": "assistant", "content": effects.reply or "(no reply)"},
        ]
    return effects


async def ask_for(
    model: ModelSettings,
    instructions: str,
    request: str | Sequence[Part],
    output_type: type[_T],
    *,
    token_limit: int,
    surroundings: Surroundings | None = None,
    meter: Effects | None = None,
) -> tuple[_T | None, Effects]:
    """One structured answer, as a call of the tool `final_result` or as JSON text. With surroundings it may read."""
    instructions = f"{instructions}\n\nGive your answer by calling final_result. {wording.DATA_RULE}"
    parts = [wording.essential(request)] if isinstance(request, str) else request
    answer, effects = await _converse(
        model, instructions, parts, token_limit, surroundings, meter, output_type=output_type
    )
    return (answer if isinstance(answer, output_type) else None), effects


async def _converse(
    model: ModelSettings,
    instructions: str,
    request: Sequence[Part],
    token_limit: int,
    surroundings: Surroundings | None,
    meter: Effects | None,
    *,
    agent: AgentView | None = None,
    earlier: Sequence[tuple[str, str]] = (),
    output_type: "type[BaseModel] | None" = None,
) -> "tuple[BaseModel | None, Effects]":
    effects, answer, key = meter or Effects(), None, _key(model)

    def prepare() -> "Conversation":
        endpoint = _connect(model, key)
        from remora.turns.model import conversation, tools

        toolbox = tools.Toolbox(effects, surroundings, agent)
        # What the agent's own code spells out is no secret, and must survive in a rewrite.
        hide = partial(_without_key, key="" if agent and key in agent.source else key)
        return conversation.Conversation(endpoint, toolbox, output_type, token_limit, model.context_tokens, hide)

    try:
        talk = await anyio.to_thread.run_sync(prepare, abandon_on_cancel=True)
    except RemoraError as error:
        effects.error, effects.is_final = str(error), True
    else:
        answer = await talk.run(instructions, earlier, request, model.seconds)
    for call in effects.tool_calls:
        if "result" in call:
            call["result"] = shortened(call["result"], _MAX_RECORDED)
    if effects.error is None:
        return answer, effects
    return None, Effects(
        tool_calls=effects.tool_calls,
        requests=effects.requests,
        input_tokens=effects.input_tokens,
        output_tokens=effects.output_tokens,
        error=printable(shortened(_without_key(effects.error, key), _MAX_ERROR)),
        is_final=effects.is_final,
    )


def _connect(model: ModelSettings, key: str) -> "Endpoint":
    _check(model, key)
    with _importing:
        try:
            from remora.turns.model import conversation, providers  # noqa: F401

            return providers.connect(model.model, model.base_url, key, model.seconds)
        except ImportError as error:
            raise RemoraError(f"Model turns need the `models` extra ({error}). {how_to_install('models')}") from None


def _key(model: ModelSettings) -> str:
    """The API key. A variable such as OPENAI_API_KEY is read for its own provider only, never for a `base_url`."""
    variable = None if model.base_url else _KEY_VARIABLES.get(model.model.partition(":")[0])
    return (model.api_key or os.environ.get(variable or "", "")).strip()


def _check(model: ModelSettings, key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise RemoraError("The model's key holds a character that no key has. Copy it again into REMORA_API_KEY.")
    if model.base_url:
        return
    provider, _, name = model.model.partition(":")
    if provider not in _KEY_VARIABLES or not name:
        raise RemoraError(
            f"The model '{model.model}' names no provider that Remora knows. Set REMORA_MODEL to openai:NAME or "
            "anthropic:NAME, or set REMORA_BASE_URL to an OpenAI-compatible server that has it."
        )
    if not key:
        raise RemoraError(f"There is no key for {model.model}. Set REMORA_API_KEY or {_KEY_VARIABLES[provider]}.")


def _without_key(text: str, key: str) -> str:
    """Also makes the text fit to store: JSON can carry half a character, and UTF-8 cannot."""
    return hidden(text.encode(errors="backslashreplace").decode(), [key])
