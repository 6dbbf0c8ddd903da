"""Telling from the reported usage that a server has dropped part of a prompt.

Ollama does so without a word: first whole messages, the oldest first, and then the start of what is left. It reports
the tokens that remain. A false alarm fails a good turn, so a count is judged against a floor, not against an estimate.
"""

from dataclasses import dataclass

from pydantic_ai.usage import RequestUsage

from remora.turns.model import tokens

_SMALLEST_CUT = 1_024
"""A cut leaves more than this. A lower count is a placeholder, or leaves out what was cached."""


@dataclass(frozen=True)
class Ollama:
    context: int | None
    """The size with which it has loaded the model, if it tells."""


@dataclass
class Tally:
    """The counts of one turn's requests."""

    tools: str
    _texts: tuple[str, ...] = ()
    _counted: int = 0

    def is_cut(self, texts: list[str], usage: RequestUsage, *, ollama: Ollama | None, is_appended: bool) -> bool:
        """`is_appended` says that tools' results came last. After a user's message, templates drop earlier thinking."""
        counted, before, earlier = usage.input_tokens, self._counted, self._texts
        self._texts, self._counted = tuple(texts), counted
        if counted <= 0:
            return False
        added = texts[len(earlier) :] if tuple(texts[: len(earlier)]) == earlier else None
        floor = sum(map(tokens.at_least, texts))
        if ollama:  # Its count includes what was cached, so it must grow with the conversation.
            if is_appended and added is not None:
                grown = before + sum(map(tokens.at_least, added))
                # Some templates show the tools and the instructions only while a user's message is the last.
                # That excuses a shortfall, unless the whole would have overflowed.
                if not ollama.context or before + sum(map(tokens.estimate, added)) <= ollama.context:
                    grown -= tokens.estimate(self.tools + texts[0]) + tokens.TEMPLATE
                floor = max(floor, grown)
            return counted < floor or _fills(ollama.context, counted)
        # Other servers may count only what is new, and may or may not list the rest as cached.
        if earlier and counted <= sum(map(tokens.estimate, texts if added is None else added)):
            return False
        return counted >= _SMALLEST_CUT and counted + usage.cache_read_tokens < floor


def _fills(context: int | None, counted: int) -> bool:
    """A prompt that is just too long is cut to the context's size, or one less. Most sizes are a power of two."""
    sizes = (counted, counted + 1)
    return context in sizes if context else any(size >= 2 * _SMALLEST_CUT and size.bit_count() == 1 for size in sizes)
