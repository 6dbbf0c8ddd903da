"""Search over names, paths and notes. docs/search.md gives the rules."""

import sqlite3
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypedDict, final

from remora.base import fqns, words
from remora.base.errors import RemoraError
from remora.memory import notes
from remora.memory.notes import NoteJson
from remora.memory.search import exact, spelling
from remora.memory.search.ranking import Corpus, Ranked, Ranking, Tier
from remora.registry.tables import agents

MAX_QUERY = 1000
MAX_RESULTS = 1000
_SAFE_TO_CORRECT = 5
"""A shorter query that finds something is one letter away from too much else."""
_FILLERS = "a an and are as at be by for from in is it of on or src that the this to with"

Match = Literal["exact", "words", "near", "partial"]
"""The query spells its name or place; it has all the words; it has them but for a letter; it has some of them."""


@final
class Hit(TypedDict):
    """Code that was found by its name. A note that was found has these fields among its own."""

    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    match: Match


@final
class NoteHit(NoteJson):
    match: Match


@final
class CommitHit(TypedDict):
    """Code that was found by the message of a commit that changed it."""

    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    match: Match
    commit: str
    time: str
    subject: str
    excerpt: str
    """The line of the body that has a word which the subject lacks, if any."""


class Found(NamedTuple):
    """Each list has the best first."""

    first: list[Hit | NoteHit]
    last: list[Hit | NoteHit]
    """The near or partial matches that a commit message with all the words would beat."""
    is_too_common: bool
    """Most paths have all the words, so those did not count."""


def search(db: sqlite3.Connection, query: str, limit: int) -> Found:
    if len(query) > MAX_QUERY:
        raise RemoraError(f"The query is longer than the limit of {MAX_QUERY:,} characters. Give a few words.")
    query, limit = exact.trimmed(query), min(max(limit, 0), MAX_RESULTS)
    corpus = Corpus(db)
    ranking = Ranking(corpus, query, words.of_query(query), needs_all=True)
    sure = ranking.best(limit)
    is_settled = bool(sure) and (sure[0].tier is Tier.EXACT or len(query) < _SAFE_TO_CORRECT)
    near = [] if is_settled else _near(corpus, query, limit, has_code=any(not each.is_note for each in sure))
    means_a_place = any(each.tier is Tier.EXACT for each in near) and any(mark in query for mark in "./")
    if sure and near and (means_a_place or not any(map(ranking.is_plain_match, sure))):
        first, last = _hits(db, near, "near") + _hits(db, _without(sure, near)), []
    elif sure or near:
        first, last = _hits(db, sure), _hits(db, _without(near, sure), "near")
    else:
        some = _telling_words(query)
        partial = Ranking(corpus, query, some, needs_all=False).best(limit) if some else []
        first, last = [], _hits(db, partial, "partial")
    return Found(first[:limit], last, ranking.is_too_common)


def _without(found: list[Ranked], others: list[Ranked]) -> list[Ranked]:
    keys = {each.key for each in others}
    return [each for each in found if each.key not in keys]


def _near(corpus: Corpus, query: str, limit: int, *, has_code: bool) -> list[Ranked]:
    """Beside code that has the words as they were typed, only a name that a correction spells is worth showing."""
    found: dict[str, Ranked] = {}
    for meant in spelling.corrections(query, [*corpus.names, *corpus.folders]):
        for each in Ranking(corpus, meant, words.of_query(meant), needs_all=True).best(limit):
            if each.tier is Tier.EXACT or not has_code:
                found[each.key] = min(each, found.get(each.key, each))
    return sorted(found.values())[:limit]


def _telling_words(query: str) -> list[str]:
    """Those that are worth a match by themselves. None, if the query is just one word."""
    found = list(dict.fromkeys(_pieces(query)))[: words.MAX_WORDS]
    idle = {*_FILLERS.split(), *(suffix[1:] for suffix in fqns.SOURCE_SUFFIXES)}
    return [word for word in found if len(found) > 1 and word.lower() not in idle and not _is_a_letter(word)]


def _pieces(query: str) -> Iterator[str]:
    """Nothing tells where the words of a script without spaces end, so each two neighbours stand for one."""
    for word in words.of_query(query):
        is_run = words.is_unspaced(word) and len(word) > 2
        yield from (word[at : at + 2] for at in range(len(word) - 1)) if is_run else [word]


def _is_a_letter(word: str) -> bool:
    return len(word) == 1 and not words.is_unspaced(word)


def _hits(db: sqlite3.Connection, ranked: list[Ranked], match: Match | None = None) -> list[Hit | NoteHit]:
    matches: dict[str, Match] = {e.key: match or ("exact" if e.tier is Tier.EXACT else "words") for e in ranked}
    found: dict[str, Hit | NoteHit] = {
        note.note_id: NoteHit(**note.to_json(), match=matches[note.note_id])
        for note in notes.select(db, note_ids=[each.key for each in ranked if each.is_note])
    }
    for agent in agents.with_ids(db, [each.key for each in ranked if not each.is_note]):
        found[agent.agent_id] = Hit(
            kind=agent.node_type,
            agent_id=agent.agent_id,
            fqn=agent.fqn,
            file_path=agent.file_path,
            line=agent.start_line,
            match=matches[agent.agent_id],
        )
    return [found[key] for key in matches if key in found]
