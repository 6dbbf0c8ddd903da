"""`past.db`: the commits that have been listed and read. It is a file of its own, so that no save waits for it.

What is kept of a commit is true on every branch. Only the ranks belong to the present HEAD.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import TypedDict

from remora import languages
from remora.base import words
from remora.base.locks import locked
from remora.base.sqlite import transaction
from remora.past.model import Change, Layer, Message, Place, Reading, Step
from remora.project import Project

_VERSION = 3
"""Raise this when the same commit would be read otherwise."""
OF_HEAD = "of head "
"""Starts the keys in `about` that are dropped when HEAD moves."""
LACKING = f"{OF_HEAD}lacking"
"""The key of the number of commits that a partial clone cannot list."""
_UNLISTED, _LISTED, _READ = range(3)
_SCHEMA = (
    "CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE commits (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, parents TEXT NOT NULL, rank INTEGER, "
    "stage INTEGER NOT NULL, is_indexed INTEGER NOT NULL)",
    "CREATE INDEX commits_to_index ON commits (rank) WHERE NOT is_indexed",
    "CREATE INDEX commits_to_do ON commits (stage, rank)",
    "CREATE TABLE changes (number INTEGER NOT NULL, path TEXT NOT NULL, side INTEGER NOT NULL, old BLOB NOT NULL, "
    "new BLOB NOT NULL, definitions TEXT, variables TEXT)",
    "CREATE INDEX changes_by_commit ON changes (number)",
    "CREATE INDEX changes_by_path ON changes (path)",
    f"""CREATE VIRTUAL TABLE commit_words USING fts5(subject, body, content = '', tokenize = "{words.TOKENIZER}")""",
)


class Progress(TypedDict):
    commits: int
    """In HEAD's history, as it was when the cache was last used."""
    read: int


def path_of(project: Project) -> Path:
    return project.state_dir / "past.db"


def discard(project: Project) -> None:
    with _lock(project):
        _delete(path_of(project))


def _lock(project: Project) -> AbstractContextManager[None]:
    """Held to open or delete the cache, so that nobody pairs one database with another's log."""
    return locked(project.state_dir / "past.lock")


def _delete(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def progress(project: Project) -> Progress | None:
    """None if nothing has been listed. This creates nothing."""
    query = (
        f"SELECT count(*) - coalesce((SELECT value FROM about WHERE key = '{LACKING}'), 0), "
        "coalesce(sum(stage = ?), 0) FROM commits WHERE rank"
    )
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path_of(project).as_uri()}?mode=rw", uri=True)) as db:
        commits, read = db.execute(query, (_READ,)).fetchone()
        return {"commits": commits, "read": read} if commits else None
    return None


def connect(project: Project) -> "Cache":
    """A cache that is damaged, or from another version or other settings, is made anew."""
    path = path_of(project)
    made_with = repr((_VERSION, [each.version for each in languages.LANGUAGES], project.settings.track_anyway))
    with _lock(project):
        try:
            if path.exists():
                return Cache(path, made_with)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        _delete(path)
        return Cache(path, made_with)


def is_damage(error: sqlite3.Error) -> bool:
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_IOERR)
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in codes


class Cache:
    def __init__(self, path: Path, made_with: str) -> None:
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None)
        try:
            self._prepare(made_with)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def _prepare(self, made_with: str) -> None:
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not self._has_tables():
            self._db.execute("PRAGMA journal_mode = WAL")
            with transaction(self._db):
                for statement in _SCHEMA:
                    self._db.execute(statement)
                self.set_about("made with", made_with)
        if self.about("made with") != made_with:
            raise sqlite3.DatabaseError("it is from another version")

    def _has_tables(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'about'").fetchall())

    def about(self, key: str) -> str | None:
        rows = self._db.execute("SELECT value FROM about WHERE key = ?", (key,)).fetchall()
        return rows[0][0] if rows else None

    def set_about(self, key: str, value: str) -> None:
        self._db.execute("REPLACE INTO about VALUES (?, ?)", (key, value))

    def rank(self, graph: Sequence[tuple[str, str]], head: str) -> None:
        """Take this for HEAD's history. A commit whose parents have changed, as by a deeper fetch, starts anew."""
        with transaction(self._db):
            known = {row[0]: row[1:] for row in self._db.execute("SELECT id, parents, rank FROM commits")}
            for rank, (commit, parents) in enumerate(graph, 1):
                old_parents, old_rank = known.pop(commit, (None, None))
                if old_parents is None:
                    self._db.execute(
                        "INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, 0)", (commit, parents, rank, _UNLISTED)
                    )
                elif old_parents != parents:
                    query = "UPDATE commits SET parents = ?, rank = ?, stage = ? WHERE id = ?"
                    self._db.execute(query, (parents, rank, _UNLISTED, commit))
                    query = "DELETE FROM changes WHERE number = (SELECT number FROM commits WHERE id = ?)"
                    self._db.execute(query, (commit,))
                elif old_rank != rank:
                    self._db.execute("UPDATE commits SET rank = ? WHERE id = ?", (rank, commit))
            gone = [(commit,) for commit, (_, rank) in known.items() if rank]
            self._db.executemany("UPDATE commits SET rank = NULL WHERE id = ?", gone)
            self._db.execute("DELETE FROM about WHERE key GLOB ?", (f"{OF_HEAD}*",))
            self.set_about("head", head)

    def unlisted(self) -> list[str]:
        """The newest first."""
        query = "SELECT id FROM commits WHERE stage = ? AND rank > 0 ORDER BY rank DESC"
        return [commit for (commit,) in self._db.execute(query, (_UNLISTED,))]

    def unread(self, limit: int, *, from_newest: bool) -> list[str]:
        query = (
            f"SELECT id FROM commits WHERE stage = ? AND rank > 0 ORDER BY rank {'DESC' if from_newest else ''} LIMIT ?"
        )
        return [commit for (commit,) in self._db.execute(query, (_LISTED, limit))]

    def unindexed(self) -> list[str]:
        """Those whose messages cannot be searched yet, the newest first."""
        query = "SELECT id FROM commits WHERE NOT is_indexed AND rank > 0 ORDER BY rank DESC"
        return [commit for (commit,) in self._db.execute(query)]

    def index(self, messages: Iterable[Message]) -> None:
        """But for those that another process has indexed meanwhile."""
        claim = "UPDATE commits SET is_indexed = 1 WHERE id = ? AND NOT is_indexed RETURNING number"
        with transaction(self._db):
            texts = [
                (number, words.for_index(each.subject), words.for_index(each.body))
                for each in messages
                for (number,) in self._db.execute(claim, (each.commit,)).fetchall()
            ]
            self._db.executemany("INSERT INTO commit_words (rowid, subject, body) VALUES (?, ?, ?)", texts)

    def add(self, commits: Sequence[str], changes: Iterable[tuple[str, str, list[str], str]]) -> None:
        """List these commits, but for those that another process has listed meanwhile."""
        claim = "UPDATE commits SET stage = ? WHERE id = ? AND stage = ? RETURNING number"
        with transaction(self._db):
            numbers = {
                commit: number
                for commit in commits
                for (number,) in self._db.execute(claim, (_LISTED, commit, _UNLISTED)).fetchall()
            }
            rows = (
                (numbers[commit], path, side, bytes.fromhex(old), bytes.fromhex(new))
                for commit, path, olds, new in changes
                if commit in numbers
                for side, old in enumerate(olds)
            )
            self._db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, NULL, NULL)", rows)

    def of_path(self, path: str, layer: Layer) -> list[Change]:
        """The newest first."""
        return list(self._changes("path = ? AND +rank", [path], layer))

    def of_commit(self, commit: str, layer: Layer) -> list[Change]:
        """Also if a checkout has meanwhile left the commit behind."""
        return list(self._changes("id = ?", [commit], layer))

    def paths_left_by(self, commit: str) -> Iterator[str]:
        """The files that it changed and did not delete. Reading only the first few costs little."""
        query = "SELECT path FROM changes JOIN commits USING (number) WHERE id = ? AND side = 0 AND length(new)"
        return (path for (path,) in self._db.execute(query, (commit,)))

    def between_ranks(self, first: int, last: int, layer: Layer) -> list[Change]:
        where = f"stage IN ({_LISTED}, {_READ}) AND rank BETWEEN ? AND ?"
        return list(self._changes(where, [first, last], layer))

    def _changes(self, where: str, values: Sequence[object], layer: Layer) -> Iterator[Change]:
        query = (
            f"SELECT path, old, new, id, parents, side, coalesce(rank, 0), changes.rowid, {layer} "
            f"FROM changes JOIN commits USING (number) WHERE {where} ORDER BY +rank DESC, changes.rowid"
        )
        for path, old, new, commit, parents, side, *rest in self._db.execute(query, values).fetchall():
            yield Change(path, old.hex(), new.hex(), commit, parents.split(" ")[side], " " in parents, *rest)

    def keep(self, changes: Iterable[Change], layer: Layer, finished: Iterable[str] = ()) -> None:
        """Store the readings of these changes, and note the commits that are now read whole."""
        # A row's number may have gone to another since, and a settled reading is better than one that is not.
        query = (
            f"UPDATE changes SET {layer} = ?1 WHERE rowid = ?2 AND old = ?3 AND new = ?4 AND (?5 OR {layer} IS NULL)"
        )
        rows = [
            (_encoded(each, reading), each.row, bytes.fromhex(each.old), bytes.fromhex(each.new), reading.is_settled)
            for each in changes
            if (reading := each.reading)
        ]
        with transaction(self._db):
            self._db.executemany(query, rows)
            done = [(_READ, commit, _LISTED) for commit in finished]
            self._db.executemany("UPDATE commits SET stage = ? WHERE id = ? AND stage = ?", done)

    def read_again(self) -> None:
        self._db.execute("UPDATE commits SET stage = ? WHERE stage = ?", (_LISTED, _READ))

    def matching(self, query: str, limit: int) -> list[str]:
        """The commits whose messages have all of the query's words, the best first, but for those listed as empty."""
        # A word has only letters and digits, so in quotes nothing that is typed is syntax to FTS5.
        phrases = " ".join(f'"{words.for_index(word)}"' for word in words.of_query(query))
        select = (
            "SELECT id FROM commit_words JOIN commits ON number = commit_words.rowid WHERE commit_words MATCH ? "
            "AND commits.rank AND (stage = ? OR EXISTS (SELECT 1 FROM changes WHERE changes.number = commits.number)) "
            "ORDER BY bm25(commit_words, 4, 1), commits.rank DESC LIMIT ?"
        )
        return [commit for (commit,) in self._db.execute(select, (phrases, _UNLISTED, limit))] if phrases else []


def _encoded(change: Change, reading: Reading) -> str:
    """A step leaves out the place that it would have had without a rename or a move."""
    steps = {
        scope: [kinds, is_own, outcome, *(() if old == (change.path, change.old, scope) else old)]
        for scope, (old, kinds, is_own, outcome) in reading.steps.items()
    }
    parts = [
        steps,
        reading.gained,
        reading.lost,
        reading.heirs,
        reading.unsure,
        reading.is_settled,
        reading.arrivals,
    ]
    return json.dumps(parts, separators=(",", ":"))


def decoded(change: Change, text: str) -> Reading:
    steps, gained, lost, heirs, *rest = json.loads(text)
    return Reading(
        {
            scope: Step(Place(*old) if old else Place(change.path, change.old, scope), kinds, is_own, outcome)
            for scope, (kinds, is_own, outcome, *old) in steps.items()
        },
        gained,
        lost,
        {scope: Place(*place) for scope, place in heirs.items()},
        *rest,
    )


def may_name(change: Change, scope: str) -> bool:
    """False if its stored reading plainly says nothing of the scope, which spares decoding it."""
    return change.reading is not None or change.stored is None or json.dumps(scope) in change.stored
