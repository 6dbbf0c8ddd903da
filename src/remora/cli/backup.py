"""`backup` and `restore`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from remora.base.wording import counted
from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of
from remora.cli.state import losses

if TYPE_CHECKING:
    from remora.operations.backup import BackupSummary


def register(commands: Commands) -> None:
    backup = command(commands, "backup", _backup, "save the agents and their memory in one file", "remora backup")
    backup.add_argument("file", metavar="FILE", nargs="?", help="a new file, or a folder; by default your home folder")
    restore = command(commands, "restore", _restore, "go back to a backup", "remora restore ~/shop.zip")
    restore.add_argument("file", metavar="FILE", help="what `remora backup` wrote")
    restore.add_argument("-y", "--yes", action="store_true", help="do not ask; needed without a terminal")


def _backup(args: Args) -> None:
    """It holds the registry, workspaces, tasks, and private notes and guards, but no token
    or key. It works beside a daemon, and never overwrites a file.
    """
    from remora.operations.backup import backup

    saved = backup(project_of(args), Path(os.path.expanduser(args.file)) if args.file else None)
    output.show(args.json, saved, lambda _: [f"Saved {_contents(saved)} in {saved['file']}."])


def _restore(args: Args) -> None:
    """It checks the whole file, says what would be lost, and asks first. It works beside a
    daemon. Your code is never touched, and notes written since the backup stay.
    """
    from remora.operations import backup

    project = project_of(args)
    with backup.opened(Path(os.path.expanduser(args.file))) as saved:
        about, loss = saved.summary, backup.loss(project, saved)
        output.note(f"This backup of {about['project']}, from {about['created']}, holds {_contents(about)}.")
        if "error" in loss:
            output.note(loss["error"], "What memory would be lost cannot be read. A damaged registry is set aside.")
        elif loss["newer_agents"]:
            output.note(f"It lacks {counted(loss['newer_agents'], 'agent')}. Code that still exists gets a blank one.")
        if loss["with_memory"] or loss["files"]:
            files = (f"  {name}, as it is now" for name in loss["files"])
            output.note("This would be lost:", *losses(loss["with_memory"]), *files)
        elif "error" not in loss:
            output.note("No memory would be lost.")
        output.confirm(f"Replace the state in {project.state_dir}?", yes=args.yes)
        backup.restore(project, saved)
    output.show(args.json, {**about, "lost": loss}, lambda _: [f"Restored {_contents(about)}."])


def _contents(saved: BackupSummary) -> str:
    first = ", ".join(
        [counted(saved["agents"], "agent"), counted(saved["workspaces"], "workspace"), counted(saved["tasks"], "task")]
    )
    return f"{first} and {counted(saved['notes'], 'private note')}"
