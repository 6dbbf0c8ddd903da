"""Save all that a pass could not make again in one file, and bring it back.

Restoring takes three calls, so that a face can show the loss and ask in between: `opened`, `loss` and `restore`.
"""

import logging
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.regular_files import read_or_empty
from remora.base.sqlite import copy_database, is_sound, transaction
from remora.base.whole_files import flush_folder, write_whole
from remora.base.wording import counted
from remora.folders.paths import STATE_FILE, WORKSPACE_FILE
from remora.memory import note_files
from remora.operations.access import refuse_foreign_state, stored
from remora.operations.state import AgentMemory
from remora.project import Project
from remora.project.settings_files import project_slug
from remora.reconcile import backup_file, forget, restoring
from remora.reconcile.backup_file import REGISTRY
from remora.reconcile.reconciler import reconcile
from remora.registry import database, forgetting
from remora.registry.tables import agents, turn_queue
from remora.tasks import checkpoints


class BackupSummary(TypedDict):
    file: str
    created: str
    project: str
    agents: int
    workspaces: int
    tasks: int
    notes: int


class RestoreLoss(TypedDict):
    newer_agents: int | None
    """How many agents the backup lacks. None if the present registry cannot be read; `error` then says why."""
    with_memory: list[AgentMemory]
    files: list[str]
    """The tasks and notes that differ from the backup's."""
    error: NotRequired[str]


class Backup(NamedTuple):
    """A backup that has been checked and unpacked."""

    folder: Path
    summary: BackupSummary


def backup(project: Project, target: Path | None) -> BackupSummary:
    """By default the file is in the home folder, where no commit or `git clean` reaches it."""
    refuse_foreign_state(project)
    if not project.registry_path.exists():
        raise RemoraError("There is nothing to back up, since this project has no registry. `remora apply` makes one.")
    if target is None or target.is_dir():
        name = f"remora-{project_slug(project.root)}-{time.strftime('%Y%m%d-%H%M%S')}.zip"
        target = (target or Path.home()) / name
    target = target.absolute()
    if os.path.lexists(target):
        raise RemoraError(f"{target} exists already, and a backup never overwrites. Give another name.")
    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        if not is_sound(db):
            raise RemoraError(f"The registry {project.registry_path} is damaged. `remora doctor` says what to do.")
        with _writing(target), tempfile.TemporaryDirectory(prefix=".remora-", dir=target.parent) as scratch:
            _gather(project, db, folder := Path(scratch))
            return _summary(target, folder, backup_file.pack(folder, target, project.root))


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise RemoraError(f"The backup {target} could not be made: {error}. Mend that and try again.") from error


def _gather(project: Project, db: sqlite3.Connection, folder: Path) -> None:
    state_dir = project.state_dir

    def place(name: str) -> Path:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    with pass_lock(state_dir):
        restoring.place_files(db, state_dir)
        for path in state_dir.glob(f"agents/*/*/{STATE_FILE}"):
            name = path.relative_to(state_dir).as_posix()
            if forget.has_unabsorbed_memory(str(path)) and backup_file.is_member(name):
                shutil.copyfile(path, place(name))
        # While nothing can commit, no file gets ahead of the rows that it belongs with.
        with transaction(db):
            copy_database(project.registry_path, place(REGISTRY))
            for path in state_dir.glob(f"agents/*/*/{WORKSPACE_FILE}"):
                if path.stat().st_size and backup_file.is_member(name := path.relative_to(state_dir).as_posix()):
                    _copy_workspace(path, place(name))
            for name, path in _tasks_and_notes(project).items():
                shutil.copyfile(path, place(name))


def _copy_workspace(path: Path, copy: Path) -> None:
    try:
        copy_database(path, copy)
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            raise
        logging.getLogger("remora").warning("%s is damaged (%s), and is saved as it is.", path, error)
        shutil.copyfile(path, copy)


def _tasks_and_notes(project: Project) -> dict[str, Path]:
    """By their names in a backup. Shared notes are git's to keep."""
    found = {f"tasks/{path.name}": path for path in checkpoints.paths(project.state_dir)}
    for folder in reversed(note_files.folders(project)[1:]):
        if not note_files.is_linked(folder):
            found |= {f"notes/{path.name}": path for path in folder.glob(f"*{note_files.SUFFIX}")}
    return {
        name: path
        for name, path in found.items()
        if backup_file.is_member(name) and path.is_file() and not path.is_symlink()
    }


def _summary(file: Path, folder: Path, manifest: backup_file.Manifest) -> BackupSummary:
    with closing(sqlite3.connect(folder / REGISTRY)) as db:
        active = agents.count_active(db)
    names = manifest["files"]
    return {
        "file": str(file),
        "created": str(manifest.get("created")),
        "project": str(manifest.get("project")),
        "agents": active,
        "workspaces": sum(name.endswith(f"/{WORKSPACE_FILE}") for name in names),
        "tasks": sum(name.startswith("tasks/") for name in names),
        "notes": sum(name.startswith("notes/") for name in names),
    }


@contextmanager
def opened(source: Path) -> Iterator[Backup]:
    with tempfile.TemporaryDirectory(prefix="remora-restore-") as scratch:
        manifest = backup_file.unpack(source, folder := Path(scratch))
        yield Backup(folder, _summary(source.absolute(), folder, manifest))


def loss(project: Project, saved: Backup) -> RestoreLoss:
    """What is here and not in the backup. With `error`, the present registry cannot be read."""
    refuse_foreign_state(project)
    changed = [
        name
        for name, path in _tasks_and_notes(project).items()
        if read_or_empty(saved.folder / name) != read_or_empty(path)
        and (name.startswith("tasks/") or (saved.folder / name).exists())
    ]
    try:
        with stored(project) as db, closing(sqlite3.connect(saved.folder / REGISTRY)) as then:
            places = agents.fqns_by_id(db)
            newer = places.keys() - agents.fqns_by_id(then)
            memory = {key: [counted(*each) for each in held] for key, held in forgetting.held(db, then).items()}
    except RemoraError as error:
        return {"newer_agents": None, "with_memory": [], "files": changed, "error": str(error)}
    for path in project.state_dir.glob("agents/*/*/*"):
        if _differs(path, saved.folder / path.relative_to(project.state_dir)):
            memory.setdefault(path.parent.name, []).append(f"changes to its {path.name}")
    held = [AgentMemory(agent_id=key, fqn=places.get(key, key), memory=items) for key, items in memory.items()]
    return {"newer_agents": len(newer), "with_memory": held, "files": changed}


def _differs(path: Path, saved: Path) -> bool:
    """Whether a file in an agent's folder holds something that the backup lacks."""
    if path.name == STATE_FILE:
        return forget.has_unabsorbed_memory(str(path)) and read_or_empty(path) != read_or_empty(saved)
    if path.name != WORKSPACE_FILE:
        return not path.name.startswith(f"{WORKSPACE_FILE}-")
    # A copy of a database has other counters in its header.
    return bool(content := read_or_empty(path)) and content[100:] != read_or_empty(saved)[100:]


def restore(project: Project, saved: Backup) -> None:
    """Replace the state, and then catch up with the code as it is now."""
    refuse_foreign_state(project)
    for path in checkpoints.paths(project.state_dir):
        if checkpoints.is_claimed(path):
            raise RemoraError(f"Task {checkpoints.id_of(path)} is running. Wait for it or stop it, then restore.")
    registry = saved.folder / REGISTRY
    with database.explained(registry), closing(database.connect(registry)) as then, transaction(then):
        for turn in turn_queue.queued_or_running(then):
            turn_queue.withdraw(then, turn, "A backup was restored.")
    if _is_unusable(project):
        forget.reset(project, only_if_damaged=True)
    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        with pass_lock(project.state_dir):
            # First, since the registry would forget the agent of a note whose file is missing.
            _restore_notes(project, saved.folder)
            restoring.replace_state(project, db, saved.folder, registry)
        reconcile(project, db, cause="start-up")


def _is_unusable(project: Project) -> bool:
    """A full disk or a lock is no reason to set a registry aside."""
    try:
        with stored(project) as db:
            return not is_sound(db)
    except RemoraError as error:
        if isinstance(error.__cause__, sqlite3.OperationalError | OSError):
            raise
        return True


def _restore_notes(project: Project, unpacked: Path) -> None:
    """Notes written since then stay: they cost the backup nothing, and other worktrees share them."""
    folder = note_files.private_dir(project) / "notes"
    for path in unpacked.glob("notes/*"):
        if note_files.is_linked(folder):
            raise RemoraError(f"{folder} is behind a symbolic link, which Remora does not follow. Make it a folder.")
        if (data := path.read_bytes()) != read_or_empty(folder / path.name):
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(folder / path.name, folder / ".restoring.tmp", data)
    flush_folder(folder)
