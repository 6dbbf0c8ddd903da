import subprocess
import sys

import pytest

from remora.base.wording import describe_event
from remora.core.agent_state import AgentState
from remora.folders.paths import STATE_FILE, get_agent_dir
from remora.languages.python.linking import uses
from remora.links import graph
from remora.reconcile import forget, rebind
from remora.registry.tables import agents, inbox, subscriptions
from remora.registry.tables.subscriptions import SubscriptionPattern

LIB = """
    def total(items): ...
    def make() -> "Cart": ...
    async def fetch() -> "Cart": ...
    def built(): return Cart()
    class Base:
        def pay(self): ...
        def name(self): ...
    class Cart(Base):
        def __init__(self): ...
        def __enter__(self): return self
        def add(self): ...
        @classmethod
        def empty(cls): return cls()
        @property
        def base(self) -> Base: ...
    class Named(Base):
        def name(self): ...
"""
CART = {"Cart", "Cart.__init__"}


def linked(repo, fqn, kind):
    with repo.registry() as db:
        return {agent.fqn for agent in graph.of_agent(db, repo.ids()[fqn])[kind]}


def state_path(repo, fqn):
    return get_agent_dir(repo.project.state_dir, repo.ids()[fqn]) / STATE_FILE


def connections(repo, fqn):
    return AgentState.load(state_path(repo, fqn)).connections


def dependency_events(report):
    return [event for event in report.events if event["type"] == "DependencyChangedEvent"]


@pytest.fixture
def shop(repo):
    repo.write("lib.py", "def total(items):\n    return sum(items) + 1\n\ndef other():\n    print('other')\n")
    repo.write("app.py", "import lib\n\ndef checkout():\n    return lib.total([])\n")
    assert not repo.apply().events
    return repo


@pytest.mark.parametrize(
    ("code", "callees"),
    [
        ("def f(): total([])", {"total"}),
        ("import shop.lib\ndef f(): shop.lib.total([])", {"total"}),
        ("def f():\n from .lib import total as t\n t([])", {"total"}),
        ("from . import lib as m\ndef f(): m.total([])", {"total"}),
        ("from shop import exported\ndef f(): exported([])", {"total"}),
        ("from .lib import total\nfrom shop.lib import total\ndef f(): total([])", {"total"}),
        ("from .lib import total\nfrom fast import total\ndef f(): total([])", set()),
        ("def f(total): total([])", set()),
        ("def f(): return [total() for total in ()], lambda make: make()", set()),
        ("def f():\n total = print\n total([])", set()),
        ("def g():\n global total\n total = 1\ntotal = make\ndef f(): total([])", set()),
        ("def f(cart): cart.add()", set()),
        ("def f(): Cart().pay()", {*CART, "Base.pay"}),
        ("def f():\n c = Cart()\n c = Named()\n c.name()", {*CART, "Named"}),
        ("def f(c: 'Optional[Cart]'): c.add()", {"Cart.add"}),
        ("def f(c: Cart | None = None): c.base.name()", {"Base.name", "Cart.base"}),
        ("def f(c: Cart | Named): c.name()", set()),
        ("def f(c: list[Cart]): c.add()", set()),
        ("def f(c: type[Cart]): c()", CART),
        ("def f(): make().add(), built().pay()", {"make", "built", "Cart.add", "Base.pay"}),
        ("async def f(): (await fetch()).add(), fetch().pay()", {"fetch", "Cart.add"}),
        ("def f():\n with Cart.empty() as c: c.add()", {"Cart.empty", "Cart.add"}),
        ("class f(Cart, Named):\n def m(self): self.name(), super().add()", {"Named.name", "Cart.add"}),
        ("class f(dict, Named):\n def m(self): self.name()", set()),
        ("class f:\n def __init__(self, c: Cart): self.c = c\n def m(self): self.c.add()", {"Cart.add"}),
        ("class f:\n total = 1\n def m(self): total([])", {"total"}),
    ],
)
def test_calls_resolve(repo, code, callees):
    repo.write("src/shop/__init__.py", "from .lib import total as exported")
    repo.write("src/shop/lib.py", LIB)
    repo.write("src/shop/app.py", "from shop.lib import *\n" + code)
    repo.apply()
    caller = "src/shop/app.py::" + ("f.m" if code.startswith("class") else "f")
    assert linked(repo, caller, "callees") == {f"src/shop/lib.py::{name}" for name in callees}


def test_every_kind_of_link(repo):
    repo.write("src/shop/lib.py", LIB)
    repo.write("tests/helpers.py", "from shop.lib import Cart\ndef fill(): Cart().pay()")
    repo.write("tests/json.py", "def dumps(): ...")
    repo.write(
        "tests/test_cart.py",
        """
        import helpers, json
        from shop.lib import total
        def test_pay(): helpers.fill(), json.dumps()
        def test_nothing(): ...
        class TestCart:
            def setUp(self): helpers.fill()
            def test_set_up(self): ...
        """,
    )
    repo.apply()
    lib, tests = "src/shop/lib.py", {"tests/test_cart.py::test_pay", "tests/test_cart.py::TestCart.test_set_up"}
    assert linked(repo, f"{lib}::Base", "subclasses") == {f"{lib}::Cart", f"{lib}::Named"}
    assert linked(repo, f"{lib}::Cart", "bases") == {f"{lib}::Base"}
    assert linked(repo, lib, "importers") == {"tests/helpers.py", "tests/test_cart.py"}
    assert linked(repo, f"{lib}::total", "importers") == {"tests/test_cart.py"}
    assert not linked(repo, f"{lib}::total", "callers") | linked(repo, f"{lib}::total", "tests")
    assert not linked(repo, "tests/json.py::dumps", "callers")
    assert linked(repo, f"{lib}::Base.pay", "tests") == linked(repo, lib, "tests") == tests
    ids = repo.ids()
    with repo.registry() as db:
        assert graph.reach(db, [ids[f"{lib}::Base.pay"]])[ids["tests/test_cart.py::test_pay"]] == 2


def test_all_limits_a_star_import_and_cycles_end(repo):
    repo.write("a.py", "from b import *\nfrom b import loop\n__all__ = ['f']\ndef f(): ...\ndef g(): ...")
    repo.write("b.py", "from a import *\nfrom a import loop\nclass C(C): ...\ndef h(): f(), g(), loop(), C().x()")
    repo.apply()
    assert linked(repo, "b.py::h", "callees") == {"a.py::f", "b.py::C"}


def test_a_package_means_its_own_submodule_and_not_a_star_imported_one(repo):
    repo.write("base/__init__.py", "from . import fields")
    repo.write("geo/__init__.py", "from base import *")
    repo.write("app.py", "from geo import fields\nfields.f()")
    for package in ("base", "geo"):
        repo.write(f"{package}/fields.py", "def f(): ...")
    repo.apply()
    assert linked(repo, "app.py", "callees") == {"geo/fields.py::f"}


def test_only_the_files_that_could_differ_are_resolved_again(shop, monkeypatch):
    resolved, link = [], uses.link
    monkeypatch.setattr(uses, "link", lambda *args: resolved.append(args[1]) or link(*args))
    for text, expected in [
        ("def total(items):\n    return 2\n\ndef other(): ...\n", ["lib.py"]),
        ("def total(items):\n    return 2\n\ndef other(x): ...\n", ["lib.py"]),
        ("def total(items, x):\n    return 2\n\ndef other(x): ...\n", ["app.py", "lib.py"]),
    ]:
        resolved.clear()
        shop.write("lib.py", text)
        shop.apply()
        assert resolved == expected


def test_links_follow_files_that_come_break_and_go(repo):
    repo.write("app.py", "from ns.deep import lib\ndef f(): lib.g()")
    repo.apply()
    for text in ("def g(): ...", "def g(:"):
        path = repo.write("ns/deep/lib.py", text)
        repo.apply()
        assert list(connections(repo, "app.py::f")) == ["ns/deep/lib.py::g"]
    path.unlink()
    repo.apply()
    assert connections(repo, "app.py::f") == {}


def test_connections_show_whichever_agent_holds_the_place(shop):
    ids = shop.ids()
    with shop.registry() as db:
        pair = [agents.get_agent(db, ids[f"lib.py::{name}"]) for name in ("other", "total")]
        rebind.rebind(shop.project, db, *pair)
        assert connections(shop, "app.py::checkout") == {"lib.py::total": ids["lib.py::other"]}
        forget.remove_agents(shop.project, db, [ids["lib.py::other"]])
    shop.apply()
    assert connections(shop, "app.py::checkout") == {"lib.py::total": shop.ids()["lib.py::total"]}


def test_links_never_become_memory(shop):
    path, ids = state_path(shop, "app.py::checkout"), shop.ids()
    state = AgentState.load(path)
    state.connections["friend"] = ids["lib.py"]
    state.save(path)
    shop.write("app.py", "import lib\n\ndef checkout():\n    return lib.other()\n")
    for _ in ("merged", "rebuilt from the folders"):
        shop.apply()
        assert connections(shop, "app.py::checkout") == {"lib.py::other": ids["lib.py::other"], "friend": ids["lib.py"]}
        with shop.registry() as db:
            held = forget.memory_of(db, shop.project.state_dir, ids.values())
        assert held == {ids["app.py::checkout"]: ["1 connection"]}
        shop.project.registry_path.unlink()


def test_dependents_hear_of_what_matters_to_them(shop):
    ids = shop.ids()
    with shop.registry() as db:
        subscriptions.add(db, ids["lib.py::other"], SubscriptionPattern(tags=["signature"]))

    def told(text):
        shop.write("lib.py", text + "\ndef other():\n    print('other')\n")
        events = dependency_events(shop.apply())
        assert all(event["agents"] == [ids["app.py::checkout"]] for event in events)
        return [describe_event(event).removeprefix("told 1 dependent: ") for event in events]

    assert told("def total(items):\n    return sum(items) + 2\n") == []
    assert told("def total(items, tax):\n    return sum(items) + 2\n") == ["changed the signature of lib.py::total"]
    assert told("") == ["removed lib.py::total"]
    assert told("def total(items, tax):\n    return sum(items) + 2\n") == ["restored lib.py::total"]
    assert told("def whole(items, tax):\n    return sum(items) + 2\n") == ["renamed lib.py::total -> lib.py::whole"]
    with shop.registry() as db:
        (event,) = inbox.pending(db, ids["app.py::checkout"])
        assert event["dependency"]["kinds"] == ["signature", "removed", "restored", "renamed"]
        assert [each["type"] for each in inbox.pending(db, ids["lib.py::other"])] == ["DependencyChangedEvent"]


def test_moving_both_sides_tells_nobody(repo):
    repo.write("old/lib.py", "def total(items):\n    return sum(items)\n")
    repo.write("old/app.py", "from .lib import total\ndef checkout():\n    return total([])\n")
    repo.apply()
    (repo.root / "old").rename(repo.root / "new")
    assert not dependency_events(repo.apply())
    assert connections(repo, "new/app.py::checkout") == {"new/lib.py::total": repo.ids()["new/lib.py::total"]}


def test_a_pass_with_no_change_does_not_import_the_resolver(shop):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "remora", "apply"]
    imported = subprocess.run(command, cwd=shop.root, capture_output=True, text=True, check=True).stderr
    assert "remora.reconcile.reconciler" in imported
    assert "remora.languages.python.linking" not in imported
