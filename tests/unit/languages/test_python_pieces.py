import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from remora.base import caches
from remora.languages import parse_text
from remora.languages.python import definitions
from remora.languages.python.kept import PIECES, Kept

SAMPLE = '''\
import lib
from typing import overload
class Cart(lib.Base):
    Item = lib.Item
    class Line: ...
    def __init__(self, item: Item, line: "Line", size=lib.size()):
        self.item = item
        line.owner = self
        setattr(self, "size", size)
    # about the total
    @property
    def total(self) -> Item:
        """A docstring.
        # def not_one(): """
        return super().total(self.item.price(1))
    @total.setter
    def total(self, value):
        self.__dict__[value] = f"""{lib.a(1)}
        {lib.b(2)}"""
@overload
def make(a: int): ...
@overload
def make(a: str): ...
def make(a, cart=Cart):
    global late, lib
    late = Cart(a)
    class Local(Cart):
        def get(self): return hasattr(a, "b")
    try:
        return Local().get()
    except TypeError:
        pass
if lib.version:
    async def twin(c: Cart, d=late): return await c.total
else:
    def twin(c: Cart): return globals()
try:
    lib.c()
except Exception:
    def fail():
        raise lib.Error
def late(): return \\
    twin(make(1))
'''
LINES = [
    *("", "# note", "pass", "raise", "Item = Cart", "Line = 1", "Cart = lib.Other", "def Line(self): ...", "\\", "\f"),
    *("from __future__ import annotations", "from typing import overload as property", "from lib import *"),
    *("@overload", "@lib.skip", "class Cart:", "if lib.platform:", "def total(self): ...", "global Item", "async \\"),
    *("type T = int", "x = '''", '"""', "lib.f(", ")", "def broken(:", "else:", "x = 1 \\"),
]


@pytest.fixture(autouse=True)
def cold():
    caches.empty_all()


@pytest.fixture
def functions_read(monkeypatch):
    """The names of the functions whose code has been walked."""
    names, walk = [], definitions.definition_code

    def counting(parts, class_name):
        names.extend(part.name for part in parts if hasattr(part, "args"))
        return walk(parts, class_name)

    monkeypatch.setattr(definitions, "definition_code", counting)
    return names


def whole(path, text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PIECES, "max_bytes", 0)
        return parse_text(path, text)


def edited(text, chance):
    lines = text.split("\n")
    at, size = chance.randrange(len(lines)), chance.choice([1, 1, 2, 4])
    indent = chance.choice(["", "\t", *[lines[at][: len(lines[at]) - len(lines[at].lstrip())]] * 4])
    match chance.randrange(8):
        case 0:
            del lines[at : at + size]
        case 1:
            other = chance.randrange(len(lines))
            lines[other:other] = lines[at : at + size]
        case 2:
            lines[at : at + size] = [chance.choice(["    " + each, each[4:]]) for each in lines[at : at + size]]
        case 3:
            lines[at] = lines[at].replace(*chance.sample(["Cart", "Item", "Line", "lib", "total", "self", "make"], 2))
        case _:
            lines[at:at] = [indent + chance.choice(LINES)]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(6))
def test_a_warm_read_equals_a_whole_one(seed):
    chance, text, valid = random.Random(seed), SAMPLE, 0
    for step in range(150):
        candidate, path = edited(text, chance), chance.choice(["a.py", "b/c.py"])
        expected = whole(path, candidate)
        assert parse_text(path, candidate) == expected, candidate
        valid += expected[0].error is None
        text = SAMPLE if step % 30 == 0 else text if expected[0].error else candidate
    assert 30 < valid < 140


LARGE = "import lib\n" + "".join(
    f"class C{c}:\n    Item = lib.A\n"
    + "".join(f"    @lib.wrap\n    def m{c}_{m}(self, a):\n        return lib.f(a, {c}.{m})\n" for m in range(30))
    + f"    def typed{c}(self, a: Item):\n        a.go()\n"
    for c in range(20)
)


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("m.py", "a, 7.7)", "a, 7.5, 1)", ["m7_7"]),
        ("m.py", "a, 7.7)", "a,\n\n7.7)", ["m7_7"]),
        ("moved/n.py", "import lib\n", "\n\nimport lib, other\n", []),
        ("m.py", "C3:\n    Item = lib.A", "C3:\n    Item = lib.B", ["typed3"]),
    ],
)
def test_a_save_reads_only_what_it_changed(functions_read, path, old, new, expected):
    parse_text("m.py", LARGE)
    functions_read.clear()
    found = parse_text(path, LARGE.replace(old, new))
    assert functions_read == expected
    assert found == whole(path, LARGE.replace(old, new))


@pytest.mark.parametrize(
    "text",
    [
        "def f():\n    return (1 +\n2).real\n    (a.\nb)\n",
        "def f[T = int](): ...\n",
        "def f():\n" + "".join(" " * depth + "if 'a':\n" for depth in range(1, 600)),
        "def f():\n" + "".join("\t" * (depth // 8) + " " * (depth % 8) + "if 'a':\n" for depth in range(1, 600)),
        "def f():\n" + "".join(" \\\n" * depth + " if 'a':\n" for depth in range(600)),
        "def f(): return '\ud800'\n",
    ],
    ids=["dedent in brackets", "newer", "spaces", "tabs", "backslashes", "surrogate"],
)
def test_what_the_grammar_cannot_take_is_read_whole(text):
    assert parse_text("m.py", text) == parse_text("m.py", text) == whole("m.py", text)


def test_threads_share_the_pieces():
    texts = ["\n" * count + SAMPLE for count in range(40)]
    expected = [whole("m.py", text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: parse_text("m.py", text), texts)) == expected


def test_the_least_recently_used_go_first():
    kept = Kept(3000)
    for key in (b"a", b"b", b"a", b"c"):
        kept.put(key, "x" * 1000)
    assert [key for key in (b"a", b"b", b"c") if kept.get(key)] == [b"a", b"c"]


def test_an_idle_daemon_can_empty_the_cache(functions_read):
    for _ in range(2):
        parse_text("m.py", "def f(): ...\n")
        parse_text("m.py", "def f(): ...\n")
        caches.empty_all()
    assert functions_read == ["f", "f"]
