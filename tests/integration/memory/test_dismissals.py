import pytest

from daemons import serving
from remora.base.errors import RemoraError
from remora.base.sqlite import reading
from remora.memory import dismissing, findings
from remora.memory.findings import Finding
from remora.operations import dismissals, notes
from remora.operations.check import check
from remora.operations.reconciling import apply

PRICES = "def total(items, tax):\n    return sum(items) * (1 + tax)\n"
NO_TAX = "def total(items):\n    return sum(items)\n"
SHOP = "from prices import total\n\n\ndef checkout(cart):\n    return total(cart.items, tax=0.2)\n"


@pytest.fixture
def shop(repo):
    """With one broken call, which is dismissed."""
    repo.write("prices.py", PRICES)
    repo.write("shop.py", SHOP)
    repo.commit()
    repo.apply()
    repo.write("prices.py", NO_TAX)
    dismissals.dismiss(repo.project, "checkout")
    return repo


def kinds(repo, base=None):
    return [finding["kind"] for finding in check(repo.project, base)]


@pytest.mark.parametrize("look", [check, apply, lambda project: check(project, "HEAD")])
@pytest.mark.parametrize(("path", "mended"), [("prices.py", PRICES), ("shop.py", SHOP.replace(", tax=0.2", ""))])
def test_a_dismissal_ends_with_the_mend(shop, look, path, mended):
    broken = (shop.root / path).read_text()
    assert kinds(shop) == []
    shop.write(path, mended)
    look(shop.project)
    shop.write(path, broken)
    assert kinds(shop) == ["broken-call"]


def test_a_mend_that_only_the_daemon_saw_counts(shop):
    notes.guard(shop.project, "total", "its finding shows that the daemon has seen the mend")
    with serving(shop) as daemon:
        shop.write("prices.py", PRICES)
        daemon.wait_for(lambda: daemon.said("is guarded"))
    shop.write("prices.py", NO_TAX)
    assert kinds(shop) == ["broken-call"]


def test_a_mend_can_be_seen_from_within_a_read(shop):
    shop.write("prices.py", PRICES)
    shop.apply()
    with shop.registry() as db, reading(db):
        assert findings.current(shop.project, db) == []


def test_a_half_typed_file_is_no_mend(shop):
    shop.write("prices.py", "def total(items")
    apply(shop.project)
    assert len(dismissals.list_dismissed(shop.project)) == 1
    shop.write("prices.py", NO_TAX)
    assert kinds(shop) == []


def test_a_guards_dismissal_ends_when_the_edit_is_undone(shop):
    notes.guard(shop.project, "checkout", "audited")
    for dismissed in (True, False):
        shop.write("shop.py", SHOP.replace("0.2", "0.3"))
        assert kinds(shop) == ["guard", "broken-call"]
        if dismissed:
            dismissals.dismiss(shop.project, "checkout")
        shop.write("shop.py", SHOP)
        apply(shop.project)


def test_they_are_listed_and_undone(shop):
    shop.write("shop.py", "\n".join(["# moved down", SHOP]))
    (listed,) = shop.json("dismiss", "--list")
    assert (listed["fqn"], listed["line"]) == ("shop.py::checkout", 6)
    assert "Brought back 1 finding" in shop.run("dismiss", "--undo", listed["finding_id"]).stdout
    assert check(shop.project) == [listed] and dismissals.list_dismissed(shop.project) == []
    with pytest.raises(RemoraError, match="no dismissed finding"):
        dismissals.undo(shop.project, listed["finding_id"])
    assert dismissals.dismiss(shop.project, "checkout") == dismissals.undo(shop.project, "checkout") == [listed]
    shop.run("dismiss", status=2)


@pytest.mark.parametrize("is_checked_first", [True, False])
def test_a_released_dismissal_holds_and_ends(shop, is_checked_first):
    with shop.registry() as db:
        db.execute("UPDATE dismissals SET finding = NULL")
    if is_checked_first:
        assert kinds(shop) == []
    shop.write("prices.py", PRICES)
    apply(shop.project)
    shop.write("prices.py", NO_TAX)
    assert kinds(shop) == ["broken-call"]


@pytest.mark.parametrize("is_released", [True, False])
def test_what_only_the_past_shows_stays_dismissed_until_it_is_mended(repo, is_released):
    repo.write("a.py", "def f(): pass\n")
    repo.write("b.py", "import a\n")
    repo.commit()
    (repo.root / "a.py").unlink()
    dismissals.dismiss(repo.project, "b.py")
    if is_released:
        with repo.registry() as db:
            db.execute("UPDATE dismissals SET finding = NULL, origin = '', watched = ''")
    repo.write("other.py", "x = 1\n")
    apply(repo.project)
    assert kinds(repo, "HEAD") == [] and len(dismissals.list_dismissed(repo.project)) == 1
    repo.git("checkout", "a.py")
    apply(repo.project)
    (repo.root / "a.py").unlink()
    assert kinds(repo, "HEAD") == ["broken-call"]


def test_a_checkers_finding_without_an_agent_is_dismissed_by_its_path(shop):
    shop.write("page.html", "{{ total }}\n")
    finding = Finding(findings.short_id("x"), "checker", None, "page.html", "page.html", 1, "unknown variable")

    def shown(command, found):
        with shop.registry() as db:
            return dismissing.sift_checked(shop.project, db, command, found).shown

    assert shown("lint", [finding]) == [finding]
    assert dismissals.dismiss(shop.project, "page.html") == [finding.to_json()]
    assert finding.to_json() in dismissals.list_dismissed(shop.project)
    assert shown("another", []) == shown("lint", [finding]) == shown("lint", []) == []
    assert shown("lint", [finding]) == [finding]


def test_a_likely_break_in_a_template_is_dismissed_until_the_template_is_mended(repo):
    model = "class Order:\n    def grand_total(self):\n        return sum(line.price for line in self.lines)\n"
    repo.write("models.py", model)
    repo.write("page.html", "<p>{{ order.grand_total }}</p>\n")
    repo.commit()
    repo.apply()
    repo.write("models.py", model.replace("grand_total", "amount_due"))
    assert [finding["kind"] for finding in dismissals.dismiss(repo.project, "page.html")] == ["likely-break"]
    assert kinds(repo) == kinds(repo, "HEAD") == []
    repo.write("page.html", "<p>{{ order.amount_due }}</p>\n")
    apply(repo.project)
    assert dismissals.list_dismissed(repo.project) == []
