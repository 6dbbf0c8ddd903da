"""Writing one planned change to the registry. The caller holds the transaction."""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache

from remora.base.events import ContentChangedEvent, Event
from remora.reconcile.scan import Scan
from remora.registry.plan import Action, Step, diff, is_current
from remora.registry.tables import agents, bindings, events, files, history, inbox, link_store, lookup, sources


def commit(
    db: sqlite3.Connection,
    scan: Scan,
    steps: Sequence[Step],
    news: Sequence[ContentChangedEvent],
    cause: str,
    head: str | None = None,
) -> list[Event]:
    before = {step.old.agent_id: step.old for step in steps if step.old}

    @lru_cache(maxsize=32)  # The steps come file by file.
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
            from remora.registry.merging import merge

            merge(db, step.twin.agent_id, step.action.agent_id)
    released += _store_agents(db, steps)
    orphan(db, {step.action.agent_id: old_source(step.action.agent_id) or "" for step in steps if step.node is None})
    _store_files(db, scan)
    left = [step.old for step in steps if step.old and step.action.kinds not in ([], ["shifted"])]
    bindings.remember(db, [old for old in left if old.name and old.status == "active"], head, by_git=cause == "git")
    changed = [events.append(db, "ContentChangedEvent", vars(event)) for event in news]
    for event in changed:
        inbox.deliver_change(db, event, old_source)
    logged: list[Event] = [*changed]
    if steps or scan.nodes or scan.gone or link_store.awaits_first_links(db):
        from remora.breaks.noticing import CHECKOUT, notice
        from remora.links.relink import relink

        origin = CHECKOUT if cause == "git" and head else head or ""
        notice(db, scan.nodes, steps, lambda path: "\n".join(old_lines(path)), origin)
        edited = {
            path for path in scan.nodes.keys() & scan.before if scan.before[path].parser == scan.records[path].parser
        }
        logged += relink(db, scan.nodes, scan.gone, steps, cause, knew_files=bool(scan.before), edited=edited)
    sources.release(db, released)
    return logged


def store_slice(db: sqlite3.Connection, scan: Scan) -> list[Action]:
    """Make agents of some of a first scan's files. The pass that ends the scan links them, and writes their folders."""
    from remora.links.index import LinkIndex

    new = [node for nodes in scan.nodes.values() for node in nodes if node.language != "text"]
    steps = diff([], new, {}, lookup.StoredLookup(db).new_id)
    _store_agents(db, steps)
    _store_files(db, scan)
    for path, nodes in scan.nodes.items():
        LinkIndex(db).store(path, nodes[0].references)
    files.store_skipped(db, {".": "the first scan has not finished, so files and all links are missing"})
    return [step.action for step in steps]


def orphan(db: sqlite3.Connection, last_sources: dict[str, str]) -> None:
    """Orphan these agents, each with its own copy of its last source."""
    agents.orphan(db, list(last_sources))
    lookup.index_orphans(db, last_sources)
    sources.keep_copies(db, last_sources)


def _store_agents(db: sqlite3.Connection, steps: Sequence[Step]) -> list[str | None]:
    """Returns the sources that restored agents no longer need."""
    rows, shifts, code, restored = [], [], [], []
    for step in steps:
        node, old, agent_id = step.node, step.old, step.action.agent_id
        if node is None:
            continue
        if old and step.action.kinds == ["shifted"] and old.fqn == node.fqn and is_current(old, node, step.parent_id):
            shifts.append((node.start_line, node.end_line, agent_id))
            continue
        rows.append(agents.row_of(agent_id, step.parent_id, node))
        is_back = old is not None and old.status != "active"
        if is_back:
            restored.append(agent_id)
        if old is None or is_back or (old.signature, old.fingerprint) != (node.signature, node.fingerprint):
            code.append((agent_id, node.signature, node.fingerprint))
    released = sources.own_copies(db, restored)
    agents.store(db, rows)
    agents.shift(db, shifts)
    sources.store_code(db, code)
    return released


def _store_files(db: sqlite3.Connection, scan: Scan) -> None:
    files.remove(db, scan.gone)
    files.store(db, scan.records.values())
    for nodes in scan.nodes.values():
        sources.put(db, nodes[0].source)
