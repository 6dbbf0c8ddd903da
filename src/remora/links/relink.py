"""Bringing links, broken calls and dependents up to date with a change, within its transaction."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from remora import languages
from remora.base import fqns
from remora.base.events import Event
from remora.base.nodes import CSTNode
from remora.languages.seam import BrokenUse, Interface, Linker, Parsed
from remora.links import dependents, recorder
from remora.links.index import FamilyIndex, LinkIndex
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
) -> list[Event]:
    """Call this once the agents and their bindings are stored. Returns the events that it logged.

    `nodes` are those of the files that were parsed. `knew_files` is false if all the scanned files are new.
    """
    is_first = not get_meta(db, "root")
    index = LinkIndex(db)
    news = dependents.before_change(db, steps) if not is_first and (nodes or gone) else []
    had_links = link_store.has_files(db)
    before = {path: index.interface(path) if had_links else None for path in gone | nodes.keys()}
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

    with _linkers(index, before, old_code) as linker_of:
        changes: dict[str, set[str]] = {}
        for linker in {*map(linker_of, before)} if had_links else ():
            changes |= linker.changes()
        stale = before.keys() | paths | index.readers(changes) | broken_call_store.aimed_at(db, paths)
        broken: dict[str, list[BrokenUse]] = {path: [] for path in sorted(stale)}
        for path in broken:
            if (file_id := link_store.file_id(db, path)) is None:
                continue
            old_path = old_code[path].file_path if path in old_code else path
            lost_names = broken_call_store.lost_names(db, old_path) if had_links else ()
            linked = linker_of(path).link(path, index.uses(path), lost_names)
            broken[path] = linked.broken
            link_store.store_consulted(db, file_id, linked.consulted)
            link_store.store_unresolved(db, file_id, linked.unresolved, is_cut_short=linked.is_cut_short)
            scopes = link_store.store_links(db, file_id, linked.links)
            if had_links or knew_files:
                outdated.update(fqns.join(path, scope) for scope in scopes)
        fresh = recorder.record(db, broken, forgives=cause != "git")
        recorder.weigh_doubts(db, linker_of, fresh, {word for words in changes.values() for word in words})

    agents.mark_unfinished(db, agents.ids_at(db, outdated).values())
    if is_first:
        broken_call_store.set_baseline(db)
    return dependents.tell(db, news, steps, cause)


@contextmanager
def _linkers(
    index: LinkIndex, before: Mapping[str, Interface | None], old_code: Mapping[str, Parsed]
) -> Iterator[Callable[[str], Linker]]:
    """Yields a function that gives the linker of a file's family of languages, and starts it if need be."""
    started: dict[str, Linker] = {}

    def linker_of(path: str) -> Linker:
        language = languages.linked_by(path)
        if language.family not in started:
            workspace = FamilyIndex(index, language.family)
            own = {each: old for each, old in before.items() if workspace.has(each)}
            started[language.family] = language.linking.start(workspace, own, old_code)
        return started[language.family]

    yield linker_of
    for linker in started.values():
        linker.close()


def _changed_hands(step: Step) -> list[str]:
    old, node = step.old, step.node
    if old and node and old.fqn == node.fqn and old.status == "active" and not step.twin:
        return []
    return [each.fqn for each in (old, node) if each]
