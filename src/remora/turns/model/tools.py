"""A model's tools. They read, or add to the turn's Effects: none of them changes anything.

A tool is a model of its arguments. Its docstring is what the language model reads.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.proposals import rewrites
from remora.registry.tables.subscriptions import SubscriptionPattern
from remora.turns.effects import Effects, Message
from remora.turns.model import prompt
from remora.turns.model.parts import fenced
from remora.turns.snapshot import AgentView, Surroundings

_MAX_READ = 16_000
_MAX_OF_A_KIND = 5

# No `maxLength` in the schema: llama.cpp turns it into a grammar that is too large for it.
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_MAX_TEXT = 4_000


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reading(Tool):
    def read(self, surroundings: Surroundings) -> str:
        raise NotImplementedError


class Action(Tool):
    def act(self, agent: AgentView, surroundings: Surroundings, effects: Effects) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Toolbox:
    """The tools of one turn. With no agent they only read, and with no surroundings there are none."""

    effects: Effects
    surroundings: Surroundings | None = None
    agent: AgentView | None = None

    @property
    def tools(self) -> dict[str, type[Tool]]:
        return {} if self.surroundings is None else _READINGS | _ACTIONS if self.agent else _READINGS

    def use(self, name: str, arguments: str, lacks_source: bool = False) -> str:
        """Raises a RemoraError or a ValidationError that the model can act on. May block."""
        if name not in self.tools or self.surroundings is None:
            raise RemoraError(f"There is no tool '{name[:100]}'. The tools are: {', '.join(self.tools) or 'none'}.")
        tool = self.tools[name].model_validate_json(arguments)
        if isinstance(tool, Reading):
            return tool.read(self.surroundings)
        assert isinstance(tool, Action) and self.agent
        if isinstance(tool, _RewriteSelf) and lacks_source:
            raise RemoraError(
                "Your source was cut to fit your context, so you cannot rewrite it. Say so in your reply."
            )
        return tool.act(self.agent, self.surroundings, self.effects)


class _ReadFile(Reading):
    """Read a tracked file, or a range of its lines."""

    path: str = Field(description="From the project's root.")
    start_line: int | None = None
    end_line: int | None = None

    def read(self, surroundings: Surroundings) -> str:
        lines = surroundings.read_file(self.path).removesuffix("\n").split("\n")
        first = max(self.start_line or 1, 1)
        last = min(self.end_line or len(lines), len(lines))
        if first > last:
            raise RemoraError(f"That range is empty. The file has {counted(len(lines), 'line')}.")
        text = "\n".join(lines[first - 1 : last])
        if len(text) > _MAX_READ and "\n" in text[:_MAX_READ]:
            text = text[: text.rindex("\n", 0, _MAX_READ)]
            last = first + text.count("\n")
        elif len(text) > _MAX_READ:
            text, last = lines[first - 1], first
        return f"Lines {first} to {last} of {len(lines)}:\n{fenced(text, _MAX_READ)}"


class _LookUp(Reading):
    """Show another agent's source, notes and links."""

    ref: str = Field(description="An fqn such as pkg/mod.py::Class.method, or a name.")

    def read(self, surroundings: Surroundings) -> str:
        return prompt.portrait(surroundings.look_up(self.ref))


class _AddNote(Action):
    """Pin a lasting note to your code: a reason or a pitfall that the code does not show. Never a summary."""

    text: _Text

    def act(self, agent: AgentView, surroundings: Surroundings, effects: Effects) -> str:
        if any(note.text == self.text and not note.stale for note in agent.notes):
            return "You have that note already."
        _collect(effects.notes, _short(self.text), "notes")
        return "Noted."


class _Subscribe(Action):
    """Hear of later changes to the file of another agent."""

    ref: str = Field(description="An fqn, a name or a file's path.")

    def act(self, agent: AgentView, surroundings: Surroundings, effects: Effects) -> str:
        path = surroundings.look_up(self.ref).file_path
        pattern = SubscriptionPattern(event_types=["ContentChangedEvent"], path_glob=path)
        _collect(effects.subscriptions, pattern.to_json(), "subscriptions")
        return f"Subscribed to changes in {path}."


class _SendMessage(Action):
    """Send a message to other agents. They get it after your turn, so expect no answer now."""

    to: _Text = Field(description="An fqn or a name, or one of: parent, children, callers.")
    text: _Text

    def act(self, agent: AgentView, surroundings: Surroundings, effects: Effects) -> str:
        groups = {"parent": agent.parent, "children": agent.children, "callers": agent.links.get("callers")}
        if self.to in groups and not groups[self.to]:
            has_possible = self.to == "callers" and agent.links.get("possible_callers")
            advice = " Possible callers do not count: name one." if has_possible else ""
            raise RemoraError(f"You have no {self.to}.{advice}")
        # An id still names the same agent if its code is renamed before the turn lands.
        to = self.to if self.to in groups else surroundings.look_up(self.to).agent_id
        if to == agent.agent_id:
            raise RemoraError("That is you. To remember something, add a note.")
        _collect(effects.messages, Message(to=to, text=_short(self.text)), "messages")
        return "It will be sent when your turn ends."


class _RewriteSelf(Action):
    """Propose new source for your own code. The user accepts or rejects it later. A second call replaces the first."""

    source: str = Field(description="All of your source, with any decorators, and nothing else.")
    reason: _Text

    def act(self, agent: AgentView, surroundings: Surroundings, effects: Effects) -> str:
        if len(agent.source) > prompt.MAX_SOURCE:
            raise RemoraError("Your source is too long to be rewritten whole. Message the child that must change.")
        rewrites.check(agent, self.source)
        effects.rewrite = {"source": self.source, "reason": _short(self.reason)}
        return "Proposed. Your code stays as it is until the user accepts."


def _short(text: str) -> str:
    if len(text) > _MAX_TEXT:
        raise RemoraError(f"The text is longer than the limit of {_MAX_TEXT:,} characters. Shorten it.")
    return text


def _collect(collected: list[Any], item: object, plural: str) -> None:
    if item not in collected:
        if len(collected) >= _MAX_OF_A_KIND:
            raise RemoraError(f"A turn is limited to {_MAX_OF_A_KIND} {plural}. Give your reply now.")
        collected.append(item)


_READINGS: dict[str, type[Tool]] = {"read_file": _ReadFile, "look_up": _LookUp}
_ACTIONS: dict[str, type[Tool]] = {
    "add_note": _AddNote,
    "subscribe": _Subscribe,
    "send_message": _SendMessage,
    "rewrite_self": _RewriteSelf,
}
