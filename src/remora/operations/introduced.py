"""The findings that are new since a commit."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from remora.base.regular_files import read_or_empty
from remora.memory import dismissing, findings, note_findings, notes
from remora.memory.finding import in_order
from remora.memory.findings import Finding, Sifted
from remora.operations import coverage, guard_changes
from remora.project import Project
from remora.registry.tables import broken_call_store, dismissals, files


class Replayed(NamedTuple):
    db: sqlite3.Connection
    """A copy of the registry that was taken back to the commit, and then forward again."""
    sifted: Sifted
    changes: coverage.Changes


class _Then(NamedTuple):
    """A note's code at the commit."""

    digest: str
    path: str
    was_read: bool
    """If not, its file was missing or unusable, and `digest` may not be that of the commit's code."""


def introduced(project: Project, db: sqlite3.Connection, commit: str | None) -> list[Finding]:
    return survey_since(project, db, commit).shown


def survey_since(project: Project, db: sqlite3.Connection, commit: str | None) -> Sifted:
    """The new findings that are shown, and those that are dismissed."""
    with replayed(project, db, commit) as result:
        return result.sifted


@contextmanager
def replayed(project: Project, db: sqlite3.Connection, commit: str | None) -> Iterator[Replayed]:
    from remora.reconcile import replay

    if dismissals.load(db):
        findings.survey(project, db)
    notes.sync(project, db)
    with replay.rewound(project, db, commit) as (earlier, actions):
        broken_call_store.set_baseline(earlier)
        notes.sync(project, earlier)
        before = _noted_code(earlier)
        changes = coverage.changes_between(earlier, db, actions)
        replay.forward(project, earlier)
        standing = findings.standing(project, earlier)
        if commit:
            for note_id in _pinned_since(project, earlier, commit):
                before.pop(note_id, None)
        found = [
            finding
            for finding in standing
            if not (commit and (then := before.get(finding.note_id or "")))
            or not _is_old(project, earlier, commit, finding, then)
        ]
        if commit and (unseen := note_findings.not_checked_out(project, earlier)):
            differing = set(replay.changed_since(project, commit))
            found = sorted(found + [each for each in unseen if each.file_path in differing], key=in_order)
        dismissing.remember(db, dismissing.BASE, found)
        yield Replayed(earlier, dismissing.sift(earlier, found), changes)


def _noted_code(db: sqlite3.Connection) -> dict[str, _Then]:
    """By the note's id."""
    every = notes.select(db)
    read = {path for path, record in files.load(db, {note.file_path for note in every}).items() if not record.error}
    return {
        note.note_id: _Then(
            notes.code_digest(db, note.agent_id, note.kind) + note.replaced_by, note.file_path, note.file_path in read
        )
        for note in every
    }


def _pinned_since(project: Project, db: sqlite3.Connection, commit: str) -> Iterator[str]:
    """The stale shared guards that were added or confirmed after the commit, and so did not fail at it."""
    stale = [guard for guard in notes.select(db, kind="guard") if guard.shared and guard.stale]
    base = guard_changes.guards_at(project, commit) if stale else {}
    for guard in stale:
        old, anchor = base.get(guard.note_id), notes.anchor_of(db, guard)
        if not (old and anchor and old.anchor.approved == anchor.approved):
            yield guard.note_id


def _is_old(project: Project, db: sqlite3.Connection, commit: str, finding: Finding, then: _Then) -> bool:
    """Whether a finding about a note surely stood at the commit too."""
    from remora.reconcile import replay

    def is_untouched(path: str) -> bool:
        return replay.content_at(project, commit, path) == read_or_empty(project.root / path, follow=False)

    if finding.cause:
        # A setting or a permission may be new although the file is not, and a guard's own file hides what it is about.
        is_syntax_error = finding.cause.startswith(f"{finding.file_path} does not parse")
        return is_syntax_error and is_untouched(finding.file_path)
    if then.digest != findings.digest(db, finding):
        return False
    return finding.kind != "guard" or then.was_read or replay.content_at(project, commit, then.path) is None
