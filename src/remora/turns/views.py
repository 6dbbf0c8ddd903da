"""What a turn sees of the project: the snapshot that it starts with, and what it may read beyond that."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath, PureWindowsPath

from remora import languages
from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.base.nodes import SourceError
from remora.base.regular_files import SYMLINK, Unreadable, read_regular
from remora.base.wording import printable, shortened
from remora.folders import agentfs
from remora.links import gaps
from remora.memory import findings, notes
from remora.memory.findings import Finding
from remora.past import story
from remora.project import STATE_DIR_NAME, Project, git
from remora.registry import database, refs
from remora.registry.tables import agents, files, memories, sources
from remora.registry.tables.agents import Agent
from remora.runs.linked import ForTurns
from remora.turns.snapshot import AgentView, NoteView, Snapshot

_MAX_FILE_BYTES = 2**20
_MAX_PATH = 1024


@dataclass
class Glance:
    """The costly parts of an agent's view, each read only if it is asked for."""

    project: Project
    db: sqlite3.Connection
    agent: Agent
    found: Sequence[Finding]
    """From `findings.current`, which also brings the notes up to date."""

    @property
    def has_docstring(self) -> bool:
        agent = self.agent
        above = sources.of_file(self.db, agent.file_path).split("\n")[: agent.start_line - 1][-1:]
        return languages.named(agent.language).editor.has_docstring(self.source, agent.node_type, "".join(above))

    @property
    def source(self) -> str:
        return sources.of_agent(self.db, self.agent.agent_id)

    @property
    def has_tests(self) -> bool:
        return ForTurns(self.project, self.db).has_tests(self.agent)

    @property
    def notes(self) -> list[NoteView]:
        """They include the guards on whatever it is nested in."""
        agent_id = self.agent.agent_id
        pinned = notes.select(self.db, agent_ids=[agent_id]) + notes.guards_over(self.db, agent_id)
        return list(dict.fromkeys(NoteView(n.note_id, n.kind, n.text, n.stale, n.author) for n in pinned))

    @property
    def findings(self) -> list[str]:
        return [
            each.message for each in self.found if (each.kind, each.agent_id) == ("broken-call", self.agent.agent_id)
        ]


def view_of(
    project: Project,
    db: sqlite3.Connection,
    agent: Agent,
    found: Sequence[Finding] | None = None,
    links: ForTurns | None = None,
) -> AgentView:
    """Several views can share `found` and `links`, which are costly to read."""
    glance = Glance(project, db, agent, findings.current(project, db) if found is None else found)
    parent = agents.get_agent(db, agent.parent_id or "")
    in_file = agents.active_in(db, agent.file_path)
    linked = (links or ForTurns(project, db)).of_agent(agent)
    return AgentView(
        agent_id=agent.agent_id,
        fqn=agent.fqn,
        node_type=agent.node_type,
        name=agent.name,
        file_path=agent.file_path,
        start_line=agent.start_line,
        end_line=agent.end_line,
        hash=agent.hash,
        source=glance.source,
        parent=parent.fqn if parent else None,
        children=[each.fqn for each in in_file if each.parent_id == agent.agent_id],
        links=linked.fqns | {"not_followed": gaps.around(db, [agent])},
        test_ids=linked.test_ids,
        notes=glance.notes,
        findings=glance.findings,
        language=agent.language,
        has_docstring=glance.has_docstring,
        has_all_tests=linked.is_complete,
    )


def snapshot_of(
    project: Project,
    db: sqlite3.Connection,
    agent: Agent,
    events: Sequence[Event],
    old_source: str | None,
    found: Sequence[Finding] | None = None,
) -> Snapshot:
    chat = memories.recall(db, agent.agent_id)["chat_history"]
    store = agentfs.read_store(project.state_dir, agent.agent_id)
    return Snapshot(view_of(project, db, agent, found), list(events), old_source, chat, store)


@dataclass(frozen=True)
class LocalSurroundings:
    """The project on this machine. Each call opens a connection of its own, so any thread may make it."""

    project: Project

    def read_file(self, path: str) -> str:
        name = _from_root(path)
        if not (self._is_registered(name) or self._is_in_git(name)):
            raise _refusal(path, "it is not a tracked file of this project. Give a path from the project's root")
        place = self.project.root / name
        try:
            # A tracked file's folder may since have been replaced by a link.
            if os.path.normcase(os.path.realpath(place)) != os.path.normcase(place):
                raise Unreadable(SYMLINK)
            data = read_regular(place, _MAX_FILE_BYTES, follow=False)[0]
        except FileNotFoundError:
            raise _refusal(path, "it has been deleted") from None
        except Unreadable as error:
            raise _refusal(path, error.reason) from None
        if b"\0" in data:
            raise _refusal(path, "it is not text")
        if languages.is_source(name):
            with suppress(SourceError):
                return languages.of(name).reader.decode(name, data)
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def look_up(self, ref: str) -> AgentView:
        with self._registry() as db:
            agent = refs.resolve(db, self.project, ref)
            if agent.status != "active":
                raise RemoraError(f"The code of {printable(agent.fqn)} has been removed. Name code that exists.")
            return view_of(self.project, db, agent)

    def with_reasons(self, snapshot: Snapshot) -> Snapshot:
        with self._registry() as db:
            agent = agents.get_agent(db, snapshot.agent.agent_id)
            return replace(snapshot, reasons=story.reasons(self.project, db, agent) if agent else [])

    @contextmanager
    def _registry(self) -> Iterator[sqlite3.Connection]:
        with database.explained(self.project.registry_path), closing(database.open_registry(self.project)) as db:
            yield db

    def _is_registered(self, name: str) -> bool:
        with self._registry() as db:
            return files.has_parsed(db, name)

    def _is_in_git(self, name: str) -> bool:
        """A file that was committed by mistake and is ignored now, as happens to `.env`, does not count."""

        def is_listed(*options: str) -> bool:
            listed = git.run(self.project.root, "ls-files", "-z", "--cached", *options, "--", f":(literal){name}")
            return os.fsencode(name) in listed.split(b"\0")

        return bool(git.git_dir(self.project.root)) and is_listed() and not is_listed("--ignored", "--exclude-standard")


def _from_root(path: str) -> str:
    parts = PurePosixPath(path.replace(os.sep, "/")).parts
    if not parts or len(path) > _MAX_PATH or "\0" in path or shortened(path, _MAX_PATH) != path:
        raise _refusal(path, "that is not the path of a file")
    if PureWindowsPath(path).anchor or ".." in parts:
        raise _refusal(path, "it may lie outside the project. Give a path from the project's root, without `..`")
    if any(part.lower() in (".git", STATE_DIR_NAME) for part in parts):
        raise _refusal(path, "the files of git and of Remora are private")
    return "/".join(parts)


def _refusal(path: str, reason: str) -> RemoraError:
    return RemoraError(f"Cannot read '{printable(shortened(path, 200))}': {reason}.")
