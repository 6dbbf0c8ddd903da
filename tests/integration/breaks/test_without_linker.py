"""Likely breaks in Rust, Go and Java, where names are followed by the paths that their files spell out."""

import pytest

from likely_steps import edit, start, warnings
from remora.breaks import likely

CART = "pub struct Basket {\n    pub n: u8,\n}\nimpl Basket {\n    pub fn weigh(&self) -> u8 { self.n * 3 + 1 }\n}\n"
LIMITS = "pub const MOST_ITEMS: u8 = 9;\npub const TWICE: u8 = MOST_ITEMS * 2;\npub fn get() -> u8 { 1 + 2 + 3 }\n"
RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\n',
    "src/lib.rs": "pub mod shop;\nmod pay;\n",
    "src/shop/mod.rs": "mod cart;\npub mod limits;\npub use cart::*;\n",
    "src/shop/cart.rs": CART,
    "src/shop/limits.rs": LIMITS,
    "src/pay.rs": "use crate::shop::{limits::{self, MOST_ITEMS}, Basket};\n"
    "fn a(b: Basket) {}\nfn b() -> u8 { MOST_ITEMS }\nfn c() { assert!(limits::get() > 0); }\n"
    "mod other {\n    use library::limits;\n    fn d() -> u8 { limits::MOST_ITEMS + limits::get() }\n}\n",
    "tests/it.rs": "use my_shop::shop::Basket;\n",
}
GO = {
    "api/go.mod": "module example.com/app\n",
    "api/cart/a.go": "package cart\n\nconst MostItems = 9\n\nfunc New() int { return 1 + 2 + 3 }\n",
    "api/cart/b.go": "package cart\n\ntype Basket struct{}\n\nfunc twice() int { return 2 * MostItems }\n",
    "api/cart/c.go": "package cart\n\nfunc (b Basket) GrandTotal() int { return 4 * 5 * 6 }\n",
    "api/main.go": 'package main\n\nimport (\n\tc "example.com/app/cart"\n\t"library.org/cart"\n)\n'
    "func a() { c.New() }\nfunc b() { cart.New() }\nfunc d(b c.Basket) { b.GrandTotal() }\n",
}
JAVA = {
    "main/shop/Basket.java": "package shop;\npublic class Basket {\n  int weigh() { return 1 + 2 + 3; }\n}\n",
    "test/shop/Till.java": "package shop;\nclass Till {\n  Basket basket;\n}\n",
    "main/pay/Card.java": "package pay;\nimport shop.Basket;\nclass Card {\n  void pay(Basket b) {}\n}\n",
    "main/pay/Cash.java": "package pay;\nimport library.Basket;\nclass Cash {\n  void pay(Basket b) {}\n}\n",
}
NESTED = "class Till {\n  static class Drawer {\n    int open() { return 1 + 2 + 3; }\n  }\n  Drawer drawer;\n}\n"
DRAWER = "class Drawer {\n  int open() { return 1 + 2 + 3; }\n}\n"
HIDDEN = {
    "go.mod": "module example.com/go-cart/v2\n",
    "a.go": "package cart\n\nconst MostItems = 9\n\nfunc SumUp() int { return 1 + 2 + 3 }\n",
    "b.go": 'package cart\n\nvar names = map[int]string{MostItems: "most"}\nvar b = Basket{MostItems: 1}\n',
    "cmd/main.go": 'package main\n\nimport `example.com/go-cart/v2` // "why"\n\n'
    "func a(cart Basket) { cart.SumUp() }\nfunc b() {\n\tcart := cart.SumUp()\n\tcart.SumUp()\n}\n",
}
SHARED = {
    "tests/it.rs": "mod common;\nfn a() { common::set_it_up(); }\n",
    "tests/common/mod.rs": "pub fn set_it_up() -> u8 { 1 + 2 + 3 }\nfn b() { assert!(set_it_up() > 0); }\n",
}
BASKETS = ["pay.rs:1", "pay.rs:2", "it.rs:1"]
CARDS = ["Card.java:2", "Card.java:4", "Till.java:3"]
DROP_LIMIT = ("src/shop/limits.rs", "pub const MOST_ITEMS: u8 = 9;")

CASES = {
    "a Rust file is removed": (RUST, [("src/shop/cart.rs", None, "")], ["mod.rs:1", *BASKETS]),
    "a Rust file is moved": (
        RUST,
        [("src/shop/limits.rs", None, "src/shop/caps.rs")],
        ["mod.rs:2", "pay.rs:1", "pay.rs:4"],
    ),
    "a Rust folder is moved": (
        RUST,
        [(path, None, path.replace("shop", "store")) for path in RUST if "/shop/" in path],
        ["lib.rs:1", "pay.rs:1", "pay.rs:4", "it.rs:1"],
    ),
    "a Rust file becomes a folder": (RUST, [("src/shop/cart.rs", None, "src/shop/cart/mod.rs")], []),
    "an attribute says where a Rust file is": (
        RUST,
        [("src/shop/cart.rs", None, "src/shop/b.rs"), ("src/shop/mod.rs", "mod cart", '#[path = "b.rs"]\nmod cart')],
        [],
    ),
    "a module becomes a library": (
        RUST,
        [("src/shop/limits.rs", None, ""), ("src/shop/mod.rs", "pub mod limits", "pub use library::limits")],
        [],
    ),
    "a struct is renamed": (RUST, [("src/shop/cart.rs", "Basket", "Bag")], BASKETS),
    "a constant is renamed": (RUST, [("src/shop/limits.rs", "MOST_ITEMS", "MOST")], ["pay.rs:1", "pay.rs:3"]),
    "a constant that another uses is removed": (RUST, [(*DROP_LIMIT, "")], ["limits.rs:2", "pay.rs:1", "pay.rs:3"]),
    "a constant is re-exported": (RUST, [(*DROP_LIMIT, "pub use library::MOST_ITEMS;")], []),
    "a glob may supply a constant": (RUST, [(*DROP_LIMIT, "pub use library::*;")], []),
    "a macro may define a constant": (RUST, [(*DROP_LIMIT, "define! { MOST_ITEMS }")], []),
    "a common name has its path": (RUST, [("src/shop/limits.rs", "fn get", "fn fetch")], ["pay.rs:4"]),
    "a helper of Rust tests is renamed": (
        SHARED,
        [("tests/common/mod.rs", "fn set_it_up", "fn prepare")],
        ["it.rs:2", "mod.rs:2"],
    ),
    "the helpers of Rust tests are removed": (SHARED, [("tests/common/mod.rs", None, "")], ["it.rs:1", "it.rs:2"]),
    "a variable hides a Go package": (HIDDEN, [("a.go", "SumUp", "AddUp")], ["main.go:7"]),
    "a variable hides no Go type": (
        GO | {"api/b.go": 'package main\nimport "example.com/app/cart"\nfunc e(cart int, b cart.Basket) {}\n'},
        [(f"api/cart/{n}.go", "Basket", "Hamper") for n in "bc"],
        ["b.go:3", "main.go:9"],
    ),
    "a Go constant is a map's key": (HIDDEN, [("a.go", "MostItems", "Most")], ["b.go:3"]),
    "a Go file is removed": (GO, [("api/cart/a.go", None, "")], ["b.go:5", "main.go:7"]),
    "a Go file of methods is removed": (GO, [("api/cart/c.go", None, "")], ["main.go:9"]),
    "a Go file stays in its package": (GO, [(f"api/cart/{n}.go", None, f"api/cart/{n}2.go") for n in "ac"], []),
    "a Go package is moved": (
        GO,
        [(path, None, path.replace("cart", "bag")) for path in GO if "/cart/" in path],
        ["main.go:7", "main.go:9"],
    ),
    "a Go constant is renamed": (GO, [("api/cart/a.go", "MostItems", "Most")], ["b.go:5"]),
    "a Go method is renamed": (GO, [("api/cart/c.go", "GrandTotal", "SumUp")], ["main.go:9"]),
    "a Java file is removed": (JAVA, [("main/shop/Basket.java", None, "")], CARDS),
    "a Java class takes another package": (
        JAVA,
        [("main/shop/Basket.java", "shop", "store"), ("main/shop/Basket.java", None, "main/store/Basket.java")],
        CARDS,
    ),
    "a Java class keeps its package": (JAVA, [("main/shop/Basket.java", None, "test/shop/Basket.java")], []),
    "a Java class stays in the default package": (
        {"Till.java": "class Till {\n  Drawer drawer;\n}\n", "Drawer.java": DRAWER},
        [("Drawer.java", None, "src/Drawer.java")],
        [],
    ),
    "a wildcard imported a Java class": (
        JAVA | {"main/pay/Card.java": JAVA["main/pay/Card.java"].replace("shop.Basket", "shop.*")},
        [("main/shop/Basket.java", None, "")],
        CARDS[1:],
    ),
    "a nested Java class gets a file": (
        {"Till.java": NESTED, "Drawer.java": ""},
        [("Till.java", NESTED, "class Till {\n  Drawer drawer;\n}\n"), ("Drawer.java", "", DRAWER)],
        [],
    ),
    "a Java package has a field's name": (
        {"A.java": "class A {\n  int annotations;\n}\n", "B.java": "import library.annotations.Named;\nclass B {}\n"},
        [("A.java", "int annotations;", "")],
        [],
    ),
    "a library's type has a constant's name": (
        {
            "A.java": "class A {\n  static int WEEK_DAY;\n}\n",
            "B.java": "class B {\n  int a() { return Calendar.WEEK_DAY; }\n  int b() { return A.WEEK_DAY; }\n}\n",
        },
        [("A.java", "static int WEEK_DAY;", "")],
        ["B.java:3"],
    ),
    "a Rust method has a field's name": (
        {"a.rs": "struct A {\n    file_type: u8,\n}\nfn f(e: Entry) { e.file_type(); }\n"},
        [("a.rs", "file_type: u8,", "")],
        [],
    ),
}


def not_looked_for(repo):
    with repo.registry() as db:
        return likely.not_looked_for(repo.project, db)


@pytest.mark.parametrize(("files", "edits", "expected"), CASES.values(), ids=CASES)
def test_a_change_is_reported_and_leaves_nothing_once_undone(repo, files, edits, expected):
    start(repo, files)
    edit(repo, *edits)
    assert {f"{each.file_path.rpartition('/')[2]}:{each.line}" for each in warnings(repo)} == set(expected)
    repo.git("add", "-A")
    repo.git("reset", "-q", "--hard")
    assert warnings(repo) == not_looked_for(repo) == []


def test_a_renamed_struct_is_not_said_to_be_removed(repo):
    start(repo, RUST)
    edit(repo, ("src/shop/cart.rs", "Basket", "Bag"))
    assert {each.message.rpartition(" is ")[2] for each in warnings(repo)} == {"now `Bag`"}


def test_check_names_what_it_could_not_follow(repo):
    start(repo, RUST | GO)
    edit(repo, (*DROP_LIMIT, "pub use library::*;"), ("api/cart/a.go", None, "api/cart/z.go"))
    result = repo.run("check")
    said = result.stdout + result.stderr
    assert "defined elsewhere: MOST_ITEMS." in said
    assert "Moved or deleted, and may have uses that were not found: api/cart/a.go." in said
