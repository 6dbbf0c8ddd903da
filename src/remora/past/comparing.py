"""What happened to each definition between versions of files. No I/O."""

from collections.abc import Iterable, Sequence
from zlib import crc32

from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.past.model import COSMETIC, Place, Reading, Step
from remora.past.versions import Version
from remora.registry.plan import kinds_of_change

Code = tuple[Version, str]
"""A definition, as its version and its scope."""
Pairs = dict[str, str]
"""The old fqn of each new one that has a predecessor."""
_STEADY, _ALIKE = 0.75, 0.6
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
        return overlap(words(was), words(now)) < _STEADY

    return [scope for scope in rewritten if new.nodes[scope].node_type != "variable" and is_doubtful(scope)]


def are_alike(*sides: Code) -> bool:
    """Whether namesakes from different commits are the same code. A few words may be the same by chance."""
    before, after = (words(version.nodes[scope]).union(*map(words, version.nested(scope))) for version, scope in sides)
    return min(len(before), len(after)) >= _FEW_WORDS and overlap(before, after) >= _ALIKE


def words(node: CSTNode) -> set[str]:
    return set(node.fingerprint.split(TOKEN_SEPARATOR))


def overlap(one: set[str], other: set[str]) -> float:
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


def settle(reading: Reading, path: str, olds: dict[str, Version], news: dict[str, Version], pairs: Pairs) -> None:
    """Give what one of those files gained its origin, and what it lost its heir."""
    before, after = by_fqn(olds.values()), by_fqn(news.values())
    fates = {was: now for now, was in pairs.items()}
    for scope in list(reading.gained):
        if was := pairs.get(news[path].nodes[scope].fqn):
            reading.steps[scope] = step(before[was], (news[path], scope))
            del reading.gained[scope]
    for scope in list(reading.lost):
        if now := fates.get(olds[path].nodes[scope].fqn):
            version, new_scope = after[now]
            reading.heirs[scope] = Place(version.nodes[new_scope].file_path, version.blob, new_scope)
            del reading.lost[scope]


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


def by_fqn(versions: Iterable[Version]) -> dict[str, Code]:
    return {node.fqn: (version, scope) for version in versions for scope, node in version.nodes.items()}
