"""Replacing lines in a file's bytes so that all else stays, and the diff of that. There is no I/O here."""

import codecs
import difflib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from remora import languages
from remora.base.errors import RemoraError


class Edit(NamedTuple):
    start_line: int
    end_line: int
    source: str


def splice(path: str, data: bytes, edits: Iterable[Edit]) -> bytes:
    """Apply edits that do not overlap. A line that stays keeps its bytes, and a new one ends as its neighbour does."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    encoding = text_encoding(path, data)
    raw = data.removeprefix(mark).splitlines(keepends=True)
    is_open_ended = bool(raw) and not _end(raw[-1])
    if is_open_ended:
        raw[-1] += _end(raw[-2]) if len(raw) > 1 else b"\n"
    lines = languages.of_content(path, data).reader.decode(path, data).split("\n")[: len(raw)]
    for start_line, end_line, source in sorted(edits, reverse=True):
        place = slice(start_line - 1, end_line)
        new = source.split("\n")[:-1]
        try:
            raw[place] = _merged(raw[place], lines[place], new, encoding)
        except UnicodeEncodeError as error:
            raise RemoraError(
                f"{path} is saved as {encoding}, which cannot hold {error.object[error.start]!a}. "
                "Save the file as UTF-8, or reject the proposal."
            ) from None
        lines[place] = new
    if is_open_ended:
        raw[-1] = raw[-1].rstrip(b"\r\n")
    result = mark + b"".join(raw)
    file = languages.parse(path, result)[0]
    if file.error or file.source.rstrip("\n") != "\n".join(lines).rstrip("\n"):
        fault = file.error or f"it would no longer be read as {encoding}"
        raise RemoraError(f"The change would break {path} ({fault}). Reject the proposal.")
    return result


def text_encoding(path: str, data: bytes) -> str:
    """The file's encoding, in which a byte order mark is a character."""
    return languages.of_content(path, data).reader.encoding_of(data).removesuffix("-sig")


def diff(path: str, old: str, new: str) -> str:
    """A unified diff as git writes it, for texts with their own line ends."""
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    lines = difflib.unified_diff(before, after, _quoted(f"a/{path}"), _quoted(f"b/{path}"))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _merged(raw: list[bytes], old: list[str], new: list[str], encoding: str) -> Iterator[bytes]:
    for kind, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield from raw[old_start:old_end]
            continue
        for position, line in enumerate(new[start:end], old_start):
            yield line.encode(encoding) + (_end(raw[max(0, min(position, old_end - 1))]) if raw else b"\n")


def _end(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


def _quoted(name: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name.encode()).decode()
    if escaped != name:
        return f'"{escaped}"'
    return f"{name}\t" if " " in name else name
