"""What needs a developer's attention. Findings are derived on demand, so one clears as soon as its cause does."""

import sqlite3
from dataclasses import dataclass
from hashlib import sha256
from typing import TypedDict

from remora.base import fqns
from remora.links import broken_calls
from remora.links.broken_calls import BrokenCall
from remora.memory import notes
from remora.memory.notes import Note
from remora.project import Project
from remora.registry.tables import dismissals, verdicts

WARNINGS = ("stale-note", "likely-break")
"""The kinds that fail `check` only with `--strict`."""
_QUOTED_CHARACTERS = 200


class FindingJson(TypedDict):
    finding_id: str
    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    message: str
    target_path: str | None
    note_id: str | None
    role: str | None


@dataclass(frozen=True)
class Finding:
    finding_id: str
    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    message: str
    target_path: str | None = None
    """For a broken call, the file of what is called."""
    note_id: str | None = None
    role: str | None = None

    def to_json(self) -> FindingJson:
        return {
            "finding_id": self.finding_id,
            "kind": self.kind,
            "agent_id": self.agent_id,
            "fqn": self.fqn,
            "file_path": self.file_path,
            "line": self.line,
            "message": self.message,
            "target_path": self.target_path,
            "note_id": self.note_id,
            "role": self.role,
        }


def current(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """Every finding that has not been dismissed, by file and line."""
    notes.sync(project, db)
    found = [from_broken_call(call) for call in broken_calls.current(db)]
    found += [_from_note(note) for note in notes.select(db) if _needs_attention(project, db, note)]
    found += [
        Finding(
            _short_id((agent.agent_id, role, text)),
            "role",
            agent.agent_id,
            agent.fqn,
            agent.file_path,
            line,
            text,
            role=role,
        )
        for agent, role, text, line in verdicts.standing(db)
    ]
    dismissed = dismissals.digests(db)
    found = [
        each for each in found if each.finding_id not in dismissed or dismissed[each.finding_id] != digest(db, each)
    ]
    return sorted(found, key=lambda each: (each.file_path, each.line, each.kind, each.message))


def dismiss(db: sqlite3.Connection, finding: Finding) -> None:
    dismissals.add(db, finding.finding_id, digest(db, finding))


def digest(db: sqlite3.Connection, finding: Finding) -> str:
    """Changes when the code that the finding is about does."""
    return notes.code_digest(db, finding.agent_id, "guard" if finding.kind == "guard" else "note")


def from_broken_call(call: BrokenCall) -> Finding:
    place = (call.agent_id, call.fqn, call.file_path, call.line)
    return Finding(_short_id(call.key), "broken-call", *place, call.message, call.target_path)


def id_for(note: Note) -> str:
    return _short_id(note.note_id)


def _needs_attention(project: Project, db: sqlite3.Connection, note: Note) -> bool:
    if note.kind == "note":
        return note.stale and not note.removed
    return note.stale and not notes.is_elsewhere(project, db, note)


def _from_note(note: Note) -> Finding:
    name = fqns.label(note.fqn)
    text = " ".join(note.text.split())
    quoted = text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "..."
    if note.kind == "note":
        message = f'{name} has changed since its note ("{quoted}"). If it holds: remora note confirm {note.note_id}'
    elif note.removed:
        message = f'{name} is guarded ("{quoted}") and was removed. If that is meant: remora note rm {note.note_id}'
    else:
        message = f'{name} is guarded ("{quoted}") and was edited. If that is meant: remora note confirm {note.note_id}'
    kind = "guard" if note.kind == "guard" else "stale-note"
    place = (note.agent_id, note.fqn, note.file_path, note.line)
    return Finding(id_for(note), kind, *place, message, note_id=note.note_id)


def _short_id(key: object) -> str:
    return sha256(str(key).encode()).hexdigest()[:8]
