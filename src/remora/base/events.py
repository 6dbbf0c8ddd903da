"""The types of events."""

from dataclasses import dataclass, field
from typing import Any

Event = dict[str, Any]


EVENT_TYPES = ("ContentChangedEvent", "DependencyChangedEvent", "AgentMessageEvent")


@dataclass
class ContentChangedEvent:
    """A file's bytes or path changed. Each change has `agent_id`, `fqn`, `old_fqn` and `kinds`."""

    path: str
    changes: list[dict[str, Any]] = field(default_factory=list)
    old_path: str | None = None
    error: str | None = None
    """Why the file cannot be used as it now stands."""
    cause: str = "save"
    depth: int = 0
    """How many agents' turns lie between a person's act and this event."""
