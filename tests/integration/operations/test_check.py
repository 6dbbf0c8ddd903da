"""`check`, `dismiss`, `links` and `impact`."""

import os
import subprocess
from pathlib import Path

import pytest

from daemons import serving
from support import REMORA, Repo

PRICES = "def total(items, tax):\n    return sum(item.price for item in items) * (1 + tax)\n"
NO_TAX = "def total(items):\n    return sum(item.price for item in items)\n"
SHOP = "from prices import total\n\n\ndef checkout(cart):\n    return total(cart.items, tax=0.2)\n"
TESTS = "from shop import checkout\n\n\nclass TestShop:\n    def test_it(self):\n        assert checkout(None)\n"


@pytest.fixture
def shop(repo):
    for path, text in {"prices.py": PRICES, "shop.py": SHOP, "tests/test_shop.py": TESTS}.items():
        repo.write(path, text)
    repo.commit()
    return repo


def kinds(repo, *args, status):
    return [(finding["kind"], finding["fqn"]) for finding in repo.json("check", *args, status=status)]


def clone(repo, tmp_path):
    repo.git("clone", "-q", "--no-single-branch", ".", str(tmp_path / "clone"))
    return Repo(tmp_path / "clone")


def test_a_broken_call_is_found_in_every_format_and_clears(shop):
    assert kinds(shop, status=0) == []
    shop.write("prices.py", NO_TAX)
    assert shop.run("check", status=1).stdout.startswith(
        "shop.py:5: checkout passes `tax`, which total no longer takes"
    )
    assert shop.run("check", "--format", "github", status=1).stdout.startswith("::error file=shop.py,line=5,")
    shop.write("shop.py", SHOP.replace(", tax=0.2", ""))
    assert kinds(shop, status=0) == []


def test_uncommitted_work_is_checked_before_any_apply_but_old_faults_are_not(shop):
    shop.write("old.py", "def f(): return 1\ndef g(): return f(2)\n")
    shop.commit()
    shop.write("prices.py", NO_TAX)
    for _ in range(2):
        assert kinds(shop, status=1) == [("broken-call", "shop.py::checkout")]


def test_a_stale_note_only_warns(shop):
    shop.run("note", "add", "total", "50%,\nsays finance")
    shop.write("prices.py", PRICES.replace("1 +", "2 +"))
    assert kinds(shop, status=0) == kinds(shop, "--strict", status=1) == [("stale-note", "prices.py::total")]
    (line,) = shop.run("check", "--format", "github").stdout.splitlines()
    assert line.startswith("::warning file=prices.py,line=1,") and "50%25, says" in line


def test_a_dismissal_lasts_until_that_code_changes(shop):
    shop.run("guard", "total", "audited")
    shop.write("prices.py", NO_TAX)
    guard, call = shop.json("check", status=1)
    assert (guard["kind"], call["kind"]) == ("guard", "broken-call")
    shop.run("dismiss", guard["finding_id"])
    shop.run("dismiss", "checkout")
    shop.write("shop.py", "# moved down\n" + SHOP)
    assert kinds(shop, status=0) == []
    shop.write("shop.py", SHOP.replace("0.2", "0.3"))
    assert kinds(shop, status=1) == [("broken-call", "shop.py::checkout")]
    assert "no finding" in shop.run("dismiss", "test_it", status=1).stderr


def test_base_reports_only_what_the_branch_introduced_on_a_fresh_clone(shop, tmp_path):
    shop.write("old.py", "def f(): return 1\ndef g(): return f(2)\n")
    shop.run("guard", "g", "already broken on main", "--share")
    shop.run("guard", "total", "audited", "--share")
    shop.write("old.py", "def f(): return 1\ndef g(): return f(3)\n")
    shop.commit()
    shop.git("checkout", "-q", "-b", "feature")
    shop.write("prices.py", NO_TAX)
    shop.git("mv", "old.py", "legacy.py")
    shop.commit()
    fresh = clone(shop, tmp_path)
    expected = [("guard", "prices.py::total"), ("broken-call", "shop.py::checkout")]
    assert kinds(fresh, "--base", "origin/main", status=1) == expected
    assert kinds(fresh, "--base", "HEAD", status=0) == []
    assert fresh.ids("orphaned") == {} and fresh.git("status", "--porcelain") == ""
    fresh.run("note", "confirm", "total")
    assert kinds(fresh, "--base", "origin/main", status=1) == expected[1:]


def test_base_sees_a_removed_module_and_its_guard(shop, tmp_path):
    shop.run("guard", "total", "audited", "--share")
    shop.commit()
    shop.git("rm", "-q", "prices.py")
    shop.commit()
    assert {kind for kind, _ in kinds(clone(shop, tmp_path), "--base", "HEAD~", status=1)} == {"guard", "broken-call"}


def test_a_base_that_cannot_be_used_is_named(shop, tmp_path):
    assert "no commit 'nowhere'" in shop.run("check", "--base", "nowhere", status=1).stderr
    assert "no commit" in shop.run("check", "--base=--output=x", status=1).stderr
    assert "not in a git repository" in Repo(tmp_path / "plain").run("check", "--base", "main", status=1).stderr


def test_the_pre_commit_entry_stops_a_breaking_commit_and_lets_the_first_pass(repo):
    definition = (Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text()
    arguments = definition.partition("entry: remora ")[2].partition("\n")[0]
    hook = repo.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {subprocess.list2cmdline(REMORA)} {arguments}\n")
    os.chmod(hook, 0o755)
    repo.write("prices.py", PRICES)
    repo.write("shop.py", SHOP)
    repo.commit()
    repo.write("prices.py", NO_TAX)
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        repo.commit()
    assert "no longer takes" in refusal.value.stderr


def test_links_and_impact(shop):
    links = shop.json("links", "total")
    assert (links["callers"], links["tests"]) == (["shop.py::checkout"], ["tests/test_shop.py::TestShop.test_it"])
    assert shop.run("impact", "total", "--tests").stdout == "tests/test_shop.py::TestShop::test_it\n"
    assert shop.json("impact")["changed"] == []
    shop.write("prices.py", "")
    impact = shop.json("impact", "--base", "main")
    assert "prices.py::total" in impact["changed"]
    assert "shop.py::checkout" in [each["fqn"] for each in impact["reached"]]
    assert impact["tests"] == links["tests"]


def test_the_daemon_tells_of_a_finding_once_and_of_its_end(shop):
    with serving(shop) as daemon:
        shop.write("prices.py", NO_TAX)
        daemon.wait_for(lambda: daemon.said("no longer takes"))
        shop.write("shop.py", "# moved down\n" + SHOP)
        daemon.changes(2)
        assert len(daemon.said("no longer takes")) == 1
        shop.write("prices.py", PRICES)
        daemon.wait_for(lambda: daemon.said("Cleared: shop.py::checkout"))


def test_what_only_the_pre_commit_form_shows_can_be_dismissed(repo):
    repo.write("a.py", "def f(): pass\n")
    repo.write("b.py", "import a\n")
    repo.commit()
    (repo.root / "a.py").unlink()
    (finding,) = repo.json("check", "--base", "HEAD", status=1)
    repo.run("dismiss", finding["finding_id"])
    assert repo.json("check", "--base", "HEAD") == []


def test_it_says_which_file_it_could_not_check(repo):
    repo.write("a.py", "def f(): pass\n")
    repo.write("template.py", "def {{ name }}(:\n")
    repo.run("guard", "f", "audited")
    repo.write("a.py", "def f(): return (\n")
    done = repo.run("check", status=1)
    assert "a.py does not parse" in done.stdout and "template.py" not in done.stdout
    assert "Skipped 2 paths: a.py (line 1" in done.stderr
