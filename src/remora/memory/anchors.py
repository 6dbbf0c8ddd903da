"""What a note remembers of its code, and the exact ways to find that code again."""

import re
import sqlite3
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from remora import languages
from remora.base import fqns
from remora.registry.tables import agents, bindings, events
from remora.registry.tables.agents import Agent


class Anchor(NamedTuple):
    fqn: str
    node_type: str
    hash: str
    nested_hash: str
    source: str
    earlier: Sequence[Sequence[str]] = ()
    """The (hash, fqn) that the code had before each confirmation, which other branches may still have."""
    lookalikes: Sequence[Sequence[str]] = ()
    """The (start of the nested hash, fqn) of other code that resembled it, and so must not be taken for it."""
    rebound: Sequence[str] | None = None
    """For a guard, the digests of what else bound the code's name. None if its file does not say."""

    @property
    def is_on_demand(self) -> bool:
        """Whether it may be a variable's or a text file's, which have no agent until this note gives them one."""
        is_text = self.node_type == "file" and not languages.is_source(self.fqn)
        return is_text or self.node_type == "variable"

    @property
    def approved(self) -> tuple[str, str, set[str]]:
        """What confirming writes, and refreshing the code's place does not."""
        return self.hash, self.nested_hash, set(self.rebound or ())

    @property
    def file_path(self) -> str:
        return self.fqn if self.node_type == "file" else fqns.path_of(self.fqn)


def nested_hash(db: sqlite3.Connection, agent: Agent) -> str:
    """Covers the names and the code of all that is nested, in any order, but not the agent's own name or place."""
    prefix = fqns.prefix(agent.fqn, agent.node_type)
    rows = agents.hashes_below(db, agent.file_path, prefix)
    nested = [f"{fqn[len(prefix) :]} {code_hash}" for fqn, code_hash in rows]
    if agent.node_type == "class" and languages.named(agent.language).constructors_share_name:
        nested = sorted(re.sub(rf"^{re.escape(agent.name)}(?![\w$])", "", line) for line in nested)
    return sha256("\n".join([agent.hash, *nested]).encode()).hexdigest() if nested else agent.hash


def in_place(db: sqlite3.Connection, anchor: Anchor) -> str | None:
    """The agent of the very same code in the very same place. A hand-written note may name only the place."""
    agent = agents.active_at(db, anchor.fqn)
    return agent.agent_id if agent and (not anchor.hash or nested_hash(db, agent) == anchor.nested_hash) else None


def seen_before(db: sqlite3.Connection, anchor: Anchor) -> str | None:
    """The agent that this registry saw with the noted code, wherever it has gone since."""
    for code_hash, fqn in [(anchor.hash, anchor.fqn), *anchor.earlier]:
        agent = agents.active_at(db, fqn)
        if agent and agent.hash == code_hash:
            # Most classes, and many files, share their own hash. What they hold must tell them apart.
            return agent.agent_id if agent.node_type in ("function", "method") else None
        if agent_id := bindings.holder(db, fqn, code_hash):
            return agent_id
    return None


def revision(db: sqlite3.Connection) -> str:
    """A value that changes whenever agents do, and costs no scan."""
    return " ".join(map(str, (*agents.revision(db), events.last_seq(db) or None)))
