"""Which tests `remora test` chooses after each kind of change."""

import shutil
import sys

import pytest

from remora.operations import testing
from remora.operations.links import impact, links

CART = """
import json
from pathlib import Path

RATE = 2

def total(prices):
    return sum(prices) * RATE

def label():
    return json.loads(Path("labels.json").read_text())["cart"]

def unused():
    return "never"

command = register = lambda function: function

@command
def main():
    "Sums up."

@register
def price():
    "Of a gift."

class Base:
    def describe(self):
        return self._kind()

    def _kind(self):
        return "base"

class Gift(Base):
    size = 1
"""
TEST_CART = """
from shop.cart import Gift, label, total

def test_total():
    assert total([1, 2]) == 6

def test_label():
    assert label() == "Cart"

def test_gift():
    assert Gift().describe() == "base"
"""
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/stock.py": "def count():\n    return len('abc' or '__init__.py')\n",
    "labels.json": '{"cart": "Cart"}',
    "tests/test_cart.py": TEST_CART,
    "tests/test_stock.py": "from shop.stock import count\n\ndef test_count():\n    assert count() == 3\n",
}
OF_CART = ["test_gift", "test_label", "test_total"]
EVERY = sorted([*OF_CART, "test_count"])


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def run(repo, *arguments, **options):
    said = []
    done = testing.run(repo.project, arguments, announce=said.append, **options)
    assert said == [done["reason"]]
    return done


def names(done, key="ran"):
    return sorted(each.rpartition("::")[2] for each in done[key])


def edit(repo, path, old, new):
    text = (repo.root / path).read_text() if old else ""
    assert old in text
    repo.write(path, text.replace(old, new) if old else new)


def write_all(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    repo.commit()


@pytest.fixture
def shop(repo):
    write_all(repo)
    first = run(repo)
    assert (names(first), first["outcome"]) == (EVERY, "passed") and "no record" in first["reason"]
    return repo


CHANGES = {
    "a function": (("shop/cart.py", "sum(prices)", "sum(list(prices))"), ["test_total"]),
    "layout and comments": (("shop/cart.py", "sum(prices) * RATE", "(  # why\n        sum(prices) * RATE)"), []),
    "a function that no test runs": (("shop/cart.py", '"never"', '"ever"'), []),
    "a new function and its import": (("shop/cart.py", "RATE = 2", "import os\nRATE = 2\ndef f(): return os.sep"), []),
    "a constant": (("shop/cart.py", "RATE = 2", "RATE = 1 + 1"), OF_CART),
    "a class's body": (("shop/cart.py", "size = 1", "size = 2"), OF_CART),
    "a decorator": (("shop/cart.py", "def unused", "@print\ndef unused"), OF_CART),
    "a decorated function's body": (("shop/cart.py", '"Of a gift."', "print()"), []),
    "a command's help": (("shop/cart.py", "Sums up.", "Adds up."), OF_CART),
    "a new override": (("shop/cart.py", "size = 1", "size = 1\n    def _kind(self): return 'base'"), ["test_gift"]),
    "a constructor, where another file has a file's name": (
        ("shop/cart.py", "size = 1", "size = 1\n    def __init__(self): ..."),
        OF_CART,
    ),
    "a builtin is hidden": (("shop/stock.py", "def count", "def len(x): return 3\ndef count"), ["test_count"]),
    "a data file": (("labels.json", ": ", ":"), ["test_label"]),
    "a new test": (("tests/test_stock.py", "def test_count", "def test_new(): ...\ndef test_count"), ["test_new"]),
    "a new file of tests": (("tests/test_more.py", "", "def test_more(): ...\n"), ["test_more"]),
    "a new conftest.py": (("tests/conftest.py", "", "X = 1\n"), EVERY),
    "a lock file": (("uv.lock", "", "version = 1\n"), EVERY),
    "pytest's settings": (("pytest.ini", "", "[pytest]\n"), EVERY),
}


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_committed_change_runs_its_tests_once(shop, change, expected):
    edit(shop, *change)
    shop.commit()
    done = run(shop)
    assert (names(done), done["outcome"]) == (expected, "passed" if expected else "not tested")
    assert expected != EVERY or f"cannot judge a change to {change[0]}" in done["reason"]
    assert run(shop)["exit_status"] is None


UNUSED = "def g(): return 2\ndef h(a): return 1\n"
LATE = "def test_it():\n    from . import m\n    assert m.g() == 2\n"
IMPORTS_U = "from .n import u\ndef h(): return u()\n"
# The files beside a test that passes, and an edit that breaks it although no function that it ran has changed.
BREAKS = {
    "patched": (
        {"m": UNUSED},
        "from unittest import mock\ndef test_it():\n    with mock.patch('patched.m.h'): ...\n",
        ("m", "def h", "def other"),
    ),
    "called_wrongly": (
        {"m": UNUSED},
        "import pytest\nfrom .m import h\ndef test_it():\n    with pytest.raises(TypeError): h()\n",
        ("m", "(a)", "(a=1)"),
    ),
    "late_lost_name": ({"m": IMPORTS_U + "def g(): return 2\n", "n": "def u(): ...\n"}, LATE, ("n", "def u", "def v")),
    "late_lost_package": ({"m": UNUSED}, LATE, ("m", "def h(a): return 1", "import nil\ndef h(a): return nil")),
    "other_constant": (
        {"m": "from .a import R\ndef h(): return R\n", "a": "R = 1\n", "b": "R = 2\n"},
        "from .m import R\ndef test_it(): assert R == 1\n",
        ("m", ".a", ".b"),
    ),
    "exports": (
        {"m": "__all__ = ['g']\n" + UNUSED},
        "from . import m\ndef test_it(): assert all(hasattr(m, each) for each in m.__all__)\n",
        ("m", "'g'", "'g', 'z'"),
    ),
    "enum_hook": (
        {"m": "import enum\nclass E(enum.Enum):\n    A = 1\n"},
        "import pytest\nfrom .m import E\ndef test_it():\n    with pytest.raises(ValueError): E(3)\n",
        ("m", "A = 1", "A = 1\n    @classmethod\n    def _missing_(cls, _): return cls.A"),
    ),
    "lost_effect": (
        {"m": IMPORTS_U, "n": "from .a import L\nL.append(1)\ndef u(): ...\n", "a": "L = []\n"},
        "from . import a, m\ndef test_it(): assert m and a.L == [1]\n",
        ("m", IMPORTS_U, "def h(): ...\n"),
    ),
}


def test_a_break_in_code_that_a_test_never_ran_is_noticed(repo):
    for name, (modules, test, _) in BREAKS.items():
        for module, text in {"__init__": "", "test_it": test, **modules}.items():
            repo.write(f"{name}/{module}.py", text)
    assert run(repo)["outcome"] == "passed"
    for name, (_, _, (module, old, new)) in BREAKS.items():
        edit(repo, f"{name}/{module}.py", old, new)
    assert {each.partition("/")[0] for each in run(repo)["failed"]} == BREAKS.keys()


def test_arguments_may_ask_for_tests_that_the_suite_leaves_out(repo):
    repo.write("pytest.ini", "[pytest]\naddopts = -m 'not slow'\nmarkers = slow\n")
    repo.write("test_it.py", "import pytest\ndef test_quick(): ...\n@pytest.mark.slow\ndef test_slow(): ...\n")
    assert names(run(repo, "-vk", "quick")) == ["test_quick"]
    assert not impact(repo.project, "test_quick")["complete"]
    assert names(run(repo)) == []
    assert names(run(repo, "-m", "slow")) == ["test_slow"]


def test_a_runner_that_exits_midway_has_not_passed(repo):
    repo.write("test_it.py", "import os\ndef test_a(): ...\ndef test_b(): os._exit(0)\n")
    assert "stopped early" in repo.run("test", status=1).stderr


def test_impact_names_no_recorded_test_that_pytest_has_ceased_to_collect(shop):
    edit(shop, "tests/test_stock.py", "def test_count", "__test__ = False\ndef test_count")
    assert impact(shop.project, "count")["test_ids"] == []
    shop.write("tests/test_heir.py", "from elsewhere import Mixin\nclass TestHeir(Mixin): ...\n")
    assert not impact(shop.project, "total")["complete"]
    shop.write("pytest.ini", "[pytest]\npython_functions = check_*\n")
    assert impact(shop.project, "total")["test_ids"] == []


def test_impact_counts_an_untracked_file_in_a_listed_folder(repo):
    repo.write("data/a.txt", "")
    repo.write("test_it.py", "import os\ndef test_it(): assert os.listdir('data')\n")
    repo.commit()
    run(repo)
    repo.write("data/b.txt", "")
    assert impact(repo.project)["test_ids"] == ["test_it.py::test_it"]


def test_a_test_that_may_run_anything_is_not_among_every_agents_tests(shop):
    shop.write("tests/test_blind.py", "import os\ndef test_it():\n    os.utime(__file__)\n")
    run(shop)
    assert "tests/test_blind.py::test_it" in impact(shop.project, "count")["test_ids"]
    assert links(shop.project, "count")["tests"] == ["tests/test_stock.py::test_count"]


def test_a_failed_test_runs_until_it_passes(shop):
    edit(shop, "shop/stock.py", "abc", "ab")
    done = shop.run("test", status=1)
    assert (
        "1 of 4 recorded tests" in done.stderr and "shop/stock.py::count" in done.stderr and "1 failed" in done.stdout
    )
    again = run(shop)
    assert names(again, "failed") == ["test_count"] and "1 that failed last time" in again["reason"]
    edit(shop, "shop/stock.py", "ab", "abc")
    assert shop.json("test")["ran"] == ["tests/test_stock.py::test_count"]
    assert shop.git("status", "--porcelain", "--ignored") == "!! .remora/\n"


@pytest.mark.parametrize("change", [("shop/stock.py", "def count", "def tally"), ("shop/stock.py", "():", "(:")])
def test_a_broken_import_fails_until_it_is_mended(shop, change):
    edit(shop, *change)
    assert run(shop)["outcome"] == run(shop)["outcome"] == "failed"
    shop.git("checkout", "--", ".")
    assert run(shop)["outcome"] != "failed" and run(shop)["exit_status"] is None


def test_the_record_follows_a_move_and_a_rename(shop):
    (shop.root / "shop/cart.py").rename(shop.root / "shop/basket.py")
    edit(shop, "shop/basket.py", "def total", "def amount")
    moved = TEST_CART.replace("shop.cart", "shop.basket").replace("total", "amount")
    shop.write("tests/test_cart.py", moved)
    found = impact(shop.project, "shop/basket.py::amount")
    assert (found["test_ids"], found["complete"]) == (["tests/test_cart.py::test_amount"], True)
    assert "test_count" not in names(run(shop))
    edit(shop, "shop/basket.py", "* RATE", "+ RATE")
    assert names(run(shop)) == ["test_amount"]


def test_a_partial_run_leaves_the_rest_due(repo):
    write_all(repo)
    assert names(run(repo, "-k", "total")) == ["test_total"]
    assert not impact(repo.project, "count")["complete"]
    assert names(run(repo)) == ["test_count", "test_gift", "test_label"]
    assert impact(repo.project, "count")["complete"]
    edit(repo, "shop/cart.py", "RATE = 2", "RATE = 3")
    assert "left out 2 tests" in repo.run("test", "--", "-k", "label").stderr
    edit(repo, "shop/cart.py", "RATE = 3", "RATE = 4")
    assert names(run(repo, "-x")) == ["test_total"]
    assert names(run(repo)) == OF_CART


def test_an_interrupted_run_is_not_complete(repo):
    write_all(repo)
    repo.write(
        "tests/test_middle.py", "import os\ndef test_stop():\n    if os.path.exists('stop'): raise KeyboardInterrupt\n"
    )
    repo.write("stop", "")
    assert run(repo)["outcome"] == "interrupted"
    assert not impact(repo.project, "count")["complete"]
    (repo.root / "stop").unlink()
    assert names(run(repo)) == ["test_count", "test_stop"]


def test_a_save_during_the_run_is_tested_by_the_next(shop):
    saving = (
        "import os\ndef test_save():\n    os.system('grep -q abcd shop/stock.py || echo \"# abcd\" >> shop/stock.py')\n"
    )
    shop.write("tests/test_a.py", saving)
    run(shop, everything=True)
    assert "test_count" in names(run(shop))


def test_base_chooses_what_a_branch_changed_although_it_has_passed(shop):
    edit(shop, "shop/cart.py", "sum(prices)", "sum(list(prices))")
    edit(shop, "shop/cart.py", '"never"', '"ever"')
    run(shop)
    assert names(run(shop, base="HEAD")) == ["test_total"]
    found = impact(shop.project)
    assert (found["test_ids"], found["untested"]) == (["tests/test_cart.py::test_total"], ["shop/cart.py::unused"])


def test_a_file_on_another_branch_keeps_its_record(shop):
    shop.git("switch", "-qc", "less")
    shop.git("rm", "-q", "tests/test_stock.py")
    shop.commit()
    assert names(run(shop)) == []
    shop.git("switch", "-q", "-")
    assert names(run(shop)) == []


def test_the_record_can_be_carried_to_another_clone(shop, tmp_path):
    clone = type(shop)(tmp_path / "elsewhere")
    shop.git("clone", "-q", ".", str(clone.root))
    shutil.copytree(shop.root / ".remora", clone.root / ".remora")
    edit(clone, "shop/stock.py", "abc", "xyz")
    assert names(run(clone)) == ["test_count"]


def test_an_option_that_may_change_results_runs_everything(shop):
    assert names(run(shop, "-v", "--tb", "short", "-rA")) == []
    assert names(run(shop, "--runxfail")) == EVERY


def test_a_command_that_is_not_pytest_records_nothing(repo, monkeypatch):
    write_all(repo)
    monkeypatch.setenv("REMORA_TEST_COMMAND", "false")
    assert "Nothing was recorded" in repo.run("test", status=1).stderr


def test_watch_runs_on_each_save(shop):
    saves = testing.saves(shop.project)
    next(saves)
    for path, old, new in (("shop/stock.py", "abc", "xyz"), ("labels.json", ": ", ":")):
        edit(shop, path, old, new)
        next(saves)
        assert len(run(shop)["ran"]) == 1
    saves.close()


def test_a_dispatcher_that_looks_like_a_cache_does_not_tie_all_tests_together(repo):
    dispatcher = "LAST = {}\ndef main(command):\n    global LAST\n    LAST = {}\n    return command()\n"
    repo.write("app.py", dispatcher + "".join(f"def f{n}(): return {n} + 1\n" for n in range(30)))
    repo.write("test_app.py", "import app\n" + "".join(f"def test_{n}(): app.main(app.f{n})\n" for n in range(30)))
    run(repo)
    edit(repo, "app.py", "return 20 + 1", "return 0")
    assert names(run(repo)) == ["test_20"]


def test_a_new_module_that_an_import_would_find(repo):
    repo.write("plain.py", "")
    missing = "def test_missing():\n    with pytest.raises(ImportError):\n        __import__('extra')\n"
    repo.write("test_a.py", f"import pytest\n{missing}def test_plain():\n    __import__('plain')\n")
    run(repo)
    repo.write("plain/__init__.py", "")
    assert names(run(repo)) == ["test_plain"]
    repo.write("extra.py", "")
    assert names(run(repo), "failed") == ["test_missing"]


def test_a_cached_call_of_another_program_does_not_tie_tests_together(repo):
    cached = "@functools.cache\ndef version():\n    return subprocess.call(['git', '--version'])\n"
    repo.write("app.py", f"import functools, subprocess\n{cached}def own(): return 1\n")
    repo.write("test_app.py", "from app import *\ndef test_a(): version(), own()\ndef test_b(): version()\n")
    run(repo)
    edit(repo, "app.py", "return 1", "return 2")
    assert names(run(repo)) == ["test_a"]


def test_calling_a_modules_add_is_no_cache(repo):
    repo.write("_store.py", "def add(value): return value\n")
    repo.write("app.py", "import _store\ndef save(make): _store.add(make())\ndef own(): return 1\n")
    repo.write("test_app.py", "from app import *\ndef test_a(): save(own)\ndef test_b(): save(int)\n")
    run(repo)
    edit(repo, "app.py", "return 1", "return 2")
    assert names(run(repo)) == ["test_a"]


@pytest.mark.skipif(sys.platform == "win32", reason="its file names are not bytes")
def test_a_test_that_looks_for_a_name_that_is_not_utf_8_runs_every_time(repo):
    reads = "import pytest\n\ndef test_odd():\n    with pytest.raises(OSError): open(b'caf\\xe9')\n"
    repo.write("a**b/test_it.py", f"{reads}\ndef test_plain():\n    pass\n")
    assert names(run(repo)) == ["test_odd", "test_plain"]
    assert names(run(repo)) == ["test_odd"]
