"""`why`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from remora.base import fqns
from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, text
from remora.cli.notes import DIFF_STYLES, summary
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.operations.why import Why
    from remora.past.story import Changed, Commit

_BODY_LINES = 6


def register(commands: Commands) -> None:
    why = command(
        commands,
        "why",
        _why,
        "tell why code is as it is: its notes, and each commit that changed it",
        "remora why Cart.total",
        "remora why cart.py:42 --diff",
    )
    why.add_argument("ref", metavar="REF", type=text, help=f"{REF_HELP}; also of a constant, field or text file")
    why.add_argument("--diff", action="store_true", help="show each commit's change to this code alone")
    why.add_argument("--all", action="store_true", help="show whole messages, and commits of only comments or layout")


def _why(args: Args) -> None:
    """It follows the code back to its creation, through renames and moves. The first call
    reads the history that it needs, and later ones find it kept.
    """
    from remora.operations.why import why

    with output.progress() as draw:
        answer = why(project_of(args), args.ref, with_diff=args.diff, draw=draw)
    output.show(args.json, answer, partial(_view, is_whole=args.all))


def _view(answer: Why, *, is_whole: bool) -> Iterator[Line]:
    today = answer["fqn"]
    yield [("bold", today)]
    for note in answer["notes"]:
        yield ["  ", *summary(note)]
    if uncommitted := answer["uncommitted"]:
        yield ""
        yield [("yellow", "Not committed"), "  ", ("green", _kinds(uncommitted))]
        yield from _details(uncommitted, today)
    shown = [each for each in answer["commits"] if is_whole or each["kinds"] != ["cosmetic"]]
    for commit in shown:
        yield from _commit(commit, is_whole)
        yield from _details(commit, today)
    if folded := len(answer["commits"]) - len(shown):
        yield ""
        ignored = ", or git blame ignores them" if any(e["remark"] == "ignored" for e in answer["commits"]) else ""
        yield [("dim", f"{counted(folded, 'more commit')} changed only comments or layout{ignored}; --all shows them.")]
    if answer["partners"]:
        yield ""
        yield [("bold", "Usually changes with"), ("dim", " (sweeping commits aside)")]
    for each in answer["partners"]:
        yield [f"  {each['fqn']}", ("dim", f"  {each['together']} of {counted(each['commits'], 'edit')}")]
    for sentence in answer["not_followed"]:
        yield ""
        yield [("yellow", sentence)]


def _commit(commit: Commit, is_whole: bool) -> Iterator[Line]:
    from remora.past.story import prose

    heading = f"  {commit['time'][:10]}  {commit['author']}  "
    yield ""
    yield [("yellow", commit["commit"][:10]), heading, ("green", _kinds(commit))]
    yield [("bold", f"    {commit['subject']}")]
    body = commit["body"].split("\n") if is_whole and commit["body"] else prose(commit["body"])
    shown = body if is_whole else body[:_BODY_LINES]
    yield from (f"    {line.expandtabs(4)}".rstrip() for line in shown)
    if len(body) > len(shown):
        yield [("dim", f"    ({counted(len(body) - len(shown), 'more line')} with --all)")]


def _kinds(change: Changed) -> str:
    kinds = ", ".join(change["kinds"])
    return f"{kinds} (git blame ignores it)" if change["remark"] == "ignored" else change["remark"] or kinds


def _details(change: Changed, today: str) -> Iterator[Line]:
    fqn, old_fqn = change["fqn"], change["old_fqn"]
    if old_fqn:
        yield f"  * {old_fqn} -> {fqns.label(fqn) if fqns.path_of(old_fqn) == fqns.path_of(fqn) else fqn}"
    elif fqn != today:
        yield [("dim", f"    (as {fqn})")]
    for line in change["diff"].split("\n") if change.get("diff") else ():
        yield ["    ", (DIFF_STYLES.get(line[:1], ""), line.expandtabs(4))]
