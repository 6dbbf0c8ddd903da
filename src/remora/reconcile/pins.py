"""The agents of variables and text files, which exist only while something is pinned to them.

They take no part in the matcher, so pinning changes no other agent's fate. A pass plans their steps here, after the
others'. `memory.pinning` makes them, and orphans them when their last note goes.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.identity import Known, Match
from remora.reconcile import pinned_variables
from remora.reconcile.scan import Scan
from remora.registry import plan
from remora.registry.plan import Step
from remora.registry.tables import agents, note_store, sources
from remora.registry.tables.agents import Agent
from remora.registry.tables.lookup import StoredLookup


def steps(db: sqlite3.Connection, scan: Scan, on_demand: Sequence[Agent], others: Sequence[Step]) -> list[Step]:
    """What this scan does to these agents, given the steps of all others."""
    lookup = StoredLookup(db)
    pinned = {agent.agent_id for agent in note_store.pinned_on_demand(db)}
    touched = [
        lookup.by_id(agent.agent_id)
        for agent in on_demand
        if agent.file_path in scan.nodes or agent.file_path in scan.gone
        if agent.status == "active" or agent.agent_id in pinned
    ]
    change = _Change(db, scan, others)
    found: dict[str, tuple[CSTNode, Known]] = {}
    taken = {agent.fqn for agent in on_demand if agent.status == "active"} - {agent.fqn for agent in touched}
    # Those that stayed come first, so that none of them loses its place to one that left.
    for place in (change.in_place, change.elsewhere):
        placed = {agent.agent_id for _, agent in found.values()}
        for agent in sorted(touched, key=lambda each: each.status):
            if agent.agent_id not in placed and (node := place(agent)) and node.fqn not in taken:
                taken.add(node.fqn)
                found[node.fqn] = (node, agent)

    old = [agent for agent in touched if agent.status == "active"]
    matches = {fqn: Match(agent, 1.0) for fqn, (_, agent) in found.items()}
    parents = agents.ids_at(db, {node.parent_fqn or "" for node, _ in found.values()})
    parents |= {step.node.fqn: step.action.agent_id for step in others if step.node}
    return plan.diff(old, [node for node, _ in found.values()], matches, lookup.new_id, parents)


class _Change:
    """The variables and text files of one scan, as they were and as they are."""

    def __init__(self, db: sqlite3.Connection, scan: Scan, others: Sequence[Step]) -> None:
        self._db, self._scan = db, scan
        self._moves = {step.old.fqn: step.node.fqn for step in others if step.old and step.node}
        self._now, self._before = cache(self._read_now), cache(self._read_before)

    def in_place(self, agent: Known) -> CSTNode | None:
        """Under the same name, in what its class or its file has become."""
        if agent.language == "text":
            file = self._scan.nodes.get(self._scan.moved_text.get(agent.file_path, agent.file_path))
            return file[0] if file and file[0].language == "text" else None
        own = fqns.parent(agent.fqn)
        # If new code took the parent's place and binds the name too, that is what its users get.
        for parent in (self._moved(own), own) if own in self._origins else (own, self._moved(own)):
            for node in self._now(fqns.path_of(parent)):
                if node.name == agent.name and fqns.parent(node.fqn) == parent:
                    return node
        return None

    def elsewhere(self, agent: Known) -> CSTNode | None:
        if agent.language == "text" or agent.status != "active":
            return None
        parent = self._moved(fqns.parent(agent.fqn))
        old = replace(agent.as_node(), parent_fqn=parent, file_path=fqns.path_of(parent))
        words = pinned_variables.clues(old)
        paths = [path for path, (file, *_) in self._scan.nodes.items() if any(word in file.source for word in words)]
        arrivals = [node for path in {old.file_path, *paths} for node in self._arrivals(path)]
        if found := pinned_variables.successor(old, arrivals):
            return found
        now = {node.fqn for node in self._now(old.file_path)}
        left = [each for each in self._before(agent.file_path) if self._moved_variable(each) not in now]
        return pinned_variables.replacement(old, left, arrivals) or self._earlier_copy(agent, old)

    def _earlier_copy(self, agent: Known, old: CSTNode) -> CSTNode | None:
        """Paste, then cut: the same name and value, where no note of it says that there was one before."""
        copies = pinned_variables.stored(self._db, [old.name], lambda path: path not in self._scanned)
        copies = (each for each in copies if (each.name, each.hash) == (old.name, old.hash))
        others = note_store.lookalikes_of(self._db, agent.agent_id)
        return pinned_variables.successor(old, pinned_variables.not_among(copies, others))

    def _arrivals(self, path: str) -> list[CSTNode]:
        before = {
            self._moved_variable(each) for old in {path, self._origins.get(path, path)} for each in self._before(old)
        }
        return [node for node in self._now(path) if node.fqn not in before]

    @cached_property
    def _scanned(self) -> set[str]:
        return self._scan.gone | self._scan.nodes.keys()

    @cached_property
    def _origins(self) -> Mapping[str, str]:
        return {new: old for old, new in self._moves.items()}

    def _moved(self, fqn: str) -> str:
        return self._moves.get(fqn, fqn)

    def _moved_variable(self, variable: CSTNode) -> str:
        return fqns.child(self._moved(fqns.parent(variable.fqn)), fqns.names_of(variable.fqn)[-1])

    def _read_now(self, path: str) -> list[CSTNode]:
        file = self._scan.nodes[path][0] if path in self._scan.nodes else None
        return languages.named(file.language).reader.variables(file) if file and file.source else []

    def _read_before(self, path: str) -> list[CSTNode]:
        return pinned_variables.in_text(path, sources.of_file(self._db, path))
