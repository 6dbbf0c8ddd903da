"""An agent's chat as a person reads it: who said what, and what has become of each unanswered message."""

import re
import sqlite3
from typing import Annotated, Literal, TypedDict

from remora.base.sqlite import reading
from remora.operations import turns
from remora.operations.access import stored
from remora.operations.lookup import agent_in
from remora.project import Project
from remora.registry.tables import inbox, memories, turn_queue
from remora.registry.tables.memories import Said

Sender = Literal["user", "self", "agent", "task", "remora"]

# A model knows only two roles, so the history names senders in its text.
# `turns/model/prompt.py` and `tasks/prompts.py` write these words.
_USER = "Message from the user:\n"
_STEP = f"{_USER}Your step in a task: "
_AFTER_STEP = "\n\nPropose your new source with rewrite_self."
_UNPROMPTED = "Do your task now."
_FENCED = re.compile(
    r"(?:Message from the agent (?P<fqn>.+)|What happened):\n"
    r"(?P<fence>`{3,})\n(?P<text>(?s:.*?))(?:\n(?P=fence)(?:\n\n|\Z)|\Z)"  # A long entry has lost its end.
)


class Message(TypedDict):
    sender: Annotated[Sender, "`self` is this agent, `agent` another, and `remora` news of a change."]
    from_fqn: str | None
    text: str


class Unanswered(Message):
    to_fqn: Annotated[str | None, "The agent that it was sent to, if this one only subscribes to it."]
    status: Literal["waiting", "running", "failed"]
    error: Annotated[str | None, "Why its last attempt failed."]


class Chat(TypedDict):
    items: Annotated[list[Said], "The history as the model is given it."]
    messages: Annotated[list[Message], "The same history, by sender."]
    unanswered: list[Unanswered]
    waiting: Annotated[str | None, "Why no turn will answer for now, if that is so."]


def chat(project: Project, agent_id: str) -> Chat:
    """A history that was imported may hold anything, so only what reads as a message is shown."""
    with stored(project) as db, reading(db):  # A turn that landed in between would show its message twice, or never.
        agent = agent_in(db, agent_id)
        history = (each for each in memories.recall(db, agent.agent_id)["chat_history"] if isinstance(each, dict))
        items = [Said(role=str(each.get("role", "")), content=str(each.get("content", ""))) for each in history]
        rows = [row for row in inbox.of_agent(db, agent.agent_id) if row.topic is None and row.event.get("text")]
        unanswered = [_unanswered(db, row) for row in rows]
        idle = [row.event for row, each in zip(rows, unanswered, strict=True) if each["status"] == "waiting"]
        waiting = turns.why_waiting(project, db, agent, idle) if idle else None
    messages = [message for said in items for message in _by_sender(said)]
    return {"items": items, "messages": messages, "unanswered": unanswered, "waiting": waiting}


def retry(project: Project, agent_id: str) -> Chat:
    """Queue again the user's messages to this agent whose turns failed."""
    turns.retry(project, agent_id)
    return chat(project, agent_id)


def _by_sender(said: Said) -> list[Message]:
    """One turn answers one kind of sender, so an entry's start decides, and no agent can pose as the user."""
    content = said["content"]
    if said["role"] != "user":
        return [_message("self", content)]
    if content == _UNPROMPTED:
        return [_message("remora", content)]
    if content.startswith(_STEP) and _AFTER_STEP in content:
        return [_message("task", content.removeprefix(_STEP).partition(_AFTER_STEP)[0])]
    if _FENCED.match(content):
        return [
            _message("agent" if each["fqn"] else "remora", each["text"], each["fqn"])
            for each in _FENCED.finditer(content)
        ]
    return [_message("user", text) for text in content.removeprefix(_USER).split(f"\n\n{_USER}")]


def _message(sender: Sender, text: str, from_fqn: str | None = None) -> Message:
    return {"sender": sender, "from_fqn": from_fqn, "text": text}


def _unanswered(db: sqlite3.Connection, row: inbox.Delivery) -> Unanswered:
    event = row.event
    assert event["type"] == "AgentMessageEvent"
    taken = turn_queue.answering(db, row.inbox_id)
    statuses = {turn.status for turn in taken}
    sender = event.get("from_fqn") or event.get("from_agent")
    return {
        **_message("agent" if sender else "user", event["text"], sender),
        "to_fqn": None if event["to_agent"] == row.agent_id else event.get("to_fqn", event["to_agent"]),
        "status": "running" if "running" in statuses else "failed" if statuses == {"failed"} else "waiting",
        "error": next((turn.error for turn in taken if turn.error), None),
    }
