"""All that has been said in a turn, and the request that is made of it.

Each request is fitted afresh from the whole transcript, since a tool's result needs room that something else had.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)

from remora.turns.model import tokens
from remora.turns.model.failures import CONTEXT_REMEDY, Failure
from remora.turns.model.parts import Part, Rank, fit, joined

MAX_OUTPUT_TOKENS = 8_192
_NO_ROOM = "[Left out to fit your context.]"

Told = ToolReturnPart | UserPromptPart


@dataclass(frozen=True)
class Request:
    messages: list[ModelMessage]
    texts: list[str]
    """What the instructions and the user and tool messages say, which every chat template passes on."""
    tokens: int
    """An estimate of the whole, which errs high."""
    lacks_source: bool


@dataclass
class Transcript:
    instructions: str
    tools: str
    earlier: Sequence[tuple[str, str]]
    opening: Sequence[Part]
    context_tokens: int | None
    rounds: list[tuple[ModelResponse, list[Told]]] = field(default_factory=list)
    """Each response, with what the model was told in return."""
    _scale: float = 1.0

    def request(self) -> Request:
        chat = [Part("earlier chat", Rank.HISTORY, text, len(text)) for text in map("\n".join, self.earlier)]
        whole = [*chat, *self.opening, *self._results()]
        if self.context_tokens is None:
            return self._request(whole, whole)
        room = int((self.context_tokens - min(self.context_tokens // 4, MAX_OUTPUT_TOKENS)) / self._scale)
        if (request := self._request(whole, whole)).tokens <= room * self._scale:
            return request
        bare = self._request(whole, [replace(part, limit=0) for part in whole])
        markup = 2 * tokens.MARKUP * len(chat)
        request = self._request(whole, fit(whole, room - int(bare.tokens / self._scale) - markup))
        # The essential parts may take half of the reply's room.
        if request.tokens > (self.context_tokens + room * self._scale) / 2:
            raise Failure(
                f"The turn does not fit a context of {self.context_tokens:,} tokens. What cannot be left out, such as "
                f"instructions, guards and your message, takes about {request.tokens:,}, and the reply needs room too. "
                f"{CONTEXT_REMEDY}, or ask for less at once."
            )
        return request

    def calibrate(self, request: Request, counted: int) -> None:
        """Allow for a tokenizer that has made more of a request than was estimated."""
        self._scale *= max(counted / request.tokens, 1)

    def _results(self) -> list[Part]:
        parts = []
        for n, (_, told) in enumerate(self.rounds, 1):
            is_new = n == len(self.rounds)
            rank = Rank.NEW_RESULTS if is_new else Rank.OLD_RESULTS
            # The latest results share about a fifth of the context, at 3 characters a token.
            stub = max((self.context_tokens or 0) * 3 // 5 // len(told) if is_new else 0, 200)
            parts += [Part("tool results", rank, str(each.content), len(str(each.content)), stub=stub) for each in told]
        return parts

    def _request(self, whole: Sequence[Part], fitted: Sequence[Part]) -> Request:
        cut = [part for part, before in zip(fitted, whole, strict=True) if part.limit < before.limit]
        start, end = len(self.earlier), len(self.earlier) + len(self.opening)
        opening = joined(fitted[start:end])
        if names := ", ".join(dict.fromkeys(part.name for part in cut)):
            opening = f"Cut short or left out to fit your context: {names}. Say so if it matters.\n\n{opening}"
        messages: list[ModelMessage] = []
        asking: list[ModelRequestPart] = [SystemPromptPart(self.instructions)]
        texts, answers = [self.instructions], []
        for (question, answer), part in zip(self.earlier, fitted, strict=False):
            if part.limit:
                messages += [ModelRequest([*asking, UserPromptPart(question)]), ModelResponse([TextPart(answer)])]
                texts += [question, answer]
                asking = []
        messages.append(ModelRequest([*asking, UserPromptPart(opening)]))
        texts.append(opening)
        results = iter(fitted[end:])
        for response, told in self.rounds:
            shown = [replace(each, content=next(results).shown or _NO_ROOM) for each in told]
            messages += [response, ModelRequest(shown)]
            texts += [str(each.content) for each in shown]
            answers += [response.thinking or "", said(response)]
        size = sum(tokens.estimate(text) + tokens.MARKUP for text in (self.tools, *texts, *answers)) + tokens.TEMPLATE
        return Request(messages, texts, int(size * self._scale), any(part.rank == Rank.SOURCE for part in cut))


def said(response: ModelResponse) -> str:
    return (response.text or "") + "".join(f"{call.tool_name} {call.args}" for call in response.tool_calls)
