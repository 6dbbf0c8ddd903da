"""The whole command line. A new group of commands is a module with `register(commands)`, listed here."""

import argparse
from importlib import import_module
from typing import Any

from remora.cli import output
from remora.cli.command import Parser, add_shared_options, subcommands

# In the order of `--help`. `completion` reads all the others, so it comes last.
_GROUPS = (
    "daemon",
    "reconciling",
    "notes",
    "why",
    "search",
    "check",
    "dismiss",
    "review",
    "links",
    "testing",
    "turns",
    "assistants",
    "editors",
    "roles",
    "proposals",
    "tasks",
    "worker",
    "agents",
    "identity",
    "events",
    "subscribe",
    "health",
    "state",
    "backup",
    "completion",
)

_EPILOG = """\
examples:
  remora serve                   keep every agent in step with the code
  remora agents --path src       see who lives there
  remora show src/app.py:42      look at the agent on that line
  remora events --follow         watch changes as they are saved

`remora COMMAND --help` says more about each command."""


class _Version(argparse.Action):
    """Unlike argparse's own, it reads the package's metadata only when asked, which is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        output.write(f"remora {version('remora-swarm')}\n")
        parser.exit()


def build_parser(wanted: str | None = None) -> argparse.ArgumentParser:
    """Declaring every command takes longer than some take to run, so it stops at the group that has `wanted`."""
    parser = Parser(
        prog="remora",
        description="A durable agent for every file, class and function in a repository.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    add_shared_options(parser)
    parser.set_defaults(project=None, json=False, root_parser=parser)
    commands = subcommands(parser)
    for group in _GROUPS:
        import_module(f"remora.cli.{group}").register(commands)
        if wanted in commands.choices:
            break
    return parser
