"""Why code is as it is: its notes, and the commits that made it so."""

import sqlite3
from contextlib import suppress
from functools import partial
from typing import TypedDict

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.memory import notes
from remora.memory.notes import NoteJson
from remora.operations.access import caught_up
from remora.past import partners, story
from remora.past.history import Draw, History, NoHistory, consult
from remora.past.model import Missing, OutOfTime
from remora.past.partners import Partner
from remora.past.story import Changed, Commit
from remora.past.today import Today
from remora.project import Project
from remora.registry import refs
from remora.registry.tables.agents import Agent


class Why(TypedDict):
    fqn: str
    notes: list[NoteJson]
    """Its own, and the guards on what it stands in."""
    uncommitted: Changed | None
    commits: list[Commit]
    """The newest first."""
    changes_with: list[str]
    partners: list[Partner]
    """The same, with their numbers."""
    complete: bool
    """Whether `commits` is all that the history holds."""
    not_followed: list[str]
    """A sentence for each thing that Remora could not see."""
    is_pending: bool
    """Whether the time that was given ran out. Asking again goes on from there."""


def why(
    project: Project,
    ref: str,
    *,
    with_diff: bool = False,
    only: str = "",
    seconds: float | None = None,
    draw: Draw | None = None,
) -> Why:
    """`only` keeps the commits to those whose hash starts so."""
    with caught_up(project) as db:
        code = _code(project, db, ref, seconds)
        notes.sync(project, db)
        own = [code.agent_id] if isinstance(code, Agent) else []
        pinned = notes.select(db, agent_ids=own) + [note for each in own for note in notes.guards_over(db, each)]
        answer: Why = {
            "fqn": code.fqn,
            "notes": [note.to_json() for note in {each.note_id: each for each in pinned}.values()],
            "uncommitted": None,
            "commits": [],
            "changes_with": [],
            "partners": [],
            "complete": False,
            "not_followed": [],
            "is_pending": False,
        }

        def question(history: History) -> None:
            today = Today(history, db)
            walk, uncommitted = today.start(code)
            answer["uncommitted"] = uncommitted and story.changed(today, uncommitted, with_diff=with_diff)
            entries = story.entries(history, walk)
            wanted = [each for each in entries if each.change.commit.startswith(only)]
            answer["commits"] = story.commits(today, wanted, with_diff=with_diff)
            answer["not_followed"], answer["complete"] = list(walk.gaps.values()), not walk.gaps
            answer["partners"] = partners.of(today, code.fqn, entries)
            answer["changes_with"] = [each["fqn"] for each in answer["partners"]]

        try:
            consult(project, question, of=code, seconds=seconds, draw=draw)
        except NoHistory as absent:
            answer["not_followed"] = [str(absent)]
        except OutOfTime:
            answer["is_pending"] = True
            unread = "What changes with it is" if answer["commits"] else "Its commits are"
            answer["not_followed"].append(f"{unread} still being read. Ask again to go on.")
        return answer


def _code(project: Project, db: sqlite3.Connection, ref: str, seconds: float | None) -> Agent | CSTNode:
    """A constant, a field or a text file needs no agent for this, and nor does a place that only the history has."""
    try:
        return refs.resolve(db, project, ref)
    except refs.NoMatch as error:
        from remora.memory.pinning import node_named

        if node := node_named(project, db, ref):
            return node
        for fqn in refs.typed_fqns(project, ref) if fqns.split_typed(ref)[1] or languages.is_source(ref) else ():
            with suppress(NoHistory, Missing, OutOfTime):
                if agent := consult(project, partial(_once_at, db, fqn), seconds=seconds):
                    return agent
        hint = (
            "" if fqns.split_typed(ref)[1] else "\nFor a name that only the history has, give its path too: PATH::NAME."
        )
        raise refs.NoMatch(f"{error}{hint}") from None


def _once_at(db: sqlite3.Connection, fqn: str, history: History) -> Agent | None:
    return Today(history, db).once_at(fqn)
