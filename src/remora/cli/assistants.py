"""`connect`, `mcp`, `hook` and `uninstall`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypedDict

from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, project_path
from remora.cli.output import Line
from remora.cli.state import losses

if TYPE_CHECKING:
    from pathlib import Path

    from remora.assistants.connections import Plan
    from remora.operations.state import AgentMemory

_CLIENTS = ("claude", "cursor", "vscode", "codex", "gemini")


class _FileChange(TypedDict):
    path: str
    action: str
    diff: list[str]


def register(commands: Commands) -> None:
    connect = command(commands, "connect", _connect, "set up coding assistants", "remora connect claude")
    connect.add_argument("clients", metavar="CLIENT", type=_client, nargs="*", help=", ".join(_CLIENTS))
    connect.add_argument("--dry-run", action="store_true", help="write nothing, and show each line that would change")
    connect.add_argument("--share", action="store_true", help="write the servers' entries to be committed")
    connect.add_argument("-y", "--yes", action="store_true", help="do not ask")
    command(commands, "mcp", _mcp, "serve an assistant's tools over MCP, on stdin and stdout")
    hook = command(commands, "hook", _hook, "answer one hook event of an assistant, from stdin")
    hook.add_argument("--client", metavar="NAME", help="codex or gemini; claude and vscode are known by their events")
    uninstall = command(commands, "uninstall", _uninstall, "take Remora out of this project")
    uninstall.add_argument("--export", metavar="FILE", help="a new file for the private notes; by default in your home")
    uninstall.add_argument("-y", "--yes", action="store_true", help="do not ask; needed without a terminal")


def _client(name: str) -> str:
    """Before Python 3.12, `choices` would refuse an empty list."""
    from argparse import ArgumentTypeError

    if name not in _CLIENTS:
        raise ArgumentTypeError(f"'{name}' is not one of {', '.join(_CLIENTS)}")
    return name


def _connect(args: Args) -> None:
    """It names each file and what it will run, and asks if there is a terminal. It keeps what
    is there, keeps its files out of commits, and adds no server to a file that git tracks.
    With no CLIENT: claude, cursor and vscode, and codex and gemini if you have them.
    """
    from remora.assistants import connections

    project = project_of(args)
    clients = args.clients or connections.usual_clients(project.root)
    plan = connections.connecting(project.root, clients, share=args.share)
    changes = _changes(plan, project.root)
    preview = list(_preview(plan, changes, in_full=args.dry_run))
    if args.json:
        output.note(*preview)
    else:
        output.show(False, preview, iter)
    output.note(*plan.notices)
    if changes and not args.dry_run:
        can_ask = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        question = f"Write {counted(len(changes), 'file')}? (--dry-run shows each line.)"
        output.confirm(question, yes=args.yes or not can_ask)
        connections.carry_out(plan)
        output.note(f"Wrote {counted(len(changes), 'file')}. Restart the assistant to use them.")
        if not project.registry_path.exists():
            output.note("The hook is silent until the first `remora apply` or `remora serve` here.")
    else:
        output.note("Nothing was written." if changes else "There is nothing to write.")
    if args.json:
        output.write(output.json_line({"changes": changes, "notices": plan.notices, "dry_run": args.dry_run}))


def _changes(plan: Plan, root: Path) -> list[_FileChange]:
    from difflib import unified_diff

    changes: list[_FileChange] = []
    for change in plan.changes:
        before, after = ((text or "").splitlines() for text in (change.before, change.after))
        changes.append(
            {
                "path": (change.path.relative_to(root) if change.path.is_relative_to(root) else change.path).as_posix(),
                "action": "create" if change.before is None else "delete" if change.after is None else "update",
                "diff": [line for line in unified_diff(before, after, n=0) if not line.startswith("@@")][2:],
            }
        )
    return changes


def _preview(plan: Plan, changes: list[_FileChange], *, in_full: bool) -> Iterator[Line]:
    for planned, change in zip(plan.changes, changes, strict=True):
        yield [("bold", f"{change['action']} {change['path']}")]
        if in_full:
            for line in change["diff"]:
                yield [("green" if line[0] == "+" else "red", line.expandtabs(4))]
        else:
            yield from (f"  {line}" for line in planned.summary)


def _mcp(args: Args) -> None:
    """An assistant starts it; `remora connect` sets that up. It needs the extra `mcp`."""
    import signal
    from pathlib import Path

    from remora.assistants.connections import NO_SDK
    from remora.project import find_root

    try:
        from remora.assistants.server import serve
    except ImportError as error:
        raise RemoraError(f"{NO_SDK} ({error})") from error
    # The SDK reads stdin in a thread, which an interrupt would wait for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    path = project_path(args)
    serve(Path(os.path.realpath(path)) if path else find_root(Path.cwd()))


def _hook(args: Args) -> int:
    """An assistant runs it; `remora connect` sets that up. It always exits with 0."""
    from remora.assistants import hook

    return hook.main(["--client", args.client] if args.client else [])


def _uninstall(args: Args) -> None:
    """It exports private notes and guards, stops the daemon, and removes the service,
    what `remora connect` wrote, trust and the state. Your code and `swarm/` stay.
    """
    from pathlib import Path

    from remora.assistants import connections, sessions
    from remora.operations import state, uninstall
    from remora.operations.access import open_despite_settings
    from remora.tasks import checkpoints

    project, fault = open_despite_settings(project_path(args))
    loss = state.loss_from_reset(project)
    notes = uninstall.private_notes(project)
    plan = connections.disconnecting(project.root)
    changes = _changes(plan, project.root)
    if fault:
        output.note(f"{fault} The default settings are used.")
    output.note(f"This removes the daemon, its service, your trust in the project and {project.state_dir}.")
    output.note(*(f"It will {change['action']} {change['path']}." for change in changes), *plan.notices)
    if notes:
        fate = "stay, since other worktrees read them" if uninstall.has_other_worktrees(project) else "are then deleted"
        output.note(f"Private notes and guards ({len(notes):,}) are exported first, and {fate}.")
    # Notes are files of their own, and none is lost.
    held: list[AgentMemory] = [
        {**agent, "memory": memory}
        for agent in loss["with_memory"]
        if (memory := [item for item in agent["memory"] if not item.endswith(("note", "notes", "guard", "guards"))])
    ]
    if "error" in loss:
        output.note("The registry cannot be read, so what memory it holds is unknown.")
    else:
        output.note("Every agent's history is lost." + (" So is this memory:" if held else ""), *losses(held))
    if tasks := checkpoints.paths(project.state_dir):
        output.note(f"It deletes {counted(len(tasks), 'task')} too. `remora task list` shows what they are.")
    output.confirm(f"Take Remora out of {project.root}?", yes=args.yes)

    notes = uninstall.private_notes(project)
    target = Path(os.path.expanduser(args.export)) if args.export else None
    exported = str(uninstall.export(project, notes, target)) if notes else None
    if exported and not args.json:
        output.show(False, exported, lambda _: [f"Exported the private notes and guards to {exported}"])
    output.note(*uninstall.halt(project))
    connections.carry_out(plan)
    sessions.forget_visits(project.root)
    uninstall.erase(project, notes)
    if project.state_dir.exists():
        output.note(f"{project.state_dir} stays, since it holds other files.")
    result = {"export": exported, "changes": changes, "notices": plan.notices, "with_memory": held}
    output.show(args.json, result, lambda _: ["Remora is out of this project."])
