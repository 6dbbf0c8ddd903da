"""`check`."""

from __future__ import annotations

import posixpath
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, text
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.memory.findings import FindingJson
    from remora.project import Project


def register(commands: Commands) -> None:
    check = command(
        commands,
        "check",
        _check,
        "list broken calls, likely breaks, stale notes and edited guards",
        "remora check",
        'remora check --with "mypy ."',
        "remora check --base origin/main --format github",
    )
    check.add_argument("--base", metavar="GITREF", type=text, help="only what is new since the merge base with this")
    check.add_argument("--staged", action="store_true", help="judge what is staged, as a pre-commit hook must")
    check.add_argument(
        "--with",
        dest="checkers",
        metavar="COMMAND",
        type=text,
        action="append",
        help="run this checker too, and report its new errors; may be repeated",
    )
    check.add_argument("--format", choices=("text", "json", "github"), default="text", help="github gives annotations")
    check.add_argument("--coverage", action="store_true", help="list all that was not checked, also in the JSON")
    check.add_argument("--strict", action="store_true", help="fail on likely breaks and stale notes too")


def _check(args: Args) -> int:
    """It catches up with the working tree first, and ends by saying what it could not look at. The exit
    status is 1 if a checker failed, or if it found anything but likely breaks and stale notes, which only warn.
    """
    from remora.memory.findings import WARNINGS
    from remora.operations.check import examine
    from remora.operations.coverage import sentences

    project = project_of(args)
    checked = examine(project, args.base, staged=args.staged, checkers=args.checkers or ())
    found, coverage = checked["findings"], checked["coverage"]
    tolerated = () if args.strict else WARNINGS
    failed = [run for run in coverage["checkers"] if run["failure"]]
    if not (args.json or args.format == "json"):
        lines = github_lines(project, found, tolerated) if args.format == "github" else map(finding_line, found)
        output.show(False, lines, iter)
    elif args.coverage or not failed:  # A bare list would pass for a whole answer.
        output.show(True, checked if args.coverage else found, lambda _: ())
    first, *gaps = sentences(coverage, None) if args.coverage else sentences(coverage)
    verdict = f"{counted(len(found), 'finding')}. " if found else "" if failed else "Nothing found. "
    output.note(verdict + first, *gaps)
    for run in failed:
        output.error(f"The checker `{run['command']}` gave no answer. {run['failure']}")
    is_partial = failed or (args.strict and coverage["checkers_left_out"])
    return int(bool(is_partial) or any(finding["kind"] not in tolerated for finding in found))


def finding_line(finding: FindingJson) -> Line:
    from remora.memory.findings import WARNINGS

    message, kind = finding["message"], finding["kind"]
    if role := finding.get("role"):
        message, kind = " | ".join(filter(None, map(str.strip, message.splitlines()))), f"{kind} {role}"
    return [
        ("bold", f"{finding['file_path']}:{finding['line']}: "),
        message,
        ("yellow" if kind in WARNINGS else "red", f" [{kind} {finding['finding_id']}]"),
    ]


def github_lines(project: Project, found: list[FindingJson], tolerated: Container[str]) -> Iterator[Line]:
    """GitHub's workflow commands. Their paths start at the top of the repository."""
    from remora.project import git

    def escaped(value: str, also: str = "") -> str:
        return "".join(f"%{ord(each):02X}" if each in f"%\r\n{also}" else each for each in value)

    folder = project.root.relative_to(git.top_level(project.root) or project.root).as_posix()
    for finding in found:
        path = escaped(posixpath.normpath(f"{folder}/{finding['file_path']}"), ":,")
        level = "warning" if finding["kind"] in tolerated else "error"
        yield f"::{level} file={path},line={finding['line']},title={finding['kind']}::{escaped(finding['message'])}"
