"""Identity, notes and guards in Go, Rust and Java, through real passes."""

import pytest

from remora.operations import notes
from support import Repo

GO_TYPE = "type Cart struct {\n\titems []Item\n\towner string\n}\n"
GO_TOTAL = """func (c *Cart) Total() int {
	sum := 0
	for _, item := range c.items {
		sum += item.Price * item.Count
	}
	return sum + Shipping(c.owner, 499)
}
"""
GO_EMPTY = "func (c Cart) IsEmpty() bool { return len(c.items) == 0 }\n"
GO_INIT = 'func init() { Register("cart", defaults) }\n'
GO_GROUPS = "const (\n\tLimit = 10\n)\n\ntype (\n\tItem struct {\n\t\tPrice, Count int\n\t\tLabel string\n\t}\n)\n"
GO = "package shop\n" + GO_EMPTY + GO_TYPE + GO_TOTAL + GO_INIT + GO_GROUPS

RUST_TYPE = "#[derive(Clone)]\npub struct Cart {\n    items: Vec<Item>,\n    owner: String,\n}\n"
RUST_TOTAL = """    #[must_use]
    pub fn total(&self) -> u32 {
        let sum: u32 = self.items.iter().map(|item| item.price * item.count).sum();
        sum + shipping(&self.owner, 499)
    }
"""
RUST_NEW = "    pub fn new() -> Cart {\n        Cart { items: vec![], owner: whoami() }\n    }\n"
RUST_DISPLAY = """impl fmt::Display for Cart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.owner)
    }
}
"""
RUST_OPEN = '#[cfg(unix)]\nfn home() -> PathBuf {\n    variable("HOME")\n}\n'
RUST = f"{RUST_TYPE}impl Cart {{\n{RUST_NEW}{RUST_TOTAL}}}\n{RUST_DISPLAY}{RUST_OPEN}"

JAVA_TOTAL = """    @Override
    public int total() {
        int sum = 0;
        for (Item item : items) sum += item.price * item.count;
        return sum + shipping(owner, 499);
    }
"""
JAVA_ADD = "    void add(Item item) {\n        items.add(item);\n    }\n"
JAVA_NEW = "    Cart(String owner) {\n        this.owner = requireNonNull(owner);\n    }\n"
JAVA = f"class Cart {{\n    static final int LIMIT = 10;\n{JAVA_NEW}{JAVA_ADD}{JAVA_TOTAL}}}\n"

FILES = {"cart.go": GO, "cart.rs": RUST, "Cart.java": JAVA}


def edit(path, old, new, **others):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new), **{f"other.{suffix}": text for suffix, text in others.items()}}


def above(path, code, old, new):
    return edit(path, code, code.replace(old, new) + code)


CASES = [
    ("cart.go::Cart.Total", edit("cart.go", "Total", "Sum"), "cart.go::Cart.Sum"),
    ("cart.go::Cart.Total", edit("cart.go", "Cart", "Basket"), "cart.go::Basket.Total"),
    ("cart.go::Cart.IsEmpty", edit("cart.go", "Cart", "Basket"), "cart.go::Basket.IsEmpty"),
    ("cart.go::Cart", edit("cart.go", "Cart", "Basket"), "cart.go::Basket"),
    ("cart.go::Cart.Total", edit("cart.go", GO_TOTAL, "", go=GO_TOTAL), "other.go::Cart.Total"),
    ("cart.go::Cart.Total", edit("cart.go", GO_TYPE, "", go=GO_TYPE), "cart.go::Cart.Total"),
    ("cart.go::Cart.Total", edit("cart.go", "499", "500"), "cart.go::Cart.Total edited"),
    ("cart.go::Cart", edit("cart.go", "499", "500"), "cart.go::Cart edited"),
    ("cart.go::Cart", edit("cart.go", "== 0", "< 1"), "cart.go::Cart edited"),
    ("cart.go::Item", edit("cart.go", "Item", "Line"), "cart.go::Line"),
    ("cart.go::init", above("cart.go", GO_INIT, '"cart"', '"tax"'), "cart.go::init#2"),
    ("cart.go::Limit", edit("cart.go", "Limit", "Most"), "cart.go::Most"),
    ("cart.go::Limit", edit("cart.go", "10", "11"), "cart.go::Limit edited"),
    ("cart.rs::Cart.total", edit("cart.rs", "total", "amount"), "cart.rs::Cart.amount"),
    ("cart.rs::Cart.new", edit("cart.rs", "Cart", "Basket"), "cart.rs::Basket.new"),
    ("cart.rs::Cart", edit("cart.rs", "Cart", "Basket"), "cart.rs::Basket"),
    ("cart.rs::Cart.total", edit("cart.rs", RUST_TOTAL, "", rs=f"impl Cart {{{RUST_TOTAL}}}"), "other.rs::Cart.total"),
    ("cart.rs::Cart.total", edit("cart.rs", "must_use", "inline"), "cart.rs::Cart.total edited"),
    (
        "cart.rs::Cart.fmt",
        edit("cart.rs", RUST_DISPLAY, RUST_DISPLAY.replace("Display", "Debug").replace("{}", "{:?}") + RUST_DISPLAY),
        "cart.rs::Cart.fmt#2",
    ),
    ("cart.rs::home", above("cart.rs", RUST_OPEN, "unix", "windows"), "cart.rs::home#2"),
    ("cart.rs::Cart.owner", edit("cart.rs", "String", "Box<str>"), "cart.rs::Cart.owner edited"),
    ("Cart.java::Cart.total", edit("Cart.java", "total", "amount"), "Cart.java::Cart.amount"),
    ("Cart.java::Cart.Cart", edit("Cart.java", "Cart", "Basket"), "Cart.java::Basket.Basket"),
    ("Cart.java::Cart", {"Cart.java": "", "shop/Cart.java": JAVA}, "shop/Cart.java::Cart"),
    (
        "Cart.java::Cart.total",
        edit("Cart.java", JAVA_TOTAL, "", java=f"class Till {{\n{JAVA_TOTAL}}}"),
        "other.java::Till.total",
    ),
    ("Cart.java::Cart.add", above("Cart.java", JAVA_ADD, "Item item", "Gift item"), "Cart.java::Cart.add#2"),
    ("Cart.java::Cart.Cart", above("Cart.java", JAVA_NEW, "String", "User"), "Cart.java::Cart.Cart#2"),
    ("Cart.java::Cart.LIMIT", edit("Cart.java", "10", "11"), "Cart.java::Cart.LIMIT edited"),
]


def state(repo):
    (note,) = notes.list_notes(repo.project)
    return "removed" if note["removed"] else note["fqn"] + (" edited" if note["stale"] else "")


@pytest.mark.parametrize(("fqn", "files", "expected"), CASES)
def test_a_guard_follows_its_code_here_and_on_a_fresh_clone(repo, fqn, files, expected):
    path = fqn.partition("::")[0]
    repo.write(path, FILES[path])
    agent_id = notes.guard(repo.project, fqn, "Audited", share=True)["agent_id"]
    repo.commit()
    for path, text in files.items():
        repo.write(path, text.encode())
    assert state(repo) == expected
    assert repo.ids()[expected.removesuffix(" edited")] == agent_id

    repo.git("checkout", "-q", "swarm")  # The clone must find the code without being told its new place.
    repo.commit()
    repo.git("clone", "-q", ".", "../clone")
    assert state(Repo(repo.root.with_name("clone"))) == expected


@pytest.mark.parametrize("path", FILES)
def test_every_id_survives_a_broken_save_a_rename_of_the_type_and_a_move(repo, path):
    repo.write(path, FILES[path])
    repo.apply()
    before = repo.ids()
    repo.write(path, FILES[path].replace("499)", "499"))
    repo.apply()
    assert repo.ids() == before
    (repo.root / path).unlink()
    repo.write(f"shop/{path}", FILES[path].replace("Cart", "Basket"))
    repo.apply()
    moved = {f"shop/{path}" + fqn.removeprefix(path).replace("Cart", "Basket"): each for fqn, each in before.items()}
    assert repo.ids() == moved


def test_methods_follow_a_rename_of_their_type_in_another_file(repo):
    for name in ("Cart", "Basket"):
        before = repo.ids()
        repo.write("cart.go", GO_TYPE.replace("Cart", name))
        repo.write("total.go", (GO_TOTAL + GO_EMPTY).replace("Cart", name))
        repo.apply()
    assert repo.ids() == {fqn.replace("Cart", "Basket"): each for fqn, each in before.items()}
