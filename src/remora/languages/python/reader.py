"""Python's `Reader`: from a file's bytes to its nodes."""

from remora.base.nodes import CSTNode
from remora.languages.python import source as python_source
from remora.languages.python.definitions import read
from remora.languages.python.source import encoding_of

__all__ = ["as_file", "decode", "encoding_of", "read", "variables"]


def decode(path: str, data: bytes) -> str:
    return python_source.decode(data)


def variables(file: CSTNode) -> list[CSTNode]:
    return []


def as_file(path: str, source: str, owner: str | None) -> tuple[str, int]:
    """Make one definition parse as a file. Indented code gets a header: dedenting would change multi-line strings."""
    if not source[:1].isspace():
        return source, 1
    return (f"class {owner}:\n{source}", 2) if owner else (f"if 1:\n{source}", 1)
