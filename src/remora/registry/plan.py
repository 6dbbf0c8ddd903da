"""From matched nodes to actions and events. No I/O."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from remora.base.events import Change, ContentChangedEvent, Event
from remora.base.fqns import without_ordinals
from remora.base.nodes import CSTNode, Skipped
from remora.identity import Known, Match


class _Remarks(TypedDict, total=False):
    reason: str
    error: str


class ActionJson(Change, _Remarks):
    action: str
    node_type: str


class Summary(TypedDict):
    create: int
    update: int
    delete: int
    noop: int
    failed: int


class ReportJson(TypedDict):
    actions: list[ActionJson]
    summary: Summary
    skipped: list[Skipped]


@dataclass(slots=True)
class Action:
    action: str
    agent_id: str
    fqn: str
    old_fqn: str | None
    kinds: list[str]
    node_type: str
    confidence: float | None = None
    """How sure a rename or a move is, from 0 to 1."""
    reason: str | None = None
    """Why an agent whose code did not change is updated."""
    error: str | None = None

    def as_change(self) -> Change:
        change: Change = {
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "old_fqn": self.old_fqn,
            "kinds": self.kinds,
        }
        if self.confidence is not None:
            change["confidence"] = self.confidence
        return change

    def to_json(self) -> ActionJson:
        remarks: _Remarks = {}
        if self.reason:
            remarks["reason"] = self.reason
        if self.error:
            remarks["error"] = self.error
        return {"action": self.action, **self.as_change(), "node_type": self.node_type, **remarks}


@dataclass(slots=True)
class Step:
    """An action with what it is made of: the agent as it was, and its node as it is."""

    action: Action
    old: Known | None
    node: CSTNode | None
    parent_id: str | None = None
    twin: Known | None = None
    """The younger agent that gives up this place, and becomes an alias."""


@dataclass
class Report:
    """What a pass did, or would do."""

    actions: list[Action]
    noop: int
    skipped: dict[str, str]
    first_scan: bool
    held: set[str]
    folders: list[str]
    events: list[Event] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return sum(action.error is not None for action in self.actions)

    def to_json(self) -> ReportJson:
        planned = Counter(action.action for action in self.actions)
        return {
            "actions": [action.to_json() for action in self.actions],
            "summary": {
                "create": planned["create"],
                "update": planned["update"],
                "delete": planned["delete"],
                "noop": self.noop,
                "failed": self.failed,
            },
            "skipped": [{"path": path, "reason": reason} for path, reason in sorted(self.skipped.items())],
        }


def diff(
    old: Sequence[Known],
    new: Sequence[CSTNode],
    matches: Mapping[str, Match],
    new_id: Callable[[str], str],
    parents: Mapping[str, str] | None = None,
) -> list[Step]:
    """`parents` has the ids, by fqn, of parents that are not among the `new` nodes."""
    ids = {node.fqn: matches[node.fqn].agent.agent_id if node.fqn in matches else new_id(node.fqn) for node in new}
    elders = {match.twin.agent_id: match.agent.agent_id for match in matches.values() if match.twin}
    places = [(node, (parents or ids).get(node.parent_fqn or "")) for node in new]
    places += [
        (twin.as_node(), elders.get(twin.parent_id or "", twin.parent_id))
        for fqn, match in matches.items()
        if (twin := match.twin) and fqn not in ids
    ]
    steps = []
    for node, parent_id in places:
        match = matches.get(node.fqn)
        if match is None:
            action = Action("create", ids[node.fqn], node.fqn, None, ["created"], node.node_type)
            steps.append(Step(action, None, node, parent_id))
        elif update := _update(match, node, parent_id):
            steps.append(Step(update, match.agent, node, parent_id, match.twin))
    kept = {*ids.values(), *elders, *elders.values()}
    return steps + [
        Step(Action("delete", agent.agent_id, agent.fqn, None, ["removed"], agent.node_type), agent, None)
        for agent in old
        if agent.agent_id not in kept
    ]


def _update(match: Match, node: CSTNode, parent_id: str | None) -> Action | None:
    old = match.agent
    is_back = old.status != "active"
    kinds = ["restored"] if is_back else []
    if old.name:
        kinds += kinds_of_change(old, node, match.twin is not None)
    if not kinds and old.name:
        if (old.start_line, old.end_line, old.fqn) != (node.start_line, node.end_line, node.fqn):
            kinds = ["shifted"]
        elif is_current(old, node, parent_id):
            return None
    return Action(
        "create" if is_back else "update",
        old.agent_id,
        node.fqn,
        old.fqn if old.name and old.fqn != node.fqn else None,
        kinds,
        node.node_type,
        confidence=round(match.confidence, 2) if "renamed" in kinds or "moved" in kinds else None,
        reason=None if kinds else "its record is out of date",
    )


def is_current(old: Known, node: CSTNode, parent_id: str | None) -> bool:
    """Whether the agent's record has the node's values, apart from its place, name and hash."""
    stored = (old.parent_id, old.node_type, old.file_path, old.signature, old.fingerprint, old.language, old.kind)
    return stored == (
        parent_id,
        node.node_type,
        node.file_path,
        node.signature,
        node.fingerprint,
        node.language,
        node.kind,
    )


def kinds_of_change(old: Known | CSTNode, node: CSTNode, takes_over: bool = False) -> list[str]:
    differs = {
        "renamed": old.name != node.name,
        "moved": takes_over or (old.fqn != node.fqn and _container(old) != _container(node)),
        "edited": old.hash != node.hash,
    }
    return [kind for kind, is_so in differs.items() if is_so]


def _container(each: Known | CSTNode) -> str:
    if each.node_type == "file":
        return posixpath.dirname(each.file_path)
    return without_ordinals(each.fqn).removesuffix(each.name)


def content_events(
    steps: Sequence[Step], paths: Iterable[str], errors: Mapping[str, str], cause: str
) -> list[ContentChangedEvent]:
    """One event for each of `paths` and each file with changes. A file that moved is listed under its new path only."""
    moves = {
        step.old.file_path: step.node.file_path
        for step in steps
        if step.old
        and step.node
        and step.node.node_type == "file"
        and step.action.old_fqn
        and step.old.status == "active"
    }
    changes: dict[str, list[Change]] = {moves.get(path, path): [] for path in paths}
    for step in steps:
        if step.action.kinds:
            path = step.node.file_path if step.node else step.old.file_path if step.old else ""
            changes.setdefault(path if step.node else moves.get(path, path), []).append(step.action.as_change())
    origins = {new: old for old, new in moves.items()}
    return [
        ContentChangedEvent(path, changes[path], origins.get(path), errors.get(path), cause) for path in sorted(changes)
    ]
