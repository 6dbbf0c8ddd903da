"""Which events an agent hears of.

The two default subscriptions are the same for every agent, so they are implied and not stored. A custom one is filed
under its most selective field, and an event looks up only the keys that it carries.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from remora.base import globs
from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.registry.tables import Backup, Forget, Holding, Merge, Rekey, Table, agents, aliases

TABLES = (
    Table(
        "subscriptions",
        Merge.LENT,
        Rekey.WITH_MEMORY,
        Forget.DELETED,
        Backup.REPLACED,
        key="subscription_id",
        mentions=("pattern",),
        holdings=(Holding("custom subscription", "SELECT agent_id, pattern FROM subscriptions"),),
    ),
    Table("subscription_keys", backup=Backup.REPLACED, mentions=("key",)),
)
CUSTOM = "SELECT subscription_id, agent_id, pattern FROM subscriptions WHERE agent_id = ? ORDER BY 1"
"""Its rows are for `from_rows`. `SubscriptionRegistry` runs it through aiosqlite."""


class PatternJson(TypedDict):
    event_types: list[str] | None
    from_agents: list[str] | None
    to_agent: str | None
    path_glob: str | None
    tags: list[str] | None


class SubscriptionJson(TypedDict):
    subscription_id: int | None
    agent_id: str
    pattern: PatternJson
    is_default: bool


@dataclass
class SubscriptionPattern:
    """An event matches if it satisfies every field that is set. Within a list, any one item is enough."""

    event_types: list[str] | None = None
    from_agents: list[str] | None = None
    to_agent: str | None = None
    path_glob: str | None = None
    tags: list[str] | None = None

    def to_json(self) -> PatternJson:
        return {
            "event_types": self.event_types,
            "from_agents": self.from_agents,
            "to_agent": self.to_agent,
            "path_glob": self.path_glob,
            "tags": self.tags,
        }

    @classmethod
    def from_json(cls, value: Any) -> "SubscriptionPattern":
        if isinstance(value, dict):
            lists = {key: value.get(key) for key in ("event_types", "from_agents", "tags")}
            texts = {key: value.get(key) for key in ("to_agent", "path_glob")}
            if all(isinstance(text, str | None) for text in texts.values()) and all(
                items is None or (isinstance(items, list | tuple) and all(isinstance(item, str) for item in items))
                for items in lists.values()
            ):
                return cls(**lists, **texts)
        raise RemoraError(f"{value!r} is not a subscription pattern: its fields are texts or lists of texts.")


@dataclass
class Subscription:
    subscription_id: int | None
    agent_id: str
    pattern: SubscriptionPattern

    @property
    def is_default(self) -> bool:
        return self.subscription_id is None

    def to_json(self) -> SubscriptionJson:
        return {
            "subscription_id": self.subscription_id,
            "agent_id": self.agent_id,
            "pattern": self.pattern.to_json(),
            "is_default": self.is_default,
        }


def of_agent(db: sqlite3.Connection, agent_id: str) -> list[Subscription]:
    """The subscriptions in force. An orphan has none."""
    agent = agents.get_agent(db, agent_id)
    return defaults(agent.agent_id) + custom(db, agent.agent_id) if agent and agent.status == "active" else []


def defaults(agent_id: str) -> list[Subscription]:
    heard = (["AgentMessageEvent"], ["ContentChangedEvent", "DependencyChangedEvent"])
    return [Subscription(None, agent_id, SubscriptionPattern(event_types=each, to_agent=agent_id)) for each in heard]


def from_rows(rows: Iterable[sqlite3.Row]) -> list[Subscription]:
    return [Subscription(number, agent_id, SubscriptionPattern(**json.loads(text))) for number, agent_id, text in rows]


def custom(db: sqlite3.Connection, agent_id: str) -> list[Subscription]:
    rows = db.execute("SELECT subscription_id, pattern FROM subscriptions WHERE agent_id = ? ORDER BY 1", (agent_id,))
    return [Subscription(number, agent_id, SubscriptionPattern(**json.loads(pattern))) for number, pattern in rows]


def add(db: sqlite3.Connection, agent_id: str, pattern: SubscriptionPattern) -> Subscription:
    """Subscribe, or return the same subscription if the agent already has it."""
    row = (agent_id, json.dumps(pattern.to_json()))
    db.execute("INSERT OR IGNORE INTO subscriptions (agent_id, pattern) VALUES (?, ?)", row)
    (number,) = db.execute(
        "SELECT subscription_id FROM subscriptions WHERE agent_id = ? AND pattern = ?", row
    ).fetchone()
    keys = (key.encode(errors="backslashreplace").decode() for key in _keys(pattern))  # SQLite refuses surrogates.
    db.executemany("INSERT OR IGNORE INTO subscription_keys VALUES (?, ?)", ((key, number) for key in keys))
    agents.mark_unfinished(db, [agent_id])
    return Subscription(number, agent_id, pattern)


def remove(db: sqlite3.Connection, agent_id: str, subscription_id: int) -> bool:
    query = "DELETE FROM subscriptions WHERE agent_id = ? AND CAST(subscription_id AS TEXT) = ?"
    if removed := db.execute(query, (agent_id, str(subscription_id))).rowcount:
        agents.mark_unfinished(db, [agent_id])
    return bool(removed)


def _keys(pattern: SubscriptionPattern) -> list[str]:
    if pattern.to_agent:
        return [f"to:{pattern.to_agent}"]
    if pattern.from_agents:
        return [f"from:{sender}" for sender in pattern.from_agents]
    if pattern.path_glob:
        return [f"in:{globs.literal_folder(pattern.path_glob)}"]
    if pattern.tags:
        return [f"tag:{tag}" for tag in pattern.tags]
    return [f"type:{name}" for name in pattern.event_types] if pattern.event_types else ["all"]


def _with_aliases(db: sqlite3.Connection, agent_ids: Collection[str]) -> set[str]:
    return {each for agent_id in agent_ids for each in (agent_id, *aliases.aliases_of(db, agent_id))}


def subscribers(db: sqlite3.Connection, event: Event, recipients: Collection[str]) -> set[str]:
    """The active agents with a custom subscription to this event. The kinds of a change count as its tags."""
    recipients = _with_aliases(db, recipients)
    senders: set[str] = set()
    if event["type"] == "AgentMessageEvent":
        paths, tags = [], set(event.get("tags", ()))
        if sender := event.get("from_agent"):
            senders = _with_aliases(db, [sender])
    elif event["type"] == "DependencyChangedEvent":
        paths, tags = [event["path"]], set(event["dependency"]["kinds"])
    else:
        paths = [path for path in (event["path"], event.get("old_path")) if path]
        tags = {kind for change in event["changes"] for kind in change["kinds"]}
    folders = {
        "/".join(parts[:depth]) for path in paths for parts in [path.split("/")] for depth in range(len(parts) + 1)
    }
    keys = ["all", f"type:{event['type']}"]
    for prefix, values in (("to", recipients), ("from", senders), ("in", folders), ("tag", tags)):
        keys += [f"{prefix}:{value}" for value in values]

    def matches(pattern: SubscriptionPattern) -> bool:
        return (
            (not pattern.event_types or event["type"] in pattern.event_types)
            and (not pattern.from_agents or not senders.isdisjoint(pattern.from_agents))
            and (not pattern.to_agent or pattern.to_agent in recipients)
            and (not pattern.tags or not tags.isdisjoint(pattern.tags))
            and (not pattern.path_glob or any(globs.matches(pattern.path_glob, path) for path in paths))
        )

    rows = db.execute(
        "SELECT agent_id, pattern FROM subscription_keys CROSS JOIN subscriptions USING (subscription_id) "
        "CROSS JOIN agents USING (agent_id) WHERE key IN (SELECT value FROM json_each(?)) AND status = 'active'",
        (json.dumps(keys),),
    )
    return {agent_id for agent_id, pattern in rows if matches(SubscriptionPattern(**json.loads(pattern)))}
