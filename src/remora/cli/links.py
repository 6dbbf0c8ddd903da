"""`links` and `impact`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.cli import output
from remora.cli.command import REF_HELP, Args, Commands, command, project_of, text
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.operations.links import Impact


_MAX_LISTED = 30


def register(commands: Commands) -> None:
    links = command(
        commands, "links", _links, "show callers, callees, bases, importers and tests", "remora links total"
    )
    links.add_argument("ref", metavar="REF", type=text, help=REF_HELP)
    impact = command(
        commands,
        "impact",
        _impact,
        "list what a change reaches, and which tests to run",
        "remora impact Cart.total",
        "remora impact --base origin/main --tests",
    )
    subject = impact.add_mutually_exclusive_group()
    subject.add_argument("ref", metavar="REF", type=text, nargs="?", help=REF_HELP)
    subject.add_argument("--base", metavar="GITREF", type=text, help="the changes since the merge base with this")
    impact.add_argument("--tests", action="store_true", help="print only the Python tests, as pytest ids")


def _links(args: Args) -> None:
    """Callers are those that resolve for certain. Possible callers call the same name, and may mean other code.
    Seen callers called it while `remora test` was recording.
    Go, Rust and Java have only possible callers.
    """
    from remora.operations.links import links

    def view(found: dict[str, list[str]]) -> Iterator[Line]:
        *reasons, caveat = found.pop("not_followed")
        for kind, fqns in found.items():
            yield from _section(kind.replace("_", " ").capitalize(), fqns)
        if not reasons and not any(found.values()):
            yield "No links are known."
        yield from (*reasons, caveat)

    output.show(args.json, links(project_of(args), args.ref, with_caveat=not args.json), view)


def _impact(args: Args) -> None:
    """With neither REF nor --base, the change is whatever is not yet committed.
    It is a guide and not a proof, and ends with what it could not follow.
    """
    import logging

    from remora.links.gaps import INDIRECT_TESTS
    from remora.operations.links import impact

    def view(found: Impact) -> Iterator[Line]:
        nothing = "No code that Remora reads has changed." if found["not_followed"] else "Nothing has changed."
        yield from _section("Changed", found["changed"]) if found["changed"] else [nothing]
        tests = set(found["tests"])
        yield from _section(
            "Reached, nearest first", [each["fqn"] for each in found["reached"] if each["fqn"] not in tests]
        )
        yield from _section("Possible callers", found["possible_callers"])
        yield from _section("Tests to run", found["test_ids"])
        yield from _section("Test files to run", found["test_files"])
        yield from _section("Not run by any test", found["untested"])
        has_other_gaps = any(INDIRECT_TESTS not in each for each in found["not_followed"])
        if found["changed"] and not (found["test_ids"] or found["test_files"] or has_other_gaps):
            yield "No test is known to reach it."
        if found["changed"] and found["complete"]:
            yield "The Python tests come from a complete record."
        yield from found["not_followed"]

    found = impact(project_of(args), args.ref, args.base)
    for reason in found["not_followed"] if args.tests and not args.json else ():
        logging.getLogger("remora").warning("%s", reason)
    output.show(args.json, found, (lambda found: found["test_ids"]) if args.tests else view)


def _section(title: str, items: list[str]) -> Iterator[Line]:
    if items:
        yield [("bold", title), ("dim", f" ({len(items):,})")]
        yield from (f"  {item}" for item in items[:_MAX_LISTED])
    if len(items) > _MAX_LISTED:
        yield f"  and {len(items) - _MAX_LISTED:,} more; --json lists all"
