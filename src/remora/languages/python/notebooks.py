"""A Jupyter notebook's code cells as one Python text.

Each cell starts on the line where the `.ipynb` file has its source, with empty lines between cells. Jupyter saves one
source line to a line, so a line number leads to the right place in the file.
"""

import json
import json.scanner
import re
from bisect import bisect_left
from typing import Any

from remora.base.nodes import SourceError
from remora.languages.python import ipython
from remora.languages.python.source import syntax_tree

_DEFINES = re.compile(r"(?m)^[ \t]*(?:async +def|def|class) +\w+ *[(\[:]")


class _Placed(str):
    """A JSON string that knows where it stood."""

    offset: int


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise SourceError(data.count(b"\n", 0, error.start) + 1, "a notebook must be saved as UTF-8") from None
    # An editor creates a notebook as an empty file.
    notebook = _load(text) if text.strip() else {"cells": []}
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise SourceError(1, "not a notebook of nbformat 4: it has no list of cells")
    line_ends = [found.start() for found in re.finditer("\n", text)]
    lines: list[str] = []
    for number, cell in enumerate(cells if _is_python(notebook.get("metadata")) else (), 1):
        source = cell.get("source")
        parts = source if isinstance(source, list) else [source]
        if cell.get("cell_type") != "code" or not source:
            continue
        if not all(isinstance(part, _Placed) for part in parts):
            raise SourceError(1, f"the source of cell {number} is neither a string nor a list of strings")
        lines += [""] * (bisect_left(line_ends, parts[0].offset) - len(lines))
        lines += _code("".join(parts), number, len(lines)).split("\n")
    return "\n".join(lines) + "\n" if lines else ""


def _load(text: str) -> Any:
    decoder: Any = json.JSONDecoder()
    scan = decoder.parse_string

    def placed(text: str, offset: int, strict: bool) -> tuple[str, int]:
        value, end = scan(text, offset, strict)
        value = _Placed(value)
        value.offset = offset
        return value, end

    # Only the scanner that is written in Python calls `parse_string`.
    decoder.parse_string = placed
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise SourceError(error.lineno, f"not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise SourceError(1, "the JSON is nested too deeply, or holds too long a number") from None


def _is_python(metadata: Any) -> bool:
    """A notebook that names no language is taken for Python."""
    for table, key in (("kernelspec", "language"), ("language_info", "name")):
        entry = metadata.get(table) if isinstance(metadata, dict) else None
        if isinstance(entry, dict) and isinstance(language := entry.get(key), str) and language:
            return language.lower().startswith(("python", "ipython"))
    return True


def _code(source: str, number: int, lines_above: int) -> str:
    """One cell as Python that parses."""
    # JSON can spell half of a surrogate pair, which no database stores.
    source = source.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    code = ipython.as_python(source.removesuffix("\n"))
    try:
        syntax_tree(code + "\n")
    except SourceError as error:
        line, _, reason = str(error).removeprefix("line ").partition(": ")
        if _DEFINES.search(code):
            # To leave the cell out would orphan the agents of its definitions while someone is typing.
            raise SourceError(lines_above + int(line), f"in cell {number}: {reason}") from None
        return f"# Cell {number} is left out, since its line {line} does not parse: {' '.join(reason.split())}"
    return code
