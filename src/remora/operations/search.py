"""Find code by its name or by the messages of its commits, and notes by their words."""

from typing import NotRequired, TypedDict

from remora.base.wording import shortened
from remora.memory import notes
from remora.memory import search as full_text
from remora.memory.notes import NoteJson
from remora.memory.search import CommitHit, Hit
from remora.operations.access import caught_up
from remora.past import search as past
from remora.project import Project

_SUBJECT_LENGTH = 200


class Results(TypedDict):
    items: list[Hit | NoteJson | CommitHit]
    not_followed: NotRequired[list[str]]
    """A sentence for each part of the history that was not searched."""


def search(project: Project, query: str, limit: int = 20) -> Results:
    """What has all the words comes first, in a name or a note and then in a message. Failing that, what has some."""
    limit = min(max(limit, 0), full_text.MAX_RESULTS)
    with caught_up(project) as db:
        notes.sync(project, db)
        items: list[Hit | NoteJson | CommitHit] = [*full_text.search(db, query, limit, is_strict=True)]
        named = {each["agent_id"] for each in items if "note_id" not in each}
        found = past.search(project, db, query, limit - len(items), named)
        items += [
            CommitHit(
                kind=agent.node_type,
                agent_id=agent.agent_id,
                fqn=agent.fqn,
                file_path=agent.file_path,
                line=agent.start_line,
                commit=message.commit,
                time=message.time,
                subject=shortened(message.subject, _SUBJECT_LENGTH),
            )
            for agent, message in found.hits
        ]
        if len(items) == len(found.hits):
            shown = {each["agent_id"] for each in items}
            loose = full_text.search(db, query, limit)
            items += [each for each in loose if "note_id" in each or each["agent_id"] not in shown]
    return (
        {"items": items[:limit], "not_followed": found.not_followed} if found.not_followed else {"items": items[:limit]}
    )
