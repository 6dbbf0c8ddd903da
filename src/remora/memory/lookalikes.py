"""Finding noted code that changed while this registry was not looking, among a bounded set of candidates.

The matcher normally knows who else was there before. A note has only its own source, so it also lists the code that
resembled it when it was written, and that code is ruled out here.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from remora import identity, languages
from remora.base.nodes import TOKEN_SEPARATOR, CSTNode
from remora.identity import Known
from remora.memory.anchors import Anchor, active_at, inside, nested_hash
from remora.registry.tables import agents
from remora.registry.tables.agents import Agent
from remora.registry.tables.lookup import StoredArchive

_PER_CLUE = 24
_WORDS = 10
_KEPT = 12
_ALIKE = 0.25
_STUB_TOKENS = 8
_SHORT = 12


class _Candidate(NamedTuple):
    agent: Agent
    nested_hash: str
    nodes: list[CSTNode]
    likeness: float


def of_anchor(db: sqlite3.Connection, anchor: Anchor) -> list[list[str]]:
    """The other code that could be mistaken for this, as `Anchor.lookalikes`."""
    found = _candidates(db, anchor, _noted_nodes(anchor), None)
    others = [each for each in found if each.agent.fqn != anchor.fqn]
    others = [each for each in others if _is_namesake(anchor, each.agent.fqn) or each.likeness >= _ALIKE]
    others.sort(key=lambda each: not _is_namesake(anchor, each.agent.fqn))
    return [[each.nested_hash[:_SHORT], each.agent.fqn] for each in others[:_KEPT]]


def find(db: sqlite3.Connection, anchor: Anchor, among: Sequence[str] | None = None) -> str | None:
    """The id of the agent whose code this became, or None if that is unsure."""
    old = _noted_nodes(anchor)
    found = _candidates(db, anchor, old, among)
    taken = _accounted_for(db, anchor, found)
    # Past the last lookalike that the note had room for, there may have been more that are as alike.
    last = anchor.lookalikes[_KEPT - 1 :]
    is_crowded = any(anchor.nested_hash.startswith(digest) or _is_namesake(anchor, fqn) for digest, fqn in last)
    found = [each for each in found if each.agent.agent_id not in taken]
    found = [each for each in found if not is_crowded or each.agent.file_path == anchor.file_path]
    heirs = [each for each in found if each.agent.fqn == anchor.fqn]
    same = [each.agent for each in found if each.nested_hash == anchor.nested_hash]
    is_stub = len(old) == 1 and 0 < old[0].fingerprint.count(TOKEN_SEPARATOR) < _STUB_TOKENS
    if len(same) == 1 and not heirs and not is_stub:
        return same[0].agent_id
    parent = active_at(db, old[0].parent_fqn or "")
    if not parent and len(heirs := [each for each in found if _is_namesake(anchor, each.agent.fqn)]) == 1:
        parent = agents.get_agent(db, heirs[0].agent.parent_id or "")
    agent = _matched(db, old, parent, [*heirs, *found[:_KEPT]]) if found else None
    if agent in same and len(same) > 1:
        namesakes = [each for each in same if each.name == old[0].name]
        namesakes = [each for each in namesakes if _is_namesake(anchor, each.fqn)] or namesakes
        agent = namesakes[0] if len(namesakes) == 1 else None
    return agent.agent_id if agent else None


def _is_namesake(anchor: Anchor, fqn: str) -> bool:
    return f"/{fqn}".endswith(_tail(anchor))


def _tail(anchor: Anchor) -> str:
    """The end of the fqn that a move of its parent would leave: `::Class.method`, `/file.py::function`, `/file.py`."""
    names = anchor.fqn[len(anchor.file_path) :]
    return names if "." in names else f"/{anchor.file_path.rpartition('/')[2]}{names}"


def _noted_nodes(anchor: Anchor) -> list[CSTNode]:
    """The noted code's node, then those nested in it. Without a usable source, one that has only a hash."""
    path = anchor.file_path
    *scopes, name = identity.without_ordinals(anchor.fqn)[len(path) + 2 :].split(".")
    if anchor.node_type == "file":
        name, parent, header = path.rpartition("/")[2], None, ""
    else:
        parent = anchor.fqn.rpartition(".")[0] if scopes else path
        # Taking the indentation away would change strings of several lines.
        header = f"class {scopes[-1]}:\n" if scopes and anchor.node_type == "method" else "if 1:\n"
        header *= anchor.source[:1].isspace()
    nodes = languages.parse_text(path, header + anchor.source)
    depth = 0 if anchor.node_type == "file" else 2 if header.startswith("class") else 1
    if len(nodes) <= depth or nodes[0].error or not anchor.source:
        return [CSTNode(anchor.node_type, name, anchor.fqn, path, 1, 1, parent, anchor.hash)]
    top = nodes[depth]
    return [replace(top, name=name, fqn=anchor.fqn, parent_fqn=parent)] + [
        replace(node, fqn=anchor.fqn + node.fqn[len(top.fqn) :], parent_fqn=anchor.fqn + above[len(top.fqn) :])
        for node in nodes
        if node.fqn.startswith(inside(top.fqn, top.node_type)) and (above := node.parent_fqn)
    ]


def _candidates(
    db: sqlite3.Connection, anchor: Anchor, old: list[CSTNode], among: Sequence[str] | None
) -> list[_Candidate]:
    """Code with the same place, hash, name, file, members or long words. The most alike comes first."""
    top = old[0]
    words = sorted(set(top.fingerprint.split(TOKEN_SEPARATOR)), key=lambda word: (-len(word), word))[:_WORDS]
    values = {f"w{n}": word for n, word in enumerate(words)} | {
        "types": json.dumps([top.node_type] if top.node_type in ("file", "class") else ["function", "method"]),
        "places": json.dumps([anchor.fqn, *(fqn for _, fqn in anchor.earlier)]),
        "members": json.dumps([value for node in old[1:200] for value in (node.name, node.hash)]),
        "among": json.dumps(among),
        "tail": _tail(anchor),
        "hash": anchor.hash,
        "name": top.name,
        "path": top.file_path,
    }
    live = "status = 'active'" + " AND agent_id IN (SELECT value FROM json_each(:among))" * (among is not None)
    pool = f"{live} AND node_type IN (SELECT value FROM json_each(:types))"
    shared_words = " + ".join(f"(instr(fingerprint, :w{n}) > 0)" for n in range(len(words)))
    by_words = f"SELECT agent_id FROM agents CROSS JOIN agent_code USING (agent_id) WHERE {pool}"
    members = "(SELECT value FROM json_each(:members))"
    clues = [
        f"SELECT agent_id FROM agents WHERE {pool} AND fqn IN (SELECT value FROM json_each(:places))",
        f"SELECT agent_id FROM agents WHERE {pool} AND hash = :hash ORDER BY name != :name, file_path != :path, fqn",
        f"{by_words} AND name = :name ORDER BY substr('/' || fqn, -length(:tail)) != :tail, {shared_words} DESC, fqn",
        f"{by_words} AND file_path = :path ORDER BY {shared_words} DESC, fqn",
        f"{by_words} ORDER BY {shared_words} DESC, length(fingerprint), fqn",
    ]
    if len(old) > 1:
        clues.append(
            f"SELECT parent_id FROM agents WHERE {live} AND (name IN {members} OR hash IN {members}) "
            f"GROUP BY 1 ORDER BY sum((name IN {members}) + (hash IN {members})) DESC, min(fqn)"
        )
    ids = {row[0] for clue in clues for row in db.execute(f"{clue} LIMIT {_PER_CLUE}", values)}
    ours, found = _token_pairs(old), []
    for agent in agents.select(db, "agent_id IN (SELECT value FROM json_each(?))", (json.dumps(list(ids)),)):
        if agent.status == "active" and agent.node_type in json.loads(values["types"]):
            nodes, digest = _stored_nodes(db, agent), nested_hash(db, agent)
            theirs = _token_pairs(nodes)
            likeness = 2 if digest == anchor.nested_hash else len(ours & theirs) / (len(ours | theirs) or 1)
            found.append(_Candidate(agent, digest, nodes, likeness))
    return sorted(found, key=lambda each: (-each.likeness, -_closeness(each.agent.fqn, anchor.fqn)))


def _token_pairs(nodes: list[CSTNode]) -> set[tuple[str, str]]:
    return {pair for node in nodes for pair in pairwise(node.fingerprint.split(TOKEN_SEPARATOR))}


def _closeness(fqn: str, other: str) -> float:
    return SequenceMatcher(None, fqn, other).ratio()


def _stored_nodes(db: sqlite3.Connection, agent: Agent) -> list[CSTNode]:
    rows = db.execute(
        "SELECT a.node_type, a.name, a.fqn, a.file_path, a.start_line, a.end_line, parent.fqn, a.hash, signature, "
        "fingerprint FROM agents a JOIN agent_code USING (agent_id) LEFT JOIN agents parent "
        "ON parent.agent_id = a.parent_id WHERE a.file_path = ?1 AND a.status = 'active' "
        "AND (a.fqn = ?2 OR substr(a.fqn, 1, length(?3)) = ?3) ORDER BY a.fqn",
        (agent.file_path, agent.fqn, inside(agent.fqn, agent.node_type)),
    )
    return [CSTNode(*row) for row in rows]


def _accounted_for(db: sqlite3.Connection, anchor: Anchor, found: list[_Candidate]) -> set[str]:
    """The candidates that are one of the note's lookalikes, wherever those are now."""
    taken = set()
    for digest, fqn in anchor.lookalikes:
        agent = active_at(db, fqn)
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
        node = StoredArchive(db).by_id(parent.agent_id).as_node()
        known.append(replace(Known.from_node(node), start_line=0))
        new.setdefault(node.fqn, node)
    matches = identity.match(known, list(new.values()))
    ours = [each.agent for each in found if (m := matches.get(each.agent.fqn)) and m.agent.agent_id == old[0].fqn]
    return ours[0] if ours else None
