"""`events`."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from remora.base.wording import describe_event
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, whole_number
from remora.cli.output import Parts

if TYPE_CHECKING:
    from remora.base.events import Event


def register(commands: Commands) -> None:
    events = command(
        commands,
        "events",
        _events,
        "print the event log",
        "remora events --follow",
        "remora events --since 120 --json",
    )
    events.add_argument("--since", metavar="SEQ", type=whole_number, help="only events after this one")
    events.add_argument("-f", "--follow", action="store_true", help="keep printing new events until Ctrl-C")


def event_line(event: Event) -> Parts:
    from datetime import datetime

    time = datetime.fromisoformat(event["time"]).astimezone()
    return [("dim", f"{event['seq']:>4}  {time:%Y-%m-%d %H:%M:%S}  "), describe_event(event)]


def _events(args: Args) -> None:
    """With --json it prints one object per line. It changes nothing: new events come
    from the daemon, or from a command that catches up, such as `remora apply`.
    """
    from remora.daemon.control import running
    from remora.operations.events import follow, read

    def show(event: Event) -> None:
        output.write(output.json_line(event) if args.json else output.rendered([event_line(event)], sys.stdout))

    project = project_of(args)
    # Silence looks like a fault to a person, and is what a script expects.
    watched = sys.stderr.isatty()
    if args.follow:
        if watched and not running(project):
            output.note("No daemon is running, so saves give no events until you run `remora serve` or `remora apply`.")
        with suppress(KeyboardInterrupt):
            for event in follow(project, args.since, output.wait_while_read):
                show(event)
    else:
        empty = True
        for event in read(project, args.since):
            show(event)
            empty = False
        if watched and empty and args.since is None:
            output.note("No events yet. The first scan gives none; each later change to a file gives one.")
