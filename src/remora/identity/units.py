"""The matcher's units: an agent is an `Old` and a node a `New`. Each forms trees, and a matched pair are mates."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Generic, TypeVar

from remora import languages
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.identity.features import features
from remora.identity.model import Known
from remora.languages.seam import WORD

_Code = TypeVar("_Code", Known, CSTNode)
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

_TINY = 12
_STUB = 2


def kind_of(code: Known | CSTNode) -> str:
    return "function" if code.node_type == "method" else code.node_type


class _Unit(Generic[_Code]):
    def __init__(self, code: _Code) -> None:
        self.code: _Code = code
        self.name, self.fqn, self.hash = code.name, code.fqn, code.hash
        self.kind = kind_of(code)

    def below(self) -> "Sequence[Old | New]":
        raise NotImplementedError

    @cached_property
    def shape(self) -> str:
        """Like the hash, but with everything nested."""
        if not (children := self.below()):
            return self.hash
        nested: list[str] = sorted([child.name + child.shape for child in children])
        return sha256("".join([self.hash, *nested]).encode()).hexdigest()

    @cached_property
    def features(self) -> set[str]:
        found = features(self.code)
        for child in self.below():
            found |= child.features
            found.add(f"{WORD}def {child.name}")
        return found

    @cached_property
    def is_tiny(self) -> bool:
        """Whether there is so little code that unrelated code may be the same by chance."""
        return sum(WORD in each for each in self.features) < _TINY and len(self.features) < 2 * _TINY

    @property
    def is_stub(self) -> bool:
        """Whether the code is hardly more than a header."""
        if self.code.fingerprint.count(TOKEN_SEPARATOR) > 4 * _TINY or self.below():
            return False
        return len(self.words) <= _STUB and len(self.features) < _TINY

    @property
    def is_blank(self) -> bool:
        """Whether the code is a placeholder such as `pass`, which says nothing of what it is for."""
        return all(map(languages.named(self.code.language).features.is_filler, self.features))

    @property
    def words(self) -> set[str]:
        return {each for each in self.features if each[0] == WORD and " " not in each}


class Old(_Unit[Known]):
    def __init__(self, code: Known) -> None:
        super().__init__(code)
        self.parent: Old | None = None
        self.children: list[Old] = []
        self.mate: New | None = None
        self.is_fresh = True
        """Its code was there minutes ago, so it may be on the clipboard."""

    def below(self) -> "list[Old]":
        return self.children


class New(_Unit[CSTNode]):
    def __init__(self, code: CSTNode, twin: Known | None = None, first_hash: str = "") -> None:
        super().__init__(code)
        self.parent: New | None = None
        self.children: list[New] = []
        self.mate: Old | None = None
        self.confidence = 0.0
        self.twin = twin
        """The young agent that has this node now, if an older one may take it over."""
        self.first_hash = first_hash
        """The hash that the twin was born with."""

    def below(self) -> "list[New]":
        return self.children

    @property
    def scope(self) -> str | None:
        return self.code.parent_fqn

    @property
    def home(self) -> str | None:
        """The id of the agent that holds this node's parent, once that is known."""
        if self.parent and self.parent.mate:
            return self.parent.mate.code.agent_id
        return self.twin.parent_id if self.twin else None


Pair = tuple[Old, New]


def link(old: Old, new: New, confidence: float) -> None:
    old.mate, new.mate, new.confidence = new, old, confidence


def old_trees(agents: Iterable[Known]) -> list[Old]:
    ordered = sorted(agents, key=lambda each: (each.file_path, each.start_line, len(each.fqn), each.agent_id))
    by_id: dict[str | None, Old] = {}
    for agent in ordered:
        unit = Old(agent)
        # Only a parent that came earlier counts, so no stored row can make a cycle.
        if parent := by_id.get(agent.parent_id):
            unit.parent = parent
            parent.children.append(unit)
        by_id[agent.agent_id] = unit
    return list(by_id.values())


def new_trees(units: Iterable[New]) -> list[New]:
    ordered = sorted(units, key=lambda each: (each.code.file_path, each.code.start_line, len(each.fqn), each.fqn))
    by_fqn: dict[str | None, New] = {}
    for unit in ordered:
        if parent := by_fqn.get(unit.code.parent_fqn):
            unit.parent = parent
            parent.children.append(unit)
        by_fqn[unit.fqn] = unit
    return ordered


def descendants(unit: Old | New) -> Iterator[Old | New]:
    for child in unit.children:
        yield child
        yield from descendants(child)


def ancestors(unit: Old | New) -> Iterator[Old | New]:
    while unit.parent:
        unit = unit.parent
        yield unit


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
