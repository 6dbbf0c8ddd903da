"""What this clone keeps for a shared backend: confirmed ids, folders that must follow new ids, and saved entries."""

import sqlite3
from collections.abc import Iterable, Mapping

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table, agents

TABLES = (
    Table("shared_ids", Merge.DROPPED, Rekey.DROPPED, Forget.DELETED, Backup.REPLACED),
    Table("folder_moves", backup=Backup.REPLACED),
    Table("saved_entries", backup=Backup.REPLACED),
)


def named_agents(db: sqlite3.Connection) -> list[tuple[str, str, str, bool, str | None, bool, str | None, str | None]]:
    """The agents that a pass has seen, by fqn. Those that exist only for a note are each clone's own.

    Each has its id, fqn and hash, whether it is active, its parent's id, whether it dates from the first scan, its
    confirmed entry's `created`, and its folder's error.
    """
    rows = db.execute(
        "SELECT agent_id, fqn, hash, status = 'active', parent_id, "
        "created_at = (SELECT min(created_at) FROM agents), created, error FROM agents "
        "LEFT JOIN shared_ids USING (agent_id) LEFT JOIN unfinished USING (agent_id) "
        f"WHERE name != '' AND NOT {agents.ON_DEMAND} ORDER BY fqn"
    )
    return [tuple(row) for row in rows]


def confirm(db: sqlite3.Connection, entries: Iterable[tuple[str, str]]) -> None:
    """Record that a backend has these, each as an entry's `created` and its id."""
    db.executemany("INSERT OR REPLACE INTO shared_ids SELECT agent_id, ? FROM agents WHERE agent_id = ?", entries)


def plan_folder_moves(db: sqlite3.Connection, ids: Mapping[str, str]) -> None:
    db.executemany("INSERT INTO folder_moves (old_id, new_id) VALUES (?, ?)", ids.items())


def folder_moves(db: sqlite3.Connection) -> list[tuple[str, str, bool]]:
    """Each as the old id, the new id, and whether the folder has been set aside."""
    return [tuple(row) for row in db.execute("SELECT old_id, new_id, is_aside FROM folder_moves")]


def mark_folders_aside(db: sqlite3.Connection) -> None:
    db.execute("UPDATE folder_moves SET is_aside = 1")


def finish_folder_moves(db: sqlite3.Connection) -> None:
    moved = "SELECT agent_id FROM folder_moves JOIN agents ON agent_id IN (old_id, new_id)"
    agents.mark_unfinished(db, [agent_id for (agent_id,) in db.execute(moved)])
    db.execute("DELETE FROM folder_moves")


def saved_entries(db: sqlite3.Connection) -> list[str]:
    return [text for (text,) in db.execute("SELECT entry FROM saved_entries")]


def save_entries(db: sqlite3.Connection, texts: Iterable[str]) -> None:
    db.execute("DELETE FROM saved_entries")
    db.executemany("INSERT INTO saved_entries VALUES (?)", zip(texts))
