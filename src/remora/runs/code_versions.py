"""A version for each Python agent, which changes whenever a test that ran it could end otherwise.

That is more than its hash: also its name, what its names are bound to, and which methods could override it. A file's
version is that of all that takes effect on import. Other code is named by agent id, so its move is no change here.
"""

import json
import sqlite3
from collections.abc import Iterable
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import PurePosixPath

from remora import languages
from remora.base import fqns
from remora.base.nodes import is_on_demand
from remora.languages.seam import Outline
from remora.registry.tables import agents, files, link_store, recorded, sources
from remora.registry.tables.agents import Agent

_OUTLINE_FORMAT = "1:"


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

    def _outline(self, path: str) -> Outline:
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
        for target, users in link_store.outgoing(self._db, path):
            if not (agent := self.at.get(target)):
                continue
            for scope in users:
                targets.setdefault(scope, []).append(agent.agent_id)
            module = _module_name(agent.file_path)
            modules[module] = self.by_file[agent.file_path][0].agent_id
            if "i" in users.get("", ""):
                names[module if agent.node_type == "file" else agent.name] = agent.agent_id
        bound = {
            alias: names.get(name) or f"{modules.get(module.rpartition('.')[2], module)} {name}"
            for alias, (module, name) in outline["imports"].items()
        }
        scopes, versions = outline["scopes"], {"shape": digest(path, outline["shape"])}
        for agent in self.by_file[path]:
            scope = fqns.scope_of(agent.fqn)
            beside, used = scopes.get(scope) or scopes.get(fqns.scope_of(fqns.without_ordinals(agent.fqn)), ("", []))
            if agent.node_type == "file":
                parts: object = (beside, sorted(bound[each] for each in used), outline["knows_its_place"] and path)
            elif agent.node_type == "class":
                parts = (agent.hash, [bound[each] for each in used])
            else:
                around = (beside, [bound[each] for each in used], sorted(targets.get(scope, ())))
                parts = (agent.hash, agent.fqn, around, self._namesakes.get(agent.name))
            versions[agent.agent_id] = digest(parts)
        return versions

    @cached_property
    def at(self) -> dict[str, Agent]:
        return {each.fqn: each for each in self.agents.values()}

    @cached_property
    def _namesakes(self) -> dict[str, str]:
        """For each name, which methods have it. Special methods and tests are covered by their files."""
        found: dict[str, list[str]] = {}
        for each in self.agents.values():
            if each.node_type == "method" and not each.name.startswith(("__", "test", "setUp", "tearDown")):
                found.setdefault(each.name, []).append(each.agent_id)
        return {name: digest(sorted(ids)) for name, ids in found.items()}


def _is_python(path: str) -> bool:
    return languages.of(path) is languages.PYTHON and not path.endswith(".ipynb")


@lru_cache(4096)
def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
