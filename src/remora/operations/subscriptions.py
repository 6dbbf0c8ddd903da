"""Choose which events reach an agent."""

import os
from collections.abc import Sequence
from typing import TypedDict

from remora.base.errors import RemoraError
from remora.base.events import EVENT_TYPES
from remora.base.sqlite import transaction
from remora.base.wording import printable
from remora.operations.access import caught_up
from remora.project import Project
from remora.reconcile import provision
from remora.registry import refs
from remora.registry.tables import subscriptions
from remora.registry.tables.subscriptions import SubscriptionJson


class Unsubscribed(TypedDict):
    agent_id: str
    removed: int
    """The subscription's id."""


def add(
    project: Project,
    ref: str,
    *,
    event_types: Sequence[str] = (),
    senders: Sequence[str] = (),
    recipient: str | None = None,
    path_glob: str | None = None,
    tags: Sequence[str] = (),
) -> SubscriptionJson:
    """Subscribe an agent to the events that meet every given condition. Senders and the recipient are REFs."""
    if not (event_types or senders or recipient or path_glob or tags):
        raise RemoraError(
            "A subscription needs a condition. Give an event type, a sender, a recipient, a path or a tag."
        )
    for event_type in event_types:
        if event_type not in EVENT_TYPES:
            known = ", ".join(sorted(EVENT_TYPES))
            raise RemoraError(f"There is no event type '{printable(event_type)}'. Choose from: {known}.")
    with caught_up(project) as db:
        with transaction(db):
            agent = refs.resolve(db, project, ref)
            if agent.status != "active":
                raise RemoraError(f"{printable(agent.fqn)} is orphaned, so nothing reaches it. Restore its code first.")
            pattern = subscriptions.SubscriptionPattern(
                event_types=list(event_types) or None,
                from_agents=[refs.resolve(db, project, sender).agent_id for sender in senders] or None,
                to_agent=refs.resolve(db, project, recipient).agent_id if recipient else None,
                path_glob=_from_root(project, path_glob) if path_glob else None,
                tags=list(tags) or None,
            )
            subscription = subscriptions.add(db, agent.agent_id, pattern)
        provision.refresh(db, project.state_dir, [agent.agent_id])
        return subscription.to_json()


def list_subscriptions(project: Project, ref: str) -> list[SubscriptionJson]:
    with caught_up(project) as db:
        return [each.to_json() for each in subscriptions.of_agent(db, refs.resolve(db, project, ref).agent_id)]


def remove(project: Project, ref: str, subscription_id: int) -> Unsubscribed:
    """Remove one of an agent's custom subscriptions."""
    with caught_up(project) as db:
        with transaction(db):
            agent = refs.resolve(db, project, ref)
            if not subscriptions.remove(db, agent.agent_id, subscription_id):
                raise RemoraError(
                    f"{printable(agent.fqn)} has no custom subscription {subscription_id}. "
                    f"`remora subscribe list {agent.agent_id}` shows what it has."
                )
        provision.refresh(db, project.state_dir, [agent.agent_id])
        return {"agent_id": agent.agent_id, "removed": subscription_id}


def _from_root(project: Project, typed: str) -> str:
    """Events name files from the root, so a folder, `./x` or an absolute path stored as typed would match none."""
    paths = refs.project_paths(project, typed)
    if not paths:
        raise RemoraError(f"{printable(typed)} is outside the project. Give a path or a glob from {project.root}.")
    path = next((path for path in paths if os.path.exists(project.root / path)), paths[0])
    if path == ".":
        return "**"
    return f"{path}/**" if typed.endswith("/") or os.path.isdir(project.root / path) else path
