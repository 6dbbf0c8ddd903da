"""Possible callers, and what `links` and `impact` say that they could not see."""

from pathlib import Path

import pytest

from remora import registry
from remora.languages.typescript.linking.resolver import Resolver
from remora.links import possible
from remora.operations import agents, browsing, links
from remora.operations.context import context
from remora.operations.review import review
from remora.turns import views
from remora.turns.model import prompt

FILES = {
    "cart.py": """
        class Cart:
            def __init__(self): pass
            def total(self): return 1
            def __len__(self): return 0
        class Sale(Cart):
            def total(self): return super().total()
        def sure(cart: Cart): return cart.total()
        def unsure(cart): return cart.total()
        def make(module): return module.Cart()
        def top(module): return module.sure()
    """,
    "package.json": '{"dependencies": {"lodash": "1"}}',
    "cart.ts": "export class Cart { constructor() {} total() {} }\nexport function parse() {}",
    "Row.tsx": "export default function Row() {}",
    "use.tsx": """
        import { Cart } from "./cart"
        import { parse } from "@/aliased"
        import Row from "@/Row"
        import _ from "lodash"
        import path from "node:path"
        function sure(cart: Cart) { cart.total() }
        function wrapped() { _.identity(1).total() }
        function aliased() { parse(); return <Row /> }
        function libraries() { _.total(); path.parse(""); JSON.parse("") }
    """,
    "use.js": "function unsure(cart) { cart.total() }\nfunction make(lib) { return new lib.Cart() }",
    "cart.go": "package p\ntype Cart struct{}\nfunc (c Cart) total() {}\nfunc unsure(c Cart) { c.total() }",
    "cart.rs": "struct Cart;\nimpl Cart { fn total(&self) {} }\nfn unsure(c: Cart) { c.total(); }",
    "Cart.java": "class Cart { Cart() {} void total() {} void unsure() { total(); } void make() { new Cart(); } }",
}
POSSIBLE = {
    "cart.py::Cart.total": ["cart.py::unsure"],
    "cart.py::Cart.__init__": ["cart.py::make"],
    "cart.py::Cart": ["cart.py::make"],
    "cart.py": [],
    "cart.ts::Cart.total": ["use.js::unsure", "use.tsx::wrapped"],
    "cart.ts::Cart.constructor": ["use.js::make"],
    "cart.ts::parse": ["use.tsx::aliased"],
    "Row.tsx::Row": ["use.tsx::aliased"],
    "cart.go::Cart.total": ["cart.go::unsure"],
    "cart.rs::Cart.total": ["cart.rs::unsure"],
    "Cart.java::Cart.total": ["Cart.java::Cart.unsure"],
    "Cart.java::Cart.Cart": ["Cart.java::Cart.make"],
}


@pytest.fixture
def shop(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    repo.commit()
    return repo


def unseen(repo, ref):
    return " ".join(links.links(repo.project, ref).get("not_followed", ()))


def test_each_family_of_languages_has_its_own(shop):
    assert {fqn: links.links(shop.project, fqn)["possible_callers"] for fqn in POSSIBLE} == POSSIBLE


def test_they_follow_edits(shop):
    shop.apply()
    (shop.root / "use.js").unlink()
    shop.write("cart.ts", "export class Cart { sum() {} }\nexport const other = { total() {} }")
    assert links.links(shop.project, "other.total")["possible_callers"] == ["use.tsx::sure", "use.tsx::wrapped"]


def test_every_face_has_them(shop):
    fqn, caller = "cart.py::Cart.total", "cart.py::unsure"
    assert f"Possible callers (1)\n  {caller}\n" in shop.run("links", fqn).stdout
    assert f"Possible callers (1)\n  {caller}\n" in shop.run("impact", fqn).stdout
    assert "2 resolved, 1 possible" in shop.run("show", fqn).stdout
    assert agents.show(shop.project, fqn)["links"]["possible_callers"] == [caller]
    assert context(shop.project, fqn)["links"]["possible_callers"] == [caller]
    assert [each["fqn"] for each in browsing.linked(shop.project, shop.ids()[fqn])["possible_callers"]] == [caller]
    assert f"may mean other code): {caller}" in prompt.portrait(views.LocalSurroundings(shop.project).look_up(fqn))


def test_impact_counts_the_old_name_and_says_where_it_stopped(shop):
    shop.apply()
    shop.write("cart.py", FILES["cart.py"].replace("def total(self): return 1", "def amount(self): return 1"))
    shop.write("package.json", "{}")
    found = links.impact(shop.project)
    assert "cart.py::unsure" in found["possible_callers"]
    assert any("what is reached" in each and "cart.py::sure" in each for each in found["not_followed"])
    assert any("package.json" in each for each in found["not_followed"])


def test_other_ways_to_be_called_unseen_are_named(shop):
    assert unseen(shop, "cart.py::Cart.total") == unseen(shop, "cart.py::Cart.__init__") == ""
    assert "linked to the base: cart.py::Cart.total" in unseen(shop, "Sale.total")
    assert "special methods" in unseen(shop, "Cart.__len__")
    for number in range(5):
        shop.write(f"broken{number}.py", "def (")
    assert "broken0.py, broken1.py, broken2.py and 2 more" in unseen(shop, "cart.py::Cart.total")
    assert unseen(shop, "cart.ts::parse") == ""


def test_the_readers_of_a_property_are_not_passed_off_as_all(repo):
    repo.write("oven.py", "class Oven:\n @property\n def heat(self): ...\n def show(self): return self.heat")
    repo.write("oven.ts", "export class Oven { get heat() { return 1 } }")
    for path in ("oven.py", "oven.ts"):
        assert "Uses of a property" in unseen(repo, f"{path}::Oven.heat")


def write_barrels(repo, count, inner):
    for number in range(count):
        repo.write(f"b{number}.ts", f'export * from "./{inner(number)}"\nexport function own{number}() {{}}')
        repo.write(f"u{number}.ts", f'import {{ far }} from "./b{number}"\nfunction use() {{ far() }}')


def test_a_chain_beyond_the_limit_ends_unresolved_and_is_reported(repo):
    repo.write("b120.ts", "export function far() {}")
    write_barrels(repo, 120, lambda number: f"b{number + 1}")
    found = links.links(repo.project, "far")
    assert "u119.ts::use" in found["callers"] and "u0.ts::use" in found["possible_callers"]
    assert len(found["callers"]) + len(found["possible_callers"]) == 120
    assert "limit of work" in found["not_followed"][0]
    with repo.registry() as db:
        assert "u0.ts" in possible.cut_short(db) and "u119.ts" not in possible.cut_short(db)
        assert not db.execute("SELECT 1 FROM problems").fetchone()


def test_many_barrels_over_one_wide_barrel_read_it_once(repo, monkeypatch):
    reads, read = [], Resolver._interface
    monkeypatch.setattr(Resolver, "_interface", lambda self, path: reads.append(path) or read(self, path))
    repo.write("wide.ts", "".join(f'export * from "./leaf{number}"\n' for number in range(60)))
    for number in range(60):
        repo.write(f"leaf{number}.ts", f"export function {f'near{number}' if number else 'far'}() {{}}")
    write_barrels(repo, 60, lambda number: "wide")
    assert len(links.links(repo.project, "far")["callers"]) == 60
    assert reads.count("leaf59.ts") <= 2


def test_an_upgrade_finds_them_in_files_that_have_not_changed(repo):
    repo.write("cart.py", FILES["cart.py"])
    repo.apply()
    with repo.registry() as db:
        db.execute("DROP TABLE link_unresolved")
        db.executescript(Path(registry.__file__).with_name("migrations").joinpath("0002_unresolved.sql").read_text())
    assert not repo.apply().events
    assert links.links(repo.project, "Cart.total")["possible_callers"] == ["cart.py::unsure"]


def test_a_short_list_of_callers_or_tests_does_not_pass_for_a_whole_one(repo):
    repo.write("deps.py", "def get_db():\n    return 1\ndef route(db=Depends(get_db)):\n    return db\n")
    assert "without a call, which `impact` follows, in: deps.py" in unseen(repo, "get_db")
    assert unseen(repo, "route") == "" and "by a framework" in repo.run("links", "route").stdout
    assert "through fixtures" in repo.run("impact", "route", "--tests").stderr
    assert "through fixtures" in " ".join(review(repo.project, "HEAD")["not_followed"])


def test_unread_code_is_named_where_it_may_hold_uses(repo):
    repo.write("a.py", "def f(): pass\n")
    repo.write("a.ts", "export function g() {}\n")
    repo.write("App.vue", "")
    repo.commit()
    assert unseen(repo, "f") == "" and "1 .vue file" in unseen(repo, "g")
    assert "1 .vue file" in " ".join(links.impact(repo.project, "g")["not_followed"])
    repo.write("new.rb", "")
    for found in (links.impact(repo.project), review(repo.project, "HEAD")):
        assert found["not_followed"] == ["These changed too, but have no agents: new.rb."]
