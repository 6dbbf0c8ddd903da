"""The findings that are new since a commit."""

import sqlite3

from remora.memory import dismissing, findings, notes
from remora.memory.findings import Finding, Sifted
from remora.project import Project
from remora.registry.tables import broken_call_store, dismissals


def introduced(project: Project, db: sqlite3.Connection, commit: str | None) -> list[Finding]:
    return survey_since(project, db, commit).shown


def survey_since(project: Project, db: sqlite3.Connection, commit: str | None) -> Sifted:
    """The new findings that are shown, and those that are dismissed."""
    from remora.reconcile import replay

    if dismissals.load(db):
        findings.survey(project, db)
    notes.sync(project, db)
    with replay.rewound(project, db, commit) as (earlier, _):
        broken_call_store.set_baseline(earlier)
        notes.sync(project, earlier)
        before = {note.note_id: notes.code_digest(earlier, note.agent_id, note.kind) for note in notes.select(earlier)}
        replay.forward(project, earlier)
        found = [
            finding
            for finding in findings.standing(project, earlier)
            if finding.note_id is None or before.get(finding.note_id) != findings.digest(earlier, finding)
        ]
        dismissing.remember(db, dismissing.BASE, found)
        return dismissing.sift(earlier, found)
