"""`search`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, text, whole_number
from remora.cli.notes import summary
from remora.cli.output import Line, Parts

if TYPE_CHECKING:
    from remora.memory.search import CommitHit, Hit, NoteHit

_HEADINGS = {
    "near": "Near matches, a letter away from what you typed:",
    "partial": "Partial matches, with only some of the words:",
}


def register(commands: Commands) -> None:
    search = command(
        commands, "search", _search, "search names, notes and commit messages", "remora search tax rounding"
    )
    search.add_argument(
        "query", metavar="QUERY", type=text, nargs="+", help="a name, a path, or words and their starts"
    )
    search.add_argument("--limit", metavar="N", type=whole_number, default=20, help="at most so many (default: 20)")


def _search(args: Args) -> None:
    """Names are split into words, so `cart total` finds `ShoppingCart.grand_total`."""
    from remora.operations.search import search

    results = search(project_of(args), " ".join(args.query), args.limit)
    output.show(args.json, results["items"], _results)
    if not results["items"] and not args.json:
        output.note("No code or note matches.")
    output.note(*results.get("not_followed", ()))


def _results(results: list[Hit | NoteHit | CommitHit]) -> Iterator[Line]:
    commit = heading = None
    for result in results:
        if heading != (heading := _HEADINGS.get(result["match"])):
            yield [("yellow", heading or "Matches as you typed it:")]
        place: Parts = [("bold", result["fqn"]), ("dim", f"  {result['file_path']}:{result['line']}")]
        if "note_id" in result:
            yield place
            yield ["  ", *summary(result)]
        elif "commit" in result:
            if commit != (commit := result["commit"]):
                yield [("yellow", result["commit"][:10]), f"  {result['time'][:10]}  {result['subject']}"]
                yield from [f"  {result['excerpt']}"] if result["excerpt"] else []
            yield ["  ", *place]
        else:
            yield place
