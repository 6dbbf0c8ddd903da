"""The durable event log."""

import json
import sqlite3
import time
from collections.abc import Mapping
from typing import Any

from remora.base.clock import iso_time
from remora.base.events import Event


def append(db: sqlite3.Connection, event_type: str, body: Mapping[str, Any]) -> Event:
    """Log an event, within the caller's transaction. Fields that are None are left out."""
    body = {key: value for key, value in body.items() if value is not None}
    now = iso_time(time.time())
    row = db.execute("INSERT INTO events (type, time, body) VALUES (?, ?, ?)", (event_type, now, json.dumps(body)))
    return {"seq": row.lastrowid, "type": event_type, "time": now, **body}


def trim(db: sqlite3.Connection, retention: int) -> None:
    db.execute("DELETE FROM events WHERE seq <= ?", (last_seq(db) - retention,))


def read_events(db: sqlite3.Connection, since: int = 0, limit: int = 1000) -> list[Event]:
    since = max(0, min(since, 2**63 - 1))
    rows = db.execute("SELECT seq, type, time, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (since, limit))
    return [{"seq": seq, "type": kind, "time": when, **json.loads(body)} for seq, kind, when, body in rows]


def last_seq(db: sqlite3.Connection) -> int:
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return row[0] if row else 0


def oldest_seq(db: sqlite3.Connection) -> int:
    """The first event still kept. A reader that has seen up to `since` missed some if `since + 1` is less."""
    return db.execute("SELECT min(seq) FROM events").fetchone()[0] or last_seq(db) + 1
