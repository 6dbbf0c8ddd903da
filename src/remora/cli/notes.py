"""`note`, `notes` and `guard`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.errors import RemoraError
from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, group, project_of, text
from remora.cli.output import Line, Parts, Style

if TYPE_CHECKING:
    from remora.memory.notes import NoteJson
    from remora.operations.notes import NoteWithDiff


_SUMMARY_LENGTH = 200
DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "dim"}


def register(commands: Commands) -> None:
    note = group(commands, "note", "pin, renew or delete a note", 'remora note add total "Rounds once, for the audit"')
    add = command(note, "add", _add, "pin why the code is as it is", 'remora note add cart.py:42 "Audited" --share')
    confirm = command(note, "confirm", _confirm, "renew a note or a guard", "remora note confirm Cart.total")
    confirm.add_argument("which", metavar="ID|REF", type=text, help="a note's id or its start, or the noted code")
    command(note, "refresh", _refresh, "write moved code's new place into shared notes", "remora note refresh")
    remove = command(note, "rm", _remove, "delete a note or a guard", "remora note rm 3fa9")
    remove.add_argument("id", metavar="ID", type=text, help="a note's id or its start")
    remove.add_argument("-y", "--yes", action="store_true", help="do not ask; needed without a terminal")
    notes = command(commands, "notes", _notes, "list notes and guards", "remora notes cart.py", "remora notes --stale")
    notes.add_argument("ref", metavar="REF", type=text, nargs="?", help=f"only in this code: {REF_HELP}")
    notes.add_argument("--stale", action="store_true", help="only those whose code has changed")
    guard = command(
        commands,
        "guard",
        _guard,
        "mark code that must not change unnoticed",
        'remora guard Ledger "Audited" --share',
        'remora guard deploy/prod.yaml "Ask operations first" --share',
    )
    for parser, name in ((add, "TEXT"), (guard, "REASON")):
        parser.add_argument("ref", metavar="REF", type=text, help=f"{REF_HELP}; also of a constant, field or text file")
        parser.add_argument("text", metavar=name, type=text, help="what to say, or - to read it from stdin")
        parser.add_argument("--share", action="store_true", help="write it to swarm/notes/, for you to commit")


def _add(args: Args) -> None:
    """The note follows its code through renames and moves, and turns stale when that is edited."""
    from remora.operations import notes

    output.show(args.json, notes.add(project_of(args), args.ref, _text_of(args), share=args.share), _added)


def _guard(args: Args) -> None:
    """It covers all that is nested in the code. After a change, `remora check` fails
    until `remora note confirm` accepts it.
    """
    from remora.operations import notes

    output.show(args.json, notes.guard(project_of(args), args.ref, _text_of(args), share=args.share), _added)


def _text_of(args: Args) -> str:
    from remora.memory.notes import MAX_TEXT

    if args.text != "-":
        return str(args.text)
    if sys.stdin and sys.stdin.isatty():
        output.note(f"Type the text, then {'Ctrl-Z' if sys.platform == 'win32' else 'Ctrl-D'}.")
    limit = 4 * MAX_TEXT + 8
    data = sys.stdin.buffer.read(limit) if sys.stdin else b""
    try:
        # Text that was cut off here is refused for its length, whatever its last byte.
        return data.decode("utf-8-sig", "replace" if len(data) == limit else "strict")
    except UnicodeError:
        raise RemoraError("The text on stdin is not UTF-8. Convert it and try again.") from None


def _added(note: NoteJson) -> Iterator[Line]:
    yield f"Added {note['kind']} {note['note_id']} to {note['fqn']}."
    if note["shared"]:
        yield f"Commit swarm/notes/{note['note_id']}.md to share it."


def _notes(args: Args) -> None:
    """A stale one shows how its code has changed. Notes on removed code are listed too."""
    from remora.operations.notes import list_notes

    notes = list_notes(project_of(args), args.ref, stale_only=args.stale)
    output.show(args.json, notes, _listing)
    if not notes and not args.json:
        output.note("No note is stale." if args.stale else "No notes. `remora note add REF TEXT` pins one.")


def _listing(notes: list[NoteWithDiff]) -> Iterator[Line]:
    for n, note in enumerate(notes):
        if n > 0:
            yield ""
        yield [("bold", note["fqn"]), "  ", *_label(note)]
        yield from (f"  {line}".expandtabs(4).rstrip() for line in note["text"].split("\n"))
        if not note["removed"]:
            yield from _diff(note)


def _diff(note: NoteWithDiff) -> Iterator[Line]:
    for line in note["diff"].split("\n")[2:-1]:
        yield ["    ", (DIFF_STYLES.get(line[:1], ""), line.expandtabs(4))]


def _label(note: NoteJson) -> Parts:
    about = f"{'shared ' if note['shared'] else ''}{note['kind']} {note['note_id']}"
    state = "code removed" if note["removed"] else "stale" if note["stale"] else ""
    author = "" if note["author"] == "user" else f" by {note['author']}"
    return [("dim", about + author), ("yellow", f"  {state}") if state else ""]


def summary(note: NoteJson) -> Parts:
    """A note on one line."""
    words = " ".join(note["text"].split())
    return [*_label(note), ": ", words[:_SUMMARY_LENGTH] + ("..." if len(words) > _SUMMARY_LENGTH else "")]


def _confirm(args: Args) -> None:
    """It says that the note holds for the code as it is now. A shared note's file is
    rewritten, so that a reviewer sees the change.
    """
    from remora.operations import notes

    def view(confirmed: list[NoteWithDiff]) -> Iterator[Line]:
        for note in confirmed:
            yield f"Confirmed {note['kind']} {note['note_id']} on {note['fqn']}."
            yield from _diff(note)

    output.show(args.json, notes.confirm(project_of(args), args.which), view)


def _refresh(args: Args) -> None:
    """It rewrites the `code:` line of their files, for you to commit, and confirms nothing:
    a stale note stays stale, and an edited guard still fails.
    """
    from remora.operations import notes

    moved = notes.refresh(project_of(args))
    output.show(
        args.json, moved, lambda _: ([*_label(each), f": {each['old_fqn']} -> {each['fqn']}"] for each in moved)
    )
    if not args.json:
        output.note("Commit swarm/notes/ to share this." if moved else "No shared note's code has moved.")


def _remove(args: Args) -> None:
    """It shows the note and asks first, then deletes its file."""
    from remora.operations import notes

    project = project_of(args)
    note = notes.find(project, args.id)
    output.note(f"This deletes from {note['fqn']}:", ["  ", *summary(note)])
    output.confirm("Delete it?", yes=args.yes)
    output.show(args.json, notes.remove(project, note["note_id"]), lambda _: [f"Deleted {note['note_file']}."])
