"""What a query may have been meant to be, if a letter is wrong, missing, extra or swapped in some of its names."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice, product

from remora.base import words
from remora.memory.search.terms import tokens_of

_MOST = 6
_SHORTEST = 3
_LONGEST_PHRASE = 8
"""In words between spaces. No name has all the words of a sentence, so correcting one would only take time."""
_CUTS = (r"(\s+|[/\\]|::)", r"([^\w$]+)", r"(_+)")
"""A piece that is like no name is cut smaller: into files and scopes, then names, then words."""


def corrections(query: str, names: Collection[str]) -> list[str]:
    """The likeliest first. `names` are those of definitions, files and folders."""
    if len(query.split()) > _LONGEST_PHRASE:
        return []
    known = {name: words.fold(name) for name in names}
    tries = words.MAX_WORDS

    def spellings(piece: str, depth: int) -> list[str]:
        nonlocal tries
        if len(piece) < _SHORTEST or not words.split(piece) or not tries:
            return [piece]
        is_word = depth == len(_CUTS)
        smaller = words.parts(piece) if is_word else re.split(_CUTS[depth], piece)
        if is_word or (depth and len(smaller) > 1):
            tries -= 1
            if found := _like(piece, known):
                return found
        if is_word and len(smaller) == 1:
            return [piece]
        options = [spellings(each, min(depth + 1, len(_CUTS))) for each in smaller]
        mended = [list(each) for each in islice(product(*options), _MOST)]
        return [piece] if mended == [smaller] else [(" " if is_word else "").join(each) for each in mended]

    return [each for each in spellings(query, 0) if each != query]


def _like(piece: str, known: dict[str, str]) -> list[str]:
    """The piece, if it is a name or a word of one. Otherwise those that are one slip away, the likeliest first."""
    typed = words.fold(piece)
    # One slip leaves the start or the end as it was.
    start, end = typed[: len(typed) // 2], typed[len(typed) // 2 + 1 :]
    found: Counter[str] = Counter()
    for name, folded in known.items():
        if start in folded or end in folded:
            tokens = [folded, *tokens_of(name)]
            if typed in tokens:
                return [piece]
            if _is_one_slip(typed, folded):
                found[name] += len(known)
            found.update(token for token in tokens[1:] if token != folded and _is_one_slip(typed, token))
    spelled: dict[str, str] = {}
    for each in sorted(found, key=lambda each: (not _is_one_slip(piece, each), -found[each])):
        spelled.setdefault(words.fold(each), each)
    return list(spelled.values())[:_MOST]


def _is_one_slip(typed: str, meant: str) -> bool:
    if abs(len(typed) - len(meant)) > 1 or len(meant) < _SHORTEST:
        return False
    same = len(words.shared_start(typed, meant))
    one, other = typed[same:], meant[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]
