"""The findings that are new since a commit."""

import sqlite3

from remora.memory import findings, notes
from remora.memory.findings import Finding
from remora.project import Project
from remora.registry.tables import broken_call_store


def introduced(project: Project, db: sqlite3.Connection, commit: str | None) -> list[Finding]:
    from remora.reconcile import replay

    notes.sync(project, db)
    with replay.rewound(project, db, commit) as (earlier, _):
        broken_call_store.set_baseline(earlier)
        notes.sync(project, earlier)
        before = {note.note_id: notes.code_digest(earlier, note.agent_id, note.kind) for note in notes.select(earlier)}
        replay.forward(project, earlier)
        return [
            finding
            for finding in findings.current(project, earlier)
            if finding.note_id is None or before.get(finding.note_id) != findings.digest(earlier, finding)
        ]
