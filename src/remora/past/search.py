"""Finding code by the words of the commits that changed it."""

import re
import sqlite3
from collections.abc import Container
from typing import NamedTuple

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
        for message in history.repository.messages(history.cache.matching(query, _COMMITS)):
            if len(hits) >= limit:
                break
            try:
                found = partners.touched(history, message.commit)
                rank = history.of_commit(message.commit)[0].rank
                places = (found.definitions or found.files) if found else []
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
        if history.unlisted:
            cause = "This clone lacks their files." if history.lacks_trees else _READ_ON
            gaps.append(f"The messages of {counted(history.unlisted, 'older commit')} were not searched. {cause}")
        if lacking:
            gaps.append(f"This clone lacks the files of {counted(lacking, 'matching commit')}.")
        if late:
            gaps.append(f"The code of {counted(late, 'matching commit')} is not known yet. {_READ_ON}")
        if history.repository.shallow and not hits:
            gaps.append("This clone is shallow, so its older commits were not searched.")
        return Found(list(hits.values())[:limit], gaps, idle)

    try:
        return consult(project, question, seconds=_SECONDS) if limit > 0 else Found([], [])
    except NoHistory:
        return Found([], [])
    except (RemoraError, OSError) as error:
        return Found([], [f"Commit messages were not searched. {error}"])


def excerpt(message: Message, query: str) -> str:
    # The start of a word stands for its other forms.
    starts = [word[:5] for word in re.findall(r"[^\W_]+", query.lower()) if word[:5] not in message.subject.lower()]
    return next((line.strip() for line in message.body.split("\n") if any(each in line.lower() for each in starts)), "")
