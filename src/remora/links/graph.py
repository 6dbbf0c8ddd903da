"""Reading the links between agents."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator

from remora.identity import without_ordinals
from remora.registry.tables import agents
from remora.registry.tables.agents import Agent

_FIXTURES = {"setUp", "setUpClass", "setUpTestData", "asyncSetUp", "setup_method", "setup_class"}
_FIXTURES |= {"tearDown", "tearDownClass", "asyncTearDown", "teardown_method", "teardown_class"}
_AMONG = "IN (SELECT value FROM json_each(?))"


def of_agent(db: sqlite3.Connection, agent_id: str) -> dict[str, list[Agent]]:
    """An agent's `callers`, `callees`, `bases`, `subclasses`, `importers` and `tests`. An orphan has none."""
    agent = agents.get_agent(db, agent_id)
    fqns = [agent.fqn] if agent and agent.status == "active" else []
    inward = [(source, kinds) for _, source, kinds in incoming(db, fqns)]
    outward = [
        (target, sources[scope])
        for path, scope in map(split, fqns)
        for target, sources in _of_file(db, path)
        if scope in sources
    ]
    whole = list(fqns)
    if agent and fqns and agent.node_type in ("class", "file"):
        prefix = agent.fqn + ("::" if agent.node_type == "file" else ".")
        whole += [each.fqn for each in _in_file(db, agent.file_path) if each.fqn.startswith(prefix)]

    def having(found: list[tuple[str, str]], kind: str) -> list[Agent]:
        return _at(db, [fqn for fqn, kinds in found if kind in kinds])

    return {
        "callers": having(inward, "c"),
        "callees": having(outward, "c"),
        "bases": having(outward, "b"),
        "subclasses": having(inward, "b"),
        "importers": having(inward, "i"),
        "tests": [each for each in _at(db, _distances(db, whole).keys() - fqns) if is_test(each)],
    }


def reach(db: sqlite3.Connection, agent_ids: Iterable[str]) -> dict[str, int]:
    """Everything that depends on these agents, with its distance. They themselves are at 0."""
    start = agents.select(db, f"agent_id {_AMONG}", (json.dumps(list(agent_ids)),))
    distances = _distances(db, [agent.fqn for agent in start if agent.status == "active"])
    found = {agent_id: distances[fqn] for fqn, agent_id in ids_at(db, distances).items()}
    return found | {agent.agent_id: 0 for agent in start}


def pytest_id(test: Agent) -> str:
    path, separator, names = without_ordinals(test.fqn).rpartition("::")
    return path + separator + names.replace(".", "::") if separator else test.fqn


def is_test(agent: Agent) -> bool:
    """Whether pytest or unittest would collect it, going by their default names."""
    file = agent.file_path.rpartition("/")[2]
    if not agent.name.startswith("test") or not (file.startswith("test") or file.endswith("_test.py")):
        return False
    owners = split(agent.fqn)[1].split(".")[:-1]
    if agent.node_type == "method":
        return not any(owner.startswith("test") for owner in owners)
    return agent.node_type == "function" and not owners


def _distances(db: sqlite3.Connection, fqns: Collection[str]) -> dict[str, int]:
    """An importer is reached, but passes nothing on: its own importers do not run the code."""
    distances = dict.fromkeys(fqns, 0)
    followed, frontier, distance = set(fqns), set(fqns), 0
    while frontier:
        distance += 1
        found = [(source, kinds) for _, source, kinds in incoming(db, frontier)]
        found += [(fqn, "u") for each in frontier for fqn in _served_by(db, each)]
        for fqn, _ in found:
            distances.setdefault(fqn, distance)
        frontier = {fqn for fqn, kinds in found if kinds != "i"} - followed
        followed |= frontier
    return distances


def _served_by(db: sqlite3.Connection, fqn: str) -> list[str]:
    """The tests that a set-up or tear-down method runs for, in its own class."""
    owner, _, name = fqn.rpartition(".")
    if name not in _FIXTURES:
        return []
    query = "SELECT fqn FROM agents WHERE fqn >= ?1 || '.test' AND fqn < ?1 || '.tesu' AND +status = 'active'"
    return [each for (each,) in db.execute(query, (owner,)) if "." not in each[len(owner) + 1 :]]


def incoming(db: sqlite3.Connection, fqns: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The target, source and kinds of each link to these places."""
    query = f"SELECT target, path, sources FROM links JOIN link_files USING (file_id) WHERE target {_AMONG}"
    for target, path, sources in db.execute(query, (json.dumps(list(fqns)),)).fetchall():
        for scope, kinds in json.loads(sources).items():
            yield target, join(path, scope), kinds


def connections(db: sqlite3.Connection, path: str) -> dict[str, dict[str, str]]:
    """The outgoing links of each agent in a file, by its fqn, as {fqn: agent id}."""
    rows = db.execute(
        "SELECT target, agent_id, sources FROM link_files CROSS JOIN links USING (file_id) "
        "CROSS JOIN agents INDEXED BY agents_by_fqn ON fqn = target WHERE path = ? AND status = 'active' ORDER BY 1",
        (path,),
    )
    found: dict[str, dict[str, str]] = {}
    for target, agent_id, sources in rows:
        for scope in json.loads(sources):
            found.setdefault(scope, {})[target] = agent_id
    return {join(path, scope): targets for scope, targets in found.items()}


def ids_at(db: sqlite3.Connection, fqns: Iterable[str]) -> dict[str, str]:
    query = f"SELECT fqn, agent_id FROM agents WHERE fqn {_AMONG} AND status = 'active'"
    return dict(db.execute(query, (json.dumps(list(fqns)),)).fetchall())


def split(fqn: str) -> tuple[str, str]:
    """A path and a scope, which is empty for a file."""
    path, _, scope = fqn.rpartition(".py::")
    return (path + ".py", scope) if path and "/" not in scope else (fqn, "")


def join(path: str, scope: str) -> str:
    return f"{path}::{scope}" if scope else path


def _of_file(db: sqlite3.Connection, path: str) -> list[tuple[str, dict[str, str]]]:
    rows = db.execute("SELECT target, sources FROM link_files JOIN links USING (file_id) WHERE path = ?", (path,))
    return [(target, json.loads(sources)) for target, sources in rows]


def _at(db: sqlite3.Connection, fqns: Iterable[str]) -> list[Agent]:
    return agents.select(db, f"fqn {_AMONG} AND status = 'active'", (json.dumps(list(fqns)),))


def _in_file(db: sqlite3.Connection, path: str) -> list[Agent]:
    return agents.select(db, "file_path = ? AND status = 'active'", (path,))
