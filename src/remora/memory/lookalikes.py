"""Finding noted code that changed while this registry was not looking, among a bounded set of candidates.

The matcher normally knows who else was there before. A note has only its own source, so it also lists the code that
resembled it when it was written, and that code is ruled out here.
"""

import sqlite3
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from remora import identity, languages
from remora.base import fqns
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.identity import Known
from remora.memory.anchors import Anchor, nested_hash
from remora.memory.clues import Clues, Indexes
from remora.registry.tables import agents, lookup
from remora.registry.tables.agents import Agent
from remora.registry.tables.lookup import StoredLookup

_WORDS = 10
_KEPT = 12
_ALIKE = 0.25
_SURE = 0.5
_STUB_TOKENS = 8
_SHORT = 12


class _Candidate(NamedTuple):
    agent: Agent
    nested_hash: str
    nodes: list[CSTNode]
    likeness: float


def of_anchor(db: sqlite3.Connection, anchor: Anchor) -> list[list[str]]:
    """The other code that could be mistaken for this, as `Anchor.lookalikes`."""
    found = _candidates(db, anchor, _noted_nodes(anchor), Indexes(db), None)
    others = [each for each in found if each.agent.fqn != anchor.fqn]
    others = [each for each in others if _is_namesake(anchor, each.agent.fqn) or each.likeness >= _ALIKE]
    others.sort(key=lambda each: not _is_namesake(anchor, each.agent.fqn))
    return [[each.nested_hash[:_SHORT], each.agent.fqn] for each in others[:_KEPT]]


def find(
    db: sqlite3.Connection, anchor: Anchor, indexes: Indexes | None = None, since: float | None = None
) -> str | None:
    """The id of the agent whose code this became, or None if that is unsure.

    Searches for many notes should share their `indexes`. With `since`, only agents updated since then are looked at.
    """
    old = _noted_nodes(anchor)
    found = _candidates(db, anchor, old, indexes or Indexes(db), since)
    taken = _accounted_for(db, anchor, found)
    # A note lists only `_KEPT` lookalikes. If the last is still very alike, unlisted ones may be too.
    last = anchor.lookalikes[_KEPT - 1 :]
    is_crowded = any(anchor.nested_hash.startswith(digest) or _is_namesake(anchor, fqn) for digest, fqn in last)
    found = [each for each in found if each.agent.agent_id not in taken]
    found = [each for each in found if not is_crowded or each.agent.file_path == anchor.file_path]
    heirs = [each for each in found if each.agent.fqn == anchor.fqn]
    same = [each.agent for each in found if each.nested_hash == anchor.nested_hash]
    is_stub = len(old) == 1 and 0 < old[0].fingerprint.count(TOKEN_SEPARATOR) < _STUB_TOKENS
    if len(same) == 1 and not heirs and not is_stub:
        return same[0].agent_id
    # The usual case, an edit in place, needs no matcher.
    if (
        heirs
        and heirs[0].likeness >= _SURE
        and all(each.likeness < heirs[0].likeness for each in found if each is not heirs[0])
    ):
        return heirs[0].agent.agent_id
    parent = agents.active_at(db, old[0].parent_fqn or "")
    if not parent and len(heirs := [each for each in found if _is_namesake(anchor, each.agent.fqn)]) == 1:
        parent = agents.get_agent(db, heirs[0].agent.parent_id or "")
    agent = _matched(db, old, parent, [*heirs, *found[:_KEPT]]) if found else None
    if agent in same and len(same) > 1:
        namesakes = [each for each in same if each.name == old[0].name]
        namesakes = [each for each in namesakes if _is_namesake(anchor, each.fqn)] or namesakes
        agent = namesakes[0] if len(namesakes) == 1 else None
    return agent.agent_id if agent else None


def _is_namesake(anchor: Anchor, fqn: str) -> bool:
    return f"/{fqn}".endswith(fqns.movable_tail(anchor.fqn))


def _noted_nodes(anchor: Anchor) -> list[CSTNode]:
    """The noted code's node, then those nested in it. Without a usable source, one that has only a hash."""
    path = anchor.file_path
    *scopes, name = fqns.names_of(fqns.without_ordinals(anchor.fqn)) or [""]
    if anchor.node_type == "file":
        name, parent, text, depth = path.rpartition("/")[2], None, anchor.source, 0
    else:
        parent = fqns.parent(anchor.fqn) or path
        owner = scopes[-1] if scopes and anchor.node_type == "method" else None
        text, depth = languages.of(path).reader.as_file(path, anchor.source, owner)
    nodes = languages.parse_text(path, text, None if anchor.node_type == "file" else languages.of(path))
    if len(nodes) <= depth or nodes[0].error or not anchor.source:
        return [CSTNode(anchor.node_type, name, anchor.fqn, path, 1, 1, parent, anchor.hash)]
    top = nodes[depth]
    return [replace(top, name=name, fqn=anchor.fqn, parent_fqn=parent)] + [
        replace(
            node, fqn=anchor.fqn + fqns.suffix(top.fqn, node.fqn), parent_fqn=anchor.fqn + fqns.suffix(top.fqn, above)
        )
        for node in nodes
        if fqns.contains(top.fqn, node.fqn, top.node_type) and (above := node.parent_fqn)
    ]


def _candidates(
    db: sqlite3.Connection, anchor: Anchor, old: list[CSTNode], indexes: Indexes, since: float | None
) -> list[_Candidate]:
    """Code with the same place, hash, name, file, members or long words. The most alike comes first."""
    top = old[0]
    words = sorted(set(top.fingerprint.split(TOKEN_SEPARATOR)), key=lambda word: (-len(word), word))[:_WORDS]
    clues = Clues(
        node_type=top.node_type if top.node_type in ("file", "class") else "function",
        places=[anchor.fqn, *(fqn for _, fqn in anchor.earlier)],
        hash=anchor.hash,
        name=top.name,
        path=top.file_path,
        words=words,
        members=[value for node in old[1:200] for value in (node.name, node.hash)],
    )
    ours, found = _token_pairs(old), []
    for agent in agents.with_ids(db, indexes.fitting(clues, since)):
        if agent.status == "active":
            nodes, digest = lookup.nodes_of(db, agent.file_path, agent.fqn, agent.node_type), nested_hash(db, agent)
            theirs = _token_pairs(nodes)
            likeness = 2 if digest == anchor.nested_hash else len(ours & theirs) / (len(ours | theirs) or 1)
            found.append(_Candidate(agent, digest, nodes, likeness))
    return sorted(found, key=lambda each: (-each.likeness, -_shared_ends(each.agent.fqn, anchor.fqn)))


def _shared_ends(fqn: str, other: str) -> int:
    """A cheap stand-in for `_closeness`."""
    return sum(len(list(takewhile(bool, map(eq, fqn[::way], other[::way])))) for way in (1, -1))


def _token_pairs(nodes: list[CSTNode]) -> set[tuple[str, str]]:
    return {pair for node in nodes for pair in pairwise(node.fingerprint.split(TOKEN_SEPARATOR))}


def _closeness(fqn: str, other: str) -> float:
    return SequenceMatcher(None, fqn, other).ratio()


def _accounted_for(db: sqlite3.Connection, anchor: Anchor, found: list[_Candidate]) -> set[str]:
    """The candidates that are one of the note's lookalikes, wherever those are now."""
    taken = set()
    for digest, fqn in anchor.lookalikes:
        agent = agents.active_at(db, fqn)
        holds = nested_hash(db, agent) if agent else ""
        is_copy = anchor.nested_hash.startswith(digest)
        moved = [
            each.agent.agent_id
            for each in found
            if each.nested_hash.startswith(digest)
            and not holds.startswith(digest)
            and not (is_copy and _closeness(each.agent.fqn, anchor.fqn) > _closeness(each.agent.fqn, fqn))
        ]
        taken.update(moved)
        if agent and (is_copy or not (moved or holds == anchor.nested_hash)):
            taken.add(agent.agent_id)
    return taken


def _matched(db: sqlite3.Connection, old: list[CSTNode], parent: Agent | None, found: list[_Candidate]) -> Agent | None:
    known = [Known.from_node(node) for node in old]
    new = {node.fqn: node for each in found for node in each.nodes}
    # The parent stands on both sides, since staying under it is evidence.
    if parent:
        known[0].parent_id = parent.fqn
        node = StoredLookup(db).by_id(parent.agent_id).as_node()
        known.append(replace(Known.from_node(node), start_line=0))
        new.setdefault(node.fqn, node)
    matches = identity.match(known, list(new.values()))
    ours = [each.agent for each in found if (m := matches.get(each.agent.fqn)) and m.agent.agent_id == old[0].fqn]
    return ours[0] if ours else None
