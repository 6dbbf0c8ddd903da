import os

import pytest

from remora.base.errors import RemoraError
from remora.project import git


def test_no_repository(tmp_path):
    assert git.git_dir(tmp_path) is git.common_dir(tmp_path) is git.head(tmp_path) is None


def test_no_commit_yet(repo):
    assert git.git_dir(repo.root) == git.common_dir(repo.root) == repo.root / ".git"
    assert git.head(repo.root) is None


@pytest.mark.parametrize("command", ["status", "pack-refs --all", "checkout --detach", "checkout -b fix/é"])
def test_head_is_read_without_a_process(repo, monkeypatch, command):
    repo.commit()
    repo.git("branch", "a/main")
    repo.commit()
    repo.git(*command.split())
    expected = repo.git("rev-parse", "HEAD").strip()
    folder = repo.write("sub/a.py", "").parent
    monkeypatch.setenv("PATH", "")
    assert git.head(repo.root) == git.head(folder) == expected


def test_git_is_asked_when_the_files_are_not_plain(repo):
    repo.commit()
    repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    repo.git("symbolic-ref", "HEAD", "refs/heads/alias")
    assert git.head(repo.root) == repo.git("rev-parse", "main").strip()


def test_a_worktree_has_its_own_head_and_shares_the_common_folder(repo, tmp_path):
    repo.commit()
    first = git.head(repo.root)
    repo.git("worktree", "add", str(tmp_path / "side"))
    repo.commit()
    assert git.head(tmp_path / "side") == first != git.head(repo.root)
    assert git.git_dir(tmp_path / "side") == repo.root / ".git/worktrees/side"
    assert git.common_dir(tmp_path / "side") == repo.root / ".git"


def test_run_leaves_the_index_alone(repo):
    path = repo.write("a.py", "x = 1")
    repo.commit()
    os.utime(path, (1, 1))
    before = (repo.root / ".git/index").read_bytes()
    assert git.run(repo.root, "status", "--porcelain") == b""
    assert (repo.root / ".git/index").read_bytes() == before


def test_run_ignores_the_repository_of_a_calling_hook(repo, tmp_path, monkeypatch):
    repo.write("a.py", "")
    repo.commit()
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    assert git.run(repo.root, "ls-files") == b"a.py\n"


def test_failures_are_explained(repo, monkeypatch):
    with pytest.raises(RemoraError, match=r"git show nothing.*unknown revision"):
        git.run(repo.root, "show", "nothing")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RemoraError, match="git is on PATH"):
        git.run(repo.root, "status")
