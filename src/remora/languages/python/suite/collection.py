"""The tests that pytest would find in a file. An id that is in doubt is not collected, as a wrong one stops a run."""

import posixpath
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from remora.base import fqns
from remora.languages.python.linking.lineage import Ancestor
from remora.languages.python.linking.model import CLASS, FUNCTION
from remora.languages.python.suite.bodies import Body
from remora.languages.python.suite.code import Code, fqn_of
from remora.languages.python.suite.settings import Rules, Settings


class Member(NamedTuple):
    fqn: str
    body: Body
    is_sure: bool


class Item(NamedTuple):
    test_id: str
    test: Member
    classes: tuple[str, ...]
    """The fqns of those that it is found under, the outermost first."""
    is_collected: bool
    """If not, it only looks like a test, as one does that another runner or other settings would find."""


class Collector:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.settings = Settings(code)
        self.members = cache(self._members)
        self.items = cache(self._items)
        self.homes = cache(self._homes_of)

    def items_of(self, fqn: str) -> list[Item]:
        """Each place where this function is found as a test."""
        path, name = fqns.path_of(fqn), fqns.last_name(fqn)
        is_named_so = name.startswith("test") or self.settings.of(path).admits("python_functions", name)
        if not (is_named_so or name == "runTest"):
            return []
        owner = fqns.parent(fqn)
        homes = self.homes(owner if self._code.is_class(owner) else fqn)
        return [item for home in homes for item in self.items(home).get(fqn, ())]

    def items_under(self, owner: str) -> Iterator[Item]:
        for home in self.homes(owner):
            yield from (item for items in self.items(home).values() for item in items if owner in item.classes)

    def _homes_of(self, fqn: str) -> list[str]:
        """The files that define or import this function, or this class or a subclass."""
        paths = set()
        for each in self._code.family(fqn) or [fqn]:
            path, names = fqns.path_of(each), fqns.names_of(each)
            paths |= {path, *self._code.importers(fqns.join(path, names[0] if names else ""))}
            paths.update(other for other in self._code.importers(path) if "stars" in self._code.interface(other))
        return sorted(filter(self.may_hold_tests, paths))

    def may_hold_tests(self, path: str) -> bool:
        name = posixpath.basename(path)
        is_named_so = name.endswith("_test.py") or (name.startswith("test") and name.endswith(".py"))
        return is_named_so or self.settings.collects(path)

    def _members(self, fqn: str) -> dict[str, Member | None]:
        """What a module or a class itself binds, with None for all but the project's functions and classes."""
        path, scope = fqns.split(fqn)
        body = self._code.definition(fqn) if scope else self._code.body(path)
        if body is None:
            return {}
        starred = () if scope else self._code.starred(path)
        names = [name for each in starred for name in self._code.interface(each).get("names", ())]
        found: dict[str, Member | None] = {}
        for name, bound in (dict.fromkeys(names, "import") | body.names).items():
            is_sure = name not in body.doubtful
            if isinstance(bound, Body):
                found[name] = Member(fqns.join(path, bound.scope), bound, is_sure)
                continue
            found[name] = None
            value = self._code.value(path, f"={scope} {name}" if scope else name) if bound != "value" else None
            if value and value.kind in (CLASS, FUNCTION) and self._may_matter(path, name, value.fqn):
                definition = self._code.definition(value.fqn)
                found[name] = Member(value.fqn, definition, is_sure) if definition else None
        return found

    def _may_matter(self, path: str, name: str, fqn: str) -> bool:
        """Whether what is imported may be a test or a fixture. This spares parsing all that tests import."""
        rules, (home, scope) = self.settings.of(path), fqns.split(fqn)
        if self._code.is_class(fqn):
            return rules.admits("python_classes", name) or self._is_unittest(self._code.order(fqn))
        is_decorated = len(self._code.interface(home).get("functions", {}).get(scope, ())) > 1
        is_named_so = rules.admits("python_functions", name) or name.lower().startswith(("test", "setup", "teardown"))
        return is_named_so or (is_decorated and "fixture" in self._code.source(home))

    def _items(self, path: str) -> dict[str, list[Item]]:
        """By the fqn of their functions."""
        found: dict[str, list[Item]] = {}
        if self.may_hold_tests(path):
            rules = self.settings.of(path)
            is_collected = self.settings.collects(path) and self._code.body(path).is_test is not False
            deselected = tuple(posixpath.join(rules.folder, each) for each in rules.options("--deselect"))
            for item in self._found(rules, path, self.members(path), (), is_collected, False):
                is_dropped = item.test_id.startswith(deselected)
                found.setdefault(item.test.fqn, []).append(item._replace(is_collected=False) if is_dropped else item)
        return found

    def _found(
        self,
        rules: Rules,
        prefix: str,
        members: dict[str, Member | None],
        classes: tuple[str, ...],
        is_collected: bool,
        is_unittest: bool,
    ) -> Iterator[Item]:
        for name, member in members.items():
            if member is None or member.body.fixture or member.fqn in classes:
                continue
            test_id, is_sure = f"{prefix}::{name}", is_collected and member.is_sure
            if member.body.is_class:
                order = self._code.order(member.fqn)
                inner = {
                    key: each for base in order[::-1] if base.path for key, each in self.members(fqn_of(base)).items()
                }
                is_case = self._is_unittest(order)
                is_sure = is_sure and not is_unittest and self._is_collected(rules, name, order, inner, is_case)
                yield from self._found(rules, test_id, inner, (*classes, member.fqn), is_sure, is_case)
                continue
            if not is_unittest:
                is_test = rules.admits("python_functions", name)
            elif name == "runTest":
                is_test = not any(each.startswith("test") for each in members)
            else:
                is_test = name.startswith("test")
            if is_test or name.startswith("test"):
                yield Item(test_id, member, classes, is_sure and is_test and member.body.is_test is not False)

    def _is_collected(
        self, rules: Rules, name: str, order: list[Ancestor], members: dict[str, Member | None], is_unittest: bool
    ) -> bool:
        bodies = [body for each in order if each.path and (body := self._code.definition(fqn_of(each)))]
        is_test = next((body.is_test for body in bodies if body.is_test is not None), None)
        lacks_method = any(each and each.body.is_abstract and not each.body.is_class for each in members.values())
        if is_test is False or (lacks_method and any(body.is_abstract for body in bodies)):
            return False
        # A base from the standard library has a constructor. Of another library's, nothing is known.
        has_constructor = any(
            each.holds("__init__") or each.holds("__new__") if each.path else each.name[0] != "?" for each in order
        )
        return is_unittest or (not has_constructor and (is_test or rules.admits("python_classes", name)))

    def _is_unittest(self, order: list[Ancestor]) -> bool:
        """A library's class is taken for a `unittest.TestCase` if its name ends like that."""
        for each in order:
            bound = self._code.interface(each.path).get("names", {}) if each.path else {}
            for chain in each.described.get("bases", ()):
                if (bound.get(chain) or chain).endswith("TestCase"):
                    base = self._code.value(each.path, chain)
                    if not (base and base.path):
                        return True
        return any(not each.path and each.name.endswith("TestCase") for each in order)
