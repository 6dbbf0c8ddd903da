"""A task in flight: a plain dict, which nothing validates until the next checkpoint."""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias

# Before Python 3.12, Pydantic can validate only this TypedDict.
from typing_extensions import TypedDict

Phase: TypeAlias = Literal["init", "specify", "plan", "implement", "complete"]
Outcome: TypeAlias = Literal["accepted", "rejected"]

PHASES: tuple[Phase, ...] = ("init", "specify", "plan", "implement", "complete")
SCHEMA_VERSION = "2.0.0"


class Step(TypedDict):
    id: str
    agent_id: str
    fqn: str
    """Where the agent's code was when the plan was made."""
    instruction: str
    guards: NotRequired[list[str]]


class Result(TypedDict):
    reply: str
    proposal_id: str | None


class TaskState(TypedDict):
    schema_version: str

    phase: Phase
    constitution: str
    governance_passes: bool
    feature_description: str
    spec: str
    clarifications: list[str]
    """Each question that the user has answered, with its answer."""
    plan: str
    data_model: str
    contracts: dict[str, Any]
    tasks: list[Step]
    completed_tasks: list[str]

    # Version 2 adds the rest.
    research: str
    """What the model is shown of the project."""
    unknowns: list[str]
    """The questions that await an answer."""
    task_dependencies: dict[str, list[str]]
    parallel_batches: list[list[str]]
    results: dict[str, Result]
    created_at: datetime | None
    error: str | None
    """Why the last run stopped short."""
    outcome: Outcome | None
