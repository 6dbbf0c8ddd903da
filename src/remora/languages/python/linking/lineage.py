"""Method resolution orders, and searching them for a name without walking each one to its end."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from remora.languages.python.linking.memo import Memo
from remora.languages.seam import Interface

_SHORT = 16
"""An order of up to so many classes is simply searched whole."""


class Ancestor(NamedTuple):
    """A class in a method resolution order. One from outside the project has no path and no description."""

    path: str
    name: str
    described: Interface
    is_dataclass: bool = False

    def holds(self, name: str) -> bool:
        return name in self.described.get("members", ()) or (self.is_dataclass and name == "__init__")


class Lineage(NamedTuple):
    order: list[Ancestor]
    is_plain: bool
    """Whether no metaclass, unknown decorator, doubtful base or class body could have changed the members."""
    outside: frozenset[str]
    """The names of the ancestors from outside the project."""
    is_open: bool = False
    """Whether one of the project's ancestors may have members that are not written out."""
    has_new: bool = False


UNKNOWN = Lineage([Ancestor("", "?", {})], False, frozenset("?"))


class Assigner(NamedTuple):
    """A class whose methods set the attribute. Subclasses share the rest of the list."""

    path: str
    chain: str | None
    following: "Assigner | None"


Found = tuple[Ancestor | None, Assigner | None]
"""The first class with a name in its body, unless one from outside comes before it; and those that set it."""


class Members:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._depths: dict[tuple[str, str], int] = {}
        self._holders: Counter[str] = Counter()
        self._assigners: Counter[str] = Counter()
        """How many of the classes in long orders have each name. A search ends once it has passed that many."""
        self._found: dict[tuple[str, str, int, str], Found] = {}

    def meet(self, order: list[Ancestor]) -> None:
        """Call this for each new order before it is searched."""
        if len(order) <= _SHORT:
            return
        # An order that is one longer than that of its first base adds nothing else to it.
        is_extension = self._depths.get(order[1][:2]) == len(order) - 1
        for each in order[:1] if is_extension else order:
            if each[:2] not in self._depths:
                self._depths[each[:2]] = 0
                self._holders.update(each.described.get("members", {}).keys())
                self._holders.update(["__init__"] if each.is_dataclass else [])
                self._assigners.update(each.described.get("attributes", {}).keys())
        self._depths[order[0][:2]] = len(order)

    def find(self, order: list[Ancestor], name: str, *, is_super: bool = False) -> Found:
        """`super()` skips the class itself, and sees no attributes."""
        if len(order) > _SHORT:
            return self._find_in_long(order, name, is_super)
        holder = assigners = None
        for each in order[:0:-1] if is_super else order[::-1]:
            path, _, described, is_dataclass = each
            if not path:
                holder = None
            elif name in described.get("members", ()) or (is_dataclass and name == "__init__"):
                holder = each
            if "attributes" in described and name in described["attributes"] and not is_super:
                assigners = Assigner(path, described["attributes"][name], assigners)
        return holder, assigners

    def _find_in_long(self, order: list[Ancestor], name: str, is_super: bool) -> Found:
        holder, is_settled = None, not self._holders[name]
        assigned: list[Ancestor] = []
        most = 0 if is_super else self._assigners[name]
        rest, position = None, 0
        for position, each in enumerate(islice(order, is_super, None), is_super):
            if is_settled and len(assigned) == most:
                break
            # An ancestor's own order is part of the rest of this one, so if it is as long, it is the same.
            if known := self._found.get((each.path, each.name, len(order) - position, name)):
                holder, rest = holder if is_settled else known[0], None if is_super else known[1]
                break
            if not is_settled and (not each.path or each.holds(name)):
                holder, is_settled = each if each.path else None, True
            if most and name in each.described.get("attributes", ()):
                assigned.append(each)
        for each in reversed(assigned):
            rest = Assigner(each.path, each.described["attributes"][name], rest)
        # The answer also holds for the ancestors that come before the first to have the name.
        for i, each in enumerate(() if is_super else order[: position + 1]):
            if self._depths.get(each[:2]) == len(order) - i:
                self._found[each.path, each.name, len(order) - i, name] = holder, rest
            if not each.path or each.holds(name) or name in each.described.get("attributes", ()):
                break
        self._memo.spend_on_classes(position)
        return holder, rest


def linearised(orders: list[list[Ancestor]]) -> list[Ancestor] | None:
    """Python's C3 merge. None if the bases have no consistent order."""
    rows = [row[::-1] for row in (*orders, [order[0] for order in orders]) if row]
    in_tails = Counter(each[:2] for row in rows for each in row[:-1])
    merged = []
    while rows:
        head = next((row[-1] for row in rows if not in_tails[row[-1][:2]]), None)
        if head is None:
            return None
        merged.append(head)
        for row in rows:
            if row[-1][:2] == head[:2] and row.pop() and row:
                in_tails[row[-1][:2]] -= 1
        rows = [row for row in rows if row]
    return merged
