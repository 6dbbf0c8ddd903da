"""Every table has an owner, which says what becomes of its rows, and all SQL is the registry's."""

import ast
import re
from contextlib import closing
from pathlib import Path

import pytest

import remora
from remora.registry import catalogue
from remora.registry.database import open_registry
from remora.registry.tables import Forget, Merge, Rekey

SOURCE = Path(remora.__file__).parent
STATEMENT = re.compile(r"\b(SELECT |(INSERT|UPDATE|DELETE|CREATE) [A-Za-z{]|PRAGMA |(WHERE|AND) \w+ (=|IN) )|^\w+ = \?")
WRITE = re.compile(r"\b(?:INSERT(?: OR \w+)? INTO|UPDATE(?: OR \w+)?|DELETE FROM) (?:main\.)?(\w+)")
OTHER_DATABASES = {
    "base/sqlite.py",
    "base/words.py",
    "folders/agentfs.py",
    "past/cache.py",
    "backends/postgres.py",
    "workers/turns_database.py",
}


@pytest.fixture
def db(repo):
    with closing(open_registry(repo.project)) as db:
        yield db


def tables_in(db):
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return [name for (name,) in db.execute(query)]


def left_out(db):
    declared = {table.name: table for table in catalogue.TABLES}
    found = []
    for name in tables_in(db):
        has_id = "agent_id" in [row["name"] for row in db.execute(f"PRAGMA table_info({name})")]
        wanted = ("merge", "rekey", "forget", "backup") if has_id else ("backup",)
        found += [f"{name}: {what}" for what in wanted if getattr(declared.get(name), what, None) is None]
    return found


def strings(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def test_each_table_has_one_owner(db):
    assert sorted(table.name for table in catalogue.TABLES) == sorted(tables_in(db))


def test_no_table_is_left_out_of_merging_rekeying_forgetting_or_backups(db):
    assert left_out(db) == []
    db.execute("CREATE TABLE moods (agent_id TEXT, mood TEXT)")
    assert left_out(db) == ["moods: merge", "moods: rekey", "moods: forget", "moods: backup"]


@pytest.mark.parametrize("table", [each for each in catalogue.TABLES if each.forget], ids=lambda each: each.name)
def test_the_schema_does_what_the_owner_declares(db, table):
    keys = db.execute(f"PRAGMA foreign_key_list({table.name})").fetchall()
    cascades = table.name == "agents" or any(
        (key["table"], key["from"], key["on_delete"]) == ("agents", "agent_id", "CASCADE") for key in keys
    )
    assert cascades == (table.forget is Forget.DELETED)
    assert cascades == (table.merge is not Merge.KEPT) or table.merge in (Merge.LENT, Merge.MOVED)
    assert bool(table.key) == (table.merge is Merge.LENT)


def test_only_the_tables_that_merging_and_rekeying_name_are_combined():
    assert {table.name for table in catalogue.TABLES if table.merge is Merge.COMBINED} == {"agents", "memories"}
    assert {table.name for table in catalogue.TABLES if table.rekey is Rekey.COMBINED} == {"memories"}


def test_only_its_owner_writes_to_a_table():
    owners = {table.name: Path(owner.__file__) for owner in catalogue.OWNERS for table in owner.TABLES}
    writes = {(path, name) for path in SOURCE.rglob("*.py") for text in strings(path) for name in WRITE.findall(text)}
    assert (owners["agents"], "agents") in writes
    assert [(path.name, name) for path, name in writes if owners.get(name, path) != path] == []


def test_no_sql_is_outside_the_registry():
    places = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if not path.is_relative_to(SOURCE / "registry") and any(map(STATEMENT.search, strings(path)))
    }
    assert places == OTHER_DATABASES
