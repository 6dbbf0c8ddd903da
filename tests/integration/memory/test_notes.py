import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from remora.base.errors import RemoraError
from remora.memory import notes as memory
from remora.operations import identity, notes, state
from remora.reconcile.reconciler import reconcile
from remora.registry import refs
from support import Repo

TOTAL = """\
def total(items, tax):
    subtotal = sum(item.price * item.quantity for item in items if not item.refunded)
    discount = best_coupon(items).percent * subtotal / 100
    return round((subtotal - discount) * (1 + tax), 2)
"""
SHIP = """\
def ship(order, carrier):
    label = carrier.print_label(order.address, weight=order.grams)
    warehouse.reserve(order.lines, until=label.pickup_time)
    return label.tracking_number
"""
EDITED = TOTAL.replace(", 2)", ", 3)")


def named(code, name):
    return f"def {name}({code.partition('(')[2]}"


@pytest.fixture
def shop(repo):
    repo.write("cart.py", TOTAL + SHIP)
    repo.commit()
    return repo


def seen(repo, ref=None):
    found = notes.list_notes(repo.project, ref)
    return [(note["fqn"], "removed" if note["removed"] else "stale" if note["stale"] else "fresh") for note in found]


def shallow_clone(repo):
    repo.commit()
    target = repo.root.with_name("clone")
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), str(target))
    return Repo(target)


def test_the_commands_take_a_note_through_its_life(shop):
    shop.run("note", "add", "total", "-", input="\ufeffRound once.\r\n\x1b[31mAudit!\n")
    (note,) = shop.json("notes")
    assert (note["text"], note["stale"], note["shared"]) == ("Round once.\n\x1b[31mAudit!", False, False)
    assert shop.git("status", "--porcelain") == ""
    assert "Round once. \\x1b[31mAudit!" in shop.run("show", "total").stdout
    shop.write("cart.py", EDITED + SHIP)
    listing = shop.run("notes", "--stale").stdout
    assert "+    return round((subtotal - discount) * (1 + tax), 3)" in listing and "\x1b" not in listing
    assert not shop.json("note", "confirm", note["note_id"][:6])[0]["stale"]
    assert "--yes" in shop.run("note", "rm", note["note_id"], status=1).stderr
    assert Path(note["note_file"]).exists()
    shop.run("note", "rm", note["note_id"][:4], "--yes")
    assert seen(shop) == [] and not Path(note["note_file"]).exists()


def test_only_an_edit_makes_a_note_stale(shop):
    notes.add(shop.project, "total", "why")
    shop.write("cart.py", SHIP)
    for code, expected in [(TOTAL.replace("tax):", "tax,\n):  # new"), "fresh"), (EDITED, "stale"), (TOTAL, "fresh")]:
        shop.write("bill.py", named(code, "due"))
        assert seen(shop) == [("bill.py::due", expected)]


@pytest.mark.parametrize("has_registry", [True, False])
def test_a_note_on_removed_code_is_found_and_comes_back(shop, has_registry):
    note = notes.add(shop.project, "total", "why")
    shop.write("cart.py", SHIP)
    if not has_registry:
        shutil.rmtree(shop.root / ".remora")
    for ref in (None, "total", "cart.py::total", "cart.py"):
        assert seen(shop, ref) == [("cart.py::total", "removed")]
    assert seen(shop, "ship") == []
    with pytest.raises(RemoraError, match="nothing to confirm"):
        notes.confirm(shop.project, note["note_id"])
    shop.write("bill.py", named(EDITED, "due"))
    assert seen(shop) == [("bill.py::due", "stale")]


def test_notes_outlive_the_registry(shop):
    notes.add(shop.project, "total", "why")
    for wipe in (
        lambda: shop.git("clean", "-xdfq"),
        lambda: state.reset(shop.project),
        lambda: state.remove(shop.project, [shop.ids()["cart.py::total"]]),
    ):
        wipe()
        assert seen(shop) == [("cart.py::total", "fresh")]


def test_forgetting_counts_notes_even_before_they_are_indexed(shop):
    note = notes.add(shop.project, "total", "why")
    notes.guard(shop.project, "total", "audited")
    with shop.registry() as db:
        db.execute("DELETE FROM note_files")
    shop.write("cart.py", SHIP)
    shop.apply()
    assert shop.json("gc", "--older-than", "0")["kept"][0]["memory"] == ["1 note", "1 guard"]
    assert "their files stay" in shop.run("gc", "--older-than", "0", "--force", "--yes").stderr
    assert Path(note["note_file"]).exists() and shop.ids("orphaned") == {}
    assert seen(shop) == [("cart.py::total", "removed")] * 2


def test_a_note_goes_with_an_alias_and_comes_back_with_it(shop):
    notes.add(shop.project, "total", "old")
    shop.write("cart.py", SHIP)
    shop.apply()
    shop.write("new.py", "class Other:\n    x = 1\n")
    notes.add(shop.project, "Other", "young")
    identity.bind(shop.project, "total", "Other")
    assert seen(shop) == [("new.py::Other", "stale"), ("new.py::Other", "fresh")]
    identity.split(shop.project, "Other")
    assert seen(shop) == [("cart.py::total", "removed"), ("new.py::Other", "fresh")]


TWIN = named(TOTAL.replace("100", "1000"), "twin")
CHANGES = {
    "renamed": ({}, {"cart.py": named(TOTAL, "due") + SHIP}, "cart.py::due"),
    "renamed and edited": ({}, {"cart.py": named(EDITED, "due") + SHIP}, "cart.py::due"),
    "moved too": ({}, {"cart.py": SHIP, "a/bill.py": named(EDITED, "due")}, "a/bill.py::due"),
    "swapped": ({}, {"cart.py": named(TOTAL, "ship") + named(SHIP, "total")}, "cart.py::ship"),
    "swapped and edited": ({}, {"cart.py": named(EDITED, "ship") + named(SHIP, "total")}, "cart.py::ship"),
    "name taken": ({}, {"cart.py": named(EDITED, "due") + "def total():\n    return len(USERS)\n"}, "cart.py::due"),
    "swapped with a near copy": (
        {"cart.py": TOTAL + TWIN},
        {"cart.py": named(EDITED, "twin") + named(TWIN, "total")},
        "cart.py::twin",
    ),
    "edited beside an old copy": ({"copy.py": TOTAL}, {"cart.py": EDITED}, "cart.py::total"),
    "edited beside a new copy": ({}, {"cart.py": EDITED, "copy.py": TOTAL}, "cart.py::total"),
    "renamed beside a copy": ({"copy.py": TOTAL}, {"cart.py": named(TOTAL, "due")}, "cart.py::due"),
    "removed beside a copy": ({"copy.py": TOTAL}, {"cart.py": SHIP}, None),
    "removed beside a near copy": ({"cart.py": TOTAL + TWIN}, {"cart.py": TWIN}, None),
    "removed beside a copy that moved": ({"copy.py": TOTAL}, {"cart.py": "", "copy.py": "", "a/copy.py": TOTAL}, None),
    "one of two": ({}, {"cart.py": SHIP, "a.py": named(TOTAL, "one"), "b.py": named(TOTAL, "two")}, None),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_shallow_clone_finds_the_code_or_nothing(shop, change):
    before, after, expected = CHANGES[change]
    for path, code in before.items():
        shop.write(path, code)
    notes.add(shop.project, "cart.py::total", "why", share=True)
    shop.commit()
    for path, code in after.items():
        shop.write(path, code)
    clone = shallow_clone(shop)
    (note,) = notes.list_notes(clone.project)
    assert note["agent_id"] == (expected and clone.ids()[expected])
    assert clone.git("status", "--porcelain") == ""


def test_a_clone_tells_classes_and_files_apart_by_what_they_hold(repo):
    def classes(first, second, total=TOTAL):
        bodies = ("".join(f"    {line}\n" for line in code.splitlines()) for code in (total, SHIP))
        return f"class {first}:\n{next(bodies)}class {second}:\n{next(bodies)}"

    repo.write("cart.py", classes("A", "B"))
    for ref in ("cart.py", "A", "A.total"):
        notes.add(repo.project, ref, "why", share=True)
    repo.write("cart.py", "def other():\n    return 1\n")
    repo.write("shop/bill.py", classes("B", "A", EDITED))
    expected = [("shop/bill.py", "fresh"), ("shop/bill.py::B", "fresh"), ("shop/bill.py::B.total", "stale")]
    assert seen(shallow_clone(repo)) == expected


@pytest.mark.parametrize("is_moved", [True, False])
def test_a_small_method_follows_its_class_but_no_older_namesake(repo, is_moved):
    code = "class Url:\n    def __str__(self):\n        return {}\n"
    repo.write("a.py", code.format("self.raw"))
    repo.write("other.py", code.format("'?'"))
    notes.add(repo.project, "a.py::Url.__str__", "why", share=True)
    repo.write("a.py", "")
    repo.write("b.py", code.format("str(self.parts)") * is_moved)
    expected = ("b.py::Url.__str__", "stale") if is_moved else ("a.py::Url.__str__", "removed")
    assert seen(shallow_clone(repo)) == [expected]


def test_worktrees_on_different_branches_share_a_private_note(shop):
    other = Repo(shop.root.with_name("other"))
    shop.git("worktree", "add", "-q", "-b", "other", str(other.root))
    notes.add(shop.project, "total", "why")
    other.write("cart.py", named(EDITED, "ship") + named(SHIP, "total"))
    assert seen(other) == [("cart.py::ship", "stale")]
    notes.confirm(other.project, "ship")
    for _ in range(2):
        assert (seen(shop), seen(other)) == ([("cart.py::total", "stale")], [("cart.py::ship", "fresh")])
        shutil.rmtree(shop.root / ".remora")
    shop.write("cart.py", EDITED + SHIP)
    assert seen(shop) == [("cart.py::total", "fresh")]


def test_a_rewound_copy_of_the_registry_attaches_what_is_lost_now(shop):
    notes.guard(shop.project, "total", "audited", share=True)
    shop.write("cart.py", SHIP)
    clone = shallow_clone(shop)
    assert seen(clone) == [("cart.py::total", "removed")]
    copy = sqlite3.connect(":memory:", isolation_level=None)
    copy.row_factory = sqlite3.Row
    with clone.registry() as db:
        db.backup(copy)
    clone.write("cart.py", TOTAL + SHIP)
    reconcile(clone.project, copy, cause="git")
    memory.sync(clone.project, copy)
    assert [(note.fqn, note.stale) for note in memory.select(copy)] == [("cart.py::total", False)]
    copy.close()


def test_projects_keep_their_private_notes_apart(shop, tmp_path):
    inner, plain = Repo(shop.root / "inner"), Repo(tmp_path / "plain")
    for each in (inner, plain):
        each.write("cart.py", TOTAL)
        notes.add(each.project, "total", "why")
    assert seen(shop) == []
    plain.git("init", "-q")
    assert seen(inner) == seen(plain) == [("cart.py::total", "fresh")]


@pytest.mark.parametrize("text", ["---\nkind: guard\n---", "```python as-noted\nx\n```", "é 😀 \x00 \u2028 \f end"])
def test_any_text_and_path_survive_the_file(repo, text):
    repo.write('o dd: "#".py', 'def f():\n    return """\n````\n---\n"""\n')
    notes.add(repo.project, "f", text)
    shutil.rmtree(repo.root / ".remora")
    (note,) = notes.list_notes(repo.project)
    assert (note["text"], note["kind"], note["stale"], note["removed"]) == (text, "note", False, False)


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ("x" * 16_001, "limit of 16,000")], ids=["blank", "long"]
)
def test_unusable_text_is_refused(shop, text, cause):
    assert cause in shop.run("note", "add", "total", "-", input=text, status=1).stderr
    assert seen(shop) == []


def test_the_same_id_lands_once_and_never_becomes_a_path(shop):
    shop.apply()
    with shop.registry() as db:
        agent = refs.resolve(db, shop.project, "total")
        first, second = (memory.add(shop.project, db, agent, text, note_id="../turn:1") for text in ("a", "b"))
    assert first == second and Path(first.note_file).parent == shop.root / ".git/remora/notes"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hand_edits_count_and_outlast_a_confirmation(shop, encoding):
    file = Path(notes.add(shop.project, "total", "why", share=True)["note_file"])
    content = file.read_text().replace("\nwhy", "\nwhy not").replace("kind:", "ticket: T-1\nkind:") + "\nAnd more.\n"
    file.write_bytes(content.replace("\n", "\r\n").encode(encoding))
    edited = file.read_bytes()
    assert notes.confirm(shop.project, "total")[0]["text"] == "why not\n\nAnd more."
    shop.write("cart.py", EDITED)
    assert seen(shop) == [("cart.py::total", "stale")] and file.read_bytes() == edited
    assert notes.confirm(shop.project, "total")[0]["text"] == "why not\n\nAnd more."
    assert "ticket: T-1" in file.read_text() and ", 3)" in file.read_text()


def test_a_hand_written_note_needs_only_a_place(shop):
    shop.write("swarm/notes/mine.md", "---\ncode: cart.py::ship\n---\nBy hand.")
    assert seen(shop) == [("cart.py::ship", "stale")]
    assert not notes.confirm(shop.project, "mine")[0]["stale"]


def test_a_merge_conflict_warns_and_keeps_the_note(shop, caplog):
    notes.add(shop.project, "total", "why", share=True)
    shop.commit()
    for branch, digits in (("a", "3"), ("b", "4")):
        shop.git("checkout", "-q", "-b", branch, "main")
        shop.write("cart.py", TOTAL.replace(", 2)", f", {digits})"))
        notes.confirm(shop.project, "total")
        shop.commit()
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("merge", "a")
    shop.git("checkout", "--theirs", "cart.py")
    assert seen(shop) == [("cart.py::total", "stale")] and "merge conflict" in caplog.text
    assert "<<<<<<<" not in Path(notes.confirm(shop.project, "total")[0]["note_file"]).read_text()


def test_bad_files_give_one_warning_each(shop, caplog, tmp_path):
    good = Path(notes.add(shop.project, "total", "why", share=True)["note_file"])
    bad = {
        "junk": b"\xff\x00\xfe binary",
        "empty": b"",
        "huge": good.read_bytes() + b"x" * 2**20,
        "a b": good.read_bytes(),
        "kind": b"---\nkind: spell\ncode: cart.py\n---\n",
        **{
            f"code{n}": f"---\ncode: {json.dumps(code)}\n---\n".encode()
            for n, code in enumerate(["../x.py::f", "/x.py", "\ud800", "a\0", ""])
        },
    }
    for name, content in bad.items():
        shop.write(f"swarm/notes/{name}.md", content)
    shop.write("swarm/notes/README.md", "Our notes.")
    shop.write("swarm/notes/.DS_Store", "")
    (good.parent / "link.md").symlink_to(good)
    (good.parent / "folder.md").mkdir()
    assert seen(shop) == [("cart.py::total", "fresh")]
    with shop.registry() as db:
        memory.sync(shop.project, db)
    assert len(caplog.records) == len(bad) + 2


def test_a_linked_folder_is_neither_read_nor_written(shop, tmp_path, caplog):
    notes.add(shop.project, "total", "why", share=True)
    (shop.root / "swarm").rename(tmp_path / "outside")
    (shop.root / "swarm").symlink_to(tmp_path / "outside")
    assert seen(shop) == [] and "symbolic link" in caplog.text
    with pytest.raises(RemoraError, match="symbolic link"):
        notes.add(shop.project, "total", "why", share=True)
    assert len(list((tmp_path / "outside/notes").iterdir())) == 1


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no colon in a file's name")
def test_a_guard_covers_what_is_in_a_file_whose_name_reads_like_an_fqn(repo):
    repo.write("v1.2::odd.py", TOTAL)
    notes.guard(repo.project, "v1.2::odd.py", "Audited.")
    repo.write("v1.2::odd.py", EDITED)
    assert seen(repo) == [("v1.2::odd.py", "stale")]
    assert "odd.py::total" not in repo.run("agents").stdout


def test_finding_stale_notes_costs_notes_plus_agents_and_not_their_product(scratch):
    def steps(files, noted):
        repo = Repo(scratch / f"{files}-{noted}")
        body = "def f{0}(order):\n    return order.field_{0} * rate_{0}(order.lines){1}\n"

        def write(extra):
            for file in range(files):
                repo.write(f"m{file}.py", "".join(body.format(f"{file}_{n}", extra) for n in range(30)))

        write("")
        for n in range(noted):
            notes.add(repo.project, f"f0_{n}", "why", share=True)
        write(" + 1")
        shutil.rmtree(repo.project.state_dir)
        repo.apply()
        counted = []
        with repo.registry() as db:
            db.set_progress_handler(lambda: counted.append(1), 100)
            memory.sync(repo.project, db)
            assert [(note.stale, note.removed) for note in memory.select(db)] == [(True, False)] * noted
        return len(counted)

    assert steps(12, 6) - steps(12, 1) < 1.5 * (steps(2, 6) - steps(2, 1))
