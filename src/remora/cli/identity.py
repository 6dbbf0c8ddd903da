"""`history`, `rebind` and `gc`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted, describe
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, text, whole_number
from remora.cli.output import Line
from remora.cli.state import losses

if TYPE_CHECKING:
    from remora.registry.tables.history import HistoryEntry


def register(commands: Commands) -> None:
    history = command(commands, "history", _history, "show an agent's life", "remora history Cart.total")
    history.add_argument("ref", metavar="REF", type=text, help=REF_HELP)
    rebind = command(
        commands,
        "rebind",
        _rebind,
        "mend a missed rename, or undo a wrong one",
        "remora rebind cart.py::total cart.py::amount_due",
        "remora rebind --split cart.py::amount_due",
    )
    rebind.add_argument("old", metavar="OLD", type=text, help=f"the agent: {REF_HELP}")
    rebind.add_argument("new", metavar="NEW", type=text, nargs="?", help="the code that it should have")
    rebind.add_argument("--split", action="store_true", help="part an agent from code that is not its own")
    rebind.set_defaults(usage_error=rebind.error)
    gc = command(commands, "gc", _gc, "delete old orphans", "remora gc --dry-run", "remora gc --older-than 7")
    gc.add_argument("--older-than", metavar="DAYS", type=whole_number, default=30, help="since orphaning (default: 30)")
    gc.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
    gc.add_argument("--force", action="store_true", help="also delete orphans that hold memory")
    gc.add_argument("-y", "--yes", action="store_true", help="do not ask before memory is lost")


def _history(args: Args) -> None:
    """Every rename, move and removal, and its latest edits, from its birth onwards."""
    from remora.operations.identity import history

    output.show(args.json, history(project_of(args), args.ref), _life)


def _life(entries: list[HistoryEntry]) -> Iterator[Line]:
    for entry in entries:
        when = entry["time"][:19].replace("T", " ")
        yield [("dim", f"{when} UTC  "), describe(entry), ("dim", f"  [{entry['cause']}]" if entry["cause"] else "")]


def _rebind(args: Args) -> None:
    """`rebind OLD NEW` gives the code at NEW to the agent OLD. If OLD is an orphan, NEW's
    agent becomes its alias and their memory is joined. If both are active, they change places.

    `rebind --split REF` undoes that agent's latest rename, move or rebind: it is orphaned
    where it was, with its memory, and the code gets an agent of its own.
    `rebind --split OLD NEW` goes back to when NEW's agent was at OLD.
    """
    from remora.operations import identity

    if not (args.split or args.new):
        args.usage_error("give both OLD and NEW, or --split")
    if not args.split:
        result = identity.bind(project_of(args), args.old, args.new)
    else:
        result = identity.split(project_of(args), args.new or args.old, args.new and args.old)
    output.show(args.json, result, lambda done: map(describe, done["actions"]))


def _gc(args: Args) -> None:
    """An orphan is an agent whose code is gone. One that holds memory is kept, unless
    you add --force, which lists what would be lost and asks first.
    """
    from remora.operations import identity

    project = project_of(args)
    orphans = identity.old_orphans(project, args.older_than)
    doomed = [orphan for orphan in orphans if args.force or not orphan["memory"]]
    kept = [orphan for orphan in orphans if orphan["memory"] and not args.force]
    if not args.dry_run:
        if held := [orphan for orphan in doomed if orphan["memory"]]:
            output.note(f"This loses the memory of {counted(len(held), 'orphan')}:", *losses(held))
            output.confirm("Delete them?", yes=args.yes)
        identity.remove_orphans(project, [orphan["agent_id"] for orphan in doomed])

    def view(_: object) -> Iterator[Line]:
        age = counted(args.older_than, "day")
        yield f"{'Would delete' if args.dry_run else 'Deleted'} {counted(len(doomed), 'orphan')} older than {age}."
        yield from losses(doomed) if args.dry_run else ()
        if kept:
            yield f"Kept {len(kept):,} with memory, which --force would delete:"
            yield from losses(kept)

    output.show(args.json, {"removed": doomed, "kept": kept, "dry_run": args.dry_run}, view)
