"""Older, newer and damaged registries."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from remora.core import AgentState, RemoraError, get_agent_state_path
from remora.reconcile import forget
from remora.registry import database

BARE_SCHEMA = """CREATE TABLE agents (agent_id TEXT PRIMARY KEY, node_type TEXT, file_path TEXT, parent_id TEXT,
    start_line INTEGER, end_line INTEGER, status TEXT, created_at REAL, updated_at REAL)"""
BARE_ROWS = [
    ("aa01", "file", "a.py", None, 1, 5, "active", 1.0, 1.0),
    ("aa02", "function", "a.py", "aa01", 1, 2, "active", 1.0, 1.0),
    ("aa03", "function", "a.py", "aa01", 4, 5, "active", 1.0, 1.0),
    ("aa04", "function", "a.py", "aa01", 7, 8, "orphaned", 1.0, 1.0),
]
BARE_IDS = {"a.py": "aa01", "a.py::f": "aa02", "a.py::g": "aa03"}
CHAT = [{"role": "user", "content": "why?"}]


@pytest.fixture
def path(repo):
    repo.write("a.py", "def f():\n    return 1\n\ndef g():\n    return 2\n")
    (repo.root / ".remora").mkdir()
    return repo.root / ".remora/swarm_state.db"


def write_bare_registry(path, rows=BARE_ROWS):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(BARE_SCHEMA)
        db.executemany("INSERT INTO agents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def write_bare_state(repo):
    state = {"agent_id": "aa02", "node_type": "function", "file_path": "a.py", "parent_id": "aa01", "range": [1, 2]}
    state |= {"connections": {"x": "aa03"}, "chat_history": CHAT, "custom_subscriptions": [{"tags": ["t"]}]}
    return repo.write(".remora/agents/aa/aa02/state.jsonl", json.dumps(state | {"last_updated": 1.0}))


def test_the_version_is_that_of_the_last_migration():
    scripts = Path(database.__file__).with_name("migrations").glob("*.sql")
    assert max(int(script.name[:4]) for script in scripts) == database.SCHEMA_VERSION


def test_a_bare_registry_migrates_after_a_backup_and_keeps_its_ids(repo, path):
    write_bare_registry(path)
    state_path = write_bare_state(repo)
    stored = path.read_bytes()
    assert repo.json("plan")["summary"]["create"] == 0
    assert path.read_bytes() == stored
    assert "Migrated the registry" in repo.run("apply").stderr
    assert repo.ids() == BARE_IDS
    assert list(repo.ids("orphaned").values()) == ["aa04"]
    state = AgentState.load(state_path)
    assert (state.chat_history, state.connections["x"], len(state.custom_subscriptions)) == (CHAT, "aa03", 1)
    with closing(sqlite3.connect(f"{path}.v0.bak")) as backup:
        assert backup.execute("SELECT * FROM agents").fetchall() == BARE_ROWS
    assert "Migrated" not in repo.run("apply").stderr


def test_a_bare_state_file_alone_keeps_its_id(repo, path, caplog):
    state_path = write_bare_state(repo)
    repo.apply()
    assert "Migrated" in caplog.text
    assert repo.ids()["a.py::f"] == "aa02"
    assert AgentState.load(state_path).chat_history == CHAT


def test_a_migration_that_fails_changes_nothing(repo, path):
    rows = [*BARE_ROWS, ("../out", "file", "b.py", None, 1, 1, "active", 1.0, 1.0)]
    write_bare_registry(path, rows)
    with pytest.raises(RemoraError, match="cannot be migrated"):
        repo.apply()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT * FROM agents").fetchall() == rows


def test_a_newer_registry_is_left_alone(repo, path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    stored = path.read_bytes()
    with pytest.raises(RemoraError, match="newer Remora"):
        repo.apply()
    assert path.read_bytes() == stored


def test_a_corrupt_registry_is_left_alone_and_can_be_rebuilt_from_the_folders(repo, path):
    write_bare_registry(path)
    state_path = write_bare_state(repo)
    repo.apply()
    path.write_bytes(b"garbage" * 1000)
    with pytest.raises(RemoraError, match="corrupt"):
        repo.apply()
    assert path.read_bytes() == b"garbage" * 1000
    path.unlink()
    repo.apply()
    assert repo.ids() == BARE_IDS
    assert AgentState.load(state_path).chat_history == CHAT


def test_reset_keeps_a_copy_of_a_registry_it_cannot_read(repo, path):
    path.write_bytes(b"garbage" * 1000)
    forget.reset(repo.project)
    assert Path(f"{path}.unreadable-1").read_bytes() == b"garbage" * 1000
    assert len(repo.apply().actions) == 3


def test_a_full_disk_is_named_and_loses_nothing(repo, path):
    from remora.reconcile.reconciler import reconcile

    repo.apply()
    before = repo.ids()
    repo.write("big.py", "".join(f"def f{n}(): return {n}\n" for n in range(500)))
    with repo.registry() as db:
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(RemoraError, match="is full"):
            reconcile(repo.project, db, cause="save")
    assert repo.ids() == before
    assert len(repo.apply().events) == 1


def test_a_bare_registry_with_tables_of_its_own_migrates(repo, path):
    write_bare_registry(path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE subscriptions (agent_id TEXT REFERENCES agents, pattern_json TEXT)")
        db.execute("INSERT INTO subscriptions VALUES ('aa02', '{}')")
    repo.apply()
    assert repo.ids() == BARE_IDS
    with closing(sqlite3.connect(f"{path}.v0.bak")) as backup:
        assert backup.execute("SELECT * FROM subscriptions").fetchall() == [("aa02", "{}")]


@pytest.fixture
def state_path(repo, path):
    repo.apply()
    return get_agent_state_path(path.parent, repo.ids()["a.py::f"])


def test_memory_edited_into_a_snapshot_survives_the_next_one(repo, state_path, caplog):
    for count in (1, 2):
        chat = [{"content": str(n)} for n in range(count)]
        state_path.write_text(json.dumps(json.loads(state_path.read_text().splitlines()[-1]) | {"chat_history": chat}))
        repo.write("a.py", f"def f():\n    return 1 + {count}\n")
        repo.apply()
        assert AgentState.load(state_path).chat_history == chat
    caplog.clear()
    repo.write("a.py", "def f():\n    return 1\n")
    repo.apply()
    assert "Migrated" not in caplog.text


def test_an_emptied_state_file_is_written_again(repo, state_path):
    state_path.write_bytes(b"")
    repo.apply()
    assert AgentState.load(state_path).range == (1, 2)


def test_a_folder_in_the_way_of_a_state_file_fails_that_action(repo, state_path):
    state_path.unlink()
    state_path.mkdir()
    (action,) = repo.apply().actions
    assert "in the way" in action.error


def test_a_message_that_was_said_before_is_kept(repo, state_path):
    for count in (1, 2):
        state = AgentState.load(state_path)
        state.chat_history += CHAT
        state.save(state_path)
        repo.write("a.py", f"def f():\n    return 1 + {count}\n")
        repo.apply()
    assert AgentState.load(state_path).chat_history == CHAT * 2
