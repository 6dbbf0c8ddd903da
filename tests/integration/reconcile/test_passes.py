"""What one pass makes of each kind of change."""

import os
import shutil

import pytest

from remora.core import AgentState, RemoraError, get_agent_dir, get_agent_state_path
from remora.reconcile import forget, provision
from remora.registry.tables import agents, sources
from support import Repo

SOURCE = "class C:\n    def m(self):\n        return 1\n\n    def n(self):\n        return 'other'\n"


@pytest.fixture
def ids(repo):
    repo.write("a.py", SOURCE)
    assert repo.apply().events == []
    return repo.ids()


def changes(report):
    return {change["fqn"]: change["kinds"] for event in report.events for change in event["changes"]}


def test_two_clones_get_the_same_ids(ids, tmp_path):
    other = Repo(tmp_path / "other")
    other.write("a.py", SOURCE)
    other.apply()
    assert other.ids() == ids


def test_a_second_pass_changes_nothing(repo, ids):
    report = repo.apply()
    assert (report.actions, report.events, report.noop) == ([], [], 4)


def test_new_content_of_the_same_size_and_mtime_is_noticed(repo, ids, monkeypatch):
    monkeypatch.setattr("remora.reconcile.scan._COARSEST_CLOCK_NS", 0)
    repo.apply()
    before = (repo.root / "a.py").stat()
    os.utime(repo.write("a.py", SOURCE.replace("1", "2")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changes(repo.apply()) == {"a.py::C.m": ["edited"]}


def test_a_broken_file_removes_nobody_and_is_listed_on_every_run(repo, ids):
    repo.write("a.py", SOURCE.replace("m(self)", "m(self"))
    repo.write("b.py", "")
    assert changes(repo.apply()) == {"b.py": ["created"]}
    for report in (repo.apply(), repo.apply(paths=["b.py"])):
        assert "line" in report.skipped["a.py"]
        assert report.events == []
    repo.write("a.py", SOURCE)
    report = repo.apply()
    assert (len(report.events), changes(report), report.skipped) == (1, {}, {})
    assert ids.items() < repo.ids().items()


def test_an_emptied_file_is_held_until_believed(repo, ids):
    repo.write("a.py", "")
    assert repo.apply(hold=set()).held == {"a.py"}
    assert repo.ids() == ids
    assert changes(repo.apply(hold={"a.py"}))["a.py::C"] == ["removed"]


def test_a_partial_pass_looks_only_where_it_is_told(repo, ids):
    repo.write("p/x.py", "")
    repo.write("p2/y.py", "")
    repo.apply()
    for folder in ("p", "p2"):
        shutil.rmtree(repo.root / folder)
    assert changes(repo.apply(paths=["p"])) == {"p/x.py": ["removed"]}


def test_removed_code_keeps_its_source_and_returns_with_its_id(repo, ids):
    (repo.root / "a.py").unlink()
    repo.apply()
    assert repo.ids("orphaned") == ids
    with repo.registry() as db:
        assert sources.of_agent(db, ids["a.py::C.m"]) == "    def m(self):\n        return 1\n"
    repo.write("a.py", SOURCE)
    assert changes(repo.apply()) == {fqn: ["restored"] for fqn in ids}
    assert repo.ids() == ids
    with repo.registry() as db:
        assert db.execute("SELECT count(*) FROM sources").fetchone()[0] == 1


def test_a_twin_added_above_does_not_swap_the_others(repo):
    twins = "def _(x): return x + 1\ndef _(x): return str(x)\n"
    repo.write("a.py", twins)
    repo.apply()
    before = repo.ids()
    repo.write("a.py", "def _(x): return [x]\n" + twins)
    assert changes(repo.apply())["a.py::_#3"] == ["shifted"]
    after = repo.ids()
    assert (after["a.py::_#2"], after["a.py::_#3"]) == (before["a.py::_"], before["a.py::_#2"])


def test_a_file_in_the_way_fails_that_action_until_it_is_gone(repo, ids):
    state_dir = repo.project.state_dir
    blocked, missing = (get_agent_dir(state_dir, ids[fqn]) for fqn in ("a.py::C.m", "a.py::C.n"))
    shutil.rmtree(blocked)
    shutil.rmtree(missing)
    blocked.write_text("mine")
    for _ in range(2):
        assert [action.fqn for action in repo.apply().actions if action.error] == ["a.py::C.m"]
    assert blocked.read_text() == "mine"
    assert (missing / "workspace.db").exists()
    with repo.registry() as db:
        (failed,) = [entry for entry in agents.export_entries(db) if entry["status"] == "failed"]
    assert "in the way" in failed["error"]
    blocked.unlink()
    assert [(action.action, action.error) for action in repo.apply().actions] == [("update", None)]
    assert repo.apply().actions == []


def test_memory_saved_into_a_state_file_survives_later_passes(repo, ids):
    path = get_agent_state_path(repo.project.state_dir, ids["a.py::C.m"])
    state = AgentState.load(path)
    state.chat_history.append({"role": "user", "content": "hello"})
    state.save(path)
    with repo.registry() as db:
        assert list(forget.memory_of(db, repo.project.state_dir, ids.values())) == [ids["a.py::C.m"]]
    path.write_bytes(path.read_bytes() + b'{"torn')
    repo.write("a.py", "# top\n" + SOURCE)
    repo.apply()
    shutil.rmtree(path.parent)
    repo.apply()
    assert (AgentState.load(path).chat_history, AgentState.load(path).range) == (state.chat_history, (3, 4))


def test_git_is_named_as_the_cause_only_of_what_it_wrote(repo, ids):
    repo.commit()
    index = repo.root / ".git/index"
    os.utime(index, (index.stat().st_atime, index.stat().st_mtime - 1))
    repo.write("a.py", SOURCE.replace("1", "2"))
    assert repo.apply().events[0]["cause"] == "save"
    repo.git("stash")
    assert repo.apply().events[0]["cause"] == "git"


def test_a_removed_agent_is_made_again_under_a_new_id(repo, ids):
    with repo.registry() as db:
        forget.remove_agents(repo.project, db, [ids["a.py::C"]])
    assert not get_agent_dir(repo.project.state_dir, ids["a.py::C"]).exists()
    assert changes(repo.apply()) == {"a.py::C": ["created"]}
    with repo.registry() as db:
        assert agents.get_agent(db, ids["a.py::C.m"]).parent_id == repo.ids()["a.py::C"] != ids["a.py::C"]


def test_a_state_folder_serves_one_project(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", str(tmp_path / "state"))
    repo.apply()
    with pytest.raises(RemoraError, match="belongs to the project"):
        Repo(tmp_path / "other").apply()


def test_reset_deletes_only_agents_folders(repo, ids):
    mine = repo.write(".remora/agents/review/notes.txt", "mine")
    forget.reset(repo.project)
    assert list(mine.parent.parent.iterdir()) == [mine.parent]
    assert repo.ids() == {}


def test_a_command_beside_a_daemon_waits_for_an_emptied_file(repo, ids, monkeypatch):
    from remora.operations import access

    monkeypatch.setattr(access, "cause_of_changes", lambda project: "save")
    monkeypatch.setattr(access.time, "sleep", lambda seconds: repo.write("a.py", SOURCE))
    repo.write("a.py", "")
    with access.caught_up(repo.project) as db:
        assert agents.counts(db)["orphaned"] == 0


@pytest.mark.parametrize("mishap", [None, "a file in the way", "a failed commit"])
def test_folders_made_ahead_of_a_first_scan_end_up_whole(repo, ids, tmp_path, monkeypatch, mishap):
    monkeypatch.setattr("remora.reconcile.reconciler._WORTH_A_PROCESS", 1)
    other = Repo(tmp_path / "other")
    other.write("a.py", SOURCE)
    state_dir = other.project.state_dir
    if mishap == "a file in the way":
        blocked = other.write(get_agent_dir(state_dir, ids["a.py::C"]), "mine")
        assert [action.fqn for action in other.apply().actions if action.error] == ["a.py::C"]
        blocked.unlink()
    elif mishap:
        with other.registry() as db:
            db.execute("CREATE TRIGGER refuse BEFORE INSERT ON meta BEGIN SELECT RAISE(ABORT, 'refused'); END")
            with pytest.raises(RemoraError, match="refused"):
                other.apply()
            db.execute("DROP TRIGGER refuse")
    assert other.apply().failed == 0
    assert {AgentState.load(path).agent_id for path in state_dir.glob("agents/*/*/state.jsonl")} == set(ids.values())
    assert len(list(state_dir.glob("agents/*/*/workspace.db"))) == len(ids)


def test_folders_read_ahead_of_a_large_change_lose_no_memory(repo, ids, monkeypatch):
    monkeypatch.setattr("remora.reconcile.reconciler._WORTH_A_PROCESS", 1)
    early, late, *rest = (get_agent_dir(repo.project.state_dir, each) / "state.jsonl" for each in ids.values())
    unhindered = provision.provision

    def remember(path):
        state = AgentState.load(path)
        state.chat_history.append({"role": "user", "content": "Mind this."})
        state.save(path)

    def interrupted(db, state_dir, behind, progress, ready):
        assert ready.keys() == set(ids.values()) - {early.parent.name}
        remember(late)
        return unhindered(db, state_dir, behind, progress, ready)

    remember(early)
    monkeypatch.setattr(provision, "provision", interrupted)
    (repo.root / "a.py").rename(repo.root / "b.py")
    assert repo.apply().failed == 0
    states = [AgentState.load(path) for path in (early, late, *rest)]
    assert [len(state.chat_history) for state in states] == [1, 1] + [0] * len(rest)
    assert {state.file_path for state in states} == {"b.py"}
