"""Pairing the trees of agents with the trees of nodes, parents before children and strong evidence before weak.

A unit's *heir* is the node that has its name under its parent's mate, or else its fqn. An heir needs no likeness, but
loses to clear evidence that the body went elsewhere. Any other pair needs evidence, and must beat its runner-up.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product

from remora.base import fqns
from remora.base.fqns import without_ordinals
from remora.identity import evidence
from remora.identity.callers import Callers, Votes
from remora.identity.challenges import unchallenged
from remora.identity.evidence import Evidence
from remora.identity.features import family
from remora.identity.model import Lookup
from remora.identity.similarity import Similarity
from remora.identity.steadiness import Steadiness
from remora.identity.units import New, Old, Pair, grouped, link
from remora.languages.seam import WORD

_STAGES = ((0, "file"), (1, "class"), (2, "class"), (3, "function"), (4, "class"), (4, "function"))
"""The order of matching. Each stage takes the units of one kind, up to a `_rank`."""
_ROUNDS = 3
_CROWD = 12
"""A larger group with one name or one body is not searched."""
_LEAD = 0.03
"""By how much a pair's score must beat its runner-up's."""
_UNRELATED = 0.15


class Pairing:
    def __init__(self, old: Sequence[Old], new: Sequence[New], lookup: Lookup, *, at_once: bool) -> None:
        """`at_once` means that both sides come from one change. Otherwise even an heir must resemble its agent."""
        self._old, self._new, self._lookup, self._at_once = old, new, lookup, at_once
        self.callers = Callers(old, new) if at_once else Callers()

    def run(self) -> None:
        for unit in self._new:
            if unit.mate and unit.children:
                self._link_unchanged_children(unit.mate, unit)
        old, new = list(self._old), list(self._new)
        for rank, kind in _STAGES:
            old, new = [each for each in old if not each.mate], [each for each in new if not each.mate]
            ours, theirs = [each for each in old if each.kind == kind], [each for each in new if each.kind == kind]
            if ours and theirs and 0 < rank < 4 and self._at_once:
                self._link_unnested(ours, theirs)
            ours = [each for each in ours if not each.mate and _rank(each) <= rank]
            theirs = [each for each in theirs if not each.mate and _rank(each) <= rank]
            if ours and theirs:
                self._run_stage(ours, theirs)

    def _link_unnested(self, old: list[Old], new: list[New]) -> None:
        """Link code that left or entered a function unchanged, before a look-alike of an earlier stage can claim it."""
        agents, nodes = grouped(old, lambda e: (e.name, e.shape)), grouped(new, lambda e: (e.name, e.shape))
        pairs = [(ours[0], nodes[key][0]) for key, ours in agents.items() if len(ours) == len(nodes.get(key, ())) == 1]
        pairs = [pair for pair in pairs if (_rank(pair[0]) == 4) != (_rank(pair[1]) == 4) and not pair[1].is_stub]
        placed = {unit for group in _places(old, new) for side in group for unit in side} if pairs else set()
        for pair in pairs:
            if placed.isdisjoint(pair):
                self.link(*pair, 1.0)

    def _run_stage(self, old: list[Old], new: list[New]) -> None:
        self._link_obvious(old, new)
        old, new = [each for each in old if not each.mate], [each for each in new if not each.mate]
        similarity = Similarity(old, new)
        self.callers.recount()
        for attempt in range(_ROUNDS):
            count = len(old)
            if attempt and new and self._follow_renames(old):
                similarity = Similarity(old, new)
            if old and new:
                self._link_by_evidence(old, new, similarity)
                self._link_in_moved_folders(old, new, similarity.of)
            old, new = [each for each in old if not each.mate], [each for each in new if not each.mate]
            if attempt and len(old) == count:
                break

    def allows(self, old: Old, new: New) -> bool:
        if old.mate or new.mate or (new.twin and new.twin.created_at <= old.code.created_at):
            return False
        if old.code.language != new.code.language and family(old.code) != family(new.code):
            return False
        is_in_place = old.fqn == new.fqn and old.code.status == "active"
        return is_in_place or new.fqn not in self._lookup.kept_apart(old.code.agent_id)

    def link(self, old: Old, new: New, confidence: float) -> None:
        if self.allows(old, new):
            link(old, new, confidence)
            if old.children and new.children:
                self._link_unchanged_children(old, new)

    def _link_unchanged_children(self, old: Old, new: New) -> None:
        groups = grouped((each for each in old.children if not each.mate), _content)
        for key, nodes in grouped((each for each in new.children if not each.mate), _content).items():
            for agent, node in zip(groups.get(key, ()), nodes, strict=False):
                self.link(agent, node, 1.0 if agent.fqn == node.fqn else max(new.confidence, 0.9))

    def _link_obvious(self, old: list[Old], new: list[New]) -> None:
        """Link what needs no comparing of features: an ordinary edit, and a file or class that moved whole."""
        heirs = [(agents[0], nodes[0]) for agents, nodes in _places(old, new) if len(agents) == len(nodes) == 1]
        by_shape, nodes_by_shape = grouped(old, lambda each: each.shape), grouped(new, lambda each: each.shape)
        steady = Steadiness(old, new)
        for agent, node in heirs:
            is_rivalled = agent.shape in nodes_by_shape or node.shape in by_shape
            is_alone = len(old) == len(new) == 1
            if agent.shape == node.shape or (
                self._at_once and (is_alone or (not is_rivalled and steady.holds(agent, node)))
            ):
                self._link_heir(agent, node)
        placed = {unit for pair in heirs for unit in pair}
        for shape, agents in by_shape.items():
            agent, nodes = agents[0], nodes_by_shape.get(shape, [])
            is_whole = len(agents) == len(nodes) == 1 and agent.name == nodes[0].name and len(agent.children) > 1
            if is_whole and agent not in placed and nodes[0] not in placed:
                self.link(agent, nodes[0], 1.0)
        self._link_in_moved_folders(old, new, lambda agent, node: agent.shape == node.shape)
        if self._at_once and sum(not each.mate for each in old) == sum(not each.mate for each in new) == 1:
            for agent, node in heirs:
                self._link_heir(agent, node)  # No rival is left.

    def _link_heir(self, agent: Old, node: New) -> None:
        self.link(agent, node, 1.0 if agent.fqn == node.fqn else _parent_confidence(node))

    def _link_in_moved_folders(self, old: list[Old], new: list[New], alike: Callable[[Old, New], float]) -> None:
        if old[0].kind == "file" and (moves := evidence.moved_folders([e for e in self._old if e.kind == "file"])):
            by_path, paths = {node.fqn: node for node in new}, {agent.fqn for agent in old if not agent.mate}
            for agent in old:
                node = by_path.get(evidence.follow_folders(agent.fqn, moves))
                if not node or agent.mate or node.mate or agent.fqn in by_path or node.fqn in paths:
                    continue
                if (body := alike(agent, node)) >= 0.25 or (agent.is_tiny and node.is_tiny):
                    self.link(agent, node, 0.7 + 0.3 * body)

    def _link_by_evidence(self, old: list[Old], new: list[New], similarity: Similarity) -> None:
        heirs = [pair for agents, nodes in _places(old, new) for pair in _among_namesakes(agents, nodes, similarity)]
        heirs = [pair for pair in heirs if self.allows(*pair) and (self._at_once or _is_back(*pair, similarity))]
        seen = self._weigh(old, new, similarity, set(heirs))
        for agent, node in unchallenged(heirs, seen, similarity):
            is_in_place = agent.fqn == node.fqn and self._at_once
            self.link(
                agent, node, 1.0 if is_in_place else _parent_confidence(node) * (0.7 + 0.3 * similarity.of(agent, node))
            )
        ranked = sorted((pair for pair in seen if self.allows(*pair)), key=lambda pair: -seen[pair].score)
        by_agent, by_node = grouped(ranked, lambda pair: pair[0]), grouped(ranked, lambda pair: pair[1])
        for pair in ranked:
            agent, node = pair
            if agent.mate or node.mate:
                continue
            if seen[by_node[node][0]].body > seen[pair].body + 0.25:
                continue  # The node is a copy of code that stayed.
            rivals = (
                next((p for p in pairs if p != pair and self.allows(*p)), None)
                for pairs in (by_agent[agent], by_node[node])
            )
            lead = seen[pair].score - max((seen[each].score for each in rivals if each), default=0)
            # Copies that merge, or code that is pushed down into several classes: one of them carries on.
            is_telling = not node.is_tiny or (seen[pair].kin and agent.name == node.name and not node.is_blank)
            is_one_of_copies = lead >= 0 and seen[pair].body >= 0.8 and is_telling
            if lead >= _LEAD or is_one_of_copies:
                self.link(agent, node, evidence.confidence(node, seen[pair], lead))
        for agent, node in heirs:
            self.link(agent, node, 1.0 if agent.fqn == node.fqn else 0.6)

    def _weigh(self, old: list[Old], new: list[New], similarity: Similarity, heirs: set[Pair]) -> dict[Pair, Evidence]:
        """The pairs, other than heirs, with enough evidence."""
        placed = {unit for pair in heirs for unit in pair}
        # Callers are read only if some name went or came, so an ordinary edit does not pay for it.
        is_renamed = old[0].kind != "file" and not (placed.issuperset(old) and placed.issuperset(new))
        callers = self.callers.votes() if is_renamed else Votes()
        surroundings = evidence.Surroundings(old, new, placed, callers)
        by_name, by_hash = grouped(old, lambda each: each.name), grouped(old, lambda each: each.hash)
        by_place = grouped(old, lambda each: (each.code.file_path, each.name))
        seen = {}
        for node in new:
            groups = [by_name.get(node.name), by_place.get((node.code.file_path, node.name))]
            groups += [by_hash.get(node.hash), by_hash.get(node.first_hash)]
            groups += map(by_name.get, callers.predecessors(node.name))
            akin = [agent for group in groups if group and len(group) <= _CROWD for agent in group]
            for agent in dict.fromkeys(surroundings.neighbours(node) + akin + similarity.candidates(node)):
                if (agent, node) in heirs or similarity.of(agent, node) < _UNRELATED:
                    continue
                is_trade = agent in placed and node in placed and evidence.trade_members(agent, node)
                if is_trade or evidence.is_nested_match(agent, node):
                    continue
                found = surroundings.weigh(agent, node, similarity)
                is_enough = evidence.suffices(agent, node, found, at_once=self._at_once) and self.allows(agent, node)
                if is_enough and (found.body == 1 or not self._is_copy(node)):
                    seen[agent, node] = found
        return seen

    def _is_copy(self, node: New) -> bool:
        """Whether the node is a copy of active code, and so not of a look-alike that went in another change."""
        return not self._at_once and node.kind == "function" and self._lookup.is_alive(node.hash, node.twin)

    def _follow_renames(self, old: list[Old]) -> bool:
        """Put the new names of renamed code into the features of unmatched agents. Returns whether any changed."""
        renames = {each.name: each.mate.name for each in self._old if each.mate and each.mate.name != each.name}
        for node in self._new if renames else ():
            renames.pop(node.name, None)
        words = {WORD + before.strip("_"): WORD + after.strip("_") for before, after in renames.items()}
        callers = [agent for agent in old if not words.keys().isdisjoint(agent.features)] if words else []
        for agent in callers:
            agent.features = {" ".join(words.get(part, part) for part in each.split(" ")) for each in agent.features}
        return bool(callers)


def _rank(unit: Old | New) -> int:
    """How late in `_STAGES` a unit is matched, which is never before its parent."""
    parent = unit.parent
    if unit.kind == "file":
        return 0
    if parent and (parent.kind == "function" or _rank(parent) == 4):
        return 4
    return 3 if unit.kind == "function" else 2 if parent and parent.kind == "class" else 1


def _content(unit: Old | New) -> Hashable:
    # The signature tells apart Rust methods that differ only in the trait that they implement.
    return unit.kind, unit.name, unit.shape, unit.code.signature, _qualifier(unit)


def _qualifier(unit: Old | New) -> str:
    """The names between its parent's and its own, which are no agents: an object's, or a type's from another file."""
    # Every save asks this of every unit in its file, and few have a dot left after their parent's fqn.
    if not unit.parent or unit.fqn.find(".", len(unit.parent.fqn) + 1) < 0:
        return ""
    around = fqns.parent(unit.fqn)
    return fqns.suffix(unit.parent.fqn, around) if fqns.contains(unit.parent.fqn, around, unit.parent.kind) else ""


def _parent_confidence(node: New) -> float:
    return node.parent.confidence if node.parent and node.parent.mate else 1.0


def _places(old: list[Old], new: list[New]) -> Iterator[tuple[list[Old], list[New]]]:
    """The agents and the nodes of each name in each scope."""
    agents = grouped(old, lambda each: (each.code.parent_id or each.fqn, _qualifier(each), each.name))
    homeless = []
    for key, nodes in grouped(new, lambda each: (each.home or each.fqn, _qualifier(each), each.name)).items():
        if key in agents:
            yield agents.pop(key), nodes
        else:
            homeless += nodes
    by_fqn = grouped((each for group in agents.values() for each in group), lambda each: without_ordinals(each.fqn))
    for fqn, nodes in grouped(homeless, lambda each: without_ordinals(each.fqn)).items():
        if fqn in by_fqn:
            yield by_fqn[fqn], nodes


def _among_namesakes(agents: list[Old], nodes: list[New], similarity: Similarity) -> list[Pair]:
    """Pair agents and nodes of one name, the most alike first. Ties go by source order, or to the latest orphan."""
    if len(agents) * len(nodes) == 1 or len(agents) * len(nodes) > _CROWD**4:
        return list(zip(agents, nodes, strict=False))
    agents = sorted(agents, key=lambda each: 0 if each.code.status == "active" else -each.code.updated_at)
    pairs: list[Pair] = []
    taken: set[Old | New] = set()
    for pair in sorted(product(agents, nodes), key=lambda pair: -similarity.of(*pair)):
        if taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return pairs


def _is_back(old: Old, new: New, similarity: Similarity) -> bool:
    """Whether an heir is like enough to restore its orphan.

    A name alone is not enough, except for an orphan that was rebuilt from its folder and so has no fingerprint.
    """
    is_unknown = old.kind != "file" and not old.code.fingerprint
    return is_unknown or similarity.of(old, new) >= 0.3 or (old.is_stub and new.is_stub)
