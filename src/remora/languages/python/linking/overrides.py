"""Whether some subclass could answer a lookup otherwise than the class that it was made on."""

from remora.base import fqns
from remora.languages.python.linking.lineage import Ancestor, Lineage
from remora.languages.python.linking.memo import OverBudgetError
from remora.languages.python.linking.model import CLASS, Value
from remora.languages.python.linking.resolver import Resolver


class Overrides:
    """Ask once all links are stored. A member that starts with `^` is looked up by `super()`."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._subclasses: dict[str, list[str]] = {}
        self._inherited: set[tuple[str, str]] = set()
        """The lookups that no subclass answers otherwise."""

    def has_any(self, owner: str, member: str) -> bool:
        self._resolver.memo.start_file()
        try:
            return self._search(owner, member)
        except (OverBudgetError, RecursionError):
            return True

    def _search(self, owner: str, member: str) -> bool:
        family, seen, has_mixins = [owner], {owner}, False
        for parent in family:
            if parent not in self._subclasses:
                self._subclasses[parent] = sorted(self._resolver.workspace.subclasses([parent]))
            for subclass in self._subclasses[parent]:
                if subclass in seen:
                    continue
                seen.add(subclass)
                self._resolver.memo.start_chain()
                lineage, inherited = self._lineage(subclass), self._lineage(parent).order
                is_single = len(lineage.order) == len(inherited) + 1 and lineage.order[1][:2] == inherited[0][:2]
                has_mixins |= not is_single
                if not lineage.is_plain:
                    return True
                if is_single and not has_mixins:
                    if member[0] != "^" and _may_answer(lineage.order[0], member):
                        return True
                    if (subclass, member) in self._inherited:
                        continue
                elif self._differs(lineage.order, self._lineage(owner).order, member):
                    return True
                family.append(subclass)
        if not has_mixins:
            self._inherited.update((each, member) for each in family)
        return False

    def _lineage(self, fqn: str) -> Lineage:
        return self._resolver.lineage(Value(CLASS, *fqns.split(fqn)))

    def _differs(self, order: list[Ancestor], owners: list[Ancestor], member: str) -> bool:
        self._resolver.memo.spend_on_classes(len(order))
        name, keys, inherited = member.lstrip("^"), [each[:2] for each in order], {each[:2] for each in owners}
        if owners[0][:2] not in keys:
            return True
        for each in order[keys.index(owners[0][:2]) + 1 :] if member[0] == "^" else order:
            if each[:2] not in inherited:
                if _may_answer(each, name):
                    return True
            elif name in each.described.get("members", ()) or name in each.described.get("attributes", ()):
                return False
        return False


def _may_answer(ancestor: Ancestor, name: str) -> bool:
    described = ancestor.described
    return not ancestor.path or ancestor.holds(name) or name in described.get("attributes", ()) or "open" in described
