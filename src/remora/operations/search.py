"""Find code by its name, and notes by their words."""

from remora.memory import notes
from remora.memory import search as full_text
from remora.memory.notes import NoteJson
from remora.memory.search import Hit
from remora.operations.access import caught_up
from remora.project import Project


def search(project: Project, query: str, limit: int = 20) -> list[Hit | NoteJson]:
    with caught_up(project) as db:
        notes.sync(project, db)
        return full_text.search(db, query, limit)
