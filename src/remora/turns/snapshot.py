"""What goes into a turn. It is plain data, so it can cross to a child process or to another machine."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Protocol

from remora.base.events import Event


@dataclass(frozen=True)
class NoteView:
    note_id: str
    kind: str
    text: str
    stale: bool
    author: str


@dataclass(frozen=True)
class AgentView:
    """One agent, as a turn sees it. Other agents are named by fqn."""

    agent_id: str
    fqn: str
    node_type: str
    name: str
    file_path: str
    start_line: int
    end_line: int
    hash: str
    source: str
    parent: str | None = None
    children: list[str] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)
    """The fields of a handler's `Links`."""
    test_ids: list[str] = field(default_factory=list)
    """The tests that reach it, as pytest names them."""
    notes: list[NoteView] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """The messages of its broken calls."""
    language: str = "python"
    has_docstring: bool = False
    """Or a doc comment, which lies outside `source`."""
    has_all_tests: bool = False
    """Whether `test_ids` come from a record of the whole suite."""

    @property
    def has_tests(self) -> bool:
        return bool(self.test_ids)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "AgentView":
        fields: dict[str, Any] = {**value, "notes": [NoteView(**note) for note in value["notes"]]}
        return cls(**fields)


class _AsPlainDicts:
    """Has Pydantic, which checks what a worker is sent, pass events through whole, even from another version."""

    @staticmethod
    def __get_pydantic_core_schema__(_: object, handler: Any) -> Any:
        return handler.generate_schema(list[dict[str, object]])


@dataclass(frozen=True)
class Snapshot:
    agent: AgentView
    events: Annotated[list[Event], _AsPlainDicts]
    """What the turn answers, oldest first, as `remora events --json` prints them."""
    old_source: str | None = None
    """The agent's source before the first of those changes."""
    chat_history: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `role`, `user` or `assistant`, and a `content`, unless it was imported with other fields."""
    store: dict[str, Any] = field(default_factory=dict)
    """The lasting keys and values in the agent's workspace."""
    reasons: list[str] = field(default_factory=list)
    """The latest commits that changed it, a line each. They are read only for a model's turn."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Snapshot":
        fields: dict[str, Any] = {**value, "agent": AgentView.from_json(value["agent"])}
        return cls(**fields)


class Surroundings(Protocol):
    """What a turn may read beyond its snapshot. Each method raises a `RemoraError` that says why it refuses."""

    def read_file(self, path: str) -> str:
        """The text of a tracked file, by its path from the project's root."""

    def look_up(self, ref: str) -> AgentView:
        """The active agent that a REF names."""
