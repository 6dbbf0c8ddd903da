"""`roles run`: one role over a branch's changes, in a fresh clone."""

import pytest

from remora.operations import roles
from remora.operations.role_runs import run_role
from support import Repo

HANDLER = """
def handle(agent, events):
    for event in events:
        agent.finding(f"{type(event).__name__} {' '.join(event.kinds)} {event.old_fqn} {agent.old_source}")
"""
TOTAL = "def total(items):\n    return sum(item.price * item.count for item in items)\n"


@pytest.fixture
def clone(repo):
    repo.write("shop.py", f"{TOTAL}\n\ndef same():\n    pass\n")
    repo.write("bill.py", "from shop import total\n\n\ndef bill():\n    return total([])\n")
    repo.write("swarm/agents/tell.py", HANDLER)
    role = 'agents = ["*.py::*"]\npython = "swarm/agents/tell.py:handle"\n'
    repo.write("swarm/roles/own.toml", f'{role}on = ["edited", "created"]')
    repo.write("swarm/roles/broken.toml", f'{role}on = ["dependency_changed"]\nwhen = "broken-call"')
    repo.write("swarm/roles/absent.toml", 'run = ["no-such-program"]')
    repo.commit()
    repo.git("checkout", "-q", "-b", "work")
    repo.write("shop.py", f"def same():\n    pass\n\n\n{TOTAL.replace('(items)', '(items, rate)')}")
    repo.write("new.py", "def fee():\n    return 3\n")
    repo.commit()
    repo.git("clone", "-q", ".", "../clone")
    clone = Repo(repo.root.parent / "clone")
    roles.grant_trust(clone.project, lambda overview: None)
    return clone


def told(run):
    return [(each["fqn"], each["message"]) for each in run["findings"]]


def test_a_handler_sees_the_source_at_the_base(clone):
    assert told(clone.json("roles", "run", "own", "--base", "origin/main", status=1)) == [
        ("new.py::fee", "Changed created None None"),
        ("shop.py::total", f"Changed edited None {TOTAL}"),
    ]
    shown = clone.run("roles", "run", "own", "--base", "origin/main", "--format", "github", status=1).stdout
    assert "::error file=shop.py,line=5," in shown
    assert "ran for 0 agents" in clone.run("roles", "run", "own", "--base", "HEAD").stderr
    assert clone.git("status", "--porcelain") == ""


def test_a_dependent_hears_of_the_call_that_the_branch_broke(clone):
    assert told(run_role(clone.project, "broken", "origin/main")) == [
        ("bill.py::bill", "DependencyChanged signature None None")
    ]


def test_a_turn_that_fails_is_no_pass(clone):
    assert "no-such-program" in clone.run("roles", "run", "absent", "--base", "origin/main", status=1).stderr
    roles.revoke_trust(clone.project)
    assert "remora trust" in clone.run("roles", "run", "own", "--base", "origin/main", status=None).stderr
