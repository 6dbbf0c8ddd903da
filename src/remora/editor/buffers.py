"""An open file, and how its text lies over the version that the registry has."""

import sqlite3
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from remora import languages
from remora.base.nodes import CSTNode
from remora.base.regular_files import Unreadable, read_regular
from remora.editor.text import Text, line_map, near
from remora.editor.tracker import Tracker
from remora.registry.tables import agents, sources
from remora.registry.tables.agents import Agent


@dataclass(eq=False)
class Buffer:
    """One version of it. An edit makes a new one, so that any thread may work on this."""

    uri: str
    version: int
    tracker: Tracker
    path: str
    text: Text
    _laid: tuple[str, dict[int, int]] | None = None

    @cached_property
    def nodes(self) -> list[CSTNode]:
        """None if it does not parse. A notebook is edited by its cells, which are no files."""
        nodes = [] if self.path.endswith(languages.CONTAINERS) else languages.parse_text(self.path, self.text.source)
        return [] if nodes and nodes[0].error else nodes

    @cached_property
    def variables(self) -> list[CSTNode]:
        return languages.named(self.nodes[0].language).reader.variables(self.nodes[0]) if self.nodes else []

    def lines_of(self, stored: str) -> dict[int, int]:
        """Where each line of the stored text is now."""
        if (laid := self._laid) is None or laid[0] != stored:
            laid = self._laid = stored, line_map(stored.split("\n"), self.text.source.split("\n"))
        return laid[1]


class Overlay:
    """A buffer, with the agents of its file."""

    def __init__(self, db: sqlite3.Connection, buffer: Buffer) -> None:
        self.db, self.buffer = db, buffer
        self.stored = stored_text(db, buffer.tracker.root, buffer.path)
        self.lines = buffer.lines_of(self.stored)

    @cached_property
    def agents(self) -> list[Agent]:
        return agents.active_in(self.db, self.buffer.path)

    def span(self, agent: Agent) -> tuple[int, int] | None:
        """Its first and last line now. None if they have all been deleted."""
        if agent.node_type == "file":
            return 1, len(self.buffer.text.lines)
        kept = [self.lines[at] for at in range(agent.start_line, agent.end_line + 1) if at in self.lines]
        # A closing brace or a blank line may be taken for another's.
        return (kept[0], max(kept)) if any(any(map(str.isalnum, self.buffer.text.line(at))) for at in kept) else None

    def around(self, line: int) -> list[Agent]:
        """The agents that hold this line of the buffer, the innermost first."""
        # A new line belongs with the known one above it.
        at = near({now: at for at, now in self.lines.items()}, line)
        holding = [each for each in self.agents if each.start_line <= at <= each.end_line or each.node_type == "file"]
        return sorted(holding, key=lambda each: (-each.start_line, -len(each.fqn)))


def stored_text(db: sqlite3.Connection, root: Path, path: str) -> str:
    """The text that a finding's line counts in: the last version that parsed, or for other files the disk's."""
    if not path.endswith(languages.CONTAINERS) and (source := sources.of_file(db, path)):
        return source
    return on_disk(root, path)


def on_disk(root: Path, path: str) -> str:
    try:
        data = read_regular(root / path, languages.MAX_BYTES)[0]
    except (OSError, Unreadable):
        return ""
    return Text(data.decode(errors="replace"), "utf-8").source
