"""Merges, rewritten histories, and clones that lack part of theirs."""

import subprocess

import pytest

from histories import SHIP, TOTAL, commit, told
from remora.operations.why import why
from support import Repo

LOWER, ROUND = ("1000", "500"), (", 2)", ", 3)")


@pytest.fixture
def forked(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    repo.git("branch", "side")
    return repo


def on_side(repo, message, files):
    repo.git("checkout", "-q", "side")
    commit(repo, message, files)
    repo.git("checkout", "-q", "main")


def merge(repo, files=None):
    subprocess.run(["git", "merge", "--no-ff", "--no-commit", "side"], cwd=repo.root, capture_output=True)
    commit(repo, "Merge", files or {})


def test_a_merge_that_only_combines_gets_no_credit(forked):
    on_side(forked, "Side", {"a.py": TOTAL.replace(*LOWER) + SHIP})
    commit(forked, "Main", {"a.py": TOTAL.replace(*ROUND) + SHIP})
    merge(forked)
    assert sorted(told(forked, "total")) == ["Add: created", "Main: edited", "Side: edited"]
    assert told(forked, "ship") == ["Add: created"]


def test_a_merge_is_credited_with_what_it_wrote(forked):
    on_side(forked, "Side", {"a.py": TOTAL.replace(*LOWER) + SHIP})
    commit(forked, "Main", {"a.py": TOTAL.replace("1000", "900") + SHIP})
    merge(forked, {"a.py": TOTAL.replace("1000", "700") + SHIP.replace("morning", "noon") + "def extra(): ...\n"})
    assert sorted(told(forked, "total")) == ["Add: created", "Main: edited", "Merge: edited", "Side: edited"]
    assert told(forked, "ship") == ["Merge: edited", "Add: created"]
    assert told(forked, "extra") == ["Merge: created"]


def test_an_edit_on_one_side_and_a_move_on_the_other(forked):
    on_side(forked, "Side", {"a.py": TOTAL.replace(*LOWER) + SHIP})
    commit(forked, "Move", {"a.py": None, "lib/b.py": TOTAL + SHIP})
    merge(forked)
    assert sorted(told(forked, "total")) == ["Add: created", "Move: moved", "Side: edited"]


def test_an_edit_that_a_merge_threw_away_is_not_told_but_a_duplicate_is(forked):
    on_side(forked, "Side", {"a.py": TOTAL.replace(*LOWER) + SHIP.replace("morning", "noon")})
    commit(forked, "Main", {"a.py": TOTAL.replace(*LOWER) + SHIP})
    forked.git("merge", "-q", "--no-edit", "-s", "ours", "side")
    assert sorted(told(forked, "total")) == ["Add: created", "Main: edited", "Side: edited"]
    assert told(forked, "ship") == ["Add: created"]


def test_what_is_kept_of_one_branch_never_shows_on_another(forked):
    forked.git("checkout", "-q", "side")
    commit(forked, "One", {"a.py": TOTAL.replace(*LOWER) + SHIP})
    commit(forked, "Two", {"a.py": TOTAL.replace(*LOWER).replace(*ROUND) + SHIP})
    assert told(forked, "total") == ["Two: edited", "One: edited", "Add: created"]
    forked.git("checkout", "-q", "main")
    assert told(forked, "total") == ["Add: created"]
    commit(forked, "Other", {"b.py": "X = 1\n"})
    forked.git("rebase", "-q", "main", "side")
    assert [each["commit"] for each in why(forked.project, "total")["commits"][:2]] == forked.git(
        "rev-list", "-2", "HEAD"
    ).split()
    forked.git("checkout", "-q", "main")
    forked.git("merge", "--squash", "side")
    forked.commit("Squash")
    assert told(forked, "total") == ["Squash: edited", "Add: created"]


def test_a_discarded_branch_that_came_back_to_the_same_file_is_not_told(forked):
    for number, text in enumerate([TOTAL.replace(*LOWER), TOTAL, TOTAL.replace(*ROUND)]):
        on_side(forked, f"Side {number}", {"a.py": text + SHIP})
    forked.git("merge", "-q", "--no-edit", "-s", "ours", "side")
    assert told(forked, "total") == ["Add: created"]


def test_a_removal_on_another_branch_restores_nothing(forked):
    extra = SHIP.replace("ship", "post")
    on_side(forked, "Try", {"a.py": TOTAL + SHIP + extra})
    on_side(forked, "Give up", {"a.py": TOTAL + SHIP + "X = 1\n"})
    commit(forked, "Main", {"a.py": extra + TOTAL + SHIP})
    forked.git("merge", "-q", "--no-edit", "side")
    assert told(forked, "post") == ["Main: created"]


def test_code_that_a_merge_removed(forked):
    forked.apply()
    on_side(forked, "Side", {"b.py": "X = 1\n"})
    merge(forked, {"a.py": SHIP})
    assert told(forked, "total") == ["Merge: edited", "Add: created"]


def test_a_graft_counts_only_while_it_is_there(forked):
    graft = commit(forked, "Edit", {"a.py": TOTAL.replace(*LOWER)})
    forked.git("replace", "--graft", graft)
    assert told(forked, "total") == ["Edit: created"]
    forked.git("replace", "-d", graft)
    assert told(forked, "total") == ["Edit: edited", "Add: created"]


def test_an_object_that_is_missing_for_a_while(forked):
    blob = forked.git("rev-parse", "HEAD:a.py").strip()
    commit(forked, "Edit", {"a.py": TOTAL.replace(*LOWER)})
    aside = (place := forked.root / ".git/objects" / blob[:2] / blob[2:]).rename(forked.root / ".git/aside")
    assert "damaged" in why(forked.project, "total")["not_followed"][0]
    aside.rename(place)
    assert told(forked, "total") == ["Edit: edited", "Add: created"]


def cloned(repo, *options):
    for number in range(3):
        commit(repo, f"Edit {number}", {"a.py": TOTAL.replace("1000", str(number))})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.root.as_uri(), "../clone")
    return Repo(repo.root.parent / "clone")


def test_a_shallow_clone_says_where_it_stops_until_it_is_deepened(repo):
    clone = cloned(repo, "--depth=2")
    answer = why(clone.project, "total")
    assert told(clone, "total") == ["Edit 2: edited"] and not answer["complete"]
    assert f"shallow: its history stops at {repo.git('rev-parse', 'HEAD~')[:10]}" in answer["not_followed"][0]
    clone.git("fetch", "-q", "--unshallow")
    assert told(clone, "total") == ["Edit 2: edited", "Edit 1: edited", "Edit 0: created"]


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_says_so_and_fetches_nothing(repo, kind):
    clone = cloned(repo, f"--filter={kind}")
    objects = sorted((clone.root / ".git/objects").rglob("*"))
    answer = clone.json("why", "total", "--diff")
    assert answer["commits"] == [] and "partial" in answer["not_followed"][0]
    assert "This clone lacks" in clone.run("search", "edit").stderr
    assert sorted((clone.root / ".git/objects").rglob("*")) == objects
    clone.git("log", "-p")  # This does fetch.
    assert told(clone, "total") == ["Edit 2: edited", "Edit 1: edited", "Edit 0: created"]


def test_a_repository_that_git_refuses_is_an_error_for_why_alone(forked):
    forked.apply()
    (forked.root / ".git/objects").rename(forked.root / ".git/lost")
    (forked.root / ".git/objects").mkdir()
    assert "failed" in forked.run("why", "total", status=1).stderr
    done = forked.run("search", "total")
    assert "a.py::total" in done.stdout and "Commit messages were not searched" in done.stderr
