"""Reading the links between agents."""

import sqlite3
from collections.abc import Collection, Iterable

from remora import languages
from remora.base import fqns
from remora.links import possible
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent


def of_agent(db: sqlite3.Connection, agent_id: str) -> dict[str, list[Agent]]:
    """An agent's `callers`, `possible_callers`, `callees`, `bases`, `subclasses`, `importers` and `tests`.

    An orphan has none.
    """
    agent = agents.get_agent(db, agent_id)
    own = [agent] if agent and agent.status == "active" else []
    places = [each.fqn for each in own]
    inward = [(source, kinds) for _, source, kinds in link_store.incoming(db, places)]
    outward = [
        (target, sources[scope])
        for path, scope in map(fqns.split, places)
        for target, sources in link_store.outgoing(db, path)
        if scope in sources
    ]
    nested = [inner.fqn for each in own if each.node_type in ("class", "file") for inner in agents.nested_in(db, each)]
    reached = _distances(db, places + nested).keys() - places

    def having(found: list[tuple[str, str]], kind: str) -> list[Agent]:
        return agents.active_among(db, [fqn for fqn, kinds in found if kind in kinds])

    return {
        "callers": having(inward, "c"),
        "possible_callers": [caller for each in own for caller in possible.callers(db, each)],
        "callees": having(outward, "c"),
        "bases": having(outward, "b"),
        "subclasses": having(inward, "b"),
        "importers": having(inward, "i"),
        "tests": [each for each in agents.active_among(db, reached) if is_test(each)],
    }


def reach(db: sqlite3.Connection, agent_ids: Iterable[str]) -> dict[str, int]:
    """Everything that depends on these agents, with its distance. They themselves are at 0."""
    start = agents.with_ids(db, agent_ids)
    distances = _distances(db, [agent.fqn for agent in start if agent.status == "active"])
    found = {agent_id: distances[fqn] for fqn, agent_id in agents.ids_at(db, distances).items()}
    return found | {agent.agent_id: 0 for agent in start}


def is_test(agent: Agent) -> bool:
    return languages.of(agent.file_path).testing.is_test(agent)


def _distances(db: sqlite3.Connection, start: Collection[str]) -> dict[str, int]:
    """An importer is reached, but passes nothing on: its own importers do not run the code."""
    distances = dict.fromkeys(start, 0)
    followed, frontier, distance = set(start), set(start), 0
    while frontier:
        distance += 1
        found = [(source, kinds) for _, source, kinds in link_store.incoming(db, frontier)]
        found += [(fqn, "u") for each in frontier for fqn in _served_by(db, each)]
        for fqn, _ in found:
            distances.setdefault(fqn, distance)
        frontier = {fqn for fqn, kinds in found if kinds != "i"} - followed
        followed |= frontier
    return distances


def _served_by(db: sqlite3.Connection, fqn: str) -> list[str]:
    """The tests that a set-up or tear-down method runs for, in its own class."""
    path = fqns.path_of(fqn)
    if (start := languages.of(path).testing.served_prefix(fqn)) is None:
        return []
    return [each for each, _ in agents.hashes_below(db, path, start) if fqns.parent(each) == fqns.parent(fqn)]
