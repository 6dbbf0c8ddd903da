"""What a module needs to declare a command and to read its arguments."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from remora.base.wording import printable

if TYPE_CHECKING:
    from pathlib import Path

    from remora.project import Project

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
Args: TypeAlias = argparse.Namespace

REF_HELP = "an id, an fqn, path:line, or a unique name"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when the next option is added.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        if message.endswith(": COMMAND"):  # None was given, and the usage line does not name them.
            self.exit(2, self.format_help())
        from remora.base.passwords import masked

        self.exit(2, f"{self.format_usage()}error: {printable(masked(message))}. See `{self.prog} --help`.\n")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            import difflib

            if close := difflib.get_close_matches(str(value), list(map(str, action.choices)), 1):
                raise argparse.ArgumentError(action, f"invalid choice: '{value}' (did you mean '{close[0]}'?)")
        super()._check_value(action, value)


def command(
    commands: Commands, name: str, handler: Callable[[Args], int | None], summary: str, *examples: str
) -> argparse.ArgumentParser:
    """Declare a command. The handler's docstring is its help, and the handler's result is the exit status."""
    details = re.sub(r"\n +", "\n", handler.__doc__ or "").strip()
    parser = _add(commands, name, summary, details, examples)
    parser.set_defaults(handler=handler)
    return parser


def group(commands: Commands, name: str, summary: str, *examples: str) -> Commands:
    """Declare a command that only holds others, such as `state`."""
    return subcommands(_add(commands, name, summary, "", examples))


def subcommands(parser: argparse.ArgumentParser) -> Commands:
    # Naming `prog` spares argparse from formatting a usage line to find it.
    return parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, prog=parser.prog, parser_class=Parser
    )


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    # Without SUPPRESS, a subcommand's default would overwrite what was given before it.
    parser.add_argument(
        "--project", metavar="PATH", default=argparse.SUPPRESS, help="act on this project, not the one you are in"
    )
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")


def project_of(args: Args) -> Project:
    from remora.project import open_project

    return open_project(project_path(args))


def project_path(args: Args) -> Path | None:
    from pathlib import Path

    return None if args.project is None else Path(os.path.expanduser(args.project))


def text(value: str) -> str:
    """An argument type for whatever is stored or looked up: UTF-8, even if the locale could not decode it."""
    try:
        return value.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise argparse.ArgumentTypeError("it is not valid UTF-8") from None


def whole_number(value: str) -> int:
    """An argument type: from zero to what SQLite can hold."""
    if not re.fullmatch("[0-9]{1,18}", value):
        raise argparse.ArgumentTypeError(f"'{value}' is not a whole number of at most 18 digits")
    return int(value)


def _add(
    commands: Commands, name: str, summary: str, details: str, examples: tuple[str, ...]
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}".strip(),
        epilog="\n  ".join(["examples:", *examples]) if examples else None,
    )
    add_shared_options(parser)
    return parser
