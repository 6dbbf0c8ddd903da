"""What comes out of a turn. Nothing has happened until the effects land, in one transaction."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from remora.proposals.rewrites import Rewrite

if TYPE_CHECKING:  # A handler's process imports this module, and needs no registry.
    from remora.registry.tables.memories import Said
    from remora.registry.tables.subscriptions import PatternJson

OUT_OF_BUDGET = "The turn used up its share of the token budget. Raise REMORA_DAILY_TOKENS, or wait."
OUT_OF_TOKENS = "The model ran out of tokens before it had answered. Ask for less at once."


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


class EffectsJson(TypedDict):
    reply: str
    notes: list[str]
    findings: list[Raised]
    messages: list[Message]
    rewrite: Rewrite | None
    subscriptions: list["PatternJson"]
    store: dict[str, Any] | None
    chat: list["Said"]
    tool_calls: list[ToolCall]
    requests: int
    input_tokens: int
    output_tokens: int
    error: str | None
    is_final: bool


@dataclass
class Effects:
    reply: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[Raised] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    rewrite: Rewrite | None = None
    subscriptions: list["PatternJson"] = field(default_factory=list)
    store: dict[str, Any] | None = None
    """The whole key-value store, if the turn changed it."""
    chat: list["Said"] = field(default_factory=list)
    """What to add to the chat history."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    error: str | None = None
    """Why the turn failed. Then only its tool calls and its usage count."""
    is_final: bool = False
    """The error is one that another attempt would meet again."""

    def to_json(self) -> EffectsJson:
        return {
            "reply": self.reply,
            "notes": self.notes,
            "findings": self.findings,
            "messages": self.messages,
            "rewrite": self.rewrite,
            "subscriptions": self.subscriptions,
            "store": self.store,
            "chat": self.chat,
            "tool_calls": self.tool_calls,
            "requests": self.requests,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "error": self.error,
            "is_final": self.is_final,
        }
