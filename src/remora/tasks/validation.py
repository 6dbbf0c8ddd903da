"""What must hold of a task at every checkpoint."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self, cast

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_serializer, field_validator, model_validator

from remora.tasks.migrations import migrated
from remora.tasks.state import PHASES, SCHEMA_VERSION, Outcome, Phase, Result, Step, TaskState

_NEEDED: dict[Phase, tuple[str, ...]] = {
    "specify": ("constitution", "governance_passes"),
    "plan": ("spec", "feature_description"),
    "implement": ("plan", "data_model"),
}


class TaskModel(BaseModel):
    """`TaskState`, field for field."""

    model_config = ConfigDict(extra="forbid")

    schema_version: str = SCHEMA_VERSION

    phase: Phase = "init"
    constitution: str = ""
    governance_passes: bool = False
    feature_description: str = ""
    spec: str = ""
    clarifications: list[str] = []
    plan: str = ""
    data_model: str = ""
    contracts: dict[str, Any] = {}
    tasks: list[Step] = []
    completed_tasks: list[str] = []

    research: str = ""
    unknowns: list[str] = []
    task_dependencies: dict[str, list[str]] = {}
    parallel_batches: list[list[str]] = []
    results: dict[str, Result] = {}
    created_at: datetime | None = None
    error: str | None = None
    outcome: Outcome | None = None

    def to_state(self) -> TaskState:
        return cast(TaskState, self.model_dump())

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        return migrated(data) if isinstance(data, dict) else data

    @field_validator("clarifications", "unknowns")
    @classmethod
    def _none_is_blank(cls, texts: list[str]) -> list[str]:
        if not all(text.strip() for text in texts):
            raise ValueError("none may be empty")
        return texts

    @field_validator("tasks")
    @classmethod
    def _ids_differ(cls, steps: list[Step]) -> list[Step]:
        if len({step["id"] for step in steps}) < len(steps):
            raise ValueError("two steps have the same id")
        return steps

    @field_validator("completed_tasks", "results")
    @classmethod
    def _are_steps(cls, ids: Any, info: ValidationInfo) -> Any:
        if strangers := set(ids) - {step["id"] for step in info.data.get("tasks", [])}:
            raise ValueError(f"step {min(strangers)} is not among the tasks")
        return ids

    @model_validator(mode="after")
    def _phase_is_earned(self) -> Self:
        for phase in PHASES[: PHASES.index(self.phase) + 1]:
            for name in _NEEDED.get(phase, ()):
                value = getattr(self, name)
                if not (value.strip() if isinstance(value, str) else value):
                    raise ValueError(f"phase {self.phase} needs {name}")
        if self.unknowns and self.phase != "specify":
            raise ValueError(f"phase {self.phase} allows no unknowns")
        if self.phase == "complete" and {step["id"] for step in self.tasks} != set(self.completed_tasks):
            raise ValueError("phase complete needs all tasks completed")
        if self.outcome == "accepted" and self.phase != "complete":
            raise ValueError("only a complete task can be accepted")
        return self

    @model_validator(mode="after")
    def _batches_keep_the_order(self) -> Self:
        if sorted(each for batch in self.parallel_batches for each in batch) != sorted(s["id"] for s in self.tasks):
            raise ValueError("parallel_batches must hold every step once")
        place = {each: n for n, batch in enumerate(self.parallel_batches) for each in batch}
        for step, needed in self.task_dependencies.items():
            if step not in place or any(place.get(each, place[step]) >= place[step] for each in needed):
                raise ValueError(f"step {step} must be in a later batch than the steps that it depends on")
        return self

    @field_serializer("contracts", when_used="json")
    def _plain_contracts(self, contracts: dict[str, Any]) -> Any:
        return _plain(contracts)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value if isinstance(value, str | int | float | bool | None) else str(value)


def new_state(**fields: Any) -> TaskState:
    return TaskModel(**fields).to_state()


def transition_state(state: TaskState, phase: Phase, updates: Mapping[str, object] | None = None) -> TaskState:
    """A new state in `phase`. Raises ValueError if the task has not earned it."""
    return new_state(**{**state, **(updates or {}), "phase": phase})
