"""Which guards a new text of a file would disturb, worked out without storing it."""

import sqlite3
from collections.abc import Sequence

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.languages import rebindings
from remora.memory import replacements
from remora.memory.notes import Note
from remora.registry.tables import agents, sources
from remora.registry.tables.agents import Agent


def disturbed(db: sqlite3.Connection, guards: Sequence[Note], path: str, before: str, after: str) -> list[Note]:
    """The guards whose code differs in `after`. What is stored stands in for a `before` that does not parse."""
    if not guards:
        return []
    source = sources.of_file(db, path)
    old: Sequence[Agent | CSTNode] = agents.active_in(db, path)
    if before != source and not (parsed := _nodes(path, before))[0].error:
        source, old = before, parsed
    new = _nodes(path, after)
    by_fqn = {node.fqn: node for node in old}
    found = []
    for guard in guards:
        if node := by_fqn.get(guard.fqn):
            if new[0].error:
                # Nothing can be hashed, so only lines that stand as they were are known to be safe.
                lines = source.split("\n")[node.start_line - 1 : node.end_line]
                is_kept = "\n".join(["", *lines, ""]) in f"\n{after}\n" and node.node_type != "file"
            else:
                # A new overload above it shifts its ordinal.
                place = fqns.without_ordinals(node.fqn)
                same_place = [each for each in new if fqns.without_ordinals(each.fqn) == place]
                renamed = [each for each in new if each.fqn not in by_fqn and each.hash == node.hash]
                kept = [each for each in same_place or renamed if _hashes(each, new) == _hashes(node, old)]
                is_kept = bool(kept) and not _is_replaced(source, node, new[0].source, kept[0])
            if not is_kept:
                found.append(guard)
    return found


def _is_replaced(before: str, old: Agent | CSTNode, after: str, new: CSTNode) -> bool:
    found = rebindings.find(after, [new])[0]
    return bool(found and replacements.unconfirmed(found, [each.digest for each in rebindings.find(before, [old])[0]]))


def _nodes(path: str, text: str) -> list[CSTNode]:
    """With the variables, since any of them may be guarded."""
    nodes = (
        languages.parse(path, text.encode(errors="replace"))
        if path.endswith(languages.CONTAINERS)
        else languages.parse_text(path, text)
    )
    return nodes if nodes[0].error else nodes + languages.named(nodes[0].language).reader.variables(nodes[0])


def _hashes(node: Agent | CSTNode, nodes: Sequence[Agent | CSTNode]) -> dict[str, str]:
    prefix = fqns.prefix(node.fqn, node.node_type)
    return {"": node.hash} | {
        each.fqn[len(prefix) :]: each.hash
        for each in nodes
        if each.fqn.startswith(prefix) and each.node_type != "variable"
    }
