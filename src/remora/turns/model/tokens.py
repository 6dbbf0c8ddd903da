"""Counting tokens without the model's tokenizer: one count that errs high, and one that errs low."""

import re

MARKUP = 12
"""What a chat template puts around a message."""
TEMPLATE = 100
"""What it says of itself, and of how to call tools."""

_SHORT_PIECES = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|\s{1,16}| ?[!-/:-@\[-`{-~]{1,2}|.")
# Tokenizers split text at about these places before they merge its bytes, so a token seldom spans two such pieces.
# All that is not ASCII counts as a letter, since `\w` lacks the vowel signs of scripts such as Devanagari.
_PUNCTUATION = r"!-/:-@\[-`{-~"
_LONG_PIECES = re.compile(rf"[{_PUNCTUATION}]?[^{_PUNCTUATION}\s\d]+|\d{{1,3}}|[{_PUNCTUATION}]+")


def estimate(text: str) -> int:
    """More than most tokenizers make of it, which is the safe side for fitting a prompt."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_SHORT_PIECES.findall(text)) + extra_bytes // 2


def at_least(text: str) -> int:
    """Fewer than tokenizers make of it, which is the safe side for saying that a server has not read it all."""
    return len(_LONG_PIECES.findall(text)) * 9 // 10
