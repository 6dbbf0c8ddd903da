"""The pytest plugin: it names the context that is running, skips what the plan says, and writes the results.

These files are copied to a folder of their own and run in the project's Python, where Remora is not installed. So they
import each other as top-level modules, and use only pytest and the standard library. A fault of theirs makes the record
blind, and never fails the run.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import inspect
import site
import sys
from collections.abc import Generator
from pathlib import Path
from types import CodeType, TracebackType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from remora_fixtures import Fixtures
from remora_paths import System
from remora_process import Process, start

Wrapper = Generator[None, Any, None]

# pytest loads this before any conftest.py, which may start a child process.
if (PROCESS := start()) and PROCESS.inherited is None:
    PROCESS.children.announce()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    process = PROCESS
    if process is None or process.record.current is not process.record.session or process.is_in_pytest:
        return  # A pytest that a test has started is only a part of that test.
    if process.inherited is None or hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(process, config), "remora-recorder")


class Guard:
    """Turns a fault into a blind record."""

    def __init__(self, process: Process) -> None:
        self._record = process.record

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Exception):
            self._record.fail(error)
        return isinstance(error, Exception)


class Recorder:
    def __init__(self, process: Process, config: pytest.Config) -> None:
        self._process = process
        self._record = process.record
        self._config = config
        self._guard = Guard(process)
        self._fixtures = Fixtures(process)
        self._is_worker = hasattr(config, "workerinput")
        self._is_same_python = process.plan["interpreter"] in (None, sys.version)
        self._skip_files = frozenset(process.plan["skip_files"] if self._is_same_python else ())
        self._skip_tests = frozenset(process.plan["skip_tests"] if self._is_same_python else ())
        self._ids: dict[pytest.Item, str] = {}
        self._files: dict[str, bool] = {}
        self._is_whole = True
        self._outcomes: set[str] = set()
        self._plugins = System.environ.get("PYTEST_PLUGINS")
        process.is_in_pytest = True
        self._record.is_eager = False
        with self._guard:
            process.children.announce()
            settings = config.inipath and self._relative(config.inipath)
            sites = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
            sites += [folder for folder in sys.path if folder.endswith("-packages") and folder not in sites]
            facts = {"interpreter": sys.version, "executable": sys.executable, "sites": sites, "settings": settings}
            self._record.write("start", facts)

    def pytest_sessionstart(self) -> None:
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and not self._is_same_python and not self._is_worker:
            terminal.write_line("Running every test: the record was made with another Python.")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        with self._guard:
            # A pytest that a test starts may be unable to import this plugin. Only xdist's workers need it.
            if self._plugins and not self._config.pluginmanager.has_plugin("dsession"):
                others = ",".join(name for name in self._plugins.split(",") if name.strip() != __name__)
                System.environ["PYTEST_PLUGINS"] = others
                if not others:
                    del System.environ["PYTEST_PLUGINS"]
        with self._process.hooks.sparing(rewrite, "rewrite_asserts"):
            outcome = yield
        with self._guard:
            if outcome.excinfo is None and self._is_whole and not self._config.pluginmanager.has_plugin("dsession"):
                self._record.write("collection-ended")

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        with self._guard:
            # To pytest 7, ignoring an `__init__.py` is ignoring its package.
            if self._skip_files and collection_path.name != "__init__.py":
                return self._relative(collection_path) in self._skip_files or None
        return None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        path = before = None
        with self._guard:
            file = next((node for node in reversed(collector.listchain()) if isinstance(node, pytest.File)), None)
            if file and not isinstance(file, pytest.Package) and (path := self._relative(file.path)):
                before = self._process.switch(self._record.context(f"collect:{path}"))
        outcome = yield
        with self._guard:
            is_ok = outcome.excinfo is None and not outcome.get_result().failed
            if path and before:
                self._files[path] = self._files.get(path, True) and is_ok
                if collector is file:
                    self._note_sources(
                        path, type(file).__name__ != "DoctestTextfile" and isinstance(file, pytest.Module)
                    )
                self._process.switch(before)
            elif not is_ok:
                self._is_whole = False  # A folder's conftest.py is broken, say, so its files were never looked at.

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        with self._guard:
            # It is taken now, before xdist adds a group to it.
            if path := self._relative(item.path):
                _, colons, rest = item.nodeid.partition("::")
                self._ids[item] = path + colons + rest

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        outcome = yield
        if outcome.excinfo is not None:
            return
        with self._guard:
            self._note_plugins()
            tests: dict[str, list[tuple[str, int | None]]] = {path: [] for path in self._files}
            for item in items:
                if item not in self._ids:
                    self.pytest_itemcollected(item)
                if name := self._ids.get(item):
                    tests.setdefault(name.partition("::")[0], []).append((name, self._function(item)))
            for path, found in tests.items():
                self._record.write("collected", path, self._files.get(path, True), found)
            if skipped := [item for item in items if self._ids.get(item) in self._skip_tests]:
                items[:] = [item for item in items if self._ids.get(item) not in self._skip_tests]
                self._config.hook.pytest_deselected(items=skipped)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Wrapper:
        yield
        with self._guard:
            self._process.switch(self._record.session)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        # The context lasts until the next test, or what a thread did between two tests would bear on all.
        name = self._ids.get(item)
        context = self._record.context(f"test:{name or item.nodeid}")
        self._outcomes = set()
        with self._guard:
            self._process.switch(context)
            if name and not isinstance(item, pytest.Function):
                self._record.add(context, "files", name.partition("::")[0])
        outcome = yield
        with self._guard:
            for module in self._process.imports.kept_by_libraries:
                self._record.add(context, "needs", module)
            self._process.switch(context)  # This counts its cache hits, and checks that it was heard to the end.
            result = next((each for each in ("failed", "passed", "skipped") if each in self._outcomes), None)
            if name and result and (outcome.excinfo is None or result == "failed"):
                self._record.write("result", name, result)
            else:
                self._record.flush()
            # These only save writing a fact twice, and would hold much memory in a large suite.
            context.codes.clear()
            context.facts.clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        with self._guard:
            self._fixtures.note_used(item)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        before = None
        with self._guard:
            before = self._fixtures.begin(fixturedef, request, self._guard)
        yield
        with self._guard:
            if before:
                self._fixtures.end(fixturedef, request, before, self._guard)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._outcomes.add("failed")
        elif hasattr(report, "wasxfail") or (report.passed and report.when == "call"):
            self._outcomes.add("passed")
        elif report.skipped:
            self._outcomes.add("skipped")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        with self._guard:
            file, colons, rest = crashitem.partition("::")
            if self._config.getoption("dist") == "loadgroup" and rest.rfind("@") > rest.rfind("]"):
                rest = rest.rpartition("@")[0]
            if path := self._relative(self._config.rootpath / file):
                self._record.write("result", path + colons + rest, "failed")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        yield
        with self._guard:
            self._process.switch(self._record.session)
            self._record.flush()
            if not self._is_worker:
                self._record.write("end", int(session.exitstatus))

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        with self._guard:
            self._record.flush()
            self._process.is_in_pytest = False
            self._process.children.withdraw()
            if self._plugins:
                System.environ["PYTEST_PLUGINS"] = self._plugins

    def _relative(self, path: Path) -> str | None:
        return self._process.project.relative(str(path))

    def _note_sources(self, path: str, is_module: bool) -> None:
        modules = self._process.imports.by_path
        if not is_module or path not in modules:
            self._record.note("files", path)
        parts = path.split("/")
        folders = ["/".join([*parts[:end], ""]) for end in range(len(parts))]
        for source in (path, *(folder + name for folder in folders for name in ("conftest.py", "__init__.py"))):
            if source in modules:
                self._record.note("needs", modules[source])

    def _note_plugins(self) -> None:
        for plugin in self._config.pluginmanager.get_plugins():
            file = plugin.__dict__.get("__file__") if inspect.ismodule(plugin) else None
            if file and Path(file).name != "conftest.py" and (path := self._relative(file)):
                self._record.add(self._record.session, "needs", self._record.context(f"import:{path}"))

    def _function(self, item: pytest.Item) -> int | None:
        try:
            function = inspect.unwrap(item.function)  # type: ignore[attr-defined]
            function = inspect.unwrap(function.hypothesis.inner_test) if hasattr(function, "hypothesis") else function
            body = function.__code__
        except (AttributeError, ValueError):
            return None
        code = self._process.tracer.code(body) if isinstance(body, CodeType) else None
        return self._record.number(code) if code else None
