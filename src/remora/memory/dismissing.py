"""A dismissal's life: it hides one finding, and ends for good when that is mended or its code changes.

The registry sees most findings come and go. Some are shown only by `check --base` or by a checker, which is then their
*origin*. A pass cannot tell when one of those is mended, so its dismissal ends when a file that could mend it changes.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from remora.base.regular_files import read_or_empty
from remora.base.sqlite import transaction
from remora.memory.finding import Finding, digest
from remora.project import Project
from remora.registry.tables import dismissals, files
from remora.registry.tables.dismissals import Dismissal
from remora.registry.tables.meta import get_meta, set_meta

BASE = "--base"
"""The origin of what only `check --base` shows. That of a checker's finding is the checker's command."""


class Sifted(NamedTuple):
    shown: list[Finding]
    dismissed: list[Finding]


def add(project: Project, db: sqlite3.Connection, finding: Finding, origin: str = "") -> None:
    watched = _watched(project, finding) if origin else ""
    dismissals.add(db, Dismissal(finding.finding_id, digest(db, finding), json.dumps(vars(finding)), origin, watched))


def finding_of(dismissal: Dismissal) -> Finding | None:
    """As it was when it was dismissed."""
    return Finding(**json.loads(dismissal.finding)) if dismissal.finding else None


def sift(db: sqlite3.Connection, found: Iterable[Finding]) -> Sifted:
    held, sifted = dismissals.load(db), Sifted([], [])
    for finding in found:
        is_hidden = finding.finding_id in held and held[finding.finding_id].digest == digest(db, finding)
        (sifted.dismissed if is_hidden else sifted.shown).append(finding)
    return sifted


def sift_checked(project: Project, db: sqlite3.Connection, command: str, found: Sequence[Finding]) -> Sifted:
    """As `sift`, for all that one checker has just reported. The dismissals of what it no longer reports end."""
    sifted = sift(db, found)
    hidden = {finding.finding_id for finding in sifted.dismissed}
    remember(db, command, found)
    set_meta(
        db, f"checked {command}", json.dumps({each.file_path: _digest_of(project, each.file_path) for each in found})
    )
    dismissals.remove(
        db, [key for key, each in dismissals.load(db).items() if each.origin == command and key not in hidden]
    )
    return sifted


def still_reported(project: Project, db: sqlite3.Connection) -> list[Finding]:
    """What the checkers last reported in the files that have not changed since, less what is dismissed."""
    reported = [(finding, origin) for finding, origin in remembered(db) if origin != BASE]
    then = {origin: json.loads(get_meta(db, f"checked {origin}") or "{}") for origin in {each for _, each in reported}}
    now = {path: _digest_of(project, path) for path in {finding.file_path for finding, _ in reported}}
    return sift(
        db, [each for each, origin in reported if then[origin].get(each.file_path) == now[each.file_path]]
    ).shown


def remember(db: sqlite3.Connection, origin: str, found: Iterable[Finding]) -> None:
    listed = json.dumps([vars(finding) for finding in found])
    if listed != dismissals.reported(db).get(origin, "[]"):
        dismissals.store_reported(db, origin, listed)


def remembered(db: sqlite3.Connection) -> list[tuple[Finding, str]]:
    """What the latest check of each origin reported, with that origin."""
    reported = dismissals.reported(db)
    return [(Finding(**each), origin) for origin, listed in reported.items() for each in json.loads(listed)]


def end_mended(project: Project, db: sqlite3.Connection, held: Iterable[Dismissal], found: Iterable[Finding]) -> None:
    """`found` is all that the registry shows. `held` was read before it, so that a new dismissal is not among them."""
    hidden = {finding.finding_id: finding for finding in sift(db, found).dismissed}
    skipped = files.skipped(db)
    ended, described = [], []
    for dismissal in held:
        was = finding_of(dismissal)
        if now := hidden.get(dismissal.finding_id):
            described += [now] if was is None or dismissal.origin else []
        elif was is None or skipped.keys() & {was.file_path, was.target_path}:
            continue  # A half-typed file hides a finding without mending it.
        elif not dismissal.origin or (dismissal.digest, dismissal.watched) != (digest(db, was), _watched(project, was)):
            ended.append(dismissal.finding_id)
    # A caller that is reading one state of the registry cannot write, and leaves this to the next.
    if (ended or described) and not db.in_transaction:
        with transaction(db):
            dismissals.remove(db, ended)
            for finding in described:
                add(project, db, finding)


def _watched(project: Project, finding: Finding) -> str:
    paths = [finding.target_path, None if finding.agent_id else finding.file_path]
    return " ".join(_digest_of(project, path) for path in paths if path)


def _digest_of(project: Project, path: str) -> str:
    return sha256(read_or_empty(project.root / path)).hexdigest()
