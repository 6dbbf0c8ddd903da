"""The strong partners that a branch left alone."""

import sqlite3
from collections.abc import Collection, Sequence

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.past import partners, story
from remora.past.history import History, NoHistory, consult
from remora.past.model import OutOfTime
from remora.past.partners import Partner
from remora.past.today import Today
from remora.project import Project
from remora.registry.tables.agents import Agent

_SECONDS = 5.0
_MOST_EDITED = 100
"""A branch that edits more is sweeping itself."""


class LeftAlone(Partner):
    changed: str
    """The edited definition whose partner it is."""


def since(
    project: Project, db: sqlite3.Connection, base: str, edited: Sequence[Agent], touched: Collection[str]
) -> tuple[list[LeftAlone], list[str]]:
    """The partners of the `edited` that are not among the `touched` fqns, and a sentence on what is not known."""

    def question(history: History) -> tuple[list[LeftAlone], list[str]]:
        found: dict[str, LeftAlone] = {}
        missed = list(edited)
        today, own = Today(history, db), history.repository.since(base)
        for agent in edited:
            try:
                walk = today.start(agent).walk
                earlier = [each for each in story.entries(history, walk) if each.change.commit not in own]
                for each in filter(partners.is_strong, partners.of(today, agent.fqn, earlier)):
                    if not any(each["fqn"] == fqn or fqns.contains(each["fqn"], fqn) for fqn in touched):
                        found.setdefault(each["fqn"], {**each, "changed": agent.fqn})
                if walk.gaps.keys().isdisjoint(("shallow", "partial")):
                    missed.remove(agent)
            except OutOfTime:
                continue
        is_cut = history.repository.shallow or history.repository.is_partial
        cause = (
            "this clone lacks part of the history"
            if is_cut
            else "there was no time to read the history, as a daemon does ahead"
        )
        unknown = f"What usually changes with {counted(len(missed), 'edited definition')} is not known: {cause}."
        return list(found.values()), [unknown] if missed else []

    if len(edited) > _MOST_EDITED:
        return [], [f"With over {_MOST_EDITED} edited definitions, what usually changes with them is not looked for."]
    try:
        return consult(project, question, seconds=_SECONDS) if edited else ([], [])
    except (NoHistory, RemoraError, OSError) as error:
        return [], [f"What usually changes with the edited code is not known. {error}"]
