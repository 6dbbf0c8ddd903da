"""A project's roles: which agents act on which events, and how."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from remora.base import fqns, globs
from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.base.fqns import without_ordinals
from remora.project import Project, trust
from remora.registry.tables.agents import Agent
from remora.turns.snapshot import AgentView

if TYPE_CHECKING:
    from remora.turns.views import Glance

PLACEHOLDER = re.compile(r"\{(file|fqn|name|line|agent_id)\}")


class RoleJson(TypedDict):
    name: str
    agents: tuple[str, ...]
    on: tuple[str, ...]
    when: str | None
    prompt: str | None
    run: tuple[str, ...] | None
    python: str | None
    timeout: float | None
    languages: tuple[str, ...]
    needs_model: bool


@dataclass(frozen=True)
class Role:
    name: str
    agents: tuple[str, ...]
    on: tuple[str, ...]
    prompt: str | None = None
    run: tuple[str, ...] | None = None
    python: str | None = None
    when: str | None = None
    timeout: float | None = None
    languages: tuple[str, ...] = ("python",)
    trusted_as: Mapping[str, str] | None = field(default=None, repr=False, hash=False)
    """The digests of the files from which it was loaded, if they were trusted."""

    @property
    def needs_model(self) -> bool:
        return self.prompt is not None

    @property
    def runs_tests(self) -> bool:
        return "{tests}" in (self.run or ())

    def to_json(self) -> RoleJson:
        return {
            "name": self.name,
            "agents": self.agents,
            "on": self.on,
            "when": self.when,
            "prompt": self.prompt,
            "run": self.run,
            "python": self.python,
            "timeout": self.timeout,
            "languages": self.languages,
            "needs_model": self.needs_model,
        }

    def covers(self, agent: Agent) -> bool:
        if agent.language not in self.languages or agent.node_type == "variable":
            return False
        spellings = () if agent.node_type == "file" else (agent.fqn, without_ordinals(agent.fqn))
        names = [fqns.label(fqn) for fqn in spellings]
        return any(
            covers_path(agent.file_path) and (glob is None or any(globs.matches(glob, name) for name in names))
            for covers_path, glob in self._patterns
        )

    def applies(self, agent: Agent, events: Sequence[Event]) -> bool:
        """`events` are those in the agent's inbox."""
        return any(kind in self.on for event in events for kind in _kinds(agent, event)) and self.covers(agent)

    def lacks(self, agent: "AgentView | Glance") -> str | None:
        """What the role needs and the agent does not have, such as "docstring". None if the role has work to do."""
        if self.when == "docstring" and not agent.has_docstring:
            return "docstring"
        if self.when == "stale-note" and not any(note.stale for note in agent.notes):
            return "stale note"
        if self.when == "broken-call" and not agent.findings:
            return "broken call"
        if (self.when == "tests" or self.runs_tests) and not agent.has_tests:
            return "test that reaches it"
        return None

    @cached_property
    def _patterns(self) -> list[tuple[Callable[[str], object], str | None]]:
        return [(globs.covering([path]), names) for path, names in map(fqns.split_typed, self.agents)]


class Roles(NamedTuple):
    roles: list[Role]
    errors: list[str]
    trusted: bool

    @property
    def notice(self) -> str | None:
        if self.trusted or not self.roles:
            return None
        return "This project's roles do nothing until you allow them, as they now stand, with `remora trust`."


def load(project: Project, survey: trust.Survey | None = None) -> Roles:
    """A faulty role is left out, and the others still count."""
    try:
        survey = survey or trust.survey(project.root)
    except RemoraError as error:
        return Roles([], [str(error)], False)
    found = Roles([], [], trust.allows(project.root, survey))
    for path in survey.roles:
        from remora.turns import role_files

        try:
            values = role_files.read(project.root, path, survey)
        except RemoraError as error:
            found.errors.append(str(error))
        else:
            name = path.rpartition("/")[2].removesuffix(".toml")
            found.roles.append(Role(name, **values, trusted_as=survey.digests if found.trusted else None))
    return found


def stamp(project: Project) -> Hashable:
    """A value that differs whenever `load` might, and is false when there are no role files."""
    if not trust.role_files(project.root):
        return None
    try:
        survey = trust.survey(project.root)
    except RemoraError as error:
        return str(error)
    return trust.allows(project.root, survey), tuple(survey.digests.items())


def _kinds(agent: Agent, event: Event) -> Iterator[str]:
    if event["type"] == "AgentMessageEvent":
        yield "message"
    elif event["type"] == "DependencyChangedEvent":
        yield "dependency_changed"
    else:
        changes = [change for change in event.get("changes", ()) if change["kinds"] != ["shifted"]]
        # An event that does not name the agent has reached it through a subscription.
        for change in [change for change in changes if change["agent_id"] == agent.agent_id] or changes:
            yield from change["kinds"]
