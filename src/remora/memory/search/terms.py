"""How well a text has one word of a query."""

import re

from remora.base import words

WHOLE, FORM, START, STEM_START = 1.0, 0.9, 0.6, 0.3
"""The text has the word, another form of it, a word that starts with it, or one that starts with its stem."""


class Term:
    def __init__(self, word: str) -> None:
        self.word = word.casefold()
        self._stem = words.stem(self.word)
        self._is_unspaced = words.is_unspaced(word)
        # A stem's last letter may be one that its words lack: `copi` for copy, `hope` for hoping.
        self._root = words.shared_start(self.word, re.sub("(?<=..)([ie]|(?<=b)l)$", "", self._stem))
        parts = words.parts(word)
        self._parts = [Term(part) for part in dict.fromkeys(parts)] if len(parts) > 1 else []
        self.has_parts = bool(self._parts)
        roots = [part._root for part in self._parts if part._root in self._root] if self._parts else [self._root]
        self.needle = max(roots, key=len, default="")
        """Each text that has the term holds this, once it is folded."""

    def strength(self, tokens: list[str]) -> float:
        """0 if none of these folded words is it. A CamelCase term is also there if all its parts are."""
        whole = max(map(self._against, tokens), default=0.0)
        return max(whole, FORM * min(part.strength(tokens) for part in self._parts)) if self._parts else whole

    def covers(self, token: str) -> bool:
        """Whether this word of a name is the term, or one of its parts."""
        return self._against(token) >= START or any(part.covers(token) for part in self._parts)

    def _against(self, token: str) -> float:
        if token == self.word:
            return WHOLE
        if self._is_unspaced:
            return FORM if self.word in token else 0.0
        if not token.startswith(self._root):
            return 0.0
        if token.startswith(self.word):
            return FORM if token[len(self.word) :] in ("s", "es", "d", "ed", "ing") else START
        stem = words.stem(token)
        return FORM if stem == self._stem else STEM_START if stem.startswith(self._stem) else 0.0


def tokens_of(text: str) -> list[str]:
    """Its words, folded, and the parts of those in CamelCase."""
    found = []
    for word in words.split(text):
        found.append(folded := word.casefold())
        if folded != word and len(parts := words.parts(word)) > 1:
            found += parts
    return found
