"""Running the languages' linkers over files, and storing what they find."""

import gc
import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from remora import languages
from remora.languages.seam import BrokenUse, Interface, Linker, Parsed
from remora.links.index import FamilyIndex, LinkIndex
from remora.registry.tables import link_store

_FILES_PER_LINKER = 1500
"""A linker keeps all that it has read and worked out, so a large change gets fresh ones in turn."""


@contextmanager
def linkers(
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


def in_turns(
    db: sqlite3.Connection,
    index: LinkIndex,
    paths: Sequence[str],
    before: Mapping[str, Interface | None],
    old_code: Mapping[str, Parsed],
) -> Iterator[tuple[str, Linker]]:
    """Each path with a linker for it."""
    for start in range(0, len(paths), _FILES_PER_LINKER):
        if start:
            index = LinkIndex(db)
            gc.collect(0)  # A pass pauses the collector, and a linker is full of cycles.
        with linkers(index, before, old_code) as linker_of:
            yield from ((path, linker_of(path)) for path in paths[start : start + _FILES_PER_LINKER])


def link(
    db: sqlite3.Connection, linker: Linker, path: str, old_uses: bytes | None, lost_names: Collection[str]
) -> tuple[list[BrokenUse], set[str]]:
    """Store a file's links. Returns what is broken in it, and the scopes that gained or lost a target.

    With `old_uses`, only the scopes that differ from those are linked, unless something in them turns out wrong.
    """
    if (file_id := link_store.file_id(db, path)) is None:
        return [], set()
    used = json.loads(link_store.uses(db, path))
    part = old_uses and link_store.is_linked_whole(db, file_id) and linker.edited_part(json.loads(old_uses), used)
    only, narrowed = part or (None, used)
    linked = linker.link(path, narrowed, lost_names)
    if part and (linked.broken or linked.is_cut_short):
        return link(db, linker, path, None, lost_names)
    consulted = linked.consulted | link_store.consulted_by(db, file_id) if part else linked.consulted
    link_store.store_consulted(db, file_id, consulted)
    link_store.store_unresolved(db, file_id, linked.unresolved, only, is_cut_short=linked.is_cut_short)
    return linked.broken, link_store.store_links(db, file_id, linked.links, only)
