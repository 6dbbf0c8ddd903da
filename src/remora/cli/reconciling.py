"""`plan` and `apply`."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from remora.base import fqns
from remora.base.wording import counted, describe
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of
from remora.cli.output import Line, Style

if TYPE_CHECKING:
    from remora.base.nodes import Skipped
    from remora.registry.plan import ActionJson, ReportJson


_MAX_LISTED = 200
_MAX_FOLDERS = 12
_MARKS: dict[str, tuple[Style, str]] = {"create": ("green", "+"), "update": ("yellow", "~"), "delete": ("red", "-")}


def register(commands: Commands) -> None:
    for parser in (
        command(commands, "plan", _plan, "show what `apply` would do", "remora plan", "remora plan --json"),
        command(commands, "apply", _apply, "bring the agents in step with the code, once", "remora apply"),
    ):
        parser.add_argument("--all", action="store_true", help="list every action, however many there are")
        parser.add_argument(
            "--backend", metavar="ADDRESS", help="share ids with a team through json:PATH or postgresql://..."
        )


def skipped_lines(skipped: list[Skipped]) -> Iterator[Line]:
    for file in skipped:
        yield [("yellow", "skipped "), f"{file['path']}: {file['reason']}"]


def _plan(args: Args) -> None:
    """It compares the code with the registry, and writes nothing."""
    from remora.operations.reconciling import plan

    report = plan(project_of(args), args.backend)
    output.show(args.json, report, lambda report: _view(report, args.all, applied=False))


def _apply(args: Args) -> int:
    """An agent whose code is gone is orphaned, and keeps its memory. A failed action
    makes the exit status 1 and is tried again next time; a skipped file does not.
    """
    gc.disable()  # The process ends with the pass, so collecting would only delay that.
    from remora.operations.reconciling import apply

    with output.progress() as progress:
        report = apply(project_of(args), progress, args.backend)
    output.show(args.json, report, lambda report: _view(report, args.all, applied=True))
    if failed := report["summary"]["failed"]:
        output.error(f"{counted(failed, 'action')} failed. Remove the cause, and run `remora apply` again.")
    return 1 if failed else 0


def _view(report: ReportJson, everything: bool, *, applied: bool) -> Iterator[Line]:
    groups: dict[str, list[ActionJson]] = {name: [] for name in (*_MARKS, "shifted", "failed")}
    for action in report["actions"]:
        shifted = action["kinds"] == ["shifted"] and not everything
        groups["failed" if action.get("error") else "shifted" if shifted else action["action"]].append(action)
    summarised = False
    for name, mark in _MARKS.items():
        if everything or len(groups[name]) <= _MAX_LISTED:
            yield from _marked(mark, map(describe, groups[name]))
        else:
            summarised = True
            yield from _marked(mark, _by_folder(groups[name]))
    if groups["shifted"]:
        yield [_MARKS["update"], f" {counted(len(groups['shifted']), 'agent')} only shifted to other lines"]
    failed = groups["failed"] if everything else groups["failed"][:_MAX_LISTED]
    yield from _marked(("red", "!"), map(describe, failed))
    yield from skipped_lines(report["skipped"])
    yield [("bold", _totals(report, applied))]
    if summarised and not applied:
        yield [("dim", "Add --all to list every action.")]


def _marked(mark: tuple[Style, str], phrases: Iterable[str]) -> Iterator[Line]:
    for phrase in phrases:
        yield [mark, " ", phrase]


def _by_folder(actions: list[ActionJson]) -> Iterator[str]:
    """Counts for the outermost folders that tell the actions apart."""
    paths = Counter(tuple(fqns.path_of(action["fqn"]).split("/")) for action in actions)
    for depth in range(1, max(map(len, paths)) + 1):
        places: Counter[str] = Counter()
        for parts, number in paths.items():
            places["/".join(parts[:depth]) + ("/" if len(parts) > depth else "")] += number
        if len(places) > 1:
            break
    largest = places.most_common(_MAX_FOLDERS)
    for place, number in largest:
        yield f"{counted(number, 'agent')} in {place}"
    if rest := len(actions) - sum(number for _, number in largest):
        yield f"{counted(rest, 'agent')} elsewhere"


def _totals(report: ReportJson, applied: bool) -> str:
    summary = report["summary"]
    if not (report["actions"] or summary["noop"] or report["skipped"]):
        return "No changes: found no source files, other than any that are ignored or excluded."
    if not report["actions"]:
        return f"No changes: {counted(summary['noop'], 'agent')} up to date."
    words = ("created", "updated", "orphaned") if applied else ("to create", "to update", "to orphan")
    numbers = (summary["create"], summary["update"], summary["delete"])
    parts = [f"{number:,} {word}" for number, word in zip(numbers, words, strict=True)]
    parts.append(f"{summary['noop']:,} unchanged")
    if summary["failed"]:
        parts.append(f"{summary['failed']:,} failed")
    return f"{'Applied' if applied else 'Plan'}: {', '.join(parts)}."
