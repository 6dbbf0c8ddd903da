"""A version for each Python agent, which changes whenever a test that ran it could end otherwise.

That is more than its hash: also its name, what its names are bound to, and which methods could override it. A file's
version is that of all that takes effect on import. Other code is named by agent id, so its move is no change here.
"""

import json
import sqlite3
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from pathlib import PurePosixPath

from remora import languages
from remora.base import fqns
from remora.base.nodes import is_on_demand
from remora.languages.seam import Outline
from remora.registry.tables import agents, files, link_store, recorded, sources
from remora.registry.tables.agents import Agent

_OUTLINE_FORMAT = "3:"


def digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


class CodeVersions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._skipped = db, files.skipped(db)
        self.files = {path: record for path, record in files.load(db, None).items() if _is_python(path)}
        self.agents = {
            each.agent_id: each
            for each in agents.list_agents(db, "active")
            if each.file_path in self.files and not is_on_demand(each.node_type, each.language)
        }
        self.by_file: dict[str, list[Agent]] = {}
        """Each file's own agent comes first."""
        for each in self.agents.values():
            self.by_file.setdefault(each.file_path, []).append(each)
        self.new_outlines: dict[str, str] = {}
        self._versions: dict[str, dict[str, str]] = {}
        self._outline, self._called = cache(self._read_outline), cache(self._all_called)
        self._header = cache(self._read_header)

    def of(self, agent_id: str) -> str:
        """Empty if the code is gone."""
        agent = self.agents.get(agent_id)
        return self._in_file(agent.file_path)[agent_id] if agent else ""

    def shape(self, agent_id: str) -> str:
        """Of a file: it changes whenever the file, or one that imports it, could have other tests or fail to import."""
        agent = self.agents.get(agent_id)
        return self._in_file(agent.file_path)["shape"] if agent else ""

    def is_current(self, path: str) -> bool:
        """Whether the file has agents, and they describe it as it stands."""
        return path in self.by_file and not files.is_within(path, self._skipped)

    @property
    def outline_keys(self) -> Iterable[str]:
        return (f"{_OUTLINE_FORMAT}{record.source_digest}" for record in self.files.values())

    def _in_file(self, path: str) -> dict[str, str]:
        if path not in self._versions:
            if self.is_current(path):
                self._versions[path] = self._judge(path, self._outline(path))
            else:
                keys = ["shape", *(each.agent_id for each in self.by_file[path])]
                self._versions[path] = dict.fromkeys(keys, digest(self.files[path].digest, self.files[path].stamp))
        return self._versions[path]

    def _read_outline(self, path: str) -> Outline:
        key = f"{_OUTLINE_FORMAT}{self.files[path].source_digest}"
        text = recorded.outline(self._db, key)
        if text is None:
            text = self.new_outlines[key] = json.dumps(languages.recording().outline(sources.of_file(self._db, path)))
        outline: Outline = json.loads(text)
        return outline

    def _judge(self, path: str, outline: Outline) -> dict[str, str]:
        targets: dict[str, list[str]] = {}
        names: dict[str, str] = {}
        modules: dict[str, str] = {}
        imported: set[str] = set()
        for target, users in link_store.outgoing(self._db, path):
            if not (agent := self.at.get(target)):
                continue
            for scope in users:
                targets.setdefault(scope, []).append(agent.agent_id)
            module = _module_name(agent.file_path)
            modules[module] = self.by_file[agent.file_path][0].agent_id
            if "i" in users.get("", ""):
                names[module if agent.node_type == "file" else agent.name] = agent.agent_id
                imported.add(agent.file_path)
        bound = {
            alias: names.get(name) or f"{modules.get(module.rpartition('.')[2], module)} {name}"
            for alias, (module, name) in outline["imports"].items()
        }
        scopes, versions = outline["scopes"], {"shape": digest(path, outline["shape"])}
        for agent in self.by_file[path]:
            scope = fqns.scope_of(agent.fqn)
            plain = scope if scope in scopes else fqns.scope_of(fqns.without_ordinals(agent.fqn))
            beside, used = scopes.get(plain, ("", []))
            parts: list[object] = [*filter(None, map(self._called, outline["spelled"].get(plain, ())))]
            if agent.node_type == "file":
                parts += [beside, sorted(bound[each] for each in used), outline["knows_its_place"] and path]
                parts += self._of_imports(path, bound, set(names.values()), imported)
            elif agent.node_type == "class":
                parts += [agent.hash, [bound[each] for each in used]]
            else:
                linked = sorted(targets.get(scope, ()))
                parts += [agent.hash, agent.fqn, beside, [bound[each] for each in used]]
                parts += [linked, self._namesakes.get(agent.name)]
                # A test may depend on a function's parameters without running it, as when it expects a TypeError.
                parts += map(self._header, linked if agent.name.startswith("test") else ())
            versions[agent.agent_id] = digest(parts)
        return versions

    def _of_imports(self, path: str, bound: dict[str, str], resolved: set[str], imported: set[str]) -> list[list[str]]:
        """What a file offers, its imports that may fail or bring another value, and those that have an effect."""
        outline = self._outline(path)
        own = {each.name: each.agent_id for each in self.by_file[path][1:]}
        acting = (each for each in imported if self.is_current(each) and self._outline(each)["acts_on_import"])
        return [
            sorted(bound.get(name) or own.get(name, name) for name in outline["exports"]),
            sorted(bound[alias] for alias in outline["outside"] if bound[alias].rstrip() not in resolved),
            sorted(self.by_file[each][0].agent_id for each in acting),
        ]

    def _read_header(self, agent_id: str) -> str | None:
        agent = self.agents[agent_id]
        headers = self._outline(agent.file_path)["headers"] if self.is_current(agent.file_path) else {}
        return headers.get(fqns.scope_of(agent.fqn))

    def _all_called(self, name: str) -> str:
        """A hash of the places and headers of all that has this name. Empty if nothing has."""
        found = self._by_name.get(name)
        return digest(sorted((each.fqn, self._header(each.agent_id)) for each in found)) if found else ""

    @cached_property
    def _by_name(self) -> dict[str, list[Agent]]:
        found: dict[str, list[Agent]] = {}
        for each in self.agents.values():
            found.setdefault(_module_name(each.file_path) if each.node_type == "file" else each.name, []).append(each)
        return found

    @cached_property
    def at(self) -> dict[str, Agent]:
        return {each.fqn: each for each in self.agents.values()}

    @cached_property
    def _namesakes(self) -> dict[str, str]:
        """For each name, which methods have it. Special methods and tests are covered by their files."""
        return {
            name: digest(ids)
            for name, found in self._by_name.items()
            if not name.startswith(("__", "test", "setUp", "tearDown"))
            if (ids := sorted(each.agent_id for each in found if each.node_type == "method"))
        }


def _is_python(path: str) -> bool:
    return languages.of(path) is languages.PYTHON and not path.endswith(".ipynb")


@lru_cache(4096)
def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
