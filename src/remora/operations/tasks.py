"""Tasks: start one, move it on, and settle its proposals."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypedDict

import anyio

from remora.base.clock import iso_time
from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.operations.access import caught_up, refuse_foreign_state, stored
from remora.project import Project, processes
from remora.proposals import proposals
from remora.registry.tables import proposal_store, turn_queue
from remora.registry.tables.proposal_store import Proposal, ProposalJson
from remora.tasks import checkpoints, constitution
from remora.tasks.phases import Run, awaited, require_model
from remora.tasks.state import Result, TaskState
from remora.tasks.validation import new_state, transition_state
from remora.turns import budget

Report: TypeAlias = Callable[[str], None]
"""Is told of progress, a sentence at a time."""

MAX_TEXT = 8_000
_COMMANDS = {"answers": "answer", "approval": "approve", "acceptance": "accept", None: "resume"}
_LOST = "Some of the task's proposals are gone, and the rest must not stand alone."
_OUTDATED = "{} has changed or gone since its step ran."


class TaskJson(TypedDict):
    task_id: str
    description: str
    phase: str
    status: str
    steps_done: int
    steps_total: int
    error: str | None
    paused: Annotated[bool, "Whether it is `failed` only because turns were paused."]
    out_of_budget: Annotated[bool, "Whether it is `failed` only for want of tokens."]
    created_at: str | None
    checkpoint: str


class StepJson(TypedDict):
    id: str
    agent_id: str
    fqn: str
    instruction: str
    guards: list[str]
    batch: int
    depends_on: list[str]
    done: bool
    reply: str
    proposal_id: str | None


class ShownTask(TaskJson):
    constitution: str
    spec: str
    questions: list[str]
    clarifications: list[str]
    plan: str
    data_model: str
    contracts: dict[str, Any]
    steps: list[StepJson]
    proposals: list[ProposalJson]
    obstacle: Annotated[str | None, "Why a task that awaits acceptance can only be rejected."]


def _unheard(_: str) -> None:
    pass


def new(project: Project, description: str, report: Report = _unheard, started: Report = _unheard) -> ShownTask:
    """Start a task, and run it until it needs the user. Here and below, a run that fails sets the result's `error`.

    `started` is told the task's id once nothing can refuse it any more.
    """
    state = new_state(feature_description=_checked(project, description, "description"), created_at=datetime.now(UTC))
    require_model(project)
    constitution.governing(project.root)
    with caught_up(project) as db:
        path = checkpoints.create(project.state_dir, state, proposal_store.task_ids(db))
        report(f"Started task {checkpoints.id_of(path)}.")
        with checkpoints.claimed(path) as state:
            return _run(project, db, path, state, report, started)


def list_tasks(project: Project) -> list[TaskJson]:
    """Oldest first. A checkpoint that cannot be loaded has the status `unreadable`, and its `error`."""
    refuse_foreign_state(project)
    found = []
    for path in checkpoints.paths(project.state_dir):
        is_running = checkpoints.is_claimed(path)
        try:
            found.append(_summary(path, checkpoints.load_checkpoint(path), is_running))
        except RemoraError as error:
            found.append({**_summary(path, new_state(), False), "status": "unreadable", "error": str(error)})
    return found


def show(project: Project, task_id: str) -> ShownTask:
    """Proposals that await acceptance are compared with the files as they are now."""
    path = checkpoints.find(project.state_dir, task_id)
    is_running = checkpoints.is_claimed(path)
    state = checkpoints.load_checkpoint(path)
    if state["outcome"] or is_running or awaited(state) != "acceptance":
        with stored(project) as db:
            return _details(db, path, state, is_running)
    with caught_up(project) as db:
        made = proposal_store.select(db, task_id=checkpoints.id_of(path))
        proposals.review(project, db, (each.agent_id for each in made))
        return _details(db, path, state)


def answer(
    project: Project, task_id: str, answers: Sequence[str], report: Report = _unheard, started: Report = _unheard
) -> ShownTask:
    """Answer the open questions, from the first on. The task goes on once none is left."""
    with _opened(project, task_id, "answers") as (db, path, state):
        questions = state["unknowns"]
        if len(answers) > len(questions):
            raise RemoraError(
                f"There are {len(answers)} answers to {counted(len(questions), 'question')}. Put each one in quotes."
            )
        state["clarifications"] += [
            f"Q: {question}\nA: {_checked(project, said, 'answer')}"
            for question, said in zip(questions, answers, strict=False)
        ]
        state["unknowns"] = questions[len(answers) :]
        return _run(project, db, path, state, report, started)


def approve(project: Project, task_id: str, report: Report = _unheard, started: Report = _unheard) -> ShownTask:
    """Let the plan's steps run."""
    with _opened(project, task_id, "approval") as (db, path, state):
        try:
            state = transition_state(state, "implement")
        except ValueError:
            raise RemoraError(f"{path} has steps, but no plan or no data_model. Mend it, or start again.") from None
        return _run(project, db, path, state, report, started)


def resume(project: Project, task_id: str, report: Report = _unheard, started: Report = _unheard) -> ShownTask:
    """Go on from the last checkpoint. This never stands in for an answer or an approval."""
    with _opened(project, task_id) as (db, path, state):
        return _run(project, db, path, state, report, started)


def accept(project: Project, task_id: str) -> ShownTask:
    """Apply all of a complete task's proposals, or none."""
    with _opened(project, task_id, "acceptance") as (db, path, state):
        task_id = checkpoints.id_of(path)
        made = proposal_store.select(db, task_id=task_id)
        again = f"Nothing was changed. Run `remora task reject {task_id}`, and start the task again."
        if _has_lost_some(state, made):
            raise RemoraError(f"{_LOST} {again}")
        try:
            # After a kill they may be applied already, with only the checkpoint behind.
            proposals.accept(project, db, [each.proposal_id for each in made if each.status in proposal_store.OPEN])
        except proposals.Outdated as outdated:
            fqn = proposals.find(db, outdated.proposal_id).fqn
            raise RemoraError(f"{_OUTDATED.format(fqn)} {again}") from None
        state["outcome"] = "accepted"
        checkpoints.save_checkpoint(state, path)
        return _details(db, path, state)


def reject(project: Project, task_id: str, reason: str | None = None) -> ShownTask:
    """End a task in any phase. Its agents are told the reason."""
    reason = _checked(project, reason, "reason") if reason else None
    with _opened(project, task_id) as (db, path, state):
        made = proposal_store.select(db, task_id=checkpoints.id_of(path))
        if any(each.status == "accepted" for each in made):
            raise RemoraError(f"Its proposals are applied already. `remora task accept {task_id}` records that.")
        proposals.reject(project, db, [each.proposal_id for each in made if each.status in proposal_store.OPEN], reason)
        state["outcome"], state["error"] = "rejected", None
        checkpoints.save_checkpoint(state, path)
        return _details(db, path, state)


@contextmanager
def _opened(
    project: Project, name: str, needed: str | None = None
) -> Iterator[tuple[sqlite3.Connection, Path, TaskState]]:
    path = checkpoints.find(project.state_dir, name)
    task_id = checkpoints.id_of(path)
    with checkpoints.claimed(path) as state:
        if state["outcome"]:
            raise RemoraError(f"Task {task_id} has been {state['outcome']}. `remora task new` starts another.")
        if needed and needed != awaited(state):
            step = f"remora task {_COMMANDS[awaited(state)]} {task_id}"
            raise RemoraError(f"Task {task_id} is not awaiting {needed}. What comes next is `{step}`.")
        with caught_up(project) as db:
            yield db, path, state


def _run(
    project: Project, db: sqlite3.Connection, path: Path, state: TaskState, report: Report, started: Report
) -> ShownTask:
    run = Run(project, db, path, state, report)
    started(checkpoints.id_of(path))
    try:
        anyio.run(run.advance)
    except ExceptionGroup as group:
        # The callers know how to word a full disk or a locked registry, but not a group of them.
        raise group.exceptions[0] from None
    return _details(db, path, run.state)


def _checked(project: Project, text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise RemoraError(f"The {what} is longer than the limit of {MAX_TEXT:,} characters. Shorten it.")
    if not text.strip():
        raise RemoraError(f"The {what} is empty. Put it in a few words.")
    return processes.without_keys(project, text.strip().encode(errors="backslashreplace").decode())


def _summary(path: Path, state: TaskState, is_running: bool) -> TaskJson:
    idle = f"awaiting-{need}" if (need := awaited(state)) else "failed" if state["error"] else "interrupted"
    status = state["outcome"] or ("running" if is_running else idle)
    failure = (state["error"] or "") if status == "failed" else ""
    return {
        "task_id": checkpoints.id_of(path),
        "description": state["feature_description"],
        "phase": state["phase"],
        "status": status,
        "steps_done": len(state["completed_tasks"]),
        "steps_total": len(state["tasks"]),
        "error": state["error"],
        "paused": failure.endswith(turn_queue.PAUSED),
        "out_of_budget": budget.is_cause_of(failure),
        "created_at": iso_time(state["created_at"].timestamp()) if state["created_at"] else None,
        "checkpoint": str(path),
    }


def _details(db: sqlite3.Connection, path: Path, state: TaskState, is_running: bool = False) -> ShownTask:
    steps = {step["id"]: step for step in state["tasks"]}
    summary, made = _summary(path, state, is_running), proposal_store.select(db, task_id=checkpoints.id_of(path))
    return {
        **summary,
        "constitution": state["constitution"],
        "spec": state["spec"],
        "questions": state["unknowns"],
        "clarifications": state["clarifications"],
        "plan": state["plan"],
        "data_model": state["data_model"],
        "contracts": state["contracts"],
        "steps": [
            {
                "guards": [],
                **steps[each],
                "batch": n,
                "depends_on": state["task_dependencies"].get(each, []),
                "done": each in state["completed_tasks"],
                **state["results"].get(each, Result(reply="", proposal_id=None)),
            }
            for n, batch in enumerate(state["parallel_batches"], 1)
            for each in batch
        ],
        "proposals": [each.to_json() for each in made],
        "obstacle": _obstacle(state, made) if summary["status"] == "awaiting-acceptance" else None,
    }


def _obstacle(state: TaskState, made: Sequence[Proposal]) -> str | None:
    if _has_lost_some(state, made):
        return _LOST
    if not made:
        return "No agent proposed a change."
    return next((_OUTDATED.format(each.fqn) for each in made if each.status == "outdated"), None)


def _has_lost_some(state: TaskState, made: Sequence[Proposal]) -> bool:
    standing = {each.proposal_id for each in made if each.status != "rejected"}
    return any(result["proposal_id"] not in (None, *standing) for result in state["results"].values())
