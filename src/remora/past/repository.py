"""Asking git for commits, their changes and the versions of files. Nothing is ever fetched."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha1, sha256
from pathlib import Path

from remora.base.regular_files import Unreadable, read_or_empty, read_regular
from remora.languages import MAX_BYTES
from remora.past.model import ON_DISK, Change, Message, Missing
from remora.project import git

MAX_COMMITS = 200_000
_MAX_MESSAGE = 20_000
_RAW = ("-r", "--raw", "--no-renames", "--no-abbrev", "-z")
_ENTRY = re.compile(r"(?::+([^\0]+)\0([^\0]+)|([0-9a-f]+))\0")


class Repository:
    def __init__(self, top: Path, head: str, root: Path) -> None:
        self.top, self.head = top, head
        self.prefix = "" if root == top else f"{root.relative_to(top).as_posix()}/"
        """How the paths of the project at `root` start."""
        self._common = git.common_dir(top) or top
        self.shallow = read_or_empty(self._common / "shallow").decode(errors="replace").split()
        """The commits whose parents a shallow clone lacks."""
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._reader:
            with suppress(OSError), self._reader:
                self._reader.kill()

    @cached_property
    def stamp(self) -> str:
        """Differs whenever HEAD's commits or their parents do."""
        loose = [read_or_empty(each) for each in sorted((self._common / "refs" / "replace").glob("*"))]
        packed = [
            line for line in read_or_empty(self._common / "packed-refs").split(b"\n") if b" refs/replace/" in line
        ]
        return repr((self.head, self.shallow, loose, packed, read_or_empty(self._common / "info" / "grafts")))

    @cached_property
    def is_partial(self) -> bool:
        return bool(self.packs())

    def packs(self) -> str:
        """Those of a partial clone, to which git adds one whenever it fetches what it lacks."""
        return " ".join(sorted(each.stem for each in (self._common / "objects" / "pack").glob("*.promisor")))

    def graph(self) -> list[tuple[str, str]]:
        """HEAD's commits, the oldest first, each with its parents."""
        listed = self._run("rev-list", "--date-order", "--parents", f"--max-count={MAX_COMMITS}", self.head, "--")
        return [line.partition(" ")[::2] for line in reversed(listed.splitlines())]

    def since(self, base: str) -> set[str]:
        return set(self._run("rev-list", f"{base}..{self.head}", "--").split())

    def last_change(self, start: str, path: str) -> str:
        return self._run("--literal-pathspecs", "rev-list", "--max-count=1", start, "--", path).strip()

    def is_ancestor(self, one: str, other: str) -> bool:
        return not self._run("rev-list", "--max-count=1", f"{other}..{one}", "--")

    def changes(self, commits: Sequence[str]) -> Iterator[tuple[str, str, list[str], str]]:
        """The commit, the path, the blob in each parent and the new blob, of each file that these commits changed."""
        return _entries(self._run("diff-tree", "--stdin", "--root", "-c", *_RAW, names=commits))

    def between(self, parent: str, commit: str) -> list[Change]:
        """An empty `commit` is the work tree, whose untracked files are left out."""
        listed = self._run(*(("diff-tree", *_RAW, parent, commit) if commit else ("diff-index", *_RAW, parent)), "--")
        return [
            Change(path, old, new if commit or not new else ON_DISK, commit, parent)
            for _, path, (old,), new in _entries(listed)
        ]

    def messages(self, commits: Sequence[str]) -> list[Message]:
        """In the order given, with authors as `.mailmap` names them."""
        form = "--format=%x00%H%x00%aN%x00%aE%x00%aI%x00%s%x00%b%x00"
        options = ("--stdin", "--no-walk=unsorted", "--encoding=UTF-8", form)
        fields = self._run("rev-list", *options, names=commits).replace("\r\n", "\n").split("\0") if commits else []
        return [
            Message(*(each[:_MAX_MESSAGE].strip() for each in fields[at : at + 6])) for at in range(1, len(fields), 7)
        ]

    @cached_property
    def ignored(self) -> tuple[str, ...]:
        """The commits that `git blame` is to pass over."""
        named = git.ask(self.top, "config", "--type=path", "-z", "--get-all", "blame.ignoreRevsFile") or b""
        paths = {".git-blame-ignore-revs", *os.fsdecode(named).replace(":(optional)", "").split("\0")} - {""}
        listed = b"\n".join(read_or_empty(self.top / path) for path in paths).decode(errors="replace").lower()
        return tuple(re.findall(r"(?m)^[\ufeff \t]*([0-9a-f]{7,64})[ \t\r]*(?:#.*)?$", listed))

    def blob_in(self, commit: str, path: str) -> str:
        listed = self._run("--literal-pathspecs", "ls-tree", "-z", commit, "--", path).split(maxsplit=3)
        return listed[2] if listed and listed[0].startswith("100") else ""

    def is_on_disk(self, path: str, blob: str) -> bool:
        """Whether the work tree has this version. A filter, as for line ends, may have changed its bytes."""
        data = self.content(path, ON_DISK)
        digest = sha1(usedforsecurity=False) if len(blob) == 40 else sha256()
        digest.update(b"blob %d\0%b" % (len(data), data))
        is_touched = partial(self._run, "--literal-pathspecs", "diff-index", "--name-only", self.head, "--", path)
        return digest.hexdigest() == blob or bool(blob and path not in git.unwatched(self.top) and not is_touched())

    def content(self, path: str, blob: str) -> bytes:
        """Of a file that is too large, a byte more than the limit."""
        if blob == ON_DISK:
            try:
                return read_regular(self.top / path, MAX_BYTES, follow=False)[0]
            except (OSError, Unreadable):
                return b"\0"  # No language takes this for a file without code.
        if self.is_partial and blob not in self._present:
            raise Missing
        pipe = subprocess.PIPE
        self._reader = self._reader or subprocess.Popen(
            [*git.COMMAND, "cat-file", "--batch"],
            cwd=self.top,
            env=git.environment(offline=True),
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
        )
        assert self._reader.stdin and self._reader.stdout
        with suppress(BrokenPipeError):
            self._reader.stdin.write(f"{blob}\n".encode())
            self._reader.stdin.flush()
        size = self._reader.stdout.readline().rpartition(b" ")[2].strip()
        if size == b"missing":
            raise Missing
        left = int(size) + 1 if size.isdigit() else -1
        data = self._reader.stdout.read(min(max(left, 0), MAX_BYTES + 2))
        left -= len(data)
        while left > 0 and (passed := self._reader.stdout.read(min(left, MAX_BYTES))):
            left -= len(passed)
        if left:
            raise git.Failed(f"Git cannot read the object {blob} in {self.top}. Run `git fsck` there.")
        return data[:-1]

    @cached_property
    def _present(self) -> set[str]:
        return set(self._run("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)").split())

    def _run(self, *args: str, names: Sequence[str] = ()) -> str:
        stdin = "".join(f"{each}\n" for each in names).encode()
        return git.run(self.top, *args, stdin=stdin, offline=True).decode(errors="replace")


def _entries(listed: str) -> Iterator[tuple[str, str, list[str], str]]:
    """Links and submodules count as absent."""
    commit = ""
    for entry in _ENTRY.finditer(listed):
        details, path, header = entry.groups("")
        commit = header or commit
        fields = details.split()
        modes, ids = fields[: len(fields) // 2], fields[len(fields) // 2 : -1]
        blobs = [blob if mode.startswith("100") else "" for mode, blob in zip(modes, ids, strict=True)]
        if blobs and blobs[-1] not in blobs[:-1]:
            yield commit, path, blobs[:-1], blobs[-1]
