"""What the matcher is given, and what it answers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from remora.base.nodes import CSTNode


@dataclass(slots=True)
class Known:
    """An agent as the registry last saw it. One with no name is known only by its path, type and lines."""

    agent_id: str
    node_type: str
    name: str
    fqn: str
    file_path: str
    parent_id: str | None
    start_line: int
    end_line: int
    status: str
    hash: str
    signature: str
    fingerprint: str
    created_at: float = 0.0
    updated_at: float = 0.0
    language: str = "python"
    kind: str = ""

    @classmethod
    def from_node(cls, node: CSTNode) -> "Known":
        """A node of an older tree as an agent whose id is its fqn."""
        place = (node.file_path, node.parent_fqn, node.start_line, node.end_line)
        code = (node.hash, node.signature, node.fingerprint)
        return cls(
            node.fqn,
            node.node_type,
            node.name,
            node.fqn,
            *place,
            "active",
            *code,
            language=node.language,
            kind=node.kind,
        )

    def as_node(self) -> CSTNode:
        place = (self.file_path, self.start_line, self.end_line, None)
        code = (self.hash, self.signature, self.fingerprint)
        return CSTNode(self.node_type, self.name, self.fqn, *place, *code, language=self.language, kind=self.kind)


class Match(NamedTuple):
    agent: Known
    confidence: float
    twin: Known | None = None
    """The younger agent that holds the place, and gives it up."""


class Binding(NamedTuple):
    """The agent that last left some (fqn, hash)."""

    agent: Known
    left_at: float
    is_firm: bool
    """Whether git took the code away, or a user bound the agent to it. An ordinary save leaves a weaker binding."""


class Lookup:
    """Bounded look-ups among the agents that are not part of the change. This base class finds nothing."""

    def binding(self, fqn: str, code_hash: str) -> Binding | None:
        return None

    def has_orphans(self) -> bool:
        return False

    def orphans_at(self, fqn: str) -> list[Known]:
        """The latest orphans that were last at `fqn`."""
        return []

    def orphans_like(self, keys: Sequence[int]) -> list[Known]:
        """The few orphans that share most of these `index_keys`, the best first."""
        return []

    def orphaned_with(self, orphan: Known) -> list[Known]:
        """The orphans that left the same file in the same change, this one among them."""
        return []

    def newborn(self, removed: Iterable[Known]) -> list[tuple[Known, str]]:
        """Agents young enough to be twins of those removed, each with the hash that it was born with."""
        return []

    def is_fresh(self, orphan: Known) -> bool:
        """Whether the orphan lost its code in the last few minutes."""
        return False

    def is_alive(self, code_hash: str, twin: Known | None) -> bool:
        """Whether an active agent has this hash, and is older than `twin` if one is given."""
        return False

    def kept_apart(self, agent_id: str) -> Collection[str]:
        """The fqns that a user has said are not this agent's."""
        return ()
