"""Which agents fit what a note knows of its code. One scan makes an index, and each search then has a bounded cost."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR
from remora.registry import database
from remora.registry.tables import lookup
from remora.registry.tables.lookup import Searchable

_Item = TypeVar("_Item")

_PER_CLUE = 24
_COMMON = 300
"""A word or a member that more agents have says too little to be worth counting."""


class Clues(NamedTuple):
    node_type: str
    """`file`, `class`, or `function`, which stands for methods too."""
    places: list[str]
    """Its fqn, and then those that it had before."""
    hash: str
    name: str
    path: str
    words: list[str]
    members: list[str]
    """The names and hashes of what was nested in it."""


class Indexes:
    """Indexes are made when they are first needed, and serve until another connection commits."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._version = db, 0
        self._made: dict[tuple[str, float | None], _Index] = {}

    def fitting(self, clues: Clues, since: float | None = None) -> set[str]:
        """The ids of those that fit any one clue best, among all active agents or those updated `since` a time."""
        if self._version != (version := database.data_version(self._db)):
            self._version, self._made = version, {}
        if (key := (clues.node_type, since)) not in self._made:
            self._made[key] = _Index(self._db, *key)
        return self._made[key].fitting(clues)


class _Index:
    """The agents of one type, by each thing that a clue can name."""

    def __init__(self, db: sqlite3.Connection, node_type: str, since: float | None) -> None:
        self._by_word: defaultdict[str, list[Searchable]] = defaultdict(list)
        self._by_key: defaultdict[tuple[str, ...], list[Searchable]] = defaultdict(list)
        self._parents: defaultdict[str, list[str]] = defaultdict(list)
        node_types = [node_type, "method"] if node_type == "function" else [node_type]
        for agent, fingerprint in lookup.searchable(db, node_types, since):
            for word in set(fingerprint.split(TOKEN_SEPARATOR)):
                self._by_word[word].append(agent)
            for key in _keys(agent.fqn, agent.hash, agent.name, agent.file_path):
                self._by_key[key].append(agent)
        for parent_id, *values in lookup.members(db, node_types, since):
            for value in values:
                self._parents[value].append(parent_id)

    def fitting(self, clues: Clues) -> set[str]:
        holders = (self._by_word.get(word, []) for word in clues.words)
        voted = [agent for agent, _ in Counter(chain.from_iterable(_rare(holders))).most_common()]
        keys = _keys(clues.places[0], clues.hash, clues.name, clues.path)
        _, same_name_and_code, same_file_and_code, same_code, same_tail, same_name, same_file = (
            self._by_key.get(key, []) for key in keys
        )
        rankings: list[Iterable[Searchable]] = [
            (agent for fqn in clues.places for agent in self._by_key.get(("place", fqn), [])),
            chain(same_name_and_code, same_file_and_code, same_code),
            chain(same_tail, (agent for agent in voted if agent.name == clues.name), same_name),
            chain((agent for agent in voted if agent.file_path == clues.path), same_file),
            voted,
        ]
        found = {agent.agent_id for ranking in rankings for agent in _best(ranking)}
        parents = Counter(chain.from_iterable(_rare(self._parents.get(value, []) for value in set(clues.members))))
        return found.union(sorted(parents, key=lambda each: (-parents[each], each))[:_PER_CLUE])


def _keys(fqn: str, code_hash: str, name: str, path: str) -> list[tuple[str, ...]]:
    return [
        ("place", fqn),
        ("name and code", name, code_hash),
        ("file and code", path, code_hash),
        ("code", code_hash),
        ("tail", fqns.movable_tail(fqn)),
        ("name", name),
        ("file", path),
    ]


def _best(ranking: Iterable[Searchable]) -> list[Searchable]:
    """A ranking is made of up to three lists, so an agent may come three times."""
    return list(dict.fromkeys(islice(ranking, 3 * _PER_CLUE)))[:_PER_CLUE]


def _rare(groups: Iterable[Sequence[_Item]]) -> Iterable[Sequence[_Item]]:
    return (group for group in groups if len(group) <= _COMMON)
