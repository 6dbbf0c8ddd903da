"""Which inbox rows become turns. All that keeps a swarm from running away with itself is decided here."""

import logging
import os
import sqlite3
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from remora.base.events import ContentEvent, DependencyEvent, Event
from remora.base.sqlite import transaction
from remora.memory import findings
from remora.project import Project
from remora.registry.tables import agents, bindings, inbox, sources, turn_queue, verdicts
from remora.registry.tables.agents import Agent
from remora.turns.views import Glance

if TYPE_CHECKING:
    from remora.turns.roles import Role

MAX_DEPTH = 8
MAX_CHAIN_TURNS = 20

_ROWS_PER_ROUND = 2000
_ROWS_PER_TURN = 10
_LONGEST_WAIT = 6.0
"""How long saves elsewhere can put a turn off."""
_LONGEST_CHANGE = 60.0
"""Saves that never pause count as a new change after this many seconds."""
_RETURN_SECONDS = 3600
_FILE_CLOCK_LAG = 0.02
_END = 2**63 - 1


class _Wanted(NamedTuple):
    seq: int
    seen_at: float
    roles: list[str]
    path: str


class Intake:
    def __init__(self, project: Project, db: sqlite3.Connection, since: int) -> None:
        """Changes up to the event `since` are a backlog."""
        self._project = project
        self._db = db
        self._roles: dict[str, Role] = {}
        self._has_model = False
        self._since: dict[str, int] = {}
        self._latest = since
        self._read = (since, _END)
        self._messages_read = 0
        self._wanted: dict[int, _Wanted] = {}
        self._changed_at = self._chain_at = float("-inf")
        self._chain = self._echoes = 0
        self._found: list[findings.Finding] | None = None
        self.is_behind = self.expects_model = False

    def switch(self, roles: Sequence["Role"], *, has_model: bool) -> None:
        """From now on these roles can run. For one that is new, the changes before the last round are a backlog."""
        if roles and not self._roles:
            self._read = (self._latest, _END)
            inbox.close_backlog(self._db, self._latest)
        self._roles = {role.name: role for role in roles}
        self._since = {name: self._since.get(name, self._latest) for name in self._roles}
        self._has_model = has_model
        self._messages_read = 0

    def read_changes(self, latest: int) -> None:
        """Look once at each row that was delivered up to the event `latest`."""
        self._latest = latest
        if not self._roles or self._read >= (latest, _END):
            self.is_behind = False
            return
        db = self._db
        rows = inbox.unclaimed_changes(db, self._read, latest, _ROWS_PER_ROUND)
        needless, self._found = [], None
        for row in rows:
            self._wanted.pop(row.inbox_id, None)
            event, agent = row.event, agents.get_agent(db, row.agent_id)
            names = [name for name in self._applying(agent, event) if row.seq > self._since[name]]
            if not (agent and names) or event["type"] == "AgentMessageEvent":
                continue
            if names := self._needed(agent, self._with_news(agent, row, event, names)):
                self._changed_at = time.monotonic()
                self._wanted[row.inbox_id] = _Wanted(row.seq, self._changed_at, names, event["path"])
                self.expects_model |= any(self._roles[name].needs_model for name in names)
            else:
                needless.append(row)
        if needless:
            with transaction(db):
                inbox.discard(db, needless)
                verdicts.touch(db)
        self.is_behind = len(rows) == _ROWS_PER_ROUND
        self._read = (rows[-1].seq, rows[-1].inbox_id) if self.is_behind else (latest, _END)

    def _needed(self, agent: Agent, names: list[str]) -> list[str]:
        """Those of the roles that have something to do. What the others had found no longer stands."""
        if not names:
            return []
        db = self._db
        if self._found is None:
            self._found = findings.current(self._project, db)
        glance = Glance(self._project, db, agent, self._found)
        needed = [name for name in names if not self._roles[name].lacks(glance)]
        for name in {each.role for each in self._found if each.agent_id == agent.agent_id}.intersection(names):
            if name and name not in needed:
                with transaction(db):
                    verdicts.record(db, name, agent.agent_id, agent.hash, [], None)
        return needed

    def _applying(self, agent: Agent | None, event: Event) -> list[str]:
        if agent is None or agent.status != "active":
            return []
        return [name for name, role in self._roles.items() if role.applies(agent, [event])]

    def _with_news(
        self, agent: Agent, row: inbox.Delivery, event: ContentEvent | DependencyEvent, names: list[str]
    ) -> list[str]:
        """Those of the roles to which this change is new, and a person's doing."""
        db = self._db
        changes = event["changes"] if event["type"] == "ContentChangedEvent" else [event["dependency"]]
        is_own = row.topic == inbox.OWN_CODE
        if event["cause"] in ("git", "start-up") or (is_own and event["cause"] == "proposal"):
            return []
        if all(_is_back_from_git(db, change["agent_id"]) for change in changes if change["kinds"] != ["shifted"]):
            return []
        if not is_own or len(changes) > 1:
            return names
        if changes[0]["kinds"] == ["edited"] and row.old_source == sources.of_agent(db, agent.agent_id):
            return []
        return [name for name in names if not verdicts.has_handled(db, name, agent)]

    def queue_changes(self, quiet_seconds: float) -> bool:
        """Queue turns for the changes that have settled. Returns whether there were any."""
        now = time.monotonic()
        is_quiet = now - self._changed_at >= quiet_seconds and not self.is_behind
        patience = max(quiet_seconds, _LONGEST_WAIT)
        due = {number: each for number, each in self._wanted.items() if is_quiet or now - each.seen_at >= patience}
        if due:
            if not self._chain or now - self._chain_at > _LONGEST_CHANGE:
                self._chain, self._chain_at = min(each.seq for each in due.values()), now
            self._echoes = self._echoes + 1 if self._is_echo({each.path for each in due.values()}) else 0
            if self._echoes < MAX_DEPTH:
                with transaction(self._db):
                    self._queue_due(due)
            else:
                logging.getLogger("remora").warning(
                    "The code has changed during a role's turn %d times in a row, so this change starts none. "
                    "Check that no role keeps rewriting it.",
                    self._echoes,
                )
            self._wanted = {number: each for number, each in self._wanted.items() if number not in due}
        if is_quiet:
            self._chain = 0
        return bool(due)

    def _is_echo(self, paths: set[str]) -> bool:
        """Whether the files were written during turns of commands or handlers, whose writes look like any save."""
        local = [name for name, role in self._roles.items() if not role.needs_model]
        try:
            written = (os.stat(self._project.root / path).st_mtime for path in paths)
            return all(turn_queue.was_any_under_way(self._db, local, each, _FILE_CLOCK_LAG) for each in written)
        except OSError:
            return False

    def _queue_due(self, due: dict[int, _Wanted]) -> None:
        """Rows past the limit stay in the inbox, like those that no role wants."""
        for done, (inbox_id, wanted) in enumerate(due.items()):
            row = inbox.unclaimed(self._db, inbox_id, wanted.seq)
            names = [name for name in wanted.roles if name in self._roles]
            if row and not self._queue(row, names, "change", self._chain):
                logging.getLogger("remora").warning(
                    "One change starts at most %d turns, so %s more of its events start none.",
                    MAX_CHAIN_TURNS,
                    f"{len(due) - done:,}",
                )
                return

    def queue_messages(self) -> None:
        if not (self._roles or self._has_model):
            return
        db, self._found = self._db, None
        # With a model, only an orphan's messages are left over, and its code may come back.
        for row in inbox.unassigned_messages(db, 0 if self._has_model else self._messages_read):
            event, agent = row.event, agents.get_agent(db, row.agent_id)
            needed = self._needed(agent, self._applying(agent, event)) if agent else []
            # A message that no role takes goes to the model, in a turn whose role is None.
            names: Sequence[str | None] = [None] if self._has_model and not needed else needed
            if names and agent and agent.status == "active" and event["type"] == "AgentMessageEvent":
                with transaction(db):
                    self._queue(row, names, "agent" if event.get("from_agent") else "user", event.get("chain", row.seq))
            self._messages_read = row.inbox_id

    def _queue(self, row: inbox.Delivery, names: Sequence[str | None], origin: str, chain: int) -> bool:
        """Give a row to a turn of each role. Returns whether the chain had room for them all."""
        db = self._db
        event = row.event
        stopped = {}
        has_room = True
        for name in names:
            turn_id = turn_queue.joinable(db, row.agent_id, name, origin, chain, _ROWS_PER_TURN)
            if turn_id is None:
                turn_id = turn_queue.add(db, row.agent_id, name, event, origin=origin, chain=chain)
                if turn_queue.count_in_chain(db, chain) > MAX_CHAIN_TURNS:
                    stopped[turn_id] = f"One change or message leads to at most {MAX_CHAIN_TURNS} turns."
                    has_room = False
                elif event.get("depth", 0) >= MAX_DEPTH:
                    stopped[turn_id] = f"A chain of turns is at most {MAX_DEPTH} deep."
            turn_queue.assign(db, turn_id, row.inbox_id)
        for turn_id, reason in stopped.items():
            turn_queue.close(db, turn_id, "skipped", reason)
        return has_room


def _is_back_from_git(db: sqlite3.Connection, agent_id: str) -> bool:
    """Whether git took this very code away a short while ago. `git apply` brings it back looking like a save."""
    return bindings.was_taken_by_git(db, agent_id, time.time() - _RETURN_SECONDS)
