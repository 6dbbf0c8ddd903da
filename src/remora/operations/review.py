"""What a reviewer should know of a branch."""

from typing import TypedDict

from remora.memory import notes
from remora.memory.findings import FindingJson
from remora.memory.notes import NoteJson
from remora.operations import branch, coverage, guard_changes
from remora.operations.access import caught_up
from remora.operations.coverage import Coverage
from remora.operations.guard_changes import GuardChange
from remora.operations.introduced import replayed
from remora.operations.links import impact_of
from remora.past import left_alone
from remora.past.left_alone import LeftAlone
from remora.project import Project
from remora.reconcile import replay

_NO_PARTNERS = ("file", "variable")


class ReviewedChange(TypedDict):
    fqn: str
    old_fqn: str | None
    kinds: list[str]
    node_type: str
    file_path: str
    line: int


class Review(TypedDict):
    base: str | None
    """The merge base. None before the first commit."""
    changes: list[ReviewedChange]
    guards: list[GuardChange]
    notes: list[NoteJson]
    """Those on the changed code, guards included."""
    findings: list[FindingJson]
    tests: list[str]
    """As the test runner names them."""
    test_files: list[str]
    """Those in TypeScript and JavaScript."""
    complete: bool
    """Whether `tests` come from a record of the whole suite."""
    untested: list[str]
    """The changed functions that no recorded test runs."""
    possible_callers: list[str]
    left_alone: list[LeftAlone]
    """Code that usually changes with what was edited, and did not."""
    not_followed: list[str]
    """A sentence for each thing that Remora could not see."""
    coverage: Coverage
    """What `findings` covers."""
    private: list[str]
    """The ids of this clone's private notes and guards that are mentioned above."""


def review(project: Project, base: str) -> Review:
    """The work tree, committed or not, against the merge base with `base`."""
    commit = replay.merge_base(project, base)
    with caught_up(project) as db:
        with replayed(project, db, commit) as (later, sifted, changed):
            covered = coverage.of(project, later, commit, changed, len(sifted.dismissed))
        findings = [each.to_json() for each in sifted.shown]
        coverage.leave_out_reported(covered, findings)
        # A dismissal hides the finding, but not what became of the guard.
        failing = {each.note_id for each in sifted.shown + sifted.dismissed if each.kind == "guard" and each.note_id}
        with replay.rewound(project, db, commit) as (earlier, actions):
            real = branch.changes(db, earlier, actions)
            changes = sorted([*real, *branch.cosmetic(db, earlier, real)], key=branch.place)
            guards = guard_changes.since(project, db, earlier, commit, failing)
            impact = impact_of(project, db, earlier, [change.agent.agent_id for change in real], commit)
            unread = branch.unread(project, db, earlier, commit)
        pinned = notes.select(db)
        edited = [each.agent for each in real if "edited" in each.kinds and each.agent.node_type not in _NO_PARTNERS]
        touched = [each.agent.fqn for each in real if each.kinds != ["moved"]]
        partners, unknown = left_alone.since(project, db, commit, edited, touched) if commit else ([], [])
    changed_ids = {change.agent.agent_id for change in changes}
    # In a fresh clone, a note on removed code has no agent.
    old_places = {change.old.fqn for change in real if change.old}
    shown = [each for each in pinned if each.agent_id in changed_ids or (each.removed and each.fqn in old_places)]
    mentioned = {each.note_id for each in shown} | {each["note_id"] for each in [*guards, *findings]}
    # `unread` and the impact name these too, and only where they bear on the changes.
    _, *unchecked = coverage.sentences({**covered, "skipped": [], "cut_short": [], "unread_changed": []})
    return {
        "base": commit,
        "changes": [_to_json(change) for change in changes],
        "guards": guards,
        "notes": [note.to_json() for note in shown],
        "findings": findings,
        "tests": impact["test_ids"],
        "test_files": impact["test_files"],
        "complete": impact["complete"],
        "untested": impact["untested"],
        "possible_callers": impact["possible_callers"],
        "left_alone": partners,
        "not_followed": unread + unchecked + impact["not_followed"] + unknown,
        "coverage": covered,
        "private": [note.note_id for note in pinned if not note.shared and note.note_id in mentioned],
    }


def _to_json(change: branch.Change) -> ReviewedChange:
    agent = change.agent
    return {
        "fqn": agent.fqn,
        "old_fqn": change.old_fqn,
        "kinds": change.kinds,
        "node_type": agent.node_type,
        "file_path": agent.file_path,
        "line": agent.start_line,
    }
