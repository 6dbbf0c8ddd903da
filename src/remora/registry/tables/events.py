"""The durable event log."""

import json
import sqlite3
import time
from collections.abc import Mapping
from typing import Any, Literal, cast, overload

from remora.base.clock import iso_time
from remora.base.events import ContentEvent, DependencyBody, DependencyEvent, Event, MessageBody, MessageEvent
from remora.registry.tables import Backup, Table

TABLES = (Table("events", backup=Backup.REPLACED, mentions=("body",)),)


@overload
def append(
    db: sqlite3.Connection, event_type: Literal["ContentChangedEvent"], body: Mapping[str, object]
) -> ContentEvent: ...
@overload
def append(
    db: sqlite3.Connection, event_type: Literal["DependencyChangedEvent"], body: DependencyBody
) -> DependencyEvent: ...
@overload
def append(db: sqlite3.Connection, event_type: Literal["AgentMessageEvent"], body: MessageBody) -> MessageEvent: ...
def append(db: sqlite3.Connection, event_type: str, body: Mapping[str, object]) -> Any:
    """Log an event, within the caller's transaction. Fields that are None are left out."""
    body = {key: value for key, value in body.items() if value is not None}
    now = iso_time(time.time())
    row = db.execute("INSERT INTO events (type, time, body) VALUES (?, ?, ?)", (event_type, now, json.dumps(body)))
    return {"seq": row.lastrowid, "type": event_type, "time": now, **body}


def trim(db: sqlite3.Connection, retention: int) -> None:
    db.execute("DELETE FROM events WHERE seq <= ?", (last_seq(db) - retention,))


def read_events(db: sqlite3.Connection, since: int = 0, limit: int = 1000, offset: int = 0) -> list[Event]:
    since = max(0, min(since, 2**63 - 1))
    query = "SELECT seq, type, time, body FROM events WHERE seq > ? ORDER BY seq LIMIT ? OFFSET ?"
    rows = db.execute(query, (since, limit, offset))
    return [cast(Event, {"seq": seq, "type": kind, "time": when, **json.loads(body)}) for seq, kind, when, body in rows]


def count(db: sqlite3.Connection, since: int, before: int) -> int:
    """How many events lie between these numbers. A restore leaves some numbers unused."""
    return int(db.execute("SELECT count(*) FROM events WHERE seq > ? AND seq < ?", (since, before)).fetchone()[0])


def step_back(db: sqlite3.Connection, before: int, steps: int) -> int:
    """The position from which a reader gets the last `steps` events before this number."""
    query = "SELECT seq FROM events WHERE seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    row = db.execute(query, (before, steps)).fetchone()
    return row[0] if row else 0


def last_seq(db: sqlite3.Connection) -> int:
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return row[0] if row else 0


def oldest_seq(db: sqlite3.Connection) -> int:
    """The first event still kept. A reader that has seen up to `since` missed some if `since + 1` is less."""
    return db.execute("SELECT min(seq) FROM events").fetchone()[0] or last_seq(db) + 1


def last_seq_before(db: sqlite3.Connection, when: str) -> int:
    """The last event before `when`. One dated in the future counts as old: the clock has been set back since."""
    query = "SELECT coalesce(max(seq), 0) FROM events WHERE time NOT BETWEEN ? AND ?"
    query = f"SELECT min(seq) FROM events WHERE seq > ({query})"
    (first,) = db.execute(query, (when, iso_time(time.time()))).fetchone()
    return int(first) - 1 if first else last_seq(db)


def number_from(db: sqlite3.Connection, seq: int) -> None:
    """Have the next event follow this number."""
    db.execute("DELETE FROM main.sqlite_sequence WHERE name = 'events'")
    db.execute("INSERT INTO main.sqlite_sequence VALUES ('events', ?)", (seq,))
