"""A guard fails when Remora cannot see its code, or cannot read its file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from remora.base.errors import RemoraError
from remora.operations import dismissals, notes
from remora.operations.check import check
from remora.operations.review import review
from remora.project import find_root
from support import REMORA, Repo

CODE = "RATE = 3\n\n\ndef total(items):\n    return sum(items) * RATE\n"
FILES = {
    "total": ("app/cart.py", CODE),
    "RATE": ("app/cart.py", CODE),
    "tax": ("app/tax.go", "package app\n\nfunc tax() int { return 3 }\n"),
    "app/prod.yaml": ("app/prod.yaml", "replicas: 3\n"),
}


def guarded(repo, ref="total"):
    path, text = FILES[ref]
    repo.write(path, text)
    guard = notes.guard(repo.project, ref, "vérifié", share=True)
    repo.commit()
    return repo.root / path, Path(guard["note_file"])


def append(data):
    return lambda repo, file: file.write_bytes(file.read_bytes() + data)


def link(repo, file):
    file.rename(repo.root.parent / "outside")
    file.symlink_to(repo.root.parent / "outside")


def ignore(repo, file):
    repo.write(".gitignore", "app/\n")
    repo.git("rm", "-q", "--cached", str(file))


def setting(line):
    return lambda repo, file: repo.write("remora.toml", line)


def move_and_break(repo, file):
    file.unlink()
    repo.write("basket.py", CODE + "def half(")


def everywhere(repo):
    """The one finding of `check` and of `check --base`, with the registry that was there and then with none."""
    found = [check(repo.project), check(repo.project, "HEAD")]
    shutil.rmtree(repo.project.state_dir)
    found += [check(repo.project, "HEAD"), check(repo.project)]
    assert [[finding["kind"] for finding in each] for each in found] == [["guard"]] * 4
    return [finding["message"] for (finding,) in found]


@pytest.mark.parametrize(
    ("ref", "damage", "cause"),
    [
        ("total", append(b"def half("), "app/cart.py does not parse (line 6"),
        ("RATE", append(b"def half("), "app/cart.py does not parse"),
        ("tax", append(b"func half("), "app/tax.go does not parse"),
        ("total", append(b"#" * 6_000_000), "5 MiB"),
        ("app/prod.yaml", append(b"#" * 6_000_000), "5 MiB"),
        ("app/prod.yaml", append(b"\0"), "binary"),
        ("total", link, "symbolic link"),
        ("app/prod.yaml", lambda repo, file: link(repo, file.parent), "app is skipped (a symbolic link"),
        ("total", ignore, "ignored by git"),
        ("total", setting('exclude = ["app"]'), "`exclude`"),
        ("RATE", setting('include = ["lib"]'), "`include`"),
        ("tax", setting('languages = ["python"]'), "`languages`"),
        ("total", move_and_break, "may have moved to basket.py, which does not parse"),
    ],
)
def test_code_that_cannot_be_seen_fails_its_guard(repo, ref, damage, cause):
    file, note_file = guarded(repo, ref)
    damage(repo, file)
    for message in everywhere(repo):
        assert cause in message and "note rm" not in message
    with pytest.raises(RemoraError, match="cannot see") as refusal:
        notes.confirm(repo.project, note_file.stem)
    assert "note rm" not in str(refusal.value)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.encode("cp1252"), "is not UTF-8"),
        (
            lambda text: text.replace("kind: guard", "<<<<<<< a\nkind: note\n=======\nkind: guard\n>>>>>>> b"),
            "conflict",
        ),
        (lambda text: text.replace("---\n", "", 1), "header"),
        (lambda text: text.replace("kind: guard", "kind: gaurd"), "`kind:`"),
        (lambda text: "", "header"),
        (lambda text: text + "x" * 2**20, "1 MiB"),
    ],
)
def test_a_guards_own_file_that_cannot_be_understood_fails(repo, damage, cause):
    _, note_file = guarded(repo)
    good = note_file.read_text(encoding="utf-8")
    repo.write(note_file, damage(good))
    repo.commit()
    for message in everywhere(repo):
        assert f"swarm/notes/{note_file.name}" in message and cause in message
    note_file.write_text(good, encoding="utf-16")
    assert check(repo.project) == []


def test_a_damaged_file_that_says_it_is_a_plain_note_does_not_fail(repo):
    repo.write("cart.py", CODE)
    file = Path(notes.add(repo.project, "total", "vérifié")["note_file"])
    file.write_bytes(file.read_text(encoding="utf-8").encode("cp1252"))
    assert check(repo.project) == []


def test_conflict_markers_in_the_guarded_code_are_no_conflict(repo):
    repo.write("a.py", 'def sample():\n    return """\n<<<<<<< a\n=======\n>>>>>>> b\n"""\n')
    notes.guard(repo.project, "sample", "a fixture")
    assert check(repo.project) == []


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("target", ["app/cart.py", "app", "swarm/notes/*.md", "swarm/notes"])
def test_what_may_not_be_read_fails(repo, target):
    # Root reads anything unless it gives up that right.
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if prefix and not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    guarded(repo)
    (path,) = repo.root.glob(target)
    path.chmod(0)
    try:
        for args in ([], ["--base", "HEAD"]):
            done = subprocess.run([*prefix, *REMORA, "check", "--json", *args], cwd=repo.root, capture_output=True)
            (finding,) = json.loads(done.stdout)
            assert done.returncode == 1 and "Permission denied" in finding["cause"] and path.name in finding["message"]
            shutil.rmtree(repo.project.state_dir)
    finally:
        path.chmod(0o700)


def test_base_is_quiet_only_about_a_broken_file_that_the_change_left_alone(repo):
    file, _ = guarded(repo)
    file.write_text(CODE + "def half(")
    repo.commit()
    repo.write("other.py", "x = 1\n")
    assert check(repo.project, "HEAD") == [] and len(check(repo.project)) == 1
    file.write_text(CODE.replace("sum", "max") + "def half(")
    assert "cannot be checked" in check(repo.project, "HEAD")[0]["message"]
    file.write_text(CODE.replace("sum", "max"))
    assert "was edited" in check(repo.project, "HEAD")[0]["message"]
    file.write_text(CODE)
    assert check(repo.project, "HEAD") == []


def test_dismissing_it_lets_no_later_edit_through(repo):
    file, note_file = guarded(repo)
    file.write_text(CODE + "def half(")
    dismissals.dismiss(repo.project, note_file.stem)
    assert check(repo.project) == []
    file.write_text(CODE.replace("sum", "sorted") + "def half(")
    assert len(check(repo.project)) == 1


def test_a_private_guard_fails_in_a_new_worktree_that_breaks_or_deletes_its_code(repo, tmp_path):
    repo.write("cart.py", CODE)
    notes.guard(repo.project, "total", "audited")
    repo.commit()
    repo.git("worktree", "add", "-q", str(tmp_path / "other"))
    other = Repo(tmp_path.resolve() / "other")
    other.write("cart.py", CODE + "def half(")
    assert "does not parse" in check(other.project)[0]["message"]
    other.write("cart.py", "RATE = 3\n")
    assert "was removed" in check(other.project)[0]["message"]


def test_refresh_rewrites_the_place_and_confirms_nothing(repo):
    _, guard_file = guarded(repo)
    fresh = notes.add(repo.project, "RATE", "agreed", share=True)
    stale = notes.add(repo.project, "total", "why", share=True)
    private = Path(notes.add(repo.project, "total", "mine")["note_file"])
    repo.git("mv", "app", "shop")
    repo.apply()
    repo.write("shop/cart.py", CODE.replace("sum", "max"))
    moved = {each["note_id"]: (each["old_fqn"], each["stale"]) for each in repo.json("note", "refresh")}
    assert moved == {
        fresh["note_id"]: ("app/cart.py::RATE", False),
        stale["note_id"]: ("app/cart.py::total", True),
        guard_file.stem: ("app/cart.py::total", True),
    }
    assert "code: shop/cart.py::total" in guard_file.read_text(encoding="utf-8")
    assert "code: app/cart.py::total" in private.read_text() and notes.refresh(repo.project) == []
    shutil.rmtree(repo.project.state_dir)
    assert [finding["kind"] for finding in check(repo.project)] == ["guard", "stale-note", "stale-note"]
    repo.write("shop/cart.py", CODE)
    assert check(repo.project) == []


@pytest.mark.parametrize("is_fresh", [False, True])
def test_a_sparse_checkout_keeps_its_guards_and_fails_only_on_a_change(repo, is_fresh):
    file, _ = guarded(repo)
    repo.write("lib/fees.py", "def fee():\n    return 1\n")
    notes.guard(repo.project, "fee", "agreed", share=True)
    repo.commit()
    file.write_text(CODE + "# A comment.\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "--cone", "lib")
    if is_fresh:
        shutil.rmtree(repo.project.state_dir)
    assert not (repo.root / "swarm").exists() and check(repo.project) == check(repo.project, "HEAD") == []
    assert [(note["stale"], note["removed"]) for note in notes.list_notes(repo.project)] == [(False, False)] * 2
    assert ["not checked out" in finding["message"] for finding in check(repo.project, "HEAD~")] == [True]
    repo.write("lib/fees.py", "def fee():\n    return 2\n")
    assert [finding["fqn"] for finding in check(repo.project, "HEAD")] == ["lib/fees.py::fee"]


def test_base_sees_an_edit_that_git_was_told_to_overlook(repo):
    file, _ = guarded(repo)
    repo.git("update-index", "--assume-unchanged", str(file))
    file.write_text(CODE.replace("sum", "max"))
    assert len(check(repo.project, "HEAD")) == 1


@pytest.mark.parametrize("ref", ["total", "RATE"])
def test_a_copy_does_not_stand_in_for_code_whose_file_does_not_parse(repo, ref):
    file, _ = guarded(repo, ref)
    repo.write("app/cart_old.py", CODE)
    edited = CODE.replace("sum", "max").replace("3", "4")
    file.write_text(edited + "def half(")
    assert all("app/cart.py does not parse" in message for message in everywhere(repo))
    assert notes.refresh(repo.project) == []
    file.write_text(edited)
    assert len(check(repo.project)) == 1


def test_a_guard_in_a_subfolder_fails_and_one_with_a_damaged_kind_still_guards(repo):
    file, note_file = guarded(repo)
    repo.write(f"swarm/notes/billing/{note_file.name}", good := note_file.read_bytes())
    assert check(repo.project) == []
    note_file.unlink()
    assert all("swarm/notes/billing/" in message and "Move it up" in message for message in everywhere(repo))
    repo.write(note_file, good.replace(b"kind: guard", b"kind guard"))
    file.write_text(CODE.replace("sum", "max"))
    assert all("was edited" in message for message in everywhere(repo))


def test_base_fails_a_guard_that_was_pinned_since_although_its_code_is_the_bases(repo):
    file, note_file = guarded(repo)
    file.write_text(CODE.replace("sum", "max") + "def fee():\n    return 1\n")
    notes.confirm(repo.project, note_file.stem)
    notes.guard(repo.project, "fee", "agreed", share=True)
    file.write_text(CODE)
    assert sorted(each["fqn"] for each in check(repo.project, "HEAD")) == ["app/cart.py::fee", "app/cart.py::total"]
    repo.commit()
    assert check(repo.project, "HEAD") == []


def test_the_guards_of_a_project_in_a_subfolder_are_not_passed_over_in_a_fresh_clone(repo):
    repo.write("api/app/cart.py", CODE)
    repo.write("lib/swarm/notes/design.md", "No note.\n")
    api = Repo(repo.root / "api")
    notes.guard(api.project, "total", "audited", share=True)
    repo.commit()
    shutil.rmtree(api.project.state_dir)
    api.write("app/cart.py", CODE.replace("sum", "max"))
    assert find_root(repo.root / "lib") == repo.root
    done = subprocess.run([*REMORA, "check"], cwd=api.root / "app", capture_output=True, text=True)
    assert done.returncode == 1 and "was edited" in done.stdout
    assert "only with `--project`: api." in " ".join(review(repo.project, "HEAD")["not_followed"])


def test_review_lists_a_deleted_file_that_may_have_been_a_guard(repo):
    for name, text in (("abc", "kind: guard\n"), ("kept", "kind: guard\n"), ("README", "Our notes.\n")):
        repo.write(f"swarm/notes/{name}.md", text)
    repo.commit()
    repo.git("rm", "-q", "swarm/notes/abc.md", "swarm/notes/README.md")
    found = review(repo.project, "HEAD")["guards"]
    assert [(each["status"], each["fqn"]) for each in found] == [("deleted", "swarm/notes/abc.md")]


def test_sharing_warns_if_git_ignores_the_file(repo, caplog):
    repo.write("a.py", "def f(): pass\n")
    notes.guard(repo.project, "f", "audited", share=True)
    assert "Git ignores" not in caplog.text
    repo.write(".gitignore", "swarm/\n")
    assert "Git ignores swarm/notes/" in repo.run("guard", "f", "audited", "--share").stderr
