"""The patches of the tool `apply_patch`, which Codex and VS Code share. One patch may span several files."""

import os
import re
from collections.abc import Callable
from functools import partial

from remora.assistants import edits
from remora.assistants.events import Edit

_HEADER = r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: (.+)\n?"
_MOVE = "*** Move to: "
_END_OF_FILE = "*** End of File"
# The tool takes the first place that matches by the strictest of these.
_LIKENESSES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)


def edits_of(patch: str, folder: str = "") -> tuple[Edit, ...]:
    patch = edits.with_line_feeds(patch)
    # An indented end is one only if no other follows, since it may be a line of a file.
    ends = list(re.finditer(r"(?m)^[ \t]*\*\*\* End Patch", patch))
    parts = re.split(_HEADER, patch[: ends[-1].start()] if ends else patch)
    found = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        file, lines = os.path.join(folder, name.strip()), body.removesuffix("\n").split("\n")
        if action != "Update":
            content = "".join(f"{line[1:]}\n" for line in lines if line.startswith("+"))
            found.append(Edit(file, partial(edits.written, content)))
        elif lines[0].startswith(_MOVE):
            found.append(Edit(file, partial(_updated, lines[1:]), is_moved=True))
            found.append(Edit(os.path.join(folder, lines[0].removeprefix(_MOVE).strip()), edits.unforeseen))
        else:
            found.append(Edit(file, partial(_updated, lines)))
    return tuple(found)


def _updated(body: list[str], text: str) -> str | None:
    """None if a hunk is not found, since the tools go on to looser matches, each in its own way."""
    lines = text.removesuffix("\n").split("\n") if text else []
    result: list[str] = []
    appended: list[str] = []
    copied = position = 0
    for heading, hunk in _hunks(body):
        if heading:
            if (start := _find(lines, [heading], position)) is None:
                return None
            position = start + 1
        is_at_end = _END_OF_FILE in hunk
        old = [line[1:] for line in hunk if line[:1] in ("", " ", "-")]
        new = [line[1:] for line in hunk if line[:1] in ("", " ", "+")]
        if not old:
            if heading and new:  # The tools differ on where such lines go.
                return None
            appended += new
            continue
        start = _find(lines, old, position, is_at_end)
        if start is None and old[-1] == "":  # It may stand for the file's last line feed.
            old, new = old[:-1], new[:-1] if new[-1:] == [""] else new
            start = _find(lines, old, position, is_at_end)
        if start is None:
            return None
        result += lines[copied:start] + new
        copied = position = start + len(old)
    return "".join(f"{line}\n" for line in result + lines[copied:] + appended)


def _hunks(body: list[str]) -> list[tuple[str, list[str]]]:
    """Each with the line after its `@@`, below which it is looked for."""
    hunks: list[tuple[str, list[str]]] = []
    for line in body:
        if line.startswith("@@"):
            hunks.append((line[3:], []))
        elif hunks:
            hunks[-1][1].append(line)
        elif line.strip():
            hunks.append(("", [line]))
    return hunks


def _find(lines: list[str], wanted: list[str], position: int, is_at_end: bool = False) -> int | None:
    last = len(lines) - len(wanted)
    for like in _LIKENESSES:
        have, want = list(map(like, lines)), list(map(like, wanted))
        for start in range(max(last, position) if is_at_end else position, last + 1):
            if have[start : start + len(want)] == want:
                return start
    return None
