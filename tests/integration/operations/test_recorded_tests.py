"""What the record of test runs gives to links, impact, review, roles and trials."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from proposing import propose
from remora.cli import review_views
from remora.operations import browsing, links, proposals, review, roles, testing
from remora.operations.context import context
from remora.operations.role_runs import run_role
from remora.registry.tables import recorded

SHOP = """
RATE = 1


def price():
    return 2


def fee():
    return 3


def spare():
    return 4


def serve(name):
    return globals()[name]()
"""
TESTS = """
import shop


def test_price():
    assert shop.serve("price") == 2


def test_fee():
    assert shop.fee() == 3
"""
PRICE, FEE = "test_shop.py::test_price", "test_shop.py::test_fee"


@pytest.fixture
def shop(repo, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    repo.write("shop.py", SHOP)
    repo.write("test_shop.py", TESTS)
    roles.add_role(repo.project, "tests")
    roles.grant_trust(repo.project, lambda overview: None)
    repo.commit()
    return repo


def record(repo):
    assert testing.run(repo.project, announce=lambda reason: None)["outcome"] == "passed"


def rows(repo):
    with repo.registry() as db:
        return recorded.rows(db)


def function(name, body):
    return f"def {name}():\n    {body}\n"


def test_links_impact_and_review(shop):
    before = links.links(shop.project, "price", with_caveat=True)
    assert (before["seen_callers"], before["tests"], "fixtures" in before["not_followed"][-1]) == ([], [], True)
    record(shop)
    found = context(shop.project, "price")["links"]
    assert (found["callers"], found["seen_callers"], found["tests"]) == ([], ["shop.py::serve"], [PRICE])
    story = browsing.linked(shop.project, shop.ids()["shop.py::price"])
    assert [each["fqn"] for each in story["seen_callers"] + story["tests"]] == ["shop.py::serve", PRICE]
    shown = shop.run("links", "price").stdout
    assert "Seen callers (1)\n  shop.py::serve" in shown and "fixtures" not in shown

    shop.write("shop.py", SHOP.replace("return 2", "return 1 + 1").replace("return 4", "return 5"))
    shop.write("other.py", "def use(thing):\n    return thing.price()\n")
    shop.git("add", "other.py")
    reviewed = review.review(shop.project, "HEAD")
    assert (reviewed["tests"], reviewed["complete"]) == ([PRICE], True)
    assert reviewed["untested"] == ["other.py::use", "shop.py::spare"]
    assert not re.search("fixtures|their tests", " ".join(reviewed["not_followed"]))
    markdown = "\n".join(review_views.markdown(reviewed))
    assert "### Not run by any test (2)" in markdown and "complete record" in markdown
    shown = shop.run("impact").stdout
    assert "Not run by any test (2)\n  other.py::use\n  shop.py::spare" in shown and "complete record" in shown
    assert shop.run("impact", "--tests").stdout == f"{PRICE}\n"

    shop.write("test_new.py", "import shop\n\n\ndef test_new():\n    shop.price()\n")
    found = links.links(shop.project, "shop.py::price", with_caveat=True)
    assert (found["tests"], "fixtures" in found["not_followed"][-1]) == (["test_new.py::test_new", PRICE], True)


def test_the_tests_role(shop):
    assert roles.try_role(shop.project, "tests", "fee")["reply"].startswith("The list of tests is partial.")
    assert "not tested" in roles.try_role(shop.project, "tests", "price")["skipped"]
    record(shop)
    stored = rows(shop)
    shop.write("shop.py", SHOP.replace("return 2", "return 0").replace("return 4", "return 5"))
    run = run_role(shop.project, "tests", "HEAD")
    assert [(each["fqn"], PRICE in each["message"]) for each in run["findings"]] == [("shop.py::price", True)]
    assert run["not_followed"] == ["Some changed code is not tested: shop.py::spare."]
    assert rows(shop) == stored


def test_a_handler_sees_the_record(shop):
    shop.write(
        "swarm/tell.py", "def handle(agent, events):\n    print(*agent.links.seen_callers, *agent.links.tests)\n"
    )
    shop.write("swarm/roles/tell.toml", 'python = "swarm/tell.py:handle"\nwhen = "tests"')
    roles.grant_trust(shop.project, lambda overview: None)
    record(shop)
    assert roles.try_role(shop.project, "tell", "price")["reply"] == f"shop.py::serve {PRICE}"


def test_skipped_tests_are_no_pass(shop):
    shop.write("test_shop.py", f"import pytest\npytestmark = pytest.mark.skip\n{TESTS}")
    assert roles.try_role(shop.project, "tests", "fee")["reply"].startswith("This code is not tested")
    tried = proposals.test(shop.project, propose(shop, "shop.py::fee", function("fee", "return 0")))
    assert (tried["outcome"], tried["passed"], tried["exit_status"]) == ("not tested", False, 0)


def test_a_trial_runs_what_the_record_chooses(shop):
    def tried(name, source, **options):
        return proposals.test(shop.project, propose(shop, name, source, **options))

    record(shop)
    stored = rows(shop)
    broken = tried("shop.py::price", function("price", "return 0"))
    assert (broken["outcome"], "1 failed, 1 deselected" in broken["output"]) == ("failed", True)
    unchosen = propose(shop, "shop.py::spare", function("spare", "return 0"), task_id="t")
    shown = shop.run("proposal", "test", unchosen, status=1).stdout
    assert "not tested. No test ran shop.py::spare." in shown and "pass" not in shown
    both = tried("shop.py::price", function("price", "return 1 + 1"), task_id="t")
    assert (both["passed"], both["untested"], "1 passed" in both["output"]) == (True, ["shop.py::spare"], True)
    whole = tried("shop.py", SHOP.lstrip().replace("RATE = 1", "RATE = 2"))
    assert (whole["reason"].startswith("Running all tests"), "2 passed" in whole["output"]) == (True, True)
    # A test that is due for another reason says nothing of the proposal.
    shop.write("test_new.py", "def test_new():\n    pass\n")
    beside = tried("shop.py::spare", function("spare", "return 1"))
    assert (beside["outcome"], "1 passed" in beside["output"]) == ("not tested", True)
    assert rows(shop) == stored


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_the_manuals_line_takes_spaces_and_no_ids(shop):
    manual = (Path(__file__).parents[3] / "docs/reference/tests.md").read_text()
    (line,) = re.findall(r"(?m)^remora impact .*xargs.*", manual)

    def run():
        return subprocess.run(["sh", "-c", line], cwd=shop.root, capture_output=True, text=True, check=True).stdout

    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert run() == ""
    shop.write("my tests/test_it's.py", "def test_one():\n    pass\n")
    assert "1 passed" in run()
