"""The parts of a prompt, and which of them give way when they do not all fit."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from remora.base.wording import fence_for, shortened
from remora.turns.model import tokens

_SHORTEST = 80


class Rank(IntEnum):
    """The lowest gives way first."""

    HISTORY = 0
    OLD_RESULTS = 1
    COMMITS = 2
    LINKS = 3
    NOTES = 4
    CHANGE = 5
    NEW_RESULTS = 6
    SOURCE = 7
    MESSAGES = 8
    ESSENTIAL = 9
    """Never cut to fit: an answer given without it could not be trusted."""


@dataclass(frozen=True)
class Part:
    name: str
    """What the model is told that it lacks."""
    rank: Rank
    text: str
    limit: int
    """How many characters of the text are shown."""
    heading: str = ""
    language: str | None = None
    """With one, even an empty one, the text is fenced."""
    stub: int = 600
    """The characters that it keeps for as long as other parts can give way."""

    @property
    def shown(self) -> str:
        if not self.limit:
            return ""
        body = cut(self.text, self.limit) if self.language is None else fenced(self.text, self.limit, self.language)
        return f"{self.heading}\n{body}" if self.heading else body


def joined(parts: Iterable[Part]) -> str:
    return "\n\n".join(filter(None, (part.shown for part in parts)))


def fit(parts: Sequence[Part], room: int) -> list[Part]:
    """The same parts, with limits that bring them within `room` tokens unless the essential ones alone are more."""
    fitted, sizes = list(parts), [_size(part) for part in parts]
    order = sorted((n for n, part in enumerate(parts) if part.rank < Rank.ESSENTIAL), key=lambda n: parts[n].rank)
    stubs, removals = [(n, parts[n].stub) for n in order], [(n, 0) for n in order]
    # Only a whole source can be rewritten, which is worth more than the stubs of lesser parts.
    lesser = sum(parts[n].rank < Rank.NEW_RESULTS for n in order)
    results = sum(parts[n].rank < Rank.SOURCE for n in order)
    needed = sum(_size(_within(parts[n], parts[n].stub)) for n in order[lesser:results])
    needed += sum(size for part, size in zip(parts, sizes, strict=True) if part.rank >= Rank.SOURCE)
    for n, least in [*stubs[:results], *removals[:lesser]] if needed <= room else [*stubs, *removals]:
        if (excess := sum(sizes) - room) <= 0:
            break
        fitted[n] = _shrunk(fitted[n], sizes[n] - excess, least)
        sizes[n] = _size(fitted[n])
    return fitted


def _shrunk(part: Part, room: int, least: int) -> Part:
    """As much of the part as fits, but `least` characters even if they do not."""
    if part.rank == Rank.HISTORY:
        return _within(part, 0)
    limits = range(min(part.limit, len(part.text)))
    limit = bisect_right(limits, room, key=lambda limit: _size(_within(part, limit))) - 1
    return _within(part, max(limit if limit >= _SHORTEST else 0, least))


def _within(part: Part, limit: int) -> Part:
    return part if limit and limit >= min(part.limit, len(part.text)) else replace(part, limit=limit)


def _size(part: Part) -> int:
    return tokens.estimate(part.shown) + 1


def fenced(text: str, limit: int, language: str = "") -> str:
    """A block that its own text cannot close."""
    text = cut(text, limit).removesuffix("\n")
    fence = fence_for(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def cut(text: str, limit: int) -> str:
    return shortened(text, limit) + (f"\n[{len(text) - limit:,} more characters left out]" if len(text) > limit else "")
