"""A temporary copy of the repository, as it is at a commit or as it is staged.

The copy is a linked worktree that the repository is never told of: its own `.git` holds its HEAD and its index, and
names the real one for objects and refs. So git works there, and writes nothing to the real one.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from remora.base.errors import RemoraError
from remora.languages import MAX_BYTES
from remora.project import STATE_DIR_NAME, Project, git

_PREFIX = "remora-copy-"
_CACHES = (STATE_DIR_NAME, "__pycache__", ".cache", ".tmp", ".vite")
_MOST_IGNORED = 5000
"""An ignored folder with more entries than this is data or a build, and is left out."""


@contextmanager
def of_commit(project: Project, commit: str) -> Iterator[Path]:
    """Yields the project's root in the copy."""
    with _copy(project, _git_dir(project) / "index", commit) as root:
        yield root


@contextmanager
def of_staged(project: Project) -> Iterator[Path]:
    """Yields the project's root in a copy of what `git commit` would record, or itself if that is the same."""
    top, own = git.top_level(project.root) or project.root, _git_dir(project)
    # For `commit -a` and `commit FILE`, git tells its hooks of a temporary index. It may be another repository's.
    index = top / (os.environ.get("GIT_INDEX_FILE") or own / "index")
    if (index.parent / "HEAD").exists() and not index.parent.samefile(own):
        index = own / "index"
    states = _listed(top, "ls-files", "-v", "--cached", "--modified", "--others", "--exclude-standard")
    if index == own / "index" and all(each.startswith("H ") for each in states):
        yield project.root
    else:
        with _copy(project, index, None) as root:
            yield root


def _git_dir(project: Project) -> Path:
    if folder := git.git_dir(project.root):
        return folder
    raise RemoraError(f"{project.root} is not in a git repository, so nothing is staged. Drop --staged.")


@contextmanager
def _copy(project: Project, index: Path, commit: str | None) -> Iterator[Path]:
    top = git.top_level(project.root) or project.root
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / "tree" / top.name
        (copy / ".git").mkdir(parents=True)
        (copy / ".git/commondir").write_bytes(os.fsencode(git.common_dir(top) or top))
        for file in (_git_dir(project) / "HEAD", *_git_dir(project).glob("sharedindex.*")):
            shutil.copy(file, copy / ".git")
        if (_git_dir(project) / "reftable").is_dir():
            (copy / ".git/reftable").mkdir()
        with suppress(FileNotFoundError):
            shutil.copy(index, copy / ".git/index")
        _check_out(copy, commit, commit or git.head(top))
        # A commit lacks what is installed or generated, the content of submodules, and local versions of files.
        absent = _listed(top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        for entry in _listed(copy, "ls-files", "-t", "--stage"):
            if entry.startswith(("S ", "H 160000")):
                absent.append(entry.partition("\t")[2])
        installed = [project.root / name for name in (".venv", "venv", "node_modules")]  # Ignored or not.
        for source in installed + [top / path for path in sorted(absent)]:
            _supply(source, top, copy, project.state_dir)
        root = copy / project.root.relative_to(top)
        root.mkdir(parents=True, exist_ok=True)
        yield root


def _check_out(copy: Path, commit: str | None, head: str | None) -> None:
    # Hooks and filters are programs, and Git LFS's would download files into the real repository.
    filters = {name.rpartition(".")[0] for name in _listed(copy, "config", "--list", "--name-only")}
    settings = [f"core.hooksPath={os.devnull}", "submodule.recurse=false"]
    for name in sorted(each for each in filters if each.startswith("filter.")):
        settings += [f"{name}.{key}=" for key in ("smudge", "clean", "process", "required")]
    options = [word for setting in settings for word in ("-c", setting)]
    if head:
        git.run(copy, *options, "update-ref", "--no-deref", "HEAD", head)
    if commit:
        git.run(copy, *options, "read-tree", "--reset", "-i", commit)
    elif _listed(copy, "ls-files", "--unmerged"):
        raise RemoraError("Some files are still in conflict, so nothing can be committed. Resolve and add them first.")
    git.run(copy, *options, "checkout-index", "--all", "--force", "--index")
    # `git add --intent-to-add` makes an entry that no commit gets.
    for path in _listed(copy, *options, "diff-files", "--name-only", "--diff-filter=A"):
        (copy / path).unlink()


def _listed(root: Path, *args: str) -> list[str]:
    return os.fsdecode(git.run(root, *args, "-z")).split("\0")[:-1]


def _supply(source: Path, top: Path, copy: Path, state_dir: Path, *, is_package: bool = False) -> None:
    """Give the copy something from the work tree. What a checker may write to is copied, and never linked."""
    target = copy / source.relative_to(top)
    is_cache = source.name in _CACHES or source.name.startswith(_PREFIX) or source.suffix == ".tsbuildinfo"
    if is_cache or source == state_dir or not os.path.lexists(source) or not _make_room(target, copy):
        return
    inside: Iterable[Path] = ()
    if source.is_symlink():
        # A workspace's package is a link from node_modules into the work tree.
        real = Path(os.path.realpath(source))
        target.symlink_to(copy / real.relative_to(top) if real.is_relative_to(top) else real)
    elif source.name == "node_modules" or (is_package and source.name.startswith("@")):
        inside, is_package = _entries(source), True
    elif is_package or any(os.path.exists(source / mark) for mark in ("pyvenv.cfg", "conda-meta", ".git")):
        target.symlink_to(source)
    elif source.is_file():
        if source.stat().st_size > MAX_BYTES:
            target.symlink_to(source)
        else:
            with suppress(PermissionError):
                shutil.copy(source, target)
    elif not os.path.exists(source / "CACHEDIR.TAG") and not _is_large(source):
        inside = _entries(source)
    for each in inside:
        _supply(each, top, copy, state_dir, is_package=is_package)


def _make_room(target: Path, copy: Path) -> bool:
    """Make the folders above `target`. False if the place is taken, or lies behind a link."""
    if not Path(os.path.realpath(target.parent)).is_relative_to(copy):
        return False
    with suppress(OSError):
        target.rmdir()  # Git leaves an empty folder for a submodule.
    with suppress(FileExistsError, NotADirectoryError):
        target.parent.mkdir(parents=True, exist_ok=True)
        return not os.path.lexists(target)
    return False


def _entries(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() and os.access(folder, os.R_OK | os.X_OK) else []


def _is_large(folder: Path) -> bool:
    names = (name for _, folders, files in os.walk(folder) for name in folders + files)
    return next(islice(names, _MOST_IGNORED, None), None) is not None
