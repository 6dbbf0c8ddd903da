import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest

from daemons import serving
from remora.base.locks import locked
from remora.core import AgentState, RemoraError, get_agent_state_path
from remora.folders import agentfs
from remora.operations import backup, notes, turns
from remora.project import trust
from remora.registry import database
from remora.registry.tables import memories, turn_queue
from remora.registry.tables.events import last_seq
from remora.tasks import checkpoints
from remora.turns import budget, messages
from support import REMORA, Repo, wait_for

CODE = "def {}(items):\n    return sorted(items, key=len)[::2]\n"
TASK = ".remora/tasks/001-tidy.json"


def remember(repo, agent_id, word):
    with repo.registry() as db:
        memories.add_chat(db, agent_id, [{"role": "user", "content": word}])
    agentfs.record_turn(repo.project.state_dir, agent_id, word, {"word": word}, [])
    repo.write(TASK, word)
    repo.apply()


def remembered(repo, agent_id):
    state = AgentState.load(get_agent_state_path(repo.project.state_dir, agent_id))
    store = agentfs.read_store(repo.project.state_dir, agent_id)
    return [each["content"] for each in state.chat_history], store["word"], (repo.root / TASK).read_text()


def restore(repo, file):
    with backup.opened(file) as saved:
        backup.restore(repo.project, saved)


@pytest.fixture
def agent_id(repo):
    """One whose id no fresh scan would give."""
    repo.write("a.py", CODE.format("first"))
    repo.write("gone.py", "x = 1\n")
    repo.apply()
    repo.write("a.py", CODE.format("f"))
    (repo.root / "gone.py").unlink()
    notes.guard(repo.project, "f", "Keep")
    remember(repo, agent_id := repo.ids()["a.py::f"], "old")
    return agent_id


@pytest.fixture
def file(repo, agent_id, tmp_path):
    return Path(backup.backup(repo.project, tmp_path / "saved.zip")["file"])


def test_a_daemon_and_its_follower_carry_on_with_the_restored_ids(repo, agent_id):
    ids = repo.ids()
    with serving(repo, env={"REMORA_API_KEY": "sk-secret"}) as daemon:
        saved = repo.json("backup")
        file = Path(saved["file"])
        assert file.parent == Path.home() and (saved["workspaces"], saved["tasks"], saved["notes"]) == (1, 1, 1)
        assert file.stat().st_mode & 0o077 == 0 or sys.platform == "win32"
        with zipfile.ZipFile(file) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert daemon.announced["token"].encode() not in content and b"sk-secret" not in content
        repo.run("state", "reset", "--yes")
        daemon.wait_for(lambda: daemon.announced and repo.ids().get("a.py::f", agent_id) != agent_id)
        repo.write("a.py", CODE.format("g"))
        daemon.changes(1)
        with subprocess.Popen([*REMORA, "events", "--follow", "--json"], cwd=repo.root, stdout=subprocess.PIPE) as tail:
            try:
                seen = (json.loads(line) for line in tail.stdout)
                before = next(event for event in seen if event["path"] == "marker_0.py")
                repo.run("restore", str(file), "--yes")
                caught_up = next(event for event in seen if event["path"] == "a.py")
                assert caught_up["seq"] > before["seq"] and caught_up["cause"] == "start-up"
                repo.write("a.py", CODE.format("h"))
                assert next(event for event in seen if event["cause"] == "save")["changes"][-1]["agent_id"] == agent_id
            finally:
                tail.kill()
        assert repo.ids()["a.py::h"] == ids["a.py::f"] and remembered(repo, agent_id) == (["old"], "old", "old")
        assert not daemon.said("keeps trying")


def test_it_says_what_would_be_lost_and_waits_for_yes(repo, agent_id, file):
    assert "No memory would be lost" in repo.run("restore", str(file), status=1).stderr
    remember(repo, agent_id, "new")
    repo.write(".remora/tasks/002-later.json", "{}")
    notes.add(repo.project, "f", "Later")
    said = repo.run("restore", str(file), status=1).stderr
    assert "a.py::f: 1 chat message, changes to its workspace.db" in said and "002-later" in said and "--yes" in said
    assert remembered(repo, agent_id) == (["old", "new"], "new", "new")
    assert len(repo.json("restore", str(file), "--yes")["lost"]["files"]) == 2
    assert remembered(repo, agent_id) == (["old"], "old", "old") and len(checkpoints.paths(repo.project.state_dir)) == 1
    assert {(note["text"], note["agent_id"]) for note in repo.json("notes")} == {
        ("Keep", agent_id),
        ("Later", agent_id),
    }


def test_it_never_overwrites_and_leaves_nothing_behind(repo, file, tmp_path):
    before = file.read_bytes()
    for target, reason in [(file, "never overwrites"), (tmp_path / "no/where.zip", "No such file")]:
        with pytest.raises(RemoraError, match=reason):
            backup.backup(repo.project, target)
    assert file.read_bytes() == before and sorted(os.listdir(tmp_path)) == ["project", "saved.zip"]
    with pytest.raises(RemoraError, match="nothing to back up"):
        backup.backup(Repo(tmp_path / "empty").project, None)


def test_it_restores_into_another_clone_and_over_a_corrupt_registry(repo, agent_id, file, tmp_path):
    other = Repo(tmp_path / "other")
    other.write("a.py", CODE.format("f"))
    repo.project.registry_path.write_bytes(b"corrupt" * 1000)
    for each in (other, repo):
        restore(each, file)
        assert remembered(each, agent_id) == (["old"], "old", "old")
        assert [note["agent_id"] for note in notes.list_notes(each.project)] == [agent_id]
        assert get_agent_state_path(each.project.state_dir, each.ids("orphaned")["gone.py"]).exists()
    assert Path(f"{repo.project.registry_path}.unreadable-1").exists()


def test_going_back_costs_no_tokens_and_writes_no_source(repo, agent_id, tmp_path):
    with repo.registry() as db:
        event = messages.from_user(db, agent_id, "Hello")
        turn_queue.add(db, agent_id, "role", event, origin="change", chain=1)
        old = CODE.format("f").encode()
        db.execute("INSERT INTO writes VALUES ('a.py', ?, x'23', 'd.tmp', '[]', 0, 'planned')", (old,))
        backup.backup(repo.project, tmp_path / "busy.zip")
        db.execute("DELETE FROM writes")
        budget.spend(db, 5, 2)
        turn_queue.set_paused(db, True)
        seq = messages.from_user(db, agent_id, "Again")["seq"]
        restore(repo, tmp_path / "busy.zip")
        assert (budget.spent(db), turn_queue.is_paused(db), turn_queue.counts(db)["queued"], last_seq(db)) == (
            7,
            True,
            0,
            seq,
        )
    assert (repo.root / "a.py").read_bytes() == old


def test_a_running_task_holds_it_off(repo, file):
    with locked(repo.root / ".remora/tasks/001.lock"), pytest.raises(RemoraError, match="Task 001 is running"):
        restore(repo, file)


def test_a_locked_registry_is_not_taken_for_a_damaged_one(repo, file, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    with repo.registry() as db:
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with pytest.raises(RemoraError, match="locked"):
            restore(repo, file)
    assert not list(repo.root.glob(".remora/*.unreadable*"))


def test_the_daemon_starts_no_turn_for_what_a_backup_holds_or_lacks(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("REMORA_QUIET_SECONDS", "0.05")
    elder = Repo(tmp_path / "elder")
    for number in range(4):  # Its events are numbered beyond those that the daemon has seen.
        elder.write("a.py", f"def f(): return {number}\ndef g(): return {min(number, 2)}\n")
        elder.apply()
    backup.backup(elder.project, tmp_path / "elder.zip")
    repo.write("a.py", "def f(): return 9\ndef g(): return 2\n")
    repo.write("b.py", "def h(): return 1\n")
    repo.write("swarm/roles/any.toml", f'on = ["edited"]\nrun = {json.dumps([sys.executable, "-V"])}')
    trust.grant(repo.root, trust.survey(repo.root))
    with serving(repo) as daemon:
        daemon.wait_for(lambda: daemon.said("Roles: any"))
        restore(repo, tmp_path / "elder.zip")
        values = count(2)
        # A save just after the restore may count as part of it.
        while not daemon.said("Turn of b.py::h"):
            repo.write("b.py", f"def h(): return {next(values)}\n")
            with suppress(AssertionError):
                wait_for(lambda: daemon.said("Turn of b.py::h"), timeout=3)
        assert {turn["fqn"] for turn in turns.list_turns(repo.project)} == {"b.py::h"}


def repacked(file, files=(), sql=None, **manifest):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | dict(files)
    if sql:
        (path := file.with_name("edited.db")).write_bytes(members["registry.db"])
        with closing(sqlite3.connect(path)) as db:
            db.executescript(sql)
        members["registry.db"] = path.read_bytes()
    manifest = json.loads(members.pop("remora-backup.json")) | {"files": sorted(members)} | manifest
    with zipfile.ZipFile(copy := file.with_name("repacked.zip"), "w") as archive:
        for name, data in (members | {"remora-backup.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    return copy


def test_a_bad_file_is_refused_before_anything_changes(repo, agent_id, file):
    remember(repo, agent_id, "new")

    def refused(path, reason):
        with pytest.raises(RemoraError, match=f"{reason}.*Nothing was changed"):
            restore(repo, path)

    for name in ("../x", "/x", "notes/../../x.md", "notes/..\\x.md", "agents/../../workspace.db", "daemon.json"):
        refused(repacked(file, {name: b""}), "no part of a backup")
    refused(repacked(file, format=2), "newer Remora")
    refused(repacked(file, sql="PRAGMA user_version = 99"), "newer Remora")
    refused(repacked(file, sql="DROP TABLE history"), "damaged")
    refused(repacked(file, sql=f"INSERT INTO aliases VALUES ('../x', '{agent_id}', 0, '')"), "not safe")
    refused(repacked(file, {"registry.db": b"junk" * 500}), "damaged")
    refused(repacked(file, {"registry.db": b""}), "damaged")
    refused(file.parent, "not a file")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-30], whole[:2000] + bytes(50) + whole[2050:]):
        file.write_bytes(damaged)
        refused(file, "damaged")
    assert remembered(repo, agent_id) == (["old", "new"], "new", "new")


def test_an_older_format_is_migrated(repo, file):
    bare = (
        "CREATE TABLE agents (agent_id, node_type, file_path, parent_id, start_line, end_line);"
        "INSERT INTO agents VALUES ('aa01', 'file', 'a.py', NULL, 1, 2), ('aa02', 'function', 'a.py', 'aa01', 1, 2)"
    )
    restore(repo, repacked(file, {"registry.db": b""}, sql=bare))
    assert repo.ids() == {"a.py": "aa01", "a.py::f": "aa02"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_crash_before_any_change_to_a_file_leaves_the_old_state_or_the_new(repo, agent_id, file):
    # Each child dies just before one more of the restore's changes to files, and the next pass must cope.
    script = f"""
import itertools, os, sys
sys.path.insert(0, {str(Path(__file__).parents[2] / "helpers")!r})
sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_backup import Path, Repo, remember, remembered, restore
repo, agent_id, outcomes = Repo(Path.cwd()), {agent_id!r}, set()
restore(repo, Path({str(file)!r}))  # Spares each child the imports.
for step in itertools.count():
    remember(repo, agent_id, "new")
    before = remembered(repo, agent_id)
    if not os.fork():
        changes = itertools.count()
        def die(event, args):
            if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and "remora-restore-" not in str(args):
                if next(changes) == step:
                    os._exit(9)
        sys.addaudithook(die)
        restore(repo, Path({str(file)!r}))
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    repo.apply()
    after = remembered(repo, agent_id)
    assert after in (before, (["old"], "old", "old")) and status in (0, 9), (step, after)
    outcomes.add((status, after == before))
    if not status:
        break
assert outcomes == {{(9, True), (9, False), (0, False)}} and not list(repo.root.glob(".remora/restoring-*"))
"""
    subprocess.run(
        [sys.executable, "-c", script], cwd=repo.root, check=True, env={**os.environ, "TMPDIR": str(file.parent)}
    )


def test_search_follows_a_restore(repo, tmp_path):
    repo.write("a.py", CODE.format("shortest"))
    repo.run("apply")
    repo.run("backup", str(tmp_path / "saved.zip"))
    repo.write("a.py", CODE.format("briefest"))
    assert [hit["fqn"] for hit in repo.json("search", "briefest")] == ["a.py::briefest"]
    repo.write("a.py", CODE.format("shortest"))
    restore(repo, tmp_path / "saved.zip")
    assert [hit["fqn"] for hit in repo.json("search", "shortest")] == ["a.py::shortest"]
    assert repo.json("search", "briefest") == []
