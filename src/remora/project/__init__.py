"""Which project a command acts on, and where that project's state lives."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from remora.base.errors import RemoraError
from remora.project import git
from remora.project.settings import Settings, load_settings

STATE_DIR_NAME = ".remora"


@dataclass(frozen=True)
class Project:
    root: Path
    state_dir: Path
    settings: Settings

    @property
    def registry_path(self) -> Path:
        return self.state_dir / "swarm_state.db"

    @property
    def daemon_path(self) -> Path:
        return self.state_dir / "daemon.json"


def find_root(start: Path) -> Path:
    """The nearest folder with a `.remora/` or a `.git`, else `start` itself.

    A fresh clone has no `.remora/`, so a project below the top of its repository is known by its shared notes.
    """
    start = Path(os.path.realpath(start))
    folders = (start, *start.parents)
    for depth, folder in enumerate(folders):
        if os.path.isdir(folder / STATE_DIR_NAME):
            return folder
        if os.path.exists(folder / ".git"):
            return next(filter(has_shared_notes, folders[:depth]), folder)
    return start


def has_shared_notes(folder: Path) -> bool:
    """A package may be called `swarm.notes` too, so this asks for a file with a name that Remora would give it."""
    try:
        return any(re.fullmatch(r"[0-9a-f]{12}\.md", name) for name in os.listdir(folder / "swarm" / "notes"))
    except OSError:
        return False


def open_project(path: Path | None = None) -> Project:
    """The project whose root is `path`, or the one that holds the current folder. Writes nothing."""
    try:
        root = find_root(Path.cwd()) if path is None else Path(os.path.realpath(path))
    except FileNotFoundError as error:
        raise RemoraError("The current folder no longer exists. Change to the project's folder.") from error
    try:
        os.scandir(root).close()
    except OSError as error:
        causes = {FileNotFoundError: "does not exist", NotADirectoryError: "is not a folder"}
        cause = causes.get(type(error), f"cannot be read ({error.strerror})")
        raise RemoraError(f"The project {path or root} {cause}. Give --project the project's folder.") from error
    settings = load_settings(root)
    return Project(root, _state_dir(root, settings), settings)


def prepare_state_dir(state_dir: Path) -> None:
    """Make the state folder, which tells git to ignore it."""
    marker = state_dir / ".gitignore"
    try:
        # An empty marker is what a full disk or a crash leaves behind.
        if os.path.lexists(marker) and marker.lstat().st_size:
            return
        state_dir.mkdir(parents=True, exist_ok=True)
        marker.write_bytes(b"*\n")
    except OSError as error:
        raise RemoraError(
            f"Cannot create the state folder {state_dir}: {error.strerror}. "
            "Mend that, or set REMORA_STATE_DIR to a folder that you can write to."
        ) from error


def _state_dir(root: Path, settings: Settings) -> Path:
    folder = root / (settings.state_dir or STATE_DIR_NAME)
    if folder == root / STATE_DIR_NAME:
        _refuse_foreign_state(root, folder)
    folder = Path(os.path.realpath(folder))
    if root.is_relative_to(folder):
        raise RemoraError(f"The state folder {folder} holds the project. Set REMORA_STATE_DIR to a folder of its own.")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise RemoraError(f"{folder} is not a folder. Move it away, or set REMORA_STATE_DIR to another place.")
    # Remora would hide the folder from git, and `state reset` would delete from it.
    is_moved_within = folder.is_relative_to(root) and folder != root / STATE_DIR_NAME
    if is_moved_within and os.path.isdir(folder) and git.tracks(root, folder.relative_to(root).as_posix()):
        raise RemoraError(f"{folder} holds files that git tracks. Set REMORA_STATE_DIR to a folder of its own.")
    return folder


def _refuse_foreign_state(root: Path, folder: Path) -> None:
    """Refuse a linked or tracked `.remora`: a clone must not bring its own state, or redirect Remora's writes."""
    if os.path.islink(folder):
        raise RemoraError(
            f"{folder} is a symbolic link, which Remora does not follow. "
            "Remove it; to keep the state elsewhere, set REMORA_STATE_DIR."
        )
    try:
        is_tracked = os.path.exists(folder) and git.tracks(root, STATE_DIR_NAME)
    except git.Failed as error:
        raise git.Failed(f"{folder} is used only if git does not track it, and git cannot say. {error}") from error
    if is_tracked:
        raise RemoraError(
            f"{folder} is tracked by git, so it may hold someone else's state. "
            f"Run `git rm -r --cached {STATE_DIR_NAME}`, and delete the folder too unless it is your own."
        )
