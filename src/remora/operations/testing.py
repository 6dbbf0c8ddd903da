"""Running the tests that a change may affect, and recording what each ran."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TypedDict

from remora import languages
from remora.operations.access import caught_up
from remora.project import Project, processes, worktree
from remora.registry import database
from remora.registry.tables import recorded
from remora.runs import changes, running, storing
from remora.runs.choice import Choice, choose
from remora.runs.numbering import Run
from remora.runs.versions import Versions

_NOTHING_RAN, _INTERRUPTED = 5, 2
"""pytest's exit statuses."""


class TestsRun(TypedDict):
    reason: str
    """What was chosen, and why."""
    outcome: str
    """`passed`, `failed`, `interrupted`, or `not tested` if no test ran."""
    ran: list[str]
    failed: list[str]
    skipped: int
    left_out: int
    """How many chosen tests the arguments kept from running."""
    exit_status: int | None
    """The runner's. None if it was not started."""
    is_recorded: bool


def run(
    project: Project,
    arguments: Sequence[str] = (),
    *,
    everything: bool = False,
    base: str | None = None,
    announce: Callable[[str], None],
    to_stderr: bool = False,
) -> TestsRun:
    """`announce` is given the reason before the runner starts."""
    started_ns, env = time.time_ns(), processes.environment(project)
    argv = [*running.test_command(project, is_quiet=False), *arguments]
    is_narrowed, bearing = languages.recording().arguments(project.root, arguments, env)
    with caught_up(project) as db:
        also = _since(project, db, base) if base else []
        # A daemon may store a save while the tests run. They count as run against the code as it is now.
        with closing(database.copy_in_memory(db)) as before:
            with languages.uncollected():
                versions = Versions(project, before, bearing, env.get("PATH"), argv[0])
                choice = Choice("Running all tests, as asked.")
                if not everything:
                    choice = choose(before, versions, also, is_narrowed=is_narrowed)
            announce(choice.reason)
            if not choice.is_needed:
                return _result(choice, None, {}, is_recorded=True)
            status, report = running.run(project, argv, env, choice, to_stderr=to_stderr)
            if report.start:
                storing.store(db, Run(report, versions, started_ns, is_narrowed, choice.skip_files))
    result = _result(choice, status, report.results, is_recorded=bool(report.start))
    if is_narrowed and report.start:
        result["left_out"] = len(set(choice.chosen) - report.results.keys())
    has_left_early = status == 0 and report.collected and not report.has_ended
    if (status == _INTERRUPTED or has_left_early) and report.start and not (report.uncollectable or result["failed"]):
        result["outcome"] = "interrupted"
    return result


def _since(project: Project, db: sqlite3.Connection, base: str) -> list[int]:
    from remora.reconcile import replay

    commit = replay.merge_base(project, base)
    with replay.rewound(project, db, commit) as (earlier, _):
        return changes.between(db, earlier, replay.changed_or_new_since(project, commit))


def _result(choice: Choice, status: int | None, results: Mapping[str, str], *, is_recorded: bool) -> TestsRun:
    counts = Counter(results.values())
    is_failure = bool(counts["failed"]) or status not in (None, 0, _NOTHING_RAN if is_recorded else 0)
    return {
        "reason": choice.reason,
        "outcome": "failed" if is_failure else "passed" if counts["passed"] or not is_recorded else "not tested",
        "ran": sorted(results),
        "failed": sorted(test_id for test_id, outcome in results.items() if outcome == "failed"),
        "skipped": counts["skipped"],
        "left_out": 0,
        "exit_status": status,
        "is_recorded": is_recorded,
    }


def saves(project: Project) -> Iterator[None]:
    """Yields at once, and then whenever Python code, or anything else that a test depends on, has been saved."""
    import watchfiles

    seen: dict[object, str] = {}
    while True:
        folders = worktree.list_files(project).folders
        places = [project.root / folder for folder in folders]
        # The first time-out shows that the watches are armed, so that no save during a run is lost.
        batches = watchfiles.watch(*places, watch_filter=None, recursive=False, rust_timeout=200, yield_on_timeout=True)
        with closing(batches):
            for number, batch in enumerate(batches):
                if number and not batch:
                    continue
                now = _state(project)
                is_due = not seen or any(seen.get(key, version) != version for key, version in now.items())
                seen = now
                if is_due:
                    yield
                    seen = _state(project) | seen
                if worktree.list_files(project).folders != folders:
                    break


def _state(project: Project) -> dict[object, str]:
    with caught_up(project) as db:
        versions = Versions(project, db)
        files = (each for each in recorded.inputs(db).values() if each.sort in ("file", "folder", "setting"))
        return {"code": versions.state} | {each[:3]: versions.now(*each[:3]).version for each in files}
