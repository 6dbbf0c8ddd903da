"""The languages that Remora reads, and parsing a file in its language. `seam` says what a language must offer."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from remora.base.nodes import CSTNode, SourceError
from remora.languages.seam import Language

DEFAULT = Language("python", (".py",), version=2)
"""The language of nodes that a caller supplies under any other path, and of the project's test command."""
LANGUAGES = (DEFAULT,)
SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)

MAX_BYTES = 5 * 1024 * 1024

_TOO_LARGE = f"line 1: the file is larger than the limit of {MAX_BYTES >> 20} MiB"


def is_source(path: str) -> bool:
    return path.endswith(SUFFIXES)


def of(path: str) -> Language:
    for language in LANGUAGES:
        if path.endswith(language.suffixes):
            return language
    return DEFAULT


def without_suffix(name: str) -> str:
    """A source file's name without its suffix. Any other name stays as it is."""
    return name.rpartition(".")[0] if is_source(name) else name


def parse(path: str, data: bytes) -> list[CSTNode]:
    """Return the file's node and then its definitions in source order, or one node with an `error`."""
    if len(data) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    try:
        return parse_text(path, of(path).reader.decode(data))
    except SourceError as error:
        return broken_file(path, str(error))


def parse_text(path: str, text: str) -> list[CSTNode]:
    """As `parse`, for text that is already decoded."""
    if len(text) > MAX_BYTES:
        return broken_file(path, _TOO_LARGE)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    file = _file_node(path)
    file.source = text
    file.end_line = text.count("\n") + (not text.endswith("\n"))
    try:
        with uncollected():
            return of(path).reader.read(file)
    except SourceError as error:
        return broken_file(path, str(error))


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector. Trees and nodes are many small objects that all live to the end of the work."""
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
