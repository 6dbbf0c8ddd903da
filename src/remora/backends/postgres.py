"""The `postgresql://` backend: a table with a row for each entry. A later load fetches only the rows that changed."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from remora.backends.entries import Entry, encode, in_order, merge
from remora.backends.interface import Backend, explained
from remora.base.errors import RemoraError, how_to_install

if TYPE_CHECKING:
    from psycopg import Connection

_LOCK = int.from_bytes(b"remora")
_TIMEOUTS = {"connect_timeout": 4, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
# A machine that goes to sleep during a save must not keep the whole team locked out.
_LIMITS = "SET LOCAL statement_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = '60s'"
# The entry is text and not jsonb, since a path need not be valid Unicode.
_TABLE = "CREATE TABLE remora_entries (agent_id text PRIMARY KEY, entry text NOT NULL)"
# A row's xmin is the transaction that wrote it.
_VERSION = "SELECT count(*), sum(xmin::text::bigint) FROM remora_entries"


class Postgres(Backend):
    def __init__(self, address: str, root: Path) -> None:
        super().__init__(address, root)
        self._version: object = None
        self._rows: dict[tuple[str, str], Entry] = {}

    def load(self) -> list[Entry]:
        with self._transaction() as db:
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return in_order(self._fetch(db)) if _has_table(db) else []

    def save(self, entries: Sequence[Entry]) -> None:
        with self._transaction() as db:
            db.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            db.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
            if not _has_table(db):
                db.execute(_TABLE)
            stored = {entry.agent_id: entry for entry in self._fetch(db)}
            merged = {entry.agent_id: entry for entry in merge(stored.values(), entries)}
            changed = [entry for agent_id, entry in merged.items() if stored.get(agent_id) != entry]
            db.execute("DELETE FROM remora_entries WHERE agent_id = ANY(%s)", (list(stored.keys() - merged.keys()),))
            db.execute(
                "INSERT INTO remora_entries SELECT * FROM unnest(%b::text[], %b::text[]) "
                "ON CONFLICT (agent_id) DO UPDATE SET entry = excluded.entry",
                ([entry.agent_id for entry in changed], list(map(encode, changed))),
            )

    def _fetch(self, db: "Connection[Any]") -> list[Entry]:
        if (version := db.execute(_VERSION).fetchone()) != self._version:
            keys = db.execute("SELECT agent_id, xmin::text FROM remora_entries").fetchall()
            query = "SELECT agent_id, xmin::text, entry FROM remora_entries WHERE agent_id = ANY(%b::text[])"
            rows = db.execute(query, ([key[0] for key in keys if key not in self._rows],))
            known = self._rows | {(agent_id, xmin): _parsed(agent_id, text) for agent_id, xmin, text in rows}
            self._version, self._rows = version, {key: known[key] for key in keys}
        return list(self._rows.values())

    @contextmanager
    def _transaction(self) -> Iterator["Connection[Any]"]:
        with explained(self.address):
            try:
                import psycopg
                from psycopg.conninfo import conninfo_to_dict
            except ImportError:
                raise RemoraError(f"it needs the `postgres` extra. {how_to_install('postgres')}".rstrip(".")) from None
            try:
                given = conninfo_to_dict(self.address)
            except (psycopg.Error, UnicodeError):
                given = {}
            # After a bare @ or / in a password, the driver would take the rest for a host's name, and look it up.
            if not given or re.search("[@/]", _userinfo(self.address)):
                raise RemoraError("it is not a valid URL. Write @ / % and spaces in a password as %40 %2F %25 and %20")
            options: dict[str, Any] = _TIMEOUTS | given | {"client_encoding": "utf8"}
            try:
                db = psycopg.connect(prepare_threshold=None, **options)
            except psycopg.OperationalError as error:
                reason = str(error).partition("\n")[0].rstrip(".")
                raise RemoraError(f"{reason}. Check the address, and that the server is up") from None
            with db:
                db.execute(_LIMITS)
                yield db


def _userinfo(address: str) -> str:
    """All that may have been meant as the user and the password."""
    return re.split(r"\?\w+=", address.partition("://")[2])[0].rpartition("@")[0]


def _has_table(db: "Connection[Any]") -> bool:
    return bool(db.execute("SELECT 1 WHERE to_regclass('remora_entries') IS NOT NULL").fetchone())


def _parsed(agent_id: str, text: str) -> Entry:
    try:
        entry = Entry.from_json(json.loads(text))
        if entry.agent_id != agent_id:
            raise ValueError("its entry has another id")
    except (ValueError, RecursionError) as error:
        raise RemoraError(f"the row {agent_id!r:.80} of remora_entries is damaged ({error}). Delete it") from None
    return entry
