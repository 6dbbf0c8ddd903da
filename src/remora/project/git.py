"""Read-only questions to git. Running it costs more than the rest of a save, so its files are read where possible."""

import os
import re
from functools import lru_cache
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.regular_files import read_or_empty

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_TIMEOUT = 60
# Git sets these for its hooks. They describe the repository that ran the hook, which need not be this one.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def top_level(root: Path) -> Path | None:
    """The top of the working tree that holds `root`."""
    return next((folder for folder in (root, *root.parents) if own_git_dir(folder)), None)


def own_git_dir(folder: Path) -> Path | None:
    """The git folder of the repository, worktree or submodule that starts exactly here."""
    found = folder / ".git"
    if os.path.isfile(found):
        link = _text(found)
        return Path(os.path.realpath(folder / link[8:])) if link.startswith("gitdir: ") else None
    return found if os.path.lexists(found / "HEAD") else None


def git_dir(root: Path) -> Path | None:
    """Where this working tree's HEAD and index are."""
    top = top_level(root)
    return own_git_dir(top) if top else None


def common_dir(root: Path) -> Path | None:
    """The git folder that all worktrees of the repository share."""
    folder = git_dir(root)
    return _common(folder) if folder else None


def head(root: Path) -> str | None:
    """The id of the commit that is checked out. None without git, and before the first commit."""
    folder = git_dir(root)
    if folder is None:
        return None
    value, common = _text(folder / "HEAD"), _common(folder)
    if value.startswith("ref: refs/heads/") and "\0" not in value and not os.path.isdir(common / "reftable"):
        value = _text(common / value[5:]) or _packed(common, value[5:])
        if not value:
            return None
    if _COMMIT.fullmatch(value):
        return value
    try:
        return run(root, "rev-parse", "--verify", "--quiet", "HEAD").decode().strip()
    except RemoraError:
        return None


def tracks(root: Path, name: str) -> bool:
    """Whether the index holds `name`, a path from `root`, or anything below it, in any letter case."""
    folder = git_dir(root)
    if folder is None:
        return False
    index = read_or_empty(folder / "index")
    mentioned = os.fsencode(name).lower() in index.lower()
    # Version 4 abbreviates names, and a split index keeps them in another file.
    if not mentioned and index[4:8] != b"\0\0\0\4" and not any(folder.glob("sharedindex.*")):
        return False
    try:
        return bool(run(root, "ls-files", "-z", "--", f":(icase,literal){name}"))
    except RemoraError:
        return os.fsencode(f"{name}/") in index


def tracked(root: Path, suffixes: tuple[str, ...]) -> frozenset[str]:
    """The tracked files with these suffixes, and the folders that lead to them. Raises if git fails."""
    folder = git_dir(root)
    if folder is None:
        return frozenset()
    try:
        index = os.stat(folder / "index")
        return _tracked(root, suffixes, (index.st_ino, index.st_size, index.st_mtime_ns, index.st_ctime_ns))
    except OSError:
        return frozenset()


def run(root: Path, *args: str, stdin: bytes = b"") -> bytes:
    """The output of a git command that changes nothing."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            # Reading the index would otherwise start whatever program the repository names as its monitor.
            ["git", "-c", "core.fsmonitor=", *args],
            cwd=root,
            env=environment | {"GIT_OPTIONAL_LOCKS": "0"},
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except OSError as error:
        raise RemoraError(f"Cannot run git in {root}: {error.strerror}. Check that git is on PATH.") from error
    except subprocess.TimeoutExpired as error:
        raise RemoraError(f"`git {args[0]}` took over {_TIMEOUT} s in {root}. Run it there to see why.") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"status {done.returncode}"
        raise RemoraError(f"`git {' '.join(args)}` failed in {root} ({cause}). Run it there to see more.")
    return done.stdout


@lru_cache(maxsize=1)
def _tracked(root: Path, suffixes: tuple[str, ...], _index_version: object) -> frozenset[str]:
    paths: set[str] = set()
    for path in os.fsdecode(run(root, "ls-files", "-z")).split("\0"):
        if path.endswith(suffixes):
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
    return frozenset(paths)


def _common(folder: Path) -> Path:
    link = _text(folder / "commondir")
    return Path(os.path.realpath(folder / link)) if link else folder


def _packed(common: Path, ref: str) -> str:
    before, found, _ = read_or_empty(common / "packed-refs").partition(b" " + os.fsencode(ref) + b"\n")
    return os.fsdecode(before[before.rfind(b"\n") + 1 :]) if found else ""


def _text(path: Path) -> str:
    return os.fsdecode(read_or_empty(path).partition(b"\0")[0]).strip("\r\n")
