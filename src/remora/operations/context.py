"""All that is worth knowing before touching some code: what reading its file and searching for its name would tell."""

import sqlite3
from collections.abc import Iterable
from functools import partial
from typing import TypedDict

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.links import gaps, graph, possible, sites
from remora.links.tests import is_test_code, script_test_files
from remora.memory import findings, notes
from remora.memory.findings import FindingJson
from remora.memory.notes import NoteJson
from remora.memory.pinning import node_named
from remora.operations.access import caught_up
from remora.operations.excerpts import Excerpts, is_comment
from remora.past import story
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents, files, sources
from remora.registry.tables.agents import Agent, AgentJson
from remora.runs import linked


class Line(TypedDict):
    file_path: str
    line: int
    text: str
    in_test: bool


class Declared(TypedDict):
    start_line: int
    end_line: int
    depth: int
    text: str


class Context(AgentJson):
    """Lists have production code first, and then the nearest folder. A line is in at most one list of uses."""

    notes: list[NoteJson]
    """With those on what is nested in it and the guards on what it stands in, the guards first."""
    findings: list[FindingJson]
    source: list[str]
    source_line: int
    """That of the first line of `source`, which starts with the comment above the code."""
    outline: list[Declared]
    """The definitions in it, but for those within functions."""
    call_sites: list[Line]
    possible_call_sites: list[Line]
    other_uses: list[Line]
    """Where it is imported, extended, passed on or named as a type."""
    mentions: list[Line]
    """The other lines in its language that have its name as a word. They may be comments, or mean other code."""
    callee_signatures: list[Line]
    links: dict[str, list[str]]
    test_files: list[str]
    """Those in TypeScript and JavaScript."""
    reasons: list[str]
    """Its latest commits, a line each, and then what could not be seen of them."""


def context(project: Project, ref: str) -> Context:
    with caught_up(project) as db:
        agent, unstored = _code(project, db, ref)
        excerpts, nested = Excerpts(db), agents.nested_in(db, agent)
        inside = [each.agent_id for each in (agent, *nested)]
        ties = linked.of_agent(project, db, agent)
        links = {kind: sorted(places, key=partial(_rank, agent)) for kind, places in ties.fqns.items()}
        found = [
            finding.to_json()
            for finding in findings.current(project, db)
            if finding.agent_id in inside
            or (finding.target_path == agent.file_path and finding.fqn in links["callers"])
        ]
        first, source = _source(db, excerpts, agent, unstored)
        calls, possible_calls, others, mentions = _uses(db, excerpts, agent)
        is_script = languages.named(agent.language).family == languages.TYPESCRIPT.family
        reached = agents.with_ids(db, graph.reach(db, inside)) if is_script else []
        direct, callers = {each["file_path"] for each in calls + others}, {*links["callers"], *links["seen_callers"]}
        links["tests"].sort(key=lambda fqn: (fqn not in callers, fqns.path_of(fqn) not in direct, fqn.count("/")))
        callees = [each for each in ties.by_kind["callees"] if each.agent_id not in inside]
        return {
            **agent.to_json(),
            "notes": _notes(db, agent, inside),
            "findings": found,
            "source": source,
            "source_line": first,
            "outline": _outline(excerpts, agent, nested) if agent.status == "active" else [],
            "call_sites": calls,
            "possible_call_sites": possible_calls,
            "other_uses": others,
            "mentions": mentions,
            "callee_signatures": _ordered(
                agent, (_line(each.fqn, each.start_line, excerpts.header(each)) for each in callees)
            ),
            "links": links | {"not_followed": [*_unseen(project, db, agent), ties.caveat]},
            "test_files": sorted(script_test_files(db, reached), key=lambda path: path not in direct),
            "reasons": story.reasons(project, db, agent),
        }


def _code(project: Project, db: sqlite3.Connection, ref: str) -> tuple[Agent, CSTNode | None]:
    """A constant, a field or a text file may have no agent. One without an id then stands in, beside its node."""
    try:
        return refs.resolve(db, project, ref), None
    except refs.NoMatch:
        if not (node := node_named(project, db, ref)):
            raise
    place = (node.fqn, node.node_type, node.name, node.file_path, None, node.start_line, node.end_line)
    return Agent("", *place, "active", node.hash, 0, 0, node.language, node.kind or node.node_type), node


def _notes(db: sqlite3.Connection, agent: Agent, inside: list[str]) -> list[NoteJson]:
    if agent.agent_id:
        over = notes.guards_over(db, agent.agent_id)
    else:
        guards = notes.select(db, path=agent.file_path, kind="guard")
        over = [each for each in guards if fqns.contains(each.fqn, agent.fqn)]
    pinned = notes.select(db, agent_ids=[agent.agent_id]) + over + notes.select(db, agent_ids=inside)
    once = {note.note_id: note for note in pinned}.values()
    return [note.to_json() for note in sorted(once, key=lambda note: note.kind != "guard")]


def _source(db: sqlite3.Connection, excerpts: Excerpts, agent: Agent, node: CSTNode | None) -> tuple[int, list[str]]:
    if agent.status != "active" or agent.node_type == "file":
        text = node.source if node else sources.of_agent(db, agent.agent_id)
        return agent.start_line, text.removesuffix("\n").split("\n")
    first = excerpts.first_line(agent.file_path, agent.start_line)
    return first, excerpts.lines(agent.file_path)[first - 1 : agent.end_line]


def _outline(excerpts: Excerpts, agent: Agent, nested: list[Agent]) -> list[Declared]:
    depths = {agent.agent_id: 0}
    found: list[Declared] = []
    for each in nested:
        if (depth := depths.get(each.parent_id or "")) is not None:
            text = excerpts.header(each)
            found.append({"start_line": each.start_line, "end_line": each.end_line, "depth": depth, "text": text})
            if each.node_type == "class":
                depths[each.agent_id] = depth + 1
    return found


def _uses(db: sqlite3.Connection, excerpts: Excerpts, agent: Agent) -> list[list[Line]]:
    """Its calls, possible calls, other uses and mentions."""
    family, name = possible.called_as(agent)
    uses = sites.uses(db, agent)
    if agent.language == languages.PYTHON.name:  # A use of what a call returned is linked to the callee too.
        uses = [use for use in uses if use.kind != "u" or excerpts.spells(use.path, use.line, name)]
    listed: set[tuple[str, int]] = set()
    groups = []
    for kinds, quote in (("c", excerpts.call), (sites.POSSIBLE, excerpts.call), ("ubi", excerpts.line)):
        new = {use[:2]: use for use in uses if use.kind in kinds and use[:2] not in listed}
        listed.update(new)
        groups.append([_line(fqns.join(path, scope), at, quote(path, at, name)) for path, at, scope, _ in new.values()])
    if agent.status == "active":
        listed.update((agent.file_path, at) for at in range(agent.start_line, agent.end_line + 1))
    spelled = () if agent.node_type == "file" else sites.spelled(db, name, family)
    mentions = [_line(path, at, excerpts.line(path, at, name)) for path, at in spelled if (path, at) not in listed]
    mentions = sorted(_ordered(agent, mentions), key=lambda each: (each["in_test"], is_comment(each["text"])))
    return [*(_ordered(agent, each) for each in groups), mentions]


def _unseen(project: Project, db: sqlite3.Connection, agent: Agent) -> list[str]:
    found = gaps.around(db, [agent]) + gaps.in_unread_code(project, [agent])
    if agent.status != "active":
        return ["This code is gone. The source is the last that Remora saw.", *found]
    if reason := files.skipped(db).get(agent.file_path):
        return [f"Its file is skipped ({reason}), so the source and lines are the last that parsed.", *found]
    return found


def _line(fqn: str, number: int, text: str) -> Line:
    return {"file_path": fqns.path_of(fqn), "line": number, "text": text, "in_test": is_test_code(fqn)}


def _ordered(agent: Agent, lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda each: (each["in_test"], _rank(agent, each["file_path"])))


def _rank(agent: Agent, fqn: str) -> tuple[bool, int]:
    folders = agent.file_path.split("/")[:-1]
    shared = sum(fqn.startswith("/".join(folders[: depth + 1]) + "/") for depth in range(len(folders)))
    return is_test_code(fqn), -shared
