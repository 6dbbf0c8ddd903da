"""This process's file of JSON lines.

The file is opened for each write and never held: a test may count open files, and a daemon closes them all.
"""

from __future__ import annotations

from io import FileIO
from json import JSONEncoder

from remora_paths import FOLDER, SEPARATOR, System

encode = JSONEncoder(separators=(",", ":")).encode


class Output:
    def __init__(self) -> None:
        self._path = f"{FOLDER}{SEPARATOR}out{SEPARATOR}{System.getpid()}-{System.urandom(4).hex()}.jsonl"
        self._lines: list[str] = []

    def add(self, *line: object) -> None:
        self._lines.append(encode(line) + "\n")

    def flush(self) -> None:
        count = len(self._lines)
        if not count:
            return
        try:
            with FileIO(self._path, "a") as file:
                rest = "".join(self._lines[:count]).encode()
                while rest:
                    rest = rest[file.write(rest) :]
        except OSError:  # Out of descriptors, say. The lines wait for the next write, so that none is skipped.
            return
        del self._lines[:count]
