"""Hostile conditions: each is named, loses nothing, and is over when its cause is. No fault leaves its process."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from daemons import serving
from remora.operations import backup, notes, turns
from remora.project import trust
from remora.reconcile import parsing
from remora.registry.tables import events
from remora.registry.tables.events import last_seq_before
from support import REMORA

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and capabilities")
EDITED = [["edited a.py::f"]]
WITHOUT_PRIVILEGE = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if sys.platform == "linux" and not os.geteuid() else []
)


def save(repo, value):
    repo.write("a.py", f"def f(items):\n    return sum(items) + {value}\n")


@pytest.fixture
def repo(repo):
    save(repo, 0)
    repo.apply()
    return repo


@pytest.fixture
def at_start(tmp_path, monkeypatch):
    """Runs code at the start of every Python that the test starts."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return (tmp_path / "sitecustomize.py").write_text


def refusal(repo, *args, prefix=()):
    done = subprocess.run([*prefix, *REMORA, *args], cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def recovers(daemon):
    assert daemon.changes(1) == EDITED
    daemon.wait_for(lambda: daemon.said("Caught up again"))
    assert len(daemon.said("keeps trying")) == 1


def test_commands_on_a_full_disk(repo, tmp_path):
    file = backup.backup(repo.project, tmp_path / "old.zip")["file"]
    notes.add(repo.project, "f", "Kept")
    save(repo, 1)
    full = ["prlimit", "--fsize=4096"]
    for args in (["apply"], ["note", "add", "f", "Lost"], ["backup", str(tmp_path / "new.zip")]):
        assert "full" in refusal(repo, *args, prefix=full)
    assert "Nothing was changed" in refusal(repo, "restore", file, "--yes", prefix=full)
    assert sorted(os.listdir(tmp_path)) == ["old.zip", "project"]
    assert len(repo.apply().events) == 1 and [note["text"] for note in notes.list_notes(repo.project)] == ["Kept"]


@contextmanager
def read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def test_a_read_only_state_folder(repo):
    with read_only(repo.project.state_dir):
        for args in (["apply"], ["send", "f", "Hello"], ["serve", "--port", "0"]):
            assert "cannot write to" in refusal(repo, *args, prefix=WITHOUT_PRIVILEGE)
    with serving(repo, prefix=WITHOUT_PRIVILEGE) as daemon:
        with read_only(repo.project.state_dir):
            save(repo, 1)
            daemon.wait_for(lambda: daemon.said("Mend its permissions"))
        recovers(daemon)


def test_a_locked_registry(repo, at_start):
    at_start("import remora.registry.database as database; database._BUSY_SECONDS = 0.5")
    with serving(repo) as daemon, repo.registry() as db:
        db.execute("BEGIN IMMEDIATE")
        save(repo, 1)
        daemon.wait_for(lambda: daemon.said("Another program keeps the registry"))
        assert "Another program keeps the registry" in refusal(repo, "send", "f", "Hello")
        assert repo.json("status")["agents"]["active"] == 2
        db.execute("ROLLBACK")
        recovers(daemon)


def test_a_file_whose_parser_crashed_is_tried_again_and_never_in_this_process(repo, monkeypatch):
    ids = repo.ids()
    save(repo, 1)
    repo.write("new.py", "def g(): pass\n")
    with monkeypatch.context() as patch:
        crash = (
            "import os, remora.languages as s; s.parse = lambda path, data: os._exit(9) if data else None; from remora"
        )
        patch.setattr(parsing, "_START", parsing._START.replace("from remora", crash))
        with monkeypatch.context() as many:
            many.setattr(parsing, "_cores", lambda: 2)
            many.setattr(parsing, "_BYTES_PER_WORKER", 1)
            assert "crashed" in repo.apply().skipped["a.py"]
        again = repo.apply()
        assert again.skipped.keys() == {"a.py", "new.py"} and not again.events and repo.ids() == ids
    report = repo.apply()
    changes = {change["fqn"]: change["kinds"] for event in report.events for change in event["changes"]}
    assert not report.skipped and (changes["a.py::f"], changes["new.py::g"]) == (["edited"], ["created"])


def test_while_git_fails_an_ignored_file_that_it_tracks_keeps_its_agents(repo, tmp_path, monkeypatch):
    repo.write(".gitignore", "build/\n")
    for name in ("kept", "deleted", "untracked"):
        repo.write(f"build/{name}.py", f"def {name}(): pass\n")
    repo.git("add", "-f", "build/kept.py", "build/deleted.py")
    repo.apply()
    kept = repo.ids()["build/kept.py::kept"]
    repo.git("add", "a.py")
    (repo.root / "build/deleted.py").unlink()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        ((path, reason),) = repo.apply().skipped.items()
    assert path == "build/kept.py" and "git is on PATH" in reason
    assert set(repo.ids("orphaned")) == {"build/deleted.py", "build/deleted.py::deleted"}
    report = repo.apply()
    assert (report.skipped, report.events, repo.ids()["build/kept.py::kept"]) == ({}, [], kept)


def test_a_clock_that_jumps_either_way(repo, at_start, tmp_path):
    def set_clock(seconds):
        (tmp_path / "draft").write_text(str(seconds))
        shutil.move(tmp_path / "draft", tmp_path / "jump")

    set_clock(0)
    at_start(
        f"import pathlib, time; real, jump = time.time_ns, pathlib.Path({str(tmp_path / 'jump')!r})\n"
        "time.time_ns = lambda: real() + int(jump.read_text()) * 10**9\ntime.time = lambda: time.time_ns() / 1e9"
    )
    command = [sys.executable, "-Ic", "print(open('a.py').read()); exit(1)"]
    repo.write("remora.toml", f"test_command = {json.dumps(command)}\nquiet_seconds = 0.05")
    repo.write("swarm/roles/echo.toml", 'agents = ["a.py::f"]\non = ["edited"]\nrun = ["{test_command}"]')
    trust.grant(repo.root, trust.survey(repo.root))
    ids = repo.ids()
    with serving(repo) as daemon:
        for value, (seconds, way) in enumerate([(86_400, "forward"), (-86_400, "back")], 1):
            set_clock(seconds)
            daemon.wait_for(lambda way=way: daemon.said(f"clock jumped {way}"))
            save(repo, value)
            assert daemon.changes(1) == EDITED
            # A test run from before the jump must not answer for the edit after it.
            daemon.wait_for(lambda value=value: f"+ {value}" in repo.run("check", status=None).stdout)
    assert len(turns.list_turns(repo.project)) == 2 and ids.items() <= repo.ids().items()


def test_events_from_before_the_clock_was_set_back_are_a_backlog(repo, monkeypatch):
    with repo.registry() as db:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: time.time_ns() / 1e9 + 3600)
            old = events.append(db, "AgentMessageEvent", {})
        new = events.append(db, "AgentMessageEvent", {})
        assert last_seq_before(db, new["time"]) == old["seq"]
