"""Bringing links, problems and dependents up to date with a change, within its transaction."""

import json
import sqlite3
from collections.abc import Sequence
from functools import cache

from remora.base.events import Event
from remora.languages.python import linking
from remora.languages.python.linking import EVERYTHING, HIERARCHY, Interface, place_of
from remora.links import broken_calls, dependents, graph
from remora.links.index import LinkIndex
from remora.links.recorder import Recorder, aimed_at
from remora.reconcile.scan import Scan
from remora.registry.plan import Step
from remora.registry.tables import agents
from remora.registry.tables.meta import get_meta

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def relink(db: sqlite3.Connection, scan: Scan, steps: Sequence[Step], cause: str) -> list[Event]:
    """Call this once the agents and their bindings are stored. Returns the events that it logged."""
    is_first = not get_meta(db, "root")
    index = LinkIndex(db)
    news = dependents.before_change(db, steps) if not is_first and (scan.nodes or scan.gone) else []
    had_files = db.execute("SELECT 1 FROM link_files").fetchone() is not None
    before = {path: index.interface(path) if had_files else None for path in scan.gone | scan.nodes.keys()}
    for path in scan.gone:
        index.remove(path)
    for path in sorted(scan.nodes):
        index.store(path, scan.nodes[path][0].references)
    changes = _changes(index, before) if had_files else {}
    # Links join places, so they hold when a place changes hands. What shows the agent's id does not.
    handed_over = {fqn for step in steps for fqn in _changed_hands(step)} if had_files else set()
    paths = {graph.split(fqn)[0] for fqn in handed_over}
    stale = scan.nodes.keys() | scan.gone | paths | index.readers(changes) | aimed_at(db, paths)
    outdated = {source for _, source, _ in graph.incoming(db, handed_over)}

    resolver = linking.Resolver(index)
    recorder = Recorder(db, resolver, steps, before, forgives=cause != "git")
    for path in sorted(stale):
        if (file_id := index.file_id(path)) is None:
            recorder.replace(path, [])
            continue
        linked = linking.link(resolver, path, index.uses(path), recorder.once_bound(path) if had_files else ())
        index.record(file_id, linked.consulted)
        scopes = _store_links(db, file_id, linked.links)
        outdated.update(graph.join(path, scope) for scope in scopes if had_files or scan.before)
        recorder.replace(path, linked.faults)
    recorder.finish(index, {word for words in changes.values() for word in words})
    resolver.memo.forget()
    agents.mark_unfinished(db, graph.ids_at(db, outdated).values())
    if is_first:
        broken_calls.set_baseline(db)
    return dependents.tell(db, news, steps, cause)


def _changed_hands(step: Step) -> list[str]:
    old, node = step.old, step.node
    if old and node and old.fqn == node.fqn and old.status == "active" and not step.twin:
        return []
    return [each.fqn for each in (old, node) if each]


def _changes(index: LinkIndex, before: dict[str, Interface | None]) -> dict[str, set[str]]:
    """The words that changed in each input."""
    changes: dict[str, set[str]] = {}

    def note(key: str, *words: str) -> None:
        changes.setdefault(key, set()).update(words)

    arrived = {path for path, old in before.items() if old is None}

    @cache
    def came_or_went(folder: str) -> bool:
        return arrived.issuperset(index.below(folder, len(arrived) + 1))

    for path, old in before.items():
        new, place = index.interface(path), place_of(path)
        if old is not None and new is not None:
            if old != new:
                note("/" + place, *linking.changed_words(old, new))
        elif old is not new:
            if place and path.endswith("/__init__.py"):
                # Whether a folder is a package decides where the files below it look for their imports.
                for each in index.below(place):
                    note("/" + place_of(each), EVERYTHING)
            while True:
                folder, _, name = place.rpartition("/")
                note("/" + place, EVERYTHING, HIERARCHY)
                note("/" + folder, name)
                note(linking.top_level_input(name), EVERYTHING)
                if not folder or not came_or_went(folder):
                    break
                place = folder
    return changes


def _store_links(db: sqlite3.Connection, file_id: int, found: dict[str, dict[str, str]]) -> set[str]:
    """Returns the scopes that gained or lost a target."""
    old = dict(db.execute("SELECT target, sources FROM links WHERE file_id = ?", (file_id,)).fetchall())
    rows = []
    scopes: set[str] = set()
    for target, sources in found.items():
        text = _to_json(sources)
        if (stored := old.pop(target, None)) != text:
            rows.append((file_id, target, text))
            scopes.update(sources.keys() ^ json.loads(stored).keys() if stored else sources)
    db.executemany("INSERT OR REPLACE INTO links VALUES (?, ?, ?)", rows)
    for target, stored in old.items():
        db.execute("DELETE FROM links WHERE file_id = ? AND target = ?", (file_id, target))
        scopes.update(json.loads(stored))
    return scopes
