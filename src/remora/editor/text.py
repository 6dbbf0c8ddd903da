"""A text's lines, positions in the editor's units, and where each line of one version stands in another."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from lsprotocol.types import Position, Range

_MOST_COMPARED = 2000
"""Lines. Comparing more takes too long for a keystroke, so a larger edit is followed by its unique lines alone."""


class Text:
    """Lines count from 1, as the registry's do, and end only where the protocol ends them: not at a form feed."""

    def __init__(self, text: str, encoding: str) -> None:
        """`encoding` is that of the protocol's columns: `utf-8`, `utf-16` or `utf-32`."""
        self.lines = re.split(r"\r\n?|\n", text)
        self.line_end = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._codec, self._unit = ("utf-8", 1) if encoding == "utf-8" else (f"{encoding}-le", int(encoding[4:]) // 8)

    @cached_property
    def source(self) -> str:
        """As Remora stores a file."""
        return "\n".join(self.lines).removeprefix("\ufeff")

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def position(self, number: int, index: int) -> Position:
        return Position(number - 1, self._units(self.line(number)[:index]))

    def index(self, position: Position) -> int:
        """Of the character at that position, in its line."""
        ends = accumulate(map(self._units, self.line(position.line + 1)))
        return next((at for at, end in enumerate(ends) if end > position.character), len(self.line(position.line + 1)))

    def span(self, number: int) -> Range:
        """A line, less the space around it."""
        number = min(max(number, 1), len(self.lines))
        line = self.line(number).rstrip()
        return Range(
            self.position(number, len(line) - len(line.lstrip(" \t\f\ufeff"))), self.position(number, len(line))
        )

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit


def line_map(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """The new number of each old line that is still there, edited or moved. It needs no parser."""
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - start) if old[-1 - at] != new[-1 - at]), shortest - start)
    places = {at: at for at in range(start)} | {len(old) - 1 - at: len(new) - 1 - at for at in range(tail)}
    before, after = ([line.strip() for line in side[start : len(side) - tail]] for side in (old, new))
    counts, arrived = Counter(before), Counter(after)
    unique = {line: at for at, line in enumerate(after) if line and counts[line] == arrived[line] == 1}
    middle = {at: unique[line] for at, line in enumerate(before) if line in unique}
    if max(len(before), len(after)) <= _MOST_COMPARED:
        for kind, first, end, new_first, new_end in SequenceMatcher(None, before, after).get_opcodes():
            left = [at for at in range(first, end) if at not in middle]
            came = [at for at in range(new_first, new_end) if after[at] not in unique]
            middle |= dict(zip(left, came, strict=False)) if kind == "equal" else _edited(left, came, before, after)
    places |= {start + at: start + to for at, to in middle.items()}
    return {at + 1: to + 1 for at, to in places.items()}


def near(lines: dict[int, int], line: int) -> int:
    """Where a map of lines puts this one, or else the nearest above it. `line` may lie far beyond the text's end."""
    return next((lines[at] for at in range(min(line, max(lines, default=0)), 0, -1) if at in lines), 1)


def _edited(left: list[int], came: list[int], before: list[str], after: list[str]) -> dict[int, int]:
    """Each line that went, with the new one that shares most of its words."""
    found = {}
    words = {at: set(re.findall(r"\w+", after[at])) for at in came[:50]}
    for at in left[:50]:
        own = set(re.findall(r"\w+", before[at]))
        best = max(words, key=lambda each: len(own & words[each]), default=None)
        if best is not None and 2 * len(own & words[best]) >= len(own) > 0:
            found[at] = best
            del words[best]
    return found
