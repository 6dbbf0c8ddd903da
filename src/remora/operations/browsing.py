"""The swarm a page at a time, for a face that cannot take whole lists."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Generic, NamedTuple, TypedDict, TypeVar, cast

from remora.base.sqlite import reading
from remora.base.wording import describe_event
from remora.links import gaps
from remora.memory import findings, notes
from remora.memory.findings import FindingJson
from remora.memory.obstacles import Obstacles
from remora.operations import proposals, tasks
from remora.operations.access import caught_up, stored
from remora.operations.lookup import Unknown, agent_in
from remora.operations.notes import NoteWithDiff, with_diff
from remora.operations.status import ProjectStatus, status
from remora.operations.turns import Usage
from remora.project import Project
from remora.registry.tables import agents, events, proposal_store, sources, turn_queue
from remora.registry.tables import history as lives
from remora.registry.tables.agents import Agent, AgentJson
from remora.registry.tables.history import HistoryEntry
from remora.registry.tables.proposal_store import OPEN, ProposalJson
from remora.registry.tables.turn_queue import TurnJson

_T = TypeVar("_T")
_SETTLED = ("running", "accepted", "rejected")


class Page(TypedDict, Generic[_T]):
    items: list[_T]
    total: int
    next_offset: int | None


class Needs(TypedDict):
    """How many things of each kind wait for the user."""

    findings: int
    stale_notes: int
    proposals: int
    tasks: int


class Status(ProjectStatus):
    usage: Usage
    needs: Needs


class Map(TypedDict):
    seq: int
    files: Annotated[
        list[list[str | int]],
        "Each file's path and agent id, and its numbers of lines, definitions, notes and findings.",
    ]
    guards: Annotated[dict[str, int], "How many of a file's notes are guards, for each file that has any."]
    stale_notes: Annotated[dict[str, int], "How many of a file's findings are stale notes, likewise."]


class ListedAgent(AgentJson):
    notes: int
    guards: Annotated[int, "How many of its notes are guards."]
    findings: int
    stale_notes: Annotated[int, "How many of its findings are stale notes."]


class Source(TypedDict):
    source: str
    start_line: int
    obstacle: Annotated[str | None, "What keeps Remora from seeing the code as it is now, such as a syntax error."]


class Linked(TypedDict):
    agent_id: str
    fqn: str
    name: str
    node_type: str


class Links(TypedDict):
    callers: list[Linked]
    seen_callers: list[Linked]
    """Those that called it while `remora test` was recording."""
    possible_callers: list[Linked]
    """Those with an unresolved call of this name."""
    callees: list[Linked]
    bases: list[Linked]
    subclasses: list[Linked]
    importers: list[Linked]
    tests: list[Linked]
    not_followed: list[str]
    """A sentence for each reason why other code may use it too."""


class EventJson(TypedDict):
    """Each type of event has further fields of its own."""

    seq: int
    type: str
    time: str
    summary: str


class EventPage(TypedDict):
    items: list[EventJson]
    total: int
    next_offset: int | None
    last_seq: int


class Window(NamedTuple):
    offset: int
    limit: int

    def page(self, items: list[_T], total: int) -> Page[_T]:
        """The page that these items are."""
        end = self.offset + self.limit
        return {"items": items, "total": total, "next_offset": end if end < total else None}

    def cut(self, whole: list[_T]) -> Page[_T]:
        """The page that this window shows of a whole list."""
        return self.page(whole[self.offset : self.offset + self.limit], len(whole))


def overview(project: Project) -> Status:
    """`status`, and how many things of each kind wait for the user. A task's proposals are settled with the task."""
    with caught_up(project) as db:
        found = findings.current(project, db)
        needs: Needs = {
            "findings": len(found),
            "stale_notes": sum(note.stale for note in notes.select(db)),
            "proposals": proposal_store.count_undecided(db),
            "tasks": sum(task["status"] not in _SETTLED for task in tasks.list_tasks(project)),
        }
    shown = status(project)
    return {**shown, "usage": shown["turns"], "needs": needs}


def file_map(project: Project) -> Map:
    """Each file's path and agent, and its numbers of lines, definitions, notes and findings."""
    with caught_up(project) as db:
        seq = events.last_seq(db)
        current = findings.current(project, db)
        pinned = [note for note in notes.select(db) if not note.removed]
        rows = agents.file_sizes(db)
    noted = Counter(note.file_path for note in pinned)
    guarded = Counter(note.file_path for note in pinned if note.kind == "guard")
    flagged = Counter(finding.file_path for finding in current)
    stale = Counter(finding.file_path for finding in current if finding.kind == "stale-note")
    return {
        "seq": seq,
        "files": [[*row, noted[row[0]], flagged[row[0]]] for row in rows],
        "guards": dict(guarded),
        "stale_notes": dict(stale),
    }


def agent_page(
    project: Project, window: Window, status: str, node_types: Sequence[str], path: str | None
) -> Page[ListedAgent]:
    """By file and line, each with its numbers of notes and findings. `path` is a file or a folder, from the root."""
    below = posixpath.normpath(path or ".").strip("/")
    below, wanted = "" if below == "." else below, None if status == "all" else status
    with caught_up(project) as db:
        current = findings.current(project, db)
        found, total = agents.page(db, wanted, node_types, below, *window)
        pinned = notes.select(db, agent_ids=[each.agent_id for each in found])
    noted = Counter(note.agent_id for note in pinned)
    guarded = Counter(note.agent_id for note in pinned if note.kind == "guard")
    flagged = Counter(finding.agent_id for finding in current)
    stale = Counter(finding.agent_id for finding in current if finding.kind == "stale-note")
    items: list[ListedAgent] = [
        {
            **each.to_json(),
            "notes": noted[each.agent_id],
            "guards": guarded[each.agent_id],
            "findings": flagged[each.agent_id],
            "stale_notes": stale[each.agent_id],
        }
        for each in found
    ]
    return window.page(items, total)


def source(project: Project, agent_id: str) -> Source:
    with stored(project) as db, reading(db):  # A save in between would put the text at the wrong line.
        agent = agent_in(db, agent_id)
        obstacle = Obstacles(project, db).before(agent.file_path, is_lost=agent.status != "active")
        text = sources.of_agent(db, agent.agent_id)
    return {"source": text, "start_line": agent.start_line, "obstacle": str(obstacle) if obstacle else None}


def linked(project: Project, agent_id: str) -> Links:
    from remora.runs.linked import of_agent

    with stored(project) as db:
        agent = agent_in(db, agent_id)
        found, not_followed = of_agent(project, db, agent).by_kind, gaps.around(db, [agent])

    def shown(kind: str) -> list[Linked]:
        return [_linked(each) for each in found[kind]]

    return {
        "callers": shown("callers"),
        "seen_callers": shown("seen_callers"),
        "possible_callers": shown("possible_callers"),
        "callees": shown("callees"),
        "bases": shown("bases"),
        "subclasses": shown("subclasses"),
        "importers": shown("importers"),
        "tests": shown("tests"),
        "not_followed": not_followed,
    }


def _linked(agent: Agent) -> Linked:
    return Linked(agent_id=agent.agent_id, fqn=agent.fqn, name=agent.name, node_type=agent.node_type)


def history_page(project: Project, window: Window, agent_id: str) -> Page[HistoryEntry]:
    with stored(project) as db:
        return window.cut(lives.of_agent(db, agent_in(db, agent_id)))


def note_page(project: Project, window: Window, agent_id: str | None, stale: bool | None) -> Page[NoteWithDiff]:
    with caught_up(project) as db:
        notes.sync(project, db)
        found = notes.select(db, agent_ids=[agent_in(db, agent_id).agent_id] if agent_id else None)
        page = window.cut([note for note in found if stale in (None, note.stale)])
        return window.page([with_diff(db, note) for note in page["items"]], page["total"])


def finding_page(project: Project, window: Window, agent_id: str | None) -> Page[FindingJson]:
    with caught_up(project) as db:
        wanted = agent_in(db, agent_id).agent_id if agent_id else None
        page = window.cut([each for each in findings.current(project, db) if wanted in (None, each.agent_id)])
    return window.page([each.to_json() for each in page["items"]], page["total"])


def proposal_page(project: Project, window: Window, status: str | None, agent_id: str | None) -> Page[ProposalJson]:
    """`status` may also be "open", for the pending and the outdated."""
    with stored(project) as db:
        wanted = agent_in(db, agent_id).agent_id if agent_id else None
    statuses = OPEN if status == "open" else (status,)
    found = (each for each in proposals.list_proposals(project) if status is None or each["status"] in statuses)
    return window.cut([each for each in found if wanted in (None, each["agent_id"])])


def turn_page(project: Project, window: Window, agent_id: str | None) -> Page[TurnJson]:
    """Newest first."""
    with stored(project) as db:
        wanted = agent_in(db, agent_id).agent_id if agent_id else None
        total = turn_queue.count(db, wanted)
        latest = turn_queue.listed(db, agent_id=wanted, limit=window.offset + window.limit)
    return window.page(latest[::-1][window.offset :], total)


def event_page(
    project: Project, since: int | None, limit: int, offset: int = 0, before: int | None = None
) -> EventPage:
    """The events after `since`, or else the latest, oldest first. They end short of the number `before`."""
    with stored(project) as db, reading(db):
        last = events.last_seq(db)
        end = last + 1 if before is None else before
        start = events.step_back(db, end, limit) if since is None else since
        found, total = events.read_events(db, start, limit, offset), events.count(db, start, end)
    items = [cast(EventJson, {**event, "summary": describe_event(event)}) for event in found if event["seq"] < end]
    return {**Window(offset, limit).page(items, total), "last_seq": last}


def dependent_page(project: Project, window: Window, seq: int) -> Page[Linked]:
    """The agents that an event told of a change, under their present names. Those forgotten since are left out."""
    with stored(project) as db, reading(db):
        event = next((each for each in events.read_events(db, seq - 1, 1) if each["seq"] == seq), None)
        if event is None:
            raise Unknown(f"The log does not hold event {seq}. The setting `event_retention` says how many it keeps.")
        told = event["agents"] if event["type"] == "DependencyChangedEvent" else []
        found = {agent.agent_id: agent for each in told if (agent := agents.get_agent(db, each))}
    return window.cut([_linked(each) for each in sorted(found.values(), key=lambda each: each.fqn)])
