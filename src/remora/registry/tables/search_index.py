"""The full-text index of names and notes. Its functions take their own transactions.

The first search makes it, so a project that is never searched pays nothing. From then on, triggers queue each agent
that is born, renamed or removed, and the next search indexes those. It writes in small batches and prepares each
without the write lock, so that a save gets in between.
"""

import json
import re
import sqlite3
from functools import lru_cache
from typing import NamedTuple

from remora.base.sqlite import transaction
from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    Table("searched", backup=Backup.REBUILT),
    Table("search_words", backup=Backup.REBUILT),
    Table("search_queue", Merge.KEPT, Rekey.WITH_MEMORY, Forget.KEPT, Backup.REBUILT),
)
_MAX_WORDS = 32
_BATCH = 500
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# An agent that changes again gets a new number, which voids what was prepared under the old one.
_ENQUEUE = (
    "BEGIN DELETE FROM search_queue WHERE agent_id = {0}.agent_id; "
    "INSERT INTO search_queue (agent_id) VALUES ({0}.agent_id); END"
)
_SETUP = (
    "CREATE TABLE IF NOT EXISTS searched (entry INTEGER PRIMARY KEY, is_note, id, fqn, text, UNIQUE (is_note, id))",
    "CREATE VIRTUAL TABLE IF NOT EXISTS search_words USING fts5(name, place, text, tokenize = 'porter unicode61')",
    "CREATE TABLE search_queue (number INTEGER PRIMARY KEY AUTOINCREMENT, agent_id TEXT NOT NULL UNIQUE)",
    f"CREATE TRIGGER search_born AFTER INSERT ON agents {_ENQUEUE.format('new')}",
    f"CREATE TRIGGER search_deleted AFTER DELETE ON agents {_ENQUEUE.format('old')}",
    "CREATE TRIGGER search_changed AFTER UPDATE OF fqn, name, status ON agents "
    f"WHEN (old.fqn, old.name, old.status) != (new.fqn, new.name, new.status) {_ENQUEUE.format('new')}",
    "INSERT INTO search_queue (agent_id) SELECT agent_id FROM agents ORDER BY agent_id",
)
_QUEUED = (
    "SELECT number, search_queue.agent_id, fqn, '', name FROM search_queue "
    "LEFT JOIN agents ON agents.agent_id = search_queue.agent_id AND status = 'active' ORDER BY number LIMIT ?"
)
# Notes are few, so they are compared whole. One that has gone comes with no fqn.
_CHANGED_NOTES = (
    "SELECT note_id, coalesce(fqn, noted_fqn), text, '' FROM attached_notes "
    "EXCEPT SELECT id, fqn, text, '' FROM searched WHERE is_note = 1 "
    "UNION ALL SELECT id, NULL, '', '' FROM searched WHERE is_note = 1 AND id NOT IN (SELECT note_id FROM notes)"
)


class _Entry(NamedTuple):
    id: str
    fqn: str | None
    """None for what is to leave the index."""
    text: str
    words: tuple[str, ...]


def query_words(query: str) -> list[str]:
    """Only letters and digits, so that once they are in quotes, nothing that is typed is syntax to FTS5."""
    return list(dict.fromkeys(re.findall(r"[^\W_]+", query)))[:_MAX_WORDS]


def matches(db: sqlite3.Connection, query: str, limit: int, is_strict: bool) -> list[tuple[bool, str]]:
    """What has all of the query's words, the best first, or else what has some: whether it is a note, and its id."""
    terms = [f'("{word}"* OR "{_HUMP.sub(" ", word)}"*)' for word in query_words(query)]
    if not terms:
        return []
    _catch_up(db)
    select = (
        "SELECT is_note, id FROM search_words JOIN searched ON entry = search_words.rowid "
        "LEFT JOIN agents ON NOT is_note AND agent_id = id "
        "WHERE search_words MATCH ? AND (is_note OR status = 'active') "
        "ORDER BY agents.name IS NOT ? COLLATE NOCASE, bm25(search_words, 8, 1, 8) * (1 + is_note), "
        "searched.fqn LIMIT ?"
    )
    typed = query.strip().encode(errors="replace").decode()
    for joiner in (" AND ", " OR ")[: 1 if is_strict else len(terms)]:
        if rows := db.execute(select, (joiner.join(terms), typed, limit)).fetchall():
            break
    return [(bool(is_note), key) for is_note, key in rows]


def _catch_up(db: sqlite3.Connection) -> None:
    if not _is_set_up(db):
        with transaction(db):
            for statement in () if _is_set_up(db) else _SETUP:
                db.execute(statement)
    while queued := {number: _entry(*row) for number, *row in db.execute(_QUEUED, (_BATCH,)).fetchall()}:
        with transaction(db):
            take = "DELETE FROM search_queue WHERE number IN (SELECT value FROM json_each(?)) RETURNING number"
            taken = db.execute(take, (json.dumps([*queued]),)).fetchall()
            _write(db, [queued[number] for (number,) in taken], is_note=False)
    changed = db.execute(_CHANGED_NOTES).fetchall()
    for start in range(0, len(changed), _BATCH):
        entries = [_entry(*row) for row in changed[start : start + _BATCH]]
        with transaction(db):
            _write(db, entries, is_note=True)


def _is_set_up(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'search_queue'").fetchall())


def _entry(key: str, fqn: str | None, text: str, name: str | None) -> _Entry:
    return _Entry(key, fqn, text, tuple(_split(each or "") for each in (name, fqn, text)))


def _write(db: sqlite3.Connection, entries: list[_Entry], *, is_note: bool) -> None:
    outdated = db.execute(
        "DELETE FROM searched WHERE is_note = ? AND id IN (SELECT value FROM json_each(?)) RETURNING entry",
        (is_note, json.dumps([each.id for each in entries])),
    ).fetchall()
    db.executemany("DELETE FROM search_words WHERE rowid = ?", outdated)
    (last,) = db.execute("SELECT coalesce(max(entry), 0) FROM searched").fetchone()
    new = list(enumerate((each for each in entries if each.fqn is not None), last + 1))
    db.executemany(
        "INSERT INTO searched VALUES (?, ?, ?, ?, ?)", ((n, is_note, each.id, each.fqn, each.text) for n, each in new)
    )
    db.executemany(
        "INSERT INTO search_words (rowid, name, place, text) VALUES (?, ?, ?, ?)", ((n, *each.words) for n, each in new)
    )


def _split(text: str) -> str:
    """The tokenizer splits at all but letters and digits. This adds the parts of each CamelCase word."""
    return " ".join(map(_with_parts, re.findall(r"[^\W_]+", text)))


@lru_cache(maxsize=1 << 12)
def _with_parts(word: str) -> str:
    parts = _HUMP.sub(" ", word)
    return word if parts == word else f"{word} {parts}"
