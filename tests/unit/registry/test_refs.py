import pytest

from remora.base.errors import RemoraError
from remora.registry.refs import resolve

CART = """
    import os

    class Cart:
        @property
        def total(self):
            def helper(): return 1
            return helper()

        @total.setter
        def total(self, value): ...

        def save(self): ...

    def facade(): ...
"""


@pytest.fixture
def shop(repo, monkeypatch):
    repo.write("pkg/cart.py", CART)
    repo.write("pkg/util.py", "def save(): return 'inner'\n")
    repo.write("util.py", "def größe(): return 'outer'\n")
    repo.write("[odd]:1.py", "x = 1\n")
    repo.apply()
    monkeypatch.chdir(repo.root)
    return repo


def found(repo, ref):
    with repo.registry() as db:
        return resolve(db, repo.project, ref)


def refusal(repo, ref):
    with pytest.raises(RemoraError) as caught:
        found(repo, ref)
    return str(caught.value)


def test_every_form(shop):
    save = shop.ids()["pkg/cart.py::Cart.save"]
    expected = {
        save: "pkg/cart.py::Cart.save",
        save[:6]: "pkg/cart.py::Cart.save",
        "pkg/cart.py": "pkg/cart.py",
        "cart.py": "pkg/cart.py",
        "pkg/cart.py::Cart.total#2": "pkg/cart.py::Cart.total#2",
        f"{shop.root}/pkg/cart.py::Cart": "pkg/cart.py::Cart",
        "pkg/cart.py:1": "pkg/cart.py",
        "pkg/cart.py:4": "pkg/cart.py::Cart.total",
        "pkg/cart.py:6": "pkg/cart.py::Cart.total.helper",
        "pkg/cart.py:7:12": "pkg/cart.py::Cart.total",
        "pkg/cart.py:8": "pkg/cart.py::Cart",
        "util.py:1": "util.py::größe",
        "größe": "util.py::größe",
        "facade": "pkg/cart.py::facade",
        "Cart.save": "pkg/cart.py::Cart.save",
        "Cart.total": "pkg/cart.py::Cart.total",
        "total#2": "pkg/cart.py::Cart.total#2",
        "[odd]:1.py:1": "[odd]:1.py",
    }
    assert {ref: found(shop, ref).fqn for ref in expected} == expected


def test_paths_from_the_current_folder_or_through_a_link(shop, monkeypatch):
    monkeypatch.chdir(shop.root / "pkg")
    link = shop.root.with_name("link")
    link.symlink_to(shop.root)
    expected = {
        "cart.py::Cart": "pkg/cart.py::Cart",
        "cart.py:12": "pkg/cart.py::Cart.save",
        "util.py": "util.py",
        "./util.py": "pkg/util.py",
        "../util.py": "util.py",
        f"{link}/util.py": "util.py",
    }
    assert {ref: found(shop, ref).fqn for ref in expected} == expected


def test_active_agents_win_and_orphans_stay_reachable(shop):
    orphan = shop.ids()["pkg/util.py::save"]
    shop.write("pkg/util.py", "x = 1\n")
    shop.write("util.py", "y = 2\n")
    shop.apply()
    assert found(shop, "save").fqn == "pkg/cart.py::Cart.save"
    assert found(shop, orphan).agent_id == found(shop, "pkg/util.py::save").agent_id == orphan
    assert found(shop, "größe").status == "orphaned"
    assert found(shop, "util.py:1").fqn == "util.py"


def test_an_ambiguous_ref_lists_a_bounded_number_of_candidates(shop):
    message = refusal(shop, "save")
    assert "pkg/cart.py::Cart.save" in message and "pkg/util.py::save" in message
    shop.write("many.py", "".join(f"class C{number}:\n    def save(self): ...\n" for number in range(40)))
    shop.apply()
    message = refusal(shop, "save")
    assert "42 agents" in message and message.endswith("and 22 more")


def test_an_unknown_ref_lists_near_misses(shop):
    for ref, near in {
        "fasade": "pkg/cart.py::facade",
        "CART": "pkg/cart.py::Cart",
        "pkg/cart.py::save": "pkg/cart.py::Cart.save",
        "lib/cart.py:3": "pkg/cart.py",
    }.items():
        assert refusal(shop, ref).splitlines()[1].endswith(f"  {near}")


def test_a_ref_into_a_broken_file_says_so(shop):
    shop.write("draft.py", "def f(:\n")
    shop.apply()
    assert "draft.py is skipped (line 1" in refusal(shop, "draft.py::f")


def test_refs_that_name_nothing(shop):
    assert "14 lines" in refusal(shop, "pkg/cart.py:99")
    for ref in ("", " ", "a\0", "x" * 9000, "::", "%", "/", "../../x.py", "\udcff", "a\x1b[2J", "util.py:" + "9" * 40):
        assert refusal(shop, ref).replace("\n", "").isprintable()


def test_a_path_may_lack_its_first_folders(repo, monkeypatch):
    repo.write("src/app/shop.py", "def total(): ...\ndef both(): ...\ndef gone(): return 'x'\n")
    repo.write("src/web/shop.py", "def both(): ...\n")
    repo.write("src/web/api.ts", "export const api = { get() {} };\n")
    repo.write("src/web/bad.py", "def (\n")
    repo.apply()
    repo.write("src/app/shop.py", "def total(): ...\ndef both(): ...\n")
    repo.apply()
    monkeypatch.chdir(repo.root)
    expected = {
        "shop.py::total": "src/app/shop.py::total",
        "app/shop.py::both": "src/app/shop.py::both",
        "app/shop.py": "src/app/shop.py",
        "shop.py:2": "src/app/shop.py::both",
        "web/shop.py:1:4": "src/web/shop.py::both",
        "shop.py::gone": "src/app/shop.py::gone",
        "api.ts::get": "src/web/api.ts::api.get",
    }
    assert {ref: found(repo, ref).fqn for ref in expected} == expected
    for ref in ("shop.py::both", "shop.py:1"):
        assert all(words in refusal(repo, ref) for words in ("matches 2 agents", "src/app/shop.py", "src/web/shop.py"))
    for ref in ("hop.py::total", "pp/shop.py::total", "./shop.py::total", "src/shop.py::total"):
        assert "No agent matches" in refusal(repo, ref)
    assert "src/app/shop.py has 2 lines" in refusal(repo, "shop.py:9")
    assert "src/web/bad.py is skipped" in refusal(repo, "bad.py::f")


def test_a_path_that_names_a_file_is_not_taken_for_the_end_of_another(shop):
    assert "No agent matches" in refusal(shop, "util.py::save")


@pytest.mark.parametrize("ref", ["Cart::save", "cart.py::Cart::save", "pkg.cart.Cart.save", "cart::Cart::save"])
def test_a_name_as_code_qualifies_it(shop, ref):
    assert found(shop, ref).fqn == "pkg/cart.py::Cart.save"


def test_the_nearest_miss_comes_first(shop):
    assert refusal(shop, "Crat.save").splitlines()[1].endswith("pkg/cart.py::Cart.save")
    assert "No agent matches" in refusal(shop, "other.cart.Cart.save")
