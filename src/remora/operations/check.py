"""What is broken, stale or edited under guard, and what could not be looked at: now, or since a commit."""

import sqlite3
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TypedDict

from remora.base.sqlite import transaction
from remora.breaks import likely
from remora.links import broken_calls, possible
from remora.memory import dismissing, findings
from remora.memory.findings import Finding, FindingJson
from remora.operations import coverage
from remora.operations.access import caught_up
from remora.operations.coverage import Coverage
from remora.operations.introduced import replayed
from remora.operations.staged import as_staged, never_added
from remora.project import Project, git
from remora.reconcile import replay
from remora.registry.tables import agents, broken_call_store, history
from remora.registry.tables.meta import get_meta, set_meta


class Checked(TypedDict):
    findings: list[FindingJson]
    coverage: Coverage


def check(project: Project, base: str | None = None) -> list[FindingJson]:
    """Remora's own findings; with `base`, only those introduced since the merge base with that git ref."""
    return examine(project, base)["findings"]


def examine(
    project: Project, base: str | None = None, *, staged: bool = False, checkers: Sequence[str] | None = None
) -> Checked:
    """The findings and the coverage. `staged` judges the index in place of the work tree, since `base` or HEAD.

    `checkers` are the commands to run, and those of the setting if it is empty. With None, nothing is run.
    """
    commit = git.head(project.root) if base is None else replay.merge_base(project, base)
    commands = [] if checkers is None else list(dict.fromkeys(checkers or project.settings.checkers))
    with caught_up(project) as real, as_staged(project, real) if staged else nullcontext((project, real)) as (tree, db):
        checked = since(tree, db, commit) if staged or base is not None else _now(project, db, commit)
        if db is not real:
            _explain_staged(checked, real, db)
        for command in commands:
            from remora.operations.checker_errors import introduced_errors

            found, run = introduced_errors(project, tree, db, commit, command)
            if not run["failure"]:
                shown, dismissed = dismissing.sift_checked(project, real, command, found)
                checked["findings"] += [finding.to_json() for finding in shown]
                checked["coverage"]["dismissed"] += len(dismissed)
            checked["coverage"]["checkers"].append(run)
    coverage.leave_out_reported(checked["coverage"], checked["findings"])
    checked["findings"].sort(key=lambda each: (each["file_path"], each["line"]))
    if checkers or (commands and "checkers" not in project.settings.withheld):
        checked["coverage"]["checkers_left_out"] = None
    return checked


def since(project: Project, db: sqlite3.Connection, commit: str | None) -> Checked:
    """What is new since a commit, without any checker."""
    with replayed(project, db, commit) as (later, sifted, changed):
        covered = coverage.of(project, later, commit, changed, len(sifted.dismissed))
    return {"findings": [finding.to_json() for finding in sifted.shown], "coverage": covered}


def _explain_staged(checked: Checked, real: sqlite3.Connection, staged: sqlite3.Connection) -> None:
    missing = never_added(real, staged)
    checked["coverage"]["skipped"] += [{"path": path, "reason": "not added to git"} for path in sorted(missing)]
    for finding in checked["findings"]:
        if finding["target_path"] in missing:
            finding["message"] = finding["message"].replace("no longer exists", "is not added to git")
            finding["message"] += f". Run `git add` on {finding['target_path']}"
    # So that `remora dismiss` knows their ids.
    dismissing.remember(real, dismissing.BASE, [Finding(**each) for each in checked["findings"]])


def _now(project: Project, db: sqlite3.Connection, head: str | None) -> Checked:
    _notice_uncommitted(project, db, head)
    sifted = findings.survey(project, db)
    covered = coverage.of(project, db, head, _changed(project, db, head), len(sifted.dismissed))
    return {"findings": [finding.to_json() for finding in sifted.shown], "coverage": covered}


def _changed(project: Project, db: sqlite3.Connection, head: str | None) -> coverage.Changes:
    """What has changed since HEAD, or without a commit since the first scan."""
    if head is None:
        changed = agents.with_ids(db, [agent_id for agent_id, *_ in history.latest(db)])
        return coverage.Changes(changed, possible.without_local(db, changed), [])
    with replay.rewound(project, db, head) as (earlier, actions):
        return coverage.changes_between(earlier, db, actions)


def _notice_uncommitted(project: Project, db: sqlite3.Connection, head: str | None) -> None:
    """A first scan sees no change, and hides every broken call in the baseline. Show what uncommitted work broke."""
    if get_meta(db, "baseline_checked"):
        return
    keys = []
    if head:
        with replay.rewound(project, db, head) as (earlier, actions):
            old = {call.key for call in broken_calls.current(earlier) + broken_calls.baseline(earlier)}
            callers = {agent.agent_id for agent in agents.list_agents(earlier, "active")}
            if actions:
                replay.forward(project, earlier)
                with transaction(db):
                    likely.take_over(db, earlier, head)
        keys = [call.key for call in broken_calls.baseline(db) if call.key not in old and call.agent_id in callers]
    with transaction(db):
        broken_call_store.unhide(db, keys)
        set_meta(db, "baseline_checked", "1")
