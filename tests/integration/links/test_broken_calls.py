import pytest

from remora.links import broken_calls
from remora.registry.tables import broken_call_store

TOTAL = "def total(items, tax=0):\n    return sum(items) + tax\n"
CART = (
    "class Cart:\n    def add(self, item):\n        print('adding', item)\n    def fill(self):\n        self.add(1)\n"
)


def found(repo):
    repo.apply()
    with repo.registry() as db:
        return broken_calls.current(db)


def messages(repo):
    return [problem.message for problem in found(repo)]


def after(repo, lib, app):
    repo.apply()
    repo.write("lib.py", lib)
    repo.write("app.py", "import lib\n" + app)
    return messages(repo)


@pytest.mark.parametrize(
    ("lib", "call", "message"),
    [
        ("def f(a): ...", "f(1, 2)", "passes 2 positional arguments, but f takes 1"),
        ("def f(a, *, b, c): ...", "f(1)", "does not pass `b` and `c`, which f requires"),
        ("def f(a): ...", "f(1, b=2)", "passes `b`, which f does not take"),
        ("def f(a): ...", "f(1, a=2)", "passes `a` to f both by position and by name"),
        ("def f(a, /): ...", "f(a=2)", "passes `a` by name, which f takes only by position"),
        ("import functools\n@functools.cache\ndef f(a): ...", "f()", "does not pass `a`, which f requires"),
        ("class C:\n def __init__(self, a): ...", "C()", "does not pass `a`, which C requires"),
        ("class C: ...", "C(1)", "passes 1 positional argument, but C takes none"),
        ("class C:\n @staticmethod\n def m(a): ...", "C().m()", "does not pass `a`, which C.m requires"),
        ("class C:\n @classmethod\n def m(cls): ...", "C.m(1)", "passes 1 positional argument, but C.m takes none"),
        ("class C:\n def m(self): ...", "C.m()", "does not pass `self`, which C.m requires"),
        ("from dataclasses import *\nclass C: ...", "D()", None),
        ("import dataclasses as d\n@d.dataclass\nclass C:\n a: int", "C()", "does not pass `a`, which C requires"),
        ("", "LIMIT", "uses `LIMIT`, which lib.py does not define"),
        ("def f(a): ...", "f(*[])", None),
        ("def f(a): ...", "f(**{})", None),
        ("import x\n@x.wrap\ndef f(a): ...", "f()", None),
        ("if x:\n def f(a): ...\nelse:\n def f(): ...", "f()", None),
        ("def f(a): ...\nf = wrap(f)", "f()", None),
        ("def f(a): ...\nfrom fast import *", "f()", None),
        ("def __getattr__(name): ...", "f()", None),
        ("globals()['f'] = print", "f()", None),
        ("def init():\n global f\n f = print", "f()", None),
        ("class M(type): ...\nclass C(metaclass=M): ...", "C(1)", None),
        ("class C:\n def __new__(cls, a): ...", "C(1)", None),
        ("import enum\nclass C(enum.Enum):\n def __init__(self, a, b): ...", "C(1)", None),
        ("class C:\n def m(self): ...\nc: C = Proxy()", "c.m(1)", None),
        ("class C: ...\ndef kind() -> type[C]: ...", "kind()(1)", None),
        ("import sys\nsys.modules['x']", "f()", "calls `f`, which lib.py does not define"),
        ("import sys\nsys.modules[__name__] = 1", "f()", None),
        ("", "lib()", "calls `lib`, which lib.py does not define"),
        ("import x\nclass C(x.Base): ...", "C(1)", None),
        ("import attr\n@attr.s\nclass C: ...", "C(1)", None),
        ("class C:\n def __init__(self): self.m = print\n def m(self): ...", "C().m(1)", None),
    ],
)
def test_a_call_is_reported_only_if_it_must_fail(repo, lib, call, message):
    assert after(repo, lib, f"def g(): lib.{call}") == ([f"g {message}"] if message else [])


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("try: lib.f(1)\nexcept TypeError: pass", 0),
        ("try: lib.f(1)\nexcept Exception: pass", 0),
        ("try: lib.f(1)\nexcept KeyError: pass", 1),
        ("try: from lib import g\nexcept ImportError: pass", 0),
        ("with pytest.raises(TypeError): lib.f(1)", 0),
        ("with pytest.raises(ValueError): int('x').real + lib.f(1)", 0),
        ("try: lib.f(1)\nexcept Exception: raise", 1),
        ("if hasattr(lib, 'g'): lib.f(1)", 1),
        ("def g(reply, f):\n reply.f = f\n lib.f(1)", 1),
        ("def g(reply):\n reply.f = lambda a: a\n lib.f(1)", 0),
        ("if sys.version_info < (3,): lib.f(1)", 0),
        ("if hasattr(lib, 'g'): lib.g()", 0),
        ("if TYPE_CHECKING: from lib import g", 0),
        ("lib.f = print\nlib.f(1)", 0),
        ("import requests\nfrom yaml import load", 0),
        ("never_defined()", 0),
    ],
)
def test_guards(repo, code, count):
    assert len(after(repo, "def f(): ...", code)) == count


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("if isinstance(c, dict): c.get('a', 1)", 0),
        ("return c.get('a', 1) if isinstance(c, dict) else None", 0),
        ("if type(c) is dict: c.get('a', 1)", 0),
        ("match c:\n  case dict(): c.get('a', 1)", 0),
        ("if isinstance(c, lib.C): c.get('a', 1)", 1),
        ("if isinstance(other, dict): c.get('a', 1)", 1),
    ],
)
def test_a_receiver_whose_class_is_tested_may_be_something_else(repo, body, count):
    assert len(after(repo, "class C:\n def get(self): ...", f"def g(c: lib.C, other):\n {body}")) == count


def test_a_problem_keeps_its_key_and_clears_when_mended(repo):
    repo.write("lib.py", TOTAL)
    repo.write("app.py", "import lib\ndef checkout():\n    return lib.total([], tax=1)\n")
    repo.apply()
    repo.write("lib.py", "def total(items):\n    return sum(items)\n")
    (first,) = found(repo)
    assert (first.message, first.line) == ("checkout passes `tax`, which total no longer takes", 3)
    repo.write("app.py", "import lib\n\ndef pay():\n    return lib.total([], tax=1)\n")
    (second,) = found(repo)
    assert (second.key, second.message, second.line) == (first.key, "pay passes `tax`, which total no longer takes", 4)
    repo.write("lib.py", "def total(items, tax")
    assert not found(repo)
    repo.write("lib.py", TOTAL)
    assert not found(repo)


def test_a_renamed_definition_is_named(repo):
    repo.write("lib.py", TOTAL + "def near():\n    return total([])\n")
    repo.write("app.py", "from lib import total\ntotal([])")
    repo.apply()
    for name in ("whole", "entire"):
        repo.write("lib.py", TOTAL.replace("total", name) + "def near():\n    return total([])\n")
        assert messages(repo) == [
            f"app.py imports `total`, which lib.py no longer defines (it is now `{name}`)",
            f"near calls `total`, which is no longer defined (it is now `{name}`)",
        ]


def test_a_package_that_imports_its_removed_module(repo):
    repo.write("pkg/__init__.py", "from . import lib\nfrom .lib import total\ndef __getattr__(name): ...")
    path = repo.write("pkg/lib.py", TOTAL)
    repo.apply()
    path.unlink()
    assert messages(repo) == ["__init__.py imports `lib`, but pkg/lib.py no longer exists"]


def test_a_removed_submodule_is_reported_once_in_each_file(repo):
    repo.write("pkg/__init__.py", "")
    repo.write("a.py", "import pkg.lib\npkg.lib.total([])")
    repo.write("b.py", "import pkg\npkg.lib.total([])")
    path = repo.write("pkg/lib.py", TOTAL)
    repo.apply()
    path.unlink()
    assert [(problem.file_path, problem.line) for problem in found(repo)] == [("a.py", 1), ("b.py", 2)]


def test_a_removed_nested_function(repo):
    repo.write("app.py", "def f():\n    def inner(): ...\n    inner()\n")
    repo.apply()
    repo.write("app.py", "def f():\n    inner()\n")
    assert messages(repo) == ["f calls `inner`, which is no longer defined"]


def test_absurd_code_stops_no_pass(repo):
    repo.write("a.py", "def f():\n" + "".join(f" a{n}: a{n + 1}\n" for n in range(900)) + " a0()")
    repo.write("b.py", "".join(f"class C{n}(C{n - 1}): ...\n" for n in range(400)) + "C399(1)")
    repo.write("c.py", "import a\nsetattr(a, '\\ud800\\0', 1)\na.g()")
    assert not found(repo)
    assert "a.py::f" in repo.ids()


def test_a_lost_import_is_remembered(repo):
    repo.write("app.py", "import json\ndef f():\n    return json.dumps(1)\n")
    repo.apply()
    for number in (1, 2):
        repo.write("app.py", f"def f():\n    return json.dumps({number})\n")
        assert messages(repo) == ["f calls `json`, which is no longer defined"]


def test_a_removed_module_unless_the_disk_could_supply_it(repo):
    path = repo.write("lib.py", TOTAL)
    repo.write("app.py", "from lib import total")
    repo.apply()
    path.rename(repo.root / "sums.py")
    assert messages(repo) == ["app.py imports `lib`, but lib.py no longer exists (it is now sums.py)"]
    repo.write("lib.cpython-311-x86_64-linux-gnu.so", "")
    assert not found(repo)


@pytest.mark.parametrize(
    "supplier",
    [
        "class Big(lib.Cart):\n def add(self, item): ...",
        "class Mixin:\n def add(self, item): ...\nclass Big(lib.Cart, Mixin): ...",
        "lib.Cart.add = print",
    ],
)
def test_a_removed_method_unless_other_code_supplies_it(repo, supplier):
    repo.write("lib.py", CART)
    repo.write("big.py", "import lib\n" + supplier)
    repo.apply()
    repo.write("lib.py", "class Cart:\n    def fill(self):\n        self.add(1)\n")
    assert not found(repo)
    repo.write("big.py", "import lib\nclass Big(lib.Cart): ...")
    assert messages(repo) == ["Cart.fill calls `add`, which Cart no longer has"]


def test_the_baseline_hides_what_was_broken_at_first_until_it_is_mended(repo):
    repo.write("app.py", TOTAL + "total()")
    assert not found(repo)
    with repo.registry() as db:
        (hidden,) = broken_calls.baseline(db)
        broken_call_store.unhide(db, [hidden.key])
        assert broken_calls.current(db) == [hidden]
        broken_call_store.set_baseline(db)
    for call, count in (("\ntotal()", 0), ("total([])", 0), ("total()", 1)):
        repo.write("app.py", TOTAL + call)
        assert len(found(repo)) == count


@pytest.mark.parametrize(
    ("path", "text", "count"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['tests/helpers']", 0),
        ("pyproject.toml", "[tool.pytest]\npythonpath = ['./tests/helpers/']", 0),
        ("tests/pytest.ini", "[pytest]\npythonpath = . helpers", 0),
        ("setup.cfg", "[tool:pytest]\npythonpath =\n  src\n  tests/helpers", 0),
        ("tests/conftest.py", "import sys\nsys.path.append(__file__ + '/../helpers')", 0),
        ("tests/test_a.py", "import sys\nsys.path.append('tests/helpers')\nimport support", 0),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['src']", 1),
        ("pyproject.toml", "pythonpath = = 'tests/helpers'", 1),
        ("other/conftest.py", "import sys\nsys.path.append('tests/helpers')", 1),
    ],
)
def test_a_module_that_moved_to_a_folder_on_the_search_path_is_not_missing(repo, path, text, count):
    repo.write("tests/support.py", TOTAL + CART)
    repo.write("tests/test_a.py", "import support")
    repo.apply()
    (repo.root / "tests/support.py").unlink()
    repo.write("tests/helpers/support.py", TOTAL + CART)
    repo.write(path, text)
    assert len(found(repo)) == count
