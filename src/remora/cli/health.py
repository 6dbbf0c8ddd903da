"""`status` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, project_path
from remora.cli.output import Line
from remora.cli.reconciling import skipped_lines
from remora.cli.turns import usage_lines
from remora.cli.worker import worker_lines

if TYPE_CHECKING:
    from remora.operations.doctor import Diagnosis
    from remora.operations.status import ProjectStatus


def register(commands: Commands) -> None:
    command(commands, "status", _status, "say what is running, tracked and skipped")
    command(commands, "doctor", _doctor, "check the settings, registry, folders and watch limit")


def _status(args: Args) -> None:
    """It reports what is stored, and changes nothing."""
    from remora.operations.status import status

    output.show(args.json, status(project_of(args)), _status_view)


def _doctor(args: Args) -> int:
    """It says how to mend each fault, and changes nothing itself. The exit status is 1
    if it found one.
    """
    from remora.operations.doctor import doctor

    checks = doctor(project_path(args))
    output.show(args.json, checks, _doctor_view)
    return 0 if all(check["ok"] for check in checks) else 1


def _status_view(status: ProjectStatus) -> Iterator[Line]:
    daemon, counts = status["daemon"], status["agents"]
    yield [("dim", "project "), status["project"]]
    yield [("dim", "state   "), status["state_dir"]]
    if daemon:
        yield [
            ("dim", "daemon  "),
            ("green", "running"),
            f" (pid {daemon['pid']}, {daemon['mode']}) at {daemon['url']}",
        ]
    else:
        yield [("dim", "daemon  "), "not running; `remora serve` starts it"]
    if not status["has_registry"]:
        yield [("dim", "agents  "), "none yet; `remora apply` creates them"]
        return
    tracked = f"{counts['active']:,} active in {counted(counts['files'], 'file')}, {counts['orphaned']:,} orphaned"
    yield [("dim", "agents  "), tracked]
    if counts["failed"]:
        yield [("red", "failed  "), f"{counted(counts['failed'], 'agent')}; `remora doctor` says why"]
    yield [("dim", "events  "), f"{status['last_seq']:,} so far"]
    if past := status["past"]:
        rest = (
            "a daemon reads on unless `read_history` is off" if daemon else "`remora why` reads the parts that it needs"
        )
        read = f"{past['read']:,} of {counted(past['commits'], 'commit')} read"
        yield [("dim", "history "), read if past["read"] == past["commits"] else f"{read} whole; {rest}"]
    yield from usage_lines(status["turns"])
    if status["workers"]:
        yield from worker_lines(status["workers"])
    yield from skipped_lines(status["skipped"])


def _doctor_view(checks: list[Diagnosis]) -> Iterator[Line]:
    for check in checks:
        yield [("green", "ok     ") if check["ok"] else ("red", "FAULT  "), f"{check['check']:<10}{check['message']}"]
        if check["fix"]:
            yield [" " * 17, ("bold", "To mend: "), check["fix"]]
