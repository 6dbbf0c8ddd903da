"""Short quotations from the files' last good sources."""

import re
import sqlite3

from remora import languages
from remora.base.wording import shortened
from remora.registry.tables import sources
from remora.registry.tables.agents import Agent

_LONGEST = 160
_MOST_LINES = 12
_COMMENT = ("# ", "#:", "#[", "//", "/*", "* ", "*/")


class Excerpts:
    """It reads each file once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._files: dict[str, list[str]] = {}

    def lines(self, path: str) -> list[str]:
        if path not in self._files:
            self._files[path] = sources.of_file(self._db, path).split("\n")
        return self._files[path]

    def line(self, path: str, number: int, name: str) -> str:
        """Of a long line, the part that has the name."""
        return _around("".join(self.lines(path)[number - 1 : number]).strip(), name)

    def spells(self, path: str, number: int, name: str) -> bool:
        """Whether the line has the name, or one that the file imports it as."""
        if name in (line := "".join(self.lines(path)[number - 1 : number])):
            return True
        aliases = re.findall(rf"{re.escape(name)} as (\w+)", "\n".join(self.lines(path)))
        return not set(aliases).isdisjoint(re.findall(r"\w+", line))

    def call(self, path: str, number: int, name: str) -> str:
        """As `line`, with the lines that hold the rest of the call's arguments joined to it."""
        text = ""
        for each in self.lines(path)[number - 1 : number - 1 + _MOST_LINES]:
            is_chained = name not in text and each.lstrip().startswith((".", "?."))
            call = text[max(text.find(name), 0) :]
            is_open = call.count("(") > call.count(")") and not text.endswith(("=> {", ") {"))
            if text and not (is_open or is_chained):
                break
            text = f"{text}\n{each.strip()}".strip()
        return _around(_on_one_line(text), name)

    def header(self, agent: Agent) -> str:
        """What declares it, on one line."""
        lines = self.lines(agent.file_path)[agent.start_line - 1 : agent.end_line]
        header = languages.named(agent.language).editor.header("\n".join(lines[:60])) or "".join(lines[:1])
        # A brace that ends a line may only open a parameter's type.
        start = next((at for at, line in enumerate(lines) if header.partition("\n")[0] in line), 0)
        for line in lines[start + header.count("\n") + 1 :][:_MOST_LINES]:
            if header.count("(") > header.count(")") and not header.endswith(("=> {", ") {")):
                header += f"\n{line}"
        return shortened(_on_one_line(header).rstrip(" :{"), 2 * _LONGEST)

    def first_line(self, path: str, start_line: int) -> int:
        """That of the comment right above a definition, if it has one. Most languages keep their docs there."""
        lines = self.lines(path)
        while 1 < start_line <= len(lines) and is_comment(lines[start_line - 2]):
            start_line -= 1
        return start_line


def is_comment(line: str) -> bool:
    """Going by its start alone."""
    return f"{line.strip()} ".startswith(_COMMENT)


def _on_one_line(text: str) -> str:
    return re.sub(r"(?<=[(\[])\n|,?\n(?=[)\]])", "", re.sub(r"\s*\n\s*", "\n", text.strip())).replace("\n", " ")


def _around(text: str, name: str) -> str:
    start = max(text.find(name) - _LONGEST // 2, 0) if len(text) > _LONGEST else 0
    return ("..." if start else "") + shortened(text[start:], _LONGEST)
