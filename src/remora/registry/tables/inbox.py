"""Pushing events into agents' inboxes.

Changes to the agent itself share one topic, and so do changes to each other file that it subscribes to, and changes
to each dependency. A topic has one unclaimed row, and only the latest topics are kept, so an inbox stays bounded.
Messages have no topic, and are never merged or dropped.
"""

import json
import sqlite3
from collections.abc import Callable

from remora.base.events import Event
from remora.registry.tables import subscriptions
from remora.registry.tables.meta import set_meta

OWN_CODE = "self"

_TOPICS_KEPT = 100
"""Besides the agent's own code. Each name that a function ever called would else keep a row."""
_CHANGES_KEPT = 100


def pending(db: sqlite3.Connection, agent_id: str) -> list[Event]:
    rows = db.execute("SELECT event FROM inbox WHERE agent_id = ? ORDER BY seq, inbox_id", (agent_id,))
    return [json.loads(event) for (event,) in rows]


def deliver_change(db: sqlite3.Connection, event: Event, old_source: Callable[[str], str | None]) -> None:
    """Deliver a `ContentChangedEvent`. An agent that it names gets its own change, and a subscriber gets them all."""
    named = {change["agent_id"]: change for change in event["changes"] if change["kinds"] != ["shifted"]}
    listeners = subscriptions.subscribers(db, event, named)
    for agent_id, change in named.items():
        if "removed" in change["kinds"]:
            continue
        earlier = _waiting(db, agent_id, OWN_CODE)
        others = [each for each in event["changes"] if each["agent_id"] != agent_id] if agent_id in listeners else []
        merged = _merged(earlier, event | {"changes": [change, *others]})
        _put(db, agent_id, OWN_CODE, merged, None if earlier else old_source(agent_id))
    topic = f"file:{event['path']}"
    for agent_id in listeners - named.keys():
        _put(db, agent_id, topic, _merged(_waiting(db, agent_id, topic), event))


def deliver_dependency(db: sqlite3.Connection, event: Event) -> None:
    """Deliver a `DependencyChangedEvent`. A dependent's copy names it alone, since there may be thousands."""
    dependency, named = event["dependency"], set(event["agents"])
    topic = f"dependency:{dependency['agent_id']}"
    for agent_id in sorted(named | subscriptions.subscribers(db, event | {"tags": dependency["kinds"]}, named)):
        copy = event | {"agents": [agent_id]} if agent_id in named else event
        if earlier := _waiting(db, agent_id, topic):
            merged = _merged({"changes": [earlier["dependency"]]}, {"changes": [dependency]})
            copy = copy | {"dependency": merged["changes"][0]}
        _put(db, agent_id, topic, copy)


def deliver_message(db: sqlite3.Connection, event: Event) -> None:
    """Deliver an `AgentMessageEvent`. Its sender does not overhear it."""
    listeners = subscriptions.subscribers(db, event, [event["to_agent"]]) - {event["from_agent"], event["to_agent"]}
    for agent_id in (event["to_agent"], *sorted(listeners)):
        _put(db, agent_id, None, event)


def close_backlog(db: sqlite3.Connection, seq: int) -> None:
    """A later change replaces what waits from the events up to `seq`, so that a role hears only of the new one."""
    set_meta(db, "backlog", str(seq))


def _merged(earlier: Event | None, event: Event) -> Event:
    """`event`, with the latest changes that the reader has not seen yet."""
    if earlier is None:
        return event
    changes = {change["agent_id"]: change for change in event["changes"]}
    for first in earlier["changes"]:
        if first["kinds"] == ["shifted"]:
            continue
        last = changes.get(first["agent_id"], first)
        kinds = [kind for kind in dict.fromkeys(first["kinds"] + last["kinds"]) if kind != "shifted"]
        old_fqn = first["old_fqn"] or last["old_fqn"]
        changes[first["agent_id"]] = last | {"kinds": kinds, "old_fqn": old_fqn if old_fqn != last["fqn"] else None}
    return event | {"changes": list(changes.values())[: len(event["changes"]) + _CHANGES_KEPT]}


def _waiting(db: sqlite3.Connection, agent_id: str, topic: str) -> Event | None:
    query = (
        "SELECT event FROM inbox WHERE agent_id = ? AND topic = ? AND claimed_by IS NULL "
        "AND +seq > coalesce((SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'backlog'), -1)"
    )
    row = db.execute(query, (agent_id, topic)).fetchone()
    return json.loads(row[0]) if row else None


def _put(db: sqlite3.Connection, agent_id: str, topic: str | None, event: Event, old_source: str | None = None) -> None:
    """A row that is coalesced keeps its `old_source`: the code before the first change that the agent has not seen."""
    db.execute(
        "INSERT INTO inbox (agent_id, topic, seq, event, old_source) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (agent_id, topic) WHERE topic IS NOT NULL AND claimed_by IS NULL "
        "DO UPDATE SET seq = ?3, event = ?4, old_source = coalesce(?5, old_source)",
        (agent_id, topic, event["seq"], json.dumps(event), old_source),
    )
    if topic not in (None, OWN_CODE):
        db.execute(
            "DELETE FROM inbox WHERE inbox_id IN (SELECT inbox_id FROM inbox WHERE agent_id = ? AND topic != ? "
            f"AND claimed_by IS NULL ORDER BY seq DESC LIMIT -1 OFFSET {_TOPICS_KEPT})",
            (agent_id, OWN_CODE),
        )
