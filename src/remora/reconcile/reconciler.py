"""The one path from the work tree to the registry: scan, plan, commit, provision."""

import os
import sqlite3
from collections.abc import Collection, Container, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from remora import identity, languages
from remora.base.errors import RemoraError
from remora.base.events import Event
from remora.base.locks import pass_lock
from remora.base.nodes import CSTNode
from remora.base.sqlite import reading, transaction
from remora.languages import uncollected
from remora.project import Project, causes, git, private_notes
from remora.reconcile import coverage, provision, writes
from remora.reconcile.commit import commit, store_slice
from remora.reconcile.scan import Progress, Scan, scan_disk, scan_nodes
from remora.registry import plan
from remora.registry.database import explained, large_cache
from remora.registry.plan import Action, Report, Step
from remora.registry.tables import agents, events, files, proposal_store
from remora.registry.tables.lookup import StoredLookup, record_births
from remora.registry.tables.meta import get_meta, set_meta

_WORTH_A_PROCESS = 1000  # Actions.


@uncollected()
def preview(project: Project, db: sqlite3.Connection) -> Report:
    """What `reconcile` would do."""
    with explained(project.registry_path):
        check_root(project, db)
        with reading(db):
            scan = scan_disk(project, db)
            by_git = causes.is_by_git(project.root, scan.changed | scan.gone)
            return _plan(project, db, scan, None, by_git=by_git, check_folders=True)[1]


@uncollected()
def reconcile(
    project: Project,
    db: sqlite3.Connection,
    *,
    paths: Collection[str] | None = None,
    cause: str,
    check_folders: bool = False,
    hold: Container[str] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Bring the registry and the agents' folders up to date with the files at or below `paths`, or with all.

    With `hold`, a file that has been emptied is only believed if it is in `hold`, and is else reported as held.
    """
    with explained(project.registry_path), pass_lock(project.state_dir):
        check_root(project, db)
        _follow_private_notes(project, db)
        if is_restored := get_meta(db, "restoring"):
            from remora.reconcile.restoring import place_files

            place_files(db, project.state_dir)
            # Whoever comes first, all that has changed since the backup is a backlog, which starts no turn.
            paths, cause = None, "start-up"
        accepted = _follow_accepted(project, db)
        scope = (
            None
            if paths is None or "" in paths or not get_meta(db, "root") or coverage.has_grown(project, db)
            else set(paths)
        )
        is_blank = scope is None and not get_meta(db, "root") and StoredLookup(db).is_empty
        scan = scan_disk(project, db, scope, hold, progress, partial(_store_slice, db) if is_blank else None)
        if cause in ("save", "start-up") and causes.is_by_git(project.root, scan.changed | scan.gone):
            cause = "git"
        report = _apply(project, db, scan, scope, cause, check_folders, progress)
        report.events = accepted + report.events
        if is_restored:
            set_meta(db, "restoring", "")
        return report


def _store_slice(db: sqlite3.Connection, scan: Scan) -> list[Action]:
    with large_cache(db), transaction(db):
        return store_slice(db, scan)


def _follow_private_notes(project: Project, db: sqlite3.Connection) -> None:
    """If the project's folder has moved, its private notes follow. The registry still says where it was."""
    if (survey := private_notes.survey(project)) and survey != get_meta(db, "private_notes"):
        from remora.project import moves

        moves.follow(project, _recorded_root(db), files.load(db, None).keys())
        set_meta(db, "private_notes", private_notes.survey(project))


def _recorded_root(db: sqlite3.Connection) -> Path | None:
    root = get_meta(db, "root")
    return Path(os.fsdecode(bytes.fromhex(root))) if root else None


def _follow_accepted(project: Project, db: sqlite3.Connection) -> list[Event]:
    """What a proposal wrote gets a pass of its own, so that it has its own cause whoever finds it first."""
    paths = writes.recover(project.root, db)
    if paths is None:
        return []
    logged = _apply(project, db, scan_disk(project, db, paths), paths, "proposal", False, None).events if paths else []
    writes.drop_copies(project.state_dir, db)
    proposal_store.forget_writes(db)
    return logged


@uncollected()
def simulate(project: Project, db: sqlite3.Connection, scan: Scan, *, by_git: bool = True) -> list[Action]:
    """Apply a scan to a copy of the registry, by default as git's change, with no events and no folders."""
    steps, report = _plan(project, db, scan, None, by_git=by_git, check_folders=False)
    with transaction(db):
        commit(db, scan, steps, [], "git" if by_git else "save")
    return report.actions


def reconcile_nodes(project: Project, db: sqlite3.Connection, nodes: Iterable[CSTNode]) -> Report:
    """A start-up pass over these nodes, whatever is on disk."""
    with explained(project.registry_path), pass_lock(project.state_dir):
        check_root(project, db)
        scan = scan_nodes(db, (_relative(node, project.root) for node in nodes))
        return _apply(project, db, scan, None, "start-up", True, None)


def _relative(node: CSTNode, root: Path) -> CSTNode:
    path = Path(node.file_path)
    return replace(node, file_path=(path.relative_to(root) if path.is_relative_to(root) else path).as_posix())


def check_root(project: Project, db: sqlite3.Connection) -> None:
    """Refuse a missing project, or another project's state folder: a pass would orphan every agent."""
    if not project.root.is_dir():
        raise RemoraError(f"The project folder {project.root} is gone.")
    other = None if project.state_dir.is_relative_to(project.root) else _recorded_root(db)
    if other and other.is_dir() and not other.samefile(project.root):
        raise RemoraError(
            f"The state folder {project.state_dir} belongs to the project {other}. "
            "Give each project its own REMORA_STATE_DIR."
        )


def _plan(
    project: Project,
    db: sqlite3.Connection,
    scan: Scan,
    scope: Collection[str] | None,
    *,
    by_git: bool,
    check_folders: bool,
) -> tuple[list[Step], Report]:
    lookup = StoredLookup(db, _head(project) if scan.nodes or scan.gone else None)
    old = lookup.active_in(scan.nodes.keys() | scan.gone)
    new = [node for path in sorted(scan.nodes) for node in scan.nodes[path] if node.language != "text"]
    matches = identity.match(old, new, lookup, by_git=by_git) if old or (new and lookup.has_orphans()) else {}
    steps = plan.diff(old, new, matches, lookup.new_id)
    if (scan.nodes or scan.gone) and (on_demand := agents.on_demand(db)):
        from remora.reconcile import pins

        steps += pins.steps(db, scan, on_demand, steps)
    actions = scan.stored + [step.action for step in steps]
    actions += _repairs(project, db, {action.agent_id for action in actions}, check_folders)
    # Counting every agent would make a save slower in a larger project, so a partial pass counts its own files' only.
    active = len(old) if scope else agents.count_active(db) - len(scan.stored)
    noop = max(0, active - sum(action.action != "create" for action in actions))
    elsewhere = {path: why for path, why in files.skipped(db).items() if scope and not files.is_within(path, scope)}
    return steps, Report(actions, noop, elsewhere | scan.skipped, not get_meta(db, "root"), scan.held, scan.folders)


def _head(project: Project) -> str | None:
    """The commit is only a hint to the matcher, so a pass does without it if git fails."""
    try:
        return git.head(project.root)
    except git.Failed:
        return None


def _repairs(project: Project, db: sqlite3.Connection, planned: set[str], check_folders: bool) -> list[Action]:
    missing = provision.missing_folders(db, project.state_dir, planned) if check_folders else []
    reasons = dict.fromkeys(missing, "its folder is missing")
    for agent_id, error in agents.unfinished(db).items():
        reasons[agent_id] = "retrying after a failure" if error else "its folder is behind"
    return [
        Action("update", agent_id, agent.fqn, None, [], agent.node_type, reason=reason)
        for agent_id, reason in reasons.items()
        if agent_id not in planned and (agent := agents.get_agent(db, agent_id)) and agent.status == "active"
    ]


def _folders_ahead(project: Project, report: Report) -> AbstractContextManager[dict[str, int]]:
    if len(report.actions) < _WORTH_A_PROCESS:
        return nullcontext({})
    from remora.folders.ahead import folders_ahead

    return folders_ahead(project.state_dir, [action.agent_id for action in report.actions], make=report.first_scan)


def _apply(
    project: Project,
    db: sqlite3.Connection,
    scan: Scan,
    scope: Collection[str] | None,
    cause: str,
    check_folders: bool,
    progress: Progress | None,
) -> Report:
    on_demand = agents.on_demand(db)
    steps, report = _plan(project, db, scan, scope, by_git=cause == "git", check_folders=check_folders)
    root = os.fsencode(project.root).hex()
    ready: dict[str, int] = {}
    is_new_coverage = scope is None and coverage.differs(project, db)
    if (
        scan.records
        or scan.gone
        or report.skipped != files.skipped(db)
        or get_meta(db, "root") != root
        or is_new_coverage
    ):
        # Files of a kind that the registry did not cover until now get their agents as in a first scan.
        quiet = coverage.newly_covered(db, scan.records.keys() - scan.before.keys())
        told = [step for step in steps if not (step.node and step.node.file_path in quiet)]
        # A text file has events only through its agent, if it has one.
        paths = {path for path in scan.changed | scan.gone if languages.of(path) is not languages.TEXT} - quiet
        news = [] if report.first_scan else plan.content_events(told, paths, scan.skipped, cause)
        for event in news:
            event.depth = proposal_store.write_depth(db, cause)
        head = _head(project)
        with _folders_ahead(project, report) as ready, large_cache(db), transaction(db):
            report.events = commit(db, scan, steps, news, cause, head)
            if not report.first_scan:
                born = [(step.action.agent_id, step.node) for step in told if step.node and not step.old]
                record_births(db, head, born)
            if is_new_coverage:
                coverage.record(project, db, quiet)
            # Pinning takes no pass lock, so an agent may have been made since the plan, from a text that is now old.
            known = {agent.agent_id for agent in on_demand if agent.status == "active"} | {
                s.action.agent_id for s in steps
            }
            late = [each for each in agents.on_demand(db) if each.status == "active" and each.agent_id not in known]
            files.parse_again(db, {agent.file_path for agent in late})
            events.trim(db, project.settings.event_retention)
            files.store_skipped(db, report.skipped)
            set_meta(db, "root", root)
    behind = dict.fromkeys(action.agent_id for action in report.actions) | agents.unfinished(db)
    errors = provision.provision(db, project.state_dir, behind, progress, ready)
    for action in report.actions:
        action.error = errors.get(action.agent_id)
    return report
