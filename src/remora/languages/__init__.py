"""Bytes to `CSTNode`s, with no I/O.

This module is the seam between Remora and a language. A language offers `decode(data)` and `read(file)`, raises
`SourceError` for a file that it cannot use, and is imported when the first of its files is parsed.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from remora.base.nodes import TOKEN_SEPARATOR, CSTNode, SourceError

__all__ = [
    "MAX_BYTES",
    "SUFFIXES",
    "TOKEN_SEPARATOR",
    "VERSION",
    "CSTNode",
    "broken_file",
    "parse",
    "parse_text",
    "uncollected",
]

SUFFIXES = (".py",)
VERSION = 2
"""Raise this when the same bytes would give other nodes, so that every file is parsed again."""
MAX_BYTES = 5 * 1024 * 1024

_TOO_LARGE = f"line 1: the file is larger than the limit of {MAX_BYTES >> 20} MiB"


def parse(path: str, data: bytes) -> list[CSTNode]:
    """Return the file's node and then its definitions in source order, or one node with an `error`."""
    from remora.languages import python

    if len(data) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    try:
        return parse_text(path, python.decode(data))
    except SourceError as error:
        return broken_file(path, str(error))


def parse_text(path: str, text: str) -> list[CSTNode]:
    """As `parse`, for text that is already decoded."""
    from remora.languages import python

    if len(text) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    file = _file_node(path)
    file.source = text
    file.end_line = text.count("\n") + (not text.endswith("\n"))
    try:
        with uncollected():
            return python.read(file)
    except SourceError as error:
        return broken_file(path, str(error))


@contextmanager
def uncollected() -> Iterator[None]:
    """Trees and nodes are many small objects that live to the end of the work, so collecting meanwhile wastes time."""
    if collecting := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def broken_file(path: str, error: str) -> list[CSTNode]:
    """Return what stands for a file that cannot be used."""
    file = _file_node(path)
    file.error = error
    return [file]


def _file_node(path: str) -> CSTNode:
    return CSTNode("file", path.rpartition("/")[2], path, path, 1, 1)
