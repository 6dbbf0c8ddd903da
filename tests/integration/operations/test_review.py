"""`review`: what a branch did, told from a fresh clone and from the author's own."""

import re

import pytest
from markdown_it import MarkdownIt

from remora.base.errors import RemoraError
from remora.cli import review_views
from remora.operations import notes
from remora.operations.review import review
from support import Repo

TOTAL = "def total(items):\n    return sum(item.price * item.count for item in items)\n"
TAX = "def tax(amount):\n    return round(amount * 0.2, 2) if amount > 10 else 0\n"
LABEL = "def label(item):\n    return f'{item.name}: {item.price}'.upper().strip()\n"
CART = "class Cart:\n    def add(self, item):\n        self.items.append(item)\n        self.save(force=True)\n"
EDITED = TOTAL.replace("sum(", "1 + sum(")


@pytest.fixture
def shop(repo):
    """On a branch, with nothing changed yet."""
    repo.write("shop.py", f"{TOTAL}\n\n{TAX}\n\n{LABEL}")
    repo.write("cart.py", CART)
    repo.write("test_shop.py", "from shop import total\n\n\ndef test_total():\n    assert total([]) == 0\n")
    repo.guard = notes.guard(repo.project, "total", "Finance signed this.", share=True)["note_id"]
    repo.guard_file = repo.root / f"swarm/notes/{repo.guard}.md"
    repo.commit()
    repo.git("checkout", "-q", "-b", "work")
    return repo


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cloned(repo, *options):
    repo.commit()
    repo.git("clone", "-q", *options, repo.root.as_uri(), "../clone")
    return Repo(repo.root.parent / "clone")


def reviews(repo):
    return review(repo.project, "main"), review(cloned(repo).project, "origin/main")


def changes(found):
    return {each["fqn"]: (each["old_fqn"], " ".join(each["kinds"])) for each in found["changes"]}


def test_each_kind_of_change(shop):
    commented = CART.replace("force=True", "\n            force=True,  # Always.\n        ")
    shop.write("shop.py", f"{EDITED}\n\n{TAX.replace('def tax', 'def vat')}\n\ndef fee():\n    return {{'flat': 3}}\n")
    shop.write("cart.py", f"{commented}\n\n{LABEL}")
    for found in reviews(shop):
        assert changes(found) == {
            "cart.py::Cart.add": (None, "cosmetic"),
            "cart.py::label": ("shop.py::label", "moved"),
            "shop.py::total": (None, "edited"),
            "shop.py::vat": ("shop.py::tax", "renamed"),
            "shop.py::fee": (None, "created"),
        }
        assert found["tests"] == ["test_shop.py::test_total"]
        assert [each["kind"] for each in found["findings"]] == ["guard"]


def test_removed_code_keeps_its_notes_and_shows_what_it_breaks(shop):
    notes.add(shop.project, "tax", "Set by law.", share=True)
    shop.write("bill.py", "from shop import tax\n")
    shop.commit()
    shop.git("branch", "-f", "main")
    replace(shop.root / "shop.py", TAX, "")
    for found in reviews(shop):
        assert changes(found) == {"shop.py::tax": (None, "removed")}
        assert [each["text"] for each in found["notes"]] == ["Set by law."]
        assert [(each["kind"], each["fqn"]) for each in found["findings"]] == [("broken-call", "bill.py")]


def test_moves_and_reordering_are_set_apart(shop):
    shop.git("mv", "cart.py", "basket.py")
    shop.write("shop.py", f"{TAX}\n\n{TOTAL}\n\n{LABEL}")
    shown = shop.run("review", "--base", "main").stdout
    assert "  cart.py -> basket.py, with 2 definitions\n" in shown and "Cart.add" not in shown
    assert "Only comments or layout (1)\n  shop.py\n" in shown


def test_what_cannot_be_read_is_named_and_not_taken_for_removed(shop):
    shop.write("cart.py", CART + "def (")
    shop.write("page.html", "<p>")
    for found in reviews(shop)[1:]:
        assert found["changes"] == []
        assert all(path in " ".join(found["not_followed"]) for path in ("cart.py", "page.html"))


def test_a_file_that_was_only_touched_is_no_change(shop):
    shop.write("page.html", "<p>")
    shop.commit()
    shop.write("page.html", "<p>").touch()
    found = review(shop.project, "HEAD")
    assert not any(found[key] for key in ("changes", "guards", "notes", "findings", "tests", "not_followed"))


def edit(repo):
    replace(repo.root / "shop.py", TOTAL, EDITED)


def confirm(repo):
    notes.confirm(repo.project, repo.guard)


def rename(repo):
    replace(repo.root / "shop.py", "def total", "def amount")


def shadow(repo):
    replace(repo.root / "shop.py", LABEL, f"{LABEL}\n\ntotal = lambda items: 0\n")


def retarget(repo):
    other = notes.guard(repo.project, "tax", "Finance signed this.", share=True)["note_id"]
    repo.guard_file.with_stem(other).replace(repo.guard_file)


GUARDS = {
    "edited": ([edit], [("total", "edited")]),
    "code removed": ([lambda repo: replace(repo.root / "shop.py", TOTAL, "")], [("total", "edited")]),
    "confirmed": ([edit, confirm], [("total", "confirmed")]),
    "renamed, edited and confirmed": (
        [rename, Repo.apply, lambda repo: replace(repo.root / "shop.py", "sum(", "1 + sum("), confirm],
        [("amount", "confirmed")],
    ),
    "replaced": ([shadow], [("total", "edited")]),
    "replaced and confirmed": ([shadow, confirm], [("total", "confirmed")]),
    "unparsable": ([lambda repo: repo.write("shop.py", EDITED + "def (")], [("total", "edited")]),
    "moved and refreshed": ([rename, lambda repo: repo.run("note", "refresh")], []),
    "only renamed": ([rename, confirm], []),
    "deleted": ([edit, lambda repo: repo.guard_file.unlink()], [("total", "deleted")]),
    "made a note": ([lambda repo: replace(repo.guard_file, "kind: guard", "kind: note")], [("total", "deleted")]),
    "garbled": ([edit, lambda repo: repo.guard_file.write_bytes(b"caf\xe9")], [("total", "deleted")]),
    "retargeted": ([edit, retarget], [("total", "deleted"), ("tax", "added")]),
    "reworded": ([lambda repo: replace(repo.guard_file, "signed", "ignores")], [("total", "edited")]),
    "added": ([lambda repo: notes.guard(repo.project, "tax", "Law.", share=True)], [("tax", "added")]),
}


@pytest.mark.parametrize("case", GUARDS)
def test_what_became_of_a_guard(shop, case):
    steps, expected = GUARDS[case]
    for step in steps:
        step(shop)
    for found in reviews(shop):
        assert [(each["fqn"].removeprefix("shop.py::"), each["status"]) for each in found["guards"]] == expected


def test_a_shallow_clone_is_told_what_it_lacks(shop):
    edit(shop)
    with pytest.raises(RemoraError, match="shallow"):
        review(cloned(shop, "--depth=1", "--no-single-branch").project, "origin/main")


def test_markdown_keeps_text_as_text_and_private_notes_at_home(shop):
    hostile = "</details><img src=x> @octocat #1 [a](http://b.example) ![c](d) | ``` `\n\n# H\n\x1b[2J " + "`" * 99
    shop.write("`@a|<b>.py", "def __odd__():\n    return 1\n")
    notes.add(shop.project, "__odd__", hostile, share=True)
    notes.add(shop.project, "total", "A secret.")
    notes.guard(shop.project, "total", "Another secret.")
    edit(shop)
    shown = shop.run("review", "--base", "main", "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(shown)
    assert "&lt;img src=x&gt; @octocat #1" in page and "<code>`@a|&lt;b&gt;.py::__odd__</code>" in page
    outside = re.sub(r"<code>.*?</code>", "", page)
    assert set(re.findall(r"</?(\w+)", outside)) == {"h2", "h3", "p", "ul", "li"} and not set(outside) & set("@#|`\x1b")
    assert "secret" not in shown and shown.count("- edited: `shop.py::total`") == 2
    assert "A secret." in shop.run("review", "--base", "main").stdout


def test_markdown_fits_a_comment_and_counts_what_it_cuts(shop):
    edit(shop)
    shop.write("many.py", "".join(f"def \u540d{'x' * 60}{number}(): return {number}\n" for number in range(1000)))
    lines = list(review_views.markdown(review(shop.project, "main")))
    shown = "\n".join(lines)
    assert 50_000 < len(shown.encode()) < 65_536
    left_out = int(re.search(r"- and (\d+) more", shown)[1])
    assert "<summary>Added (1,001)</summary>" in shown and shown.count("- `many.py") + left_out == 1001
    assert "- edited: `shop.py::total`" in shown and "`test_shop.py::test_total`" in shown


def test_a_method_that_only_moved_has_no_possible_callers(shop):
    shop.write("use.py", "def use(cart):\n    cart.add(1)\n")
    shop.git("mv", "cart.py", "basket.py")
    assert review(shop.project, "main")["possible_callers"] == []
    replace(shop.root / "basket.py", "force=True", "force=False")
    assert review(shop.project, "main")["possible_callers"] == ["use.py::use"]


def test_a_sparse_checkout_removes_nothing(shop):
    shop.write("lib/far.py", TAX)
    shop.commit()
    shop.git("branch", "-f", "main")
    shop.write("lib/far.py", LABEL)
    clone = cloned(shop)
    clone.git("sparse-checkout", "set", "swarm")
    found = review(clone.project, "origin/main")
    assert found["changes"] == [] and "lib/far.py" in " ".join(found["not_followed"])


def test_a_dismissal_hides_neither_itself_nor_the_edit(shop):
    edit(shop)
    (finding,) = review(shop.project, "main")["findings"]
    shop.run("dismiss", finding["finding_id"])
    found = review(shop.project, "main")
    assert found["findings"] == [] and [each["status"] for each in found["guards"]] == ["edited"]
    assert "1 dismissed finding" in " ".join(found["not_followed"])


def test_a_text_file_has_no_definitions_to_be_edited_outside_of(shop):
    shop.write("prod.yaml", "replicas: 3\n")
    notes.add(shop.project, "prod.yaml", "Ask first.")
    shop.commit()
    shop.write("prod.yaml", "replicas: 4\n")
    assert "  prod.yaml" in review_views.text(review(shop.project, "HEAD"))
