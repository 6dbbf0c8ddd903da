"""`history`, `rebind` and `gc`."""

import pytest

from remora.core import AgentState, get_agent_dir, get_agent_state_path

TOTAL = "def total(items):\n    return sum(item.price * item.count for item in items if item.is_billable)\n"
RENAMED = TOTAL.replace("total", "amount")
UNRELATED = "def amount(order, rates):\n    with open(order) as file:\n        print(rates.lookup(file.read()))\n"


def save(repo, text):
    repo.write("a.py", text)
    repo.apply()
    return repo.ids()


def tags(repo, ref):
    return sorted(tag for each in repo.json("show", ref)["subscriptions"] for tag in each["pattern"]["tags"] or ())


@pytest.fixture
def elder(repo):
    agent_id = save(repo, TOTAL)["a.py::total"]
    repo.run("subscribe", "add", "total", "--tag", "elder")
    repo.commit()
    repo.git("checkout", "-q", "-b", "other")
    return agent_id


def round_trip(repo):
    """The ids on `main` and then on `other`, after a few switches."""
    repo.commit()
    seen = []
    for branch in ("main", "other") * 2:
        repo.git("checkout", "-q", branch)
        repo.apply()
        seen.append(repo.ids())
    assert seen[:2] == seen[2:]
    return seen[:2]


def test_history_is_the_agents_life(repo, elder):
    for text in (RENAMED, "# top\n" + RENAMED, RENAMED.replace("price", "cost"), "", RENAMED):
        save(repo, text)
    life = repo.json("history", elder)
    assert [entry["kinds"][0] for entry in life] == ["created", "renamed", "edited", "removed", "restored"]
    assert (life[0]["fqn"], life[1]["old_fqn"], life[1]["confidence"]) == ("a.py::total", "a.py::total", 0.9)
    assert "renamed a.py::total -> a.py::amount" in repo.run("history", "amount").stdout


def test_many_edits_do_not_push_a_rename_out_of_the_history(repo, elder):
    for number in range(60):
        save(repo, RENAMED + f"    print({number})\n" * bool(number))
    kinds = [entry["kinds"] for entry in repo.json("history", elder)]
    assert (kinds[1], len(kinds)) == (["renamed"], 52)


def test_rebind_mends_a_miss_for_good_and_can_be_undone(repo, elder):
    younger = save(repo, UNRELATED)["a.py::amount"]
    repo.run("subscribe", "add", "amount", "--tag", "younger")
    assert younger != elder
    repo.run("rebind", "a.py::total", "amount")
    assert repo.json("show", younger)["agent_id"] == elder
    assert (tags(repo, "amount"), repo.ids("orphaned")) == (["elder", "younger"], {})
    assert AgentState.load(get_agent_state_path(repo.project.state_dir, elder)).range == (1, 3)
    main, other = round_trip(repo)
    assert main["a.py::total"] == other["a.py::amount"] == elder

    with repo.registry() as db:
        db.execute("UPDATE aliases SET merged_at = merged_at - 3600")
    repo.run("rebind", "--split", "amount")
    assert (repo.ids()["a.py::amount"], repo.ids("orphaned")) == (younger, {"a.py::total": elder})
    assert tags(repo, "amount") == ["younger"]


def test_an_alias_survives_a_rebuild_of_the_registry(repo, elder):
    younger = save(repo, UNRELATED)["a.py::amount"]
    repo.run("rebind", elder, younger)
    repo.project.registry_path.unlink()
    assert repo.json("show", younger)["agent_id"] == elder
    assert repo.ids("orphaned") == {}


@pytest.mark.parametrize("refs", [["amount"], ["a.py::total", "a.py::amount"]])
def test_split_undoes_a_wrong_link_for_good(repo, elder, refs):
    assert save(repo, RENAMED)["a.py::amount"] == elder
    repo.run("rebind", "--split", *refs)
    younger = repo.ids()["a.py::amount"]
    assert younger != elder
    assert (tags(repo, "amount"), repo.ids("orphaned")) == ([], {"a.py::total": elder})
    main, other = round_trip(repo)
    assert (main["a.py::total"], other["a.py::amount"]) == (elder, younger)


def test_a_class_is_rebound_and_split_with_its_methods(repo):
    before = save(repo, "class A:\n    x = 1\n    def run(self): return self.left + self.right\n")
    after = save(repo, "class B(Base, metaclass=M):\n    def run(self, job, *, retries): yield from poll(job)\n")
    repo.run("rebind", "a.py::A", "B")
    assert [repo.ids()[fqn] for fqn in ("a.py::B", "a.py::B.run")] == [before["a.py::A"], before["a.py::A.run"]]
    repo.run("rebind", "--split", "B")
    assert repo.ids() == after
    assert repo.json("show", "B.run")["parent_id"] == after["a.py::B"]


def test_two_active_agents_change_places(repo):
    before = save(repo, TOTAL + UNRELATED)
    repo.run("rebind", "total", "amount")
    after = save(repo, "# top\n" + TOTAL + UNRELATED)
    assert (after["a.py::total"], after["a.py::amount"]) == (before["a.py::amount"], before["a.py::total"])


def test_a_correction_that_makes_no_sense_is_refused(repo, elder):
    before = repo.ids()
    assert "same agent" in repo.run("rebind", "total", elder, status=1).stderr
    assert "only be bound to a file" in repo.run("rebind", "a.py", "total", status=1).stderr
    assert "never renamed" in repo.run("rebind", "--split", "total", status=1).stderr
    repo.run("rebind", "total", status=2)
    assert repo.ids() == before


def test_gc_spares_the_young_and_those_with_memory(repo, elder):
    blank = save(repo, TOTAL + UNRELATED)["a.py::amount"]
    save(repo, "")
    assert repo.json("gc")["removed"] == []
    planned = repo.json("gc", "--older-than", "0", "--dry-run")
    assert [[each["agent_id"] for each in planned[key]] for key in ("removed", "kept")] == [[blank], [elder]]
    assert len(repo.ids("orphaned")) == 2
    repo.run("gc", "--older-than", "0")
    assert not get_agent_dir(repo.project.state_dir, blank).exists()
    assert "1 custom subscription" in repo.run("gc", "--older-than", "0", "--force", status=1).stderr
    assert repo.ids("orphaned") == {"a.py::total": elder}
    repo.run("gc", "--older-than", "0", "--force", "--yes")
    assert repo.ids("orphaned") == {}
