"""Messages from users and agents. Whatever writes does so in the caller's transaction."""

import sqlite3
from collections.abc import Sequence

from remora.base.errors import RemoraError
from remora.base.events import MessageBody, MessageEvent
from remora.base.wording import counted, shortened
from remora.links import graph
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents, events, inbox
from remora.registry.tables.agents import Agent
from remora.registry.tables.turn_queue import Turn
from remora.turns.effects import Message

MAX_TEXT = 20_000
MAX_RECIPIENTS = 8


def from_user(db: sqlite3.Connection, agent_id: str, text: str, task_id: str | None = None) -> MessageEvent:
    """Log a user's message, or a step of a user's task, without delivering it."""
    agent = agents.get_agent(db, agent_id)
    if agent is None or agent.status != "active":
        name = agent.fqn if agent else agent_id
        raise RemoraError(f"The code of {name} is removed, so its agent cannot answer. Name code that exists.")
    return _logged(db, None, agent, text, 0, None, task_id)


def check(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise RemoraError(f"The message is longer than the limit of {MAX_TEXT:,} characters. Shorten it.")
    if not text.strip():
        raise RemoraError("The message is empty. Say what the agent should do or answer.")


def send_all(
    project: Project, db: sqlite3.Connection, turn: Turn, sender: Agent, messages: Sequence[Message]
) -> list[str]:
    """Deliver a turn's messages. Returns a sentence for each thing that could not be delivered."""
    faults = []
    addressed: dict[tuple[str, str], Agent] = {}
    for message in messages[: 10 * MAX_RECIPIENTS]:
        try:
            for agent in _recipients(project, db, sender, message["to"]):
                addressed[agent.agent_id, shortened(message["text"], MAX_TEXT)] = agent
        except RemoraError as error:
            faults.append(f"A message was not sent: {error}")
    for (_, text), agent in list(addressed.items())[:MAX_RECIPIENTS]:
        inbox.deliver_message(db, _logged(db, sender, agent, text, turn.depth + 1, turn.chain))
    if (unsent := len(addressed) - MAX_RECIPIENTS) > 0:
        faults.append(
            f"A turn sends at most {MAX_RECIPIENTS} messages, so it left {counted(unsent, 'message')} unsent."
        )
    return faults


def _recipients(project: Project, db: sqlite3.Connection, sender: Agent, to: str) -> list[Agent]:
    if to == "parent":
        found = agents.with_ids(db, [sender.parent_id or ""])
    elif to == "children":
        found = agents.children_of(db, sender)
    elif to == "callers":
        found = [each for each in graph.callers(db, sender) if each.agent_id != sender.agent_id]
    else:
        found = [refs.resolve(db, project, to)]
    if active := [agent for agent in found if agent.status == "active"]:
        return active
    raise RemoraError(f"no active agent answers to '{to}'.")


def _logged(
    db: sqlite3.Connection,
    sender: Agent | None,
    to: Agent,
    text: str,
    depth: int,
    chain: int | None,
    task_id: str | None = None,
) -> MessageEvent:
    from_agent, from_fqn = (sender.agent_id, sender.fqn) if sender else (None, None)
    body: MessageBody = {
        "from_agent": from_agent,
        "from_fqn": from_fqn,
        "to_agent": to.agent_id,
        "to_fqn": to.fqn,
        "text": text,
        "tags": [],
        "cause": "agent" if sender else "user",
        "depth": depth,
    }
    if chain is not None:
        body["chain"] = chain
    if task_id:
        body["from_task"] = task_id
    # The log omits a sender of None, but an inbox shows it.
    return {**events.append(db, "AgentMessageEvent", body), "from_agent": from_agent, "from_fqn": from_fqn}
