"""Possible callers: the agents that call an agent's name where the linker could not tell what is meant."""

import sqlite3
from collections.abc import Iterable, Sequence

from remora import languages
from remora.base import fqns
from remora.registry.tables import agents, link_store
from remora.registry.tables.agents import Agent

_CONSTRUCTORS = {"python": ("__init__", "__new__", "__post_init__"), "typescript": ("constructor",)}
"""By family. Java's have their class's name already."""


def callers(db: sqlite3.Connection, agent: Agent) -> list[Agent]:
    return agents.active_among(db, callers_of_each(db, [agent]).get(agent.agent_id, ()))


def callers_of_each(db: sqlite3.Connection, called: Iterable[Agent]) -> dict[str, list[str]]:
    """The fqns of the possible callers of each agent that has any, by its id. An orphan goes by its last name."""
    keys = {agent.agent_id: called_as(agent) for agent in called if agent.node_type != "file"}
    found = _by_name(db, set(keys.values()))
    return {agent_id: found[key] for agent_id, key in keys.items() if key in found}


def callers_of_any(db: sqlite3.Connection, called: Iterable[Agent]) -> list[str]:
    """The fqns of all their possible callers together. An agent may be given under its old name and its new one."""
    found = _by_name(db, {called_as(agent) for agent in called if agent.node_type != "file"})
    return sorted({fqn for places in found.values() for fqn in places})


def cut_short(db: sqlite3.Connection) -> list[str]:
    """The files that used up their linker's budget of work, so that some of their uses are unresolved."""
    return link_store.cut_short(db)


def is_constructor(agent: Agent) -> bool:
    return agent.node_type == "method" and agent.name in _CONSTRUCTORS.get(languages.named(agent.language).family, ())


def only_went_along(old: Agent, now: Agent) -> bool:
    """Whether it merely moved with its class or its function, or is a method that now stands in another file."""
    is_same = (old.name, old.hash, old.status) == (now.name, now.hash, now.status)
    has_same_owner = old.parent_id == now.parent_id or fqns.scope_of(old.fqn) == fqns.scope_of(now.fqn)
    return is_same and has_same_owner and len(fqns.names_of(now.fqn)) > 1


def without_local(db: sqlite3.Connection, called: Sequence[Agent]) -> list[Agent]:
    """Less the functions within functions, whose names mean nothing outside."""
    parents = agents.with_ids(db, {agent.parent_id or "" for agent in called})
    functions = {each.agent_id for each in parents if each.node_type in ("function", "method")}
    return [agent for agent in called if agent.node_type != "function" or agent.parent_id not in functions]


def spellings(fqn: str) -> list[str]:
    """The names by which a message may speak of a call of it."""
    name = fqns.last_name(fqn)
    is_called_as_class = name in _CONSTRUCTORS.get(languages.of(fqns.path_of(fqn)).family, ())
    return [name, fqns.last_name(fqns.parent(fqn))] if is_called_as_class else [name]


def called_as(agent: Agent) -> tuple[str, str]:
    """The family of languages that can call it, and the name that a call spells."""
    name = fqns.last_name(fqns.parent(agent.fqn)) if is_constructor(agent) else agent.name
    return languages.named(agent.language).family, name


def _by_name(db: sqlite3.Connection, wanted: set[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    found: dict[tuple[str, str], list[str]] = {}
    for name, path, scope in link_store.unresolved(db, {name for _, name in wanted if name}):
        if (key := (languages.of(path).family, name)) in wanted:
            found.setdefault(key, []).append(fqns.join(path, scope))
    return {key: sorted(places) for key, places in found.items()}
