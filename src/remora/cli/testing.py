"""`test`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, text

if TYPE_CHECKING:
    from remora.project import Project

_PYTEST_SAID_WHY = 4
"""Its status for wrong usage, and for a `conftest.py` that cannot be imported."""


def register(commands: Commands) -> None:
    test = command(
        commands,
        "test",
        _test,
        "run the tests that a change may affect, and record what each runs",
        "remora test",
        "remora test --watch -- -x -q",
        "remora test --all -- -n auto",
    )
    which = test.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="run every test")
    which.add_argument(
        "--base", metavar="GITREF", type=text, help="also run those that the changes since the merge base bear on"
    )
    test.add_argument("--watch", action="store_true", help="run again on each save, until Ctrl-C")
    test.add_argument("arguments", metavar="-- ARGS", nargs=argparse.ZERO_OR_MORE, help="passed on to pytest")


def _test(args: Args) -> int:
    """It runs `test_command`, or the project's pytest, from the project's root. The first run is of every test.
    After that a test runs if it is new, if it failed, or if anything that it ran, imported or read has changed.
    """
    from remora.operations.testing import saves

    project = project_of(args)
    if not args.watch:
        return int(_run(project, args) in ("failed", "interrupted"))
    try:
        for _ in saves(project):
            if _run(project_of(args), args) == "interrupted":
                break
            args.all, args.base = False, None
            output.note([("dim", "Waiting for a save. Ctrl-C stops.")])
    except KeyboardInterrupt:
        pass
    return 0


def _run(project: Project, args: Args) -> str:
    from remora.operations.testing import run

    done = run(project, args.arguments, everything=args.all, base=args.base, announce=output.note, to_stderr=args.json)
    if not done["is_recorded"] and done["exit_status"] != _PYTEST_SAID_WHY:
        output.note("Nothing was recorded: pytest did not start, or was not given PYTHONPATH and PYTEST_PLUGINS.")
    elif done["outcome"] == "interrupted":
        output.note("The run stopped early. The tests that did not finish will run next time.")
    elif done["outcome"] == "not tested" and done["exit_status"] is not None:
        output.note("No test ran. `remora test --all` also runs those that are up to date.")
    if done["left_out"]:
        output.note(f"Your arguments left out {counted(done['left_out'], 'test')} that must still run.")
    output.show(args.json, done, lambda _: ())
    return done["outcome"]
