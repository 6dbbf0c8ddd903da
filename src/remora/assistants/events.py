"""A hook's event and its answer, in terms that belong to no assistant. Every event imports this, so it stays light."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

Json = Mapping[str, Any]
Moment = Literal["start", "prompt", "read", "before", "after", "stop"]
"""`before` and `after` are those of a tool that edits files or runs a command."""
Outcome = Callable[[str], str | None]
"""From a file's text to its text after an edit, or to None if that cannot be foreseen."""


class Read(NamedTuple):
    """The lines that the assistant was shown."""

    file: str
    first: int
    last: int


class Edit(NamedTuple):
    file: str
    outcome: Outcome
    is_moved: bool = False
    is_sought: bool = False
    """Whether the tool, finding no such file, takes one whose path ends so."""


class Command(NamedTuple):
    text: str
    is_powershell: bool
    folder: str = ""
    """Where it runs, from the event's `cwd`."""


class Event(NamedTuple):
    moment: Moment
    session_id: str
    cwd: str
    started_in: str = ""
    """The session's first folder, if `cwd` can differ from it."""
    subagent: str = ""
    is_context_lost: bool = False
    read: Read | None = None
    edits: tuple[Edit, ...] = ()
    command: Command | None = None
    allowed: tuple[str, ...] = ()
    """The codes of the objections that the user waives in a prompt."""


class Answer(NamedTuple):
    text: str
    codes: tuple[str, ...] = ()
    """Before a tool, one for each objection in the text."""
