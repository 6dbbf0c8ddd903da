"""What is broken, stale or edited under guard: now, or since a commit."""

import logging
import sqlite3

from remora.base.sqlite import transaction
from remora.base.wording import printable
from remora.links import broken_calls
from remora.memory import findings, notes
from remora.memory.findings import FindingJson
from remora.operations.access import caught_up
from remora.operations.introduced import introduced
from remora.project import Project, git
from remora.registry.tables import agents, broken_call_store, files
from remora.registry.tables.meta import get_meta, set_meta


def check(project: Project, base: str | None = None) -> list[FindingJson]:
    """The findings; with `base`, only those introduced since the merge base with that git ref."""
    from remora.reconcile import replay

    commit = None if base is None else replay.merge_base(project, base)
    with caught_up(project) as db:
        if base is None:
            _unhide_uncommitted(project, db)
        _warn_of_unchecked(project, db)
        found = findings.current(project, db) if base is None else introduced(project, db, commit)
    return [finding.to_json() for finding in found]


def _warn_of_unchecked(project: Project, db: sqlite3.Connection) -> None:
    """A file that has never parsed is most likely a fixture or a template, and is not worth a warning each time."""
    notes.sync(project, db)
    guarded = {note.file_path for note in notes.select(db, kind="guard") if not note.removed}
    for path, record in files.load(db, None).items():
        if record.error and (path in guarded or any(each.node_type != "file" for each in agents.active_in(db, path))):
            message = "%s does not parse, so its latest changes are not checked. Mend it and check again."
            logging.getLogger("remora").warning(message, printable(path))


def _unhide_uncommitted(project: Project, db: sqlite3.Connection) -> None:
    """A first scan hides every broken call in the baseline. Unhide those that uncommitted work has broken."""
    from remora.reconcile import replay

    if get_meta(db, "baseline_checked"):
        return
    keys = []
    if (hidden := broken_calls.baseline(db)) and (head := git.head(project.root)):
        with replay.rewound(project, db, head) as (earlier, _):
            old = {call.key for call in broken_calls.current(earlier) + broken_calls.baseline(earlier)}
            callers = {agent.agent_id for agent in agents.list_agents(earlier, "active")}
        keys = [call.key for call in hidden if call.key not in old and call.agent_id in callers]
    with transaction(db):
        broken_call_store.unhide(db, keys)
        set_meta(db, "baseline_checked", "1")
