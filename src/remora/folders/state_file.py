"""The format of `state.jsonl`: one JSON object a line, of which the last good one counts.

A snapshot is appended, which is far cheaper than replacing the file and cannot harm the ones before it. Once the file
would outgrow a disk block, it is replaced by one that holds the new snapshot and the last good one before it.
"""

import json
import logging
import os
import zlib
from pathlib import Path
from typing import Any

from remora.base.whole_files import write_whole

State = dict[str, Any]

_log = logging.getLogger("remora")

_COMPACT_AT = 4096
_REQUIRED = {"agent_id": str, "node_type": str, "file_path": str, "range": list}
_MEMORY = {"connections": dict, "chat_history": list, "custom_subscriptions": list}
_OPTIONAL = {"parent_id": str | None, "last_updated": int | float, **_MEMORY}


def encode(snapshot: State) -> bytes:
    if "format" in snapshot and (checksum := _checksum(snapshot)) is not None:
        snapshot = snapshot | {"checksum": checksum}
    return json.dumps(snapshot).encode() + b"\n"


def _checksum(snapshot: State) -> int | None:
    """A checksum of the snapshot's memory, or None if it has none.

    A line's `format` key says that the registry already has its memory. If someone edits that memory, the checksum no
    longer fits, and `_decode` drops the key.
    """
    memory = [snapshot.get(key) for key in _MEMORY]
    return zlib.crc32(json.dumps(memory).encode()) if any(memory) else None


def last(content: bytes, path: str | os.PathLike[str]) -> State | None:
    """The last well-formed snapshot in the content of `path`, with a warning if damage follows it."""
    for age, line in enumerate(filter(bytes.strip, reversed(content.splitlines()))):
        if found := _decode(line):
            if age:
                _log.warning("%s ends in a damaged line. Using the last good snapshot before it.", path)
            return found
    return None


def ends_in_own(content: bytes) -> bool:
    """Whether the last line is a whole snapshot from the registry, and so has no memory that must be taken in."""
    return content.endswith(b"\n") and "format" in (_decode(content[:-1].rpartition(b"\n")[2]) or ())


def _decode(line: bytes) -> State | None:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    # Such a line cannot spell a lone surrogate. A NUL would mean UTF-16 or UTF-32, which `loads` also reads.
    is_ascii = line.isascii() and b"\\u" not in line and b"\0" not in line
    is_sound = (
        isinstance(value, dict)
        and all(isinstance(value.get(key), kind) for key, kind in _REQUIRED.items())
        and all(isinstance(value[key], kind) for key, kind in _OPTIONAL.items() if key in value)
        and [type(line) for line in value["range"]] == [int, int]
        and all(abs(line) < 2**63 for line in value["range"])
        and (is_ascii or _is_text([*value, *(value[key] for key in value.keys() - _MEMORY)]))
        and all(isinstance(pattern, dict) for pattern in value.get("custom_subscriptions", ()))
    )
    if is_sound and value.pop("checksum", None) != _checksum(value):
        value.pop("format", None)
    return value if is_sound else None


def _is_text(values: list[Any]) -> bool:
    """Whether all strings in `values` are valid Unicode. JSON can spell a lone surrogate, which SQLite cannot store."""
    try:
        json.dumps(values, ensure_ascii=False).encode()
    except (UnicodeError, RecursionError):
        return False
    return True


def read(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def append(path: str | os.PathLike[str], content: bytes, line: bytes, writer: str) -> None:
    """Add an encoded snapshot to the file at `path`, which now holds `content`.

    `writer` names the temporary file. Writers that share a lock share a name, so one that a crash left is reused.
    """
    if content and len(content) + len(line) > _COMPACT_AT:
        before = next((each + b"\n" for each in reversed(content.splitlines()) if _decode(each)), b"")
        write_whole(Path(path), Path(f"{os.fspath(path)}.{writer}.tmp"), before + line, flush=False)
    else:
        with open(path, "ab") as file:
            file.write(line if content[-1:] in (b"", b"\n") else b"\n" + line)


def append_at(path: str, size: int, line: bytes) -> bool:
    """As `append`, for a file that was empty or `ends_in_own`. False if its size has changed since, or it is full."""
    if size and size + len(line) > _COMPACT_AT:
        return False
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)
    try:
        return os.lseek(descriptor, 0, os.SEEK_END) == size and os.write(descriptor, line) == len(line)
    finally:
        os.close(descriptor)
