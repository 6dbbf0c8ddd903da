"""Taking Remora out of a project, in the order that loses nothing: `export`, `halt`, `erase`."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.regular_files import Unreadable, read_or_empty, read_regular
from remora.daemon import control, service
from remora.memory import note_files
from remora.project import STATE_DIR_NAME, Project, git, moves, trust
from remora.project.private_notes import folders as private_folders
from remora.project.settings_files import project_slug

_MAX_BYTES = 2**26
_STATE = (
    "agents/?",
    "agents/??",
    "sessions/*.remora",
    "leases/*.lock",
    "notes.lock",
    *(f"checkers/{name}" for name in (f"{'?' * 32}.*", ".mypy_cache", ".ruff_cache", "target")),
    f"moving/{'?' * 16}",
    "tasks/new.lock",
    *(f"tasks/[0-9][0-9][0-9]*.{suffix}" for suffix in ("json", "lock", "tmp")),
    "swarm_state.db*",
    *(f"past.db{suffix}" for suffix in ("", "-wal", "-shm")),
    "past.lock",
    *("story.md", "story.tmp", "tests.txt", "tests.tmp"),
    f"restoring-{'?' * 12}",
    *(f"daemon.{suffix}" for suffix in ("json", "json.tmp", "lock", "gate", "pid", "last")),
)
"""What is Remora's in a state folder that the user chose, and may also keep other things in."""


def private_notes(project: Project) -> dict[Path, bytes]:
    """Read from the files themselves, so that a damaged registry or note loses nothing."""
    found = {}
    for folder in _note_folders(project):
        for name in sorted(os.listdir(folder)):
            if name.endswith(note_files.SUFFIX):
                try:
                    found[folder / name] = read_regular(folder / name, _MAX_BYTES)[0]
                except Unreadable as fault:
                    raise RemoraError(
                        f"{folder / name} cannot be exported ({fault}), so nothing was removed. Mend or move it."
                    ) from fault
    return found


def has_other_worktrees(project: Project) -> bool:
    own, common = git.git_dir(project.root), git.common_dir(project.root)
    if not (own and common):
        return False
    links = common.glob("worktrees/*/gitdir")
    return own != common or any((each.parent / os.fsdecode(read_or_empty(each).strip())).exists() for each in links)


def export(project: Project, notes: Mapping[Path, bytes], target: Path | None) -> Path:
    """Write a new file. By default it is in the home folder, where no commit or `git clean` reaches it."""
    stem = f"remora-notes-{project_slug(project.root)}"
    names = (Path.home() / (f"{stem}-{n}.md" if n > 1 else f"{stem}.md") for n in count(1))
    path = Path(os.path.abspath(target or next(name for name in names if not os.path.lexists(name))))
    if any(map(Path(os.path.realpath(path)).is_relative_to, (project.state_dir, note_files.private_dir(project)))):
        raise RemoraError(f"{path} is among what will be deleted. Give --export another place.")
    parts = [
        b"# Private notes and guards from %s\n\n" % os.fsencode(project.root),
        b"To bring one back, save what stands under its heading in `swarm/notes/`, with the heading as its name.\n",
        *(b"\n## %s\n\n%s\n" % (os.fsencode(name.name), data) for name, data in notes.items()),
    ]
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.writelines(parts)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise RemoraError(
            f"Cannot write {path}: {error.strerror}. Nothing was removed. Give --export the name of a new file."
        ) from error
    return path


def halt(project: Project) -> list[str]:
    """Remove the service and stop the daemon. Returns what there is to say about that."""
    said = [] if sys.platform in ("win32", "cygwin") else [service.uninstall(project)]
    if pid := control.stop(project):
        said.append(f"Stopped the daemon (pid {pid}).")
    return said


def erase(project: Project, exported: Mapping[Path, bytes]) -> None:
    """Delete the state, the trust record, and those exported notes that no other worktree reads."""
    trust.revoke(project.root)
    _remove_empty(trust.record_path(project.root).parent)
    state_dir, folders = project.state_dir, private_folders(project)
    is_needed = has_other_worktrees(project)
    for path, data in exported.items():
        if (not is_needed or path.is_relative_to(state_dir)) and read_or_empty(path) == data:
            path.unlink(missing_ok=True)
    if not is_needed:
        moves.forget(project)
    for folder in folders:
        _remove_empty(folder / "notes", folder)
        if folder.parent.name == "projects":
            _remove_empty(folder.parent, folder.parent.parent)
    if not state_dir.is_dir() or state_dir.is_symlink():
        return
    with pass_lock(state_dir):
        # Nothing else lives in a folder that Remora named itself.
        is_own = state_dir == project.root / STATE_DIR_NAME or state_dir.name == project_slug(project.root)
        patterns = ("*",) if is_own else _STATE
        found = [path for pattern in patterns for path in state_dir.glob(pattern)]
        _remove(path for path in found if path.name not in ("private", "pass.lock", ".gitignore"))
    _remove([state_dir / "pass.lock"])
    _remove_empty(*(state_dir / pattern.partition("/")[0] for pattern in _STATE if "/" in pattern))
    if os.listdir(state_dir) == [".gitignore"]:
        _remove([state_dir / ".gitignore"])
    _remove_empty(state_dir)


def _note_folders(project: Project) -> list[Path]:
    folders = [each / "notes" for each in private_folders(project)]
    return [folder for folder in folders if folder.is_dir() and not note_files.is_linked(folder)]


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _remove_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
