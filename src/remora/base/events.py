"""The events, as the log stores them and `remora events --json` prints them. The log omits a field that is None."""

from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypeAlias, TypedDict

EVENT_TYPES = ("ContentChangedEvent", "DependencyChangedEvent", "AgentMessageEvent")


class Change(TypedDict):
    """What happened to one agent's code."""

    agent_id: str
    fqn: str
    old_fqn: str | None
    kinds: list[str]
    confidence: NotRequired[float]
    """How sure a rename or a move is, from 0 to 1."""


class ContentEvent(TypedDict):
    """A file's bytes or path changed."""

    seq: int
    type: Literal["ContentChangedEvent"]
    time: str
    path: str
    changes: list[Change]
    old_path: NotRequired[str]
    error: NotRequired[str]
    cause: str
    depth: int


class DependencyBody(TypedDict):
    path: str
    dependency: Change
    agents: list[str]
    """The ids of the dependents."""
    cause: str
    depth: int


class DependencyEvent(DependencyBody):
    """Something that other agents call, inherit from or import has changed."""

    seq: int
    type: Literal["DependencyChangedEvent"]
    time: str


class MessageBody(TypedDict):
    from_agent: NotRequired[str | None]
    """None or absent for a user's message, as is `from_fqn`."""
    from_fqn: NotRequired[str | None]
    from_task: NotRequired[str]
    """The id of the task whose step this is."""
    to_agent: str
    to_fqn: NotRequired[str]
    text: str
    tags: list[str]
    cause: str
    depth: int
    chain: NotRequired[int]
    """The `seq` of the event that began the sender's chain of turns."""


class MessageEvent(MessageBody):
    """A user or an agent sent an agent a message."""

    seq: int
    type: Literal["AgentMessageEvent"]
    time: str


Event: TypeAlias = ContentEvent | DependencyEvent | MessageEvent


@dataclass
class ContentChangedEvent:
    """A file's bytes or path changed. Each change has `agent_id`, `fqn`, `old_fqn` and `kinds`."""

    path: str
    changes: list[Change] = field(default_factory=list)
    old_path: str | None = None
    error: str | None = None
    """Why the file cannot be used as it now stands."""
    cause: str = "save"
    depth: int = 0
    """How many agents' turns lie between a person's act and this event."""
