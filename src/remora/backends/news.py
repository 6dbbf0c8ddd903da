"""Choosing the entries that this clone must save. One that is merely behind, or on another branch, saves none."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from remora.backends.clone import Clone, Local
from remora.backends.entries import Entry, combined
from remora.base.clock import iso_time

_ABSENT_SECONDS = 30 * 86_400
"""After this long, code that git took away is taken to be gone, and not on another branch."""


def news(clone: Clone, entries: Sequence[Entry], pairs: Mapping[Local, Entry]) -> list[Entry]:
    """The entries to save. Every agent in `pairs` has its entry's id by now."""
    now = time.time()
    strangers: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_live and entry.agent_id not in clone.agents:
            strangers[entry.fqn].append(entry)
    changed = list(_removals(clone, entries, now))
    for agent in clone.active:
        if (stored := pairs.get(agent)) is None:
            changed.append(_entry(clone, agent, agent.created or iso_time(now), now))
            continue
        entry = _updated(clone, agent, stored, now)
        for rival in strangers.get(entry.fqn, ()) if entry.is_live and entry.fqn == agent.fqn else ():
            # Someone shared this code as new before the rename that led to it was shared.
            if rival.binding in entry.bindings or entry.binding in rival.bindings:
                elder, younger = sorted((entry, rival), key=lambda each: each.rank)
                aliases = (younger.agent_id, *younger.aliases)
                entry = combined(elder, replace(elder, past=younger.bindings, aliases=aliases))
        if entry is not stored and entry != stored:
            changed.append(entry)
    return changed


def _entry(clone: Clone, agent: Local, created: str, when: float) -> Entry:
    return Entry(
        fqn=agent.fqn,
        hash=agent.hash,
        status="failed" if agent.error else "applied",
        last_applied=iso_time(when),
        adapter="local",
        agent_id=agent.agent_id,
        error=agent.error or "",
        created=created,
        sketch=clone.sketch(agent),
        past=agent.past,
    )


def is_ahead(agent: Local, entry: Entry) -> bool:
    """Whether the agent's code here is a later version than its entry's."""
    # Only someone who had the entry's version, and left it by hand since, takes it back to an earlier one.
    if agent.is_by_hand and agent.changed_at > entry.seconds and entry.binding in agent.bindings:
        return agent.binding != entry.binding or not entry.is_live
    return agent.binding not in entry.bindings and not entry.has_left(agent.fqn)


def _updated(clone: Clone, agent: Local, entry: Entry, now: float) -> Entry:
    is_mended = entry.status == "failed" and agent.binding == entry.binding and not agent.error
    if is_ahead(agent, entry) or is_mended:
        mine = _entry(clone, agent, entry.created, _after(entry, now))
        return combined(entry, replace(mine, past=(entry.binding, *mine.past)))
    return entry if agent.binding in entry.bindings else combined(entry, replace(entry, past=(agent.binding,)))


def _removals(clone: Clone, entries: Sequence[Entry], now: float) -> Iterator[Entry]:
    for entry in entries:
        agent = clone.agents.get(entry.agent_id)
        if agent is None or agent.is_active or not entry.is_live or agent.changed_at <= entry.seconds:
            continue
        had_it = entry.binding in agent.bindings or entry.fqn in agent.kept_apart
        if had_it and (agent.is_by_hand or agent.changed_at < now - _ABSENT_SECONDS):
            yield replace(entry, status="orphaned", error="", last_applied=iso_time(_after(entry, now)))


def _after(entry: Entry, now: float) -> float:
    """A time later than the entry's, even if the clock of the teammate who wrote it is ahead."""
    return max(now, entry.seconds + 0.002)
