"""Guarded code that stays as it is, while something else takes its name."""

import re
import shutil
from pathlib import Path

import pytest

from remora import languages
from remora.languages import rebindings
from remora.operations import notes
from remora.operations.check import check, examine
from remora.operations.review import review

PY = """\
RATE = 3
def total(items):
    return sum(items)
class Cart:
    limit = 5
    def add(self, item):
        return [item]
    @property
    def size(self):
        return 1
"""
JS = """\
var RATE = 3;
function total(items) {
  return items.length;
}
const api = {
  get() { return 1; },
  // API
};
exports.tax = function () { return 2; };
class Cart {
  add(item) {
    return [item];
  }
  get size() { return 1; }
  // CART
}
"""


def found(path, text, scope):
    nodes = languages.parse_text(path, text)
    assert not nodes[0].error
    nodes += languages.named(nodes[0].language).reader.variables(nodes[0])
    code = min(
        (each for each in nodes if re.fullmatch(rf"{path}::{scope}(#\d)?", each.fqn)), key=lambda n: n.start_line
    )
    return rebindings.find(text, [code])[0]


@pytest.mark.parametrize(
    ("scope", "added", "replaces"),
    [
        *(
            ("total", added, True)
            for added in (
                "def total(items): return 0",
                "class total: pass",
                "total = lambda items: 0",
                "total: object = cache(total)",
                "a, (b, *total) = x",
                "from other import total",
                "import other as total",
                "from other import *",
                "del total",
                "if x:\n    async def total(): pass",
                "for total in x: pass",
                "with x as total: pass",
                "try: pass\nexcept E as total: pass",
                "match x:\n    case [total]: pass",
                "print(total := 3)",
                "def f():\n    global total\n    total = 3",
                "globals()['total'] = len",
                "setattr(sys.modules[__name__], 'total', len)",
                "total.__code__ = other.__code__",
            )
        ),
        *(
            ("total", added, False)
            for added in (
                "def f(total):\n    total = 3",
                "class B:\n    def total(self): pass",
                "x = [total for total in y]",
                "total: int",
                "subtotal = total([])",
                "order.total = 3",
                "total.short_description = 'Total'",
                "from total import other",
            )
        ),
        ("Cart.add", "    def add(self): pass", True),
        ("Cart.add", "    add = None", True),
        ("Cart.add", "    def __init__(self):\n        self.add = print", True),
        ("Cart.add", "class Cart: pass", True),
        ("Cart.add", "Cart = dict", True),
        ("Cart.add", "Cart.add = print", True),
        ("Cart.add", "def f():\n    del Cart.add", True),
        ("Cart.add", "setattr(Cart, 'add', print)", True),
        ("Cart.add", "def add(): pass\nCart.other = 3\nclass Sub(Cart):\n    def add(self): pass", False),
        ("Cart.size", "    @size.setter\n    def size(self, value): pass", False),
        ("Cart.size", "    def __init__(self):\n        self.size = 3", False),
        ("Cart.size", "    @size.getter\n    def size(self): pass", True),
        ("Cart", "Cart.add = print", True),
        ("Cart", "def f():\n    Cart.count = 1", False),
        ("RATE", "def RATE(): pass", True),
        ("RATE", "def f():\n    global RATE\n    RATE = 4", True),
        ("Cart.limit", "Cart.limit = 6", True),
        ("Cart.limit", "class Cart: pass", True),
    ],
)
def test_what_replaces_python(scope, added, replaces):
    assert found("a.py", PY, scope) == []
    assert bool(found("a.py", f"{PY}{added}\n", scope)) == replaces


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
def test_what_replaces_a_script(path):
    for scope, mark, added, replaces in [
        ("total", "", "function total() {}", True),
        ("total", "", "var total = 3;", True),
        ("total", "", "total = () => 0;", True),
        ("total", "", "[total] = other;", True),
        ("total", "", "({ total } = other);", True),
        ("total", "", "var { a: total } = other;", True),
        ("total", "", "function f() { total = null; }", True),
        ("total", "", "module.exports.total = other;", True),
        ("total", "", "exports.total = total; module.exports = { total };", False),
        ("total", "", "function f(total) { total = 3; }", False),
        ("total", "", "function f() { let total = 0; for (const x of y) { total += x; } }", False),
        ("total", "", "describe(() => { function total() {} }); order.total = 3; // total = 4", False),
        ("total", "", "{ const total = 3; } total.label = 'total';", False),
        ("total", "", "function f(a = total) { total = a; }", True),
        ("total", "", "const f = (total = 1, { total: b }) => { total = b; };", False),
        ("RATE", "var RATE = 3;", "var RATE = 3; RATE = 4;", True),
        ("RATE", "", "var RATE = 4;", True),
        ("RATE", "", "RATE = 4;", True),
        ("tax", "", "exports.tax = 0;", True),
        ("tax", "", "module.exports = {};", True),
        ("tax", "", "exports.other = 0;", False),
        ("api.get", "// API", "get: null,", True),
        ("api.get", "", "api['get'] = other;", True),
        ("api.get", "", "delete api.get;", True),
        ("api.get", "", "const other = { get() {} };", False),
        ("Cart.add", "// CART", "add() {}", True),
        ("Cart.add", "// CART", "add = 3;", True),
        ("Cart.add", "// CART", "constructor() { this.add = other; }", True),
        ("Cart.add", "// CART", "constructor() { this.add = this.add.bind(this); }", False),
        ("Cart.add", "// CART", "static add() {}", False),
        ("Cart.size", "// CART", "set size(value) {}", False),
        ("Cart.add", "", "Cart.prototype.add = function () {};", True),
        ("Cart.add", "", "Object.assign(Cart.prototype, { add() {} });", True),
        ("Cart.add", "", "Object.defineProperty(Cart.prototype, 'add', {});", True),
        ("Cart.add", "", "Cart = class {};", True),
        ("Cart.add", "", "class Sub extends Cart { add() {} }", False),
        ("Cart", "", "Cart.prototype.add = other;", True),
    ]:
        assert found(path, JS, scope) == []
        assert bool(found(path, JS.replace(mark, added) if mark else JS + added, scope)) == replaces, added


def test_overloads_and_merged_declarations_replace_nothing():
    assert found("a.py", "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): pass\n", "f") == []
    script = "export function f(a: number): void;\nexport function f(a: any) {\n}\nnamespace f { export const a = 1 }\n"
    assert found("a.ts", script, "f") == found("a.ts", script + "type T = (f: number) => void;\n", "f") == []
    assert found("a.js", "function f() {\n  let f = 1;\n  f = 2;\n}\n", "f") == []


def messages(repo, base=None):
    return [finding["message"] for finding in check(repo.project, base)]


@pytest.mark.parametrize(
    ("path", "text", "added"), [("a.py", PY, "total = lambda items: 0\n"), ("a.js", JS, "function total() { 0 }\n")]
)
def test_it_fails_until_it_is_confirmed(repo, path, text, added):
    repo.write(path, text)
    guard = notes.guard(repo.project, "total", "audited", share=True)
    repo.commit()
    repo.write(path, text + added)
    (message,) = messages(repo)
    assert f"is replaced on line {text.count(chr(10)) + 1}" in message and messages(repo, "HEAD") == [message]
    repo.commit()
    assert messages(repo, "HEAD") == []
    assert f"+{added}" in notes.confirm(repo.project, guard["note_id"])[0]["diff"]
    repo.write(path, "\n" + (text + added).replace("total", "amount"))
    assert messages(repo) == []
    repo.write(path, text + added.replace("0", "1"))
    assert len(messages(repo)) == 1


def test_a_twin_that_was_there_may_change_and_a_new_one_fails(repo):
    twins = "if FAST:\n    def f(): return [1, 2, 3]\nelse:\n    def f(): return None\n"
    repo.write("a.py", twins)
    notes.guard(repo.project, "a.py:2", "audited")
    repo.write("a.py", twins.replace("None", "False"))
    assert messages(repo) == []
    repo.write("a.py", twins + "if SLOW:\n    def f(): pass\n")
    assert len(messages(repo)) == 1


def test_a_released_guard_fails_only_on_what_surely_replaces_its_code(repo):
    wrapped = PY + "total = cache(total)\nif x:\n    def total(): pass\n"
    repo.write("a.py", wrapped)
    file = Path(notes.guard(repo.project, "a.py:2", "audited")["note_file"])
    file.write_text(re.sub(r"rebound:\n(  - .*\n)+", "", file.read_text()))
    assert "rebound" not in file.read_text() and messages(repo) == []
    for added in ("def total(items): return 0\n", "total = lambda items: 0\n", "from b import total\n"):
        repo.write("a.py", wrapped + added)
        assert len(messages(repo)) == 1, added
    repo.write("a.py", PY + "SUM = total([1])\ndel total\n")
    assert messages(repo) == []
    repo.write("a.py", PY + "del total\n")
    assert len(messages(repo)) == 1


@pytest.mark.parametrize(
    ("path", "text", "new"), [("a.py", PY, "def total(x): return 0\n"), ("a.js", JS, "function total() { 0 }\n")]
)
@pytest.mark.parametrize("is_moved", [False, True])
def test_other_code_in_the_place_that_it_left_fails_until_it_is_confirmed(repo, path, text, new, is_moved):
    repo.write(path, text)
    guard = notes.guard(repo.project, "total", "audited", share=True)
    repo.commit()
    repo.write(f"old/{path}" if is_moved else path, text if is_moved else text.replace("total", "old_total"))
    if is_moved:
        repo.write(path, "")
    assert messages(repo) == []
    repo.write(path, (repo.root / path).read_text() + new)
    assert notes.refresh(repo.project) == []
    (message,) = messages(repo)
    assert f"other code is now at {path}::total" in message
    shutil.rmtree(repo.project.state_dir)
    assert len(messages(repo, "HEAD")) == len(messages(repo)) == 1
    assert f"+{new}" in notes.confirm(repo.project, guard["note_id"])[0]["diff"]
    assert messages(repo) == [] and [each["status"] for each in review(repo.project, "HEAD")["guards"]] == ["confirmed"]


@pytest.mark.parametrize(
    ("ref", "text", "new"), [("RATE", "RATE = 12\n", "RATE = 13\n"), ("a.py", PY, "class Cart:\n    pass\n")]
)
def test_a_copy_of_its_file_does_not_carry_a_guard_away_in_a_fresh_clone(repo, ref, text, new):
    repo.write("a.py", text)
    notes.guard(repo.project, ref, "audited", share=True)
    repo.commit()
    repo.write("copy.py", text)
    repo.write("a.py", new)
    shutil.rmtree(repo.project.state_dir)
    assert len(messages(repo, "HEAD")) == len(messages(repo)) == 1


@pytest.mark.parametrize(
    ("path", "scope", "now", "text", "is_taken"),
    [
        ("a.py", "total", "a.py::amount", "total = lambda items: 0", True),
        ("a.py", "total", "a.py::amount", "from other import total", True),
        ("a.py", "total", "a.py::amount", "total = amount\ndef f():\n    total = 3", False),
        ("a.py", "total", "shop/b.py::total", "from shop.b import total", False),
        ("a.py", "total", "shop/b.py::total", "from shop.c import total", True),
        ("a.py", "Cart.add", "a.py::Cart.put", "class Cart:\n    add = print", True),
        ("a.py", "Cart.add", "a.py::Cart.put", "class Cart:\n    add = put\nadd = 3", False),
        ("a.py", "Cart.add", "a.py::Cart.put", "Cart.add = print", True),
        ("a.py", "Cart.add", "a.py::Basket.add", "Cart = dict", True),
        ("a.py", "Cart.add", "a.py::Basket.add", "Cart = Basket", False),
        ("a.ts", "total", "a.ts::amount", "export const total = memo(other);", True),
        ("a.ts", "total", "a.ts::amount", "export { other as total };", True),
        ("a.ts", "total", "a.ts::amount", "export const total = amount; function f() { let total = 3; }", False),
        ("a.ts", "total", "b.ts::total", "import { total } from './b.js'; export { total };", False),
        ("a.ts", "total", "b.ts::total", "export { total } from './c';", True),
        ("a.js", "total", "a.js::amount", "exports.total = other;", True),
        ("a.js", "Cart.add", "a.js::Cart.put", "class Cart { add = other; }", True),
        ("a.js", "Cart.add", "a.js::Cart.put", "class Cart { put() {} } class Other { add = other; }", False),
        ("a.js", "api.get", "a.js::api.read", "const api = { read() {} };", False),
    ],
)
def test_what_takes_a_name_that_the_code_has_left(path, scope, now, text, is_taken):
    assert bool(rebindings.in_place_of(f"{text}\n", f"{path}::{scope}", now)) == is_taken


@pytest.mark.parametrize("new", ["total = lambda items: 0\n", "def total(items):\n    return 0\n"])
def test_a_rename_and_a_stand_in_at_once_fail_everywhere(repo, new):
    repo.write("a.py", PY)
    notes.guard(repo.project, "total", "audited", share=True)
    repo.commit()
    repo.write("a.py", PY.replace("total", "old_total") + new)
    repo.git("add", "a.py")
    assert (
        len(messages(repo)) == len(messages(repo, "HEAD")) == len(examine(repo.project, staged=True)["findings"]) == 1
    )
    assert [each["status"] for each in review(repo.project, "HEAD")["guards"]] == ["edited"]
    assert f"+{new.splitlines()[0]}" in notes.confirm(repo.project, "old_total")[0]["diff"]
    assert messages(repo) == []
