"""Writing one planned change to the registry. The caller holds the transaction."""

import sqlite3
import time
from collections.abc import Sequence
from functools import cache

from remora.base.events import ContentChangedEvent, Event
from remora.identity import Known
from remora.reconcile.scan import Scan
from remora.registry.plan import Step
from remora.registry.tables import agents, aliases, events, files, history, inbox, lookup, sources

_EDITS_REMEMBERED = 32
"""How many past versions are kept for each fqn, besides those that a branch may bring back."""
_VERSIONS_PER_AGENT = 256
"""The same over all the names that one agent has had."""


def commit(
    db: sqlite3.Connection,
    scan: Scan,
    steps: Sequence[Step],
    news: Sequence[ContentChangedEvent],
    cause: str,
    head: str | None = None,
) -> list[Event]:
    before = {step.old.agent_id: step.old for step in steps if step.old}

    @cache
    def old_lines(path: str) -> list[str]:
        return sources.get(db, scan.before[path].source_digest if path in scan.before else None).split("\n")

    def old_source(agent_id: str) -> str | None:
        old = before.get(agent_id)
        if old is None or old.status != "active":
            return None
        return sources.cut(old_lines(old.file_path), old.start_line, old.end_line)

    history.record(db, steps, cause, lambda agent_id: old_source(agent_id) or sources.of_agent(db, agent_id))
    released = [scan.before[path].source_digest for path in (scan.gone | scan.nodes.keys()) & scan.before.keys()]
    for step in steps:
        if step.twin:
            aliases.merge(db, step.twin.agent_id, step.action.agent_id)
    released += _store_agents(db, steps)
    orphan(db, {step.action.agent_id: old_source(step.action.agent_id) or "" for step in steps if step.node is None})
    _store_files(db, scan)
    left = [step.old for step in steps if step.old and step.action.kinds not in ([], ["shifted"])]
    _remember_bindings(db, [old for old in left if old.name and old.status == "active"], head, by_git=cause == "git")
    logged = [events.append(db, "ContentChangedEvent", vars(event)) for event in news]
    for event in logged:
        inbox.deliver_change(db, event, old_source)
    if steps or scan.nodes or scan.gone:
        from remora.links.relink import relink

        logged += relink(db, scan, steps, cause)
    sources.release(db, released)
    return logged


def orphan(db: sqlite3.Connection, last_sources: dict[str, str]) -> None:
    """Orphan these agents, each with its own copy of its last source."""
    agents.orphan(db, list(last_sources))
    lookup.index_orphans(db, last_sources)
    copies = [(sources.put(db, text), agent_id) for agent_id, text in last_sources.items()]
    db.executemany("UPDATE agent_code SET source_digest = ? WHERE agent_id = ?", copies)


def _store_agents(db: sqlite3.Connection, steps: Sequence[Step]) -> list[str | None]:
    """Returns the sources that restored agents no longer need."""
    rows, code, released = [], [], []
    for step in steps:
        node, old, agent_id = step.node, step.old, step.action.agent_id
        if node is None:
            continue
        place = (node.file_path, step.parent_id, node.start_line, node.end_line)
        rows.append((agent_id, node.node_type, *place, node.name, node.fqn, node.hash))
        is_back = old is not None and old.status != "active"
        if is_back:
            query = "SELECT source_digest FROM agent_code WHERE agent_id = ?"
            released += [digest for (digest,) in db.execute(query, (agent_id,))]
        if old is None or is_back or (old.signature, old.fingerprint) != (node.signature, node.fingerprint):
            code.append((agent_id, node.signature, node.fingerprint))
    agents.store(db, rows)
    db.executemany("INSERT OR REPLACE INTO agent_code (agent_id, signature, fingerprint) VALUES (?, ?, ?)", code)
    return released


def _store_files(db: sqlite3.Connection, scan: Scan) -> None:
    db.executemany("DELETE FROM files WHERE path = ?", zip(scan.gone))
    files.store(db, scan.records.values())
    for nodes in scan.nodes.values():
        sources.put(db, nodes[0].source)


def _remember_bindings(db: sqlite3.Connection, left: Sequence[Known], head: str | None, *, by_git: bool) -> None:
    now = time.time()
    db.executemany(
        "INSERT INTO bindings VALUES (?1, ?2, ?3, ?4, ?5, "
        "(SELECT ?6 WHERE NOT EXISTS (SELECT 1 FROM bindings WHERE (fqn = ?1 OR agent_id = ?3) AND first_after = ?6))) "
        "ON CONFLICT (fqn, hash) DO UPDATE SET agent_id = ?3, left_at = ?4, by_git = (by_git AND agent_id = ?3) OR ?5, "
        "first_after = coalesce(excluded.first_after, first_after)",
        ((old.fqn, old.hash, old.agent_id, now, by_git, head) for old in left),
    )
    for column, kept in (("fqn", _EDITS_REMEMBERED), ("agent_id", _VERSIONS_PER_AGENT)):
        db.executemany(
            f"DELETE FROM bindings WHERE (fqn, hash) IN (SELECT fqn, hash FROM bindings WHERE {column} = ? "
            f"AND NOT by_git AND first_after IS NULL ORDER BY left_at DESC LIMIT -1 OFFSET {kept})",
            ((getattr(old, column),) for old in left),
        )
