"""What the commands say of code that is not Python."""

import pytest

FILES = {
    "cart.ts": "export interface Item { price: number }\nexport function total() { return 1 }\nexport const MAX = 5\n",
    "cart.test.ts": "import { total } from './cart'\ntest('adds', () => { total() })\n",
    "cart.go": "package cart\n\nfunc Sum() int { return 1 }\n",
    "cart.py": "def tax(): return 2\n",
}


@pytest.fixture
def shop(repo):
    for path, source in FILES.items():
        repo.write(path, source)
    repo.apply()
    return repo


def test_agents_and_show_use_the_languages_own_word(shop):
    assert "Item  interface 1-1" in shop.run("agents").stdout
    rows = [line.split() for line in shop.run("show", "Item").stdout.splitlines()]
    assert all(row in rows for row in (["type", "class"], ["kind", "interface"], ["language", "typescript"]))


def test_pinned_variables_can_be_listed(shop):
    shop.run("guard", "MAX", "Agreed with sales.")
    assert [agent["fqn"] for agent in shop.json("agents", "--type", "variable")] == ["cart.ts::MAX"]


def test_impact_lists_the_test_files_of_scripts(shop):
    shop.write("tax.ts", "export const RATE = 2;\nexport function vat(n) { return n * RATE; }\n")
    shop.write("index.ts", "export * from './bill';\n")
    shop.write("bill.ts", "import { vat } from './tax';\nexport function bill() { return vat(1); }\n")
    shop.write("tax.spec.ts", "import { vat } from './tax';\nit('adds', () => { vat(1); });\n")
    shop.write("__tests__/all.js", "it('loads', () => { require('../index'); });\n")
    shop.write("test/other.ts", "it('is apart', () => {});\n")
    for ref in ("vat", "tax.ts"):
        found = shop.json("impact", ref)
        assert (found["test_files"], found["test_ids"]) == (["__tests__/all.js", "tax.spec.ts"], [])
    shown = shop.run("impact", "vat").stdout
    assert "Test files to run (2)\n  __tests__/all.js" in shown and "No test is known" not in shown
    shop.commit()
    shop.write("tax.ts", "export const RATE = 2;\nexport function vat(n) { return RATE * n + 1; }\n")
    assert "tax.spec.ts" in shop.json("review", "--base", "HEAD")["test_files"]


def test_impact_does_not_call_code_untested_when_it_cannot_tell(shop):
    ref, gap = "Sum", "does not resolve links in Go"
    shown = shop.run("impact", ref).stdout
    assert gap in shown and "No test is known" not in shown
    tests = shop.run("impact", ref, "--tests")
    assert tests.stdout == "" and gap in tests.stderr


def test_impact_still_says_that_python_is_untested(shop):
    assert "No test is known to reach it.\nThe list of tests is partial." in shop.run("impact", "tax").stdout
