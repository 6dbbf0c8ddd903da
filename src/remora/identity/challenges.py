"""Whether an heir keeps its agent when other code claims either of them: swaps, chains, wrappers and replacements."""

from collections.abc import Iterator, Sequence

from remora.identity.evidence import Evidence, is_special
from remora.identity.features import docstring_similarity, only_forwards
from remora.identity.similarity import SAME, Similarity
from remora.identity.units import New, Old, Pair, grouped
from remora.languages.seam import WORD


def unchallenged(heirs: list[Pair], seen: dict[Pair, Evidence], similarity: Similarity) -> Iterator[Pair]:
    """The heirs that no rival in `seen` beats."""
    by_agent, by_node = grouped(seen, lambda pair: pair[0]), grouped(seen, lambda pair: pair[1])
    contested = [(agent, node) for agent, node in heirs if agent in by_agent or node in by_node]
    in_place = {unit: similarity.of(*pair) for pair in contested for unit in pair}
    for agent, node in heirs:
        if agent not in in_place:
            yield agent, node
            continue
        stays = in_place[agent]
        # A rival counts only if it fits here better than in its own place, or its callers came along.
        leaves = [p for p in by_agent.get(agent, ()) if seen[p].body > in_place.get(p[1], 0) or seen[p].abandoned]
        comes = [p for p in by_node.get(node, ()) if seen[p].body > in_place.get(p[0], 0) or seen[p].abandoned]
        if node.code.node_type == "method" and is_special(node) and stays >= 0.3:
            # A constructor is known by its role, and stays one when its work is passed to an ordinary method.
            leaves = [p for p in leaves if seen[p].body >= SAME or is_special(p[1])]
            comes = [p for p in comes if seen[p].body >= SAME or is_special(p[0])]
        is_displaced = any(_displace(seen[out], seen[into], stays) for out in leaves for into in comes)
        hands_over = any(_is_left_behind(node, p[1], agent, stays, seen[p]) for p in leaves)
        comes = [p for p in comes if not _is_inlined(p[0], agent, node)]
        takes_over = any(_is_left_behind(agent, p[0], node, stays, seen[p]) for p in comes)
        if not (is_displaced or hands_over or takes_over):
            yield agent, node


def _displace(out: Evidence, into: Evidence, stays: float) -> bool:
    """Whether the name's code went elsewhere and other code took the name, as in a swap or a chain."""
    weaker = min(out.body, into.body)
    if out.abandoned and into.abandoned and out.switched == into.switched == 1:
        return weaker > stays - 0.2
    is_backed = out.abandoned or into.abandoned or (out.same_slot and into.same_slot)
    return weaker > stays + (0 if weaker == 1 or is_backed else 0.1)


def _is_left_behind(rest: Old | New, rival: Old | New, whole: Old | New, stays: float, seen: Evidence) -> bool:
    """Whether `whole` is the same code as `rival`, and not as its namesake `rest`.

    `stays` is its similarity to `rest`. Code that only had a helper extracted stays with its name.
    """
    goes = seen.body
    if rest.kind == "file":
        return goes >= max(0.7, stays + 0.4)
    has_work = _keeps_work(rest, rival, whole)
    if not _names(rest, rival):
        if seen.abandoned and not has_work:
            return goes >= max(0.5, stays + 0.2)
        return goes >= max(0.7, stays + (0.4 if has_work else 0.3))
    is_thin = len(rest.features) <= len(whole.features) / 2 if rest.kind == "class" else only_forwards(rest.code)
    if has_work:
        return goes >= max(0.9, stays + 0.15)
    if goes >= max(0.8, stays + 0.5) and (seen.name >= 0.85 or docstring_similarity(rival.code, whole.code)):
        return True
    return goes >= max(0.6 if is_thin else 0.9, stays + 0.15)


def _names(code: Old | New, other: Old | New) -> bool:
    return WORD + other.name.strip("_") in code.features


def _is_inlined(helper: Old, agent: Old, node: New) -> bool:
    """Whether the agent took in a helper's body and is still what its docstring says."""
    own, other = (docstring_similarity(each.code, node.code) for each in (agent, helper))
    return _names(agent, helper) and own > other


def _keeps_work(rest: Old | New, rival: Old | New, whole: Old | New) -> bool:
    """Whether a part of what `whole` did is in `rest`, or in another new part that it names, and not in `rival`."""
    siblings: Sequence[Old | New] = rival.parent.children if rival.parent else ()
    known = {each.name for each in whole.parent.children} if whole.parent else set()
    fresh = [each for each in siblings if not each.mate and each.name not in known]
    parts = [each for each in fresh if _names(rest, each) and not _names(rival, each)]
    elsewhere = rest.words.union(*(each.words for each in parts))
    return len((whole.words & elsewhere) - rival.words) >= max(2, len(whole.words) / 20)
