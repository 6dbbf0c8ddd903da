"""Every table of the registry, as its owner declares it."""

import sqlite3

from remora.registry.tables import (
    Table,
    agents,
    aliases,
    bindings,
    broken_call_store,
    dismissals,
    events,
    files,
    history,
    inbox,
    link_store,
    lookup,
    memories,
    meta,
    note_store,
    noticed,
    proposal_store,
    recorded,
    search_index,
    sharing,
    sources,
    subscriptions,
    turn_queue,
    verdicts,
)

# The first five have `holdings`. A warning of what would be lost lists those in this order.
OWNERS = (
    note_store,
    memories,
    subscriptions,
    proposal_store,
    inbox,
    agents,
    aliases,
    bindings,
    dismissals,
    events,
    files,
    history,
    link_store,
    lookup,
    meta,
    noticed,
    recorded,
    broken_call_store,
    search_index,
    sharing,
    sources,
    turn_queue,
    verdicts,
)
TABLES: tuple[Table, ...] = tuple(table for owner in OWNERS for table in owner.TABLES)


def present(db: sqlite3.Connection) -> list[Table]:
    """The tables that this registry has. Those of the search index exist only after a first search."""
    names = {name for (name,) in db.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'")}
    return [table for table in TABLES if table.name in names]
