"""Bringing links, broken calls and dependents up to date with a change, within its transaction."""

import sqlite3
from collections.abc import Container, Mapping, Sequence

from remora.base import fqns
from remora.base.events import Event
from remora.base.nodes import CSTNode
from remora.languages.seam import BrokenUse
from remora.links import dependents, linking, recorder
from remora.links.index import LinkIndex
from remora.registry.plan import Step
from remora.registry.tables import agents, broken_call_store, link_store
from remora.registry.tables.meta import get_meta


def relink(
    db: sqlite3.Connection,
    nodes: Mapping[str, Sequence[CSTNode]],
    gone: set[str],
    steps: Sequence[Step],
    cause: str,
    *,
    knew_files: bool,
    edited: Container[str],
) -> list[Event]:
    """Call this once the agents and their bindings are stored. Returns the events that it logged.

    `nodes` are those of the files that were parsed. `knew_files` is false if all the scanned files are new. `edited`
    are those that were last linked by this version of their language, so that some of their links may be kept.
    """
    is_first = not get_meta(db, "root")
    index = LinkIndex(db)
    news = dependents.before_change(db, steps) if not is_first and (nodes or gone) else []
    had_links = link_store.has_linked(db)
    before = {path: index.interface(path) if had_links else None for path in gone | nodes.keys()}
    old_uses = {path: link_store.uses(db, path) for path in nodes if path in edited and before[path] is not None}
    for path in gone:
        index.remove(path)
    for path in sorted(nodes):
        index.store(path, nodes[path][0].references)

    # Links join fqns, so they survive when an fqn passes to another agent. But broken calls' keys and the linking
    # agents' `state.jsonl` hold that agent's id, and must be written again.
    handed_over = {fqn for step in steps for fqn in _changed_hands(step)} if had_links else set()
    paths = set(map(fqns.path_of, handed_over))
    outdated = {source for _, source, _ in link_store.incoming(db, handed_over)}
    old_code = {step.node.fqn: step.old for step in steps if step.node and step.old}

    changes: dict[str, set[str]] = {}
    with linking.linkers(index, before, old_code) as linker_of:
        for linker in {*map(linker_of, before)} if had_links else ():
            changes |= linker.changes()
    reached = paths | index.readers(changes) | broken_call_store.aimed_at(db, paths)
    only_edited = {path for path in old_uses.keys() - reached if index.interface(path) == before[path]}
    only_edited -= broken_call_store.files_among(db, only_edited)
    old_uses = {path: old_uses[path] for path in only_edited}
    stale = sorted(before.keys() | (reached if had_links else set(index.below(""))))
    broken: dict[str, list[BrokenUse]] = {path: [] for path in stale}
    for path, linker in linking.in_turns(db, index, [each for each in stale if each not in gone], before, old_code):
        old_path = old_code[path].file_path if path in old_code else path
        lost_names = broken_call_store.lost_names(db, old_path) if had_links else ()
        broken[path], scopes = linking.link(db, linker, path, old_uses.get(path), lost_names)
        if had_links or knew_files:
            outdated.update(fqns.join(path, scope) for scope in scopes)
    fresh = recorder.record(db, broken, forgives=cause != "git")
    with linking.linkers(index, before, old_code) as linker_of:
        recorder.weigh_doubts(db, linker_of, fresh, {word for words in changes.values() for word in words})

    agents.mark_unfinished(db, agents.ids_at(db, outdated).values())
    if is_first:
        broken_call_store.set_baseline(db)
    return dependents.tell(db, news, steps, cause)


def _changed_hands(step: Step) -> list[str]:
    old, node = step.old, step.node
    if old and node and old.fqn == node.fqn and old.status == "active" and not step.twin:
        return []
    return [each.fqn for each in (old, node) if each]
