"""What runs for a test without being called by it: fixtures, set-up and tear-down, and pytest's hooks."""

import posixpath
from collections.abc import Iterator
from functools import cache

from remora.base import fqns
from remora.languages.python.linking.model import Value
from remora.languages.python.linking.search_path import above
from remora.languages.python.suite.code import Code, fqn_of
from remora.languages.python.suite.collection import Collector, Member

_AROUND_METHODS = (
    *("setUp", "setUpClass", "setUpTestData", "asyncSetUp", "setup_method", "setup_class"),
    *("tearDown", "tearDownClass", "asyncTearDown", "teardown_method", "teardown_class"),
)
_AROUND_MODULES = ("setUpModule", "setup_module", "tearDownModule", "teardown_module")
_AROUND_FUNCTIONS = ("setup_function", "teardown_function")
_HOOK = "pytest_"

_Visible = dict[str, list[Member]]
"""The fixtures of each name. One overrides those after it."""


class Fixtures:
    def __init__(self, code: Code, collector: Collector) -> None:
        self._code, self._collector = code, collector
        self._served = cache(self._served_in)
        self._visible = cache(self._visible_in)
        self.value_of = cache(self._value_of)
        self._plugins = cache(self._plugins_of)

    def served_by(self, fqn: str) -> set[str]:
        """The tests that a function runs for, or that are found under a class or a module's `pytestmark`."""
        path, name = fqns.path_of(fqn), fqns.last_name(fqn)
        if name == "pytestmark":
            return set(self._collector.items(path))
        if self._code.is_class(fqn):
            return {item.test.fqn for item in self._collector.items_under(fqn)}
        is_implicit = name in (*_AROUND_METHODS, *_AROUND_MODULES, *_AROUND_FUNCTIONS) or name.startswith(_HOOK)
        if not (is_implicit or self._is_fixture(fqn)):
            return set()
        return {test for each in self._audience(fqn) for test in self._served(each).get(fqn, ())}

    def _is_fixture(self, fqn: str) -> bool:
        body = self._code.definition(fqn) if "fixture" in self._code.source(fqns.path_of(fqn)) else None
        return bool(body and body.fixture)

    def _audience(self, fqn: str) -> list[str]:
        """The files whose tests may see this function."""
        path, owner = fqns.path_of(fqn), fqns.parent(fqn)
        if self._code.is_class(owner):
            return self._collector.homes(owner)
        if self._code.importers(path):
            return self._code.below("")
        if posixpath.basename(path) in ("conftest.py", "__init__.py"):
            return self._code.below(posixpath.dirname(path))
        return [path] if self._collector.may_hold_tests(path) else self._code.below("")

    def are_used_in(self, path: str) -> bool:
        return posixpath.basename(path) == "conftest.py" or self._collector.may_hold_tests(path)

    def _value_of(self, user: str, name: str) -> Value | None:
        """What a test or a fixture is given for this parameter."""
        path, owner = fqns.path_of(user), fqns.parent(user)
        visible = self._visible(path, (owner,) if self._code.is_class(owner) else ())
        fixture = next((each for each in visible.get(name, ()) if each.fqn != user), None)
        if fixture is None:
            return None
        home, scope = fqns.split(fixture.fqn)
        described = self._code.interface(home).get("functions", {}).get(scope, [])
        chain = described[2] if len(described) > 2 and described[2] != "$" else ""
        return self._code.value(home, chain) or self._code.value(home, self._code.usage(home).results.get(scope, ""))

    def _served_in(self, path: str) -> dict[str, set[str]]:
        """The tests of a file, by what runs for them."""
        found: dict[str, set[str]] = {}
        shared = cache(lambda classes: (list(self._around(path, classes)), list(self._always_asked(path, classes))))
        for test, items in self._collector.items(path).items():
            for item in items:
                around, asked = shared(item.classes)
                for fqn in (*around, *_closure(self._visible(path, item.classes), asked + item.test.body.requests)):
                    found.setdefault(fqn, set()).add(test)
        return found

    def _always_asked(self, path: str, classes: tuple[str, ...]) -> Iterator[str]:
        for name, fixtures in self._visible(path, classes).items():
            if any(each.body.is_autouse for each in fixtures):
                yield name
        yield from self._collector.settings.of(path).values["usefixtures"]
        yield from self._code.body(path).requests
        for body in map(self._code.definition, self._ancestors(classes)):
            yield from body.requests if body else ()

    def _around(self, path: str, classes: tuple[str, ...]) -> Iterator[str]:
        members = self._collector.members
        for name in _AROUND_METHODS if classes else ():
            for member in filter(None, (members(owner).get(name) for owner in self._ancestors(classes[-1:]))):
                yield member.fqn
                home, scope = fqns.split(member.fqn)
                reads = self._code.usage(home).reads if "super(" in self._code.source(home) else {}
                if not any(chain.endswith(f"^ {name}") and scope in scopes for chain, scopes in reads.items()):
                    break
        packages = (posixpath.join(folder, "__init__.py") for folder in above(posixpath.dirname(path)))
        found = [
            members(each).get(name) for each in (path, *filter(self._code.has, packages)) for name in _AROUND_MODULES
        ]
        found += [members(path).get(name) for name in _AROUND_FUNCTIONS if not classes]
        found += [
            each for owner in self._modules(path) for name, each in members(owner).items() if name.startswith(_HOOK)
        ]
        yield from (member.fqn for member in found if member)

    def _visible_in(self, path: str, classes: tuple[str, ...]) -> _Visible:
        found: _Visible = {}
        for owner in (*self._ancestors(classes), *self._modules(path)):
            for name, member in self._collector.members(owner).items():
                if member and (fixture := member.body.fixture):
                    # Without `name=`, a fixture goes by the name that it is imported as.
                    found.setdefault(name if fixture == fqns.last_name(member.fqn) else fixture, []).append(member)
        return found

    def _ancestors(self, classes: tuple[str, ...]) -> list[str]:
        return [fqn_of(each) for owner in classes[::-1] for each in self._code.order(owner) if each.path]

    def _modules(self, path: str) -> list[str]:
        """The file, its `conftest.py` files and their plugins, the nearest first."""
        conftests = (posixpath.join(folder, "conftest.py") for folder in above(posixpath.dirname(path)))
        found = list(dict.fromkeys([path, *filter(self._code.has, conftests)]))
        for each in found:
            found += [plugin for plugin in self._plugins(each) if plugin not in found]
        return found

    def _plugins_of(self, path: str) -> list[str]:
        names = [
            *self._code.body(path).lists.get("pytest_plugins", ()),
            *self._collector.settings.of(path).options("-p"),
        ]
        modules = (self._code.value(path, "@" + name) for name in names if name.replace(".", "_").isidentifier())
        return [module.path for module in modules if module and module.path]


def _closure(visible: _Visible, names: list[str]) -> list[str]:
    """The fixtures that these requests run. One that asks for its own name gets the one that it overrides."""
    found = []
    waiting = list(dict.fromkeys(names))
    for name in waiting:
        for fixture in visible.get(name, ()):
            found.append(fixture.fqn)
            waiting += [each for each in fixture.body.requests if each not in waiting]
            if name not in fixture.body.requests:
                break
    return found
