"""Python's `Reader`: from a file's bytes to its nodes."""

import re

from remora.base.caches import Memo
from remora.base.nodes import CSTNode
from remora.languages.python import reading
from remora.languages.python import source as python_source
from remora.languages.python.source import encoding_of, is_notebook

__all__ = ["as_file", "decode", "encoding_of", "read", "skim", "variables"]

_OF_INIT = re.compile(r"\s{2,}(?!\s|@|(?:async|def|class)\b)(?:(?!\bdef\b).)*?\bself\.\w", re.DOTALL)
"""The source of a field that `__init__` sets: it is no definition, and names `self` before any."""


def decode(path: str, data: bytes) -> str:
    if is_notebook(path):
        from remora.languages.python import notebooks

        return notebooks.decode(data)
    return python_source.decode(data)


def read(file: CSTNode) -> list[CSTNode]:
    if is_notebook(file.file_path):
        file.kind = "notebook"
    return reading.read(file)


def skim(file: CSTNode, memo: Memo, with_variables: bool) -> list[CSTNode]:
    from remora.languages.python import skimming

    return skimming.skim(file, memo, with_variables)


def variables(file: CSTNode) -> list[CSTNode]:
    from remora.languages.python.variables import find

    return find(file)


def as_file(path: str, source: str, owner: str | None) -> tuple[str, int]:
    """Make one definition or variable parse as a file. A variable's node follows those that `read` gives.

    Indented code gets a header, since dedenting would change multi-line strings.
    """
    if not source[:1].isspace():
        return source, 1
    if owner and _OF_INIT.match(source):
        return f"class {owner}:\n{source[0]}def __init__(self):\n{source}", 3
    return (f"class {owner}:\n{source}", 2) if owner else (f"if 1:\n{source}", 1)
