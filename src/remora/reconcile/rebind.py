"""A user's corrections to who is who. Each plans its files again with dictated matches, and commits like a pass."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.nodes import is_on_demand
from remora.base.sqlite import transaction
from remora.identity import Match
from remora.project import Project
from remora.reconcile import provision
from remora.reconcile.commit import commit, orphan
from remora.reconcile.scan import Scan
from remora.registry import merging, plan
from remora.registry.plan import Action, Step
from remora.registry.tables import agents, aliases, bindings, files, history, sources
from remora.registry.tables.agents import Agent
from remora.registry.tables.history import Link
from remora.registry.tables.lookup import StoredLookup

_CAUSE = "rebind"


def rebind(project: Project, db: sqlite3.Connection, old: Agent, new: Agent) -> list[Action]:
    """Give `new`'s code to `old`. If `old` is an orphan, `new` becomes its alias; otherwise they change places."""
    if old.agent_id == new.agent_id:
        raise RemoraError(
            f"Both name the same agent, {new.fqn}. `remora agents --status orphaned` lists the lost ones."
        )
    if new.status != "active":
        raise RemoraError(
            f"{new.fqn} is an orphan, so it has no code to give. Name the lost agent first, then the code."
        )
    _refuse_on_demand(old, new)
    if languages.named(old.language).family != languages.named(new.language).family:
        raise RemoraError(f"An agent cannot move from {old.language} to {new.language}. Pin its notes to the new code.")
    if (old.node_type == "file") != (new.node_type == "file"):
        raise RemoraError("A file's agent can only be bound to a file. Name two files, or two definitions.")
    with _correcting(project, db, old, new):
        pairs = list(_with_namesakes(db, old, new))
        owners = {taken.fqn: taker.agent_id for taker, taken in pairs}
        owners |= {taker.fqn: taken.agent_id for taker, taken in pairs if taker.status == "active"}
        paths = {new.file_path, old.file_path} if old.status == "active" else {new.file_path}
        steps = _replan(db, paths, owners, {})
        for taker, taken in pairs:
            if taker.status != "active":
                merging.merge(db, taken.agent_id, taker.agent_id)
        _commit(db, steps, [])
        for step in steps:
            if step.node and step.node.fqn in owners:
                bindings.dictate(db, step.action.agent_id, step.node.fqn, step.node.hash)
    return [step.action for step in steps if step.action.kinds]


def split(project: Project, db: sqlite3.Connection, agent: Agent, back_to: str | None = None) -> list[Action]:
    """Undo the agent's latest link, or all since it was at `back_to`. It is orphaned where it was before.

    The code gets a new agent, or its own back if the link had made that an alias.
    """
    if agent.status != "active":
        raise RemoraError(f"{agent.fqn} is an orphan, so it is linked to nothing. Name the code that is not its own.")
    _refuse_on_demand(agent)
    link = next((each for each in history.links(db, agent.agent_id) if back_to in (None, each.before["fqn"])), None)
    if link is None:
        raise RemoraError(
            f"{agent.fqn} was never renamed or moved{f' from {back_to}' if back_to else ''}, so there is no link to "
            "undo. `remora history` shows its life, and `remora state rm` forgets it."
        )
    with _correcting(project, db, agent):
        parting = list(_with_companions(db, agent, link))
        revived = {
            each.fqn: alias_id
            for each, its in parting
            if (alias_id := aliases.displaced_from(db, each.agent_id, its.fqn))
        }
        steps = _replan(db, {agent.file_path}, dict.fromkeys(each.fqn for each, _ in parting), revived)
        removals = [_send_back(db, each, its) for each, its in parting]
        _commit(db, steps, removals)
        for alias_id in revived.values():
            merging.undo(db, alias_id)
    return [step.action for step in steps + removals if step.action.kinds]


def _refuse_on_demand(*named: Agent) -> None:
    for agent in named:
        if is_on_demand(agent.node_type, agent.language):
            raise RemoraError(f"{agent.fqn} has an agent only for its notes. Remove those, and pin them anew.")


@contextmanager
def _correcting(project: Project, db: sqlite3.Connection, *named: Agent) -> Iterator[None]:
    with pass_lock(project.state_dir):
        with transaction(db):
            if any(agents.get_agent(db, agent.agent_id) != agent for agent in named):
                raise RemoraError("That code has just changed, so nothing was done. Try again.")
            yield
        provision.provision(db, project.state_dir, agents.unfinished(db))


def _with_namesakes(db: sqlite3.Connection, old: Agent, new: Agent) -> Iterator[tuple[Agent, Agent]]:
    """The pair, and its children of the same name: a class that the matcher missed usually lost its methods too.

    A method that came from elsewhere keeps its own agent.
    """
    yield old, new
    lost = {fqns.suffix(old.fqn, child.fqn): child for child in agents.children_of(db, old) if child.status != "active"}
    for child in agents.children_of(db, new) if old.status != "active" else ():
        namesake = lost.get(fqns.suffix(new.fqn, child.fqn))
        if namesake and child.status == "active" and not history.links(db, child.agent_id):
            yield from _with_namesakes(db, namesake, child)


def _with_companions(db: sqlite3.Connection, agent: Agent, link: Link) -> Iterator[tuple[Agent, Link]]:
    """The wrong link, and those of the children that moved along with the agent, which are wrong too."""
    yield agent, link
    for child in agents.children_of(db, agent):
        for its in history.links(db, child.agent_id) if child.status == "active" else ():
            if its.time == link.time and its.before["parent_id"] == agent.agent_id:
                yield from _with_companions(db, child, its)


def _replan(
    db: sqlite3.Connection, paths: set[str], owners: Mapping[str, str | None], new_ids: Mapping[str, str]
) -> list[Step]:
    """Every fqn keeps its agent, but for those in `owners`. One with no owner gets a new agent."""
    lookup = StoredLookup(db)
    nodes = [node for path in sorted(paths) for node in languages.parse_text(path, sources.of_file(db, path))]
    if missing := owners.keys() - {node.fqn for node in nodes}:
        raise RemoraError(f"Remora has not parsed {min(missing)} yet. Mend its file and try again.")
    matches = {known.fqn: Match(known, 1.0) for known in lookup.active_in(paths) if known.fqn not in owners}
    matches |= {fqn: Match(lookup.by_id(agent_id), 1.0) for fqn, agent_id in owners.items() if agent_id}
    return plan.diff([], nodes, matches, lambda fqn: new_ids.get(fqn) or lookup.new_id(fqn))


def _send_back(db: sqlite3.Connection, agent: Agent, link: Link) -> Step:
    """Orphan the agent as it was before the link, and bar it from everywhere that it has been since."""
    agent_id, before = agent.agent_id, link.before
    bindings.keep_apart(db, agent_id, [*history.undo_links(db, agent_id, link), agent.fqn])
    source = before.get("source") or sources.of_agent(db, agent_id)
    place = (before["file_path"], before["parent_id"], before["start_line"], before["end_line"])
    code = (before["name"], before["fqn"], before["hash"], before.get("language", "python"), before.get("kind", ""))
    agents.store(db, [(before["agent_id"], before["node_type"], *place, *code)])
    sources.revert_code(db, agent_id, before["signature"], before.get("fingerprint"))
    orphan(db, {agent_id: source})
    action = Action("delete", agent_id, before["fqn"], None, ["removed"], before["node_type"])
    return Step(action, StoredLookup(db).by_id(agent_id), None)


def _commit(db: sqlite3.Connection, steps: list[Step], removals: list[Step]) -> None:
    """Commit the steps. The removals are stored already, and only get their history and events."""
    history.record(db, removals, _CAUSE, lambda agent_id: None)
    scan = Scan(files.load(db, {step.old.file_path for step in steps if step.old}))
    commit(db, scan, steps, plan.content_events(steps + removals, (), {}, _CAUSE), _CAUSE)
