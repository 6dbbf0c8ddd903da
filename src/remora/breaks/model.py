"""What the judges of a noticed change are given, and what they answer."""

import json
import sqlite3
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.base.nodes import is_on_demand
from remora.languages.seam import Interface
from remora.registry.tables import agents, broken_call_store, link_store, sources
from remora.registry.tables.agents import Agent


class Sighting(NamedTuple):
    path: str
    line: int
    words: str
    """What is wrong, as a sentence that lacks its subject: the code at that line."""


@dataclass
class Verdict:
    sightings: list[Sighting] = field(default_factory=list)
    is_unsure: bool = False
    """Whether the name may have other uses, which cannot be told from those of its namesakes."""
    is_undone: bool = False
    """Whether the name is back in its place."""


class Surroundings:
    """What the registry says about the code around a mention."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._agents: dict[str, list[Agent]] = {}
        self._interfaces: dict[str, Interface] = {}
        self._named: dict[str, list[Agent]] = {"": []}

    def named(self, name: str) -> list[Agent]:
        if name not in self._named:
            self._named[name] = [each for each in agents.with_name(self.db, name) if each.status == "active"]
        return self._named[name]

    def enclosing(self, path: str, line: int) -> Agent | None:
        if path not in self._agents:
            found = agents.active_in(self.db, path)
            self._agents[path] = [each for each in found if not is_on_demand(each.node_type, each.language)]
        around = [each for each in self._agents[path] if each.start_line <= line <= each.end_line]
        return max(around, key=lambda each: (each.start_line, len(each.fqn)), default=None)

    def is_proven(self, path: str, name: str) -> bool:
        """Whether the file has a broken call of this name, which says all that a warning could."""
        return (path, name) in self._broken

    def links_to(self, user: Agent, name: str) -> list[str]:
        """The places of this name that the agent has a resolved link to."""
        path, scope = fqns.split(user.fqn)
        targets = link_store.outgoing(self.db, path)
        return [target for target, users in targets if scope in users and fqns.last_name(target) == name]

    def descendants(self, fqn: str) -> set[str]:
        found: set[str] = set()
        latest = {fqn}
        while latest:
            latest = {source for _, source, kinds in link_store.incoming(self.db, latest) if "b" in kinds} - found
            found |= latest
        return found - {fqn}

    def bases(self, fqn: str) -> set[str]:
        path, scope = fqns.split(fqn)
        return {target for target, users in link_store.outgoing(self.db, path) if "b" in users.get(scope, "")}

    def interface(self, path: str) -> Interface:
        if path not in self._interfaces:
            self._interfaces[path] = json.loads(link_store.interface(self.db, path) or "{}")
        return self._interfaces[path]

    def has_member(self, fqn: str, name: str) -> bool:
        path, scope = fqns.split(fqn)
        return languages.of(path).mentions.may_have(self.interface(path), scope, name)

    def has_outside_base(self, fqn: str) -> bool:
        """Whether the class may inherit from one that is not in the project."""
        language = languages.of(fqns.path_of(fqn))
        return not language.has_links or any(
            language.mentions.count_bases(sources.signature_of(self.db, each.agent_id)) > len(self.bases(each.fqn))
            for each in agents.active_among(self.db, {fqn, *self.ancestors(fqn)})
        )

    def ancestors(self, fqn: str) -> set[str]:
        found: set[str] = set()
        pending = [fqn]
        while pending:
            bases = self.bases(pending.pop())
            pending += bases - found
            found |= bases
        return found - {fqn}

    @cached_property
    def modules(self) -> list[list[str]]:
        """Every source file, as `languages.module_names`."""
        return [languages.module_names(path) for path in link_store.paths_below(self.db, "")]

    @cached_property
    def packages(self) -> set[str]:
        """The names that an import of the project's own code could start with: none from inside a package."""
        paths = set(link_store.paths_below(self.db, ""))
        found = set()
        for parts in self.modules:
            for depth, name in enumerate(parts, 1):
                found.add(name)
                if "/".join([*parts[:depth], "__init__.py"]) in paths:
                    break
        return found

    @cached_property
    def _broken(self) -> set[tuple[str, str]]:
        standing = broken_call_store.standing(self.db, in_baseline=False)
        return {(each.path, fqns.last_name(each.name)) for each in standing}
