"""What comes out of a turn. Nothing has happened until the effects land, in one transaction."""

from dataclasses import asdict, dataclass, field
from typing import Any, NotRequired, TypedDict

from remora.proposals.rewrites import Rewrite


class Message(TypedDict):
    to: str
    """A REF, or `parent`, `children` or `callers`."""
    text: str


class Raised(TypedDict):
    message: str
    line: int | None


class ToolCall(TypedDict):
    name: str
    arguments: Any
    result: NotRequired[str]
    error: NotRequired[str]
    started_at: float
    completed_at: float


@dataclass
class Effects:
    reply: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[Raised] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    rewrite: Rewrite | None = None
    subscriptions: list[dict[str, Any]] = field(default_factory=list)
    """Each as `SubscriptionPattern.to_json` gives it."""
    store: dict[str, Any] | None = None
    """The whole key-value store, if the turn changed it."""
    chat: list[dict[str, Any]] = field(default_factory=list)
    """What to add to the chat history."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    error: str | None = None
    """Why the turn failed. Then only its tool calls and its usage count."""
    is_final: bool = False
    """The error is one that another attempt would meet again."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
