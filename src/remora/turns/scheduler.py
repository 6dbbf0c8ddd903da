"""What the daemon runs next. Every method blocks, and one is called at a time."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

from remora.base.errors import RemoraError
from remora.base.locks import Busy, pass_lock
from remora.base.sqlite import transaction
from remora.base.wording import counted, shortened
from remora.project import Project
from remora.reconcile import provision
from remora.registry.database import data_version
from remora.registry.tables import agents, events, turn_queue
from remora.registry.tables.turn_queue import Turn
from remora.turns import budget, leases
from remora.turns.effects import Effects
from remora.turns.intake import Intake
from remora.turns.roles import Role

_log = logging.getLogger("remora")

_COOLDOWN_SECONDS = 3.0
_BACKOFF_SECONDS = (2.0, 8.0)
_REWRITE_SECONDS = 30.0


class Job(NamedTuple):
    project: Project
    turn: Turn
    role: Role | None
    lease: ExitStack
    meter: Effects
    """The tokens used so far."""
    is_resumed: bool = False
    """It is remote, and was leased before this scheduler began."""


class Scheduler:
    def __init__(self, project: Project, db: sqlite3.Connection, since: int) -> None:
        self._project = project
        self._db = db
        self._intake = Intake(project, db, since)
        self._roles: Mapping[str, Role] = {}
        self._version: int | None = None
        self._latest = since
        self._is_stirred = True
        self.is_paused = self._has_work = False
        self._running = 0
        self._startable: Iterator[Job] = iter(())
        self._away: set[str] = set()
        # Waits are kept on the monotonic clock, by turn id, by agent id, or by agent and role.
        self._waits: dict[object, float] = {}
        self._behind: set[str] = set()
        self._is_spent = False

    def look(self) -> bool:
        """Whether another connection has committed. Call it before reading the settings, and `advance` after."""
        version = data_version(self._db)
        if version == self._version:
            return False
        self._latest, self.is_paused = events.last_seq(self._db), turn_queue.is_paused(self._db)
        self._version, self._is_stirred = version, True
        return True

    def switch(self, project: Project, roles: Mapping[str, Role]) -> None:
        self._intake.switch(list(roles.values()), has_model=project.settings.has_model)
        self._project, self._roles, self._is_stirred = project, roles, True

    @property
    def expects_model(self) -> bool:
        """Whether a change has come that a model is to answer. It is known before the quiet spell is over."""
        return not self.is_paused and self._intake.expects_model

    def advance(self) -> Job | None:
        """Take in what is new, and lease a turn that may start now."""
        if job := next(self._startable, None):
            return job
        intake = self._intake
        intake.read_changes(self._latest)
        if not self.is_paused:
            if self._is_stirred:
                intake.queue_messages()
            self._has_work |= intake.queue_changes(self._project.settings.quiet_seconds)
        self._has_work |= self._is_stirred
        self._is_stirred = False
        if not self._has_work:
            return None
        now = time.monotonic()
        self._waits = {key: until for key, until in self._waits.items() if until > now}
        leases.reap(self._project, self._db)
        is_untidy = self._tidy()
        turns = turn_queue.queued_or_running(self._db)
        self._has_work = bool(turns) or is_untidy
        self._startable = self._jobs(turns)
        return next(self._startable, None)

    def _jobs(self, turns: list[Turn]) -> Iterator[Job]:
        """Yield the turns that may start, leasing each only when it is asked for. One read serves all free slots."""
        for turn in [
            turn for turn in turns if turn.status == "running" and turn.is_remote and self._is_unattended(turn)
        ]:
            self._away.add(turn.turn_id)
            yield Job(self._project, turn, None, ExitStack(), Effects(), is_resumed=True)
        for turn in sorted(turns, key=lambda turn: turn.origin != "user"):
            if self.is_paused:
                break
            # Counted apart, so that commands still run while the workers are out of reach.
            if (len(self._away) if self._goes_away(turn) else self._running) >= self._project.settings.parallel_turns:
                continue
            is_cooling = turn.origin != "user" and (turn.agent_id, turn.role) in self._waits
            is_due = turn.status == "queued" and not is_cooling and turn.turn_id not in self._waits
            if is_due and (job := self._lease(turn)):
                yield job

    def _is_unattended(self, turn: Turn) -> bool:
        return turn.turn_id not in self._away and turn.turn_id not in self._waits

    def _goes_away(self, turn: Turn) -> bool:
        role = self._roles.get(turn.role or "")
        return bool(self._project.settings.turns_url) and (role is None or role.needs_model)

    def _lease(self, turn: Turn) -> Job | None:
        db, project, role = self._db, self._project, self._roles.get(turn.role or "")
        needs_model = role is None or role.needs_model
        is_spent = needs_model and not budget.remaining(project, db)
        if needs_model and is_spent != self._is_spent:
            self._is_spent = is_spent
            if is_spent:
                _log.warning("%s", budget.refusal(project))
        agent = agents.get_agent(db, turn.agent_id)
        if agent is None or agent.status != "active":
            obstacle = "Its code was removed."
        elif role is None and (turn.role or not project.settings.has_model):
            obstacle = "Its role was switched off."
        elif is_spent and turn.origin == "change":
            obstacle = budget.refusal(project)
        elif is_spent or not leases.is_free(db, turn.agent_id):
            return None
        else:
            obstacle = None
        with ExitStack() as held:
            with transaction(db):
                if obstacle:
                    turn_queue.withdraw(db, turn, obstacle)
                    self._is_stirred = True
                    return None
                tokens = budget.grant(project, db) if needs_model else 0
                if (needs_model and not tokens) or not leases.is_free(db, turn.agent_id) or turn_queue.is_paused(db):
                    return None
                if not (now := turn_queue.get(db, turn.turn_id)) or now.status != "queued":
                    return None
                turn = leases.take(project, db, turn.turn_id, tokens, None if self._goes_away(turn) else held)
            if turn.is_remote:
                self._away.add(turn.turn_id)
            else:
                self._running += 1
            return Job(project, turn, role, held.pop_all(), Effects())

    def settle(self, job: Job, effects: Effects | None) -> None:
        """Land a job's effects, or give its turn back if it was stopped before it had any."""
        from remora.turns import landing

        turn = job.turn
        with job.lease:
            self._running -= not turn.is_remote
            self._away.discard(turn.turn_id)
            self._is_stirred = True
            if effects is None:
                leases.give_back(self._db, turn, job.meter)
                return
            self._waits[turn.agent_id, turn.role] = time.monotonic() + _COOLDOWN_SECONDS
            self._waits[turn.turn_id] = time.monotonic() + _BACKOFF_SECONDS[turn.attempts > 1]
            try:
                landing.land(job.project, self._db, turn, effects)
            except Exception:
                # A remote lease has no lock that ends it, so fail the turn, or its effects would be fetched for ever.
                if turn.is_remote:
                    failed = Effects(input_tokens=effects.input_tokens, output_tokens=effects.output_tokens)
                    failed.error = "Its effects could not be stored."
                    landing.land(job.project, self._db, turn, failed)
                raise
            self._behind.add(turn.agent_id)
            self._tidy()
        self._report(turn)

    def _tidy(self) -> bool:
        """Write what landed turns keep in files, a dead process's included. Returns whether any is left."""
        db, project = self._db, self._project
        owing = set(turn_queue.owing_agents(db))
        for agent_id in owing - self._waits.keys():
            from remora.turns import landing

            try:
                landing.write_out(project, db, agent_id)
            except (RemoraError, OSError) as error:
                self._waits[agent_id] = time.monotonic() + _REWRITE_SECONDS
                _log.error("%s The daemon keeps trying.", error)
        if self._behind:
            # A pass may hold the lock for long, and nothing should wait behind it.
            with suppress(Busy), pass_lock(project.state_dir, wait=False):
                provision.provision(db, project.state_dir, self._behind)
                self._behind.clear()
        return bool(owing or self._behind)

    def _report(self, turn: Turn) -> None:
        for shown in turn_queue.listed(self._db, turn_id=turn.turn_id):
            outcome = {"done": "done", "queued": "failed, and will be tried again"}.get(shown["status"], "failed")
            role = f" as {turn.role}" if turn.role else ""
            tokens = f" ({counted(shown['tokens'], 'token')})" if shown["tokens"] else ""
            text = f"Turn of {shown['fqn']}{role} {outcome}{tokens}"
            if said := shown["error"] or shown["reply"]:
                text += f": {shortened(' '.join(said.split()), 200)}"
            level = logging.WARNING if shown["error"] else logging.INFO
            about = {"turn_id": shown["turn_id"], "status": shown["status"], "role": shown["role"]}
            _log.log(level, "%s", text, extra={"turn": about})
