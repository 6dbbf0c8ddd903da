"""What to say of a definition: its notes and guards, and the latest commits that changed it."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress

from lsprotocol.types import Hover, MarkupContent, MarkupKind, Position

from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.wording import printable, shortened
from remora.daemon import threads
from remora.editor import markup, subjects
from remora.editor.buffers import Overlay
from remora.memory import notes
from remora.memory.notes import Note
from remora.operations.access import stored
from remora.past import story
from remora.project import Project, git
from remora.registry.tables.agents import Agent

_NOTE_LENGTH = 2000
_REMEMBERED = 1000
_SHORT_HISTORY = 500
"""Commits. One that is no longer is read while the hover waits."""
_PATIENCE, _PATIENCE_IF_SHORT, _SECONDS_TO_READ = 0.025, 2.0, 300.0


class Reasons:
    """Reads a definition's commits in the background, so that a hover need not wait for a long history."""

    def __init__(self) -> None:
        self._asked: OrderedDict[tuple[object, ...], Future[list[str]]] = OrderedDict()
        self._patience: dict[object, float] = {}

    def of(self, project: Project, agent: Agent) -> list[str] | None:
        """None while they are being read."""
        key = (project.root, git.head(project.root), agent.agent_id, agent.fqn, agent.hash)
        if (future := self._asked.get(key)) is None:
            if sum(not each.done() for each in list(self._asked.values())) > 1:
                return None
            future = self._asked[key] = threads.start(lambda: self._read(project, agent))[1]
            if len(self._asked) > _REMEMBERED:
                self._asked.popitem(last=False)
        if project.root not in self._patience:
            self._patience[project.root] = _PATIENCE_IF_SHORT if _is_short(project) else _PATIENCE
        return future.result() if wait([future], self._patience[project.root]).done else None

    def _read(self, project: Project, agent: Agent) -> list[str]:
        try:
            with stored(project) as db:
                return story.reasons(project, db, agent, is_brief=True, seconds=_SECONDS_TO_READ)
        except RemoraError as error:
            return [str(error)]


def _is_short(project: Project) -> bool:
    with suppress(git.Failed):
        return len(git.run(project.root, "rev-list", f"--max-count={_SHORT_HISTORY}", "HEAD").split()) < _SHORT_HISTORY
    return True


def at(project: Project, overlay: Overlay, position: Position, reasons: Reasons, kind: MarkupKind) -> Hover | None:
    if (named := subjects.named_at(overlay, position)) is None:
        return None
    is_markdown, is_sure = kind == MarkupKind.Markdown, not named.is_guess
    blocks: list[str] = []
    for agent in named.agents:
        past = reasons.of(project, agent) if is_sure else []
        if parts := list(_parts(overlay.db, agent, past)):
            title = "Remora" if is_sure else "Remora, going by the name"
            blocks.append(
                f"**{title}** {markup.code(agent.fqn)}" if is_markdown else f"{title}: {printable(agent.fqn)}"
            )
        for label, text in parts:
            blocks.append(f"*{label}*\n\n{markup.quoted(text)}" if is_markdown else f"{label}:\n{text}")
    return Hover(MarkupContent(kind, "\n\n".join(blocks)), named.span) if blocks else None


def _parts(db: sqlite3.Connection, agent: Agent, past: list[str] | None) -> Iterator[tuple[str, str]]:
    """Remora's own words, and the repository's."""
    pinned = notes.guards_over(db, agent.agent_id) + notes.select(db, agent_ids=[agent.agent_id], kind="note")
    for note in pinned:
        text = shortened(note.text, _NOTE_LENGTH)
        yield label(note), text if note.agent_id == agent.agent_id else f"On {fqns.label(note.fqn)}: {text}"
    if past is None:
        yield "Latest commits", "They are being read. Hover again in a moment."
    elif past:
        yield "Latest commits", "\n".join(past)


def label(note: Note) -> str:
    if note.kind == "guard":
        return "Guard, and the code has changed" if note.stale else "Guard"
    return "Stale note" if note.stale else "Note"
