"""The record of test runs: what each test depended on when it last ran. See `remora.runs`.

Each input has a number, and a test's inputs are the set bits of one integer. A large suite then takes a few megabytes,
and is compared with all that has changed by one `&` for each test.
"""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    # An input whose agent is forgotten counts as changed.
    Table("test_inputs", Merge.MOVED, Rekey.WITH_CODE, Forget.KEPT, Backup.REPLACED),
    Table("recorded_tests", backup=Backup.REPLACED),
    Table("seen_calls", backup=Backup.REPLACED),
    Table("outlines", backup=Backup.REPLACED),
)
SUITE = ""
"""The id of the row for the whole suite."""
_AMONG = "IN (SELECT value FROM json_each(?))"

Sort = Literal[
    "code",
    "shape",
    "file",
    "folder",
    "setting",
    "packages",
    "program",
    "interpreter",
    "arguments",
    "files",
    "tests",
    "blind",
]
Outcome = Literal["passed", "skipped", "failed", "unrun", "collected", "uncollectable"]


class Input(NamedTuple):
    """One version of something that can change a test's result. `runs.versions` explains the sorts."""

    sort: Sort
    agent_id: str | None
    subject: str
    """A path, where there is no agent."""
    version: str


class Row(NamedTuple):
    """A test, the collecting of one file, or `SUITE`."""

    test_id: str
    outcome: Outcome
    places: tuple[int, ...]
    """The inputs whose agents' names make up its id: its file, then its classes and function if they are known."""
    inputs: int

    @property
    def is_test(self) -> bool:
        return self.outcome not in ("collected", "uncollectable")


def file_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def has_any(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM recorded_tests").fetchone() is not None


def inputs(db: sqlite3.Connection) -> dict[int, Input]:
    return {row[0]: Input(*row[1:]) for row in db.execute("SELECT * FROM test_inputs")}


def numbers_of(db: sqlite3.Connection, agent_ids: Iterable[str]) -> dict[int, str]:
    """The inputs that are any version of these agents' code."""
    query = f"SELECT number, agent_id FROM test_inputs WHERE agent_id {_AMONG} AND sort = 'code'"
    return dict(db.execute(query, (json.dumps(list(agent_ids)),)).fetchall())


def agents_of(db: sqlite3.Connection, numbers: Iterable[int]) -> dict[int, str]:
    query = f"SELECT number, agent_id FROM test_inputs WHERE number {_AMONG} AND agent_id NOTNULL"
    return dict(db.execute(query, (json.dumps(list(numbers)),)).fetchall())


def rows(db: sqlite3.Connection) -> list[Row]:
    return [
        Row(test_id, outcome, tuple(map(int, places.split())), int.from_bytes(zlib.decompress(bits), "little"))
        for test_id, outcome, places, bits in db.execute("SELECT * FROM recorded_tests ORDER BY test_id")
    ]


def store(db: sqlite3.Connection, new_inputs: Mapping[int, Input], new_rows: Iterable[Row]) -> None:
    db.executemany("INSERT INTO test_inputs VALUES (?, ?, ?, ?, ?)", ((at, *each) for at, each in new_inputs.items()))
    db.executemany(
        "INSERT OR REPLACE INTO recorded_tests VALUES (?, ?, ?, ?)",
        ((row.test_id, row.outcome, " ".join(map(str, row.places)), _packed(row.inputs)) for row in new_rows),
    )


def _packed(bits: int) -> bytes:
    return zlib.compress(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), 1)


def remove(db: sqlite3.Connection, test_ids: Iterable[str], numbers: Collection[int]) -> None:
    db.executemany("DELETE FROM recorded_tests WHERE test_id = ?", zip(test_ids))
    listed = json.dumps(list(numbers))
    db.execute(f"DELETE FROM test_inputs WHERE number {_AMONG}", (listed,))
    db.execute(f"DELETE FROM seen_calls WHERE callee {_AMONG} OR caller {_AMONG}", (listed, listed))


def add_calls(db: sqlite3.Connection, callees_and_callers: Iterable[tuple[int, int]]) -> None:
    db.executemany("INSERT OR IGNORE INTO seen_calls VALUES (?, ?)", callees_and_callers)


def callers(db: sqlite3.Connection, agent_id: str) -> set[str]:
    query = (
        "SELECT other.agent_id FROM test_inputs AS own JOIN seen_calls ON callee = own.number "
        "JOIN test_inputs AS other ON other.number = caller WHERE own.agent_id = ?"
    )
    return {each for (each,) in db.execute(query, (agent_id,))}


def outline(db: sqlite3.Connection, source_digest: str) -> str | None:
    row = db.execute("SELECT outline FROM outlines WHERE source_digest = ?", (source_digest,)).fetchone()
    return row[0] if row else None


def keep_outlines(db: sqlite3.Connection, new: Mapping[str, str], wanted: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO outlines VALUES (?, ?)", new.items())
    db.execute(f"DELETE FROM outlines WHERE source_digest NOT {_AMONG}", (json.dumps(list(wanted)),))
