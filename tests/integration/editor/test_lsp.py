import shlex
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from lsprotocol import types

from daemons import serving
from editors import editing, folder
from proposing import propose, stored
from remora.operations import notes
from support import Repo

pytestmark = pytest.mark.anyio

CART = "def total(prices, tax=0):\n    return round(sum(prices) * (1 + tax), 2)\n\n\ndef spare():\n    return 0\n"
SHOP = "from cart import total\n\n\ndef checkout(prices):\n    return total(prices, tax=0.2)\n"
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([1]) == 1\n"


@pytest.fixture
def shop(repo):
    for path, text in {"cart.py": CART, "shop.py": SHOP, "test_cart.py": TEST}.items():
        repo.write(path, text)
    repo.commit("Round for the auditors")
    notes.add(repo.project, "total", "Rounds once, to the cent.")
    return repo


@pytest.mark.parametrize("has_daemon", [False, True])
async def test_findings_come_and_go_with_the_disk_in_two_editors(shop, has_daemon):
    with serving(shop) if has_daemon else nullcontext():
        async with editing(shop.root) as one, editing(shop.root) as other:
            one.type("cart.py")
            assert "Rounds once, to the cent." in await one.hover("cart.py", "total")
            shop.write("cart.py", CART.replace("tax", "vat"))
            for editor in (one, other):
                await editor.marked("shop.py", ("broken-call", 4))
            await other.marked("cart.py", ("stale-note", 0))
            shop.write("shop.py", SHOP.replace("tax", "vat"))
            for editor in (one, other):
                await editor.marked("shop.py")
            await one.act("cart.py", "round", "confirm the note")
            await other.marked("cart.py")
            if has_daemon:
                await one.act("cart.py", "round", "open the story")
                assert one.shown[0].external and f"/agents/{shop.ids()['cart.py::total']}" in one.shown[0].uri
                shop.run("stop")
                shop.write("shop.py", SHOP)
                await one.marked("shop.py", ("broken-call", 4))


async def test_hover_and_lenses_follow_a_buffer_that_does_not_parse_and_nothing_is_stored(shop):
    notes.guard(shop.project, "checkout", "Audited")
    events = shop.json("status")["last_seq"]
    async with editing(shop.root) as editor:
        editor.type("cart.py")
        editor.type("shop.py")
        said = await editor.hover("shop.py", "total(prices")
        assert "cart.py::total" in said and "Rounds once" in said and "Round for the auditors" in said
        assert await editor.hover("shop.py", "prices") is None
        titles = ["Note: Rounds once, to the cent.", "1 caller", "1 test"]
        lenses = await editor.lenses("cart.py")
        assert list(lenses) == [(0, title) for title in titles]
        await editor.run(lenses[0, "1 caller"])
        assert (editor.shown[0].uri, editor.shown[0].selection.start.line) == (editor.document("shop.py").uri, 3)

        editor.type("cart.py", "def half(\n\n" + CART.replace("def total", "def amount"))
        assert list(await editor.lenses("cart.py")) == [(2, title) for title in titles]
        assert "Rounds once" in await editor.hover("cart.py", "amount")
        editor.type("cart.py", "def spare():\n    return 0\n")
        assert await editor.lenses("cart.py") == {}

        editor.type("shop.py", "# Above.\n" + SHOP.replace("0.2", "0.3"))
        await editor.marked("shop.py", ("guard", 4))
        editor.type("shop.py", "x = (\n" + SHOP)
        await editor.marked("shop.py")
        editor.type("shop.py", SHOP.replace("0.2", "0.2, ("))
        await editor.marked("shop.py", ("guard", 3))
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document("shop.py")))
        await editor.marked("shop.py")
    assert shop.json("status")["last_seq"] == events


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 6), ("utf-16", 3), ("utf-32", 2)])
async def test_positions_line_ends_form_feeds_and_odd_paths(repo, tmp_path, encoding, width):
    path, text = (
        "[a] b#é%20/shop?.py",
        'from cart import total\r\n\f\r\nX = "\u2028"\r\nY = "é😀", total([], tax=1)\r\n',
    )
    repo.write("cart.py", CART)
    repo.write(path, text.encode())
    notes.add(repo.project, "total", "[run](command:x) <b>\n```\n# no")
    (link := tmp_path / "link").symlink_to(repo.root)
    async with editing(link, encoding=encoding) as editor:
        repo.write("cart.py", CART.replace("tax", "vat"))
        await editor.marked(path, ("broken-call", 3))
        editor.type(path, "\r\n" + text)
        await editor.marked(path, ("broken-call", 4))
        assert editor.diagnostics[editor.document(path).uri][0].range.end.character == 24 + width
        assert await editor.hover(path, types.Position(4, 7 + width)) is None
        assert "\n````text\n[run](command:x) <b>\n```\n# no\n````" in await editor.hover(
            path, types.Position(4, 8 + width)
        )


async def test_a_folder_gets_no_state_until_the_user_asks(repo, tmp_path):
    repo.write("cart.py", "LIMIT = 3\n" + CART)
    repo.write("notes.txt", "Words.\n")
    async with editing(repo.root) as editor:
        editor.type("cart.py")
        editor.type("notes.txt")
        assert (await editor.hover("cart.py", "total"), await editor.lenses("cart.py")) == (None, {})
        await editor.act("cart.py", "round", "add a note to total")
        assert "# note: TEXT" in editor.messages[0] and not (repo.root / ".remora").exists()
        await editor.act("cart.py", "LIMIT", "guard LIMIT", "Agreed")
        await editor.act("notes.txt", "Words", "add a note to notes.txt", "Kept by hand")
        editor.type("cart.py", "LIMIT = 4\n" + CART.replace("def spare", "# note: For later\n\n# More.\ndef spare"))
        await editor.marked("cart.py", ("guard", 0))
        await editor.act("cart.py", "# note", "pin this comment to spare")
        assert editor.edits[0].changes[editor.document("cart.py").uri][0].range.start.line == 5
        assert "Agreed" in await editor.hover("cart.py", "LIMIT")
        editor.type("cart.py", CART + "def unsaved():\n    pass\n")
        assert await editor.actions("cart.py", "pass") == {}
        editor.type("cart.py", "FRESH = 1\n" + CART.replace("spare():\n    return 0", "other():\n    print(1)"))
        assert await editor.actions("cart.py", "print") == await editor.actions("cart.py", "FRESH") == {}
        editor.type("cart.py", CART.replace("spare", "renamed"))
        await editor.act("cart.py", "return 0", "open the story")
        assert "For later" in (repo.root / ".remora/story.md").read_text() and editor.shown[0].uri.endswith("story.md")
        await editor.run(types.Command("", "remora.addNote", arguments=[str(tmp_path), "x", "y"]))
        assert "needs the arguments" in editor.messages[-1]
        assert [each["fqn"] for each in repo.json("notes")] == ["cart.py::LIMIT", "cart.py::spare", "notes.txt"]
        shutil.rmtree(repo.root / ".remora")
        await editor.until(lambda: "is gone" in editor.messages[-1])
    assert not (repo.root / ".remora").exists()


async def test_several_folders_and_languages(shop, tmp_path):
    other = Repo(tmp_path / "other")
    other.write("a.ts", "export function price(n: number) { return n * 2 }\n")
    other.write("b.ts", 'import { price as cost } from "./a"\nexport const x = () => cost(1)\n')
    other.write("a.go", "package a\n\nfunc Weigh(n int) int { return n }\n\nfunc Use() int { return Weigh(1) }\n")
    notes.add(other.project, "price", "Doubles")
    notes.add(other.project, "Weigh", "In grams")
    async with editing(shop.root) as editor:

        def change(added, removed):
            event = types.WorkspaceFoldersChangeEvent(added, removed)
            editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))

        change([folder(other.root)], [])
        editor.type(other.root / "b.ts")
        editor.type(other.root / "a.go")
        assert "Doubles" in await editor.hover(other.root / "b.ts", "cost(1")
        assert (
            "going by the name" in (said := await editor.hover(other.root / "a.go", "Weigh(1")) and "In grams" in said
        )
        assert (2, "1 possible caller") in await editor.lenses(other.root / "a.go")
        other.write("a.ts", "export function fee(n: number) { return n * 2 }\n")
        await editor.until(lambda: editor.marks(other.root / "b.ts"))
        shop.write("cart.py", CART.replace("tax", "vat"))
        await editor.marked("shop.py", ("broken-call", 4))
        change([], [folder(shop.root)])
        await editor.marked("shop.py")


async def test_a_likely_break_in_a_template_is_dismissed_or_mended(repo):
    model = "class Order:\n    def grand_total(self):\n        return sum(line.price for line in self.lines)\n"
    repo.write("models.py", model)
    for page in ("a.html", "b.html"):
        repo.write(page, "<p>\n{{ order.grand_total }}</p>\n")
    repo.apply()
    async with editing(repo.root) as editor:
        repo.write("models.py", model.replace("grand_total", "amount_due"))
        await editor.marked("b.html", ("likely-break", 1))
        await editor.marked("a.html", ("likely-break", 1))
        editor.diagnostics.pop(editor.document("a.html").uri)
        editor.type("a.html")
        await editor.marked("a.html", ("likely-break", 1))
        await editor.act("a.html", "grand", "dismiss")
        await editor.marked("a.html")
        repo.write("b.html", "<p>\n{{ order.amount_due }}</p>\n")
        await editor.marked("b.html")


async def test_a_proposal_is_an_edit_and_counts_as_accepted_once_it_is_saved(shop):
    proposal = propose(shop, "cart.py::spare", "def spare():\n    # None left.\n    return None\n")
    async with editing(shop.root) as editor:
        editor.type("cart.py", "# Above.\r\n" + CART.replace("\n", "\r\n").rstrip())
        action = (await editor.actions("cart.py", "return 0"))["accept the proposal for spare: It is better."]
        (edit,) = action.edit.document_changes[0].edits
        assert (edit.range.start, edit.range.end) == (types.Position(6, 0), types.Position(6, 12))
        assert edit.new_text == "    # None left.\r\n    return None"
        assert stored(shop, proposal).status == "pending" and (shop.root / "cart.py").read_text() == CART
        shop.write("cart.py", editor.texts["cart.py"].replace("    return 0", edit.new_text).encode())
        await editor.until(lambda: stored(shop, proposal).status == "accepted")


async def test_tests_and_checkers_run_only_with_trust(shop):
    checker = "print('shop.py:5: error: too much tax') if '0.9' in open('shop.py').read() else exit(); exit(1)"
    shop.write("check.py", checker)
    pytest_command, check = [sys.executable, "-m", "pytest"], shlex.join([sys.executable, "check.py"])
    shop.write("remora.toml", f"test_command = {pytest_command!r}\ncheckers = [{check!r}]\n")
    shop.write("conftest.py", "open('ran', 'w').close()\n")
    shop.commit()
    async with editing(shop.root) as editor:
        editor.type("cart.py")
        await editor.act("cart.py", "round", "run the tests of total")
        assert "remora trust" in editor.messages[-1] and not Path(shop.root / "ran").exists()
        shop.run("trust")
        await editor.act("cart.py", "round", "run the tests of total")
        assert editor.messages[-1].startswith("The tests passed: 1 passed")
        shop.write("test_cart.py", TEST.replace("== 1", "== 2"))
        await editor.act("cart.py", "round", "run the tests of total")
        assert (
            editor.shown[0].uri.endswith("tests.txt") and "test_total" in (shop.root / ".remora/tests.txt").read_text()
        )
        shop.write("shop.py", SHOP.replace("0.2", "0.9"))
        await editor.run(types.Command("", "remora.check", arguments=[str(shop.root), "cart.py"]))
        await editor.marked("shop.py", ("checker", 4))
    async with editing(shop.root) as editor:
        await editor.marked("shop.py", ("checker", 4))
        shop.write("shop.py", SHOP)
        await editor.marked("shop.py")


async def test_a_hover_is_not_fooled_by_a_name(repo):
    uses = ["self.run()", "subprocess.run([])", "other.run()", "'run(', 1  # we run(it)"]
    body = "".join(f"        {each}\n" for each in uses)
    repo.write("a.py", f"import subprocess\nclass A:\n    def run(self): pass\n    def go(self, other):\n{body}")
    repo.write("b.ts", "export const one = () => 1; export const two = () => 2\n")
    notes.add(repo.project, "A.run", "Blocks")
    async with editing(repo.root) as editor:
        editor.type("a.py")
        said = [await editor.hover("a.py", types.Position(*at)) for at in ((4, 13), (5, 19), (6, 14), (7, 9), (7, 25))]
        assert [each and each.partition(" `")[0] for each in said] == [
            *("**Remora**", None, "**Remora, going by the name**", None, None)
        ]
        editor.type("b.ts")
        assert "guard one" in await editor.actions("b.ts", "one") and "guard two" in await editor.actions("b.ts", "two")


async def test_a_finding_keeps_its_line_in_a_closed_file_that_does_not_parse(shop):
    async with editing(shop.root) as editor:
        shop.write("cart.py", CART.replace("tax", "vat"))
        await editor.marked("shop.py", ("broken-call", 4))
        shop.write("shop.py", "x = (\n\n" + SHOP)
        await editor.marked("shop.py", ("broken-call", 6))
        editor.type("shop.py", SHOP.replace("total(prices, tax=0.2)", "1"))
        await editor.marked("shop.py")


async def test_a_home_folder_is_no_project(isolated):
    (isolated / "a.py").write_text(CART)
    async with editing(isolated) as editor:
        editor.type("a.py")
        assert await editor.actions("a.py", "round") == {}
