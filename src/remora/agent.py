"""What a role's Python handler works with.

    from remora.agent import Agent, Event

    async def handle(agent: Agent, events: list[Event]) -> None:
        if "eval(" in agent.source and "eval(" not in (agent.old_source or ""):
            agent.finding("This now calls eval.")

Nothing that a handler asks for happens until it returns. Then all of it does; if it raises, none of it does.
"""

from collections.abc import Awaitable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

__all__ = ["Agent", "Changed", "DependencyChanged", "Event", "Links", "Message", "Note"]

_MAX_TEXT = 16_000
_MAX_ACTS = 100


@dataclass(frozen=True)
class Changed:
    """The agent's own code changed, or code to which it subscribes."""

    fqn: str
    kinds: list[str]
    """Any of `created`, `edited`, `renamed`, `moved`, `removed` and `restored`."""
    old_fqn: str | None = None


@dataclass(frozen=True)
class DependencyChanged:
    """Something that the agent calls, inherits from or imports has changed."""

    fqn: str
    kinds: list[str]
    """Any of `signature`, `renamed`, `moved`, `removed` and `restored`."""
    old_fqn: str | None = None


@dataclass(frozen=True)
class Message:
    text: str
    sender: str | None = None
    """The fqn of the agent that sent it, or None for a user."""


Event: TypeAlias = Changed | DependencyChanged | Message


@dataclass(frozen=True)
class Note:
    text: str
    kind: str
    author: str
    stale: bool
    """The code has changed since the note was written or confirmed."""


@dataclass(frozen=True)
class Links:
    """Other agents, by fqn."""

    callers: list[str] = field(default_factory=list)
    callees: list[str] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    subclasses: list[str] = field(default_factory=list)
    importers: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    possible_callers: list[str] = field(default_factory=list)
    """Those with a call of this name that Remora could not resolve. Some may mean another definition."""
    not_followed: list[str] = field(default_factory=list)
    """Not fqns, but a sentence for each reason why other code may use it too."""
    seen_callers: list[str] = field(default_factory=list)
    """Those that called it while `remora test` was recording."""


class _Recorded:
    """Unlike a coroutine, it has done its work already, so awaiting it is optional."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


@dataclass(kw_only=True, slots=True, eq=False)
class Agent:
    """The file, class or function whose turn it is. Its methods work with and without `await`."""

    agent_id: str
    fqn: str
    """Such as `src/cart.py::Cart.total`."""
    name: str
    node_type: str
    """`file`, `class`, `function` or `method`."""
    file_path: str
    """From the project's root, which is the handler's working folder."""
    start_line: int
    end_line: int
    source: str = field(repr=False)
    """Its lines as they stand in the file, indentation and nested definitions included."""
    old_source: str | None = field(repr=False)
    """Its source before these events, or None if its code is new or did not change."""
    parent: str | None
    children: list[str]
    links: Links
    notes: list[Note]
    store: dict[str, Any]
    """JSON values that last from turn to turn. Each agent has one store, which its roles share."""
    _acts: list[tuple[str, Any]] = field(default_factory=list, init=False, repr=False)

    def note(self, text: str) -> Awaitable[None]:
        """Pin a note to this agent."""
        return self._record("note", _text(text))

    def finding(self, message: str, line: int | None = None) -> Awaitable[None]:
        """Report a finding to the user, at a line of the file. It stands until this role next runs on this agent."""
        if line is not None and (type(line) is not int or not 0 < line < 2**31):
            raise ValueError(f"line must be a line number of the file, counted from 1, not {line!r}")
        return self._record("finding", {"message": _text(message), "line": line})

    def send(self, to: str, text: str) -> Awaitable[None]:
        """Message another agent, by fqn, id or unique name, or else `parent`, `children` or `callers`."""
        return self._record("send", {"to": _text(to), "text": _text(text)})

    def propose(self, source: str, reason: str) -> Awaitable[None]:
        """Offer the whole of this agent's new source, for the user to accept. A later call replaces an earlier one."""
        return self._record("propose", {"source": _text(source, 2**20), "reason": _text(reason)})

    def _record(self, act: str, value: Any) -> Awaitable[None]:
        if len(self._acts) == _MAX_ACTS:
            raise ValueError(f"a turn may make at most {_MAX_ACTS} notes, findings, messages and proposals")
        self._acts.append((act, value))
        return _Recorded()


def _text(value: object, limit: int = _MAX_TEXT) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    if not value.strip() or len(value) > limit:
        raise ValueError(f"the text must not be blank or longer than {limit:,} characters")
    return value.encode(errors="backslashreplace").decode()
