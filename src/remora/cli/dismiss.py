"""`dismiss`."""

from remora.base.wording import counted
from remora.cli import output
from remora.cli.check import finding_line
from remora.cli.command import Args, Commands, command, project_of, text


def register(commands: Commands) -> None:
    dismiss = command(
        commands, "dismiss", _dismiss, "silence a finding until its code changes", "remora dismiss cart.py::checkout"
    )
    dismiss.add_argument("finding", metavar="ID|REF", type=text, help="a finding's id, or an agent for all of its own")


def _dismiss(args: Args) -> None:
    """It holds in this working tree only. To approve an edit of guarded code for everyone,
    use `remora note confirm`.
    """
    from remora.operations.dismissals import dismiss

    found = dismiss(project_of(args), args.finding)
    output.show(args.json, found, lambda _: [f"Dismissed {counted(len(found), 'finding')}:", *map(finding_line, found)])
