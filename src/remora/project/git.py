"""Read-only questions to git. Running it costs more than the rest of a save, so its files are read where possible.

A git that fails raises `Failed`, with git's own reason. That is never taken for the answer "no".
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from remora.base.errors import RemoraError
from remora.base.regular_files import read_or_empty

# Reading the index would otherwise start whatever program the repository names as its monitor.
COMMAND = ("git", "-c", "core.fsmonitor=")
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_TIMEOUT = 60
_LONGEST_REASON = 600
# Git sets these for its hooks. They describe the repository that ran the hook, which need not be this one.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# A partial clone would fetch an object that it lacks. Older versions of git know only the second of these.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Failed(RemoraError):
    """Git could not be run, or ended with the error `status`."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _Index(NamedTuple):
    paths: tuple[str, ...] = ()
    skip_worktree: frozenset[str] = frozenset()
    assume_unchanged: frozenset[str] = frozenset()


def top_level(root: Path) -> Path | None:
    """The top of the working tree that holds `root`."""
    return next((folder for folder in (root, *root.parents) if own_git_dir(folder)), None)


def own_git_dir(folder: Path) -> Path | None:
    """The git folder of the repository, worktree or submodule that starts exactly here."""
    found = folder / ".git"
    if os.path.isfile(found):
        link = _text(found)
        return Path(os.path.realpath(folder / link[8:])) if link.startswith("gitdir: ") else None
    try:
        os.lstat(found / "HEAD")
    except PermissionError:  # A repository that may not be read is still one.
        return found if os.path.isdir(found) else None
    except OSError:
        return None
    return found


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
        ref = value[5:]
        value = _text(common / ref) or _packed(common, ref)
        if not value and not os.path.lexists(common / ref):
            return None
    if _COMMIT.fullmatch(value):
        return value
    answer = ask(root, "rev-parse", "--verify", "--quiet", "HEAD")
    return answer.decode().strip() if answer else None


def tracks(root: Path, name: str) -> bool:
    """Whether the index holds `name`, a path from `root`, or anything below it, in any letter case."""
    return any(maybe_tracked(root, [name])) and bool(run(root, "ls-files", "-z", "--", f":(icase,literal){name}"))


def maybe_tracked(root: Path, names: Iterable[str]) -> Iterator[str]:
    """Those of `names` that the index's bytes do not rule out. Git is not run."""
    folder = git_dir(root)
    if folder is None or _index_stamp(folder) is None:
        return iter(())
    index = read_or_empty(folder / "index")
    is_intact = sha1(index[:-20], usedforsecurity=False).digest() == index[-20:]
    # Version 4 abbreviates names, and a split index keeps them in another file.
    if not is_intact or index[4:8] == b"\0\0\0\4" or _is_split(folder):
        return iter(names)
    index = index.lower()
    return (name for name in names if any(os.fsencode(name).lower() + end in index for end in (b"/", b"\0")))


def tracked(root: Path, suffixes: tuple[str, ...]) -> frozenset[str]:
    """The tracked files with these suffixes, and the folders that lead to them."""
    stamp = _index_stamp(git_dir(root))
    return frozenset() if stamp is None else _tracked(root, suffixes, stamp)


def skip_worktree(root: Path) -> frozenset[str]:
    """The tracked files that git does not expect on disk, such as those outside a sparse checkout."""
    folder = git_dir(root)
    if folder is None or (stamp := _index_stamp(folder)) is None:
        return frozenset()
    try:
        with open(folder / "index", "rb") as index:
            header = index.read(8)
    except OSError:
        header = b""
    # Version 2, the usual one, has no room for that mark.
    if header == b"DIRC\0\0\0\2" and not _is_split(folder):
        return frozenset()
    return _index(root, stamp).skip_worktree


def expected(root: Path) -> frozenset[str]:
    """The tracked files that git does expect on disk, and the folders that lead to them."""
    stamp = _index_stamp(git_dir(root))
    index = _Index() if stamp is None else _index(root, stamp)
    return with_folders(path for path in index.paths if path not in index.skip_worktree)


def with_folders(paths: Iterable[str]) -> frozenset[str]:
    """These paths, and every folder on the way to them."""
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return frozenset(found)


def unwatched(root: Path) -> frozenset[str]:
    """The tracked files whose edits git does not report."""
    stamp = _index_stamp(git_dir(root))
    index = _Index() if stamp is None else _index(root, stamp)
    return index.skip_worktree | index.assume_unchanged


def require(root: Path) -> None:
    """Raise unless git accepts the repository. Some commands, such as `config`, go on without one that it refuses."""
    run(root, "rev-parse", "--git-dir")


def ask(root: Path, *args: str, stdin: bytes = b"") -> bytes | None:
    """As `run`, but None if the command answers "no" or "not found" by the status 1."""
    try:
        return run(root, *args, stdin=stdin)
    except Failed as error:
        if error.status == 1:
            return None
        raise


def run(root: Path, *args: str, stdin: bytes = b"", offline: bool = False) -> bytes:
    """The output of a git command that changes nothing."""
    import subprocess

    try:
        done = subprocess.run(
            [*COMMAND, *args], cwd=root, env=environment(offline), input=stdin, capture_output=True, timeout=_TIMEOUT
        )
    except OSError as error:
        raise Failed(f"Cannot run git in {root}: {error.strerror}. Check that git is on PATH.") from error
    except ValueError as error:
        raise Failed("Git cannot be given a name with a NUL or half of a surrogate pair. Correct the name.") from error
    except subprocess.TimeoutExpired as error:
        raise Failed(f"`git {args[0]}` took over {_TIMEOUT} s in {root}. Run it there to see why.") from error
    if done.returncode:
        # The later lines often hold the remedy, such as the command that declares a repository safe.
        cause = " ".join(done.stderr.decode(errors="replace").split())[:_LONGEST_REASON] or f"status {done.returncode}"
        raise Failed(f"`git {' '.join(args)}` failed in {root} ({cause}). Mend that and try again.", done.returncode)
    return done.stdout


def environment(offline: bool) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", **(_OFFLINE if offline else {})}


def _index_stamp(folder: Path | None) -> tuple[int, ...] | None:
    """A value that changes when the index does. None if there is no index."""
    try:
        status = os.stat(folder / "index") if folder else None
    except PermissionError:
        return ()
    except OSError:
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _is_split(folder: Path) -> bool:
    return any(folder.glob("sharedindex.*"))


@lru_cache(maxsize=1)
def _index(root: Path, _stamp: object) -> _Index:
    entries = [(entry[0], entry[2:]) for entry in os.fsdecode(run(root, "ls-files", "-vz")).split("\0") if entry]
    return _Index(
        tuple(path for _, path in entries),
        frozenset(path for tag, path in entries if tag in "Ss"),
        frozenset(path for tag, path in entries if tag.islower()),
    )


@lru_cache(maxsize=1)
def _tracked(root: Path, suffixes: tuple[str, ...], stamp: object) -> frozenset[str]:
    return with_folders(path for path in _index(root, stamp).paths if path.endswith(suffixes))


def _common(folder: Path) -> Path:
    link = _text(folder / "commondir")
    return Path(os.path.realpath(folder / link)) if link else folder


def _packed(common: Path, ref: str) -> str:
    before, found, _ = read_or_empty(common / "packed-refs").partition(b" " + os.fsencode(ref) + b"\n")
    return os.fsdecode(before[before.rfind(b"\n") + 1 :]) if found else ""


def _text(path: Path) -> str:
    return os.fsdecode(read_or_empty(path).partition(b"\0")[0]).strip("\r\n")
