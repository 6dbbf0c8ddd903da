"""The recorder, in real runs of pytest. Starting one is the main cost, so each project holds many cases."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

import pytest

RECORDER = Path(__file__).parents[3] / "src/remora/languages/python/recorder"


class Run:
    def __init__(self, base, files, *arguments, plan=None, start=("-m", "pytest"), stdin="", folder=".", path=()):
        self.root, recording = base / "project", base / "recording"
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text))
        shutil.copytree(RECORDER, recording)
        (recording / "out").mkdir()
        whole = {"root": str(self.root), "left_out": [], "interpreter": None, "skip_files": [], "skip_tests": []}
        (recording / "plan.json").write_text(json.dumps(whole | (plan or {})))
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
        environment |= {
            "PYTHONPATH": os.pathsep.join(map(str, [recording, *path])),
            "PYTEST_PLUGINS": "remora_recorder",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "REMORA_RECORDING": str(recording),
        }
        command = [sys.executable, *start, "-q", "-p", "no:cacheprovider", f"--basetemp={base / 'temp'}", *arguments]
        done = subprocess.run(
            command, cwd=self.root / folder, env=environment, input=stdin, capture_output=True, text=True
        )
        self.status, self.output = done.returncode, done.stdout + done.stderr
        self.contexts = defaultdict(lambda: defaultdict(set))
        self.lines = defaultdict(list)
        for file in (recording / "out").iterdir():
            self._read(file)
        self.results = dict(self.lines["result"])

    def _read(self, file):
        names = {None: None}
        for kind, *rest in map(json.loads, file.read_text().splitlines()):
            if kind == "code":
                names[rest[0]] = f"{rest[1]}:{rest[3]}"
            elif kind == "context":
                for field, values in rest[1].items():
                    values = [True] if field == "blind" else values
                    self.contexts[rest[0]][field].update(map(names.__getitem__, values) if field == "codes" else values)
            elif kind == "calls":
                self.lines[kind] += [(names[caller], names[callee]) for caller, callee in rest[0]]
            elif kind == "collected":
                self.lines[kind].append((rest[0], rest[1], {test: names[number] for test, number in rest[2]}))
            else:
                self.lines[kind].append(rest)

    def tests_of(self, value, field="codes"):
        """The names of the tests that depend on something."""
        found = set()
        for test in self.results:
            keys = ["session", f"test:{test}", f"collect:{test.partition('::')[0]}"]
            for key in keys:
                keys += self.contexts[key]["needs"] - set(keys)
            if any(value in self.contexts[key][field] for key in keys):
                found.add(test.rpartition("::")[2].removeprefix("test_"))
        return found

    def blind(self):
        return self.tests_of(True, "blind")


def functions(names):
    return "".join(f"def {name}(): return 1\n" for name in names.split())


PROJECT = {
    "pytest.ini": "[pytest]\nfilterwarnings = error\naddopts = --doctest-glob=*.rst\n",
    "lib.py": functions(
        "wide ending inner dynamic parent one two in_class in_module each pooled threaded awaited resumed at_import "
        "for_ids lru nested prop glob table lazy closed attribute setter loaded hot profiled traced mocked deep "
        "guarded aliased typed"
    ),
    "pkg/__init__.py": "",
    "pkg/first.py": "from . import shared\n",
    "pkg/second.py": """
        from typing import TYPE_CHECKING
        from .shared import VALUE
        if TYPE_CHECKING:
            from . import first
    """,
    "pkg/shared.py": "import lib\nVALUE = lib.at_import()\n",
    "pkg/late.py": "",
    "pkg/packed.txt": "",
    "data/input.txt": "",
    "data/base.db": "",
    "guide.rst": ">>> 1\n1\n",
    "env/pyvenv.cfg": "",
    "env/installed.py": "",
    "within/conftest.py": "",
    "within/test_near.py": "import pkg.first\ndef test_near(): pass\n",
    "test_second.py": """
        import lib, pkg.second
        def pytest_generate_tests(metafunc): lib.for_ids()
        def test_second(): pass
    """,
    "test_fixtures.py": """
        import unittest, pytest, lib

        @pytest.fixture(scope="module")
        def wide():
            yield lib.wide()
            lib.ending()

        @pytest.fixture(scope="session")
        def inner(): lib.inner()
        @pytest.fixture(scope="module")
        def outer(request): request.getfixturevalue("inner")
        @pytest.fixture(scope="module")
        def dynamic(): lib.dynamic()
        @pytest.fixture(scope="module", params=["one", "two"])
        def varied(request): getattr(lib, request.param)()
        @pytest.fixture(scope="module")
        def overridden(): lib.parent()

        def test_wide(wide): pass
        def test_wide_again(wide): pass
        def test_inner(inner, outer): pass
        def test_outer(outer): pass
        def test_dynamic(dynamic): pass
        def test_dynamic_again(request): request.getfixturevalue("dynamic")
        def test_varied(varied): pass
        def test_parent(overridden): pass

        class TestOverride:
            @pytest.fixture
            def overridden(self, overridden): pass
            def test_child(self, overridden): pass

        def test_last(): pass
    """,
    "test_unit.py": """
        import unittest, lib
        def setUpModule(): lib.in_module()
        class A(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.value = lib.in_class()
            def test_a1(self): pass
            def test_a2(self): pass
        class B(unittest.TestCase):
            def setUp(self): lib.each()
            def test_b(self): self.value = 1
    """,
    "test_threads.py": """
        import asyncio, threading, pytest, lib
        from concurrent.futures import ThreadPoolExecutor

        @pytest.fixture(scope="module")
        def pool():
            with ThreadPoolExecutor(1) as pool:
                pool.submit(int).result()
                yield pool

        def steps():
            yield
            yield lib.resumed()
        STEPS = steps()

        def test_idle(pool): next(STEPS)
        def test_pooled(pool): pool.submit(lib.pooled).result()
        def test_resumed(): next(STEPS)
        def test_threaded():
            thread = threading.Thread(target=lib.threaded)
            thread.start()
            thread.join()
        def test_awaited():
            async def main():
                await asyncio.sleep(0)
                lib.awaited()
            asyncio.run(main())
    """,
    "keeping.py": """
        import functools, lib
        _value = _loaded = None
        TABLE = {}

        @functools.cache
        def nested(): return lib.nested()
        @functools.lru_cache(maxsize=2)
        def lru(): return lib.lru() + nested()
        def glob():
            global _value
            if _value is None:
                _value = lib.glob()
            return _value
        def load():
            global _loaded
            _loaded = lib.loaded()
        def loaded():
            return _loaded or load()
        def table():
            try:
                return TABLE["key"]
            except KeyError:
                TABLE["key"] = lib.table()
        def memoize(function):
            results = {}
            def wrapper(*key):
                if key not in results:
                    results[key] = function(*key)
                return results[key]
            return wrapper
        closed, other = memoize(lib.closed), memoize(int)

        class Thing:
            _shared = None
            @functools.cached_property
            def prop(self): return lib.prop()
            def lazy(self):
                if not hasattr(self, "_lazy"):
                    self._lazy = lib.lazy()
            @classmethod
            def attribute(cls):
                if cls._shared is None:
                    cls._shared = lib.attribute()
            _data = None
            _table = {}
            def _load(self): self._data = lib.guarded()
            def guarded(self):
                if self._data is None:
                    self._load()
            def aliased(self, key=1):
                table = self._table
                if str(key) not in table:
                    table[str(key)] = lib.aliased()
            def typed(self):
                if not hasattr(self, "_typed"):
                    type(self)._typed = lib.typed()
            def set(self, function): self.value = function()
        THING = Thing()
    """,
    "reads_prop.py": "from keeping import THING\nVALUE = THING.prop\n",
    "namesakes.py": "def prop(): ...\nALL = [prop]\n",
    "test_caches.py": """
        import lib, pytest
        from keeping import *
        def test_nested(): nested()
        def test_fill():
            for _ in range(3000): lib.table()
            lru(), glob(), loaded(), table(), closed()
            THING.prop, THING.lazy(), THING.attribute(), THING.set(lib.setter)
            THING.guarded(), THING.aliased(), THING.typed()
        def test_guarded(): THING.guarded()
        def test_aliased(): THING.aliased()
        def test_typed(): Thing().typed()
        def test_lru(): lru()
        def test_glob(): glob()
        def test_loaded(): loaded()
        def test_table(): table()
        def test_closed(): closed()
        def test_prop(): THING.prop
        def test_lazy(): THING.lazy()
        def test_attribute(): Thing.attribute()
        def test_read_on_import(): import reads_prop
        def test_namesakes(): import namesakes
        def test_unrelated():
            thing = Thing()
            thing._lazy = 1
            other(), thing.lazy(), THING.set(int)
    """,
    "test_reading.py": """
        import importlib, os, pathlib, pkgutil, sqlite3, sys, traceback
        def late(): import pkg.late
        def test_late(): late()
        def test_late_again(): late()
        def test_by_name(): importlib.import_module(".late", "pkg")
        def test_read(monkeypatch):
            monkeypatch.chdir("data")
            pathlib.Path("input.txt").read_text()
        def test_missing():
            try: open("absent.txt")
            except OSError: pass
        def test_listed(): list(pathlib.Path("data").glob("*.txt"))
        def test_packed(): pkgutil.get_data("pkg", "packed.txt")
        def test_database(): sqlite3.connect("data/base.db").close()
        def test_written(): pathlib.Path("made.txt").write_text("")
        def test_traceback(): traceback.format_stack()
        def test_installed(monkeypatch):
            monkeypatch.syspath_prepend("env")
            import installed
    """,
    "test_hostile.py": """
        import cProfile, os, signal, sys, weakref, pytest, keeping, lib
        from unittest import mock
        def test_hot():
            for _ in range(3000): lib.hot()
        def test_hot_again(): lib.hot()
        def test_profiled(): cProfile.Profile().runcall(lib.profiled)
        def test_traced():
            before = sys.gettrace()
            sys.settrace(lambda *_: None)
            lib.traced()
            sys.settrace(before)
        def test_mocked():
            names = "builtins.open", "os.getcwd", "os.stat", "os.write", "json.dumps", "os.path.abspath"
            patches = [mock.patch(name) for name in names]
            with mock.patch.dict(os.environ, clear=True):
                mocks = [patch.start() for patch in patches]
                lib.mocked(), os.listdir(".")
                mock.patch.stopall()
            assert not any(each.called for each in mocks)
        def test_freed():
            thing = keeping.Thing()
            thing._lazy = 1
            thing.lazy()
            watch = weakref.ref(thing)
            del thing
            assert watch() is None
        def test_signal():
            def handler(*_): raise TimeoutError
            class Path:
                def __fspath__(self):
                    signal.raise_signal(signal.SIGUSR1)
            signal.signal(signal.SIGUSR1, handler)
            with pytest.raises(TimeoutError): sys.audit("os.listdir", Path())
        def test_deep():
            def down(): down()
            with pytest.raises(RecursionError): down()
            lib.deep()
    """,
}
CODE_CASES = {
    "lib.py:wide": "wide wide_again last",
    "lib.py:ending": "wide wide_again last",  # An error in a teardown fails the test that comes last.
    "lib.py:inner": "inner outer last near",
    "lib.py:dynamic": "dynamic dynamic_again last",
    "lib.py:one": "varied[one] varied[two]",
    "lib.py:two": "varied[two] last",
    "lib.py:parent": "parent child last",
    "lib.py:in_module": "a1 a2 b",
    "lib.py:in_class": "a1 a2",
    "lib.py:each": "b",
    "lib.py:pooled": "pooled",
    "lib.py:threaded": "threaded",
    "lib.py:awaited": "awaited",
    "lib.py:resumed": "resumed",
    "lib.py:at_import": "near second",
    "lib.py:for_ids": "second",
    "pkg/first.py:<module>": "near",
    "within/conftest.py:<module>": "near",
    "pkg/late.py:<module>": "late late_again by_name",
    "env/installed.py:<module>": "",
    "lib.py:nested": "nested fill lru",
    "lib.py:setter": "fill",
    **{f"lib.py:{name}": f"fill {name}" for name in ("lru", "glob", "loaded", "table", "closed")},
    **{f"lib.py:{name}": f"fill {name}" for name in ("lazy", "attribute", "guarded", "aliased", "typed")},
    "lib.py:prop": "fill prop read_on_import",
    "lib.py:hot": "hot hot_again",
    **{f"lib.py:{name}": name for name in ("profiled", "traced", "mocked")},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("recorder"), PROJECT)


def test_each_test_depends_on_what_it_relies_on_and_no_more(run):
    assert run.status == 0, run.output
    assert {code: run.tests_of(code) for code in CODE_CASES} == {
        code: set(tests.split()) for code, tests in CODE_CASES.items()
    }
    assert run.blind() <= {"deep"}
    assert "deep" in run.blind() | run.tests_of("lib.py:deep")
    assert ("keeping.py:lru", "lib.py:lru") in run.lines["calls"]
    assert ("test_hostile.py:test_profiled", "lib.py:profiled") in run.lines["calls"]

    read = {path: run.tests_of(path, "files") for context in list(run.contexts.values()) for path in context["files"]}
    assert {path: tests for path, tests in read.items() if not path.endswith(".py")} == {
        "data/input.txt": {"read"},
        "absent.txt": {"missing"},
        "pkg/packed.txt": {"packed"},
        "data/base.db": {"database"},
        "guide.rst": {"guide.rst"},
    }
    listed = {
        path: run.tests_of(path, "folders") for context in list(run.contexts.values()) for path in context["folders"]
    }
    assert listed == {"data": {"listed"}, ".": {"mocked"}}
    assert run.lines["written"] == [[["made.txt"]]]
    assert run.lines["start"][0][0]["settings"] == "pytest.ini"
    assert (run.lines["collection-ended"], run.lines["end"]) == ([[]], [[0]])


CHILDREN = {
    "lib.py": functions("plain copied killed forked spawned served served_again nested pooled"),
    "tool.py": "#!/usr/bin/env python3\n",
    "input.txt": "",
    "launcher.py": """
        import subprocess, sys
        subprocess.run([sys.executable, "-IS", "-c", ""])
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]]))
    """,
    "inner/check_inner.py": "import lib\ndef test_inner(): lib.nested()\n",
    "test_children.py": """
        import multiprocessing, os, subprocess, sys, pytest, lib
        from concurrent.futures import ProcessPoolExecutor
        def python(code, *options, **rest): return subprocess.run([sys.executable, *options, "-c", code], **rest)
        def process(method, target):
            child = multiprocessing.get_context(method).Process(target=target)
            child.start()
            child.join()
            assert child.exitcode == 0

        def test_plain(monkeypatch):
            monkeypatch.delenv("REMORA_RECORDING")
            python("import lib, sitecustomize; lib.plain(); assert sitecustomize.IS_THEIRS", check=True)
        def test_killed(): python("import lib, os; lib.killed(); os.kill(os.getpid(), 9)", env={**os.environ})
        def test_forked(): process("fork", lib.forked)
        def test_served(): process("forkserver", lib.served)
        def test_served_again(): process("forkserver", lib.served_again)
        @pytest.fixture(scope="class")
        def pool():
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool: yield pool
        class TestPool:
            def test_first_use(self, pool): pool.submit(int).result()
            def test_pooled(self, pool): pool.submit(lib.pooled).result()
        def test_nested():
            subprocess.run([sys.executable, "-m", "pytest", "--assert=plain", "inner/check_inner.py"], check=True)
        def test_in_process(): assert pytest.main(["-p", "remora_recorder", "inner/check_inner.py"]) == 0
        def test_isolated(): python("", "-IS")
        def test_own_environment(): python("", env={**os.environ, "PYTHONPATH": "."})
        def test_shell(): os.system(f"PYTHONPATH=. {sys.executable} -c pass")
        def test_script():
            with pytest.raises(PermissionError): subprocess.run(["./tool.py"], env={})
        def test_other_program(): subprocess.run("cat input.txt", shell=True, env={"PATH": os.defpath})
    """,
}


def test_child_processes_count_for_the_test_that_started_them(tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/sitecustomize.py").write_text("IS_THEIRS = True")
    plan = {"skip_tests": ["inner/check_inner.py::test_inner"]}
    run = Run(tmp_path, CHILDREN, plan=plan, path=[tmp_path / "theirs"], start=["launcher.py"])
    assert run.status == 0, run.output
    for name in ("plain", "killed", "forked", "served", "served_again"):
        assert run.tests_of(f"lib.py:{name}") == {name}
    assert run.tests_of("lib.py:pooled") == {"first_use", "pooled"}
    assert run.tests_of("lib.py:nested") == {"nested", "in_process"}
    assert run.blind() == {"isolated", "own_environment", "shell", "script"}
    assert run.tests_of("input.txt", "files") == {"other_program"}
    assert all(test.startswith("test_children.py") for test in run.results)
    assert len(run.lines["start"]) == len(run.lines["end"]) == 1


OUTCOMES = {
    "sub/pytest.ini": "[pytest]\nmarkers = xdist_group\n",
    "sub/test_empty.py": "",
    "sub/test_broken.py": "import absent\n",
    "sub/test_left.py": "raise SystemExit\n",
    "sub/test_skipped.py": "import pytest\npytest.skip(allow_module_level=True)\n",
    "sub/test_all.py": """
        import os, unittest, pytest
        from unittest import mock
        @pytest.fixture
        def bad_end():
            yield
            raise ValueError
        @mock.patch("os.nice")
        def test_passed(nice): pass
        def test_failed(): assert False
        def test_teardown(bad_end): pass
        @pytest.mark.skip
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_expected(): assert False
        @pytest.mark.xdist_group("group")
        def test_planned(): assert False
        def test_unwanted(): pass
        class TestParts(unittest.TestCase):
            def test_parts(self):
                with self.subTest(): assert False
        @pytest.mark.xdist_group("group")
        def test_stop():
            if "PYTEST_XDIST_WORKER" in os.environ: os._exit(1)
            raise KeyboardInterrupt
    """,
}
PLAN = {"interpreter": sys.version, "skip_files": ["sub/test_left.py"], "skip_tests": ["sub/test_all.py::test_planned"]}
RESULTS = {
    f"sub/test_all.py::{test}": result
    for test, result in {
        "test_passed": "passed",
        "test_failed": "failed",
        "test_teardown": "failed",
        "test_skipped": "skipped",
        "test_expected": "passed",
        "TestParts::test_parts": "failed",
    }.items()
}


def test_the_plan_is_followed_and_an_interrupted_test_has_no_result(tmp_path):
    options = ["--continue-on-collection-errors", "--import-mode=importlib", "-k", "not unwanted", "--tb=no"]
    run = Run(tmp_path, OUTCOMES, *options, plan=PLAN, folder="sub")
    assert run.results == RESULTS, run.output
    assert run.lines["end"] == [[2]]
    collected = {path: (is_ok, tests) for path, is_ok, tests in run.lines["collected"]}
    _, tests = collected.pop("sub/test_all.py")
    assert collected == {
        "sub/test_empty.py": (True, {}),
        "sub/test_broken.py": (False, {}),
        "sub/test_skipped.py": (True, {}),
    }
    assert set(tests) == {*RESULTS, "sub/test_all.py::test_planned", "sub/test_all.py::test_stop"}
    assert tests["sub/test_all.py::test_passed"] == "sub/test_all.py:test_passed"
    assert run.tests_of("sub/test_all.py:bad_end") == {"teardown"}
    assert not run.blind()


def test_xdist_workers_skip_alike_and_a_crash_is_a_failure(tmp_path):
    files = {name: text for name, text in OUTCOMES.items() if "broken" not in name}
    files["sub/test_all.py"] = files["sub/test_all.py"].replace("def test_stop", "def test_crash")
    options = ["-p", "xdist.plugin", "-n2", "--dist=loadgroup", "--max-worker-restart=0", "--tb=no"]
    run = Run(tmp_path, files, *options, "-k", "passed or planned or crash", plan=PLAN, folder="sub")
    assert run.results == {"sub/test_all.py::test_passed": "passed", "sub/test_all.py::test_crash": "failed"}, (
        run.output
    )
    assert run.tests_of("sub/test_all.py:test_passed") == {"passed"}
    assert len(run.lines["end"]) == 1


def test_another_interpreter_skips_nothing_and_a_debugger_works(tmp_path):
    files = {
        "lib.py": functions("after later"),
        "test_a.py": """
            import lib
            def test_stopped():
                value = 6
                breakpoint()
                value += 1
                lib.after()
            def test_later(): lib.later()
        """,
    }
    plan = {"interpreter": "another", "skip_files": ["test_a.py"]}
    run = Run(tmp_path, files, plan=plan, stdin="until 7\np value * 1000\ncontinue\n")
    assert "another Python" in run.output
    assert "7000" in run.output
    assert (run.tests_of("lib.py:after"), run.tests_of("lib.py:later"), run.blind()) == ({"stopped"}, {"later"}, set())


def test_a_fault_of_the_recorder_makes_the_record_blind_and_fails_nothing(tmp_path):
    test = """
        def called(): pass
        def test_a(monkeypatch):
            monkeypatch.setattr("remora_tracing.Tracer.meet", None)
            called()
        def test_b(): pass
    """
    run = Run(tmp_path, {"test_a.py": test})
    assert (run.status, run.blind()) == (0, {"a", "b"})


def test_threads_that_start_together_all_run_even_beside_another_tracer(tmp_path):
    test = """
        import os, sys, threading, lib
        def start(work):
            done = []
            def start_some():
                threads = [threading.Thread(target=lambda: done.append(work())) for _ in range(100)]
                for thread in threads: thread.start()
                for thread in threads: thread.join()
            starters = [threading.Thread(target=start_some) for _ in range(4)]
            for thread in starters: thread.start()
            for thread in starters: thread.join()
            assert len(done) == 400

        def give_way(event, arguments):
            if event in ("sys.settrace", "sys.setprofile"): os.stat(".")  # Lets another thread run.
        sys.addaudithook(give_way)

        def test_alone(): start(lib.alone)
        def test_beside():
            def install(*_):  # As coverage does, in each new thread.
                sys.settrace(None)
                sys.settrace(lambda *_: None)
            threading.settrace(install)
            start(lib.beside)
    """
    run = Run(tmp_path, {"lib.py": functions("alone beside"), "test_a.py": test}, "-Werror")
    assert run.status == 0, run.output
    assert (run.tests_of("lib.py:alone"), run.tests_of("lib.py:beside"), run.blind()) == ({"alone"}, {"beside"}, set())
