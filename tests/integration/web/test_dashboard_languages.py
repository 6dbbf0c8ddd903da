"""The dashboard on a project of several languages."""

from playwright.sync_api import expect

from browsers import card, sign_in, tab
from daemons import serving
from remora.operations import notes, testing

FILES = {
    "ui/Cart.tsx": "export const Cart = () => <ul id='a' />;\n",
    "ui/api.js": "const api = {\n  get() { return new Map() },\n};\n",
    "ui/types.ts": "interface Item { price: number }\nexport const LIMIT = 5;\n",
    "cart.go": "package a\n\ntype Cart struct{}\n\nfunc (c Cart) Total() int {\n\treturn 1\n}\n",
    "cart.rs": "fn total() -> u8 { 1 }\nfn bill() -> u8 { total() }\n",
    "Cart.java": "final class Cart {}\n",
    "cart.py": "def total(): pass\ndef fee(): pass\ndef test_fee(): globals()['fee']()\n",
    "deploy.yaml": "if: return 'a'\n",
}
# The fqn, the word beside its heading, and a token's class and text.
STORIES = [
    ("ui/Cart.tsx::Cart", "function", "tag", "ul"),
    ("ui/api.js::api.get", "method", "keyword", "new"),
    ("ui/types.ts::Item", "interface", "keyword", "interface"),
    ("ui/types.ts::LIMIT", "variable", "keyword", "const"),
    ("cart.go::Cart.Total", "method", "keyword", "func"),
    ("cart.rs::total", "function", "keyword", "fn"),
    ("Cart.java::Cart", "class", "keyword", "final"),
    ("cart.py::total", "function", "keyword", "def"),
]
NO_LINKS = [
    ("cart.go::Cart.Total", "does not resolve links in Go"),
    ("cart.rs::total", "does not resolve links in Rust"),
    ("Cart.java::Cart", "does not resolve links in Java"),
    ("ui/types.ts::LIMIT", "does not follow the uses of constants"),
    ("deploy.yaml", "does not follow the uses of text files"),
    ("cart.py::total", "No link to or from this code is known"),
]


def test_each_language_has_its_story_and_its_place_on_the_map(browser, repo):
    for path, source in FILES.items():
        repo.write(path, source)
    repo.commit()
    repo.apply()
    for pinned in ("ui/types.ts::LIMIT", "deploy.yaml"):
        notes.add(repo.project, pinned, "Mind this.")
    testing.run(repo.project, ["cart.py"], announce=lambda reason: None)
    ids = repo.ids()
    with serving(repo) as daemon, tab(browser) as page:
        sign_in(page, daemon)

        app = page.locator("script[type=module]").evaluate("script => script.src")
        router = page.evaluate_handle("app => import(new URL('router.js', app))", app)

        def visit(make_url, argument):
            router.evaluate(f"(router, to) => router.go(router.{make_url}(to))", argument)

        for fqn, word, token, text in STORIES:
            visit("agentUrl", ids[fqn])
            expect(page.locator("h1")).to_have_text(fqn.partition("::")[2])
            expect(page.locator(".title .heading")).to_contain_text(word)
            expect(card(page, "Source").locator(f".t-{token}").get_by_text(text, exact=True)).to_be_visible()

        for fqn, reason in NO_LINKS:
            visit("agentUrl", ids[fqn])
            expect(card(page, "Callers and callees")).to_contain_text(reason)

        visit("agentUrl", ids["cart.rs::total"])
        expect(page.get_by_role("group", name="Possible callers").get_by_role("link")).to_have_text(["bill"])

        visit("agentUrl", ids["cart.py::fee"])
        for group in ("Seen callers", "Tested by"):
            expect(page.get_by_role("group", name=group).get_by_role("link")).to_have_text(["test_fee"])

        visit("agentUrl", ids["deploy.yaml"])
        expect(card(page, "Source")).to_contain_text("if: return 'a'")
        expect(card(page, "Source").locator("[class^=t-]")).to_have_count(0)

        for path, name in [("", "deploy.yaml"), ("ui/api.js", "get"), ("ui/types.ts", "LIMIT"), ("cart.go", "Cart")]:
            visit("mapUrl", path)
            expect(page.locator(f"a[aria-label^='{name},']")).to_be_attached()
