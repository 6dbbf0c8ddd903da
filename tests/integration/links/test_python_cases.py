"""Working code that looks broken, and breaks that are easy to miss, kind by kind.

A case of `python_cases.json` writes `before` and then `change`, where null deletes a file. Exactly its `broken` callers
then have a broken call, its `agents` exist, and each of its `callers` is linked.
"""

import json
from pathlib import Path

import pytest

from remora.breaks import likely
from remora.links import broken_calls, graph

CASES = json.loads(Path(__file__).with_name("python_cases.json").read_text())


def check(repo, before, change, broken=None, callers=None, agents=()):
    for files in (before, change):
        for path, text in files.items():
            if text is None:
                (repo.root / path).unlink()
            else:
                repo.write(path, text.encode())
        assert not repo.apply().failed
    ids = repo.ids()
    assert set(agents) <= ids.keys()
    with repo.registry() as db:
        found = broken_calls.current(db)
        assert broken is None or sorted({each.fqn for each in found}) == broken, [each.message for each in found]
        for fqn, expected in (callers or {}).items():
            assert [each.fqn for each in graph.of_agent(db, ids[fqn])["callers"]] == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(repo, case):
    check(repo, **{key: value for key, value in case.items() if key not in ("name", "why")})
    if case.get("broken") == []:
        with repo.registry() as db:
            assert likely.current(repo.project, db) == []


HELPERS = """
import sys
def add_verbs(cls):
    for verb in VERBS:
        setattr(cls, verb, print)
def verbs(*names):
    sys._getframe(1).f_locals.update(dict.fromkeys(names, print))
class Verbs:
    def __set_name__(self, owner, name):
        add_verbs(owner)
"""


@pytest.mark.parametrize(
    ("code", "is_broken"),
    [
        (" vars()['fetch'] = print", False),
        (" locals().update(fetch=print)", False),
        (" names = locals()\n names['fetch'] = print", False),
        (" for v in VERBS: exec(f'def {v}(self): ...')", False),
        (" sys._getframe().f_locals['fetch'] = print", False),
        (" verbs('fetch')", False),
        (" made = Verbs()", False),
        (" def __init__(self): vars(self).update(fetch=print)", False),
        (" def __init__(self, v='fetch'): setattr(type(self), v, print)", False),
        (" def __init__(self): self.__class__.fetch = print", False),
        (" def __init__(self, v='fetch'): super().__setattr__(v, print)", False),
        ("add_verbs(Client)", False),
        ("for cls in (Client,):\n for v in VERBS: setattr(cls, v, print)", False),
        ("Client.__bases__ += (Mixin,)", False),
        (" def show(self): return locals()", True),
        (" known = vars(Verbs)\n names = []\n names.append(1)", True),
        ("print(Client)", True),
    ],
)
def test_members_that_are_made_while_the_code_runs(repo, code, is_broken):
    start = "import sys\nfrom helpers import add_verbs, verbs, Verbs\nclass Client:\n def send(self): ...\n"
    before = {
        "helpers.py": HELPERS,
        "client.py": start + " def fetch(self): return 1\n",
        "main.py": "from client import Client\nClient().fetch()",
    }
    check(repo, before, {"client.py": start + code}, ["main.py"] if is_broken else [])


@pytest.mark.parametrize(
    ("path", "code", "is_broken"),
    [
        ("gears/__init__.py", "__path__.insert(0, PARTS)", False),
        ("gears/__init__.py", "__path__ += [PARTS]", False),
        ("gears/__init__.py", "__path__[:] = [PARTS]", False),
        ("gears/__init__.py", "__path__[0] = PARTS", False),
        ("gears/__init__.py", "def grow(): __path__.extend(PARTS)\ngrow()", False),
        ("gears/__init__.py", "add_parts(__path__)", False),
        ("gears/__init__.py", "__spec__.submodule_search_locations.append(PARTS)", False),
        ("gears/__init__.py", "__import__('pkg_resources').declare_namespace(__name__)", False),
        ("boot.py", "import gears as g\ng.__path__.append(PARTS)", False),
        ("boot.py", "import sys\nsys.modules['gears.spur'] = spur", False),
        ("gears/__init__.py", "import pkgutil\nALL = pkgutil.iter_modules(__path__), __path__[0]", True),
        ("boot.py", "import other\nother.__path__.append(PARTS)", True),
    ],
)
def test_a_package_whose_path_is_extended(repo, path, code, is_broken):
    spur = "def teeth(n):\n    return n\n"
    before = {
        "gears/__init__.py": "",
        "gears/spur.py": spur,
        "main.py": "from gears.spur import teeth\nfrom gears import spur",
    }
    change = {"gears/spur.py": None, "gears/parts/spur.py": spur, path: code}
    check(repo, before, change, ["main.py"] if is_broken else [])


@pytest.mark.parametrize(
    ("namesake", "code"),
    [
        ("billing/billing.py", "import billing.rates\ndef f(): billing.rates.vat()"),
        ("billing/billing.py", "from billing.rates import vat\nfrom billing import billing\ndef f(): vat()"),
        ("billing/billing/__init__.py", "from billing import rates\ndef f(): rates.vat()"),
    ],
)
def test_a_namespace_package_that_holds_its_namesake(repo, namesake, code):
    before = {namesake: "", "billing/rates.py": "def vat(): ..."}
    check(repo, before, {"billing/report.py": code}, [], {"billing/rates.py::vat": ["billing/report.py::f"]})


@pytest.mark.parametrize(
    ("folder", "extra", "code", "is_broken"),
    [
        ("acme", {"main.py": "import acme.cache"}, "from redis import Sentinel", False),
        ("acme", {"main.py": "from acme import cache"}, "import redis\nredis.connect(1)", False),
        ("acme/stores", {"acme/app.py": "from .stores import cache"}, "import redis\nredis.Redis()", False),
        ("src/acme", {}, "import redis\nredis.Redis()", False),
        (
            "src/acme",
            {"pyproject.toml": "project.dependencies = ['redis>=5']"},
            "import redis\nredis.connect(1)",
            False,
        ),
        ("acme", {"pyproject.toml": "project.dependencies = ['redis']"}, "from redis import Sentinel", False),
        ("acme", {"main.py": "import acme.cache"}, "from acme.redis import Sentinel", True),
        ("scripts", {}, "import redis\nredis.connect(1)", True),
    ],
)
def test_a_module_of_a_namespace_package_hides_no_library(repo, folder, extra, code, is_broken):
    before, user = {f"{folder}/redis.py": "def connect(): ...", **extra}, f"{folder}/cache.py"
    check(repo, before, {user: code}, [user] if is_broken else [])


NAMESAKES = {"helpers.py": "def banner(): ...", "lib/helpers.py": "def pad(text): ..."}
TEST = "import helpers\ndef test(): helpers.pad('a')"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pytest.ini", "[pytest]\npythonpath = lib"),
        ("setup.cfg", "[tool:pytest]\npythonpath =\n  lib\n  ."),
        ("pytest.toml", "[pytest]\npythonpath = ['./lib/']"),
    ],
)
def test_pythonpath_decides_between_namesakes(repo, path, text):
    linked = {"lib/helpers.py::pad": ["tests/test_a.py::test"]}
    check(repo, {**NAMESAKES, "tests/test_a.py": TEST}, {path: text}, [], linked)
    check(repo, {}, {"lib/helpers.py": "def pad(text, width): ..."}, ["tests/test_a.py::test"])
    check(repo, {}, {path: None}, [], {"lib/helpers.py::pad": []})


@pytest.mark.parametrize(
    ("change", "callers"),
    [
        ({"tests/conftest.py": "import sys\nsys.path.insert(0, str(ROOT / 'lib'))"}, ["tests/test_a.py::test"]),
        ({"tests/test_a.py": "import sys\nsys.path[:0] = [LIB]\n" + TEST}, ["tests/test_a.py::test"]),
        ({"tests/test_a.py": TEST + "\nhelpers.pad", "Makefile": "test:\n\tPYTHONPATH=lib pytest"}, []),
    ],
)
def test_a_namesake_may_come_first_by_other_means(repo, change, callers):
    check(repo, {**NAMESAKES, "tests/test_a.py": ""}, {"tests/test_a.py": TEST})
    check(repo, {}, change, [], {"lib/helpers.py::pad": callers})


@pytest.mark.parametrize(
    ("settings", "module", "is_sure"),
    [
        ({"pyproject.toml": "tool.uv.workspace.members = ['libs/*', 'shop']"}, "money/__init__.py", True),
        ({"pyproject.toml": "tool.uv.workspace.members = ['libs/*']"}, "src/money.py", True),
        ({"shop/pyproject.toml": "tool.uv.sources.cash.path = '../libs/cash'"}, "src/money.py", True),
        ({"shop/pyproject.toml": "tool.poetry.dependencies.cash.path = '../libs/cash'"}, "money.py", True),
        ({"shop/pyproject.toml": "project.dependencies = ['cash @ {root:uri}/../libs/cash']"}, "money.py", True),
        ({"pyproject.toml": "tool.uv.workspace.members = ['libs/*']"}, "lib/money.py", True),
        ({"shop/pyproject.toml": "project.dependencies = ['cash==1.0']"}, "src/money.py", False),
    ],
)
def test_an_import_from_another_project_of_the_repository(repo, settings, module, is_sure):
    module, user = f"libs/cash/{module}", "shop/src/shop.py"
    before = {
        "libs/cash/pyproject.toml": "tool.setuptools.packages.find.where = ['lib']",
        module: "def convert(rate): ...",
        user: "from money import convert\nconvert(rate=2)",
        **settings,
    }
    check(repo, before, {module: "def convert(factor): ..."}, [user] if is_sure else [], {f"{module}::convert": [user]})


def test_a_namespace_package_that_spans_workspace_members(repo):
    module, user = "libs/money/src/acme/money.py", "libs/shop/src/acme/shop.py"
    before = {
        "pyproject.toml": "tool.uv.workspace.members = ['libs/*']",
        "libs/money/pyproject.toml": "",
        "libs/shop/pyproject.toml": "",
        module: "def convert(rate): ...",
        user: "from acme import money\ndef f(): money.convert(rate=2)",
    }
    check(repo, before, {module: "def convert(factor): ..."}, [f"{user}::f"], {f"{module}::convert": [f"{user}::f"]})
    check(repo, {}, {module: None, "libs/money/src/acme/other.py": ""}, [user])


AREA = "def square(side):\n    return side**2\n"


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({"geo/area.py": AREA.replace("square", "squared")}, ["main.py::go"]),
        ({"geo/area.py": None, "geo/size.py": AREA}, ["main.py"]),
        ({"geo/area.py": None, "geo/area.pyi": None}, ["main.py"]),
        ({"geo/area.py": None}, []),
        ({"geo/area.py": "", "geo/area.pyx": AREA}, []),
    ],
)
def test_a_stub_supplies_only_a_module_that_may_be_compiled(repo, change, broken):
    stubs = {"geo/__init__.pyi": "", "geo/area.pyi": "def square(side: int) -> int: ..."}
    main = "from geo import area\ndef go(): area.square(2)"
    check(repo, {"geo/__init__.py": "", "geo/area.py": AREA, "main.py": main, **stubs}, change, broken)


@pytest.mark.parametrize(
    ("member", "getter", "read"),
    [
        ("@functools.cached_property\n def heat(self): ...", "heat", "oven.heat"),
        ("@lazy\n def heat(self): ...", "heat", "oven.heat.real"),
        ("@Checked\n def heat(self): ...", "heat", "oven.heat[0]"),
        ("@property\n def heat(self): ...", "heat", "oven.heat += 1"),
        ("@property\n def heat(self): ...", "heat", "oven.heat.cool()"),
        ("def read(self): ...\n heat = property(read)", "read", "f'{oven.heat}'"),
    ],
)
def test_reading_a_property_calls_its_getter(repo, member, getter, read):
    start = "import functools\nfrom lib import cached_property as lazy\nclass Checked(property): ...\n"
    user = f"from oven import Oven\ndef f(oven: Oven): {read}\ndef g(oven: Oven): oven.heat = Oven.heat"
    files = {"oven.py": f"{start}class Oven:\n {member}", "app.py": user}
    check(repo, {}, files, [], {f"oven.py::Oven.{getter}": ["app.py::f"]})


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("money/rates.py", "from money.rates import vat"),
        ("money/rates.py", "from money import rates"),
        ("src/money/tax/rates.py", "import money.tax.rates"),
        ("shop/tax/rates.py", "from shop.tax import rates"),
        ("shop/tax/rates.py", "from shop.tax.rates import vat"),
    ],
)
def test_a_namespace_package_that_went_with_its_last_module(repo, module, code):
    check(repo, {"shop/__init__.py": "", module: "def vat(): ...", "main.py": code}, {module: None}, ["main.py"])


@pytest.mark.parametrize(
    ("body", "is_broken"),
    [
        ("return obj", True),
        ("return obj.name()", True),
        ("return [obj(x) for x in range(3)]", True),
        ("def inner(): return obj", True),
        ("if isinstance(obj, str):\n  obj = load(obj)", True),
        ("obj = obj or {}", True),
        ("obj += 1", True),
        ("with open(1) as f:\n  obj = obj.strip()", True),
        ("for obj in obj: ...", True),
        ("return obj\nobj = 1", False),
        ("return obj\ndef other(): return obj", False),
        ("return obj\nfrom library import *", False),
        ("return obj\ndef other():\n global obj\n obj = 1", False),
        ("try: obj\n except UnboundLocalError: obj = 1", False),
        ("for n in range(2):\n  if n: print(obj)\n  obj = n", False),
        ("while True:\n  if source(): return obj\n  obj = 1", False),
        ("show = lambda: obj\n items = (obj for _ in source)\n obj = 1", False),
        ("def fill():\n  nonlocal obj\n  obj = 1\n fill()\n obj = obj + 1", False),
        ("x = (obj\n  if (obj := source) else 0)", False),
        ("print(len)\n return lambda: (len := 1)", False),
        ("obj = 1; print(obj)", False),
        ("import obj.parts\n obj = obj.parts", False),
        ("x: obj = 1\n obj = 2", False),
        ("global total\n total = total + 1", False),
    ],
)
def test_a_parameter_that_is_renamed_in_the_signature_only(repo, body, is_broken):
    code = "def load(%s):\n " + body + "\n"
    check(repo, {"a.py": code % "obj"}, {"a.py": code % "source"})
    for text in ("", "# A later save.\n"):
        check(repo, {}, {"a.py": text + code % "source"})
        with repo.registry() as db:
            assert ["`obj`" in each.message for each in broken_calls.current(db)] == ([True] if is_broken else [])


@pytest.mark.parametrize(
    ("code", "name", "is_broken"),
    [
        ("%s = len(items)", "count", True),
        ("with items as %s: ...", "count", True),
        ("import os as %s", "count", True),
        ("%s = len(items)", "id", False),
        ("%s = len(items)", "_", False),
        ("print('%s')", "injected", False),
    ],
)
def test_a_local_that_is_renamed_where_it_is_set_only(repo, code, name, is_broken):
    code = f"def f(items):\n {code}\n return {name}"
    check(repo, {"a.py": code % name}, {"a.py": code % "size"}, ["a.py::f"] if is_broken else [])


@pytest.mark.parametrize("old", ["T = object\ndef f(x): return T", "def f(x, T): return T"])
@pytest.mark.parametrize(
    "new",
    [
        "def f[T](x: T): return T",
        "class f[**T]:\n def m(self, x: T): return T",
        "type f[T] = list[T]",
        "@cases([T.upper() for T in 'ab'], ids=lambda T: T)\ndef f(x): ...",
    ],
)
def test_a_name_that_is_now_bound_in_a_header(repo, old, new):
    check(repo, {"a.py": old}, {"a.py": new}, [])


@pytest.mark.parametrize(
    ("user", "code", "is_broken"),
    [
        ("corp/yaml/load.py", "import yaml\nyaml.safe_load('')", False),
        ("corp/yaml/load.py", "from yaml import safe_load", False),
        ("corp/yaml/load.py", "from yaml.loader import SafeLoader", False),
        ("corp/yaml/load.py", "import yaml\nyaml.dump(1, 2)", False),
        ("corp/report.py", "import yaml\nyaml.safe_load('')", False),
        ("corp/yaml/load.py", "from . import safe_load", True),
        ("corp/yaml/load.py", "from yaml.loader import read, SafeLoader", True),
        ("corp/yaml/load.py", "from yaml.loader import read\nread(1)", True),
    ],
)
def test_a_package_in_an_undeclared_folder_may_be_named_after_a_library(repo, user, code, is_broken):
    before = {"corp/yaml/__init__.py": "def dump(data): ...", "corp/yaml/loader.py": "def read(): ..."}
    check(repo, before, {user: code}, [user] if is_broken else [])
