"""Full-text search over names and notes."""

import sqlite3
from typing import TypedDict, final

from remora.base.errors import RemoraError
from remora.memory import notes
from remora.memory.notes import NoteJson
from remora.registry.tables import agents, search_index

MAX_QUERY = 1000
MAX_RESULTS = 1000


@final
class Hit(TypedDict):
    """Code that was found by its name. A note that was found has these fields among its own."""

    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int


@final
class CommitHit(TypedDict):
    """Code that was found by the message of a commit that changed it."""

    kind: str
    agent_id: str | None
    fqn: str
    file_path: str
    line: int
    commit: str
    time: str
    subject: str
    excerpt: str
    """The line of the body that has a word which the subject lacks, if any."""


def search(db: sqlite3.Connection, query: str, limit: int, *, is_strict: bool = False) -> list[Hit | NoteJson]:
    """What has all of the query's words, the best first. If nothing has, what has some, unless `is_strict`."""
    if len(query) > MAX_QUERY:
        raise RemoraError(f"The query is longer than the limit of {MAX_QUERY:,} characters. Give a few words.")
    matches = search_index.matches(db, query, min(max(limit, 0), MAX_RESULTS), is_strict)
    found: dict[tuple[bool, str], Hit | NoteJson] = {
        (True, note.note_id): note.to_json()
        for note in notes.select(db, note_ids=[key for is_note, key in matches if is_note])
    }
    for agent in agents.with_ids(db, [key for is_note, key in matches if not is_note]):
        found[False, agent.agent_id] = Hit(
            kind=agent.node_type,
            agent_id=agent.agent_id,
            fqn=agent.fqn,
            file_path=agent.file_path,
            line=agent.start_line,
        )
    return [found[match] for match in matches if match in found]
