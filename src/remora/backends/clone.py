"""Reading this clone's agents from its registry, in a form that can be compared with a backend's entries."""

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
from remora.registry.tables import agents, aliases, bindings, history, sharing, sources

_SKETCH_SIZE = 16
_FEW_PAIRS = 12
_REFLOG = re.compile(rb"(?m)> (\d+) [-+]\d{4}\t(?!clone:)(commit(?: \((?:amend|initial)\))?:)?")


@dataclass(slots=True, eq=False)
class Local:
    """One agent of this clone, active or orphaned."""

    agent_id: str
    fqn: str
    hash: str
    is_active: bool
    parent_id: str | None
    is_founder: bool
    """It dates from the first scan, so this clone has not seen where its code came from."""
    created: str | None
    """Its entry's `created`, once a backend has confirmed its id."""
    error: str | None
    changed_at: float = 0.0
    is_by_hand: bool = False
    """Its last change was made here, and not by git."""
    past: tuple[Binding, ...] = ()
    kept_apart: tuple[str, ...] = ()
    """The fqns that a user has said are not this agent's."""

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
        self.agents = {row[0]: Local(*row) for row in sharing.named_agents(db)}
        self.active = [agent for agent in self.agents.values() if agent.is_active]
        self.aliases = aliases.targets(db)
        self.retired = agents.retired(db)
        for agent_id, fqn, code_hash in bindings.latest_first(db):
            if agent := self.agents.get(agent_id):
                agent.past += ((fqn, code_hash),)
        for agent_id, fqn in bindings.all_kept_apart(db):
            if agent := self.agents.get(agent_id):
                agent.kept_apart += (fqn,)
        committed = _committed_passes(db, root)
        for agent_id, when, cause, kinds in history.latest(db):
            # An agent that lost its code to an adopted id was not removed by anyone.
            if (agent := self.agents.get(agent_id)) and (kinds == "removed") != bool(agent.is_active):
                agent.changed_at, agent.is_by_hand = when, cause != "git" or when in committed

    def sketch(self, agent: Local) -> str:
        """The lowest checksums of the agent's pairs of neighbouring tokens, which are a fair sample of them all."""
        fingerprint = sources.fingerprint_of(self._db, agent.agent_id)
        tokens = fingerprint.encode(errors="replace").split(TOKEN_SEPARATOR.encode())
        sums = {crc32(first + second) & 0xFFFF for first, second in pairwise(tokens)}
        return "".join(f"{each:04x}" for each in sorted(sums)[:_SKETCH_SIZE])


def _committed_passes(db: sqlite3.Connection, root: Path) -> set[float]:
    """The times of the passes before which git had done nothing but commit.

    An edit that is committed at once is recorded as caused by git, though it was made by hand.
    """
    try:
        log = (folder / "logs" / "HEAD").read_bytes() if (folder := git.git_dir(root)) else b""
    except OSError:
        return set()
    steps = sorted((int(second), bool(is_commit)) for second, is_commit in _REFLOG.findall(log))
    passes = set()
    for before, when in pairwise(history.pass_times(db)):
        between = steps[bisect_left(steps, (int(before),)) : bisect_left(steps, (when,))]
        if between and all(is_commit for _, is_commit in between):
            passes.add(when)
    return passes


def is_slight(sketch: str) -> bool:
    """Whether there is so little code that unrelated code may well be the same."""
    return len(sketch) < 4 * _FEW_PAIRS


def likeness(one: str, other: str) -> float:
    """From two sketches, roughly the share of token pairs that their code has in common."""
    first, second = ({sketch[at : at + 4] for at in range(0, len(sketch), 4)} for sketch in (one, other))
    sample = sorted(first | second)[:_SKETCH_SIZE]
    return sum(each in first and each in second for each in sample) / max(1, len(sample))
