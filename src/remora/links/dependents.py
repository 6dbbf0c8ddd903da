"""Telling agents that something which they depend on has changed."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from remora.base import fqns
from remora.base.events import DependencyBody, Event
from remora.registry.plan import Step
from remora.registry.tables import agents, events, inbox, link_store, proposal_store


class Ripple(NamedTuple):
    """A change that matters to other agents, and the ids of those that depended on the code before it."""

    step: Step
    kinds: list[str]
    dependents: set[str]


def before_change(db: sqlite3.Connection, steps: Sequence[Step]) -> list[Ripple]:
    """The changes that matter to others, with who depended on each. The links must still be the old ones."""
    changes = [Ripple(step, kinds, set()) for step in steps if (kinds := _kinds(step))]
    by_place = {each.step.old.fqn: each for each in changes if each.step.old and each.step.old.status == "active"}
    found = list(link_store.incoming(db, by_place))
    ids = agents.ids_at(db, {source for _, source, _ in found})
    ids |= {old.fqn: old.agent_id for step in steps if (old := step.old) and old.status == "active"}
    removed = {step.action.agent_id for step in steps if step.node is None}
    for target, source, _ in found:
        if source in ids and ids[source] not in removed:
            by_place[target].dependents.add(ids[source])
    return changes


def _kinds(step: Step) -> list[str]:
    old, node = step.old, step.node
    if old is None or not old.name:
        return []
    kinds = [kind for kind in step.action.kinds if kind in ("renamed", "moved", "removed", "restored")]
    return ["signature", *kinds] if node and old.signature and old.signature != node.signature else kinds


def tell(db: sqlite3.Connection, changes: Sequence[Ripple], steps: Sequence[Step], cause: str) -> list[Event]:
    """Log and deliver one event for each change that has dependents. The links are up to date by now."""
    if not changes:
        return []
    found = list(link_store.incoming(db, [each.step.node.fqn for each in changes if each.step.node]))
    ids = agents.ids_at(db, {source for _, source, _ in found})
    linked: dict[str, set[str]] = {}
    for target, source, _ in found:
        if source in ids:
            linked.setdefault(target, set()).add(ids[source])
    moved = {step.action.agent_id for step in steps if {"moved", "renamed"} & set(step.action.kinds)}
    written = {step.action.agent_id for step in steps if {"created", "restored", "edited"} & set(step.action.kinds)}
    logged: list[Event] = []
    for step, kinds, dependents in changes:
        action = step.action
        now = linked.get(action.fqn, set()) if step.node else set()
        if kinds == ["moved"] or (kinds == ["renamed"] and action.node_type == "file"):
            dependents = dependents - (now & moved)
        # Callers that were broken because nothing had this fqn are told that something has it now.
        if kinds != ["signature"]:
            dependents = dependents | (now - written - moved)
        if recipients := sorted(dependents - {action.agent_id}):
            body: DependencyBody = {
                "path": fqns.split(action.fqn)[0],
                "dependency": {
                    "agent_id": action.agent_id,
                    "fqn": action.fqn,
                    "old_fqn": action.old_fqn,
                    "kinds": kinds,
                },
                "agents": recipients,
                "cause": cause,
                "depth": proposal_store.write_depth(db, cause),
            }
            event = events.append(db, "DependencyChangedEvent", body)
            inbox.deliver_dependency(db, event)
            logged.append(event)
    return logged
