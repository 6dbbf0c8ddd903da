"""Find code by its name or by the messages of its commits, and notes by their words."""

import os
from typing import NotRequired, TypedDict

from remora.base.wording import counted, shortened
from remora.memory import notes
from remora.memory import search as by_name
from remora.memory.search import CommitHit, Hit, NoteHit
from remora.operations.access import caught_up
from remora.past import search as past
from remora.past.model import Message
from remora.project import Project
from remora.registry.tables.agents import Agent

_SUBJECT_LENGTH = 200


class Results(TypedDict):
    items: list[Hit | NoteHit | CommitHit]
    not_followed: NotRequired[list[str]]
    """A sentence for each part of the history that was not searched, and for why there may be no full match."""


def search(project: Project, query: str, limit: int = 20) -> Results:
    """What has all the words comes first, in a name or a note and then in a message. Loose matches follow."""
    limit = min(max(limit, 0), by_name.MAX_RESULTS)
    with caught_up(project) as db:
        notes.sync(project, db)
        named, loose, is_too_common = by_name.search(db, query.strip().removeprefix(f"{project.root}{os.sep}"), limit)
        known = {each["agent_id"] for each in named if "note_id" not in each}
        found = past.search(project, db, query, limit - len(named) - min(len(loose), limit // 2), known)
    shown = {agent.agent_id for agent, _ in found.hits}
    loose = [each for each in loose if "note_id" in each or each["agent_id"] not in shown]
    items: list[Hit | NoteHit | CommitHit] = [*named, *(_hit(*each, query) for each in found.hits), *loose]
    gaps = found.not_followed
    if found.idle and not items:
        gaps.append(f"The words are in {counted(found.idle, 'commit')} of no present code, or of too much to tell.")
    if is_too_common and not items:
        gaps.append("Most paths have these words, so they find nothing by themselves. Add another.")
    elif not named and not found.hits:
        gaps.append("Constants, fields and text files are searched only once something is pinned to them.")
    return {"items": items[:limit], "not_followed": gaps} if gaps else {"items": items[:limit]}


def _hit(agent: Agent, message: Message, query: str) -> CommitHit:
    return {
        "kind": agent.node_type,
        "agent_id": agent.agent_id,
        "fqn": agent.fqn,
        "file_path": agent.file_path,
        "line": agent.start_line,
        "match": "words",
        "commit": message.commit,
        "time": message.time,
        "subject": shortened(message.subject, _SUBJECT_LENGTH),
        "excerpt": shortened(past.excerpt(message, query), _SUBJECT_LENGTH),
    }
