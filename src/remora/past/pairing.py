"""Which old definition each new one continues, among files that changed together. No I/O."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode, is_on_demand
from remora.identity import Known, match
from remora.identity.features import name_parts
from remora.identity.units import grouped, kind_of
from remora.past.comparing import Pairs, by_fqn, overlap, words
from remora.past.versions import Version
from remora.reconcile import pinned_variables

_INTACT, _REWRITTEN = 0.9, 0.35
"""Shares of their words that two bodies have in common."""
_NAMES: list[Callable[[CSTNode], str]] = [lambda node: node.name, lambda node: node.name.lstrip("#_")]
"""A mark of privacy is hardly a new name."""


def paired(olds: Sequence[Version], news: Sequence[Version]) -> Pairs:
    """Among files that changed together."""
    pairs = _matched(olds, news)
    for key in _NAMES:
        pairs |= {new.fqn: old.fqn for old, new in _rewritten(olds, news, pairs, key)}
    for old, new in list(_on_demand(olds, news, pairs)):
        pairs.setdefault(new.fqn, old.fqn)
    return _with_wrappers(olds, news, pairs)


def _with_wrappers(olds: Sequence[Version], news: Sequence[Version], pairs: Pairs) -> Pairs:
    """New code that does the old code's job under its name shares its past.

    It does if it calls or holds what the old code became, or if that was set aside, as `old_total` for a new `total`.
    A body that was reworked on its way out is an extracted helper, whose story starts there.
    """
    before, after = by_fqn(olds), by_fqn(news)
    free = grouped((each for each in after if each not in pairs), _plain)
    wrappers, extracted = {}, set()
    for now, was in pairs.items():
        old, heir = (version.nodes[scope] for version, scope in (before[was], after[now]))
        for fqn in free.get(_plain(was), ()) if old.node_type != "file" else ():
            version, scope = after[fqn]
            is_same_call = version.nodes[scope].signature == old.signature
            is_set_aside = is_same_call and name_parts(old.name) <= name_parts(heir.name) and heir.name != old.name
            calls_it = heir.name in re.findall(r"\w+", version.texts[scope].partition(old.name)[2])
            is_in_place = is_same_call or (fqn == was and heir.name != old.name)
            if (is_in_place and (is_set_aside or calls_it)) or fqns.contains(fqn, now):
                wrappers[fqn] = was
                if kind_of(old) == "function" and overlap(words(old), words(heir)) < _INTACT:
                    extracted.add(now)
    # The body comes last, and so is the heir.
    return wrappers | {now: was for now, was in pairs.items() if now not in extracted}


def _plain(fqn: str) -> tuple[str, str]:
    return fqns.parent(fqn), fqns.last_name(fqn).lstrip("#_")


def _matched(olds: Sequence[Version], news: Sequence[Version]) -> Pairs:
    before, after = (
        [node for each in side for node in each.nodes.values() if not is_on_demand(node.node_type, node.language)]
        for side in (olds, news)
    )
    found = match(list(map(Known.from_node, before)), after) if before and after else {}
    return {fqn: each.agent.fqn for fqn, each in found.items()}


def _rewritten(
    olds: Sequence[Version], news: Sequence[Version], pairs: Pairs, key: Callable[[CSTNode], str]
) -> Iterator[tuple[CSTNode, CSTNode]]:
    """A function that went, and the only new one of its name. A story needs less likeness than an id does."""
    gone, come = (
        grouped(
            (n for each in side for n in each.nodes.values() if n.fqn not in taken and kind_of(n) == "function"), key
        )
        for side, taken in ((olds, set(pairs.values())), (news, set(pairs)))
    )
    for name, (new, *others) in come.items():
        if (
            not others
            and len(gone.get(name, ())) == 1
            and not languages.named(new.language).features.is_special(new.name)
        ):
            old = gone[name][0]
            is_converted = old.file_path == new.file_path and old.node_type != new.node_type
            if is_converted or old.parent_fqn == new.parent_fqn or overlap(words(old), words(new)) >= _REWRITTEN:
                yield old, new


def _on_demand(olds: Sequence[Version], news: Sequence[Version], pairs: Pairs) -> Iterator[tuple[CSTNode, CSTNode]]:
    """Variables go by the rules for pinned ones, and a text file to the new one that has most of its lines."""
    before, after = (
        {node.fqn: node for each in side for node in each.nodes.values() if is_on_demand(node.node_type, node.language)}
        for side in (olds, news)
    )
    gone, come = [each for each in before.values() if each.fqn not in after], after.keys() - before.keys()
    arrivals, fates = [each for each in after.values() if each.fqn in come], {was: now for now, was in pairs.items()}
    for old in gone:
        alike = [each for each in arrivals if each.node_type == old.node_type]
        if old.node_type == "file":
            scores = [(_likeness(old, each), each) for each in alike]
            score, new = max(scores, key=lambda each: (each[0], each[1].name == old.name), default=(0, old))
            yield from [(old, new)] if score >= 0.5 else []
            continue
        moved = replace(old, parent_fqn=fates.get(old.parent_fqn or "", old.parent_fqn))
        beside = [each for each in gone if each.parent_fqn == old.parent_fqn]
        heir = next((each for each in alike if (each.name, each.parent_fqn) == (old.name, moved.parent_fqn)), None)
        if (
            heir := heir
            or pinned_variables.successor(moved, alike)
            or pinned_variables.replacement(moved, beside, alike)
        ):
            yield old, heir


def _likeness(old: CSTNode, new: CSTNode) -> float:
    if not (old.source and new.source):
        return old.hash == new.hash
    return SequenceMatcher(None, old.source.split("\n"), new.source.split("\n")).quick_ratio()
