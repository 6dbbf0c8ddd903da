"""Pairing the agents of the files that changed with the nodes now in them, and the rest with orphans and twins."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from remora.base.nodes import CSTNode
from remora.identity.bindings import link_bound
from remora.identity.features import family, index_keys, only_forwards
from remora.identity.leftovers import link_leftovers
from remora.identity.model import Known, Lookup, Match
from remora.identity.pairing import Pairing
from remora.identity.units import New, Old, grouped, kind_of, link, new_trees, old_trees
from remora.languages.seam import WORD

_BY_LINES: list[Callable[[Known | CSTNode], Hashable]] = [
    lambda each: (each.file_path, kind_of(each), each.start_line, each.end_line),
    lambda each: (each.file_path, kind_of(each), each.start_line),
    # Some tools start a definition at its `def`, and not at its decorator.
    lambda each: (each.file_path, kind_of(each), each.end_line),
]
_SPARE_KEYS = 6
_BATCHES = 3


def match(
    old: Sequence[Known], new: Sequence[CSTNode], lookup: Lookup | None = None, *, by_git: bool = False
) -> dict[str, Match]:
    """The agent of each new node that has one, by fqn.

    The result also has the fqn of each twin that an older agent takes over, even if the twin's file did not change.
    """
    ours, theirs = grouped(old, family), grouped(new, family)
    matches: dict[str, Match] = {}
    for each in sorted(ours.keys() | theirs.keys()):
        matches |= _match(ours.get(each, []), theirs.get(each, []), lookup or Lookup(), by_git)
    return matches


def _match(old: Sequence[Known], new: Sequence[CSTNode], lookup: Lookup, by_git: bool) -> dict[str, Match]:
    agents, nodes = old_trees(each for each in old if each.name), new_trees(map(New, new))
    link_bound(agents, nodes, lookup, by_git=by_git)
    pairing = Pairing(agents, nodes, lookup, at_once=True)
    pairing.run()
    _link_nameless([each for each in old if not each.name], nodes)
    if lookup.has_orphans():
        _link_orphans(nodes, lookup)
    takeovers = _takeovers(agents, lookup)
    link_leftovers(agents, nodes, pairing)
    return {node.fqn: Match(node.mate.code, node.confidence) for node in nodes if node.mate} | takeovers


def _link_nameless(agents: list[Known], nodes: list[New]) -> None:
    """Link by path, type and lines the agents that have no name, such as those of a migrated bare registry."""
    for key in _BY_LINES:
        groups = grouped(agents, key)
        for node in nodes if groups else ():
            if not node.mate and (group := groups.get(key(node.code))):
                link(Old(group.pop(0)), node, 1.0)
        agents = [agent for group in groups.values() for agent in group]


def _link_orphans(nodes: list[New], lookup: Lookup) -> None:
    # Code pasted into a stub may be an orphan's, so unlink the stub until the orphans have been tried.
    stubs = {node: node.mate for node in nodes if node.mate and _is_filled_stub(node.mate, node)}
    for node, stub in stubs.items():
        node.mate = stub.mate = None
    free = [node for node in nodes if not node.mate]
    orphans: dict[str, Known] = {}
    for in_file in grouped(free, lambda each: each.code.file_path).values():
        found = []
        for node in in_file:
            found += lookup.orphans_at(node.fqn) + lookup.orphans_like(index_keys(node.code, _SPARE_KEYS))
        orphans |= {each.agent_id: each for each in found}
        if any(node.children for node in in_file):
            # A class or a file is compared with all that it held, so fetch the removals that most hits belong to.
            batches = {(each.file_path, each.updated_at): each for each in found}
            votes = Counter((each.file_path, each.updated_at) for each in found)
            wanted = _BATCHES + sum(node.kind == "class" for node in in_file)
            for batch, _ in votes.most_common(wanted):
                orphans |= {each.agent_id: each for each in lookup.orphaned_with(batches[batch])}
    taken = {node.mate.code.agent_id for node in nodes if node.mate}
    lost = old_trees(each for each in orphans.values() if each.agent_id not in taken)
    for orphan in lost:
        orphan.is_fresh = lookup.is_fresh(orphan.code)
    Pairing(lost, free, lookup, at_once=False).run()
    for node, stub in stubs.items():
        if not node.mate:
            link(stub, node, 1.0)


def _is_filled_stub(old: Old, new: New) -> bool:
    is_in_place = old.fqn == new.fqn and old.code.status == "active" and bool(old.name)
    is_known = old.kind == "file" or bool(old.code.fingerprint)
    return is_in_place and is_known and not old.children and old.shape != new.shape and old.is_stub and not new.is_tiny


def _may_be_wrapper(old: Old, new: New) -> bool:
    is_edited = old.kind == "function" and old.fqn == new.fqn and old.hash != new.hash
    return is_edited and not old.children and only_forwards(new.code) and not old.is_blank


def _takeovers(agents: list[Old], lookup: Lookup) -> dict[str, Match]:
    """Match each agent that is removed, or left as a wrapper, to a young copy of itself: a paste and then a cut."""
    removed = [each for each in agents if not each.mate]
    thin = {each: each.mate for each in agents if each.mate and _may_be_wrapper(each, each.mate)}
    if not removed and not thin:
        return {}
    in_pass = {each.code.agent_id: each.mate for each in agents}
    young = lookup.newborn(each.code for each in [*removed, *thin])
    fqns: dict[str | None, str] = {twin.agent_id: twin.fqn for twin, _ in young}
    twins = []
    for twin, first_hash in young:
        if twin.agent_id not in in_pass:
            twins.append(New(replace(twin.as_node(), parent_fqn=fqns.get(twin.parent_id)), twin, first_hash))
        elif node := in_pass[twin.agent_id]:
            twins.append(New(node.code, twin, first_hash))
    _link_wrapped(thin, twins, lookup)
    Pairing(removed, new_trees(twins), lookup, at_once=False).run()
    return {twin.fqn: Match(twin.mate.code, twin.confidence, twin.twin) for twin in twins if twin.mate}


def _link_wrapped(thin: dict[Old, New], twins: list[New], lookup: Lookup) -> None:
    """Move each agent whose code became a wrapper to the young copy of its old body that the wrapper calls."""
    copies = grouped(twins, lambda each: each.first_hash)
    for agent, wrapper in thin.items():
        for copy in copies.get(agent.hash, ()):
            word = WORD + copy.name.strip("_")
            is_called = word in wrapper.features and (copy.name != agent.name or word not in agent.features)
            is_younger = copy.twin is not None and copy.twin.created_at > agent.code.created_at
            if is_called and is_younger and not copy.mate and copy.fqn not in lookup.kept_apart(agent.code.agent_id):
                wrapper.mate = None
                link(agent, copy, 1.0)
                break
