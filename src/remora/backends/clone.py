"""What this clone knows of its agents, in the terms of entries."""

import re
import sqlite3
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from zlib import crc32

from remora.backends.entries import Binding
from remora.base.nodes import TOKEN_SEPARATOR
from remora.project import git

_SKETCH_SIZE = 16
_FEW_PAIRS = 12
_REFLOG = re.compile(rb"(?m)> (\d+) [-+]\d{4}\t(?!clone:)(commit(?: \((?:amend|initial)\))?:)?")


@dataclass(slots=True, eq=False)
class Local:
    agent_id: str
    fqn: str
    hash: str
    is_active: bool
    parent_id: str | None
    is_founder: bool
    """It dates from the first scan, so this clone has not seen where its code came from."""
    created: str | None
    """That of its entry, once a backend has confirmed its id."""
    error: str | None
    changed_at: float = 0.0
    is_by_hand: bool = False
    """Its last change was made here, and not by git."""
    past: tuple[Binding, ...] = ()
    kept_apart: tuple[str, ...] = ()

    @property
    def binding(self) -> Binding:
        return self.fqn, self.hash

    @property
    def bindings(self) -> tuple[Binding, ...]:
        return self.binding, *self.past

    def was_at(self, fqn: str) -> bool:
        return any(fqn == name for name, _ in self.bindings)


class Clone:
    """The registry's agents. The caller holds a transaction for as long as it asks for sketches."""

    def __init__(self, db: sqlite3.Connection, root: Path) -> None:
        self._db = db
        rows = db.execute(
            "SELECT agent_id, fqn, hash, status = 'active', parent_id, "
            "created_at = (SELECT min(created_at) FROM agents), created, error FROM agents "
            "LEFT JOIN shared_ids USING (agent_id) LEFT JOIN unfinished USING (agent_id) WHERE name != '' ORDER BY fqn"
        )
        self.agents = {row[0]: Local(*row) for row in rows}
        self.active = [agent for agent in self.agents.values() if agent.is_active]
        self.aliases: dict[str, str] = dict(db.execute("SELECT alias_id, agent_id FROM aliases").fetchall())
        self.retired = {agent_id for (agent_id,) in db.execute("SELECT agent_id FROM retired_ids")}
        for agent_id, fqn, code_hash in db.execute("SELECT agent_id, fqn, hash FROM bindings ORDER BY left_at DESC"):
            if agent := self.agents.get(agent_id):
                agent.past += ((fqn, code_hash),)
        for agent_id, fqn in db.execute("SELECT agent_id, fqn FROM kept_apart"):
            if agent := self.agents.get(agent_id):
                agent.kept_apart += (fqn,)
        committed = _committed_passes(db, root)
        latest = "SELECT agent_id, time, cause, kinds, max(entry_id) FROM history GROUP BY agent_id"
        for agent_id, when, cause, kinds, _ in db.execute(latest):
            # An agent that lost its code to an adopted id was not removed by anyone.
            if (agent := self.agents.get(agent_id)) and (kinds == "removed") != bool(agent.is_active):
                agent.changed_at, agent.is_by_hand = when, cause != "git" or when in committed

    def sketch(self, agent: Local) -> str:
        """The lowest checksums of its pairs of neighbouring tokens, which are a fair sample of them all."""
        row = self._db.execute("SELECT fingerprint FROM agent_code WHERE agent_id = ?", (agent.agent_id,)).fetchone()
        tokens = (row[0] if row else "").encode(errors="replace").split(TOKEN_SEPARATOR.encode())
        sums = {crc32(first + second) & 0xFFFF for first, second in pairwise(tokens)}
        return "".join(f"{each:04x}" for each in sorted(sums)[:_SKETCH_SIZE])


def _committed_passes(db: sqlite3.Connection, root: Path) -> set[float]:
    """The times of passes before which git had only committed. An edit committed at once looks like git's own work."""
    try:
        log = (folder / "logs" / "HEAD").read_bytes() if (folder := git.git_dir(root)) else b""
    except OSError:
        return set()
    steps = sorted((int(second), bool(is_commit)) for second, is_commit in _REFLOG.findall(log))
    query = "SELECT time FROM history UNION SELECT min(created_at) FROM agents HAVING count(*) ORDER BY 1"
    passes = set()
    for before, when in pairwise(time for (time,) in db.execute(query)):
        between = steps[bisect_left(steps, (int(before),)) : bisect_left(steps, (when,))]
        if between and all(is_commit for _, is_commit in between):
            passes.add(when)
    return passes


def is_slight(sketch: str) -> bool:
    """Whether there is so little code that unrelated code may well be the same."""
    return len(sketch) < 4 * _FEW_PAIRS


def likeness(one: str, other: str) -> float:
    """About the share of their pairs that two pieces of code have in common."""
    first, second = ({sketch[at : at + 4] for at in range(0, len(sketch), 4)} for sketch in (one, other))
    sample = sorted(first | second)[:_SKETCH_SIZE]
    return sum(each in first and each in second for each in sample) / max(1, len(sample))
