import os
import subprocess
import time

import pytest

from remora.daemon.git_activity import GitActivity


def test_a_lock_counts_until_it_is_old_and_again_when_it_changes(repo):
    activity = GitActivity(repo.root)
    assert not activity.at_work()
    lock = repo.write(".git/index.lock", "")
    assert activity.at_work()
    os.utime(lock, (time.time() - 11,) * 2)
    assert not activity.at_work()
    lock.write_text("more")
    assert activity.at_work()


def test_a_linked_worktree_minds_only_its_own_lock(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    activity = GitActivity(tmp_path / "linked")
    repo.write(".git/index.lock", "")
    assert not activity.at_work()
    repo.write(".git/worktrees/linked/index.lock", "")
    assert activity.at_work()


@pytest.mark.parametrize("command", [["rebase"], ["rebase", "--apply"], ["merge"], ["cherry-pick"]], ids=" ".join)
def test_git_stopped_at_a_conflict_is_not_at_work(repo, command):
    repo.write("a.py", "x = 0\n")
    repo.commit()
    repo.git("branch", "other")
    for branch in ("other", "main"):
        repo.git("switch", "-q", branch)
        repo.write("a.py", f"x = {branch!r}\n")
        repo.commit(branch)
    with pytest.raises(subprocess.CalledProcessError):
        repo.git(*command, "other")
    assert not GitActivity(repo.root).at_work()
