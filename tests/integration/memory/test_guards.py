import pytest

from remora.memory import notes as memory
from remora.operations import notes
from remora.operations.check import check

POST = "    def post(self, entry):\n        self.entries.append(entry.signed(self.key))\n"
VOID = "    def void(self, entry):\n        self.entries.remove(self.find(entry.number, strict=True))\n"
LEDGER = f"class Ledger:\n{POST}{VOID}"


@pytest.mark.parametrize(
    ("code", "is_stale"),
    [
        (LEDGER.replace("Ledger", "Book"), False),
        (f"import os\nclass Ledger:  # ours\n\n{VOID}\n{POST}", False),
        (LEDGER + "def ledger():\n    pass\nclass Ledger2:\n    def f(self): pass\n", False),
        (LEDGER.replace("True", "False"), True),
        (LEDGER + "    def wipe(self):\n        pass\n", True),
        (LEDGER.replace(VOID, ""), True),
        (LEDGER.replace("void", "drop"), True),
        ("", True),
    ],
)
def test_a_guard_covers_all_that_is_nested(repo, code, is_stale):
    repo.write("books.py", LEDGER)
    notes.guard(repo.project, "Ledger", "audited")
    repo.write("books.py", code)
    assert [note["stale"] for note in notes.list_notes(repo.project)] == [is_stale]
    (repo.root / "books.py").unlink()
    repo.write("moved.py", LEDGER)
    assert [(note["fqn"], note["stale"]) for note in notes.list_notes(repo.project)] == [("moved.py::Ledger", False)]


def test_guards_reach_down_and_notes_do_not(repo):
    repo.write("books.py", LEDGER + "def other():\n    pass\n")
    assert repo.json("guard", "Ledger", "audited", "--share")["kind"] == "guard"
    notes.add(repo.project, "Ledger", "why")
    ids = repo.ids()
    with repo.registry() as db:
        assert [guard.text for guard in memory.guards_over(db, ids["books.py::Ledger.post"])] == ["audited"]
        assert memory.guards_over(db, ids["books.py::other"]) == []
    repo.commit()
    repo.write("books.py", LEDGER.replace("True", "False"))
    assert [note["kind"] for note in notes.list_notes(repo.project, stale_only=True)] == ["guard"]
    assert repo.git("diff", "swarm") == ""
    notes.confirm(repo.project, "Ledger")
    assert "strict=False" in repo.git("diff", "swarm")
    assert notes.list_notes(repo.project, stale_only=True) == []


@pytest.mark.parametrize("is_pinned_before_the_commit", [False, True])
def test_a_private_guard_on_another_branchs_code_is_no_finding(repo, is_pinned_before_the_commit):
    repo.write("books.py", "def other():\n    pass\n")
    repo.commit()
    repo.git("checkout", "-qb", "feature")
    repo.write("books.py", "def other():\n    pass\n" + LEDGER)
    if not is_pinned_before_the_commit:
        repo.commit()
    notes.guard(repo.project, "Ledger", "audited")
    repo.commit()
    repo.git("checkout", "-q", "-")
    assert check(repo.project) == check(repo.project) == check(repo.project, "HEAD") == []

    repo.git("merge", "-q", "feature")
    repo.git("checkout", "-q", "feature")
    repo.commit("moves on, and keeps the code")
    repo.git("checkout", "-q", "-")
    assert check(repo.project) == []
    repo.write("books.py", "def other():\n    pass\n")
    assert [finding["kind"] for finding in check(repo.project)] == ["guard"]
    repo.commit()
    assert [finding["kind"] for finding in check(repo.project)] == ["guard"]


def test_guarded_code_that_was_never_committed_is_missed_unless_it_is_stashed(repo):
    repo.write("books.py", "")
    repo.commit()
    repo.write("books.py", LEDGER)
    notes.guard(repo.project, "Ledger", "audited")
    repo.write("books.py", "")
    assert [finding["kind"] for finding in check(repo.project)] == ["guard"]
    repo.write("books.py", LEDGER)
    assert check(repo.project) == []
    repo.git("stash", "-q")
    assert check(repo.project) == []
