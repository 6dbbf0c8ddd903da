"""The code that runs a method without a link to it: through its base, by an assignment, or on a fixture's value."""

from collections.abc import Iterator
from functools import cache

from remora.base import fqns
from remora.languages.python.linking.model import FUNCTION, INSTANCE, PROPERTY
from remora.languages.python.suite.code import Code, fqn_of
from remora.languages.python.suite.fixtures import Fixtures

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Dispatch:
    def __init__(self, code: Code, fixtures: Fixtures) -> None:
        self._code, self._fixtures = code, fixtures
        self._on_fixtures = cache(self._on_fixtures_in)
        self._naming = cache(self._files_naming)
        self._relatives = cache(self._relatives_of)

    def users(self, places: list[str]) -> set[str]:
        methods = [
            fqn
            for fqn in places
            if self._code.is_class(fqns.parent(fqn)) and fqns.last_name(fqn) not in _CONSTRUCTORS
            if self._described(fqn)
        ]
        names = set(map(fqns.last_name, methods))
        callers: dict[str, list[str]] = {}
        for name, path, scope in self._code.stored.unresolved(names):
            callers.setdefault(name, []).append(fqns.join(path, scope))
        found: set[str] = set()
        for method in methods:
            name, decorators = fqns.last_name(method), [*self._described(method), []][1]
            relatives = self._relatives(method)
            if any(chain.endswith((" setter", " deleter")) for chain in decorators):
                found.update(self._assigners(method, relatives))
                continue
            found.update(self._through_bases(method, relatives))
            # A base may call a method that only its subclasses define.
            found.update(caller for caller in callers.get(name, ()) if fqns.parent(caller) in relatives)
            is_property = any(chain.lower().endswith("property") for chain in decorators)
            linked = {method, *(fqns.child(owner, name) for owner in relatives)}
            for path in self._naming(name) if is_property else {*map(fqns.path_of, callers.get(name, ()))}:
                users = self._on_fixtures(path)
                found.update(*(users[each] for each in users.keys() & linked))
        return found

    def _described(self, fqn: str) -> list[list[str]]:
        path, scope = fqns.split(fqn)
        found: list[list[str]] = self._code.interface(path).get("functions", {}).get(scope, [])
        return found

    def _files_naming(self, attribute: str) -> list[str]:
        return [path for path in self._code.below("") if f".{attribute}" in self._code.source(path)]

    def _relatives_of(self, method: str) -> set[str]:
        """The other classes whose instances, as far as their type says, may have this method."""
        owner, name = fqns.parent(method), fqns.last_name(method)
        found: set[str] = set()
        for subclass in self._code.family(owner):
            order = [each for each in self._code.order(subclass) if each.path]
            if next((fqn_of(each) for each in order if each.holds(name)), None) == owner:
                found.update(map(fqn_of, order))
        return found - {owner}

    def _through_bases(self, method: str, relatives: set[str]) -> Iterator[str]:
        name = fqns.last_name(method)
        for _, source, kinds in self._code.stored.incoming(fqns.child(each, name) for each in relatives):
            if kinds != "i" and not (fqns.last_name(source) == name and self._only_calls_base(source)):
                yield source

    def _only_calls_base(self, override: str) -> bool:
        """Whether it uses its own name only on `super()` or on a class, which leads to no other override."""
        (path, scope), end = fqns.split(override), " " + fqns.last_name(override)
        chains = (chain for chain, scopes in self._code.usage(path).reads.items() if scope in scopes)
        receivers = (self._code.value(path, chain.removesuffix(end)) for chain in chains if chain.endswith(end))
        return not any(each and each.kind == INSTANCE for each in receivers)

    def _assigners(self, accessor: str, relatives: set[str]) -> Iterator[str]:
        """Where the receiver's class is unknown, the name is enough in a file that has the class or fixtures."""
        name, home = fqns.last_name(accessor), fqns.path_of(accessor)
        classes, near = {fqns.parent(accessor), *relatives}, {home, *self._code.importers(home)}
        for path in self._naming(name):
            for attribute, chain, scope in self._code.usage(path).stores:
                if attribute == name:
                    receiver = self._code.value(path, chain)
                    if receiver.fqn in classes if receiver else path in near or self._fixtures.are_used_in(path):
                        yield fqns.join(path, scope)

    def _on_fixtures_in(self, path: str) -> dict[str, set[str]]:
        """By each method that a file uses on the value of a fixture, the functions that do."""
        found: dict[str, set[str]] = {}
        for parameter, steps, scope in self._code.usage(path).on_parameters if self._fixtures.are_used_in(path) else ():
            user = fqns.join(path, scope)
            value = self._fixtures.value_of(user, parameter)
            for step in steps:
                value = value and self._code.follow(value, step)
                if value and value.kind in (FUNCTION, PROPERTY):
                    found.setdefault(value.fqn, set()).add(user)
        return found
