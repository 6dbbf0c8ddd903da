"""What happened to each definition between versions of files. No I/O."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from zlib import crc32

from remora import languages
from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, is_on_demand
from remora.identity import Known, match
from remora.identity.features import name_parts
from remora.identity.units import grouped, kind_of
from remora.past.model import COSMETIC, Place, Reading, Step
from remora.past.versions import Version
from remora.reconcile import pinned_variables
from remora.registry.plan import kinds_of_change

Code = tuple[Version, str]
"""A definition, as its version and its scope."""
Pairs = dict[str, str]
"""The old fqn of each new one that has a predecessor."""
_STEADY, _ALIKE, _REWRITTEN = 0.75, 0.6, 0.35
"""Shares of their words that two bodies have in common."""
_FEW_WORDS = 8


def alone(old: Version, new: Version) -> Reading:
    """What the two versions of one file show for certain, which is what stayed under its name."""
    reading = Reading()
    before, after = old.texts, new.texts
    edited = [
        scope
        for scope, node in new.nodes.items()
        if scope in before and (before[scope] != after[scope] or old.nodes[scope].hash != node.hash or not scope)
    ]
    gained, lost = [each for each in after if each not in before], [each for each in before if each not in after]
    doubtful = _doubtful(old, new, edited, gained, lost)
    edited, gained, lost = [each for each in edited if each not in doubtful], gained + doubtful, lost + doubtful
    reading.steps = {scope: step((old, scope), (new, scope)) for scope in edited}
    reading.gained = {scope: new.digest(scope) for scope in gained}
    reading.lost = {scope: old.digest(scope) for scope in lost}
    reading.arrivals = gained
    reading.unsure = [*new.hidden, *(each for each in gained if old.is_damaged and new.nodes[each].name in old.source)]
    reading.unsure += gained if old.is_damaged and not old.source else []
    return reading


def _doubtful(old: Version, new: Version, edited: list[str], gained: list[str], lost: list[str]) -> list[str]:
    """The edited ones whose name may have passed to other code, as in a swap, or be left on a wrapper."""
    rewritten = [scope for scope in edited if scope and old.nodes[scope].hash != new.nodes[scope].hash]
    if len(rewritten) + len(gained) + len(lost) < 2:
        return []
    left, came = {old.nodes[each].hash for each in rewritten + lost}, {new.nodes[e].hash for e in rewritten + gained}

    def is_doubtful(scope: str) -> bool:
        was, now = old.nodes[scope], new.nodes[scope]
        is_overloaded = "#" in scope or f"{scope}#2" in old.nodes or f"{scope}#2" in new.nodes
        if now.hash in left or was.hash in came or (is_overloaded and was.signature != now.signature):
            return True
        return _overlap(_words(was), _words(now)) < _STEADY

    return [scope for scope in rewritten if new.nodes[scope].node_type != "variable" and is_doubtful(scope)]


def are_alike(*sides: Code) -> bool:
    """Whether namesakes from different commits are the same code. A few words may be the same by chance."""
    before, after = (
        _words(version.nodes[scope]).union(*map(_words, version.nested(scope))) for version, scope in sides
    )
    return min(len(before), len(after)) >= _FEW_WORDS and _overlap(before, after) >= _ALIKE


def _words(node: CSTNode) -> set[str]:
    return set(node.fingerprint.split(TOKEN_SEPARATOR))


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other)


def step(before: Code, after: Code) -> Step:
    (old, old_scope), (new, new_scope) = before, after
    was, now = old.nodes[old_scope], new.nodes[new_scope]
    kinds = [kind for kind in kinds_of_change(was, now) if kind != "edited"]
    if old.digest(old_scope) != new.digest(new_scope):
        kinds.append("edited")
    elif not kinds and (old.texts[old_scope] != new.texts[new_scope] or not new_scope):
        kinds = COSMETIC
    outcome = crc32(new.texts[new_scope].encode(errors="replace"))
    return Step(Place(was.file_path, old.blob, old_scope), kinds, was.hash != now.hash, outcome)


def paired(olds: Sequence[Version], news: Sequence[Version]) -> Pairs:
    """Among files that changed together."""
    pairs = _matched(olds, news)
    for old, new in [*_rewritten(olds, news, pairs), *_on_demand(olds, news, pairs)]:
        pairs.setdefault(new.fqn, old.fqn)
    return pairs


def settle(reading: Reading, path: str, olds: dict[str, Version], news: dict[str, Version], pairs: Pairs) -> None:
    """Give what one of those files gained its origin, and what it lost its heir."""
    before, after = _by_fqn(olds), _by_fqn(news)
    fates = {was: now for now, was in pairs.items()}
    for scope in list(reading.gained):
        fqn = news[path].nodes[scope].fqn
        is_kept = scope and fqn in fates and _keeps_its_job(before[fqn], after[fqn], fqns.last_name(fates[fqn]))
        if was := pairs.get(fqn, fqn if is_kept else None):
            reading.steps[scope] = step(before[was], (news[path], scope))
            del reading.gained[scope]
    for scope in list(reading.lost):
        if now := fates.get(olds[path].nodes[scope].fqn):
            version, new_scope = after[now]
            reading.heirs[scope] = Place(version.nodes[new_scope].file_path, version.blob, new_scope)
            del reading.lost[scope]


def _keeps_its_job(old: Code, new: Code, heir: str) -> bool:
    """Whether new code under a name shares the past of the old code, which lives on as `heir`.

    It does if it calls that, or if that was only set aside, as `old_total` is for a new `total`.
    """
    was, now = (version.nodes[scope] for version, scope in (old, new))
    is_set_aside = was.signature == now.signature and name_parts(now.name) <= name_parts(heir) and heir != now.name
    return is_set_aside or heir in re.findall(r"\w+", new[0].texts[new[1]].partition(now.name)[2])


def by_the_merge(parents: Sequence[Code], merged: Code) -> list[str]:
    """What a merge did itself: it has a line that no parent has, or lacks one that all have."""
    each_kinds = [step(parent, merged).kinds for parent in parents]
    kinds = [kind for kind in ("renamed", "moved") if all(kind in each for each in each_kinds)]
    lines, *theirs = (_lines(version.texts[scope]) for version, scope in (merged, *parents))
    if lines.difference(*theirs) or set.intersection(*theirs) - lines:
        return [*kinds, "edited"] if all("edited" in each for each in each_kinds) else kinds or COSMETIC
    return kinds


def came_from(new: Code, old: Code, rest: str) -> bool:
    """Whether most lines of new code were in the old, and no longer are in the `rest` of that."""
    own, before = ({line for line in _lines(version.texts[scope]) if len(line) > 5} for version, scope in (new, old))
    taken = own & before - _lines(rest.replace(new[0].texts[new[1]], ""))
    return len(taken) >= max(2, _ALIKE * len(own))


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n"))) - {""}


def _by_fqn(versions: dict[str, Version]) -> dict[str, Code]:
    return {node.fqn: (version, scope) for version in versions.values() for scope, node in version.nodes.items()}


def _matched(olds: Sequence[Version], news: Sequence[Version]) -> Pairs:
    before, after = (
        [node for each in side for node in each.nodes.values() if not is_on_demand(node.node_type, node.language)]
        for side in (olds, news)
    )
    found = match(list(map(Known.from_node, before)), after) if before and after else {}
    return {fqn: each.agent.fqn for fqn, each in found.items()}


def _rewritten(olds: Sequence[Version], news: Sequence[Version], pairs: Pairs) -> Iterator[tuple[CSTNode, CSTNode]]:
    """A function that went, and the only new one of its name. A story needs less likeness than an id does."""
    gone, come = (
        grouped(
            (n for each in side for n in each.nodes.values() if n.fqn not in taken and kind_of(n) == "function"), _name
        )
        for side, taken in ((olds, set(pairs.values())), (news, set(pairs)))
    )
    for name, (new, *others) in come.items():
        if not others and len(gone.get(name, ())) == 1 and not languages.named(new.language).features.is_special(name):
            old = gone[name][0]
            is_converted = old.file_path == new.file_path and old.node_type != new.node_type
            if is_converted or _overlap(_words(old), _words(new)) >= _REWRITTEN:
                yield old, new


def _name(node: CSTNode) -> str:
    return node.name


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
