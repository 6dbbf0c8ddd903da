"""What `why` tells of a history without merges."""

import pytest

from histories import SHIP, TOTAL, commit, in_class, told
from remora.operations import notes
from remora.operations.why import why
from support import Repo


def test_the_story_goes_through_renames_and_moves_and_shows_this_code_alone(repo):
    first = commit(repo, "Add totals\n\nThe shop needs them.", {"cart.py": TOTAL + SHIP})
    commit(repo, "Ship later", {"cart.py": TOTAL + SHIP.replace("morning", "evening")})
    code = TOTAL.replace("1000", "500")
    commit(repo, "Lower the bar", {"cart.py": code + SHIP})
    commit(repo, "Explain", {"cart.py": (code := code.replace("    if", "    # Agreed with sales.\n    if")) + SHIP})
    commit(repo, "Rename", {"cart.py": (code := code.replace("total", "gross")) + SHIP})
    commit(repo, "Into a class", {"cart.py": SHIP, "shop/money.py": in_class("Bill", code)})
    commit(repo, "Into src", {"shop/money.py": None, "src/shop/money.py": in_class("Bill", code)})
    notes.add(repo.project, "gross", "Rounds once")
    ids, events = repo.ids(), repo.json("status")["last_seq"]

    answer = repo.json("why", "gross", "--diff")
    assert [(each["subject"], each["kinds"], each["fqn"]) for each in answer["commits"]] == [
        ("Into src", ["moved"], "src/shop/money.py::Bill.gross"),
        ("Into a class", ["moved"], "shop/money.py::Bill.gross"),
        ("Rename", ["renamed"], "cart.py::gross"),
        ("Explain", ["cosmetic"], "cart.py::total"),
        ("Lower the bar", ["edited"], "cart.py::total"),
        ("Add totals", ["created"], "cart.py::total"),
    ]
    oldest = answer["commits"][-1]
    assert (oldest["commit"], oldest["author"], oldest["body"]) == (first, "Test", "The shop needs them.")
    assert [each["text"] for each in answer["notes"]] == ["Rounds once"] and answer["complete"]
    changed = [line for line in answer["commits"][4]["diff"].split("\n") if line[0] in "+-"]
    assert changed == ["-    if amount > 1000:", "+    if amount > 500:"] and answer["commits"][1]["diff"] == ""
    assert (repo.ids(), repo.json("status")["last_seq"]) == (ids, events)

    text = repo.run("why", "gross").stdout
    assert text.index("Rounds once") < text.index("Into src") and "cart.py::total -> gross" in text
    assert "Explain" not in text and "1 more commit changed only comments" in text
    assert "Explain" in repo.run("why", "gross", "--all").stdout


@pytest.mark.parametrize(
    ("path", "name", "code"),
    [
        ("a.ts", "total", "export function total(items: Item[]) {\n  return items.map(price).reduce(add, 10);\n}\n"),
        ("a.js", "total", "const total = (items) => {\n  return items.map(price).reduce(add, 10);\n};\n"),
        ("a.go", "total", "package a\n\nfunc total(items []Item) int {\n  return reduce(prices(items), add, 10)\n}\n"),
        ("a.rs", "total", "fn total(items: &[Item]) -> u32 {\n  return items.iter().map(price).fold(10, add);\n}\n"),
        ("A.java", "total", "class A {\n int total(List items) {\n  return items.map(price).reduce(add, 10);\n }\n}\n"),
    ],
)
def test_every_language_even_while_a_file_is_broken(repo, path, name, code):
    commit(repo, "Add", {path: code})
    commit(repo, "Comment", {path: (code := code.replace("  return", "  // All.\n  return"))})
    commit(repo, "Break", {path: code + "\n) } (\n"})
    commit(repo, "Edit", {path: (code := code.replace("10", "20")) + "\n) } (\n"})
    commit(repo, "Mend", {path: code})
    commit(repo, "Both", {path: None, f"lib/{path}": code.replace(name, "gross")})
    assert told(repo, "gross") == ["Both: renamed moved", "Edit: edited", "Comment: cosmetic", "Add: created"]


def test_a_doc_comment_is_part_of_its_definition(repo):
    code = "class A {\n /**\n  * Adds.\n  */\n int one() { return 1; }\n int two() { return 2; }\n}\n"
    commit(repo, "Add", {"A.java": code})
    commit(repo, "Explain", {"A.java": code.replace("Adds", "Counts")})
    assert (told(repo, "one"), told(repo, "two")) == (["Explain: cosmetic", "Add: created"], ["Add: created"])


def test_python_2_is_read(repo):
    old = 'def report(rows):\n\ttry:\n\t\tprint "rows", `rows`, 0777L\n\texcept IOError, e:\n\t\traise Stop, e\n'
    commit(repo, "Add", {"a.py": b"# caf\xe9\n" + (old + TOTAL).encode()})
    commit(repo, "Edit both", {"a.py": (old := old.replace('"rows"', '"lines"')) + TOTAL.replace("1000", "5")})
    commit(repo, "Comment", {"a.py": (old := old.replace("try:", "try:  # Pipes close.")) + TOTAL.replace("1000", "5")})
    commit(repo, "Move", {"a.py": TOTAL.replace("1000", "5"), "b.py": old})
    commit(repo, "Port", {"b.py": 'def report(rows):\n    print("lines", rows)\n'})
    assert told(repo, "report") == [
        "Port: edited",
        "Move: moved",
        "Comment: cosmetic",
        "Edit both: edited",
        "Add: created",
    ]
    assert told(repo, "total") == ["Edit both: edited", "Add: created"]


@pytest.mark.parametrize("damage", ["def half(:\n", "x = (\n", "<<<<<<< ours\n"])
def test_an_edit_beside_a_syntax_error_keeps_its_commit(repo, damage):
    commit(repo, "Add", {"a.py": TOTAL})
    commit(repo, "Break", {"a.py": damage + TOTAL})
    commit(repo, "Edit", {"a.py": damage + TOTAL.replace("1000", "5")})
    commit(repo, "Mend", {"a.py": TOTAL.replace("1000", "5")})
    assert told(repo, "total") == ["Edit: edited", "Add: created"]


@pytest.mark.parametrize("broken", [b'x = """\n' + TOTAL.encode(), b"\0"])
def test_code_that_an_error_hid_is_followed_and_the_answer_says_so(repo, broken):
    commit(repo, "Add", {"a.py": TOTAL})
    commit(repo, "Break", {"a.py": broken})
    commit(repo, "Mend", {"a.py": TOTAL})
    answer = why(repo.project, "total")
    assert answer["commits"][-1]["subject"] == "Add" and "Mend: created" not in told(repo, "total")
    assert not broken.startswith(b"\0") or ("did not parse" in answer["not_followed"][0] and not answer["complete"])


def test_reverts(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    commit(repo, "Edit", {"a.py": TOTAL.replace("1000", "5") + SHIP})
    repo.git("revert", "--no-edit", "HEAD")
    commit(repo, "Drop", {"a.py": SHIP})
    repo.git("revert", "--no-edit", "HEAD")
    commits = why(repo.project, "total")["commits"]
    assert [(each["subject"], each["remark"]) for each in commits] == [
        ('Revert "Drop"', "restored"),
        ("Drop", "removed"),
        ('Revert "Edit"', None),
        ("Edit", None),
        ("Add", None),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_move_in_two_commits(repo, order):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    for message, files in [("Cut", {"a.py": SHIP}), ("Paste", {"b.py": TOTAL.replace("1000", "5")})][::order]:
        commit(repo, message, files)
    assert told(repo, "total") == ["Paste: moved edited", "Add: created"]


def test_a_copy_and_a_stranger_under_an_old_name_are_new(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    commit(repo, "Copy", {"b.py": TOTAL})
    commit(repo, "Drop", {"a.py": TOTAL})
    commit(repo, "Other", {"a.py": TOTAL + "def ship(name):\n    return Boat(name, crew=hire(12), flag=None)\n"})
    assert (told(repo, "b.py::total"), told(repo, "ship")) == (["Copy: created"], ["Other: created"])


def test_an_extracted_helper_names_where_it_came_from(repo):
    commit(repo, "Add", {"a.py": TOTAL})
    head, *body, last = TOTAL.splitlines(True)
    commit(
        repo,
        "Extract",
        {
            "a.py": f"{head}    audit(items, rate, 'sum')\n    amount = net(items)\n{last}",
            "b.py": "def net(items):\n" + "".join(body) + "    return amount\n",
        },
    )
    (only,) = why(repo.project, "net")["commits"]
    assert (only["kinds"], only["remark"], only["old_fqn"]) == (["created"], "extracted", "a.py::total")


def test_swapped_names_and_a_wrapper(repo):
    commit(repo, "Add total", {"a.py": TOTAL})
    commit(repo, "Add ship", {"a.py": TOTAL + SHIP})
    total, ship = TOTAL.replace("def total", "def ship"), SHIP.replace("def ship", "def total")
    commit(repo, "Swap", {"a.py": total + ship})
    wrapper = "def ship(items, rate):\n    return gross(items, rate)\n"
    commit(repo, "Wrap", {"a.py": total.replace("ship", "gross") + wrapper + ship})
    assert told(repo, "gross") == ["Wrap: renamed", "Swap: renamed", "Add total: created"]
    assert told(repo, "ship") == ["Wrap: edited", "Swap: renamed", "Add total: created"]


def test_a_method_whose_callback_gets_a_name(repo):
    inner = "(text) => { const tokens = lexer(text, this.options); walk(tokens, hooks.before); return render(tokens) }"
    commit(repo, "Add", {"a.ts": f"class A {{\n #build(lexer) {{\n  return {inner}\n }}\n}}\n"})
    commit(repo, "Name", {"a.ts": f"class A {{\n build(lexer) {{\n  const parse = {inner}\n  return parse\n }}\n}}\n"})
    assert told(repo, "build") == ["Name: renamed edited", "Add: created"]


def test_a_new_overload_that_takes_over_the_work_is_new(repo):
    body = "  check(field);\n  Field all = Field.class.getDeclaredField(MODIFIERS);\n  all.setInt(field, ~FINAL);\n"
    commit(repo, "Add\r\n\r\nOne.\r\nTwo.", {"A.java": f"class A {{\n void open(Field field) {{\n{body} }}\n}}"})
    wider = f" void open(Field field, boolean force) {{\n  if (force) allow(field);\n{body} }}\n"
    commit(repo, "Widen", {"A.java": f"class A {{\n void open(Field field) {{\n  open(field, true);\n }}\n{wider}}}"})
    assert told(repo, "A.java::A.open") == ["Widen: edited", "Add: created"]
    assert told(repo, "A.java::A.open#2") == ["Widen: created"]
    assert why(repo.project, "A.java::A.open")["commits"][1]["body"] == "One.\nTwo."


def test_an_overload_keeps_its_story_when_another_comes_before_it(repo):
    method = " int size({0} value) {{\n  check(value);\n  return measure(value, LIMIT, {1});\n }}\n"
    commit(repo, "Add", {"A.java": "class A {\n" + method.format("List", 1) + "}"})
    commit(repo, "More", {"A.java": "class A {\n" + method.format("Set", 7) + method.format("List", 2) + "}"})
    assert (told(repo, "A.java::A.size#2"), told(repo, "A.java::A.size")) == (
        ["More: edited", "Add: created"],
        ["More: created"],
    )


def test_a_move_within_a_sweeping_commit(repo):
    def others(folder, extra=""):
        return {f"{folder}/m{n}.py": f"def helper_{n}():\n    return lookup('table {n}')\n{extra}" for n in range(30)}

    commit(repo, "Add", {"old/a.py": TOTAL + SHIP, "old/__init__.py": "", **others("old")})
    moved = {"new/b.py": TOTAL, "new/a.py": SHIP, "new/__init__.py": "", **others("new", "X = 1\n")}
    commit(repo, "Sweep", {**dict.fromkeys(["old/a.py", "old/__init__.py", *others("old")]), **moved})
    for ref in ("total", "ship", "helper_7", "new/__init__.py"):
        assert told(repo, ref) == ["Sweep: moved", "Add: created"], ref


def test_classes_files_constants_and_text_files(repo):
    guide = "".join(f"Line {n}\n" for n in range(9))
    commit(repo, "Add", {"a.py": "RETRIES = 3\n" + in_class("Cart", TOTAL), "guide.txt": guide})
    commit(repo, "Method", {"a.py": "RETRIES = 3\n" + (code := in_class("Cart", TOTAL, SHIP))})
    commit(repo, "Retry", {"a.py": "RETRIES = 5\n" + code, "guide.txt": guide + "Retry.\n"})
    commit(repo, "Move", {"a.py": code, "b.py": "RETRIES = 5\n", "guide.txt": None, "docs/guide.md": guide})
    assert told(repo, "Cart") == ["Method: edited", "Add: created"]
    assert told(repo, "a.py") == ["Move: edited", "Retry: edited", "Method: edited", "Add: created"]
    assert told(repo, "RETRIES") == ["Move: moved", "Retry: edited", "Add: created"]
    assert told(repo, "docs/guide.md") == ["Move: renamed moved edited", "Retry: edited", "Add: created"]
    assert "b.py::RETRIES" not in repo.ids()


def test_uncommitted_work_comes_apart_from_the_commits(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    repo.write("a.py", SHIP.replace("\n", "\r\n").encode() + b"def fresh():\r\n    return 1\r\n")
    repo.write("b.py", TOTAL.replace("total", "gross").replace("1000", "5"))
    answer = why(repo.project, "gross", with_diff=True)
    assert (answer["uncommitted"]["old_fqn"], told(repo, "gross")) == ("a.py::total", ["Add: created"])
    assert "+    if amount > 5:" in answer["uncommitted"]["diff"]
    assert why(repo.project, "ship")["uncommitted"] is None
    assert (why(repo.project, "fresh")["uncommitted"]["kinds"], told(repo, "fresh")) == (["created"], [])
    assert "Not committed" in repo.run("why", "gross").stdout


def test_a_rename_and_a_rewrite_that_were_saved_one_by_one(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    for text in (TOTAL, TOTAL.replace("total", "gross"), "def gross(order):\n    return order.ledger.balance()\n"):
        repo.write("a.py", SHIP + "\n" + text)
        repo.apply()
    assert told(repo, "gross") == ["Add: created"]
    repo.write("a.py", "def gross(")
    assert told(repo, "ship") == ["Add: created"]


def test_code_that_is_gone(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    repo.apply()
    repo.write("a.py", SHIP)
    assert why(repo.project, "total")["uncommitted"]["remark"] == "removed"
    repo.commit("Drop")
    assert told(repo, "total") == ["Drop: edited", "Add: created"]


def test_places_that_only_the_history_has(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    commit(repo, "Change", {"a.py": None, "b.py": TOTAL.replace("total", "gross") + "X = 1\n"})
    assert why(repo.project, "a.py::total")["fqn"] == "b.py::gross"
    assert told(repo, "a.py::ship") == ["Change: edited", "Add: created"]
    assert "PATH::NAME" in repo.run("why", "ship", status=1).stderr
    assert "No agent matches" in repo.run("why", "a.py::never", status=1).stderr


def test_a_function_that_is_rewritten_as_a_method_keeps_its_story(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    method = "def total(self):\n    amount = sum(item.price for item in self.lines)\n    return round(tax(amount), 2)\n"
    commit(repo, "Rewrite\n\nCo-authored-by: Test <t@example.invalid>", {"a.py": in_class("Bill", method) + SHIP})
    assert told(repo, "total") == ["Rewrite: moved edited", "Add: created"]
    assert "Co-authored" not in repo.run("why", "total").stdout


def test_a_project_in_a_subfolder_and_odd_paths(repo):
    commit(repo, "Add", {"lib/a.py": TOTAL})
    commit(repo, "Move in", {"lib/a.py": None, "app/[é] *\n.py": TOTAL})
    answer = why(Repo(repo.root / "app").project, "total")
    assert [each["fqn"] for each in answer["commits"]] == ["[é] *\n.py::total", "../lib/a.py::total"]


def test_mailmap_and_ignored_revisions_apply_to_what_is_already_kept(repo):
    commit(repo, "Add", {"a.py": TOTAL})
    sweep = commit(repo, "Upgrade", {"a.py": TOTAL.replace("1000", "1e3")})
    assert told(repo, "total") == ["Upgrade: edited", "Add: created"]
    repo.write(".mailmap", "Proper Name <test@example.invalid>\n")
    repo.write(".git-blame-ignore-revs", f"# Tools\r\n{sweep} # pyupgrade\r\n".encode())
    newest = why(repo.project, "total")["commits"][0]
    assert (newest["author"], newest["kinds"], newest["remark"]) == ("Proper Name", ["cosmetic"], "ignored")


def test_no_git_and_no_commit_get_a_plain_answer(repo, tmp_path):
    for project, said in ((repo, "no commit yet"), (Repo(tmp_path / "plain"), "not in a git repository")):
        project.write("a.py", TOTAL)
        notes.add(project.project, "total", "Rounds once")
        assert said in (text := project.run("why", "total").stdout) and "Rounds once" in text
        assert project.json("why", "total")["commits"] == []


def test_code_that_moved_before_it_was_removed(repo):
    commit(repo, "Add", {"a.py": TOTAL + SHIP})
    repo.apply()
    commit(repo, "Move", {"a.py": None, "b.py": TOTAL + SHIP})
    commit(repo, "Drop", {"b.py": SHIP})
    assert told(repo, "total") == ["Drop: edited", "Move: moved", "Add: created"]


@pytest.mark.parametrize("attribute", ["eol=crlf", "ident"])
def test_what_a_filter_did_on_checkout_is_no_edit(repo, attribute):
    commit(repo, "Add", {"a.py": 'def version():\n    return "$Id$"\n', ".gitattributes": f"*.py {attribute}\n"})
    (repo.root / "a.py").unlink()
    repo.git("checkout", "a.py")
    assert [why(repo.project, ref)["uncommitted"] for ref in ("a.py", "version")] == [None, None]


def test_a_tab_in_a_string_is_code(repo):
    commit(repo, "Add", {"a.py": b'def rule():\n\treturn """all:\n\tmake\n"""\n'})
    commit(repo, "Spaces", {"a.py": b'def rule():\n\treturn """all:\n        make\n"""\n'})
    assert told(repo, "rule") == ["Spaces: edited", "Add: created"]
