"""Judging a pair that is too short or too changed to link by likeness, by adding up all else that the two share."""

from typing import NamedTuple

from remora.identity.evidence import Evidence, are_strangers, is_dropped_override, is_special
from remora.identity.units import New, Old

_ENOUGH = 0.85
_ENOUGH_AMONG_MANY = 0.9


class Clues(NamedTuple):
    seen: Evidence
    traded: bool
    """Some caller lost the old name and gained the new one."""
    echoed: bool
    """Another definition had the same rename, as the overrides of a method do."""
    extracted: bool
    """A closure's function now holds or calls the place where the node is, or the other way round."""
    same_header: bool
    """They have the same parameters, or the same bases."""
    docstring: float
    """The similarity of their docstrings' first words, from 0 to 1."""


def points(old: Old, new: New, clues: Clues) -> float:
    seen = clues.seen
    use = max(0.4 * seen.switched, 0.3 * (clues.echoed or clues.extracted), 0.15 * clues.traded)
    place = 0.1 * (seen.kin + seen.same_slot) + 0.05 * (seen.same_parent + seen.same_file)
    head = 0.05 * clues.same_header + 0.2 * clues.docstring
    return _body(old, new, seen) + _name(new, seen) + use + place + head


def _body(old: Old, new: New, seen: Evidence) -> float:
    """Bodies that share hardly a word are alike only in how they are built, as all placeholders are."""
    return min(seen.body, 0.35 + 0.25 * len(old.words & new.words))


def _name(new: New, seen: Evidence) -> float:
    is_usual = not seen.kin and (is_special(new) or not seen.only_name)  # Unrelated classes share such names.
    return seen.name * (0.15 if is_usual else 0.35)


def suffice(old: Old, new: New, clues: Clues) -> bool:
    seen = clues.seen
    if is_dropped_override(old, new) or ((old.is_blank or new.is_blank) and not (seen.kin or seen.switched)):
        return False
    is_named_alike = seen.name >= 0.6  # One word of two, like `get` or `Error`, is not enough.
    is_followed = bool(seen.switched or clues.echoed or clues.extracted or clues.docstring)
    if is_followed:
        # Callers also switch to a replacement, so something of the code or of its name must be left.
        is_like = seen.body >= (0.01 if is_named_alike else 0.25) or bool(clues.docstring) or _is_bare(old, new, clues)
    elif are_strangers(old, new, seen):
        return False
    else:
        # New code is often written where old code was, and in the same style.
        body = _body(old, new, seen)
        is_like = body >= 0.25 if is_named_alike else body >= 0.7 and (seen.kin or not (old.is_stub or new.is_stub))
        is_like |= seen.same_parent and seen.name >= 0.5 and seen.kept >= 0.8 and not old.is_blank
    return is_like and points(old, new, clues) >= (_ENOUGH if seen.among_few else _ENOUGH_AMONG_MANY)


def _is_bare(old: Old, new: New, clues: Clues) -> bool:
    """Whether both are classes like most exceptions, which have no code to compare and are known by their use."""
    is_bare = old.kind == "class" and old.is_stub and new.is_stub
    return is_bare and clues.seen.abandoned and (clues.same_header or clues.seen.same_slot)


def confidence(own: float) -> float:
    """How sure a link with these points is. It stays below that of most links that likeness alone makes."""
    return min(0.8, own / 1.6)
