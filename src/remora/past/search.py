"""Finding code by the words of the commits that changed it."""

import sqlite3
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.past import partners
from remora.past.history import History, NoHistory, consult
from remora.past.model import Message, Missing, OutOfTime
from remora.past.today import Today
from remora.past.walk import Forward
from remora.project import Project
from remora.registry.tables.agents import Agent

_SECONDS = 1.0
_COMMITS = 20
_READ_ON = "`remora serve` reads the history in the background, and each search reads a little more."


class Found(NamedTuple):
    hits: list[tuple[Agent, Message]]
    not_followed: list[str]


def search(project: Project, db: sqlite3.Connection, query: str, limit: int, known: Container[str | None]) -> Found:
    """The agents, but for those `known`, that the best commits edited, each with the first such commit."""

    def question(history: History) -> Found:
        today, forward = Today(history, db), Forward(history)
        hits: dict[str, tuple[Agent, Message]] = {}
        late: set[str] = set()
        for message in history.repository.messages(history.cache.matching(query, _COMMITS)):
            if len(hits) >= limit:
                break
            try:
                found = partners.touched(history, message.commit)
                rank = history.of_commit(message.commit)[0].rank
                for place in (found.definitions or found.files) if found else ():
                    with suppress(Missing):
                        if (
                            (end := forward.at_head(place, rank))
                            and (agent := today.agent(end))
                            and agent.agent_id not in known
                        ):
                            hits.setdefault(agent.agent_id, (agent, message))
            except OutOfTime:
                late.add(message.commit)
        gaps = []
        if history.unlisted:
            gaps.append(f"The messages of {counted(history.unlisted, 'older commit')} were not searched. {_READ_ON}")
        if late:
            gaps.append(f"The code of {counted(len(late), 'matching commit')} is not known yet. {_READ_ON}")
        if history.repository.shallow and not hits:
            gaps.append("This clone is shallow, so its older commits were not searched.")
        return Found(list(hits.values())[:limit], gaps)

    try:
        return consult(project, question, seconds=_SECONDS) if limit > 0 else Found([], [])
    except NoHistory:
        return Found([], [])
    except (RemoraError, OSError) as error:
        return Found([], [f"Commit messages were not searched. {error}"])
