"""Telling which of a checker's errors are new. Each old error accounts for one present error in the same agent."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from remora.checkers.running import Error

# Places and lengths, as in "already defined on line 3", "at cart.go:3:6" and "Line too long (91 > 88)".
_MEASURES = re.compile(r"\b(?:lines?|cell|length of) \d+|(?<=\.)\w+(?::\d+)+|\(\d+ ?[>/] ?\d+")
_WORD = re.compile(r"\w+")


class Owned(NamedTuple):
    owner: str
    """The id of the enclosing agent, or the path where there is none."""
    error: Error


def new_errors(before: Sequence[Owned], now: Sequence[Owned], renamed: Collection[str]) -> list[Owned]:
    """`renamed` has the words in which the old and the new places of agents differ."""

    def loosely(text: str) -> tuple[str, ...]:
        return tuple(word for word in _WORD.findall(_MEASURES.sub("", text)) if word not in renamed)

    # The closest likeness goes first, so that of two equal messages the one on the new line is reported.
    keys: list[Callable[[Error], Hashable]] = [
        lambda error: (error.message, error.code),
        lambda error: (loosely(error.message), loosely(error.code)),
        lambda error: error.message,
        lambda error: loosely(error.message),
    ]
    for key in keys:
        before, now = _unmatched(before, now, key), _unmatched(now, before, key)
    return list(now)


def differing_words(old_fqn: str, new_fqn: str) -> set[str]:
    return set(_WORD.findall(old_fqn)) ^ set(_WORD.findall(new_fqn))


def _unmatched(these: Sequence[Owned], others: Sequence[Owned], key: Callable[[Error], Hashable]) -> list[Owned]:
    spare = Counter((each.owner, key(each.error)) for each in others)
    left = []
    for each in these:
        likeness = (each.owner, key(each.error))
        spare[likeness] -= 1
        if spare[likeness] < 0:
            left.append(each)
    return left
