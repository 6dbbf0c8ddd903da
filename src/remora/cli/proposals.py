"""`proposals` and `proposal`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, group, project_of, text, whole_number
from remora.cli.output import Line, Style

if TYPE_CHECKING:
    from remora.operations.proposals import TestRun
    from remora.registry.tables.proposal_store import ProposalJson


_OPEN = ("pending", "outdated")
_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "dim"}


def register(commands: Commands) -> None:
    listing = command(commands, "proposals", _list, "list the changes that agents propose", "remora proposals")
    listing.add_argument("--status", choices=(*_OPEN, "accepted", "rejected", "superseded"), help="list only these")
    one = group(commands, "proposal", "show, test, accept or reject a proposal", "remora proposal accept 3f2a")
    show = command(
        one, "show", _show, "show a proposal's reason and diff", "remora proposal show 3f2a --patch > fix.patch"
    )
    show.add_argument("--patch", action="store_true", help="print only the diff, as `git apply` takes it")
    test = command(one, "test", _test, "run the tests on a copy with the proposal applied", "remora proposal test 3f2a")
    test.add_argument("--timeout", metavar="SECONDS", type=whole_number, help="stop the tests after this long (600)")
    accept = command(one, "accept", _accept, "apply a proposal to your files", "remora proposal accept 3f2a")
    accept.add_argument("-y", "--yes", action="store_true", help="do not ask on a terminal")
    reject = command(
        one, "reject", _reject, "turn a proposal down", 'remora proposal reject 3f2a "Prices are in cents."'
    )
    for parser in (show, test, accept, reject):
        parser.add_argument("id", metavar="ID", type=text, help="a proposal's id, or the start of it")
    reject.add_argument("why", metavar="REASON", type=text, nargs="?", help="why; the agent remembers it")
    reject.add_argument("--reason", metavar="TEXT", type=text, help="the same as REASON")


def _list(args: Args) -> None:
    """Closed proposals are only counted, unless --status names them. --json has them all."""
    from remora.operations.proposals import list_proposals

    def view(found: list[ProposalJson]) -> Iterator[Line]:
        shown = [each for each in found if args.status or each["status"] in _OPEN]
        for proposal in shown:
            yield _heading(proposal)
            yield "  " + proposal["reason"].strip().partition("\n")[0]
        yield "`remora proposal show ID` shows a diff." if shown else f"No {args.status or 'open'} proposals."
        if closed := len(found) - len(shown):
            yield [("dim", f"--status lists {counted(closed, 'closed proposal')}.")]

    output.show(args.json, list_proposals(project_of(args), args.status), view)


def _show(args: Args) -> None:
    from remora.operations.proposals import show

    proposal = show(project_of(args), args.id)
    if args.patch and not args.json and not sys.stdout.isatty():
        sys.stdout.buffer.write(proposal["diff"].encode(proposal["encoding"]))
    else:
        output.show(args.json, proposal, (lambda each: diff_lines(each["diff"])) if args.patch else _in_full)


def _test(args: Args) -> int:
    """It runs the `test_command` setting, and so the proposed code, with your rights.
    With a record from `remora test`, it runs only the tests that the proposal may affect.
    Your files are not touched. The exit status is 1 unless tests ran and passed.
    """
    from remora.links.gaps import some
    from remora.operations import proposals

    seconds = args.timeout or proposals.TEST_SECONDS
    result = proposals.test(project_of(args), args.id, seconds)

    def view(result: TestRun) -> Iterator[Line]:
        yield [("dim", result["reason"])]
        yield from result["output"].expandtabs().splitlines()
        applied = f"with {counted(len(result['proposal_ids']), 'proposal')} applied"
        unrun = f"No test ran {some(result['untested'])}." if result["untested"] else "No test ran."
        if result["outcome"] == "not tested":
            yield [("yellow", "The change is not tested."), f" {unrun}"]
        elif result["outcome"] == "timed out":
            yield [("red", f"The tests were stopped after {seconds} s."), " Give them longer with --timeout."]
        else:
            yield [
                ("green", f"The tests pass {applied}.") if result["passed"] else ("red", f"The tests fail {applied}.")
            ]
            if result["untested"]:
                yield [("yellow", "Part of the change is not tested."), f" {unrun}"]

    output.show(args.json, result, view)
    return int(not result["passed"])


def _accept(args: Args) -> None:
    """Only the agent's own lines change, wherever they now are. If they have been edited
    since, nothing does. On a terminal it shows the diff and asks.
    """
    from remora.operations import proposals

    project = project_of(args)
    if not args.yes and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        proposal = proposals.show(project, args.id)
        if proposal["status"] == "pending" and not proposal["task_id"]:
            output.note(*_in_full(proposal))
            output.confirm(f"Apply this to {proposal['file_path']}?", yes=False)
    output.show(args.json, proposals.accept(project, args.id), lambda each: [f"Changed {each['fqn']}."])


def _reject(args: Args) -> None:
    """The rejection and its reason enter the agent's chat history."""
    from remora.operations.proposals import reject

    rejected = reject(project_of(args), args.id, " ".join(filter(None, (args.why, args.reason))))
    output.show(args.json, rejected, lambda each: [f"Rejected. {each['fqn']} will remember."])


def _heading(proposal: ProposalJson) -> Line:
    task = f"  (task {proposal['task_id']})" if proposal["task_id"] else ""
    style: Style = "green" if proposal["status"] == "pending" else "yellow"
    return [("bold", proposal["proposal_id"]), "  ", (style, proposal["status"]), f"  {proposal['fqn']}{task}"]


def _in_full(proposal: ProposalJson) -> Iterator[Line]:
    yield _heading(proposal)
    yield from (f"  {line}" for line in proposal["reason"].splitlines())
    if proposal["rejection"]:
        yield f"  Rejected: {proposal['rejection']}"
    yield ""
    yield from diff_lines(proposal["diff"])


def diff_lines(diff: str) -> Iterator[Line]:
    for line in diff.removesuffix("\n").split("\n"):
        yield [(_STYLES.get(line[:1], ""), line.removesuffix("\r").replace("\t", "    "))]
