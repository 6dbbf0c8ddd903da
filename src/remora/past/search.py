"""Finding code by the words of the commits that changed it."""

import sqlite3
from collections.abc import Container
from typing import NamedTuple

from remora.base import words
from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.links.tests import is_test_code
from remora.past import partners
from remora.past.history import History, NoHistory, consult
from remora.past.model import Message, Missing, OutOfTime
from remora.past.today import Today
from remora.project import Project
from remora.registry.tables.agents import Agent

_SECONDS = 1.0
_COMMITS = 20
_READ_ON = "Each search reads a little more of the history, and a running daemon reads all of it."


class Found(NamedTuple):
    hits: list[tuple[Agent, Message]]
    not_followed: list[str]
    idle: int = 0
    """How many matching commits were sweeping, or changed no code that lives on."""


def search(project: Project, db: sqlite3.Connection, query: str, limit: int, known: Container[str | None]) -> Found:
    """The agents, but for those `known`, that the best commits edited, each with the first such commit."""

    def question(history: History) -> Found:
        today = Today(history, db)
        hits: dict[str, tuple[Agent, Message]] = {}
        late = lacking = idle = 0
        unindexed = history.index_messages()
        # Listing what each commit changed takes far longer, and only a match needs it.
        if commits := history.cache.matching(query, 1):
            history.list_commits()
            commits = history.cache.matching(query, _COMMITS)
        unlisted = set(history.cache.unlisted()) if history.unlisted else ()
        for message in history.repository.messages(commits):
            if len(hits) >= limit:
                break
            try:
                if message.commit in unlisted:
                    raise Missing if history.lacks_trees else OutOfTime
                found = partners.touched(history, message.commit)
                places = (found.definitions or found.files) if found else []
                rank = history.of_commit(message.commit)[0].rank if places else 0
                reached = [agent for place in places if (agent := today.heir(place, rank))]
                idle += not reached
                for agent in sorted(reached, key=lambda each: is_test_code(each.fqn)):
                    if agent.agent_id not in known:
                        hits.setdefault(agent.agent_id, (agent, message))
            except OutOfTime:
                late += 1
            except Missing:
                lacking += 1
        gaps = []
        if unindexed:
            gaps.append(f"The messages of {counted(unindexed, 'older commit')} were not searched. {_READ_ON}")
        if lacking:
            gaps.append(f"This clone lacks the files of {counted(lacking, 'matching commit')}.")
        if late:
            gaps.append(f"The code of {counted(late, 'matching commit')} is not known yet. {_READ_ON}")
        if history.repository.shallow and not hits:
            gaps.append("This clone is shallow, so its older commits were not searched.")
        return Found(list(hits.values())[:limit], gaps, idle)

    try:
        return consult(project, question, seconds=_SECONDS, is_listed=False) if limit > 0 else Found([], [])
    except NoHistory:
        return Found([], [])
    except (RemoraError, OSError) as error:
        return Found([], [f"Commit messages were not searched. {error}"])


def excerpt(message: Message, query: str) -> str:
    # The start of a word stands for its other forms.
    subject = words.fold(message.subject)
    starts = [start for word in words.of_query(query) if (start := word.casefold()[:5]) not in subject]
    lines = message.body.split("\n")
    return next((line.strip() for line in lines if any(each in words.fold(line) for each in starts)), "")
