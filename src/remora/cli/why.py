"""`why`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from remora.base import fqns
from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, text
from remora.cli.notes import DIFF_STYLES, summary
from remora.cli.output import Line, Parts

if TYPE_CHECKING:
    from remora.operations.why import Why
    from remora.past.story import Changed, Commit

_BODY_LINES = 6
_REMARKS = {"ignored": ", which git blame is told to ignore"}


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
    yield [("bold", answer["fqn"])]
    for note in answer["notes"]:
        yield ["  ", *summary(note)]
    if uncommitted := answer["uncommitted"]:
        yield from ("", [("yellow", "Not committed"), "  ", *_kinds(uncommitted)], *_details(uncommitted))
    for is_folded, run in groupby(answer["commits"], lambda each: each["kinds"] == ["cosmetic"] and not is_whole):
        if is_folded:
            yield ""
            yield [("dim", f"{counted(len(list(run)), 'commit')} of only comments or layout (--all shows all)")]
        for commit in () if is_folded else run:
            yield from _commit(commit, is_whole)
    if answer["partners"]:
        yield ""
        yield [("bold", "Usually changes with")]
    for each in answer["partners"]:
        yield [f"  {each['fqn']}", ("dim", f"  {each['together']} of {counted(each['commits'], 'edit')}")]
    for sentence in answer["not_followed"]:
        yield ""
        yield [("yellow", sentence)]


def _commit(commit: Commit, is_whole: bool) -> Iterator[Line]:
    yield ""
    yield [("yellow", commit["commit"][:10]), f"  {commit['time'][:10]}  {commit['author']}  ", *_kinds(commit)]
    yield [("bold", f"    {commit['subject']}")]
    body = [line.expandtabs(4).rstrip() for line in commit["body"].split("\n") if is_whole or line.strip()]
    shown = body if is_whole else body[:_BODY_LINES]
    yield from (f"    {line}" for line in shown if commit["body"])
    if len(body) > len(shown):
        yield [("dim", f"    and {counted(len(body) - len(shown), 'more line')}")]
    yield from _details(commit)


def _kinds(change: Changed) -> Parts:
    remark = change["remark"] or ""
    said = " and ".join(change["kinds"]) + _REMARKS[remark] if remark in _REMARKS else remark
    return [("green", said or " and ".join(change["kinds"]))]


def _details(change: Changed) -> Iterator[Line]:
    fqn, old_fqn = change["fqn"], change["old_fqn"]
    is_same_file = old_fqn and fqns.path_of(old_fqn) == fqns.path_of(fqn)
    yield [("dim", f"    {old_fqn} -> {fqns.label(fqn) if is_same_file else fqn}" if old_fqn else f"    {fqn}")]
    for line in change["diff"].split("\n") if change.get("diff") else ():
        yield ["    ", (DIFF_STYLES.get(line[:1], ""), line.expandtabs(4))]
