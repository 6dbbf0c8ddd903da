import pytest

from remora.assistants import connections
from remora.base.errors import RemoraError
from remora.project import git
from remora.project.worktree import list_files


@pytest.fixture(params=["dubious ownership", "index", "bad config", "git is on PATH"])
def fail(request, repo, monkeypatch):
    """A function that makes git fail, and returns words of the reason."""

    def start():
        if request.param == "dubious ownership":
            monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        elif request.param == "index":
            repo.write(".git/index", b"garbage")
        elif request.param == "bad config":
            repo.write(".git/config", (repo.root / ".git/config").read_text() + "[unclosed\n")
        else:
            monkeypatch.setenv("PATH", "")
        return request.param

    return start


def test_connect_does_not_take_a_tracked_file_for_an_untracked_one(repo, fail):
    connections.carry_out(connections.connecting(repo.root, ["claude"], share=True))
    repo.commit()
    reason = fail()
    with pytest.raises(RemoraError, match=reason):
        connections.connecting(repo.root, ["claude"])
    if reason != "index":  # HEAD has the entry, so the index is not needed.
        with pytest.raises(RemoraError, match=reason):
            connections.disconnecting(repo.root)


def test_a_state_folder_that_may_be_tracked_is_refused(repo, fail):
    repo.write(".remora/swarm_state.db", "")
    repo.commit()
    with pytest.raises(RemoraError, match=fail()):
        repo.apply()


def test_a_file_that_may_be_outside_a_sparse_checkout_keeps_its_agents(repo, fail, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", str(repo.root.parent / "state"))
    repo.write("lib/a.py", "def f(): ...")
    repo.commit()
    repo.apply()
    repo.git("sparse-checkout", "set", "app")
    with pytest.raises(RemoraError, match=f"lib/a.py.*{fail()}"):
        repo.apply()
    assert "lib/a.py::f" in repo.ids()


def test_an_ignored_file_that_may_be_tracked_is_named(repo, fail):
    repo.write("build/a.py", "")
    repo.commit()
    repo.write(".gitignore", "build")
    project, reason = repo.project, fail()
    assert not list_files(project).files
    if reason != "index":  # Then the state folder is refused first.
        assert reason in repo.apply().skipped["build"]


def test_a_pass_needs_no_git_where_its_answer_changes_nothing(repo, monkeypatch):
    repo.write("a.py", "def f(): ...")
    repo.write(".gitignore", "venv")
    repo.write("venv/b.py", "")
    repo.git("config", "core.ignoreCase", "true")
    repo.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert repo.apply().skipped == repo.apply().skipped == {}
    assert set(repo.ids()) == {"a.py", "a.py::f"}


@pytest.mark.parametrize("setting", ["ignoreCase true", "excludesFile elsewhere"])
def test_ignore_rules_that_git_cannot_give(repo, monkeypatch, setting):
    repo.write(".gitignore", "A.py")
    repo.write("a.py", "")
    repo.git("config", *f"core.{setting}".split())
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(RemoraError, match=r"dubious ownership.*safe\.directory"):
        list_files(repo.project)


def test_a_damaged_branch_is_not_taken_for_one_without_commits(repo):
    repo.commit()
    repo.write(".git/HEAD", "damaged")
    with pytest.raises(RemoraError, match="not a git repository"):
        git.head(repo.root)
