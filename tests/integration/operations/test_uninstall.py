import os
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest

import remora
from remora.operations import uninstall
from remora.project import trust
from remora.project.settings_files import config_home
from support import REMORA, Repo, wait_for


@pytest.fixture
def used(repo):
    repo.write("a.py", "def f(): pass\n")
    repo.run("note", "add", "f", "for me alone")
    repo.run("guard", "f", "do not touch")
    repo.run("note", "add", "f", "for the team", "--share")
    repo.commit()
    return repo


def test_it_exports_then_leaves_only_what_is_shared(used, isolated):
    used.run("connect")
    with subprocess.Popen([*REMORA, "serve"], cwd=used.root, stdout=subprocess.DEVNULL) as daemon:
        try:
            wait_for(used.project.daemon_path.exists)
            export = Path(used.json("uninstall", "--yes")["export"])
            assert daemon.wait(10) == 0
        finally:
            daemon.kill()
    text = export.read_text()
    assert export.parent == isolated and "for me alone" in text and "do not touch" in text and "a.py::f" in text
    assert "for the team" not in text
    assert sorted(os.listdir(used.root)) == [".git", "a.py", "swarm"] and not (used.root / ".git/remora").exists()
    assert used.git("status", "--porcelain", "--ignored") == ""
    assert used.json("uninstall", "--yes")["export"] is None


def test_it_says_what_would_be_lost_and_needs_yes(used, isolated):
    used.run("subscribe", "add", "f", "--path", "*.py")
    said = used.run("uninstall", status=1).stderr
    assert "--yes" in said and "a.py::f: 1 custom subscription\n" in said
    assert len(used.json("notes")) == 3 and not list(isolated.glob("*.md"))


def test_an_export_never_overwrites_and_its_failure_removes_nothing(used):
    for target in ("a.py", "missing/notes.md", ".remora/notes.md"):
        assert "--export" in used.run("uninstall", "--yes", "--export", target, status=1).stderr
    assert used.git("status", "--porcelain") == "" and used.project.registry_path.exists()
    first = Path(used.json("uninstall", "--yes")["export"])
    used.run("note", "add", "f", "a later one")
    second = Path(used.json("uninstall", "--yes")["export"])
    assert "for me alone" in first.read_text() and "a later one" in second.read_text()


def test_other_worktrees_keep_the_private_notes(used, tmp_path):
    used.git("worktree", "add", "-q", str(tmp_path / "other"))
    assert "other worktrees" in used.run("uninstall", "--yes").stderr
    assert len(Repo(tmp_path / "other").json("notes")) == 3


def test_it_works_with_a_damaged_registry_and_broken_settings(used):
    used.project.registry_path.write_bytes(b"junk" * 1000)
    used.write("remora.toml", "= nonsense")
    assert "for me alone" in Path(used.json("uninstall", "--yes")["export"]).read_text()
    assert not (used.root / ".remora").exists()


def test_without_git_and_with_a_state_folder_that_holds_other_things(tmp_path, monkeypatch):
    plain, state = Repo(tmp_path / "plain"), Repo(tmp_path / "state")
    state.write("mine.txt", "keep")
    monkeypatch.setenv("REMORA_STATE_DIR", str(state.root))
    plain.write("a.py", "def f(): pass\n")
    plain.run("note", "add", "f", "for me alone")
    assert "for me alone" in Path(plain.json("uninstall", "--yes")["export"]).read_text()
    assert sorted(os.listdir(state.root)) == [".gitignore", "mine.txt"]


def test_the_past_goes_too(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", str(state := tmp_path / "state"))
    repo.write("a.py", "def f(): pass\n")
    repo.commit()
    repo.run("why", "f")
    repo.run("uninstall", "--yes")
    assert not state.exists()


def test_trust_tasks_and_leases_go_too(repo, tmp_path, monkeypatch):
    state = Repo(tmp_path / "state")
    monkeypatch.setenv("REMORA_STATE_DIR", str(state.root))
    repo.run("apply")
    trust.grant(repo.root, trust.survey(repo.root))
    for name in ("tasks/001-tidy.json", "tasks/001-tidy.lock", "tasks/new.lock", "leases/1.lock", "tasks/mine.md"):
        state.write(name, "")
    assert "1 task" in repo.run("uninstall", "--yes").stderr
    assert trust.granted(repo.root) is None
    assert sorted(path.name for path in state.root.rglob("*")) == [".gitignore", "mine.md", "tasks"]


def test_a_state_folder_that_remora_named_goes_whole(repo, tmp_path):
    Repo(config_home() / "remora").write("config.toml", f"state_dir = '{tmp_path / 'states'}'\n")
    repo.run("apply")
    (repo.project.state_dir / "from-a-later-version").touch()
    repo.run("uninstall", "--yes")
    assert os.listdir(tmp_path / "states") == []


def test_it_knows_every_name_that_the_source_puts_in_the_state_folder():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(remora.__file__).parent.rglob("*.py"))
    names = set(re.findall(r'state_dir / "([^"]+)"', source)) - {"private", "pass.lock", ".gitignore"}
    known = [pattern.partition("/")[0] for pattern in uninstall._STATE]
    assert "tasks" in names and [name for name in names if not any(fnmatch(name, each) for each in known)] == []
