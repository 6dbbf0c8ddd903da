"""What an agent holds beyond its identity, as `state.jsonl` shows it."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from remora import languages
from remora.base import fqns
from remora.base.wording import shortened
from remora.folders.state_file import State
from remora.registry.tables import Backup, Forget, Holding, Merge, Rekey, Table, agents, subscriptions
from remora.registry.tables.subscriptions import PatternJson, SubscriptionPattern

TABLES = (
    Table(
        "memories",
        Merge.COMBINED,
        Rekey.COMBINED,
        Forget.DELETED,
        Backup.REPLACED,
        mentions=("connections",),
        holdings=(
            Holding("chat message", "SELECT agent_id, value FROM memories, json_each(chat_history)"),
            Holding("connection", "SELECT agent_id, key, value FROM memories, json_each(connections)"),
        ),
    ),
)

_CHAT_MESSAGES = 20
_CHAT_CHARACTERS = 2000


class Said(TypedDict):
    """One message of a chat history."""

    role: str
    content: str


class Memory(TypedDict):
    connections: dict[str, str]
    chat_history: list[Any]
    """Remora adds only `Said`, but a history that was imported may hold anything."""
    custom_subscriptions: list[PatternJson]


def recall(db: sqlite3.Connection, agent_id: str) -> Memory:
    row = db.execute("SELECT connections, chat_history FROM memories WHERE agent_id = ?", (agent_id,)).fetchone()
    return {
        "connections": json.loads(row["connections"]) if row else {},
        "chat_history": json.loads(row["chat_history"]) if row else [],
        "custom_subscriptions": [custom.pattern.to_json() for custom in subscriptions.custom(db, agent_id)],
    }


def said_by(db: sqlite3.Connection, agent_id: str) -> State:
    """The chat history and the connections alone, for another agent to `absorb`."""
    held = recall(db, agent_id)
    return {"chat_history": held["chat_history"], "connections": held["connections"]}


def holders_among(db: sqlite3.Connection, agent_ids: Iterable[str]) -> set[str]:
    """Those that have anything to `recall`, or an alias. Few do, so one query is far quicker than asking each."""
    wanted = "agent_id IN (SELECT value FROM json_each(?1))"
    query = " UNION ".join(
        f"SELECT agent_id FROM {name} WHERE {wanted}" for name in ("memories", "subscriptions", "aliases")
    )
    return {agent_id for (agent_id,) in db.execute(query, (json.dumps(list(agent_ids)),))}


def add_chat(db: sqlite3.Connection, agent_id: str, messages: Sequence[Said]) -> None:
    """Add to the chat history, which keeps the latest messages and the start of a long one."""
    if not messages:
        return
    added = [{**each, "content": shortened(str(each["content"]), _CHAT_CHARACTERS)} for each in messages]
    chat = [*recall(db, agent_id)["chat_history"], *added][-_CHAT_MESSAGES:]
    db.execute(
        "INSERT INTO memories (agent_id, chat_history) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET chat_history = ?2",
        (agent_id, json.dumps(chat)),
    )
    agents.mark_unfinished(db, [agent_id])


def absorb(db: sqlite3.Connection, agent_id: str, snapshot: State) -> None:
    """Add what a snapshot holds and the registry lacks, so that the next snapshot does not lose it."""
    held = recall(db, agent_id)
    linked = links_in(snapshot)
    own = {name: target for name, target in snapshot.get("connections", {}).items() if name not in linked}
    connections = held["connections"] | own
    chat = held["chat_history"] + _without(snapshot.get("chat_history", []), held["chat_history"])
    if connections or chat:
        db.execute(
            "INSERT OR REPLACE INTO memories (agent_id, connections, chat_history) VALUES (?, ?, ?)",
            (agent_id, json.dumps(connections), json.dumps(chat)),
        )
    for pattern in snapshot.get("custom_subscriptions", []):
        subscriptions.add(db, agent_id, SubscriptionPattern.from_json(pattern))


def links_in(snapshot: State) -> dict[str, str]:
    """The connections that only show links, and are no memory. They come first, and `linked` counts them."""
    count = snapshot.get("linked")
    shown = list(snapshot.get("connections", {}).items())[: count if isinstance(count, int) else 0]
    return {name: target for name, target in shown if languages.is_source(fqns.path_of(name))}


def give_up(db: sqlite3.Connection, agent_id: str, snapshot: State) -> None:
    """Take out the chat history and connections that `absorb` put in."""
    held = recall(db, agent_id)
    lent = snapshot.get("connections", {})
    connections = {name: target for name, target in held["connections"].items() if lent.get(name) != target}
    chat = _without(held["chat_history"][::-1], snapshot.get("chat_history", []))[::-1]
    db.execute(
        "UPDATE memories SET connections = ?, chat_history = ? WHERE agent_id = ?",
        (json.dumps(connections), json.dumps(chat), agent_id),
    )


def _without(chat: list[Any], known: list[Any]) -> list[Any]:
    """Leave out one equal message for each known one, not all: the same thing can be said twice."""
    rest = list(chat)
    for said in known:
        if said in rest:
            rest.remove(said)
    return rest
