"""The errors of the project's own checkers that a change introduced."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.checkers import in_copy, kept, matching, no_fixing, running
from remora.checkers.matching import Owned
from remora.checkers.running import Error, Run
from remora.memory.findings import Finding, short_id
from remora.operations.coverage import CheckerRun
from remora.project import Project, copies
from remora.reconcile import replay
from remora.registry.tables import agents, files


def introduced_errors(
    project: Project, judged: Project, db: sqlite3.Connection, commit: str | None, command: str
) -> tuple[list[Finding], CheckerRun]:
    """`judged` is the project itself or a copy of what is staged, and `db` its registry."""
    try:
        words = no_fixing.without_fixes(running.words_of(command))
        with no_fixing.unchanged(judged.root, list(filter(languages.is_source, files.load(db, None)))):
            if judged.root == project.root:
                now = running.run(project, words, project.root, running.environment(project))
            else:
                now = in_copy.run(project, words, judged.root, {})
        # Warnings count only where they are why the checker fails, as with `eslint --max-warnings 0`.
        errors = [error for error in now.errors if not error.is_warning] or (now.errors if now.status else [])
        new = _owned(db, errors)
        if new and commit:
            before, new = _compared(project, judged, db, commit, words, new)
            if now.status and not before.status and not new:
                raise RemoraError("It passed before the change and fails now, with no new error that Remora can read.")
    except RemoraError as error:
        return [], {"command": command, "old_errors": 0, "warnings": 0, "failure": str(error)}
    old_errors, warnings = len(errors) - len(new), len(now.errors) - len(errors)
    run: CheckerRun = {"command": command, "old_errors": old_errors, "warnings": warnings, "failure": None}
    return _findings(db, command, new), run


def _compared(
    project: Project, judged: Project, db: sqlite3.Connection, commit: str, words: Sequence[str], now: list[Owned]
) -> tuple[Run, list[Owned]]:
    """The run at the base, and the errors that it does not account for."""
    with replay.rewound(judged, db, commit) as (earlier, actions):
        # These actions lead from the present to the past.
        moves = [(each.fqn, each.old_fqn) for each in actions if each.old_fqn and each.action == "update"]
        moved = {new: old for old, new in moves if fqns.is_file(old)}
        before = kept.result(project, words, commit, partial(_at_base, project, words, commit, moved))
        old = _owned(earlier, before.errors)
    renamed = {word for places in moves for word in matching.differing_words(*places)}
    came_or_went = {each.agent_id: each.fqn for each in actions if each.action != "update"}
    # A file without agents has gone if the disk lacks it. One that had no errors may as well be new.
    went = {owner for owner, error in old if owner == error.path and not os.path.lexists(judged.root / owner)}
    came = {owner for owner, error in now if owner == error.path} - {owner for owner, _ in old}
    return before, matching.new_errors(old, now, renamed, came_or_went | {path: path for path in went | came})


def _at_base(project: Project, words: Sequence[str], commit: str, moved: dict[str, str]) -> Run:
    try:
        with copies.of_commit(project, commit) as copy:
            return in_copy.run(project, words, copy, moved)
    except RemoraError as error:
        raise RemoraError(f"Its old errors are unknown, since it failed in a copy of {commit[:12]}. {error}") from error


def _owned(db: sqlite3.Connection, errors: Iterable[Error]) -> list[Owned]:
    skipped = files.skipped(db)

    @cache
    def owners_in(path: str) -> dict[int | None, str]:
        """By line, and the file's own under None. The lines of a skipped file's agents are out of date."""
        owners: dict[int | None, str] = {}
        for agent in sorted(agents.active_in(db, path), key=lambda each: (each.start_line, -each.end_line)):
            if agent.node_type == "file":
                owners[None] = agent.agent_id
            elif path not in skipped and agent.node_type != "variable":
                owners |= dict.fromkeys(range(agent.start_line, agent.end_line + 1), agent.agent_id)
        return owners

    def owner(error: Error) -> str:
        owners = owners_in(error.path)
        return owners.get(error.line) or owners.get(None) or error.path

    return [Owned(owner(error), error) for error in errors]


def _findings(db: sqlite3.Connection, command: str, new: list[Owned]) -> list[Finding]:
    known = {each.agent_id: each for each in agents.with_ids(db, {each.owner for each in new})}
    repeats: Counter[tuple[str, str]] = Counter()
    found = []
    for owner, error in new:
        repeats[owner, error.message] += 1
        finding_id = short_id((command, owner, error.message, repeats[owner, error.message]))
        agent_id, fqn = (owner, known[owner].fqn) if owner in known else (None, error.path)
        found.append(
            Finding(finding_id, "checker", agent_id, fqn, error.path, error.line, f"{command}: {error.message}")
        )
    return found
