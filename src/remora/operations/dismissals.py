"""Silencing findings, listing those that are silenced, and showing them again."""

import sqlite3
from collections.abc import Iterable

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.base.wording import printable
from remora.memory import dismissing, findings
from remora.memory.finding import in_order
from remora.memory.findings import Finding, FindingJson
from remora.operations.access import caught_up
from remora.operations.introduced import survey_since
from remora.project import Project, git
from remora.registry import refs
from remora.registry.tables import dismissals


def dismiss(project: Project, id_or_ref: str) -> list[FindingJson]:
    """Silence the finding with this id, or all of one agent's. Returns them."""
    with caught_up(project) as db:
        # `check --base` also shows what the baseline hides.
        known = {each.finding_id: (each, "") for each in findings.current(project, db) + findings.in_baseline(db)}
        if id_or_ref not in known:
            # What an earlier `check --base` showed may be mended by now, so it answers only to its id.
            elsewhere = [
                (finding, origin)
                for finding, origin in dismissing.remembered(db)
                if origin != dismissing.BASE or finding.finding_id == id_or_ref
            ]
            if head := git.head(project.root):
                # Only the past shows that a module or a method was there before the first scan.
                elsewhere += [(finding, dismissing.BASE) for finding in survey_since(project, db, head).shown]
            held = dismissals.load(db)
            known = {
                each.finding_id: (each, origin) for each, origin in elsewhere if each.finding_id not in held
            } | known
        chosen = _named(project, db, [finding for finding, _ in known.values()], id_or_ref)
        if not chosen:
            raise RemoraError(f"'{printable(id_or_ref)}' has no finding to dismiss. `remora check` lists them.")
        with transaction(db):
            for finding in chosen:
                dismissing.add(project, db, *known[finding.finding_id])
    return [finding.to_json() for finding in chosen]


def list_dismissed(project: Project) -> list[FindingJson]:
    with caught_up(project) as db:
        return [finding.to_json() for finding in _dismissed(project, db)]


def undo(project: Project, id_or_ref: str) -> list[FindingJson]:
    """End the dismissal of the finding with this id, or of all of one agent's. Returns those findings."""
    with caught_up(project) as db:
        chosen = _named(project, db, _dismissed(project, db), id_or_ref)
        if not chosen:
            raise RemoraError(f"'{printable(id_or_ref)}' has no dismissed finding. `remora dismiss --list` lists them.")
        with transaction(db):
            dismissals.remove(db, [finding.finding_id for finding in chosen])
    return [finding.to_json() for finding in chosen]


def end_mended(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """Call this after a pass, so that a mend counts even if no check sees it. Returns what is still hidden."""
    hidden = findings.survey(project, db).dismissed
    # Format 1 did not record what was dismissed. What the registry does not show was either mended, or is in the past.
    if unknown := [key for key, each in dismissals.load(db).items() if each.finding is None]:
        head = git.head(project.root)
        past = survey_since(project, db, head).dismissed if head else []
        with transaction(db):
            dismissals.remove(db, unknown)
            for finding in past:
                if finding.finding_id in unknown:
                    dismissing.add(project, db, finding, dismissing.BASE)
    return hidden


def _dismissed(project: Project, db: sqlite3.Connection) -> list[Finding]:
    now = {finding.finding_id: finding for finding in end_mended(project, db)}
    found = (now.get(key) or dismissing.finding_of(each) for key, each in dismissals.load(db).items())
    return sorted(filter(None, found), key=in_order)


def _named(project: Project, db: sqlite3.Connection, among: Iterable[Finding], id_or_ref: str) -> list[Finding]:
    """A finding in a template or a settings file has no agent, and answers to its path."""
    among = list(among)
    if chosen := [finding for finding in among if id_or_ref in (finding.finding_id, finding.note_id)]:
        return chosen
    spelled = refs.typed_fqns(project, id_or_ref) if "\0" not in id_or_ref else []
    if chosen := [finding for finding in among if finding.agent_id is None and finding.fqn in spelled]:
        return chosen
    try:
        agent = refs.resolve(db, project, id_or_ref)
    except refs.NoMatch:
        if len(id_or_ref) == len(findings.short_id("")) and not id_or_ref.strip("0123456789abcdef"):
            return []
        raise
    return [finding for finding in among if finding.agent_id == agent.agent_id]
