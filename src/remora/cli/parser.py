"""The whole command line. A module with `register(commands)` is listed in `_GROUPS`, and its commands in `_JOBS`."""

import argparse
from importlib import import_module
from typing import Any

from remora.cli import output
from remora.cli.command import Parser, add_shared_options, subcommands

# `completion` reads all the others, so it comes last.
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

# What `--help` lists, in this order.
_JOBS = {
    "start here": ("serve", "open", "check", "note", "why", "search"),
    "remember": ("notes", "guard"),
    "see what a change does": ("impact", "links", "test", "review", "dismiss"),
    "work in an editor or with an assistant": ("connect", "mcp", "hook", "lsp"),
    "run the daemon": ("status", "stop", "service", "events", "plan", "apply"),
    "let agents act": (
        *("roles", "trust", "ask", "send", "subscribe", "turns", "pause", "resume"),
        *("proposals", "proposal", "task", "worker"),
    ),
    "look at the agents": ("agents", "show", "history", "rebind"),
    "look after it": ("doctor", "backup", "restore", "gc", "state", "completion", "uninstall"),
}

_EPILOG = "`remora COMMAND --help` gives a command's options and examples."


class _Root(Parser):
    """Its help lists the commands by job, where argparse has one flat list."""

    def format_help(self) -> str:
        (commands,) = self._get_positional_actions()
        assert isinstance(commands, argparse._SubParsersAction)
        entries = {entry.dest: entry for entry in commands._get_subactions()}
        sections = {job: [entries[name] for name in names] for job, names in _JOBS.items()}
        formatter = self._get_formatter()
        formatter.add_usage(self.usage, self._actions, [])
        formatter.add_text(self.description)
        for title, actions in {**sections, "options": self._get_optional_actions()}.items():
            formatter.start_section(title)
            formatter.add_arguments(actions)
            formatter.end_section()
        formatter.add_text(self.epilog)
        return formatter.format_help()


class _Version(argparse.Action):
    """Unlike argparse's own, it reads the package's metadata only when asked, which is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        output.write(f"remora {version('remora-swarm')}\n")
        parser.exit()


def build_parser(wanted: str | None = None) -> argparse.ArgumentParser:
    """Declaring every command takes longer than some take to run, so it stops at the group that has `wanted`."""
    parser = _Root(
        prog="remora",
        description="Remembers why your code is as it is, and tells you what each change broke.\n"
        "Every file, class and function has an agent, which follows it through renames.",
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
