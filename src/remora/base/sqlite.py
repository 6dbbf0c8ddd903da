"""Transactions, checks and copies, for any SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock at once, since a reader that later asks for it can be refused without waiting."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def joined_transaction(db: sqlite3.Connection) -> AbstractContextManager[None]:
    """The transaction that is open, or else a new one."""
    return nullcontext() if db.in_transaction else transaction(db)


@contextmanager
def reading(db: sqlite3.Connection) -> Iterator[None]:
    """Read one state of the database, so that whatever commits meanwhile is not seen in part."""
    db.execute("BEGIN")
    try:
        yield
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def is_sound(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")


def copy_database(path: Path, copy: Path) -> None:
    """Copy a database that may be in use into one file, with no write-ahead log beside it."""
    with closing(sqlite3.connect(path, timeout=30)) as source, closing(sqlite3.connect(copy)) as db:
        # Take the lock here, with a time-out, since `backup` would wait for it for ever.
        source.execute("BEGIN")
        source.execute("SELECT 1 FROM sqlite_master").fetchall()
        source.backup(db)
        db.execute("PRAGMA journal_mode = DELETE")
