"""The code and the notes that have a query's words, the best first."""

import heapq
import math
import posixpath
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import chain
from typing import NamedTuple

from remora.base import fqns, words
from remora.links.tests import is_test_code
from remora.memory.search.exact import Spelled
from remora.memory.search.terms import FORM, WHOLE, Term, tokens_of
from remora.registry import searching

_FEW_FILES = 3
_IN_NAME, _IN_SCOPE = 4, 2
"""What a word counts for there, against 1 in the path."""

_Strengths = tuple[float, ...]
"""One for each term."""
_Scores = tuple[float, float]
"""The weight of the words that something has, and how well it has them."""


class Tier(IntEnum):
    EXACT = auto()
    WHOLE_NAME = auto()
    """The query has every word of the name."""
    NOTE = auto()
    NAME = auto()
    TEST_NAME = auto()
    PLACE = auto()
    """The words are only in what encloses it."""
    TEST_PLACE = auto()


class Ranked(NamedTuple):
    order: tuple[float, ...]
    fqn: str
    tier: Tier
    is_note: bool
    key: str
    """The id of the agent or the note."""


class Corpus:
    """What one search reads of the registry, each part once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.names = {name: words.fold(name) for name in searching.names(db)}
        """Each with its folded form."""
        self.notes = searching.notes(db)
        by_folder = Counter(path.rpartition("/")[0] for path in searching.paths(db))
        self.most_files = max(by_folder.total() // 2 + 1, _FEW_FILES)
        self.folders: Counter[str] = Counter()
        """How many files lie below the folders of each name."""
        for folder, count in by_folder.items():
            for name in dict.fromkeys(folder.split("/")):
                self.folders[name] += count


class Ranking:
    def __init__(self, corpus: Corpus, query: str, wanted: Sequence[str], *, needs_all: bool) -> None:
        self._corpus, self._query, self._needs_all = corpus, words.fold(query), needs_all
        self._spelled = Spelled(query if needs_all else "")
        self._terms = [Term(word) for word in wanted]
        self._nothing = (0.0,) * len(wanted)
        self._known: dict[str, _Strengths] = {}
        self._in_paths: dict[str, tuple[_Strengths, str]] = {}
        self._weighed: dict[object, _Scores | None] = {}
        self._is_covered: dict[str, bool] = {}
        self._is_test: dict[str, bool] = {}
        self._in_names: dict[str, _Strengths] = {}
        for term in self._terms:
            names = [name for name, folded in corpus.names.items() if term.needle in folded]
            self._in_names |= {name: found for name in names if any(found := self._strengths(_bare(name)))}
        # A rare word says more than a common one.
        counts = [sum(bool(found[at]) for found in self._in_names.values()) for at in range(len(wanted))]
        self._weights = [1 / math.log(8 + count) for count in counts]
        self._is_common = [
            sum(count for name, count in corpus.folders.items() if self._strengths(name)[at]) >= corpus.most_files
            for at in range(len(wanted))
        ]

    @property
    def is_too_common(self) -> bool:
        """Whether most paths have all of its words."""
        return bool(self._terms) and all(self._is_common)

    def best(self, limit: int) -> list[Ranked]:
        found = heapq.nsmallest(limit, chain(self._by_name(), self._notes()))
        if self._terms and sum(each.tier < Tier.PLACE for each in found) < limit:
            exact = {each.key for each in found if each.tier is Tier.EXACT}
            found = heapq.nsmallest(limit, chain(found, (each for each in self._by_place() if each.key not in exact)))
        return found

    def is_plain_match(self, found: Ranked) -> bool:
        """Whether it has the words in full, or the query as it was typed. A slip seldom gives such a match."""
        return found.is_note or self._query in words.fold(found.fqn) or min(self._strengths(found.fqn)) >= FORM

    def _by_name(self) -> Iterator[Ranked]:
        spelled = {name for name, folded in self._corpus.names.items() if self._spelled.may_name(folded)}
        needles = [term.needle for term in self._terms] if self._needs_all else []
        for key, fqn, path, name in searching.named(self._corpus.db, spelled | self._in_names.keys(), needles):
            if name in spelled and (closeness := self._spelled.closeness(fqn, path)):
                looseness, differs = closeness
                depth = len(fqns.names_of(fqn))
                order = (-1, looseness > 0, self._in_test(fqn, path), differs, looseness, depth, path.count("/"))
                yield Ranked(order, fqn, Tier.EXACT, False, key)
            elif (own := self._in_names.get(name)) and (scores := self._scores(own, fqn, path)):
                tier = Tier.TEST_NAME if self._in_test(fqn, path) else self._tier_of(name)
                yield Ranked(_order(tier, scores, len(name), len(fqn)), fqn, tier, False, key)

    def _by_place(self) -> Iterator[Ranked]:
        needles = [term.needle for term in self._terms]
        for key, fqn, path, name in searching.holding(self._corpus.db, needles, needs_all=self._needs_all):
            if name not in self._in_names and (scores := self._scores(self._nothing, fqn, path)):
                tier = Tier.TEST_PLACE if self._in_test(fqn, path) else Tier.PLACE
                yield Ranked(_order(tier, scores, len(fqns.names_of(fqn)), len(fqn)), fqn, tier, False, key)

    def _notes(self) -> Iterator[Ranked]:
        for key, fqn, text in self._corpus.notes if self._terms else ():
            path = fqns.path_of(fqn)
            own = self._strengths(text)
            if scores := self._scores(own, fqn, path):
                name = fqns.last_name(fqn) if fqn != path else _bare(posixpath.basename(path))
                tier = Tier.NOTE if any(own) or any(self._strengths(name)) else Tier.PLACE
                yield Ranked(_order(tier, scores, 0, len(text)), fqn, tier, True, key)

    def _scores(self, own: _Strengths, fqn: str, path: str) -> _Scores | None:
        """None if it does not match."""
        if path not in self._in_paths:
            bare = _bare(path)
            # Folders repeat, so each is judged once. But the parts of `JSONTag` may lie apart, as in `json/tag.py`.
            pieces = [bare] if any(term.has_parts for term in self._terms) else bare.split("/")
            in_path = tuple(map(max, self._nothing, *map(self._strengths, pieces)))
            self._in_paths[path] = in_path, path[len(bare) + 1 :].lower()
        key = (own, self._strengths(fqns.suffix(path, fqn)), *self._in_paths[path])
        if key not in self._weighed:
            self._weighed[key] = self._weigh(*key)
        return self._weighed[key]

    def _weigh(self, own: _Strengths, in_scope: _Strengths, in_path: _Strengths, extension: str) -> _Scores | None:
        weight = score = 0.0
        is_telling = False
        for at, term in enumerate(self._terms):
            inside = max(own[at] * _IN_NAME, in_scope[at] * _IN_SCOPE)
            if strength := max(inside, in_path[at], WHOLE if term.word == extension else 0):
                is_telling = is_telling or bool(inside or (in_path[at] and not self._is_common[at]))
                weight += self._weights[at]
                score += strength
            elif self._needs_all:
                return None
        return (weight, score) if is_telling else None

    def _strengths(self, text: str) -> _Strengths:
        if (found := self._known.get(text)) is None:
            folded, found = words.fold(text), self._nothing
            if any(present := [term.needle in folded for term in self._terms]):
                tokens = tokens_of(text)
                found = tuple(each and term.strength(tokens) for term, each in zip(self._terms, present, strict=True))
            self._known[text] = found
        return found

    def _tier_of(self, name: str) -> Tier:
        if name not in self._is_covered:
            self._is_covered[name] = all(
                any(term.word == word.casefold() for term in self._terms)
                or all(any(term.covers(part) for term in self._terms) for part in words.parts(word))
                for word in words.split(_bare(name))
            )
        return Tier.WHOLE_NAME if self._is_covered[name] else Tier.NAME

    def _in_test(self, fqn: str, path: str) -> bool:
        place = fqn if path.endswith(".rs") else path  # Rust keeps tests in a module of the same file.
        if place not in self._is_test:
            self._is_test[place] = is_test_code(place)
        return self._is_test[place]


def _order(tier: Tier, scores: _Scores, *ties: int) -> tuple[float, ...]:
    weight, score = scores
    return tier >= Tier.PLACE, -weight, tier, -score, *ties


def _bare(name: str) -> str:
    """A file's name or path without its extension. Any other name stays as it is."""
    return posixpath.splitext(name)[0] if "." in name else name
