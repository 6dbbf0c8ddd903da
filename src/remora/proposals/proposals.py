"""Rewrites that wait for the user's word.

A proposal holds its agent's source before and after, and no position. Each use finds the agent where it is now.
"""

import logging
import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import pairwise

from remora import languages
from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.nodes import CSTNode
from remora.base.sqlite import transaction
from remora.folders import agentfs
from remora.project import Project, worktree
from remora.proposals import patches, rewrites
from remora.proposals.rewrites import Rewrite, Seen
from remora.reconcile import provision, writes
from remora.reconcile.reconciler import reconcile
from remora.registry.tables import agents, files, memories, proposal_store, sources
from remora.registry.tables.proposal_store import OPEN, Draft, Proposal


class Outdated(RemoraError):
    def __init__(self, proposal: Proposal, what: str) -> None:
        super().__init__(
            f"Proposal {proposal.proposal_id} is outdated: {proposal.fqn} {what} since it was made. "
            "Nothing was changed. Ask the agent again, or reject the proposal."
        )
        self.proposal_id = proposal.proposal_id


@dataclass
class Staged:
    """One file, as it is and as proposals would have it."""

    old: bytes
    status: os.stat_result
    nodes: list[CSTNode]
    edits: list[tuple[patches.Edit, str]] = field(default_factory=list)
    new: bytes = b""


def create(
    project: Project,
    db: sqlite3.Connection,
    agent: Seen,
    rewrite: Rewrite,
    *,
    turn_id: str,
    depth: int,
    task_id: str | None = None,
) -> str:
    """Within the caller's transaction. A turn that has made its proposal already gets the same id again."""
    if made := proposal_store.made_by(db, turn_id):
        return made
    source = rewrites.check(agent, rewrite["source"])
    owner = agents.get_agent(db, agent.agent_id)
    if owner is None:
        raise RemoraError(f"The agent of {agent.fqn} has been removed, so it cannot propose anything.")
    reason = rewrite["reason"].encode(errors="backslashreplace").decode()
    # This diff stands only if the code has changed during the turn, when there is no file to make one against.
    diff = patches.diff(agent.file_path, agent.source, source)
    draft = Draft(owner.agent_id, turn_id, task_id, depth, reason, agent.name, agent.source, source, diff)
    proposal_id = proposal_store.add(db, draft)
    review(project, db, [owner.agent_id])
    return proposal_id


def find(db: sqlite3.Connection, prefix: str) -> Proposal:
    found = proposal_store.starting_with(db, prefix) if prefix else []
    if len(found) > 1:
        ids = ", ".join(each.proposal_id for each in found[:5])
        raise RemoraError(f"More than one proposal starts with '{prefix}' ({ids}). Give more of the id.")
    if not found:
        raise RemoraError(f"There is no proposal '{prefix}'. `remora proposals` lists them.")
    return found[0]


def open_set(db: sqlite3.Connection, proposal: Proposal) -> list[Proposal]:
    """The proposal with the rest of its task's, if it has a task."""
    _require_open(proposal)
    return (
        [each for each in proposal_store.select(db, task_id=proposal.task_id) if each.status in OPEN]
        if proposal.task_id
        else [proposal]
    )


def stage(project: Project, db: sqlite3.Connection, proposals: Iterable[Proposal]) -> dict[str, Staged]:
    """The files that these proposals would change. Nothing is written."""
    staged: dict[str, Staged] = {}
    for proposal in proposals:
        agent = agents.get_agent(db, proposal.agent_id)
        if agent is None:
            raise Outdated(proposal, "has been removed")
        if agent.file_path not in staged:
            staged[agent.file_path] = _read(project, proposal, agent.file_path)
        file = staged[agent.file_path]
        node = next((node for node in file.nodes if node.fqn == agent.fqn), None)
        if node is None or agent.status != "active":
            raise Outdated(proposal, "has been removed")
        now = sources.cut(file.nodes[0].source.split("\n"), node.start_line, node.end_line)
        editor = languages.named(agent.language).editor
        source = editor.carry_over(proposal.base, proposal.source, proposal.name, now, node.name, node.node_type)
        if source is None:
            raise Outdated(proposal, "has changed")
        file.edits.append((patches.Edit(node.start_line, node.end_line, source), agent.fqn))
    for path, file in staged.items():
        for (first, one), (second, other) in pairwise(sorted(file.edits)):
            if second.start_line <= first.end_line:
                raise RemoraError(
                    f"The proposals for {one} and {other} overlap, so they cannot be applied together. "
                    "Reject them, and have one agent make both changes."
                )
        file.new = patches.splice(path, file.old, [edit for edit, _ in file.edits])
    return staged


def review(project: Project, db: sqlite3.Connection, agent_ids: Iterable[str]) -> None:
    """Bring the status and diff of these agents' open proposals, and their workspaces, in step with the files."""
    for agent_id in set(agent_ids):
        copies = {}
        for proposal in proposal_store.open_of(db, agent_id):
            status, diff, encoding = "pending", proposal.diff, proposal.encoding
            try:
                ((path, file),) = stage(project, db, [proposal]).items()
            except Outdated:
                status = "accepted" if _is_applied(db, proposal) else "outdated"
            except RemoraError:  # Its file is broken or cannot hold it, which `accept` will say.
                continue
            else:
                encoding = patches.text_encoding(path, file.old)
                diff = patches.diff(path, file.old.decode(encoding), file.new.decode(encoding))
                copies[path] = agentfs.Copy(file.new, file.status)
            if (status, diff, encoding) != (proposal.status, proposal.diff, proposal.encoding):
                proposal_store.update_open(db, proposal.proposal_id, status, diff, encoding)
        try:
            agentfs.set_files(project.state_dir, agent_id, copies)
        except (RemoraError, OSError) as error:
            logging.getLogger("remora").warning("%s", error)


def _is_applied(db: sqlite3.Connection, proposal: Proposal) -> bool:
    """Whether its source has got into the file some other way, as by an editor's action."""
    agent = agents.get_agent(db, proposal.agent_id)
    if agent is None or agent.status != "active" or proposal.task_id:
        return False
    now, editor = sources.of_agent(db, agent.agent_id), languages.named(agent.language).editor
    return (
        editor.carry_over(proposal.source, proposal.source, proposal.name, now, agent.name, agent.node_type) is not None
    )


def accept(project: Project, db: sqlite3.Connection, proposal_ids: Sequence[str]) -> None:
    """Apply all of these proposals or none. Takes its own locks."""
    if not proposal_ids:
        return
    # The registry must know where each agent is, and the user's own save must not pass for the proposal's doing.
    for _ in range(3):
        reconcile(project, db, cause="save")
        with pass_lock(project.state_dir):
            chosen = _whole_sets(db, proposal_ids, "accept")
            try:
                staged = stage(project, db, chosen)
            except Outdated:
                review(project, db, (each.agent_id for each in chosen))
                raise
            known = {path: record.digest for path, record in files.load(db, staged).items()}
            if proposal_store.write_stage(db) or any(
                known.get(p) != sha256(f.old).hexdigest() for p, f in staged.items()
            ):
                continue
            changes = {path: (file.old, file.new) for path, file in staged.items()}
            depth = max(each.depth for each in chosen) + 1
            writes.replace(project.root, db, changes, [each.proposal_id for each in chosen], depth)
        reconcile(project, db, paths=changes, cause="save")
        review(project, db, (each.agent_id for each in chosen))
        return
    raise RemoraError(f"Something keeps writing to {', '.join(staged)}. Nothing was changed: try again when it stops.")


def reject(project: Project, db: sqlite3.Connection, proposal_ids: Sequence[str], reason: str | None) -> None:
    """Close these proposals, and tell each one's agent."""
    with pass_lock(project.state_dir):
        writes.recover(project.root, db)
        with transaction(db):
            chosen = _whole_sets(db, proposal_ids, "reject")
            for each in chosen:
                proposal_store.reject(db, each.proposal_id, reason or None)
                why = f"Reason: {reason}" if reason else "No reason was given."
                said = f"I rejected your proposal {each.proposal_id}. {why}\nYou had proposed: {each.reason}"
                memories.add_chat(db, each.agent_id, [{"role": "user", "content": said}])
        provision.provision(db, project.state_dir, [each.agent_id for each in chosen])
    review(project, db, (each.agent_id for each in chosen))


def _require_open(proposal: Proposal) -> None:
    if proposal.status not in OPEN:
        raise RemoraError(
            f"Proposal {proposal.proposal_id} has already been {proposal.status}. `remora proposals` lists open ones."
        )


def _whole_sets(db: sqlite3.Connection, proposal_ids: Sequence[str], verb: str) -> list[Proposal]:
    chosen = {(each := find(db, prefix)).proposal_id: each for prefix in proposal_ids}
    for proposal in chosen.values():
        _require_open(proposal)
    for proposal in {each.task_id: each for each in chosen.values()}.values():
        if any(each.proposal_id not in chosen for each in open_set(db, proposal)):
            require_alone(proposal, verb)
    return list(chosen.values())


def require_alone(proposal: Proposal, verb: str) -> None:
    _require_open(proposal)
    if proposal.task_id:
        raise RemoraError(
            f"Proposal {proposal.proposal_id} is part of a task, whose proposals stand or fall together. "
            f"Run `remora task {verb} {proposal.task_id}`."
        )


def _read(project: Project, proposal: Proposal, path: str) -> Staged:
    try:
        if os.path.realpath((project.root / path).parent) != os.fspath((project.root / path).parent):
            raise worktree.Unreadable("behind a symbolic link, which is not followed")
        data, status = worktree.read_source(project.root, path)
    except FileNotFoundError:
        raise Outdated(proposal, "has been removed") from None
    except worktree.Unreadable as error:
        raise RemoraError(f"Cannot change {path} ({error}). Mend that and try again.") from None
    nodes = languages.parse(path, data)
    if nodes[0].error:
        raise RemoraError(f"{path} does not parse now ({nodes[0].error}). Mend it and try again.")
    return Staged(data, status, nodes)
