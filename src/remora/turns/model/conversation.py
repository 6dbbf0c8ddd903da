"""The requests and tool calls of one turn, within its limits.

pydantic-ai makes each request, but the loop is here and not in its `Agent`. That way a failed turn still has its usage,
a malformed call is recorded like any other, and the banner and online version check of `Agent` never run.
"""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import anyio
from pydantic import BaseModel, ValidationError
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition
from pydantic_core import from_json

from remora.base.errors import RemoraError
from remora.base.wording import shortened
from remora.turns.effects import OUT_OF_BUDGET, OUT_OF_TOKENS, ToolCall
from remora.turns.model import failures, providers, tokens
from remora.turns.model.failures import Failure
from remora.turns.model.parts import Part
from remora.turns.model.tools import Action, Toolbox
from remora.turns.model.transcript import MAX_OUTPUT_TOKENS, Request, Told, Transcript, said
from remora.turns.model.truncation import Tally

MAX_REQUESTS = 8
MAX_TOOL_CALLS = 24
MAX_TOKENS = 100_000
_MIN_OUTPUT_TOKENS = 1_024
_ANSWER_TOOL = "final_result"
_CUT_SHORT = "\n[The reply ends here because the model ran out of tokens.]"


@dataclass
class Conversation:
    endpoint: providers.Endpoint
    toolbox: Toolbox
    output_type: type[BaseModel] | None
    token_limit: int
    context_tokens: int | None
    without_key: Callable[[str], str]
    """Applied to all that goes to the model or comes from it."""

    def __post_init__(self) -> None:
        self._effects = self.toolbox.effects
        self._lacks_source = False
        self._answer: BaseModel | None = None
        self._last_calls: list[tuple[str, Any]] = []
        tools = [_definition(name, tool) for name, tool in self.toolbox.tools.items()]
        if self.output_type:
            tools.append(replace(_definition(_ANSWER_TOOL, self.output_type), description="Give your answer."))
        self._parameters = ModelRequestParameters(function_tools=tools)
        self._tools = json.dumps([[tool.name, tool.description, tool.parameters_json_schema] for tool in tools])
        self._tally = Tally(self._tools)

    async def run(
        self, instructions: str, earlier: Sequence[tuple[str, str]], request: Sequence[Part], seconds: float
    ) -> BaseModel | None:
        """Fill the toolbox's Effects, and return the structured answer if one was asked for."""
        hide = self.without_key
        transcript = Transcript(
            hide(instructions),
            self._tools,
            [(hide(question), hide(answer)) for question, answer in earlier],
            [replace(part, heading=hide(part.heading), text=hide(part.text)) for part in request],
            self.context_tokens,
        )
        try:
            with anyio.move_on_after(seconds):
                while told := await self._respond(response := await self._request(transcript)):
                    transcript.rounds.append((response, told))
                return self._answer
            self._effects.error = (
                f"The model at {self.endpoint.host} did not finish within {seconds:g} s. "
                "Try again, or raise the setting turn_seconds."
            )
        except Failure as failure:
            self._effects.error, self._effects.is_final = str(failure), failure.is_final
        finally:
            with anyio.move_on_after(1, shield=True):
                await self.endpoint.close()
        return None

    async def _request(self, transcript: Transcript) -> ModelResponse:
        effects = self._effects
        room = min(self.token_limit, MAX_TOKENS) - effects.input_tokens - effects.output_tokens
        if room <= 0 and self.token_limit < MAX_TOKENS:
            raise Failure(OUT_OF_BUDGET)
        if room <= 0:
            raise Failure(f"The turn reached its limit of {MAX_TOKENS:,} tokens. Ask for less at once.")
        if effects.requests >= MAX_REQUESTS:
            last = effects.tool_calls[-1].get("error") if effects.tool_calls else None
            raise Failure(
                f"The model had not finished at the limit of {MAX_REQUESTS} requests. "
                f"Ask for less at once, or choose another model.{f' (Its last mistake: {last})' if last else ''}"
            )
        request = await anyio.to_thread.run_sync(transcript.request, abandon_on_cancel=True)
        self._lacks_source = request.lacks_source
        max_tokens = max(_MIN_OUTPUT_TOKENS, min(room, MAX_OUTPUT_TOKENS))
        if self.context_tokens:
            max_tokens = min(max_tokens, self.context_tokens - request.tokens)
        effects.requests += 1
        try:
            response = await model_request(
                self.endpoint.model,
                request.messages,
                model_settings={"max_tokens": max_tokens},
                model_request_parameters=self._parameters,
                instrument=False,
            )
        except anyio.get_cancelled_exc_class():
            effects.input_tokens += request.tokens  # A request that is given up on may still be billed.
            raise
        except Exception as error:  # A server can send anything, and the libraries then raise anything.
            raise failures.explain(error, self.endpoint.host) from None
        effects.input_tokens += max(response.usage.input_tokens, 0) or request.tokens
        effects.output_tokens += max(response.usage.output_tokens, 0) or tokens.estimate(said(response)) + 1
        await self._check_read_whole(request, response)
        failures.check(response, self.endpoint.host, wants_structure=self.output_type is not None)
        transcript.calibrate(request, response.usage.input_tokens)
        return response

    async def _check_read_whole(self, request: Request, response: ModelResponse) -> None:
        ollama = await self.endpoint.ollama() if self.endpoint.ollama else None
        is_appended = isinstance(request.messages[-1].parts[-1], ToolReturnPart)
        if self._tally.is_cut(request.texts, response.usage, ollama=ollama, is_appended=is_appended):
            stated = f", which is less than the {self.context_tokens:,} set now" if self.context_tokens else ""
            size = f"is {ollama.context:,}, and " if ollama and ollama.context else ""
            how = f" Ollama's {size}is set by OLLAMA_CONTEXT_LENGTH." if ollama else ""
            raise Failure(
                f"The model at {self.endpoint.host} read only {response.usage.input_tokens:,} tokens of a prompt of "
                f"about {request.tokens:,}, so its answer was discarded. Set REMORA_CONTEXT_TOKENS to the size of the "
                f"server's context{stated}, or enlarge that context.{how}"
            )

    async def _respond(self, response: ModelResponse) -> list[Told]:
        """What to tell the model next. Nothing, once it has finished."""
        text = self.without_key(response.text or "").strip()
        if response.finish_reason == "length" and (response.tool_calls or not text):
            raise Failure(OUT_OF_TOKENS)
        if response.tool_calls:
            results: list[Told] = [await self._call(call) for call in response.tool_calls]
            if self._answer or self._is_repeating(self._effects.tool_calls[-len(results) :]):
                self._effects.reply = text
                return []
            return results
        if self.output_type is None:
            if not text and not self._effects.tool_calls:
                raise Failure("The model's answer was empty. Try again.", is_final=False)
            self._effects.reply = text + _CUT_SHORT if response.finish_reason == "length" else text
            return []
        try:
            self._answer = self.output_type.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError as error:
            return [UserPromptPart(self.without_key(f"Answer by calling {_ANSWER_TOOL}. {_mistakes(error)}"))]
        return []

    def _is_repeating(self, records: list[ToolCall]) -> bool:
        """A model that does again just what it has done has nothing to add, and may never say so."""
        before, self._last_calls = self._last_calls, [(each["name"], each["arguments"]) for each in records]
        return before == self._last_calls and all(
            "error" not in each and issubclass(self.toolbox.tools[each["name"]], Action) for each in records
        )

    async def _call(self, call: ToolCallPart) -> ToolReturnPart:
        if len(self._effects.tool_calls) >= MAX_TOOL_CALLS:
            raise Failure(f"The model went past the limit of {MAX_TOOL_CALLS} tool calls. Ask for less at once.")
        name = shortened(self.without_key(call.tool_name), 100)
        sent = self.without_key(call.args if isinstance(call.args, str) else json.dumps(call.args or {})) or "{}"
        now = time.time()
        record = ToolCall(name=name, arguments=_parsed(sent), started_at=now, completed_at=now, error="Cut off.")
        self._effects.tool_calls.append(record)
        if not isinstance(record["arguments"], dict):
            call.args = {}  # Servers refuse a history that holds malformed arguments.
        try:
            if self.output_type and name == _ANSWER_TOOL:
                self._answer, result = self.output_type.model_validate_json(sent), "Received."
            else:
                result = await anyio.to_thread.run_sync(
                    self.toolbox.use, name, sent, self._lacks_source, abandon_on_cancel=True
                )
        except (RemoraError, ValidationError) as error:
            record["error"] = self.without_key(_mistakes(error) if isinstance(error, ValidationError) else str(error))
            told = f"Error: {record['error']}"
        else:
            del record["error"]
            told = record["result"] = self.without_key(result)
        record["completed_at"] = time.time()
        return ToolReturnPart(call.tool_name, told, call.tool_call_id)


@cache
def _definition(name: str, arguments: type[BaseModel]) -> ToolDefinition:
    schema = arguments.model_json_schema(schema_generator=GenerateToolJsonSchema)
    schema.pop("title", None)
    description = schema.pop("description", None)
    return ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)


def _parsed(arguments: str) -> Any:
    """An object that is fit to store, or else the start of the text."""
    try:
        value = from_json(arguments, allow_inf_nan=False)
    except ValueError:
        value = None
    return value if isinstance(value, dict) else shortened(arguments, 2_000)


def _mistakes(error: ValidationError) -> str:
    found = [f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()]
    return shortened("; ".join(found), 2_000)
