"""Which guards a tool call would disturb, worked out before it runs."""

import os
import re
import shlex
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from remora.base import fqns
from remora.memory import note_findings, notes
from remora.memory.notes import Note

# Claude Code's Edit also finds its text where the file has curly quotes and the call has straight ones.
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def outcome(text: str, call: Mapping[str, Any]) -> str:
    """The file's text after a Write, an Edit or a MultiEdit. A call that would fail leaves it as it is."""
    if "content" in call:
        return with_line_feeds(call["content"])
    result = text
    for edit in call.get("edits", [call]):
        old, new = with_line_feeds(edit["old_string"]), with_line_feeds(edit["new_string"])
        if old not in result:
            start = result.translate(_STRAIGHT).find(old.translate(_STRAIGHT))
            if start < 0:
                return text
            old = result[start : start + len(old)]
        result = result.replace(old, new, -1 if edit.get("replace_all") else 1) if old else new
    return result


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


def keeps_noted_text(db: sqlite3.Connection, guard: Note, after: str) -> bool:
    """For code that cannot be hashed: whether its lines stand in the file as they were noted."""
    anchor = notes.anchor_of(db, guard)
    return bool(anchor and anchor.source and anchor.node_type != "file" and f"\n{anchor.source}" in f"\n{after}\n")


def lifted(guards: Sequence[Note], command: str, cwd: Path, root: Path) -> list[Note]:
    """The guards that a shell command plainly deletes or approves. It foresees mistakes, not evasion."""
    command = command.replace("\0", " ").encode(errors="replace").decode()  # No path holds a NUL or a lone surrogate.
    lexer = shlex.shlex(command.replace("\n", "\n;"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    with suppress(ValueError):  # An open quote, as in a here-document.
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    return [guard for guard in guards if any(_lifts(words, guard, cwd, root) for words in commands)]


def _lifts(words: list[str], guard: Note, cwd: Path, root: Path) -> bool:
    if re.search(r"\bremora\b.* (note rm|note confirm|dismiss) ", " ".join(words)):
        return any(
            guard.note_id.startswith(word)
            or word in (guard.agent_id, note_findings.id_for(guard))
            or (re.search(r":\d+$", word) and f"/{guard.file_path}".endswith(f"/{word.rpartition(':')[0]}"))
            or fqns.is_named_by(guard.fqn, word)
            for word in words
            if word
        )
    program, *arguments = (words[1:] if words[:1] in (["git"], ["sudo"]) else words) or [""]
    if program not in ("rm", "unlink", "mv"):
        return False
    # Code that is moved keeps its guard.
    files = [Path(guard.note_file), *([] if program == "mv" or guard.removed else [root / guard.file_path])]
    targets = [Path(os.path.realpath(cwd / word)) for word in arguments[: -1 if program == "mv" else None] if word]
    places = [place for file in files for place in (file, *file.parents)]
    return any(
        each.parent == place.parent and fnmatchcase(place.name, each.name) for each in targets for place in places
    )
