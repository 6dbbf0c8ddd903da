"""Pushing events into agents' inboxes.

Changes to the agent itself share one topic, and so do changes to each other file that it subscribes to, and changes
to each dependency. A topic has one unclaimed row, and only the latest topics are kept, so an inbox stays bounded.
Messages have no topic, and are never merged or dropped.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from remora.base.events import Change, ContentEvent, DependencyEvent, Event, MessageEvent
from remora.registry.tables import Backup, Forget, Holding, Merge, Rekey, Table, subscriptions
from remora.registry.tables.meta import set_meta

TABLES = (
    Table(
        "inbox",
        Merge.LENT,
        Rekey.WITH_MEMORY,
        Forget.DELETED,
        Backup.REPLACED,
        key="inbox_id",
        lent_where="topic IS NULL",
        mentions=("event", "topic"),
        holdings=(Holding("unread message", "SELECT agent_id, event FROM inbox WHERE topic IS NULL"),),
    ),
)

OWN_CODE = "self"

_TOPICS_KEPT = 100
"""Besides the agent's own code. Without a limit, each name that a function ever called would keep a row."""
_CHANGES_KEPT = 100


class Delivery(NamedTuple):
    """A row of an inbox."""

    inbox_id: int
    agent_id: str
    topic: str | None
    seq: int
    event: Event
    old_source: str | None
    """The agent's code before the first of the changes that this row holds."""


def _select(db: sqlite3.Connection, clauses: str, *params: object) -> list[Delivery]:
    rows = db.execute(f"SELECT inbox_id, agent_id, topic, seq, event, old_source FROM inbox {clauses}", params)
    return [Delivery(number, agent, topic, seq, json.loads(text), old) for number, agent, topic, seq, text, old in rows]


def of_agent(db: sqlite3.Connection, agent_id: str) -> list[Delivery]:
    return _select(db, "WHERE agent_id = ? ORDER BY seq, inbox_id", agent_id)


def pending(db: sqlite3.Connection, agent_id: str) -> list[Event]:
    return [each.event for each in of_agent(db, agent_id)]


def unclaimed_changes(db: sqlite3.Connection, after: tuple[int, int], up_to: int, limit: int) -> list[Delivery]:
    """Those after a (seq, inbox_id), in that order, from the events up to `up_to`."""
    where = "(seq, inbox_id) > (?, ?) AND seq <= ? AND topic IS NOT NULL AND claimed_by IS NULL"
    return _select(db, f"WHERE {where} ORDER BY seq, inbox_id LIMIT ?", *after, up_to, limit)


def unclaimed(db: sqlite3.Connection, inbox_id: int, seq: int) -> Delivery | None:
    """This row, unless a turn has claimed it or a later event has been merged into it."""
    return next(iter(_select(db, "WHERE inbox_id = ? AND seq = ? AND claimed_by IS NULL", inbox_id, seq)), None)


def unassigned_messages(db: sqlite3.Connection, after: int) -> list[Delivery]:
    """The messages with a later `inbox_id` that no turn is to answer."""
    where = "topic IS NULL AND inbox_id > ? AND inbox_id NOT IN (SELECT inbox_id FROM answers)"
    return _select(db, f"INDEXED BY inbox_messages WHERE {where}", after)


def claim(db: sqlite3.Connection, inbox_id: int, turn_id: str) -> None:
    db.execute("UPDATE inbox SET claimed_by = ? WHERE inbox_id = ?", (turn_id, inbox_id))


def discard(db: sqlite3.Connection, rows: Iterable[Delivery]) -> None:
    """Delete these rows, unless a later event has been merged into them."""
    db.executemany("DELETE FROM inbox WHERE inbox_id = ? AND seq = ?", ((each.inbox_id, each.seq) for each in rows))


def discard_answered(db: sqlite3.Connection, inbox_ids: Iterable[int]) -> None:
    """Delete those of these rows that no turn is to answer any more."""
    query = "DELETE FROM inbox WHERE inbox_id = ?1 AND NOT EXISTS (SELECT 1 FROM answers WHERE inbox_id = ?1)"
    db.executemany(query, zip(inbox_ids))


def deliver_change(db: sqlite3.Connection, event: ContentEvent, old_source: Callable[[str], str | None]) -> None:
    """An agent that the event names gets its own change, and a subscriber gets them all."""
    named = {change["agent_id"]: change for change in event["changes"] if change["kinds"] != ["shifted"]}
    listeners = subscriptions.subscribers(db, event, named)
    rows = []
    waiting = _waiting(db, named, OWN_CODE)
    for agent_id, change in named.items():
        if "removed" in change["kinds"]:
            continue
        earlier = waiting.get(agent_id)
        others = [each for each in event["changes"] if each["agent_id"] != agent_id] if agent_id in listeners else []
        merged = _merged(earlier, {**event, "changes": [change, *others]})
        rows.append((agent_id, merged, None if earlier else old_source(agent_id)))
    _put(db, OWN_CODE, rows)
    if rest := listeners - named.keys():
        waiting = _waiting(db, rest, topic := f"file:{event['path']}")
        _put(db, topic, [(agent_id, _merged(waiting.get(agent_id), event), None) for agent_id in rest])


def deliver_dependency(db: sqlite3.Connection, event: DependencyEvent) -> None:
    """A dependent's copy of the event names only that dependent, since there may be thousands."""
    dependency, named = event["dependency"], set(event["agents"])
    topic = f"dependency:{dependency['agent_id']}"
    copies = {agent_id: event.copy() for agent_id in sorted(named | subscriptions.subscribers(db, event, named))}
    for agent_id in named:
        copies[agent_id]["agents"] = [agent_id]
    for agent_id, earlier in _waiting(db, copies, topic).items():
        copies[agent_id]["dependency"] = _merged_changes([earlier["dependency"]], [dependency])[0]
    _put(db, topic, [(agent_id, copy, None) for agent_id, copy in copies.items()])


def deliver_message(db: sqlite3.Connection, event: MessageEvent) -> None:
    """The sender gets no copy, even if one of its subscriptions matches."""
    listeners = subscriptions.subscribers(db, event, [event["to_agent"]]) - {event.get("from_agent"), event["to_agent"]}
    _put(db, None, [(agent_id, event, None) for agent_id in (event["to_agent"], *sorted(listeners))])


def close_backlog(db: sqlite3.Connection, seq: int) -> None:
    """A later change replaces what waits from the events up to `seq`, so that a role hears only of the new one."""
    set_meta(db, "backlog", str(seq))


def _merged(earlier: ContentEvent | None, event: ContentEvent) -> ContentEvent:
    """`event`, with the changes of an earlier one that the agent has not seen yet."""
    return event if earlier is None else {**event, "changes": _merged_changes(earlier["changes"], event["changes"])}


def _merged_changes(earlier: list[Change], later: list[Change]) -> list[Change]:
    """One change for each agent, with the kinds of both and the fqn that it had before either."""
    changes = {change["agent_id"]: change for change in later}
    for first in earlier:
        if first["kinds"] == ["shifted"]:
            continue
        last = changes.get(first["agent_id"], first)
        kinds = [kind for kind in dict.fromkeys(first["kinds"] + last["kinds"]) if kind != "shifted"]
        old_fqn = first["old_fqn"] or last["old_fqn"]
        changes[first["agent_id"]] = {**last, "kinds": kinds, "old_fqn": old_fqn if old_fqn != last["fqn"] else None}
    return list(changes.values())[: len(later) + _CHANGES_KEPT]


def _waiting(db: sqlite3.Connection, agent_ids: Iterable[str], topic: str) -> dict[str, Any]:
    """The unclaimed event on this topic of each agent that has one. Its type follows from the topic."""
    query = (
        "SELECT agent_id, event FROM json_each(?) CROSS JOIN inbox ON agent_id = value WHERE topic = ? "
        "AND claimed_by IS NULL "
        "AND +seq > coalesce((SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'backlog'), -1)"
    )
    return {agent_id: json.loads(text) for agent_id, text in db.execute(query, (json.dumps([*agent_ids]), topic))}


def _put(db: sqlite3.Connection, topic: str | None, rows: Sequence[tuple[str, Event, str | None]]) -> None:
    """Each row is an agent's id, its event and its `old_source`, which a row that is coalesced keeps."""
    db.executemany(
        "INSERT INTO inbox (agent_id, topic, seq, event, old_source) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (agent_id, topic) WHERE topic IS NOT NULL AND claimed_by IS NULL "
        "DO UPDATE SET seq = ?3, event = ?4, old_source = coalesce(?5, old_source)",
        ((agent_id, topic, event["seq"], json.dumps(event), old_source) for agent_id, event, old_source in rows),
    )
    if topic not in (None, OWN_CODE):
        db.executemany(
            "DELETE FROM inbox WHERE inbox_id IN (SELECT inbox_id FROM inbox WHERE agent_id = ? AND topic != ? "
            f"AND claimed_by IS NULL ORDER BY seq DESC LIMIT -1 OFFSET {_TOPICS_KEPT})",
            ((row[0], OWN_CODE) for row in rows),
        )
