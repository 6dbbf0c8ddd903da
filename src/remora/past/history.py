"""HEAD's history, read as far as a question needs it, and kept.

Every commit is listed, which costs git alone. A change to a file is read when a question passes through it, first by
itself. It is settled against the commit's other files only if the definition in question came or went there.
"""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from remora import languages
from remora.base.errors import RemoraError
from remora.languages.seam import Named
from remora.past import cache
from remora.past.cache import Cache
from remora.past.model import ON_DISK, Change, Layer, OutOfTime, Place, Reading
from remora.past.repository import Repository
from remora.project import Project, git

if TYPE_CHECKING:
    from remora.past.reader import Reader

_T = TypeVar("_T")
_BATCH = 500
_MESSAGES = 2000
_UNKEPT = 200

Draw = Callable[[str, int, int], None]


class NoHistory(Exception):
    """There is no repository, or no commit. Its text says which."""


def consult(
    project: Project,
    question: Callable[["History"], _T],
    *,
    of: Named | None = None,
    seconds: float | None = None,
    draw: Draw | None = None,
    is_listed: bool = True,
) -> _T:
    """Answer a question about the past, or that `of` some code.

    After `seconds`, whatever is not in the cache raises `OutOfTime`. Unless `is_listed`, the question itself has the
    commits listed, if it needs them.
    """
    if (top := git.top_level(project.root)) is None:
        raise NoHistory("This project is not in a git repository, so it has no past to read.")
    if (head := git.head(top)) is None:
        raise NoHistory("This repository has no commit yet.")
    layer: Layer = "variables" if of and of.node_type == "variable" else "definitions"
    deadline = None if seconds is None else time.monotonic() + seconds

    def attempt(head: str) -> tuple[_T, bool]:
        """Also whether the cache was that of this HEAD throughout."""
        with closing(Repository(top, head, project.root)) as repository, closing(cache.connect(project)) as kept:
            history = History(project, repository, kept, layer, deadline, draw)
            if kept.about("head") != repository.stamp:
                kept.rank(repository.graph(), repository.stamp)
            if is_listed:
                history.list_commits()
            try:
                return question(history), kept.about("head") == repository.stamp
            finally:
                history.flush()

    for is_last in (False, False, True):
        try:
            answer, is_sound = attempt(head)
        except sqlite3.Error as error:
            if is_last or not cache.is_damage(error):
                raise RemoraError(f"Cannot use {cache.path_of(project)}: {error}. It is only a cache.") from error
            cache.discard(project)
            continue
        if is_sound:
            return answer
        head = git.head(top) or head
    raise RemoraError("HEAD kept moving while its history was read. Try again.")


class History:
    def __init__(
        self,
        project: Project,
        repository: Repository,
        kept: Cache,
        layer: Layer,
        deadline: float | None,
        draw: Draw | None,
    ) -> None:
        self.project, self.repository, self.cache, self.layer = project, repository, kept, layer
        self.unlisted, self.lacks_trees = 0, False
        """How many of the oldest commits there was no time to list, or a partial clone lacks the trees for."""
        self._deadline, self._draw, self._top_rank = deadline, draw, 0
        self._by_path: dict[str, list[Change]] = {}
        self._by_blob: dict[str, tuple[dict[str, list[Change]], dict[str, list[Change]]]] = {}
        self._loaded: dict[int, Change] = {}
        self._unkept: set[Change] = set()

    @property
    def is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() > self._deadline

    def index_messages(self) -> int:
        """Returns how many of the oldest there was no time for."""
        commits, done = self.cache.unindexed(), 0
        while done < len(commits) and not (done and self.is_late):
            self.cache.index(self.repository.messages(commits[done : done + _MESSAGES]))
            done += _MESSAGES
        return max(len(commits) - done, 0)

    def list_commits(self) -> None:
        commits, done, size = self.cache.unlisted(), 0, _BATCH
        while size and done < len(commits) and not (done and self.is_late):
            batch = commits[done : done + size]
            try:
                changes = self.repository.changes(batch)
            except git.Failed:
                if not self.repository.is_partial:
                    raise
                size = len(batch) // 2
                continue
            self.cache.add(batch, changes)
            done += len(batch)
            if self._draw:
                self._draw("Listing commits", done, len(commits))
        self.unlisted, self.lacks_trees = len(commits) - done, not size
        if commits and self.repository.is_partial:
            self.cache.set_about(cache.LACKING, str(self.unlisted if self.lacks_trees else 0))

    def at_head(self, path: str) -> str:
        """The file's blob, if HEAD has it."""
        if (blob := self.cache.about(key := f"{cache.OF_HEAD}{self.repository.head} {path!a}")) is None:
            self.cache.set_about(key, blob := self.repository.blob_in(self.repository.head, path))
        return blob

    def of_path(self, path: str) -> list[Change]:
        """The newest first."""
        if path not in self._by_path:
            self._by_path[path] = self._shared(self.cache.of_path(path, self.layer))
        return self._by_path[path]

    def of_commit(self, commit: str) -> list[Change]:
        return self._shared(self.cache.of_commit(commit, self.layer))

    def between_ranks(self, first: int, last: int) -> list[Change]:
        return self._shared(self.cache.between_ranks(first, last, self.layer))

    def leading_to(self, path: str, blob: str) -> list[Change]:
        return self._indexed(path)[0].get(blob, [])

    def makers(self, place: Place, seen_from: Change | None) -> list[Change]:
        """The commits that left this version where HEAD, or a parent of that change, has it."""
        found = [e for e in self.leading_to(place.path, place.blob) if not seen_from or e.rank < seen_from.rank]
        if len({each.commit for each in found}) > 1 and not self.lacks_trees:
            # Git knows which of them the merges in between have kept.
            start = seen_from.parent if seen_from else self.repository.head
            last = self.remembered(("last", start, place.path), lambda: self.repository.last_change(start, place.path))
            return [each for each in found if each.commit == last] or found
        return found

    def is_before(self, one: Change, other: Change) -> bool:
        """Whether the first's commit is an ancestor of the other's."""
        question = ("before", one.commit, other.commit)
        return self.remembered(question, lambda: str(self.repository.is_ancestor(one.commit, other.commit))) == "True"

    def starting_from(self, path: str, blob: str) -> list[Change]:
        return self._indexed(path)[1].get(blob, [])

    def read(self, change: Change) -> Reading:
        """What its file shows by itself, or more if that is known."""
        if change.reading is None and change.stored is not None:
            change.reading = cache.decoded(change, change.stored)
        if change.reading is None:
            self._check_time()
            if self._draw and change.rank:
                self._top_rank = max(self._top_rank, change.rank)
                self._draw("Reading commits", self._top_rank - change.rank, self._top_rank)
            change.reading = self.reader.alone(change)
            self._keep([change])
        return change.reading

    def about(self, change: Change, scope: str) -> Reading:
        """As `read`, but right for this scope alone."""
        return self.read(change) if cache.may_name(change, scope) else Reading()

    def remembered(self, question: tuple[str, ...], answer: Callable[[], str]) -> str:
        if not (known := self.cache.about(key := repr((self.layer, *question)))):
            self._check_time()
            self.cache.set_about(key, known := answer())
        return known

    def settled(self, sides: Sequence[Change]) -> list[Reading]:
        """The final readings of one file in one commit, against each parent."""
        readings = [self.read(each) for each in sides]
        if not all(each.is_settled for each in readings):
            self._check_time()
            self.reader.settle(sides, readings)
            self._keep(sides)
        return readings

    def sides(self, change: Change) -> list[Change]:
        """It, and in a merge the same file's changes against the other parents."""
        if not change.is_merge:
            return [change]
        return [each for each in self.leading_to(change.path, change.new) if each.commit == change.commit]

    def flush(self, finished: Sequence[str] = ()) -> None:
        if self._unkept or finished:
            self.cache.keep(self._unkept, self.layer, finished)
            self._unkept.clear()

    def forget(self) -> None:
        """Give back the memory of what is in the cache."""
        self._by_path.clear()
        self._by_blob.clear()
        self._loaded.clear()

    @cached_property
    def reader(self) -> "Reader":
        """Imported late, since a cached answer needs no parser and no matcher."""
        from remora.past.reader import Reader

        return Reader(self.repository, self.project.settings, self.layer, self._blob_before, self._beside, self.read)

    def _blob_before(self, path: str, blob: str) -> str:
        if blob == ON_DISK:
            return self.at_head(path)
        return next((each.old for each in reversed(self.leading_to(path, blob)) if each.old), "")

    def _beside(self, change: Change) -> list[Change]:
        """The files of its family that differ from the same parent."""
        if change.row and not change.is_merge:
            changes = self.of_commit(change.commit)
        else:
            changes = self.repository.between(change.parent, change.commit)
        family = languages.of(change.path).family
        return [each for each in changes if languages.of(each.path).family == family]

    def _indexed(self, path: str) -> tuple[dict[str, list[Change]], dict[str, list[Change]]]:
        if path not in self._by_blob:
            by_new, by_old = self._by_blob[path] = {}, {}
            for each in self.of_path(path):
                by_new.setdefault(each.new, []).append(each)
                by_old.setdefault(each.old, []).append(each)
        return self._by_blob[path]

    def _shared(self, changes: list[Change]) -> list[Change]:
        return [self._loaded.setdefault(each.row, each) for each in changes]

    def _check_time(self) -> None:
        if self.is_late:
            raise OutOfTime

    def _keep(self, changes: Sequence[Change]) -> None:
        self._unkept.update(each for each in changes if each.row)
        if len(self._unkept) >= _UNKEPT:
            self.flush()
