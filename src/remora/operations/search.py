"""Find code by its name, and notes by their words."""

from typing import Any

from remora.memory import notes
from remora.memory import search as full_text
from remora.operations.access import caught_up
from remora.project import Project


def search(project: Project, query: str, limit: int = 20) -> list[dict[str, Any]]:
    """Each result has `kind`, `agent_id`, `fqn`, `file_path` and `line`. A note or a guard has all of its fields."""
    with caught_up(project) as db:
        notes.sync(project, db)
        return full_text.search(db, query, limit)
