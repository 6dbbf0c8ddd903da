"""The loop over the phases. It runs until the task needs the user, and leaves a checkpoint after each phase."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import anyio
from pydantic import BaseModel

from remora.base.errors import RemoraError
from remora.base.wording import counted, shortened
from remora.memory import notes
from remora.project import Project
from remora.registry.tables import proposal_store, turn_queue
from remora.tasks import constitution, prompts, research
from remora.tasks.checkpoints import id_of, save_checkpoint
from remora.tasks.schedule import Unworkable, scheduled
from remora.tasks.state import Phase, Result, Step, TaskState
from remora.tasks.validation import transition_state
from remora.turns import budget, direct, execution
from remora.turns.effects import Effects
from remora.turns.model.parts import Part
from remora.turns.model.runner import ModelSettings, ask_for
from remora.turns.model.task_answers import Plan, Specification
from remora.turns.views import LocalSurroundings
from remora.workers import handover

_Answer = TypeVar("_Answer", bound=BaseModel)

_PLAN_ATTEMPTS = 3
_MAX_QUESTIONS = 5
_MAX_REPLY = 500


def awaited(state: TaskState) -> str | None:
    """What the task needs from the user: answers, approval or acceptance."""
    if state["unknowns"]:
        return "answers"
    if state["phase"] == "plan" and state["tasks"]:
        return "approval"
    return "acceptance" if state["phase"] == "complete" else None


def require_model(project: Project) -> None:
    if not project.settings.has_model:
        raise RemoraError(execution.no_model(project))


@dataclass
class Run:
    """One process's work on a task that it has claimed."""

    project: Project
    db: sqlite3.Connection
    path: Path
    state: TaskState
    report: Callable[[str], None]

    async def advance(self) -> None:
        """Why it could not go on is left in the state's `error`."""
        phases = {"init": self._init, "specify": self._specify, "plan": self._plan, "implement": self._implement}
        self.state["error"] = None
        self._save()
        try:
            while not awaited(self.state):
                await phases[self.state["phase"]]()
        except RemoraError as error:
            self.state["error"] = shortened(str(error), 4000)
            self._save()

    def _save(self) -> None:
        save_checkpoint(self.state, self.path)

    def _reach(self, phase: Phase, **updates: Any) -> None:
        self.state = transition_state(self.state, phase, updates)
        self._save()

    async def _init(self) -> None:
        text = constitution.governing(self.project.root)
        if text == constitution.DEFAULT:
            self.report(f"There is no {constitution.CONSTITUTION}, so the built-in constitution applies.")
        else:
            self.report(f"Following {constitution.CONSTITUTION}.")
        self._reach("specify", constitution=text, governance_passes=True)

    async def _specify(self) -> None:
        self.report("Writing the specification.")
        notes.sync(self.project, self.db)
        description = self.state["feature_description"]
        if not description.strip():
            raise RemoraError("It has no description. Start a new task.")
        self.state["research"] = research.survey(self.db, description)
        answer = await self._ask(prompts.SPECIFY, prompts.request(self.state), Specification)
        # One round of questions, so that a model cannot keep the user answering for ever.
        questions = [] if self.state["clarifications"] else [each for each in answer.questions if each]
        if questions:
            self._reach("specify", spec=answer.spec, unknowns=questions[:_MAX_QUESTIONS])
        else:
            self._reach("plan", spec=answer.spec, research=research.survey(self.db, description, answer.keywords))

    async def _plan(self) -> None:
        notes.sync(self.project, self.db)
        self.state["research"] = self.state["research"] or research.survey(self.db, self.state["feature_description"])
        correction: list[Part] = []
        for _ in range(_PLAN_ATTEMPTS):
            self.report("The plan has faults. Sending it back." if correction else "Planning.")
            answer = await self._ask(prompts.PLAN, prompts.request(self.state) + correction, Plan)
            try:
                steps = scheduled(self.project, self.db, answer.steps)
            except Unworkable as unworkable:
                faults = unworkable.args
                correction = prompts.correction(answer.model_dump_json(), faults)
                continue
            data_model = answer.data_model or "No change."
            self._reach("plan", plan=answer.plan, data_model=data_model, contracts=answer.contracts, **steps)
            return
        raise RemoraError(f"The model gave no workable plan in {_PLAN_ATTEMPTS} attempts. In the last: {faults[0]}")

    async def _ask(self, instructions: str, request: list[Part], output_type: type[_Answer]) -> _Answer:
        require_model(self.project)
        if turn_queue.is_paused(self.db):
            raise RemoraError(turn_queue.PAUSED)
        if not (tokens := budget.remaining(self.project, self.db)):
            raise RemoraError(budget.refusal(self.project))
        settings, surroundings = self.project.settings, LocalSurroundings(self.project)

        async def ask() -> tuple[_Answer | None, Effects]:
            question = (instructions, request, output_type)
            if not settings.turns_url and (model := ModelSettings.of(settings)):
                return await ask_for(model, *question, token_limit=tokens, surroundings=surroundings, meter=meter)
            return await handover.ask_for(settings, *question, token_limit=tokens, meter=meter)

        with budget.metered(self.db) as meter:
            answer, effects = await direct.unless_paused(self.db, ask)
        if answer is None:
            raise RemoraError(f"The model gave no usable {output_type.__name__.lower()}. {effects.error}")
        return answer

    async def _implement(self) -> None:
        state = self.state
        steps = {step["id"]: step for step in state["tasks"]}
        done = set(state["completed_tasks"])
        failures: list[str] = []
        task_id, shared = id_of(self.path), prompts.background(state)
        made = {proposal.agent_id: proposal for proposal in proposal_store.select(self.db, task_id=task_id)}

        async def take(step: Step) -> Result:
            # A kill can fall between a turn's landing and its checkpoint. The proposal outlasts the log of turns.
            if landed := made.get(step["agent_id"]):
                return Result(reply=shortened(landed.reason, _MAX_REPLY), proposal_id=landed.proposal_id)
            needed = (made.get(steps[each]["agent_id"]) for each in state["task_dependencies"].get(step["id"], ()))
            earlier = {proposal.fqn: proposal.source for proposal in needed if proposal}
            text = prompts.brief(step, state["constitution"], shared, earlier, self.project.settings.context_tokens)
            key = f"task {task_id} {state['created_at']} {step['id']}"
            workers = handover.for_project(self.project)
            outcome = await direct.take_turn(
                self.project, step["agent_id"], text, task_id=task_id, key=key, workers=workers
            )
            if outcome.proposal_id:
                # By agent, since that is indexed.
                for proposal in proposal_store.select(self.db, agent_id=step["agent_id"]):
                    if proposal.proposal_id == outcome.proposal_id:
                        made[step["agent_id"]] = proposal
            return Result(reply=shortened(outcome.reply, _MAX_REPLY), proposal_id=outcome.proposal_id)

        async def work(waiting: list[str]) -> None:
            while waiting and not failures:
                step = steps[waiting.pop()]
                try:
                    state["results"][step["id"]] = result = await take(step)
                    state["completed_tasks"].append(step["id"])
                    self._save()
                except RemoraError as error:
                    failures.append(f"Step {step['id']} ({step['fqn']}): {error}")
                else:
                    what = "proposed a change" if result["proposal_id"] else "proposed nothing"
                    self.report(f"[{len(state['completed_tasks'])}/{len(steps)}] {step['fqn']} {what}")

        self.report(f"Running {counted(len(steps) - len(done), 'step')}.")
        for batch in state["parallel_batches"]:
            waiting = [each for each in reversed(batch) if each not in done]
            # After a failure no step starts, but those under way finish: they are paid for.
            async with anyio.create_task_group() as group:
                for _ in range(min(len(waiting), self.project.settings.parallel_turns)):
                    group.start_soon(work, waiting)
            if failures:
                raise RemoraError(failures[0])
        self._reach("complete")
