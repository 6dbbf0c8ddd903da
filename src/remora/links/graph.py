"""Reading the links between agents."""

import sqlite3
from collections.abc import Collection, Iterable

from remora import languages
from remora.base import fqns
from remora.languages.seam import Suite
from remora.links import possible
from remora.links.suite import open_suite
from remora.registry.tables import agents, link_store, sources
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
        (target, kinds[scope])
        for path, scope in map(fqns.split, places)
        for target, kinds in link_store.outgoing(db, path)
        if scope in kinds
    ]
    nested = [inner.fqn for each in own if each.node_type in ("class", "file") for inner in agents.nested_in(db, each)]
    suite = open_suite(db)
    reached = _distances(db, suite, places + nested).keys() - places

    def having(found: list[tuple[str, str]], kind: str) -> list[Agent]:
        return agents.active_among(db, [fqn for fqn, kinds in found if kind in kinds])

    return {
        "callers": having(inward, "c"),
        "possible_callers": [caller for each in own for caller in possible.callers(db, each)],
        "callees": having(outward, "c"),
        "bases": having(outward, "b"),
        "subclasses": having(inward, "b"),
        "importers": having(inward, "i"),
        "tests": [each for each in agents.active_among(db, reached) if suite.is_test(each)],
    }


def callers(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    links = link_store.incoming(db, [agent.fqn] if agent.status == "active" else [])
    return agents.active_among(db, [source for _, source, kinds in links if "c" in kinds])


def reach(db: sqlite3.Connection, agent_ids: Iterable[str], other: sqlite3.Connection | None = None) -> dict[str, int]:
    """Everything that depends on these agents, with its distance. They themselves are at 0.

    Given the registry on the `other` side of a change, only those variables of a changed file count that differ there.
    """
    start = agents.with_ids(db, agent_ids)
    distances = _distances(db, open_suite(db), [agent.fqn for agent in start if agent.status == "active"], other)
    found = {agent_id: distances[fqn] for fqn, agent_id in agents.ids_at(db, distances).items()}
    return found | {agent.agent_id: 0 for agent in start}


def is_test(agent: Agent) -> bool:
    return languages.of(agent.file_path).testing.is_test(agent)


def tests_among(db: sqlite3.Connection, found: Iterable[Agent]) -> list[Agent]:
    """Unlike `is_test`, it goes by the runner's settings, and knows a fixture or a mixin when it sees one."""
    return list(filter(open_suite(db).is_test, found))


def _distances(
    db: sqlite3.Connection, suite: Suite, start: Collection[str], other: sqlite3.Connection | None = None
) -> dict[str, int]:
    """An importer is reached, but passes nothing on: its own importers do not run the code.

    Module-level variables are among the places, though few have an agent.
    """
    distances = dict.fromkeys(start, 0)
    for path in filter(fqns.is_file, start):
        distances |= dict.fromkeys(suite.variables(path, sources.of_file(other, path) if other else None), 0)
    followed, frontier, distance = set(distances), set(distances), 0
    while frontier:
        distance += 1
        links = list(link_store.incoming(db, frontier))
        uses = [(target, source) for target, source, kinds in links if kinds != "i"]
        users = suite.users(frontier, [(target, source) for target, source in uses if fqns.is_file(source)])
        for fqn in users.union(source for _, source, _ in links):
            distances.setdefault(fqn, distance)
        frontier = users.union(source for _, source in uses) - followed
        followed |= frontier
    return distances
