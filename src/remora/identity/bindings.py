"""Matching by bindings: code that comes back to a place gets the agent that it had there before.

A binding says who last left an (fqn, hash), which may be long ago. So it never takes an agent from a place that the
agent still has, and one that an ordinary edit left behind yields to what the change itself shows.
"""

from collections.abc import Sequence

from remora.identity.model import Binding, Lookup
from remora.identity.units import New, Old, descendants, link


def link_bound(old: Sequence[Old], new: Sequence[New], lookup: Lookup, *, by_git: bool) -> None:
    """Link each node that a binding names to that binding's agent, unless the binding is stale."""
    by_id = {each.code.agent_id: each for each in old}
    holders, nodes = {each.fqn: each for each in old}, {each.fqn: each for each in new}

    def look_up(node: New) -> Binding | None:
        found = lookup.binding(node.fqn, node.hash)
        if found is None or (found.agent.status == "active" and found.agent.agent_id not in by_id):
            return None
        return None if node.fqn in lookup.kept_apart(found.agent.agent_id) else found

    def is_unchanged(node: Old | New) -> bool:
        return node.fqn in holders and holders[node.fqn].hash == node.hash

    changed = [node for node in new if not is_unchanged(node)]
    bound = {node: found for node in changed if (found := look_up(node))}
    left = {each for each in old if each.fqn not in nodes or nodes[each.fqn].hash != each.hash}
    if by_git and (bound or left):
        # Two branches may have different agents for the very same code. The bound agent takes it if the present one
        # is bound elsewhere, or if the bound one would otherwise be left without code.
        claimed = {found.agent.agent_id for found in bound.values()}
        for node in filter(is_unchanged, new):
            found, holder = look_up(node), holders[node.fqn].code.agent_id
            if found and found.agent.agent_id != holder:
                has_lost_place = by_id.get(found.agent.agent_id) in left and found.agent.agent_id not in claimed
                if holder in claimed or (has_lost_place and not node.children and not node.is_tiny):
                    bound[node] = found
    if not bound and not by_git:
        return

    # The hash of a class or a file says little, so two of them may share a binding. Their children tell them apart.
    for node in reversed(new):
        votes = [bound[child].agent.parent_id for child in node.children if child in bound]
        if votes and is_unchanged(node) and (found := look_up(node)):
            holder = holders[node.fqn].code.agent_id
            held = votes.count(holder) + sum(child not in bound and child.fqn in holders for child in node.children)
            if votes.count(found.agent.agent_id) > held:
                bound[node] = found
    for node in new:
        if node.parent in bound and is_unchanged(node) and (found := look_up(node)):
            home = bound[node.parent].agent.agent_id
            if found.agent.parent_id == home != holders[node.fqn].code.parent_id:
                bound[node] = found

    arrived = {node.hash for node in changed}
    departed = {each.hash for each in left}

    def is_stale(node: New, found: Binding) -> bool:
        agent = found.agent
        is_active = agent.status == "active"
        if is_active and agent.fqn != node.fqn and agent.fqn in nodes and nodes[agent.fqn] not in bound:
            return True
        if by_git:
            return False
        if agent.hash != node.hash and node.hash in departed and is_active and agent.hash in arrived:
            return True
        if found.is_firm:
            return False
        if node.hash in departed and (not is_active or agent.hash != node.hash):
            return True
        if node.children:
            # What is nested in it is better evidence than its own few lines.
            return not any(child in bound for child in node.children)
        return agent.hash != node.hash and not is_active and node.is_stub

    for node in sorted(bound, key=lambda each: (bound[each].agent.fqn != each.fqn, -bound[each].left_at)):
        agent = bound[node].agent
        unit = by_id.setdefault(agent.agent_id, Old(agent))
        if not unit.mate and not is_stale(node, bound[node]):
            link(unit, node, 1.0)

    # A class or a file that both branches have leaves no binding. If all that it holds is linked or unchanged, it
    # keeps its agent now, before a look-alike can claim that.
    for node in reversed(new) if by_git else ():
        if node.children and not node.mate and is_unchanged(node) and not holders[node.fqn].mate:
            is_familiar = all(child.mate or is_unchanged(child) for child in descendants(node))
            if is_familiar and not look_up(node):
                link(holders[node.fqn], node, 1.0)
