"""`dismiss`."""

from remora.base.wording import counted
from remora.cli import output
from remora.cli.check import finding_line
from remora.cli.command import Args, Commands, command, project_of, text


def register(commands: Commands) -> None:
    dismiss = command(
        commands,
        "dismiss",
        _dismiss,
        "silence a finding until it is mended or its code changes",
        "remora dismiss cart.py::checkout",
        "remora dismiss --list",
        "remora dismiss --undo 3fa9c2d1",
    )
    which = dismiss.add_mutually_exclusive_group(required=True)
    which.add_argument(
        "finding", metavar="ID|REF", type=text, nargs="?", help="a finding's id, or an agent for all of its own"
    )
    which.add_argument("--list", action="store_true", help="list the dismissed findings")
    which.add_argument("--undo", metavar="ID|REF", type=text, help="report a dismissed finding again")


def _dismiss(args: Args) -> None:
    """It holds in this working tree only. To approve an edit of guarded code for everyone,
    use `remora note confirm`.
    """
    from remora.operations import dismissals

    project = project_of(args)
    if args.list:
        found = dismissals.list_dismissed(project)
        output.show(args.json, found, lambda _: map(finding_line, found))
        if not found and not args.json:
            output.note("No finding is dismissed.")
        return
    if args.undo is None:
        found, verb = dismissals.dismiss(project, args.finding), "Dismissed"
    else:
        found, verb = dismissals.undo(project, args.undo), "Brought back"
    output.show(args.json, found, lambda _: [f"{verb} {counted(len(found), 'finding')}:", *map(finding_line, found)])
