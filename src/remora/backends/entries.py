"""The entry that a backend holds for each agent, and how entries from different clones are merged. No I/O."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from remora.base.errors import RemoraError
from remora.folders.paths import validate_id

Binding = tuple[str, str]
"""An fqn, and the hash that the code had there."""

_PAST_KEPT = 32
_ALIASES_KEPT = 16
_ORPHANS_KEPT = 1000
_LONGEST_ID = 64
_SKETCH = re.compile(r"(?:[0-9a-f]{4}){0,64}")
_REQUIRED = ("fqn", "hash", "status", "last_applied", "adapter", "agent_id")


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    fqn: str
    hash: str
    status: str
    """applied, failed or orphaned."""
    last_applied: str
    adapter: str
    agent_id: str
    error: str = ""
    created: str = ""
    """When it was first shared. Two clones may give one id to different code, and this tells their entries apart."""
    sketch: str = ""
    """A few checksums of the code, by which an edited version is known."""
    past: tuple[Binding, ...] = ()
    """Its other bindings, the latest first."""
    aliases: tuple[str, ...] = ()
    """The ids of younger entries that turned out to be this one."""

    @property
    def binding(self) -> Binding:
        return self.fqn, self.hash

    @property
    def bindings(self) -> tuple[Binding, ...]:
        return self.binding, *self.past

    @property
    def is_live(self) -> bool:
        return self.status != "orphaned"

    @property
    def seconds(self) -> float:
        return datetime.fromisoformat(self.last_applied).timestamp()

    @property
    def rank(self) -> tuple[str, str]:
        """A sort key, oldest first. Of two entries for one agent the lower stays, whichever clone compares them."""
        return self.created, self.agent_id

    def has_left(self, fqn: str) -> bool:
        return fqn != self.fqn and any(fqn == name for name, _ in self.past)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key in self.__slots__ if (value := getattr(self, key)) or key in _REQUIRED}

    @classmethod
    def from_json(cls, data: object) -> "Entry":
        """Check and load an entry, which anyone on the team may have written. Raises ValueError with the reason."""
        if not isinstance(data, dict):
            raise ValueError("an entry is not an object")
        texts = {key: data.get(key) for key in _REQUIRED} | {k: data.get(k, "") for k in ("error", "created", "sketch")}
        past, aliases = data.get("past", []), data.get("aliases", [])
        if wrong := [key for key, value in texts.items() if not isinstance(value, str)]:
            raise ValueError(f"an entry has no text for {wrong[0]}")
        if not isinstance(past, list | tuple) or not all(_are_texts(each) and len(each) == 2 for each in past):
            raise ValueError("an entry's past is not a list of [fqn, hash]")
        if not _are_texts(aliases):
            raise ValueError("an entry's aliases are not a list of ids")
        fields: dict[str, Any] = texts | {"past": tuple(map(tuple, past)), "aliases": tuple(aliases)}
        return cls(**fields)

    def __post_init__(self) -> None:
        for agent_id in (self.agent_id, *self.aliases):
            if len(agent_id) > _LONGEST_ID or not (agent_id.isascii() and agent_id.isprintable()):
                raise ValueError(f"{agent_id!r:.80} cannot be an agent id")
            try:
                validate_id(agent_id)
            except RemoraError:
                raise ValueError(f"{agent_id!r} cannot be an agent id") from None
        if self.status not in ("applied", "failed", "orphaned"):
            raise ValueError(f"{self.status!r:.80} is not a status")
        if not _SKETCH.fullmatch(self.sketch) or not self.created.isascii():
            raise ValueError(f"the entry {self.agent_id} is damaged")
        try:
            is_time = 1970 < datetime.fromisoformat(self.last_applied).year < 9999
        except ValueError:
            is_time = False
        if not is_time:
            raise ValueError(f"{self.last_applied!r:.80} is not a time")


def _are_texts(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)


def encode(entry: Entry) -> str:
    return json.dumps(entry.to_json())


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.fqn, entry.agent_id))


def merge(stored: Iterable[Entry], incoming: Iterable[Entry]) -> list[Entry]:
    """All that a backend should hold after a save, in order.

    A new entry is turned away if its id, or its code, was taken since its sender looked. The sender then adopts the
    entry that came first.
    """
    held: dict[str, Entry] = {}
    # Git's merge of a file may leave two lines for one id.
    for entry in sorted(stored, key=lambda entry: (entry.rank, entry.last_applied)):
        _add(held, entry)
    new = []
    for entry in incoming:
        if entry.agent_id in held:
            _add(held, entry)
        else:
            new.append(entry)
    taken = {entry.binding for entry in held.values() if entry.is_live}
    for entry in new:
        if entry.binding not in taken:
            _add(held, replace(entry, past=_bounded(entry.binding, entry.past)))
    for entry in sorted((each for each in held.values() if each.aliases), key=lambda each: each.rank, reverse=True):
        for alias in entry.aliases:
            if alias in held and entry.rank < held[alias].rank:
                del held[alias]
    orphans = [entry for entry in held.values() if not entry.is_live]
    orphans.sort(key=lambda entry: (entry.seconds, entry.agent_id), reverse=True)
    for entry in orphans[max(_ORPHANS_KEPT, len(held) - len(orphans)) :]:
        del held[entry.agent_id]
    return in_order(held.values())


def _add(held: dict[str, Entry], entry: Entry) -> None:
    old = held.setdefault(entry.agent_id, entry)
    if old is not entry and old.created == entry.created:
        held[entry.agent_id] = combined(old, entry)


def combined(old: Entry, new: Entry) -> Entry:
    """Merge two versions of one agent's entry. One that knows nothing of the other's rename does not undo it."""
    if old.binding in new.bindings:
        is_ahead = new.seconds > old.seconds
    else:
        is_ahead = new.binding not in old.past and not old.has_left(new.fqn)
    first, second = (new, old) if is_ahead else (old, new)
    aliases = dict.fromkeys((*(each for each in new.aliases if each not in old.aliases), *old.aliases))
    return replace(
        first,
        last_applied=max(old, new, key=lambda entry: entry.seconds).last_applied if is_ahead else old.last_applied,
        past=_bounded(first.binding, (*(each for each in second.bindings if each not in first.past), *first.past)),
        aliases=tuple(aliases)[:_ALIASES_KEPT],
    )


def _bounded(now: Binding, past: Iterable[Binding]) -> tuple[Binding, ...]:
    """`past` without `now`, cut to the limit. Each name's latest hash goes last, so edits push no former name out."""
    others = [each for each in dict.fromkeys(past) if each != now]
    if len(others) <= _PAST_KEPT:
        return tuple(others)
    latest = dict(reversed(others))
    kept = set(sorted(others, key=lambda each: latest[each[0]] != each[1])[:_PAST_KEPT])
    return tuple(each for each in others if each in kept)
