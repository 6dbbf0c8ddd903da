"""A last look at the agents and nodes of one change that nothing else has claimed.

Weak evidence comes last so that it never takes code from a better match, and so that it can lean on every other link.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from remora.identity import clues, evidence
from remora.identity.callers import Votes
from remora.identity.clues import Clues
from remora.identity.features import docstring_similarity
from remora.identity.pairing import Pairing
from remora.identity.similarity import Similarity
from remora.identity.units import New, Old, Pair, ancestors, grouped
from remora.languages.seam import WORD

_ROUNDS = 3
_CROWD = 12
_LEAD = 0.1
"""By how many points a pair must beat every rival."""


def link_leftovers(old: Sequence[Old], new: Sequence[New], pairing: Pairing) -> None:
    for _ in range(_ROUNDS):
        agents = grouped((each for each in old if not each.mate), lambda each: each.kind)
        nodes = grouped((each for each in new if not each.mate), lambda each: each.kind) if agents else {}
        kinds = [kind for kind in ("class", "function") if kind in agents and kind in nodes]
        if not kinds:
            return
        pairing.callers.recount()
        renames = {(each.name, each.mate.name) for each in old if each.mate and each.mate.name != each.name}
        found: dict[Pair, Clues] = {}
        for kind in kinds:
            found |= _gather(agents[kind], nodes[kind], pairing.callers.votes(), renames)
        winners = list(_winners({pair: each for pair, each in found.items() if pairing.allows(*pair)}))
        if not winners:
            return
        for agent, node in winners:
            pairing.link(agent, node, clues.confidence(clues.points(agent, node, found[agent, node])))
        if any(agent.children and node.children for agent, node in winners):
            pairing.run()


def _gather(old: list[Old], new: list[New], callers: Votes, renames: set[tuple[str, str]]) -> dict[Pair, Clues]:
    similarity, surroundings = Similarity(old, new), evidence.Surroundings(old, new, (), callers)
    by_name, by_parent = grouped(old, lambda each: each.name), grouped(old, lambda each: each.code.parent_id)
    former = grouped(sorted(renames), lambda rename: rename[1])
    found = {}
    for node in new:
        names = [node.name, *callers.predecessors(node.name), *(was for was, _ in former.get(node.name, ()))]
        groups = [by_parent.get(node.home), *map(by_name.get, names)]
        near = [agent for group in groups if group and len(group) <= _CROWD for agent in group]
        for agent in dict.fromkeys(surroundings.neighbours(node) + near + similarity.candidates(node)):
            seen = surroundings.weigh(agent, node, similarity)
            if (seen.abandoned and seen.name >= 0.6) or not evidence.is_nested_match(agent, node):
                found[agent, node] = Clues(
                    seen,
                    callers.traded(agent.name, node.name),
                    (agent.name, node.name) in renames,
                    _is_extracted(agent, node) or _is_extracted(node, agent),
                    agent.code.signature == node.code.signature,
                    docstring_similarity(agent.code, node.code),
                )
    return found


def _is_extracted(closure: Old | New, other: Old | New) -> bool:
    """Whether a function around the closure holds `other` on its side of the change, or names it only there."""
    if closure.kind != "function" or (closure.parent and closure.parent.mate is other.parent):
        return False
    around = [other, *ancestors(other)]
    names = {WORD + each.name.strip("_") for each in around if not each.mate or each is other}
    for function in takewhile(lambda each: each.kind == "function", ancestors(closure)):
        if function.mate and (function.mate in around or (names & function.mate.features) - function.features):
            return True
    return False


def _winners(found: dict[Pair, Clues]) -> Iterator[Pair]:
    """The pairs that have enough points, and clearly more than any other pair of the same agent or node."""
    points = {pair: clues.points(*pair, each) for pair, each in found.items()}
    by_agent, by_node = grouped(points, lambda pair: pair[0]), grouped(points, lambda pair: pair[1])
    for pair, own in points.items():
        if clues.suffice(*pair, found[pair]):
            rivals = (other for other in by_agent[pair[0]] + by_node[pair[1]] if other != pair)
            if all(own >= points[other] + _LEAD for other in rivals):
                yield pair
