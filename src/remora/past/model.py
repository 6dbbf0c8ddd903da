"""A commit's change to one file, and what is made of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Layer = Literal["definitions", "variables"]
"""Variables take a whole parse of each version, so they are read apart, and only when one is asked about."""

COSMETIC = ["cosmetic"]
CREATED = ["created"]
ON_DISK = "disk"
"""Stands for the object id of a file's content in the work tree."""


class Place(NamedTuple):
    """A definition in one version of one file. The file itself has the empty scope."""

    path: str
    blob: str
    scope: str


class Step(NamedTuple):
    """What became of a definition between a parent and its commit."""

    old: Place
    kinds: list[str]
    """In a settled merge, what the merge did itself, which is mostly nothing."""
    is_own: bool
    """Whether its own code changed, and not only what is nested in it."""
    outcome: int
    """A checksum of its new text."""


@dataclass(slots=True)
class Reading:
    """By scope. One that is in none of these has the same text in the same place as before."""

    steps: dict[str, Step] = field(default_factory=dict)
    gained: dict[str, str] = field(default_factory=dict)
    """Those with no predecessor, each with a digest of its code."""
    lost: dict[str, str] = field(default_factory=dict)
    heirs: dict[str, Place] = field(default_factory=dict)
    """Where those went that left their place."""
    unsure: list[str] = field(default_factory=list)
    """Those that a syntax error hid, in this version or the one before."""
    is_settled: bool = False
    """Whether the commit's other files, and a merge's other parents, have been taken into account."""
    arrivals: list[str] = field(default_factory=list)
    """What it had gained before it was settled."""

    def touches(self, scope: str) -> bool:
        return scope in self.steps or scope in self.gained


@dataclass(slots=True, eq=False)
class Change:
    """One file of one commit, against one parent. A merge has these only for files that differ from every parent."""

    path: str
    old: str
    new: str
    """Object ids. A side that lacks the file has none."""
    commit: str = ""
    parent: str = ""
    is_merge: bool = False
    rank: int = 0
    """The commit's place in HEAD's history. A commit's rank is above its parents'."""
    row: int = 0
    """In the cache, if it is there."""
    stored: str | None = None
    reading: Reading | None = None


class Message(NamedTuple):
    commit: str
    author: str
    email: str
    time: str
    subject: str
    body: str


class Missing(Exception):
    """The clone lacks an object, as a partial one does."""


class OutOfTime(Exception):
    """The answer needs reading for which its asker has no time."""
