"""Making a turn's effects real, once.

They commit with the inbox rows that they answer. Those that live in files are noted in the same transaction and
written afterwards, by whoever comes next if need be. Landing needs only the registry and the attempt's `Turn`.
"""

import json
import sqlite3
from typing import Any, TypedDict

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.base.wording import shortened
from remora.folders.agentfs import record_turn
from remora.memory import notes
from remora.project import Project
from remora.proposals import proposals
from remora.registry.tables import agents, memories, subscriptions, turn_queue, verdicts
from remora.registry.tables.agents import Agent
from remora.registry.tables.turn_queue import Turn
from remora.turns import budget, leases, messages
from remora.turns.effects import OUT_OF_BUDGET, OUT_OF_TOKENS, Effects, ToolCall
from remora.turns.snapshot import AgentView

_MAX_REPLY = 50_000
_MAX_REMARK = 2000
_MAX_ITEMS = 20
"""How many notes, findings, subscriptions and listed tool calls one turn can leave."""


class _Unwritten(TypedDict):
    """The effects that live in files, as the registry keeps them until they are written."""

    notes: list[str]
    store: dict[str, Any] | None
    tool_calls: list[ToolCall]


def land(project: Project, db: sqlite3.Connection, turn: Turn, effects: Effects) -> None:
    """Commit an attempt's effects. One that has lost its lease only pays for its tokens."""
    with transaction(db):
        budget.spend(db, effects.input_tokens, effects.output_tokens)
        if not leases.is_held(db, turn):
            return
        # Read the turn again: its agent may have adopted another id meanwhile, and its old id may be another's now.
        turn = turn_queue.get(db, turn.turn_id) or turn
        if (agent := agents.get_agent(db, turn.agent_id)) is None:
            return
        unwritten: _Unwritten = {"notes": [], "store": None, "tool_calls": effects.tool_calls}
        if effects.error is None:
            faults = _apply(project, db, turn, agent, effects)
            turn_queue.close(db, turn.turn_id, "done", shortened(" ".join(faults), _MAX_REMARK) or None)
            unwritten |= {"notes": effects.notes[:_MAX_ITEMS], "store": effects.store}
        else:
            # What the budget cut short may well succeed tomorrow.
            is_cut_short = effects.error in (OUT_OF_BUDGET, OUT_OF_TOKENS) and not budget.remaining(project, db)
            turn_queue.fail(
                db, turn, shortened(effects.error, _MAX_REMARK), is_final=effects.is_final and not is_cut_short
            )
        calls: list[turn_queue.ListedCall] = [
            {
                "name": call["name"],
                "arguments": shortened(json.dumps(call["arguments"]), 200),
                "error": call.get("error"),
            }
            for call in effects.tool_calls[:_MAX_ITEMS]
        ]
        turn_queue.add_tokens(db, turn.turn_id, effects.input_tokens, effects.output_tokens)
        has_files = any(unwritten.values()) or unwritten["store"] is not None
        reply = shortened(effects.reply, _MAX_REPLY)
        turn_queue.set_outcome(db, turn.turn_id, reply, calls, unwritten if has_files else None)


def _apply(project: Project, db: sqlite3.Connection, turn: Turn, agent: Agent, effects: Effects) -> list[str]:
    """Returns a sentence for each effect that was refused."""
    seen = AgentView.from_json(turn_queue.seen(db, turn.turn_id))
    memories.add_chat(db, agent.agent_id, effects.chat)
    faults = [] if turn.task_id else messages.send_all(project, db, turn, agent, effects.messages)
    if turn.role:
        found = [
            (shortened(each["message"], _MAX_REMARK), (each["line"] or seen.start_line) - seen.start_line)
            for each in effects.findings[:_MAX_ITEMS]
        ]
        handled = seen.fqn if turn.origin == "change" else None
        verdicts.record(db, turn.role, agent.agent_id, seen.hash, found, handled)
    for pattern in effects.subscriptions[:_MAX_ITEMS]:
        subscriptions.add(db, agent.agent_id, subscriptions.SubscriptionPattern.from_json(pattern))
    if effects.rewrite:
        try:
            proposal_id = proposals.create(
                project, db, seen, effects.rewrite, turn_id=turn.turn_id, depth=turn.depth, task_id=turn.task_id
            )
            turn_queue.set_proposal(db, turn.turn_id, proposal_id)
        except RemoraError as error:
            faults.append(f"Its rewrite was refused: {error}")
    return faults


def write_out(project: Project, db: sqlite3.Connection, agent_id: str) -> None:
    """Write the notes and workspace records of an agent's landed turns. Doing so twice does no harm."""
    for turn, stored in turn_queue.unwritten(db, agent_id):
        turn_id, author = turn.turn_id, turn.role or "model"
        unwritten: _Unwritten = json.loads(stored)
        agent = agents.get_agent(db, agent_id)
        for number, text in enumerate(unwritten["notes"]):
            if agent and text.strip():
                text = shortened(text, notes.MAX_TEXT)[: notes.MAX_TEXT]
                notes.add(project, db, agent, text, author=author, note_id=f"turn {turn_id} note {number}")
        if unwritten["store"] is not None or unwritten["tool_calls"]:
            # A failed attempt has a record of its own, so that it cannot stand in for the one that succeeds.
            record = turn_id if turn.status == "done" else f"{turn_id}-{turn.holder}"
            record_turn(project.state_dir, agent_id, record, unwritten["store"], unwritten["tool_calls"])
        turn_queue.mark_written(db, turn_id, stored)
