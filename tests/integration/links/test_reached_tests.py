"""The tests that a change reaches, without a record of any run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from remora.links import graph
from remora.links.tests import ids_of
from remora.operations import links
from remora.registry.tables import agents

CASES = json.loads(Path(__file__).with_name("reach_cases.json").read_text())


def write(repo, files):
    for path, text in files.items():
        repo.write(path, text)
    assert not repo.apply().failed


def check(repo, files, expected):
    """`expected` has, for each fqn, the names of exactly the tests that it reaches, less their `test_`."""
    write(repo, files)
    ids = repo.ids()
    with repo.registry() as db:
        found = {fqn: graph.of_agent(db, ids[fqn])["tests"] for fqn in expected}
    assert {fqn: " ".join(sorted(test.name[5:] for test in tests)) for fqn, tests in found.items()} == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(repo, case):
    write(repo, case["before"])
    write(repo, case["change"])
    for field in ("tests", "test_ids"):
        for ref, expected in case.get(field, {}).items():
            assert links.impact(repo.project, ref)[field] == expected


def test_fixtures(repo):
    files = {
        "lib.py": "def connect(): ...",
        "pytest.ini": "[pytest]\nusefixtures = always",
        "conftest.py": """
            import pytest, lib
            from shared import imported as aliased
            from starred import *
            pytest_plugins = ["plugin"]
            @pytest.fixture
            def always(): ...
            @pytest.fixture(scope="session")
            def db(): lib.connect()
            @pytest.fixture(name="user")
            def make_user(db): ...
            @pytest.fixture
            def mode(): ...
            @pytest.fixture
            def app(mode): ...
            @pytest.fixture(autouse=False)
            def marked(): ...
            """,
        "shared.py": "import pytest\n@pytest.fixture\ndef imported(): ...",
        "starred.py": "from pytest import fixture as fx\n@fx\ndef star(): ...",
        "plugin.py": "import pytest_asyncio\n@pytest_asyncio.fixture\nasync def plugged(): ...",
        "test_top.py": """
            import pytest
            needs = pytest.mark.usefixtures("marked")
            def test_user(user): ...
            def test_app(app, db=None): ...
            def test_far(aliased, star, *, plugged): ...
            def test_late(request): request.getfixturevalue("user")
            @needs
            def test_mark(): ...
            class Base:
                @pytest.fixture(autouse=True)
                def prepare(self): ...
            @pytest.mark.usefixtures("marked")
            class TestIt(Base):
                def test_method(self): ...
            """,
        "sub/conftest.py": """
            import pytest
            @pytest.fixture
            def db(db): ...
            @pytest.fixture(autouse=True)
            def clean(): ...
            def pytest_runtest_setup(item): ...
            """,
        "sub/test_sub.py": """
            import pytest
            pytestmark = [pytest.mark.usefixtures("marked")]
            @pytest.fixture
            def mode(): ...
            @pytest.fixture
            def test_data(app): ...
            def test_wrapped(user): ...
            def test_replaced(test_data): ...
            """,
    }
    expected = {
        "lib.py::connect": "late user wrapped",
        "conftest.py::always": "app far late mark method replaced user wrapped",
        "conftest.py::mode": "app",
        "conftest.py::marked": "mark method replaced wrapped",
        "shared.py::imported": "far",
        "starred.py::star": "far",
        "plugin.py::plugged": "far",
        "test_top.py::Base.prepare": "method",
        "sub/conftest.py::db": "wrapped",
        "sub/conftest.py::clean": "replaced wrapped",
        "sub/conftest.py::pytest_runtest_setup": "replaced wrapped",
        "sub/test_sub.py::mode": "replaced",
    }
    check(repo, files, expected)


def test_methods_of_a_fixtures_value(repo):
    files = {
        "cart.py": "class Cart:\n def add(self): ...\n @property\n def size(self): ...\n"
        "class Bag:\n def add(self): ...",
        "conftest.py": """
            import pytest
            from cart import Bag, Cart
            @pytest.fixture
            def cart():
                made = Cart()
                yield made
            @pytest.fixture
            def bag() -> Bag: ...
            @pytest.fixture
            def full(cart): cart.add()
            """,
        "test_it.py": "def test_size(cart): cart.size\ndef test_bag(bag): bag.add()\ndef test_full(full): ...",
    }
    check(repo, files, {"cart.py::Cart.add": "full", "cart.py::Cart.size": "size", "cart.py::Bag.add": "bag"})


def test_set_up(repo):
    files = {
        "base.py": """
            import unittest
            class Case(unittest.TestCase):
                def setUp(self): ...
                @classmethod
                def tearDownClass(cls): ...
            class Mixin:
                def setUp(self): super().setUp()
            class Contract:
                def test_contract(self): self.make()
            """,
        "test_a.py": """
            from base import Case, Contract, Mixin
            def build(): ...
            def setUpModule(): ...
            def setup_function(): ...
            def test_plain(): ...
            class Mixed(Mixin, Case):
                made = build()
                def test_mixed(self): ...
            class Own(Case):
                def setUp(self): ...
                def test_own(self): ...
            class TestMemory(Contract):
                def setup_method(self): ...
                def make(self): ...
            """,
    }
    expected = {
        "base.py::Case.setUp": "mixed",
        "base.py::Case.tearDownClass": "mixed own",
        "test_a.py::Own.setUp": "own",
        "test_a.py::build": "mixed",
        "test_a.py::setUpModule": "contract mixed own plain",
        "test_a.py::setup_function": "plain",
        "test_a.py::TestMemory.setup_method": "contract",
        "test_a.py::TestMemory.make": "contract",
    }
    check(repo, files, expected)


CONSTANTS = {
    "pkg/__init__.py": "from .limits import MAX as MOST\nfrom . import limits",
    "pkg/limits.py": "MAX = 3\nNAME = 'a'\n",
    "pkg/use.py": """
        from pkg.limits import *
        DOUBLE = MAX * 2
        def handle(): ...
        HANDLERS = {}
        HANDLERS["a"] = handle
        def double(): return DOUBLE
        def run(): HANDLERS["a"]()
        def shadowed(DOUBLE): return DOUBLE
        """,
    "test_it.py": """
        import pytest, pkg
        from pkg import MOST, use
        CASES = [MOST]
        @pytest.mark.parametrize("n", CASES)
        def test_cases(n): ...
        def test_dotted(): pkg.limits.NAME.upper()
        def test_local():
            from pkg.limits import MAX
        def test_double(): use.double()
        def test_run(): use.run()
        def test_shadowed(): use.shadowed(1)
        """,
}


def test_constants(repo):
    check(repo, CONSTANTS, {"pkg/limits.py": "cases dotted double local", "pkg/use.py::handle": "run"})


def test_a_pinned_constant(repo):
    write(repo, CONSTANTS)
    repo.run("guard", "pkg/limits.py::NAME", "Agreed with sales.")
    found = links.impact(repo.project, "pkg/limits.py::NAME")
    assert found["test_ids"] == ["test_it.py::test_dotted"]
    assert "`impact` follows them" in found["not_followed"][0]


def test_an_edit_reaches_the_readers_of_only_the_constants_that_differ(repo):
    write(repo, CONSTANTS)
    repo.git("init")
    repo.git("add", "-A")
    repo.git("commit", "-m", "Start")
    write(repo, {"pkg/limits.py": "MAX = 3\nNAME = 'b'\n"})
    # `test_local` imports the module itself.
    assert links.impact(repo.project)["test_ids"] == ["test_it.py::test_dotted", "test_it.py::test_local"]


def test_setters_and_overrides(repo):
    files = {
        "oven.py": """
            class Oven:
                @property
                def heat(self): ...
                @heat.setter
                def heat(self, value): ...
                def reset(self): self.heat = 0
                def bake(self): self.time()
                def time(self): ...
            class Fan(Oven):
                def time(self): super().time()
            class Quick:
                def time(self): ...
            class Grill(Quick, Oven): ...
            class Pan:
                def __init__(self): self.heat = 1
            class Timer:
                def time(self): return Oven().time()
            """,
        "test_it.py": """
            from oven import *
            def test_read(): Oven().heat
            def test_reset(): Oven().reset()
            def test_add():
                fan = Fan()
                fan.heat += 1
            def test_unknown(oven): oven.heat = 1
            def test_pan(): Pan().heat = 2
            def test_bake(): Grill().bake()
            def test_fan(): Fan().time()
            def test_timer(): Timer().time()
            """,
    }
    check(repo, files, {"oven.py::Oven.heat#2": "add reset unknown", "oven.py::Quick.time": "bake timer"})
    assert links.links(repo.project, "Quick.time")["callers"] == []


def test_one_connection_sees_a_later_change(repo):
    write(repo, {"test_a.py": "def test_a(): ..."})
    with repo.registry() as db:
        test = agents.active_at(db, "test_a.py::test_a")
        assert ids_of(repo.project, db, [test]) == ["test_a.py::test_a"]
        write(repo, {"pytest.ini": "[pytest]\npython_functions = check"})
        assert ids_of(repo.project, db, [test]) == []


def ids(repo):
    with repo.registry() as db:
        return sorted(ids_of(repo.project, db, agents.list_agents(db, "active")))


def collected(folder):
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "--disable-plugin-autoload"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return sorted(run.stdout.partition("\n\n")[0].splitlines())


TEST = "def test_a(): ...\n"


def test_ids_are_those_that_pytest_collects(repo):
    files = {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            testpaths = ["tests", "a b/*/checks", "single.py"]
            addopts = "--ignore tests/slow --ignore-glob=*_win.py --deselect tests/test_a.py::test_off"
            """,
        "single.py": TEST,
        "a b/c/checks/test_space.py": TEST,
        "examples/pytest.ini": "",
        "examples/test_example.py": TEST,
        "tests/conftest.py": "collect_ignore = ['test_old.py']\ncollect_ignore.append('gen')",
        **{f"tests/{name}.py": TEST for name in ("slow/test_s", "build/test_b", "test_win", "test_old", "tests")},
        "tests/gen/test_gen.py": TEST,
        "tests/test_hidden.py": "__test__ = False\n" + TEST,
        "tests/contracts.py": "class Contract:\n def test_put(self): ...\n def test_get(self): ...\n"
        "def test_shared(): ...",
        "tests/test_b.py": "from test_a import TestOuter as TestAgain, Case\nclass Sub(Case): ...",
        "tests/test_a.py": """
            import abc, dataclasses, sys, unittest, pytest
            from contracts import Contract, test_shared
            @pytest.fixture
            def test_client(): ...
            shared = pytest.fixture(scope="module")
            @shared
            def test_server(): ...
            def test_off(): ...
            def test_twice(): ...
            def test_twice():
                def test_nested(): ...
                class TestLocal:
                    def test_it(self): ...
            def test_gone(): ...
            del test_gone
            def test_value(): ...
            test_value = None
            def test_no(): ...
            test_no.__test__ = False
            if sys.platform == "other":
                def test_other(): ...
                def test_both(): ...
            else:
                def test_both(): ...
            class TestMemory(Contract):
                test_get = None
            class TestDisk(Contract):
                def test_put(self): ...
                test_again = test_put
            class Wrong(Contract): ...
            class TestBuilt(Contract):
                def __init__(self): ...
            class TestHeir(TestBuilt): ...
            class TestDict(Contract, dict): ...
            @dataclasses.dataclass
            class TestData(Contract): ...
            class TestOff(Contract):
                __test__ = False
            class TestStillOff(TestOff): ...
            class On(TestOff):
                __test__ = True
            class TestAbstract(Contract, abc.ABC):
                @abc.abstractmethod
                def make(self): ...
            class TestConcrete(TestAbstract):
                def make(self): ...
            class TestOuter:
                class TestInner:
                    @staticmethod
                    def test_it(): ...
            class Case(unittest.TestCase):
                def __init__(self, name): super().__init__(name)
                def testIt(self): ...
            class Single(unittest.TestCase):
                def runTest(self): ...
            """,
    }
    write(repo, files)
    assert ids(repo) == collected(repo.root)
    assert links.impact(repo.project, "tests/test_a.py::test_twice")["test_ids"] == []


NAMES = "python_files = check_*.py\npython_classes = *Suite\npython_functions = check it_*\nnorecursedirs = old"
TABLE = "python_files = ['check_*.py']\npython_classes = ['*Suite']\npython_functions = ['check', 'it_*']\n"
TABLE += "norecursedirs = ['old']"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.toml", "[pytest]\n" + TABLE),
        ("pytest.ini", "[pytest]\n" + NAMES),
        ("pyproject.toml", "[tool.pytest]\n" + TABLE),
        ("tox.ini", "[pytest]\ntestpaths = missing\n" + NAMES),
        ("setup.cfg", "[tool:pytest]\n" + NAMES),
    ],
)
def test_settings_in_a_subfolder(repo, name, text):
    code = "from lib import f\ndef check_a(): f()\ndef test_b(): f()\nclass ASuite:\n def it_works(self): f()"
    files = {f"backend/{path}.py": code for path in ("build/check_a", "old/check_b", "test_c")}
    others = {"pyproject.toml": "[project]", "tox.ini": "not [ini", "backend/lib.py": "def f(): ..."}
    write(repo, {**files, **others, f"backend/{name}": text})
    expected = ["backend/build/check_a.py::check_a", "backend/build/check_a.py::ASuite::it_works"]
    assert links.impact(repo.project, "f")["test_ids"] == expected
