"""A save links only the functions whose uses changed, and ends as if it had linked the file."""

from contextlib import closing
from dataclasses import replace

import pytest

from remora.languages.python.linking import uses
from remora.links import broken_calls
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry
from remora.registry.tables import link_store

LIBRARY = "def net(amount): pass\ndef tax(amount): pass\n"
CART = """\
from prices import net, tax
def total(cart):
    net(1)
    cart.weigh()
def größe(cart):
    net(2)
    tax(cart.count())
def careful():
    try:
        tax()
    except TypeError:
        pass
    print()
"""


def observe(project):
    with closing(open_registry(project)) as db:
        reconcile(project, db, cause="save")
        broken = {(each.fqn, each.line) for each in broken_calls.current(db) + broken_calls.baseline(db)}
        return dict(link_store.outgoing(db, "cart.py")), set(link_store.unresolved(db, {"weigh", "count"})), broken


@pytest.mark.parametrize(
    ("old", "new", "linked"),
    [
        ("    net(1)", "    step = 1\n\n    net(1)", [set()]),
        ("net(1)", "tax(1)", [{"tax"}]),
        ("tax(cart.count())", "cart.weigh()", [{"net"}]),
        ("    net(2)\n", "", [{"tax"}]),
        ("net(1)", "net()", [{"net"}, "all"]),
        ("except TypeError", "except OSError", [{"tax"}, "all"]),
        ("net(1)", "import prices", ["all"]),
        ("net(1)", "cart.size = 1", ["all"]),
        ("total(cart)", "total(cart, more)", ["all"]),
    ],
)
def test_an_edit_ends_like_a_fresh_scan(repo, tmp_path, monkeypatch, old, new, linked):
    repo.write("prices.py", LIBRARY)
    repo.write("cart.py", CART)
    observe(repo.project)
    asked, link = [], uses.link

    def watched(resolver, path, used, *rest):
        asked.append("all" if "@prices net" in used["uses"] else set(used["uses"]))
        return link(resolver, path, used, *rest)

    monkeypatch.setattr(uses, "link", watched)
    repo.write("cart.py", CART.replace(old, new))
    found = observe(repo.project)
    assert asked == linked
    assert found == observe(replace(repo.project, state_dir=tmp_path / "fresh"))


def test_the_other_functions_still_hear_of_their_targets(repo):
    repo.write("prices.py", LIBRARY)
    repo.write("cart.py", CART)
    observe(repo.project)
    repo.write("cart.py", CART.replace("cart.weigh()", "cart.count()"))
    observe(repo.project)
    repo.write("prices.py", LIBRARY.replace("tax(amount)", "tax(amount, rate)"))
    assert observe(repo.project)[2] == {("cart.py::größe", 7)}


def test_a_use_is_judged_with_all_the_imports_of_its_file(repo):
    source = "import shop\nfrom shop.core import Cart\ndef total():\n    import shop.core as core\n    print()\n"
    repo.write("acme/shop/__init__.py", "")
    repo.write("acme/shop/core.py", "class Cart: pass\n")
    repo.write("acme/main.py", source)
    observe(repo.project)
    repo.write("acme/main.py", source.replace("print()", "shop.missing()"))
    assert observe(repo.project)[2] == {("acme/main.py::total", 5)}


def test_a_new_version_of_the_language_links_every_function_again(repo):
    repo.write("prices.py", LIBRARY)
    repo.write("cart.py", CART)
    expected = observe(repo.project)
    with repo.registry() as db:
        db.execute("UPDATE files SET parser = 1")
        db.execute("DELETE FROM links")
    assert observe(repo.project) == expected


def test_a_bare_name_is_not_taken_for_a_lost_method_of_its_class(repo):
    source = "class Cart:\n    def total(self): return 1\n    def show(self): total()\n"
    for version in (source, source.replace("1", "2"), source.replace("1", "2") + "def other(): pass\n"):
        repo.write("cart.py", version)
        assert observe(repo.project)[2] == set()
