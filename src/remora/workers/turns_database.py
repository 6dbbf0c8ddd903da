"""Connections, heartbeats and the count of workers in the turns database. It avoids DBOS, which is slow to import."""

import logging
import threading
import time
from concurrent.futures import Future
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from remora.base.errors import RemoraError, how_to_install
from remora.base.passwords import scrubbed
from remora.base.wording import printable, shortened
from remora.workers.census import Worker, Workers

if TYPE_CHECKING:
    from psycopg import Connection

_log = logging.getLogger("remora")

SCHEMA = "remora_turns"
NO_WORKER = "No worker is running. Start one with `remora worker`, on a machine that has the model."
DEAD_SECONDS = 10
"""How long a worker may be silent before its turns move to another."""

_ALIVE = f"seen_at > now() - interval '{DEAD_SECONDS} seconds'"
_TABLES_LOCK = 0x72656D6F7261
_CENSUS_SECONDS = 2.0
_FRESH_SECONDS = 1.0
# A laptop that wakes on another network must notice that its connections are dead.
_TIMEOUTS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_counts: dict[str, tuple[float, Future[Workers]]] = {}


def require_extra() -> None:
    if not find_spec("dbos"):
        raise RemoraError(f"`turns_url` is set, which needs the `workers` extra. {how_to_install('workers')}")


def connect(url: str, *, autocommit: bool = False) -> "Connection[Any]":
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):  # The error's message would quote the URL.
        raise psycopg.OperationalError("`turns_url` is malformed; percent-encode any odd character in it") from None
    options: dict[str, Any] = _TIMEOUTS | given
    return psycopg.connect(autocommit=autocommit, **options)


def explain(url: str, error: BaseException) -> str:
    """`error` as a sentence for the user, without the password or the failed statement, which may hold source code."""
    cause = getattr(error, "orig", None) or error
    if is_unprepared(cause):
        return NO_WORKER
    words = scrubbed(str(cause), url).strip().partition("\n")[0] or type(cause).__name__
    return f"The turns database cannot be used ({printable(shortened(words, 300))}). Check it, and `turns_url`."


def is_unprepared(error: BaseException) -> bool:
    """Whether `error` says that a table is missing, as all are until the first worker makes them."""
    return getattr(error, "sqlstate", None) == "42P01"


class Outage:
    """Says once that the database is down, and once that it is back."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._is_down = False

    def begin(self, error: BaseException) -> None:
        if not self._is_down:
            _log.warning("%s Turns wait until then.", explain(self._url, error))
        self._is_down = True

    def end(self) -> None:
        if self._is_down:
            _log.info("The turns database is back.")
        self._is_down = False


def create(db: "Connection[Any]") -> None:
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(%s)", (_TABLES_LOCK,))
        if db.execute(f"SELECT to_regnamespace('{SCHEMA}') IS NULL").fetchall()[0][0]:
            db.execute(f"CREATE SCHEMA {SCHEMA}")
        db.execute(
            f"CREATE TABLE IF NOT EXISTS {SCHEMA}.workers (name text PRIMARY KEY, model text NOT NULL, "
            "concurrency integer NOT NULL, seen_at timestamptz NOT NULL)"
        )


def beat(db: "Connection[Any]", name: str, model: str, concurrency: int) -> None:
    db.execute(
        f"INSERT INTO {SCHEMA}.workers VALUES (%s, %s, %s, now()) ON CONFLICT (name) DO UPDATE SET seen_at = now()",
        (name, model, concurrency),
    )


def leave(db: "Connection[Any]", name: str) -> None:
    db.execute(f"DELETE FROM {SCHEMA}.workers WHERE name = %s", (name,))


def remove_dead_workers(db: "Connection[Any]") -> list[str]:
    """Unlist the workers whose heartbeat has stopped. Returns the names of unlisted ones that still hold turns."""
    db.execute(f"DELETE FROM {SCHEMA}.workers WHERE NOT {_ALIVE}")
    query = (
        f"SELECT DISTINCT executor_id FROM {SCHEMA}.workflow_status WHERE status = 'PENDING' "
        f"AND executor_id NOT IN (SELECT name FROM {SCHEMA}.workers)"
    )
    return [name for (name,) in db.execute(query)]


def held_by(db: "Connection[Any]", name: str) -> set[str]:
    query = f"SELECT workflow_uuid FROM {SCHEMA}.workflow_status WHERE status = 'PENDING' AND executor_id = %s"
    return {workflow_id for (workflow_id,) in db.execute(query, (name,))}


def census(url: str) -> Workers:
    """The live workers and the queue's depth, over all projects. It waits two seconds at most for the database."""
    try:
        require_extra()
    except RemoraError as error:
        return _empty_census(str(error))
    import psycopg  # noqa: F401  Imported now, so that it does not count against the wait.

    began, counting = _counts.get(url, (0.0, None))
    if counting is None or (counting.done() and time.monotonic() > began + _FRESH_SECONDS):
        began, counting = _counts[url] = time.monotonic(), Future()
        threading.Thread(target=lambda: counting.set_result(_count(url)), daemon=True).start()
    try:
        return counting.result(max(0, began + _CENSUS_SECONDS - time.monotonic()))
    except TimeoutError:
        return _empty_census(explain(url, TimeoutError("it does not answer")))


def _count(url: str) -> Workers:
    try:
        with connect(url, autocommit=True) as db:
            alive = db.execute(f"SELECT name, model, concurrency FROM {SCHEMA}.workers WHERE {_ALIVE} ORDER BY name")
            workers = [Worker(name=name, model=model, concurrency=concurrency) for name, model, concurrency in alive]
            query = f"SELECT status, count(*) FROM {SCHEMA}.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"
            depth = dict(db.execute(f"{query} GROUP BY status").fetchall())
    except Exception as error:
        return _empty_census(None if is_unprepared(error) else explain(url, error))
    return {"alive": workers, "queued": depth.get("ENQUEUED", 0), "running": depth.get("PENDING", 0), "error": None}


def _empty_census(error: str | None) -> Workers:
    return {"alive": [], "queued": 0, "running": 0, "error": error}
