"""Telling which of a checker's errors are new. Each old error accounts for one present error in the same agent."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from remora.checkers.running import Error

# Places and lengths, as in "already defined on line 3", "at cart.go:3:6" and "Line too long (91 > 88)".
_MEASURES = re.compile(r"\b(?:lines?|cell|length of) \d+|(?<=\.)\w+(?::\d+)+|\(\d+ ?[>/] ?\d+")
_WORD = re.compile(r"\w+")


class Owned(NamedTuple):
    owner: str
    """The id of the enclosing agent, or the path where there is none."""
    error: Error


def new_errors(
    before: Sequence[Owned], now: Sequence[Owned], renamed: Collection[str], came_or_went: Mapping[str, str]
) -> list[Owned]:
    """`renamed` has the words in which the old and the new places of agents differ.

    `came_or_went` has the place of each owner that only one side has. It may be a rename or a move that no agent
    followed, so an error passes between two of those if its line of code does too.
    """
    strangers = {*renamed, *(word for place in came_or_went.values() for word in _WORD.findall(place))}

    def exactly(each: Owned) -> tuple[str, str]:
        return each.error.message, each.error.code

    def loosely(each: Owned, ignored: Collection[str]) -> list[tuple[str, ...]]:
        texts = (_MEASURES.sub("", each.error.message), each.error.code)
        return [tuple(word for word in _WORD.findall(text) if word not in ignored) for text in texts]

    # The closest likeness goes first, so that of two equal messages the one on the new line is reported.
    keys: list[Callable[[Owned], Hashable]] = [
        lambda each: (each.owner, *exactly(each)),
        lambda each: (each.owner, *loosely(each, renamed)),
        lambda each: (each.owner, each.error.message),
        lambda each: (each.owner, loosely(each, renamed)[0]),
        lambda each: exactly(each) if each.owner in came_or_went else each,
        lambda each: (*loosely(each, strangers),) if each.owner in came_or_went else each,
    ]
    for key in keys:
        before, now = _unmatched(before, now, key), _unmatched(now, before, key)
    return list(now)


def differing_words(old_fqn: str, new_fqn: str) -> set[str]:
    return set(_WORD.findall(old_fqn)) ^ set(_WORD.findall(new_fqn))


def _unmatched(these: Sequence[Owned], others: Sequence[Owned], key: Callable[[Owned], Hashable]) -> list[Owned]:
    spare = Counter(map(key, others))
    left = []
    for each in these:
        likeness = key(each)
        spare[likeness] -= 1
        if spare[likeness] < 0:
            left.append(each)
    return left
