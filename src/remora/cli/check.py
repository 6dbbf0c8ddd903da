"""`check`."""

from __future__ import annotations

from collections.abc import Iterator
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
        "list broken calls, stale notes and edited guards",
        "remora check",
        "remora check --base origin/main --format github",
    )
    check.add_argument("--base", metavar="GITREF", type=text, help="only what is new since the merge base with this")
    check.add_argument("--format", choices=("text", "json", "github"), default="text", help="github gives annotations")
    check.add_argument("--strict", action="store_true", help="fail on stale notes too")


def _check(args: Args) -> int:
    """It catches up with the working tree first. The exit status is 1 if it found
    anything but stale notes, which only warn.
    """
    from remora.memory.findings import WARNINGS
    from remora.operations.check import check

    project = project_of(args)
    found = check(project, args.base)
    failing = [finding for finding in found if args.strict or finding["kind"] not in WARNINGS]
    as_json = args.json or args.format == "json"
    if args.format == "github":
        output.show(as_json, found, lambda _: _annotations(project, found, failing))
    else:
        output.show(as_json, found, lambda _: map(finding_line, found))
    if not as_json:
        output.note(f"{counted(len(found), 'finding')}." if found else "Nothing found.")
    return int(bool(failing))


def finding_line(finding: FindingJson) -> Line:
    message, kind = finding["message"], finding["kind"]
    if role := finding.get("role"):
        message, kind = " | ".join(filter(None, map(str.strip, message.splitlines()))), f"{kind} {role}"
    return [
        ("bold", f"{finding['file_path']}:{finding['line']}: "),
        message,
        ("yellow" if kind == "stale-note" else "red", f" [{kind} {finding['finding_id']}]"),
    ]


def _annotations(project: Project, found: list[FindingJson], failing: list[FindingJson]) -> Iterator[Line]:
    """GitHub's workflow commands. Their paths start at the top of the repository."""
    from remora.project import git

    def escaped(value: str, also: str = "") -> str:
        return "".join(f"%{ord(each):02X}" if each in f"%\r\n{also}" else each for each in value)

    top = git.top_level(project.root) or project.root
    for finding in found:
        path = escaped((project.root / finding["file_path"]).relative_to(top).as_posix(), ":,")
        level = "error" if finding in failing else "warning"
        yield f"::{level} file={path},line={finding['line']},title={finding['kind']}::{escaped(finding['message'])}"
