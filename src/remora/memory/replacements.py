"""Guarded code that stays as it is, while something else takes its name. A guard lists what it has seen of that."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from remora.base import fqns
from remora.languages import rebindings
from remora.languages.rebindings import Rebinding
from remora.memory.anchors import Anchor
from remora.registry.tables import agents, note_store, sources
from remora.registry.tables.agents import Agent
from remora.registry.tables.note_store import Unexamined


class Successor(NamedTuple):
    fqn: str
    hash: str
    start_line: int
    source: str


def digests(db: sqlite3.Connection, agent: Agent) -> list[str]:
    """What a guard on this code would list now, as `Anchor.rebound`."""
    return sorted(each.digest for each in rebindings.find(sources.of_file(db, agent.file_path), [agent])[0])


def unconfirmed(found: Sequence[Rebinding], confirmed: Sequence[str] | None) -> list[Rebinding]:
    """A guard that has no list cannot tell what is new, and fails only on what leaves its code unused for sure."""
    if confirmed is None:
        return [each for each in found if each.is_outright]
    left, new = Counter(confirmed), []
    for each in found:
        left[each.digest] -= 1
        if left[each.digest] < 0:
            new.append(each)
    return new


def successor(db: sqlite3.Connection, noted_fqn: str, fqn: str) -> Successor | None:
    """The other code that has the noted place of code which is now at `fqn`. Users of the old name now get that."""
    if fqns.without_ordinals(noted_fqn) == fqns.without_ordinals(fqn):
        return None
    agent = agents.active_at(db, noted_fqn)
    if agent and agent.node_type != "variable":
        return Successor(agent.fqn, agent.hash, agent.start_line, sources.of_agent(db, agent.agent_id))
    path = fqns.path_of(noted_fqn)
    text = sources.of_file(db, path) if agents.active_at(db, path) else ""
    if binding := rebindings.in_place_of(text, noted_fqn, fqn):
        return Successor(noted_fqn, binding.digest, binding.line, text.split("\n")[binding.line - 1] + "\n")
    return None


def examine(db: sqlite3.Connection, guards: Sequence[Unexamined]) -> None:
    """Store what replaces these guards' code, reading each file once. The caller holds the transaction."""
    holders = {agent.agent_id: agent for agent in agents.with_ids(db, {guard.agent_id for guard in guards})}
    by_file: dict[str, list[Unexamined]] = {}
    for guard in guards:
        by_file.setdefault(holders[guard.agent_id].file_path, []).append(guard)
    for path, in_file in by_file.items():
        each_found = rebindings.find(sources.of_file(db, path), [holders[guard.agent_id] for guard in in_file])
        for guard, found in zip(in_file, each_found, strict=True):
            new = unconfirmed(found, Anchor(*json.loads(guard.anchor)).rebound)
            note_store.store_rebindings(db, guard, json.dumps([(each.line, each.digest) for each in new]))
