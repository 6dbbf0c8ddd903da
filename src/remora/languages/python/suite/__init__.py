"""Python's `Suite`: what pytest would collect, and the uses that leave no link.

All of it is worked out when it is asked for, from the stored sources, so a scan and a save pay nothing for it.
"""

from collections.abc import Collection, Iterable

from remora.base import fqns
from remora.languages.python import testing
from remora.languages.python.suite.code import Code
from remora.languages.python.suite.collection import Collector
from remora.languages.python.suite.dispatch import Dispatch
from remora.languages.python.suite.fixtures import Fixtures
from remora.languages.python.suite.variables import Variables
from remora.languages.seam import Named, Stored


class PytestSuite:
    def __init__(self, stored: Stored) -> None:
        self._code = Code(stored)
        self._collector = Collector(self._code)
        self._fixtures = Fixtures(self._code, self._collector)
        self._variables = Variables(self._code)
        self._dispatch = Dispatch(self._code, self._fixtures)

    def is_test(self, code: Named) -> bool:
        if code.node_type not in ("function", "method") or not self._code.has(code.file_path):
            return False
        is_named_so = testing.is_test(code)
        return any(item.is_collected or is_named_so for item in self._collector.items_of(code.fqn))

    def ids(self, fqn: str) -> list[str]:
        items = self._collector.items_of(fqn) if self._code.has(fqns.path_of(fqn)) else ()
        return [item.test_id for item in items if item.is_collected]

    def variables(self, path: str, other_source: str | None) -> list[str]:
        return self._variables.differing(path, other_source) if self._code.has(path) else []

    def users(self, places: Collection[str], in_modules: Iterable[tuple[str, str]]) -> set[str]:
        own = [fqn for fqn in places if self._code.has(fqns.path_of(fqn)) and not fqns.is_file(fqn)]
        found = self._dispatch.users(own)
        for fqn in own:
            found.update(self._variables.readers(fqn), self._fixtures.served_by(fqn))
        for target, path in in_modules:
            if self._code.has(path):
                found.update(self._variables.set_with(path, target))
        return found
