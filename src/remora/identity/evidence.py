"""Judging whether an agent and a node in different places are the same code, by body, name and surroundings."""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from remora import languages
from remora.identity.callers import Votes
from remora.identity.features import name_parts, name_similarity
from remora.identity.similarity import SAME, Similarity
from remora.identity.units import New, Old, descendants

Slot = tuple[str | None, str | None, int]
"""A position among siblings: the ids of the parent and of the nearest matched sibling, and the distance from that."""

_FEW_PAIRS = 64
_GETTER = 6
"""The most features that a body like `return self.x` has."""


class Evidence(NamedTuple):
    """What speaks for one agent and one node being the same code."""

    body: float
    """The similarity of their code, from 0 to 1."""
    kept: float
    """The share of the agent's features that the node has."""
    name: float
    """The similarity of their names, from 0 to 1."""
    same_parent: bool
    kin: bool
    """They have the same parent, one parent inherits from or encloses the other, or siblings moved the same way."""
    same_file: bool
    same_slot: bool
    """The pair stands at the same distance from the same neighbour."""
    only_name: bool
    """Nothing else that is unmatched has this name, in their file if they share one."""
    among_few: bool
    """So little is unmatched that a likeness is hardly chance."""
    switched: float
    """How far the callers agree that the node's name stands where the agent's stood, from 0 to 1."""
    abandoned: bool
    """More of them made that change than kept the agent's name."""

    @property
    def score(self) -> float:
        place = 0.1 * self.same_parent + 0.05 * (self.kin + self.same_file + self.same_slot)
        return self.body + 0.3 * self.name + 0.3 * self.switched + place


class Surroundings:
    """What the links made so far say about the units that are left."""

    def __init__(self, old: Sequence[Old], new: Sequence[New], placed: Container[Old | New], callers: Votes) -> None:
        self._callers = callers
        self._usual: dict[New | None, frozenset[str]] = {}
        self._slots: dict[Old | New, set[Slot]] = {}
        self._routes: set[tuple[str | None, str | None]] = set()
        for agent in dict.fromkeys(each.parent for each in old):
            if agent:
                self._routes.update((agent.code.agent_id, each.mate.scope) for each in agent.children if each.mate)
                self._slots |= _slots(agent.children, agent.code.agent_id) if agent.mate else {}
        for node in dict.fromkeys(each.parent for each in new):
            if node and node.mate:
                self._slots |= _slots(node.children, node.mate.code.agent_id)
        self._by_slot = {slot: agent for agent in old for slot in self._slots.get(agent, ())}
        units: list[Old | New] = [*old, *new]
        self._names = Counter(
            (type(unit), unit.name, path) for unit in units if unit not in placed for path in ("", _file(unit))
        )
        gone, come = (sum(unit not in placed for unit in side) for side in (old, new))
        self._are_few = gone * come <= _FEW_PAIRS

    def neighbours(self, new: New) -> list[Old]:
        """The agents that stood where the node stands."""
        slots = sorted(self._slots.get(new, ()), key=lambda slot: slot[2])
        return [self._by_slot[slot] for slot in slots if slot in self._by_slot]

    def weigh(self, old: Old, new: New, similarity: Similarity) -> Evidence:
        if old.kind == "file":
            kin = same_parent = posixpath.dirname(old.fqn) == posixpath.dirname(new.fqn)
        else:
            same_parent = old.code.parent_id == new.home
            kin = same_parent or (old.code.parent_id, new.scope) in self._routes or _are_related(old, new)
        same_file = _file(old) == _file(new)
        path = _file(new) if same_file else ""
        only_name = self._names[Old, old.name, path] <= 1 and self._names[New, new.name, path] <= 1
        name = self._name_similarity(old, new)
        place = (same_parent, kin, same_file, old in self.neighbours(new))
        # Callers are not resolved, so their word counts only where no namesake could be meant.
        is_meant = kin or only_name
        use = (self._callers.switched(old.name, new.name), self._callers.abandoned(old.name, new.name))
        code = (similarity.of(old, new), similarity.kept(old, new))
        return Evidence(*code, name, *place, only_name, self._are_few, *(use if is_meant else (0.0, False)))

    def _name_similarity(self, old: Old, new: New) -> float:
        if (whole := name_similarity(old.name, new.name)) in (0, 1):
            return whole
        if new.parent not in self._usual:
            self._usual[new.parent] = _usual_words(new.parent)
        return name_similarity(old.name, new.name, self._usual[new.parent])


def _usual_words(parent: New | None) -> frozenset[str]:
    """The words that most names in one scope have, and so say nothing of which is which, such as `test`."""
    names = {each.name for each in parent.children} if parent else set()
    counts = Counter(part for name in names for part in name_parts(name))
    return frozenset(part for part, count in counts.items() if count > max(2, len(names) / 2))


def _file(unit: Old | New) -> str:
    """The path of the unit's file, after the change."""
    while unit.parent:
        unit = unit.parent
    return unit.mate.fqn if isinstance(unit, Old) and unit.mate else unit.code.file_path


def _are_related(old: Old, new: New) -> bool:
    """Whether one's class inherits from the other's, or the code moved into or out of a function's body."""
    before, after = old.parent, new.parent
    if not before or not after:
        return False
    if before.kind == after.kind == "class":
        return _inherits(after, before.mate or before) or _inherits(before.mate or before, after)
    is_hoisted = before.kind == "function" and before.code.parent_id == new.home
    return is_hoisted or (after.kind == "function" and after.home == old.code.parent_id)


def _inherits(heir: Old | New, base: Old | New) -> bool:
    return base.name in re.findall(r"\w+", heir.code.signature)


def suffices(old: Old, new: New, seen: Evidence, *, at_once: bool) -> bool:
    """Whether the evidence is enough to link the pair. `docs/internals/methods.md` has the main thresholds.

    `at_once` means that the old code went in the change that brought the new, which is evidence in itself.
    """
    is_same, are_special = seen.body >= SAME, is_special(old) and is_special(new)
    is_named = seen.name == 1 and not are_special and (seen.kin or (seen.only_name and _is_distinctive(new)))
    if are_special and seen.name < 1:
        return seen.same_parent and seen.body >= 0.8
    if not is_same and (are_strangers(old, new, seen) or is_dropped_override(old, new)):
        return False
    if seen.abandoned and seen.body >= 0.4:
        return True
    if new.code.node_type == "function" and old.code.node_type == "method" and is_special(old) and not seen.same_file:
        return seen.body >= 0.8  # More often a helper was extracted from it, while its class moved.
    if is_named and at_once and seen.kin and seen.only_name and _is_distinctive(new):
        return True
    if seen.among_few and old.is_fresh and not are_special and _stands_out(old, new, seen, at_once=at_once):
        return True
    if not (old.is_tiny or new.is_tiny):
        # Every class has its `__init__`, so that name counts in full only if the parents are related.
        name = 0.2 if are_special and not seen.kin else seen.name
        needed = 0.3 if is_named else 0.68 - 0.26 * name - 0.04 * (seen.kin + seen.same_parent) - 0.06 * seen.same_slot
        return seen.body >= (needed if at_once else max(needed + 0.12, 0.55))
    if is_same and seen.name == 1:
        if new.code.node_type != "method":
            return (seen.only_name or seen.kin) and (at_once or bool(new.features))
        return is_named or (seen.kin and at_once) or (not are_special and not new.is_stub)
    if is_named:
        return seen.body >= (0.45 if at_once else 0.7)
    if at_once and not are_special and min(len(old.words), len(new.words)) >= 4 and seen.body >= 0.8:
        return True
    if is_same and seen.same_parent:
        return not new.is_stub or (at_once and (seen.same_slot or seen.name >= 0.5 or len(new.words) > 1))
    if is_same:
        return not new.is_stub and not are_special and at_once and (seen.name >= 0.5 or old.shape == new.shape)
    if seen.name == 1 and seen.kin:
        return at_once and seen.body >= 0.7
    if new.is_stub and not seen.name:
        return False
    return at_once and seen.same_parent and seen.body + 0.4 * seen.name + 0.15 * seen.same_slot >= 0.9


def _stands_out(old: Old, new: New, seen: Evidence, *, at_once: bool) -> bool:
    """Whether the pair passes the lower bar of a small change, where even a short body identifies code."""
    if old.is_blank or new.is_blank or (old.kind != "function" and not (old.children and new.children)):
        return False
    # Weak evidence needs a matched parent: two unrelated classes may well have the same getter.
    has_matched_parent = bool(old.parent and old.parent.mate) or bool(new.parent.mate if new.parent else new.home)
    is_solid = not (old.is_stub or new.is_stub)
    # A method that becomes a function gets as arguments what it had as attributes.
    is_converted = at_once and old.code.node_type != new.code.node_type
    needed = 0.25 if is_converted else 0.4 if at_once else 0.7
    if seen.name == 1 and seen.only_name and has_matched_parent and seen.body >= needed:
        return True
    if seen.body >= SAME:
        return is_solid or (has_matched_parent and (len(new.features) > _GETTER or (at_once and seen.same_parent)))
    if not is_solid:
        return at_once and seen.same_slot and seen.kept >= 0.8 and seen.body >= 0.55
    has_grown = seen.kept >= 0.8 and seen.body >= (0.45 if at_once else 0.65)
    return has_grown or seen.body >= (0.6 if at_once else 0.75)


def trade_members(old: Old, new: New) -> bool:
    """Whether one is the other's base, so that what they share was pulled up or pushed down."""
    return old.kind == "class" and _inherits(old, new) != _inherits(new, old)


def is_nested_match(old: Old, new: New) -> bool:
    """Whether one is more like something nested in the other, which is matched later, than like the whole."""
    return old.kind != "file" and (_is_in_part_of(new, old) or _is_in_part_of(old, new))


def _is_in_part_of(code: Old | New, whole: Old | New) -> bool:
    # A part that both have by name is not where the one went: it is the same part.
    own = {each.name for each in code.children}
    parts = [each for each in descendants(whole) if each.kind == code.kind and not each.mate and each.name not in own]
    if not parts:
        return False
    part = max(parts, key=lambda each: _overlap(code, each))
    shared = code.words & whole.words
    is_confined = len(shared - part.words) < max(2, len(shared) / 4)
    return is_confined and _overlap(code, part) > _overlap(code, whole)


def _overlap(one: Old | New, other: Old | New) -> float:
    shared = len(one.features & other.features)
    return shared / (len(one.features) + len(other.features) - shared or 1)


def confidence(new: New, seen: Evidence, lead: float) -> float:
    """How sure a link is, from 0 to 1. `lead` is its score less its runner-up's.

    It starts from the bodies' similarity. A like name and the same parent raise it, and tiny code or a close runner-up
    lowers it.
    """
    doubt = (1 - seen.body) * (1 - 0.4 * seen.name) * (0.8 if seen.same_parent else 1)
    return (1 - doubt) * (0.9 if new.is_tiny else 1) * min(1, 0.5 + 5 * max(lead, 0))


def is_special(unit: Old | New) -> bool:
    return languages.named(unit.code.language).features.is_special(unit.name)


def are_strangers(old: Old, new: New, seen: Evidence) -> bool:
    """Whether they are local to unrelated functions. Tests each have a `Model` or a `handler`, and all are alike."""
    are_local = all(each.parent and each.parent.kind == "function" for each in (old, new))
    return are_local and not seen.kin and not (seen.name == 1 and seen.only_name)


def is_dropped_override(old: Old, new: New) -> bool:
    """Whether the agent overrode a working method of the node's class, so that nothing was pulled up."""
    base = new.parent.mate if new.parent else None
    if old.name != new.name or not base or not old.parent or old.parent is base or old.parent.kind != "class":
        return False
    is_derived = _inherits(old.parent, base) or _inherits(old.parent.mate or old.parent, base)
    return is_derived and any(each.name == old.name and not each.is_blank for each in base.children)


def _is_distinctive(unit: New) -> bool:
    """Whether the name says which code this is. Classes share one-word method names like `close` by convention."""
    return not is_special(unit) and (unit.code.node_type != "method" or len(name_parts(unit.name)) > 1)


def _slots(siblings: Sequence[Old] | Sequence[New], home: str | None) -> dict[Old | New, set[Slot]]:
    """Where each unmatched sibling stands, counted from the nearest matched one on either side."""
    found: dict[Old | New, set[Slot]] = {}
    for step in (1, -1):
        anchor, distance = None, 0
        for unit in siblings[::step]:
            old = unit if isinstance(unit, Old) else unit.mate
            if old is None or old.mate is None:
                distance += step
                found.setdefault(unit, set()).add((home, anchor, distance))
            elif old.code.parent_id == old.mate.home:
                anchor, distance = old.code.agent_id, 0
    return found


def moved_folders(files: Sequence[Old]) -> dict[str, str]:
    """Where most of each folder's matched files went."""
    votes: Counter[tuple[str, str]] = Counter()
    for old in files:
        if old.mate and old.mate.fqn != old.fqn:
            before, after = posixpath.dirname(old.fqn), posixpath.dirname(old.mate.fqn)
            votes[before, after] += 1
            while before and posixpath.basename(before) == posixpath.basename(after):
                before, after = posixpath.dirname(before), posixpath.dirname(after)
                votes[before, after] += 1
    return dict(sorted(votes, key=lambda move: (votes[move], move)))


def follow_folders(path: str, moves: dict[str, str]) -> str:
    """Where `path` would be if it had moved with its nearest folder in `moves`."""
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        if folder in moves:
            return posixpath.join(moves[folder], path[len(folder) :].lstrip("/"))
    return path
