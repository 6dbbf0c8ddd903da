"""A repository of several languages: which files get agents, and what an upgrade, a role and a daemon make of them."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from daemons import serving
from remora.assistants.hook import answer_to
from remora.core import RemoraError, discover
from remora.daemon.control import claim
from remora.operations import agents, links, notes, roles, status
from remora.operations.check import check
from remora.registry.tables import events, inbox
from support import REMORA, Repo

TOTAL = "export function total(prices) {\n  const sum = prices.reduce(add, 0);\n  return round(sum * RATE, 2);\n}\n"
FILES = {
    "cart.py": "def total(prices):\n    sum = prices.reduce(add, 0)\n    return round(sum * RATE, 2)\n",
    "cart.ts": "export interface Item { price: number }\n" + TOTAL,
    "cart.cjs": "exports.total = function (prices) { return prices.length };\n",
    "cart.go": "package shop\n\ntype Cart struct{}\n\nfunc (c *Cart) Total() int { return 1 }\n",
    "cart.rs": "struct Cart;\nimpl Cart {\n    fn total(&self) -> u32 { 1 }\n}\n",
    "Cart.java": "class Cart {\n    int total() { return 1; }\n}\n",
    "bin/nightly": "#!/usr/bin/env python3\ndef main(): ...\n",
    "bin/deploy": "#!/bin/sh\nmain() { :; }\n",
    "package.json": "{}",
    "README.md": "def f(): ...\n",
}
MINIFIED = "".join(f"function f{n}(a){{return a+{n};}}" for n in range(200))


@pytest.fixture
def shop(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    return repo


def described(repo):
    repo.apply()
    return {each["fqn"]: (each["language"], each["kind"]) for each in agents.list_agents(repo.project)}


def test_each_language_gets_agents(shop):
    found = described(shop)
    assert {fqn: each for fqn, each in found.items() if "::" in fqn} == {
        "cart.py::total": ("python", "function"),
        "cart.ts::Item": ("typescript", "interface"),
        "cart.ts::total": ("typescript", "function"),
        "cart.cjs::total": ("javascript", "function"),
        "cart.go::Cart": ("go", "struct"),
        "cart.go::Cart.Total": ("go", "method"),
        "cart.rs::Cart": ("rust", "struct"),
        "cart.rs::Cart.total": ("rust", "method"),
        "Cart.java::Cart": ("java", "class"),
        "Cart.java::Cart.total": ("java", "method"),
        "bin/nightly::main": ("python", "function"),
    }
    assert {node.fqn: node.language for node in discover(shop.root)} == {fqn: each[0] for fqn, each in found.items()}
    assert status.status(shop.project)["agents"]["files"] == 7


def test_the_setting_chooses_languages_and_adding_one_is_no_news(shop):
    shop.write("remora.toml", 'languages = ["go"]')
    assert {language for language, _ in described(shop).values()} == {"go"}
    shop.write("remora.toml", 'languages = ["go", "python"]')
    assert shop.apply(paths=["cart.go"]).events == []
    assert "bin/nightly::main" in shop.ids()
    shop.write("remora.toml", 'languages = ["golang"]')
    with pytest.raises(RemoraError, match="one or more of python, typescript"):
        shop.apply()


def released(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "fixtures/format-1/state.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return Repo(tmp_path.resolve() / "project")


def test_an_upgrade_waits_for_the_released_daemon_to_stop(tmp_path):
    shop = released(tmp_path)
    with claim(shop.project):
        shop.project.daemon_path.write_text("{}")
        with pytest.raises(RemoraError, match="remora stop"):
            shop.apply()
        event = {"hook_event_name": "SessionStart", "cwd": str(shop.root), "session_id": "s"}
        assert "remora stop" in answer_to(event)["systemMessage"]
    shop.apply()
    assert shop.apply().actions == []


def test_an_upgrade_adds_the_new_agents_with_no_event_and_no_finding(tmp_path):
    shop = released(tmp_path)
    untouched = Repo(shutil.copytree(shop.root, shop.root.with_name("untouched"), symlinks=True))
    for path, text in (FILES | {"app.ts": "import { gone } from './cart';\n"}).items():
        if path != "cart.py":
            shop.write(f"web/{path}", text)
    shop.commit()
    assert shop.apply().events == untouched.apply().events == []
    assert {"web/cart.ts::total", "web/bin/nightly::main"} <= shop.ids().keys()
    assert check(shop.project) == check(untouched.project)
    with shop.registry() as db, untouched.registry() as other:
        assert events.last_seq(db) == events.last_seq(other)
        assert inbox.pending(db, shop.ids()["web/cart.ts::total"]) == []
    shop.write("web/new.ts", TOTAL.replace("RATE", "1"))
    assert [event["path"] for event in shop.apply().events] == ["web/new.ts"]


@pytest.mark.parametrize(("new", "is_followed"), [("money.js", True), ("money.tsx", True), ("money.py", False)])
def test_an_agent_moves_only_within_its_family(repo, new, is_followed):
    repo.write("cart.ts", TOTAL)
    repo.apply()
    before = repo.ids()["cart.ts::total"]
    (repo.root / "cart.ts").unlink()
    repo.write(new, FILES["cart.py"] if new.endswith(".py") else TOTAL)
    assert described(repo)[f"{new}::total"][0] == {"js": "javascript", "tsx": "typescript", "py": "python"}[new[6:]]
    assert (repo.ids()[f"{new}::total"] == before) == is_followed


@pytest.mark.parametrize(
    ("path", "text", "place", "reason"),
    [
        ("static/vendor/lib/a.js", TOTAL, "static/vendor", "vendored"),
        ("vendor/example.com/a/a.go", FILES["cart.go"], "vendor", "vendored"),
        ("a.min.js", TOTAL, "a.min.js", "by its name"),
        ("a.js", MINIFIED, "a.js", "minified"),
        ("dist/a.js", TOTAL + "//# sourceMappingURL=a.js.map", "dist/a.js", "output"),
    ],
)
def test_foreign_code_is_left_out_with_a_reason_unless_it_is_asked_for(repo, path, text, place, reason):
    repo.write(path, text)
    for _ in range(2):
        assert described(repo) == {} and discover(repo.root) == []
        (skipped,) = status.status(repo.project)["skipped"]
        assert skipped["path"] == place and reason in skipped["reason"] and "track_anyway" in skipped["reason"]
    repo.write("remora.toml", f'track_anyway = ["{place}"]')
    assert path in described(repo) and status.status(repo.project)["skipped"] == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("_vendor/six.py", FILES["cart.py"]),
        ("shop/vendor/Cart.java", FILES["Cart.java"]),
        ("icon.js", f"const a = '{'A' * 5000}'"),
    ],
)
def test_own_code_is_not_taken_for_foreign(repo, path, text):
    repo.write(path, text)
    assert path in described(repo)


@pytest.mark.parametrize(
    ("line", "covered"), [("", ["cart.py"]), ('languages = ["go", "typescript"]', ["cart.ts", "cart.go"])]
)
def test_a_role_covers_python_unless_it_names_languages(shop, line, covered):
    shop.write("swarm/roles/r.toml", f'run = ["{sys.executable}", "-c", ""]\n{line}'.replace("\\", "/"))
    roles.grant_trust(shop.project, lambda overview: None)
    paths = ("cart.py", "cart.ts", "cart.go")
    assert [path for path in paths if roles.try_role(shop.project, "r", path)["covered"]] == covered


def test_links_and_impact_say_where_they_cannot_look(shop):
    (reason,) = links.links(shop.project, "Cart.Total")["not_followed"]
    assert "Go" in reason and links.impact(shop.project, "cart.go")["not_followed"][:-1] == [reason]
    assert (
        reason in shop.run("links", "Cart.Total").stdout and reason in shop.run("impact", "cart.go", "--tests").stderr
    )
    assert "not_followed" not in links.links(shop.project, "cart.ts::total")


def test_a_script_that_is_emptied_and_written_again_keeps_its_agents(shop):
    shop.apply()
    before = shop.ids()
    shop.write("bin/nightly", "")
    assert shop.apply(hold=()).held == {"bin/nightly"}
    shop.write("bin/nightly", FILES["bin/nightly"])
    assert shop.apply().actions == [] and shop.ids() == before


def test_the_daemon_sees_scripts_and_pinned_text(shop):
    with serving(shop) as daemon:
        notes.add(shop.project, "README.md", "Why.")
        for path, text, expected in [
            ("README.md", "Other words.\n", ["edited README.md"]),
            ("bin/nightly", FILES["bin/nightly"].replace("...", "return 1"), ["edited bin/nightly::main"]),
            ("bin/new", "#!/usr/bin/python\n", ["created bin/new"]),
        ]:
            shop.write("package.json", '{"name": "%s"}' % path)  # noqa: UP031
            shop.write(path, text)
            assert daemon.changes(1) == [expected]


def test_a_grammar_is_loaded_only_for_a_file_that_needs_it(shop):
    def grammars():
        command = [sys.executable, "-X", "importtime", *REMORA[1:], "apply"]
        report = subprocess.run(command, cwd=shop.root, capture_output=True, text=True, check=True).stderr
        return {name.partition(".")[0] for name in report.split() if name.startswith("tree_sitter_")}

    shop.apply()
    assert grammars() == set()
    shop.write("cart.go", FILES["cart.go"] + "\nfunc main() {}\n")
    assert grammars() == {"tree_sitter_go"}


@pytest.mark.parametrize(("comment", "skipped"), [("/**\n * The sum.\n */\n", None), ("", "it has no docstring")])
def test_a_doc_comment_counts_as_a_docstring(repo, comment, skipped):
    repo.write("cart.ts", comment + TOTAL)
    repo.write("swarm/roles/r.toml", 'run = ["git", "--version"]\nwhen = "docstring"\nlanguages = ["typescript"]')
    roles.grant_trust(repo.project, lambda overview: None)
    assert roles.try_role(repo.project, "r", "total")["skipped"] == skipped


def test_renaming_a_java_class_with_its_constructor_trips_no_guard(repo):
    source = (
        "class Cart {\n    Cart(int size) { items = new Item[size]; }\n    int Best() { return items.length; }\n}\n"
    )
    repo.write("Shop.java", source)
    notes.guard(repo.project, "Shop.java::Cart", "Audited")
    repo.write("Shop.java", source.replace("Cart", "Basket"))
    assert check(repo.project) == [] and notes.list_notes(repo.project)[0]["fqn"] == "Shop.java::Basket"


def test_trait_methods_with_the_same_body_do_not_swap_ids(repo):
    impl = "impl TRAIT for Id {\n    fn fmt(&self, f: &mut Formatter) -> Result { self.0.fmt(f) }\n}\n"
    repo.write("id.rs", impl.replace("TRAIT", "Display"))
    repo.apply()
    before = repo.ids()["id.rs::Id.fmt"]
    repo.write("id.rs", impl.replace("TRAIT", "Debug") + impl.replace("TRAIT", "Display"))
    repo.apply()
    assert repo.ids()["id.rs::Id.fmt#2"] == before


@pytest.mark.parametrize(
    ("path", "start", "template"),
    [
        ("a.ts", "", "const OWNER = {\n  pipe() { return pipeArguments(this, arguments) },\n}\n"),
        ("a.go", "package a\n", "func (o OWNER) pipe() int { return pipeArguments(o, arguments) }\n"),
        ("a.rs", "", "impl OWNER {\n    fn pipe(&self) -> u8 { pipeArguments(self, arguments) }\n}\n"),
    ],
)
def test_equal_methods_of_owners_that_are_no_agents_keep_their_ids(repo, path, start, template):
    first, second = (template.replace("OWNER", owner) for owner in ("First", "Second"))
    repo.write(path, start + first + second)
    repo.apply()
    before = repo.ids()
    first = first.replace("arguments)", "others)")
    repo.write(path, start + first + second)
    repo.apply()
    assert repo.ids() == before
    repo.write(path, start + first + second.replace("Second", "Other"))
    repo.apply()
    assert repo.ids()[f"{path}::Other.pipe"] == before[f"{path}::Second.pipe"]
