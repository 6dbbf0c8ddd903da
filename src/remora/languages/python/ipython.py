"""IPython's own syntax as plain Python, line for line: `%magic`, `%%magic`, `!command` and `name?`."""

import re

from remora.languages.python.fstrings import PLAIN_STRING
from remora.languages.python.source import native_tree

_RUN_PYTHON = ("time", "timeit", "capture", "prun", "debug")
"""The magics whose argument or cell is code for this kernel."""
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_ESCAPED = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.,()\[\] ]+= *(?=[%!]))?"
    r"(?P<command>[%!?](?:\\\n|.)*|[\w.*]+\?\??[ \t]*(?=\n|\Z))"
)
_TIMED = re.compile(r"%(?:time|timeit|prun)(?: +-[nrpls] *\w+| +-[a-z]+)* +(.+)")
_TOKEN = re.compile(rf"#[^\n]*|{PLAIN_STRING}|\\\n|[()\[\]{{}}\n]", re.DOTALL)


def as_python(cell: str) -> str:
    if (magic := _CELL_MAGIC.match(cell)) and magic[1] not in _RUN_PYTHON:
        return _inert(cell)
    # IPython takes the first line's indentation off every line.
    if indent := re.match(r"(?:[ \t]*\n)*+([ \t]+)", cell):
        cell = re.sub(f"(?m)^{indent[1]}", "", cell)
    parts, at = [], 0
    while at < len(cell):
        if found := _ESCAPED.match(cell, at):
            parts.append(found["indent"] + (found["target"] or "") + _command(found["command"], found["target"]))
            at = found.end()
        end = _end_of_statement(cell, at)
        parts.append(cell[at:end])
        at = end
    return "".join(parts)


def _command(command: str, target: str | None) -> str:
    timed = _TIMED.fullmatch(command)
    return timed[1] if timed and not target and native_tree(timed[1]) else _inert(command)


def _inert(text: str) -> str:
    """An expression of as many lines, which uses nothing and has an unknown value. The text still counts in a hash."""
    return "[" + ",\n".join(map(repr, text.split("\n"))) + "]"


def _end_of_statement(cell: str, at: int) -> int:
    """The start of the next line that is outside strings and brackets. Only there is `%` a magic and no operator."""
    depth = 0
    for token in _TOKEN.finditer(cell, at):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(cell)
