"""The order that goes to a worker and the receipt that comes back. Both are JSON, and each end checks the other's."""

import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.wording import printable, shortened
from remora.memory import findings
from remora.project import Project
from remora.registry.tables import agents
from remora.registry.tables.subscriptions import PatternJson, SubscriptionPattern
from remora.registry.tables.turn_queue import Turn
from remora.runs.linked import ForTurns
from remora.turns import views
from remora.turns.effects import Effects
from remora.turns.model.parts import Part
from remora.turns.roles import Role
from remora.turns.snapshot import AgentView, Snapshot

MALFORMED = "A worker's answer was malformed. Check that it runs this version of Remora."

_MAX_BYTES = 8 * 2**20
_MAX_LINKED = 24
_MAX_LINKED_CHARACTERS = 300_000
_MAX_CHAT = 40


@dataclass(frozen=True)
class Excerpt:
    """All of the project that the tools of a turn can read on a worker."""

    agents: list[AgentView]
    files: dict[str, str] = field(default_factory=dict)

    def read_file(self, path: str) -> str:
        if (text := self.files.get(path.removeprefix("./"))) is None:
            raise RemoraError(f"This turn can read {' and '.join(map(printable, self.files)) or 'no file'} alone.")
        return text

    def look_up(self, ref: str) -> AgentView:
        found = [each for each in self.agents if ref in (each.agent_id, each.fqn)] or [
            each for each in self.agents if fqns.is_named_by(each.fqn, ref)
        ]
        if len(found) != 1:
            names = ", ".join(each.fqn for each in found or self.agents)
            raise RemoraError(printable(f"Name one of the agents that this turn can reach: {names}."))
        return found[0]


class Order(BaseModel):
    seconds: float
    token_limit: int
    context_tokens: int | None = None
    instructions: str | None = None
    """A role's prompt, or a question's instructions."""
    snapshot: Snapshot | None = None
    excerpt: Excerpt = Excerpt([])
    request: str = ""
    parts: list[Part] = []
    """The same request, in parts that can be fitted to a context. Older workers know only the text."""
    output_type: str | None = None
    """An order with no snapshot is a task's question, and this names the class of its answer."""

    def packed(self) -> str:
        text = json.dumps(self.model_dump())
        if len(text) > _MAX_BYTES:
            raise RemoraError(f"The turn is over {_MAX_BYTES >> 20} MiB, too large for a worker. Ask a smaller agent.")
        return text


def for_turn(project: Project, db: sqlite3.Connection, turn: Turn, role: Role | None, snapshot: Snapshot) -> Order:
    """The order for a turn: its snapshot, the agent's file, and as many linked agents as fit."""
    own, snapshot = snapshot.agent, views.LocalSurroundings(project).with_reasons(snapshot)
    files, linked, room = {}, [], _MAX_LINKED_CHARACTERS
    with suppress(RemoraError):
        files[own.file_path] = views.LocalSurroundings(project).read_file(own.file_path)
    groups = [[own.parent] if own.parent else [], own.children, *own.links.values()]
    # Take one from each group in rotation, so that a thousand callers do not crowd out the one base class.
    names = dict.fromkeys(group[rank] for rank in range(_MAX_LINKED) for group in groups if rank < len(group))
    found, links = findings.current(project, db), ForTurns(project, db)
    for fqn in [name for name in names if name != own.fqn][:_MAX_LINKED]:
        for agent in agents.active_among(db, [fqn]):
            view = views.view_of(project, db, agent, found, links)
            if (size := len(repr(view))) <= room:
                linked.append(view)
                room -= size
    return Order(
        seconds=(role.timeout if role else None) or project.settings.turn_seconds,
        token_limit=turn.reserved_tokens,
        context_tokens=project.settings.context_tokens,
        instructions=role.prompt if role else None,
        snapshot=replace(snapshot, chat_history=snapshot.chat_history[-_MAX_CHAT:], store={}),
        excerpt=Excerpt([own, *linked], files),
    )


def receipt(effects: Effects, answer: BaseModel | None = None) -> str:
    sent = {name: value for name, value in asdict(effects).items() if name in _Receipt.model_fields}
    return json.dumps(sent | {"answer": answer and answer.model_dump_json()})


def opened(text: object) -> tuple[Effects, str | None]:
    """The effects in a receipt, and the JSON of a question's answer.

    A receipt that holds more than a model's tools can do is malformed.
    """
    if isinstance(text, str) and len(text) <= _MAX_BYTES:
        with suppress(ValidationError, RemoraError):
            checked = _Receipt.model_validate_json(text)
            fields = checked.model_dump(exclude_unset=True, exclude={"answer"})
            fields["error"] = checked.error and printable(checked.error)
            return Effects(**fields), checked.answer
    return Effects(error=MALFORMED), None


def failed(error: Exception) -> str:
    """The receipt for a turn that raised `error` on the worker."""
    words = shortened(" ".join(str(error).split()), 300)
    return receipt(Effects(error=f"A worker could not run the turn ({type(error).__name__}: {words})."))


def _checked_pattern(value: dict[str, Any]) -> PatternJson:
    return SubscriptionPattern.from_json(value).to_json()


_Text = Annotated[str, Field(max_length=200_000)]
_Count = Annotated[int, Field(ge=0, le=10**9)]
_Time = Annotated[float, Field(ge=0, le=1e11)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Message(_Strict):
    to: _Text
    text: _Text


class _Rewrite(_Strict):
    source: _Text
    reason: _Text


class _Said(_Strict):
    role: Literal["user", "assistant"]
    content: _Text


class _Call(_Strict):
    name: _Text
    arguments: Any
    result: _Text = ""
    error: _Text = ""
    started_at: _Time
    completed_at: _Time


class _Receipt(_Strict):
    reply: _Text = ""
    notes: list[_Text] = Field([], max_length=20)
    messages: list[_Message] = Field([], max_length=20)
    rewrite: _Rewrite | None = None
    subscriptions: list[Annotated[dict[str, Any], AfterValidator(_checked_pattern)]] = Field([], max_length=20)
    chat: list[_Said] = Field([], max_length=2)
    tool_calls: list[_Call] = Field([], max_length=100)
    requests: _Count = 0
    input_tokens: _Count = 0
    output_tokens: _Count = 0
    error: Annotated[str, Field(min_length=1, max_length=10_000)] | None = None
    is_final: bool = False
    answer: str | None = None
