"""What a language module hands to the rest of Remora."""

from dataclasses import dataclass
from typing import TypedDict

TOKEN_SEPARATOR = "\x1f"


@dataclass(slots=True)
class CSTNode:
    """A file, class, function, method or variable, as it stands in one version of one file."""

    node_type: str
    name: str
    fqn: str
    file_path: str
    start_line: int
    end_line: int
    parent_fqn: str | None = None
    hash: str = ""
    """SHA-256 of the node's own code, without its name, comments, layout or nested definitions."""
    signature: str = ""
    """How the node is called, in the language module's own JSON."""
    fingerprint: str = ""
    """The normalised tokens behind `hash`, joined by `TOKEN_SEPARATOR`. Similarity is computed from these."""
    source: str = ""
    """File nodes only: the decoded text, with every line end as a line feed."""
    references: str = ""
    """File nodes only: two lines of JSON, for what the file offers to others and for what it uses."""
    error: str | None = None
    """File nodes only: why the file cannot be used. Such a node comes alone, and its agents stay as they were."""
    language: str = "python"
    kind: str = ""
    """The language's own word for it, such as `interface`. Empty where that is `node_type`."""


class Skipped(TypedDict):
    """A file that cannot be used, and why."""

    path: str
    reason: str


class SourceError(Exception):
    """Why a language module cannot use a file. Its text becomes the file node's `error`."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")


def is_on_demand(node_type: str, language: str) -> bool:
    """Whether such code has an agent only while something is pinned to it."""
    return node_type == "variable" or language == "text"
