"""Connections to the registry, their settings, and what its failures mean to a user."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.project import Project, prepare_state_dir
from remora.registry import SCHEMA_VERSION

_BUSY_SECONDS = 30
_LARGE_CACHE_KIB = 48 * 1024
_REMEMBERED_QUERIES = 200
_WAL_BYTES = 4 * 1024 * 1024


def open_registry(project: Project) -> sqlite3.Connection:
    """Connect for writing, creating or migrating the registry as needed."""
    with explained(project.registry_path):
        prepare_state_dir(project.state_dir)
    return connect(project.registry_path)


def connect(path: Path) -> sqlite3.Connection:
    with explained(path):
        _drop_stale_log(path)
    with explained(path), _closed_on_error(_connect(path, "rwc")) as db:
        if _version(db, path) < SCHEMA_VERSION:
            from remora.registry.migrate import migrate_with_backup

            with pass_lock(path.parent):
                if _version(db, path) < SCHEMA_VERSION:
                    migrate_with_backup(db, path)
        db.execute("PRAGMA synchronous = NORMAL")
        # Each upsert journals the pages that it touches, which in a file is twenty writes for every agent.
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        return db


def _drop_stale_log(path: Path) -> None:
    """A new registry must not share the log's index with connections to a deleted one.

    Closing those would drop this process's lock on it. The next process would then truncate it under our map of it,
    which is a bus error.
    """
    if not path.exists():
        with pass_lock(path.parent):
            if not path.exists():  # Another process may have made it while this one waited.
                for suffix in ("-wal", "-shm"):
                    path.with_name(path.name + suffix).unlink(missing_ok=True)


def read_registry(project: Project) -> sqlite3.Connection:
    """Connect for reading. An absent or older registry is brought up to date in memory only."""
    path = project.registry_path
    with explained(path), _closed_on_error(_connect(path, "rw" if path.exists() else "memory")) as db:
        if _version(db, path) < SCHEMA_VERSION:
            from remora.registry.migrate import migrate

            with closing(db) as stored:
                db = copy_in_memory(stored)
            migrate(db, path)
        db.execute("PRAGMA query_only = ON")
        return db


def copy_in_memory(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = _connect(Path("copy"), "memory")
    db.backup(copy)
    return copy


def require_sqlite() -> None:
    """Refuse an SQLite that lacks `RETURNING`, which would otherwise show as a syntax error."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise RemoraError(
            f"Remora needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
            "Install Remora with a Python that has a newer one, such as those of python.org, uv or conda."
        )


def missing_features() -> list[str]:
    """What the registry uses of the parts that an SQLite can be built without."""
    missing = []
    trials = {"JSON": "SELECT * FROM json_each('[]')", "FTS5": "CREATE VIRTUAL TABLE t USING fts5(a)"}
    with closing(sqlite3.connect(":memory:")) as db:
        for feature, statement in trials.items():
            try:
                db.execute(statement)
            except sqlite3.OperationalError:
                missing.append(feature)
    return missing


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    require_sqlite()
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA foreign_keys = ON")
    return db


@contextmanager
def _closed_on_error(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield db
    except BaseException:
        db.close()
        raise


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise RemoraError(
            f"The registry {path} was written by a newer Remora (format {version}; this one reads up to "
            f"{SCHEMA_VERSION}). It was left as it is: upgrade Remora to use it."
        )
    return version


@contextmanager
def large_cache(db: sqlite3.Connection) -> Iterator[None]:
    """Enlarge the page cache. Ids are random, so a large change would otherwise write each index page many times."""
    usual = db.execute("PRAGMA cache_size").fetchone()[0]
    db.execute(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = {usual}")


@contextmanager
def durable(db: sqlite3.Connection) -> Iterator[None]:
    """What commits in this block outlasts a power cut."""
    db.execute("PRAGMA synchronous = FULL")
    try:
        yield
    finally:
        db.execute("PRAGMA synchronous = NORMAL")


def wait_at_most(db: sqlite3.Connection, milliseconds: int) -> None:
    """Set how long this connection waits for another's lock."""
    db.execute(f"PRAGMA busy_timeout = {milliseconds}")


def shrink(db: sqlite3.Connection) -> None:
    """Free the connection's memory. It keeps its last statements and cursors, and only newer ones push them out."""
    for number in range(_REMEMBERED_QUERIES + 1):
        db.execute(f"SELECT {number}")
    db.execute("PRAGMA shrink_memory")


def is_copy(db: sqlite3.Connection) -> bool:
    """Whether `read_registry` gave a copy in memory, as it does for a registry that is absent, half made or older."""
    return not db.execute("PRAGMA database_list").fetchone()["file"]


def damage(db: sqlite3.Connection) -> list[str]:
    """The first things that a thorough check finds wrong."""
    found = [row[0] for row in db.execute("PRAGMA integrity_check(3)") if row[0] != "ok"]
    if db.execute("PRAGMA foreign_key_check").fetchone():
        found.append("rows refer to rows that are gone")
    return found


def data_version(db: sqlite3.Connection) -> int:
    """A number that changes when another connection commits."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a storage failure at the registry `path` into its cause and the way out."""
    full = f"The disk that holds {path.parent} is full. Nothing was lost: free some space and try again."
    denied = f"Remora cannot write to {path.parent}. Mend its permissions, or set REMORA_STATE_DIR to another folder."
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RemoraError(full) from error
        if error.errno in (errno.EACCES, errno.EROFS) and str(error.filename).startswith(str(path.parent)):
            raise RemoraError(denied) from error
        raise
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                message = full
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM | sqlite3.SQLITE_CANTOPEN:
                message = denied
            case sqlite3.SQLITE_IOERR:
                message = f"The disk failed under {path} ({error}). It may be full: check it and try again."
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                message = f"Another program keeps the registry {path} locked. Close it and try again."
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                message = (
                    f"The registry {path} is corrupt ({error}), and was left as it is. Move it away and run "
                    "`remora apply` to rebuild it from the agents' folders, or start afresh with `remora state reset`."
                )
            case _:
                message = f"The registry {path} could not be used ({error}). Run `remora doctor`."
        raise RemoraError(message) from error
