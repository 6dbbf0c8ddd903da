"""What needs a developer's attention. Findings are derived on demand, so one clears as soon as its cause does."""

import sqlite3

from remora.breaks import likely
from remora.links import broken_calls
from remora.links.broken_calls import BrokenCall
from remora.memory import dismissing, note_findings, notes
from remora.memory.dismissing import Sifted
from remora.memory.finding import Finding, FindingJson, digest, in_order, short_id
from remora.project import Project
from remora.registry.tables import dismissals, verdicts

__all__ = ["WARNINGS", "Finding", "FindingJson", "Sifted", "current", "digest", "short_id", "survey"]

WARNINGS = ("stale-note", "likely-break")
"""The kinds that fail `check` only with `--strict`."""


def current(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """Every finding that has not been dismissed, by file and line."""
    return survey(project, db).shown


def survey(project: Project, db: sqlite3.Connection) -> Sifted:
    """The findings that are shown and those that are dismissed. The dismissals of what is mended end here."""
    held = dismissals.load(db)
    found = standing(project, db)
    if held:
        dismissing.end_mended(project, db, held.values(), found + in_baseline(db))
    return dismissing.sift(db, found)


def standing(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """Dismissed or not."""
    notes.sync(project, db)
    found = [from_broken_call(call) for call in broken_calls.current(db)]
    found += [Finding(short_id(each.key), "likely-break", *each[1:]) for each in likely.current(project, db)]
    found += note_findings.current(project, db)
    for agent, role, text, line in verdicts.standing(db):
        place = (agent.agent_id, agent.fqn, agent.file_path, line)
        found.append(Finding(short_id((agent.agent_id, role, text)), "role", *place, text, role=role))
    return sorted(found, key=in_order)


def in_baseline(db: sqlite3.Connection) -> list[Finding]:
    return [from_broken_call(call) for call in broken_calls.baseline(db)]


def from_broken_call(call: BrokenCall) -> Finding:
    place = (call.agent_id, call.fqn, call.file_path, call.line)
    return Finding(short_id(call.key), "broken-call", *place, call.message, call.target_path)
