import subprocess

import pytest

from support import wait_for

BODY = "def f():\n    return 1\n\n\n\n\n\n\ndef g():\n    return 2\n"


def next_tick(repo):
    """A person takes longer than one tick of the file system's clock between two steps."""
    probe = repo.root / ".git/tick"
    probe.write_text("")
    before = probe.stat().st_mtime_ns
    wait_for(lambda: probe.write_text("x") and probe.stat().st_mtime_ns > before)


def run(repo, commands):
    for command in commands.split("; "):
        next_tick(repo)
        subprocess.run(command, shell=True, cwd=repo.root, capture_output=True, check=True)


@pytest.fixture
def branched(repo):
    """`side` edits `f`, `less` deletes a file, and `main` has gone on to edit `g`."""
    repo.write("a.py", BODY)
    repo.write("b.py", "def h(): ...\n")
    repo.commit()
    repo.git("checkout", "-qb", "side")
    repo.write("a.py", BODY.replace("1", "10"))
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write("a.py", BODY.replace("2", "20"))
    repo.commit()
    repo.git("checkout", "-qb", "less")
    repo.git("rm", "b.py")
    repo.commit()
    repo.git("checkout", "-q", "main")
    return repo


def causes(repo, before, commands):
    run(repo, before)
    repo.apply()
    run(repo, commands)
    return {event["cause"] for event in repo.apply().events}


EDIT = "echo 'def new(): ...' >> a.py"


@pytest.mark.parametrize(
    ("before", "commands"),
    [
        (":", f"{EDIT}; git status"),
        (":", f"{EDIT} && git add -A"),
        (":", f"{EDIT}; git commit -am x"),
        (":", f"{EDIT}; git commit --amend -am x; git status"),
        (":", f"{EDIT}; git checkout -b new"),
        ("git gc -q", f"{EDIT}; git status"),
        (f"{EDIT}; git add -A", "git show HEAD:a.py > a.py; git add -A"),
        (":", "rm b.py; git add -A"),
        (":", "rm b.py; git commit -am x"),
        (":", "cp b.py c.py; git update-index --force-write-index"),
        (":", "mv b.py c.py; git add -A"),
    ],
)
def test_a_save_stays_a_save_when_git_looks_at_it(branched, before, commands):
    assert causes(branched, before, commands) == {"save"}


@pytest.mark.parametrize(
    ("before", "commands"),
    [
        (":", "git checkout side; git status"),
        (":", "git checkout less"),
        (":", "git checkout side; echo >> b.py; git commit -am x"),
        (":", "git checkout side -- a.py"),
        ("git gc -q", "git restore --source side --staged --worktree a.py"),
        (EDIT, "git restore a.py; git status"),
        (f"git config core.autocrlf true; {EDIT}", "git restore a.py"),
        (EDIT, "git reset --hard"),
        (":", "git reset --hard HEAD~"),
        (EDIT, "git stash"),
        (f"{EDIT}; git stash", "git stash pop"),
        (f"{EDIT}; git stash; git checkout side", "! git stash pop"),
        (":", "git merge side"),
        (":", "git merge --no-commit side"),
        (":", "git cherry-pick side"),
        (":", "git rebase side"),
        (":", "git rebase less"),
        (":", "git rebase --apply side"),
        (":", "git pull --no-rebase . side"),
        ("git checkout side; git config core.logAllRefUpdates false; rm -r .git/logs", "git checkout main"),
    ],
)
def test_what_git_writes_is_caused_by_git(branched, before, commands):
    assert causes(branched, before, commands) == {"git"}
