"""What a model is asked for. The descriptions are part of its prompt."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

MAX_STEPS = 200

_Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=12_000)]


class Specification(BaseModel):
    spec: _Text = Field(min_length=1, description="What must be true when the work is done.")
    questions: list[_Line] = Field([], description="At most five questions that only the user can answer.")
    keywords: list[_Line] = Field([], description="Names or words to search for, to find the code concerned.")


class PlannedStep(BaseModel):
    agent: _Line = Field(description="The fqn of an existing agent, such as src/cart.py::Cart.total")
    instruction: _Text = Field(min_length=1, max_length=4000, description="What it must change in its own code.")
    depends_on: list[_Line] = Field([], description="The `agent` of each step whose result this one must see.")


class Plan(BaseModel):
    plan: _Text = Field(min_length=1, description="The approach, in a few sentences.")
    data_model: _Text = Field("", description="The types and fields that are added or changed.")
    contracts: dict[str, Any] = Field({}, description="Each new or changed signature, by name.")
    steps: list[PlannedStep] = Field(min_length=1, max_length=MAX_STEPS)
