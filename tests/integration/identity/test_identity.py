"""Agents follow their code, through real passes. Each case is a series of saves and where the agents end."""

import random
from textwrap import indent

import pytest

from remora import identity, languages
from remora.registry.tables import memories

BODIES = {
    "total": """(order, rate):
    amount = sum(line.price * line.count for line in order.lines)
    if order.coupon:
        amount -= order.coupon.discount(amount)
    return round(amount * (1 + rate), 2)
""",
    "load": """(path):
    with open(path, encoding="utf-8") as stream:
        rows = [row.strip().split(",") for row in stream]
    logger.info("read %d rows", len(rows))
    return dict(rows)
""",
    "retry": """(action, attempts):
    for attempt in range(attempts):
        try:
            return action()
        except TimeoutError:
            time.sleep(2**attempt)
    raise GaveUp(action.__name__)
""",
    "render": """(page):
    template = environment.get_template(page.layout or "base.html")
    html = template.render(title=page.title, body=markdown(page.text))
    cache.put(page.slug, html)
    return html
""",
}


def fn(body, name=None, edit=False):
    """A function with one of the bodies. An edit renames a variable and adds a statement."""
    text = f"def {name or body}{BODIES[body]}"
    if edit:
        head, rest = text.split("\n", 1)
        text = f"{head}\n    trace()\n" + rest.replace("amount", "cost").replace("rows", "records")
    return text


def cls(name, *functions):
    return f"class {name}:\n" + (
        indent("".join(f.replace("(", "(self, ", 1) for f in functions), "    ") or "    pass\n"
    )


def wrapper(name, callee):
    return f"def {name}(order, rate):\n    warn('use {callee}', DeprecationWarning)\n    return {callee}(order, rate)\n"


TOTAL, LOAD, RETRY, RENDER = map(fn, BODIES)
CLOSE = "def close():\n    return None\n"
GETTER = "@property\ndef size():\n    return self._size\n"
SETTER = "@size.setter\ndef size(value):\n    self._size = check(value)\n"
ADD = "def add(a, b):\n    return a + b\n"
SUB = "def sub(a, b):\n    return a - b\n"
TAX = "def tax(amount, rate):\n    value = amount * rate\n    return round(value, 2)\n"
VAT = TAX.replace("tax", "vat")
AREA = "def area():\n    return self.w * self.h\n"
NAME = "def name():\n    return self._name\n"
NEW = None

# name: (saves, {fqn at the end: fqn after the first save, or NEW}). A file of None is deleted.
CASES = {
    "rename with edits": ([{"a": TOTAL + LOAD}, {"a": fn("total", "price", True) + LOAD}], {"a::price": "a::total"}),
    "move, rename and edit": (
        [{"a": TOTAL + LOAD, "b": RETRY}, {"a": LOAD, "b": RETRY + fn("total", "price", True)}],
        {"b::price": "a::total", "a": "a", "b": "b"},
    ),
    "move to another class": (
        [
            {"a": cls("A", TOTAL, LOAD) + cls("B", RETRY)},
            {"a": cls("A", LOAD) + cls("B", RETRY, fn("total", edit=True))},
        ],
        {"a::B.total": "a::A.total", "a::A": "a::A", "a::B": "a::B"},
    ),
    "pull up": (
        [
            {"a": cls("Base", RETRY) + cls("A(Base)", TOTAL, CLOSE, LOAD)},
            {"a": cls("Base", RETRY, TOTAL, CLOSE) + cls("A(Base)", LOAD)},
        ],
        {"a::Base.total": "a::A.total", "a::Base.close": "a::A.close", "a::A": "a::A"},
    ),
    "push down into two": (
        [
            {"a": cls("Base", TOTAL) + cls("A(Base)", LOAD) + cls("B(Base)", RETRY)},
            {"a": cls("Base") + cls("A(Base)", LOAD, TOTAL) + cls("B(Base)", RETRY, TOTAL)},
        ],
        {"a::A.total": "a::Base.total", "a::B.total": NEW, "a::Base": "a::Base"},
    ),
    "moved while annotations are added": (
        [
            {"a": "def head(rows, n=1): return rows[:n]\n" + LOAD, "b": RETRY},
            {
                "a": LOAD,
                "b": RETRY + "def head(rows: abc.Sequence[Row | None], n: int = 1) -> list[Row]: return rows[:n]\n",
            },
        ],
        {"b::head": "a::head"},
    ),
    "helper extracted": (
        [
            {"a": TOTAL},
            {
                "a": "def subtotal(order): return sum(line.price * line.count for line in order.lines)\n"
                + TOTAL.replace("sum(line.price * line.count for line in order.lines)", "subtotal(order)")
            },
        ],
        {"a::total": "a::total", "a::subtotal": NEW},
    ),
    "method to function": ([{"a": cls("A", TOTAL, LOAD)}, {"a": cls("A", LOAD) + TOTAL}], {"a::total": "a::A.total"}),
    "class renamed with edits": (
        [{"a": cls("A", TOTAL, CLOSE, LOAD)}, {"a": cls("B", fn("total", edit=True), CLOSE, LOAD, RETRY)}],
        {"a::B": "a::A", "a::B.total": "a::A.total", "a::B.close": "a::A.close", "a::B.retry": NEW},
    ),
    "class split": (
        [{"a": cls("A", TOTAL, LOAD, RETRY)}, {"a": cls("A", TOTAL, LOAD) + cls("B", RETRY)}],
        {"a::A": "a::A", "a::B": NEW, "a::B.retry": "a::A.retry"},
    ),
    "file split in two": (
        [{"a": TOTAL + LOAD + RETRY + RENDER}, {"a": None, "b": TOTAL + LOAD + RENDER, "c": RETRY}],
        {"b": "a", "c": NEW, "b::load": "a::load", "c::retry": "a::retry"},
    ),
    "file renamed behind a shim": (
        [{"a": TOTAL + LOAD}, {"a": "from b import *\n", "b": TOTAL + LOAD}],
        {"b": "a", "a": NEW, "b::load": "a::load"},
    ),
    "files swapped": (
        [{"a": TOTAL + CLOSE, "b": LOAD + CLOSE}, {"b": TOTAL + CLOSE, "a": LOAD + CLOSE}],
        {"a": "b", "a::close": "b::close"},
    ),
    "folder renamed": (
        [
            {"p/__init__": "", "p/s/__init__": "", "p/a": TOTAL},
            {"p/__init__": None, "p/s/__init__": None, "p/a": None, "q/__init__": "", "q/s/__init__": "", "q/a": TOTAL},
        ],
        {"q/__init__": "p/__init__", "q/s/__init__": "p/s/__init__", "q/a::total": "p/a::total"},
    ),
    "cut then paste, edited": (
        [{"a": cls("A", TOTAL, CLOSE) + LOAD}, {"a": LOAD}, {"b": RETRY + cls("A", fn("total", edit=True), CLOSE)}],
        {"b::A": "a::A", "b::A.total": "a::A.total", "b::A.close": "a::A.close"},
    ),
    "cut then paste, renamed": (
        [{"a": TOTAL + LOAD}, {"a": LOAD}, {"b": fn("total", "price", True)}],
        {"b::price": "a::total"},
    ),
    "file deleted, then pasted into an empty one": (
        [{"a": TOTAL + CLOSE}, {"a": None}, {"b": ""}, {"b": TOTAL + CLOSE}],
        {"b": "a", "b::total": "a::total", "b::close": "a::close"},
    ),
    "cut, then pasted into a stub": (
        [{"a": TOTAL + LOAD}, {"a": LOAD}, {"b": "def price(): pass\n"}, {"b": fn("total", "price")}],
        {"b::price": "a::total"},
    ),
    "paste then cut": ([{"a": TOTAL + LOAD, "b": RETRY}, {"b": RETRY + TOTAL}, {"a": LOAD}], {"b::total": "a::total"}),
    "paste, rework, then cut": (
        [{"a": TOTAL + LOAD}, {"b": TOTAL}, {"b": fn("total", "price", True)}, {"a": LOAD}],
        {"b::price": "a::total", "a": "a"},
    ),
    "paste then cut in one file": (
        [{"a": cls("A", TOTAL, LOAD)}, {"a": cls("A", TOTAL, LOAD) + TOTAL}, {"a": cls("A", LOAD) + TOTAL}],
        {"a::total": "a::A.total"},
    ),
    "file copied, then deleted": (
        [{"a": cls("A", TOTAL, CLOSE)}, {"b": cls("A", TOTAL, CLOSE)}, {"a": None}],
        {"b": "a", "b::A": "a::A", "b::A.close": "a::A.close"},
    ),
    "cut from a file that is left broken": (
        [{"a": TOTAL + LOAD}, {"a": "def (\n" + LOAD}, {"b": TOTAL}, {"a": LOAD}],
        {"b::total": "a::total", "a::load": "a::load"},
    ),
    "letter by letter, through a broken state and a taken name": (
        [{"a": fn("total", name) + LOAD} for name in ("total", "tot", "t", " ", "l", "load", "load_", "load_all")],
        {"a::load_all": "a::total", "a::load": "a::load"},
    ),
    "tiny function letter by letter": (
        [{"a": f"def {name}(): pass\ndef other(): pass\n"} for name in ("go", "g", "r", "run")],
        {"a::run": "a::go", "a::other": "a::other"},
    ),
    "swap with edits": (
        [{"a": TOTAL + LOAD}, {"a": fn("total", "load", True) + fn("load", "total", True)}],
        {"a::load": "a::total", "a::total": "a::load"},
    ),
    "swap of tiny functions": (
        [{"a": "def f(): return 1\ndef g(): return 2\n"}, {"a": "def g(): return 1\ndef f(): return 2\n"}],
        {"a::g": "a::f", "a::f": "a::g"},
    ),
    "chain": (
        [{"a": TOTAL + LOAD}, {"a": fn("total", "load") + fn("load", "read")}],
        {"a::load": "a::total", "a::read": "a::load"},
    ),
    "chain of near copies": (
        [{"a": fn("total", "f") + fn("total", "g", True)}, {"a": fn("total", "g") + fn("total", "h", True)}],
        {"a::g": "a::f", "a::h": "a::g"},
    ),
    "classes swapped": (
        [{"a": cls("A", TOTAL, CLOSE) + cls("B", LOAD, CLOSE)}, {"a": cls("B", TOTAL, CLOSE) + cls("A", LOAD, CLOSE)}],
        {"a::B": "a::A", "a::B.close": "a::A.close", "a::A.close": "a::B.close"},
    ),
    "thin wrapper": (
        [{"a": TOTAL}, {"a": wrapper("total", "price") + fn("total", "price", True)}],
        {"a::price": "a::total", "a::total": NEW},
    ),
    "thin wrapper around a tiny function": (
        [{"a": "def f(x): return x * 2\n"}, {"a": "def g(x): return x * 2\ndef f(x): return g(x)\n"}],
        {"a::g": "a::f", "a::f": NEW},
    ),
    "thin subclass": (
        [{"a": cls("A", TOTAL, LOAD)}, {"a": cls("B", TOTAL, LOAD) + cls("A(B)")}],
        {"a::B": "a::A", "a::A": NEW},
    ),
    "renamed together with its callee": (
        [
            {"a": TOTAL + "def gross(order): return total(order, VAT)\n"},
            {"a": "def taxed(order): return price(order, VAT)\n" + fn("total", "price")},
        ],
        {"a::taxed": "a::gross"},
    ),
    "copy": (
        [{"a": TOTAL}, {"a": fn("total", "price") + TOTAL, "b": TOTAL}],
        {"a::total": "a::total", "a::price": NEW, "b::total": NEW, "b": NEW},
    ),
    "copy while the original is edited": (
        [{"a": TOTAL}, {"a": fn("total", edit=True) + fn("total", "total_v1")}],
        {"a::total": "a::total", "a::total_v1": NEW},
    ),
    "stranger in the same place": ([{"a": TOTAL + LOAD}, {"a": RETRY + LOAD}], {"a::retry": NEW}),
    "tiny stranger in the same place": ([{"a": "def f(): return 1\n"}, {"a": "def g(): return 2\n"}], {"a::g": NEW}),
    "tiny namesakes in unrelated classes": (
        [{"a": cls("A", TOTAL, CLOSE)}, {"a": cls("B", RETRY, CLOSE)}],
        {"a::B": NEW, "a::B.close": NEW},
    ),
    "rewrite under one name": ([{"a": TOTAL}, {"a": fn("retry", "total")}], {"a::total": "a::total"}),
    "stub that is filled": ([{"a": "def total(): pass\n"}, {"a": TOTAL}], {"a::total": "a::total"}),
    "orphan's name on a stranger": (
        [{"a": TOTAL + LOAD}, {"a": LOAD}, {"a": fn("retry", "total") + LOAD}],
        {"a::total": NEW},
    ),
    "orphan that was once the same stub": (
        [{"a": "def total(): pass\n" + LOAD}, {"a": TOTAL + LOAD}, {"a": LOAD}, {"a": "def total(): pass\n" + LOAD}],
        {"a::total": NEW},
    ),
    "namesakes edited, with one added above": (
        [
            {"a": fn("total", "_") + fn("load", "_")},
            {"a": fn("retry", "_") + fn("total", "_", True) + fn("load", "_", True)},
        ],
        {"a::_": NEW, "a::_#2": "a::_", "a::_#3": "a::_#2"},
    ),
    "property renamed": (
        [
            {"a": cls("A", GETTER, SETTER)},
            {"a": cls("A", GETTER, SETTER).replace(" size", " area").replace("@size", "@area")},
        ],
        {"a::A.area": "a::A.size", "a::A.area#2": "a::A.size#2"},
    ),
    "edit then undo": ([{"a": TOTAL}, {"a": fn("total", edit=True)}, {"a": TOTAL}], {"a::total": "a::total"}),
    "swap that brings back an old body": (
        [
            {"a": fn("total", "f") + fn("total", "g")},
            {"a": fn("load", "f") + fn("total", "g")},
            {"a": fn("load", "g") + fn("total", "f")},
        ],
        {"a::g": "a::f", "a::f": "a::g"},
    ),
    "old body copied back while its agent lives on": (
        [{"a": TOTAL}, {"a": fn("total", "price")}, {"a": fn("total", "price", True) + TOTAL}],
        {"a::price": "a::total", "a::total": NEW},
    ),
    "short functions renamed and reordered": (
        [{"a": ADD + SUB}, {"a": SUB.replace("sub", "minus") + ADD.replace("add", "plus")}],
        {"a::plus": "a::add", "a::minus": "a::sub"},
    ),
    "short function renamed and documented": (
        [{"a": ADD}, {"a": 'def plus(a, b):\n    "The sum."\n    return a + b\n'}],
        {"a::plus": "a::add"},
    ),
    "short function moved, renamed and extended": (
        [{"a": TAX + LOAD}, {"a": LOAD, "b": VAT.replace("    return", "    log.debug('vat')\n    return")}],
        {"b::vat": "a::tax"},
    ),
    "short function renamed with all its variables": (
        [{"a": TAX + LOAD}, {"a": LOAD + "def vat(net, pct):\n    v = net * pct\n    return round(v, 2)\n"}],
        {"a::vat": "a::tax"},
    ),
    "short function cut, then pasted renamed": ([{"a": TAX + LOAD}, {"a": LOAD}, {"b": VAT}], {"b::vat": "a::tax"}),
    "short function pasted renamed, then cut": ([{"a": TAX + LOAD}, {"b": VAT}, {"a": LOAD}], {"b::vat": "a::tax"}),
    "short stranger in the same place": ([{"a": ADD + LOAD}, {"a": SUB + LOAD}], {"a::sub": NEW}),
    "getter moved to an unrelated class": (
        [{"a": cls("A", TOTAL, NAME) + cls("B", LOAD)}, {"a": cls("A", TOTAL) + cls("B", LOAD, NAME)}],
        {"a::B.name": "a::A.name"},
    ),
    "getter cut, then pasted into an unrelated class": (
        [{"a": cls("A", TOTAL, NAME), "b": cls("B", LOAD)}, {"a": cls("A", TOTAL)}, {"b": cls("B", LOAD, NAME)}],
        {"b::B.name": "a::A.name"},
    ),
    "placeholders in unrelated classes": (
        [{"a": cls("A", TOTAL, CLOSE) + cls("B", LOAD)}, {"a": cls("A", TOTAL) + cls("B", LOAD, CLOSE)}],
        {"a::B.close": NEW},
    ),
    "method to function, with self renamed": (
        [{"a": cls("A", TOTAL, AREA)}, {"a": cls("A", TOTAL), "b": "def size(box): return box.w * box.h\n"}],
        {"b::size": "a::A.area"},
    ),
    "method to function, with attributes as arguments": (
        [{"a": cls("A", TOTAL, AREA)}, {"a": cls("A", TOTAL) + "def area(w, h): return w * h\n"}],
        {"a::area": "a::A.area"},
    ),
    "getter pulled up from two classes": (
        [
            {"a": cls("A", RETRY) + cls("B(A)", NAME, TOTAL) + cls("C(A)", NAME, LOAD)},
            {"a": cls("A", RETRY, NAME) + cls("B(A)", TOTAL) + cls("C(A)", LOAD)},
        ],
        {"a::A.name": "a::B.name"},
    ),
    "small class cut, then pasted renamed": (
        [{"a": cls("A", AREA) + LOAD}, {"a": LOAD}, {"b": cls("B", AREA)}],
        {"b::B": "a::A", "b::B.area": "a::A.area"},
    ),
    "closure hoisted out of a factory that goes": (
        [{"a": "def make(x):\n" + indent(TOTAL + "return total\n", "    ")}, {"a": fn("total", "price")}],
        {"a::price": "a::make.total"},
    ),
    "file copied, and the original extended": (
        [{"a": ADD}, {"b": ADD}, {"a": ADD + TOTAL + LOAD}],
        {"a": "a", "b": NEW},
    ),
    "opposite in the same place": (
        [{"a": "def inc(x): return x + 1\n"}, {"a": "def dec(x): return x - 1\n"}],
        {"a::dec": NEW},
    ),
    "every method pulled up": (
        [{"a": cls("A") + cls("B(A)", TOTAL, LOAD)}, {"a": cls("A", TOTAL, LOAD) + cls("B(A)")}],
        {"a::A": "a::A", "a::B": "a::B", "a::A.load": "a::B.load"},
    ),
    "every method pushed down": (
        [{"a": cls("A", TOTAL, LOAD) + cls("B(A)")}, {"a": cls("A") + cls("B(A)", TOTAL, LOAD)}],
        {"a::A": "a::A", "a::B": "a::B", "a::B.load": "a::A.load"},
    ),
    "copied, then left as a wrapper": (
        [{"a": TOTAL}, {"a": TOTAL + fn("total", "price")}, {"a": wrapper("total", "price") + fn("total", "price")}],
        {"a::price": "a::total", "a::total": NEW},
    ),
    "copied to another file, then left as a wrapper": (
        [{"a": TOTAL}, {"b": fn("total", "price")}, {"a": wrapper("total", "price")}],
        {"b::price": "a::total", "a::total": NEW},
    ),
    "small file deleted, then written elsewhere": ([{"p/a": ADD}, {"p/a": None}, {"q/z": ADD}], {"q/z": "p/a"}),
    "small file copied, then deleted": ([{"p/a": ADD}, {"q/z": ADD}, {"p/a": None}], {"q/z": "p/a"}),
    "copy of living code, then its look-alike cut": (
        [{"a": TOTAL + fn("total", "g", True)}, {"b": fn("total", "mine")}, {"a": TOTAL}],
        {"b::mine": NEW},
    ),
    "look-alike cut, then a copy of living code": (
        [{"a": TOTAL + fn("total", "g", True)}, {"a": TOTAL}, {"b": TOTAL}],
        {"b::total": NEW},
    ),
}


def fqn(short):
    path, separator, names = short.partition("::")
    return f"{path}.py{separator}{names}"


def write(repo, files):
    for name, text in files.items():
        repo.write(fqn(name), text.encode()) if text is not None else (repo.root / fqn(name)).unlink()


def save(repo, files):
    write(repo, files)
    return repo.apply(paths=[fqn(name) for name in files])


def check(before, after, expected):
    origins = {agent_id: old for old, agent_id in before.items()}
    assert {new: origins.get(after[fqn(new)]) for new in expected} == {
        new: old and fqn(old) for new, old in expected.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_saves(repo, name):
    (first, *later), expected = CASES[name]
    save(repo, first)
    before = repo.ids()
    for files in later:
        save(repo, files)
    check(before, repo.ids(), expected)
    with repo.registry() as db:
        strays = "SELECT a.fqn FROM agents a LEFT JOIN agents p ON p.agent_id = a.parent_id AND p.status = 'active' "
        strays += "WHERE a.status = 'active' AND a.node_type != 'file' AND p.file_path IS NOT a.file_path"
        assert db.execute(strays).fetchall() == []
        db.execute("UPDATE files SET parser = 0")
    assert repo.apply().actions == []


# Where both branches have the same files, a switch changes nothing.
@pytest.mark.parametrize("name", [name for name, (saves, _) in CASES.items() if saves[0] != saves[-1]])
def test_branch_round_trips(repo, name):
    (first, *later), _ = CASES[name]
    save(repo, first)
    repo.commit()
    ids = {"main": repo.ids()}
    repo.git("switch", "-q", "-c", "other")
    for files in later:
        save(repo, files)
    repo.commit()
    ids["other"] = repo.ids()
    for branch in ("main", "other") * 2:
        repo.git("switch", "-q", branch)
        repo.apply()
        assert repo.ids() == ids[branch]
    assert repo.git("status", "--porcelain") == ""


def test_a_binding_beats_similarity_and_the_agent_in_place(repo):
    save(repo, {"a": TOTAL + LOAD})
    repo.commit()
    before = repo.ids()
    repo.git("switch", "-q", "-c", "other")
    # Step by step, `total` becomes something else under another name, and a stranger gets its name and nearly its body.
    for text in (fn("total", "f"), fn("retry", "f"), fn("retry", "f") + fn("total", edit=True)):
        save(repo, {"a": text + LOAD})
    repo.commit()
    other = repo.ids()
    assert other["a.py::f"] == before["a.py::total"] != other["a.py::total"]
    for branch, ids in (("main", before), ("other", other)):
        repo.git("switch", "-q", branch)
        repo.apply()
        assert repo.ids() == ids


def test_the_committed_version_outlasts_many_saves(repo):
    save(repo, {"a": TOTAL + LOAD})
    repo.commit()
    before = repo.ids()
    repo.git("switch", "-q", "-c", "other")
    for text in [f"def total(): return {n}\n" for n in range(40)] + [fn("retry", "total"), fn("retry")]:
        save(repo, {"a": text + LOAD})
    repo.commit()
    with repo.registry() as db:
        assert db.execute("SELECT count(*) FROM bindings").fetchone()[0] < 40
    repo.git("switch", "-q", "main")
    repo.apply()
    assert repo.ids() == before


def test_many_commits_while_nothing_watched(repo):
    save(repo, {"a": cls("A", TOTAL, LOAD) + RETRY})
    before = repo.ids()
    for files in (
        {"a": cls("B", TOTAL, LOAD) + RETRY},
        {"a": RETRY, "p/b": cls("B", TOTAL, LOAD)},
        {"p/b": cls("B", fn("total", "price", True), LOAD), "a": fn("retry", "again")},
    ):
        write(repo, files)
        repo.commit()
    repo.apply(cause="start-up")
    check(before, repo.ids(), {"p/b::B": "a::A", "p/b::B.price": "a::A.total", "a::again": "a::retry"})


def test_a_twin_becomes_an_alias_and_brings_its_memory(repo):
    save(repo, {"a": TOTAL + LOAD})
    save(repo, {"b": TOTAL})
    ids = repo.ids()
    elder, twin = ids["a.py::total"], ids["b.py::total"]
    with repo.registry() as db:
        memories.absorb(db, twin, {"chat_history": [{"role": "user", "content": "hello"}]})
    report = save(repo, {"a": LOAD})
    assert [(a.agent_id, a.kinds, a.old_fqn) for a in report.actions if a.kinds != ["shifted"]] == [
        (elder, ["moved"], "a.py::total")
    ]
    assert repo.ids("orphaned") == {}
    with repo.registry() as db:
        assert [tuple(row) for row in db.execute("SELECT alias_id, agent_id FROM aliases")] == [(twin, elder)]
        assert memories.recall(db, elder)["chat_history"] == [{"role": "user", "content": "hello"}]


@pytest.mark.parametrize("why", ["first scan", "too old", "committed", "the copy goes"])
def test_a_copy_that_is_no_twin_keeps_its_agent(repo, why):
    save(repo, {"a": TOTAL + LOAD} | ({"b": TOTAL} if why == "first scan" else {}))
    save(repo, {"b": TOTAL})
    if why == "too old":
        with repo.registry() as db:
            db.execute("UPDATE births SET born_at = born_at - 601")
    elif why == "committed":
        repo.commit()
    elif why == "the copy goes":
        save(repo, {"c": TOTAL + RETRY})
    before = repo.ids()
    save(repo, {"c": RETRY} if why == "the copy goes" else {"a": LOAD})
    assert repo.ids()["b.py::total"] == before["b.py::total"]
    assert len(repo.ids("orphaned")) == 1


def test_an_agent_stays_out_of_where_it_was_split_from(repo):
    save(repo, {"a": TOTAL + LOAD})
    before = repo.ids()
    with repo.registry() as db:
        db.execute("INSERT INTO kept_apart VALUES (?, 'a.py::price')", (before["a.py::total"],))
    save(repo, {"a": fn("total", "price") + LOAD})
    check(before, repo.ids(), {"a::price": NEW})


def test_confidence_falls_with_the_evidence(repo):
    save(repo, {"a": TOTAL + LOAD + RETRY})
    report = save(repo, {"a": fn("total", "price") + fn("load", "read", True) + RENDER, "b": RETRY, "c": RETRY})
    sure = {action.old_fqn: action.confidence for action in report.actions}
    assert 1 == sure["a.py::total"] > sure["a.py::load"] > sure["a.py::retry"] == 0.5


@pytest.mark.parametrize("name", [name for name, (saves, _) in CASES.items() if len(saves) == 2])
def test_two_trees_match_alike_in_any_order(name):
    (first, second), expected = CASES[name]
    old, new = (
        [node for path, text in files.items() if text is not None for node in languages.parse_text(fqn(path), text)]
        for files in (first, first | second)
    )
    old = [identity.Known.from_node(node) for node in old]
    found = identity.match(old, new)
    check(
        {each.fqn: each.agent_id for each in old},
        {n.fqn: n.fqn in found and found[n.fqn].agent.agent_id for n in new},
        expected,
    )
    for nodes in (old, new):
        random.Random(0).shuffle(nodes)
    assert identity.match(old, new) == found


def test_a_getter_does_not_wake_an_orphan_of_long_ago(repo):
    save(repo, {"a": cls("A", TOTAL, NAME), "b": cls("B", LOAD)})
    before = repo.ids()
    save(repo, {"a": cls("A", TOTAL)})
    with repo.registry() as db:
        db.execute("UPDATE agents SET updated_at = updated_at - 3600 WHERE status = 'orphaned'")
    save(repo, {"b": cls("B", LOAD, NAME)})
    check(before, repo.ids(), {"b::B.name": NEW})


def test_a_nameless_agent_may_start_at_its_def_and_call_a_method_a_function():
    nameless = identity.Known("old", "function", "", "", "a.py", None, 3, 4, "active", "", "", "")
    found = identity.match([nameless], languages.parse_text("a.py", cls("A", GETTER)))
    assert {place: each.agent.agent_id for place, each in found.items()} == {"a.py::A.size": "old"}
