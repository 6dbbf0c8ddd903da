"""Giving a variable or a text file its agent when something is pinned to it, and orphaning that when nothing is."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import replace

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.nodes import CSTNode
from remora.base.wording import printable
from remora.memory.anchors import Anchor
from remora.project import Project, worktree
from remora.reconcile import pinned_text, pinned_variables
from remora.reconcile.commit import orphan
from remora.registry import refs
from remora.registry.tables import agents, files, sources
from remora.registry.tables.agents import Agent
from remora.registry.tables.files import FileRecord
from remora.registry.tables.lookup import StoredLookup

_KEPT = 20
_SHORT = 12


def node_named(project: Project, db: sqlite3.Connection, ref: str) -> CSTNode | None:
    """The variable or the text file that a REF names."""
    path, names = fqns.split_typed(refs.without_line(ref))
    paths = refs.project_paths(project, path)
    if names is None:
        for each in paths:
            if node := pinned_text.read(project, each):
                if node.error:
                    raise RemoraError(printable(f"Nothing can be pinned to {each} ({node.error}). Name a text file."))
                return node
            if (project.root / each).is_file() and not languages.is_source(each):
                causes = "ignored, excluded, a link, unreadable or over 5 MiB"
                raise RemoraError(printable(f"Nothing can be pinned to {each}, which is {causes}."))
    paths += refs.ending_in(project, path, files.load(db, None)) if names else []
    variables = pinned_variables.stored(db, [fqns.last_name(ref)], lambda each: names is None or each in paths)
    found = [
        each
        for each in variables
        if any(fqns.ends_with(fqn, names or ref) for fqn in (each.fqn, fqns.without_ordinals(each.fqn)))
    ]
    found = [each for each in found if fqns.scope_of(each.fqn) == names] or found
    if len(found) > 1:
        listed = "".join(f"\n  {printable(each.fqn)}" for each in found[:_KEPT])
        raise RemoraError(f"'{printable(ref)}' matches {len(found):,} variables. Name one by its fqn:{listed}")
    return found[0] if found else None if names else _text_ending_in(project, path)


def _text_ending_in(project: Project, typed: str) -> CSTNode | None:
    """The one text file whose path is `typed` with folders before it."""
    paths = refs.ending_in(project, typed, worktree.list_files(project, None, pinned_text.AnyText()).files)
    found = [node for path in paths if (node := pinned_text.read(project, path)) and not node.error]
    if len(found) > 1:
        listed = "".join(f"\n  {printable(each.fqn)}" for each in found[:_KEPT])
        raise RemoraError(f"'{printable(typed)}' matches {len(found):,} files. Name one by its path:{listed}")
    return found[0] if found else None


def namesake(db: sqlite3.Connection, agent: Agent) -> CSTNode | None:
    """A variable that shares a definition's name, as `const User` and `type User` do."""
    if agent.node_type in ("file", "variable"):
        return None
    variables = pinned_variables.in_text(agent.file_path, sources.of_file(db, agent.file_path))
    return next((each for each in variables if fqns.without_ordinals(each.fqn) == agent.fqn), None)


def give_agent(db: sqlite3.Connection, node: CSTNode, agent_id: str | None = None) -> Agent:
    """Within the caller's transaction. An orphan that was at the node's place, or `agent_id`'s, comes back."""
    there = [agent for agent in agents.on_demand(db) if agent.fqn == node.fqn]
    if active := next((agent for agent in there if agent.status == "active"), None):
        return active
    agent_id = agent_id or (there[0].agent_id if there else StoredLookup(db).new_id(node.fqn))
    released = sources.own_copies(db, [agent_id])
    parent = agents.active_at(db, node.parent_fqn or "")
    agents.store(db, [agents.row_of(agent_id, parent.agent_id if parent else None, node)])
    sources.store_code(db, [(agent_id, node.signature, node.fingerprint)])
    if node.language == "text":
        released += [record.source_digest for record in files.load(db, [node.file_path]).values()]
        files.store(db, [FileRecord(node.file_path, "", "", 0, None, sources.put(db, node.source))])
    sources.release(db, released)
    return agents.with_ids(db, [agent_id])[0]


def release(db: sqlite3.Connection, unpinned: Collection[Agent]) -> None:
    """Within the caller's transaction. An orphan keeps its memory, in case something is pinned there again."""
    orphan(db, {agent.agent_id: sources.of_agent(db, agent.agent_id) for agent in unpinned})


def lookalikes(project: Project, db: sqlite3.Connection, agent: Agent) -> list[list[str]]:
    """The other code that could be mistaken for this, as `Anchor.lookalikes`."""
    if agent.language == "text":
        source = sources.of_file(db, agent.file_path)
        others = [node for _, node in pinned_text.alike(project, agent.fqn, agent.hash, source)]
    else:
        own = StoredLookup(db).by_id(agent.agent_id).as_node()
        near = pinned_variables.stored(db, pinned_variables.clues(own), lambda path: True)
        others = [each for each in near if each.fqn != own.fqn and pinned_variables.could_become(own, each)]
        others.sort(key=lambda each: (each.hash != own.hash, each.name != own.name))
    return [[node.hash[:_SHORT], node.fqn] for node in others[:_KEPT]]


def find(project: Project, db: sqlite3.Connection, anchor: Anchor, among: Collection[str] | None) -> CSTNode | None:
    """The noted variable or text file as it is now. A variable is looked for only `among` these files, if given."""
    if anchor.node_type == "variable":
        return _find_variable(db, anchor, among)
    # With its list of lookalikes full, a note cannot rule out all the other files.
    code_hash = anchor.hash if len(anchor.lookalikes) < _KEPT else ""
    node = pinned_text.find(project, db, anchor.fqn, code_hash, anchor.source, anchor.lookalikes)
    return node if node and not node.error and node.language == "text" else None


def _find_variable(db: sqlite3.Connection, anchor: Anchor, among: Collection[str] | None) -> CSTNode | None:
    path, name = anchor.file_path, fqns.last_name(anchor.fqn)
    own = pinned_variables.in_text(path, sources.of_file(db, path))
    if same := [each for each in own if fqns.without_ordinals(each.fqn) == fqns.without_ordinals(anchor.fqn)]:
        return same[0]
    # While its own file cannot be read, what is found elsewhere may be only a copy.
    if not anchor.hash or files.is_within(path, files.skipped(db)):
        return None
    parent = fqns.parent(anchor.fqn)
    old = CSTNode("variable", name, anchor.fqn, path, 1, 1, parent, anchor.hash, language=languages.of(path).name)
    old = replace(old, fingerprint=_noted_fingerprint(anchor))
    candidates: Sequence[CSTNode] = own
    # With its list of lookalikes full, a note cannot rule out all those in other files.
    if len(anchor.lookalikes) < _KEPT:
        elsewhere = pinned_variables.stored(
            db, pinned_variables.clues(old), lambda each: each != path and (among is None or each in among)
        )
        candidates = [*own, *elsewhere]
    return pinned_variables.successor(old, pinned_variables.not_among(candidates, anchor.lookalikes))


def _noted_fingerprint(anchor: Anchor) -> str:
    *owners, _ = fqns.names_of(anchor.fqn) or [""]
    reader = languages.of(anchor.file_path).reader
    text = reader.as_file(anchor.file_path, anchor.source, owners[-1] if owners else None)[0]
    noted = pinned_variables.in_text(anchor.file_path, text)
    return next((each.fingerprint for each in noted if each.hash == anchor.hash), "")
