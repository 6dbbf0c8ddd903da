"""Which guards a shell command plainly deletes or approves. It foresees mistakes, not evasion."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from remora.assistants.events import Command
from remora.base import fqns
from remora.memory import note_findings
from remora.memory.notes import Note

_POWERSHELL_REMOVES = ("remove-item", "ri", "rm", "del", "erase", "rd", "rmdir")
_POWERSHELL_CDS = ("set-location", "sl", "cd", "chdir")
_POWERSHELL_MOVES = ("move-item", "mi", "mv", "move", "rename-item", "rni", "ren")
# PowerShell takes any start of a parameter's name that is not ambiguous.
_DESTINATION = re.compile(r"-(des|new)", re.IGNORECASE)
_HAS_OTHER_VALUE = re.compile(r"-(fi|inc|ex|errora|ea\b|cr)", re.IGNORECASE)


class Lifted(NamedTuple):
    guards: list[Note]
    """Those that are themselves removed, confirmed or dismissed."""
    code: list[Note]
    """The others, whose code is deleted."""


def lifted(guards: Sequence[Note], command: Command, start: Path, root: Path) -> Lifted:
    found: set[str] = set()
    emptied: set[str] = set()
    for cwd, words in _placed(command, start / command.folder):
        if re.search(r"\bremora\b.* (note rm|note confirm|dismiss) ", " ".join(words)):
            found |= {guard.note_id for guard in guards if any(_names(word, guard) for word in words if word)}
            continue
        program, *arguments = (words[1:] if words[:1] in (["git"], ["sudo"]) else words) or [""]
        removed, moved = (_powershell_targets if command.is_powershell else _posix_targets)(
            os.path.basename(program), arguments
        )
        for guard in guards:
            # Code that is moved keeps its guard.
            if not guard.removed and _covers(removed, cwd, root / guard.file_path):
                emptied.add(guard.note_id)
            if _covers(removed + moved, cwd, Path(guard.note_file)):
                found.add(guard.note_id)
    return Lifted(*([guard for guard in guards if guard.note_id in ids] for ids in (found, emptied - found)))


def _placed(command: Command, start: Path) -> Iterator[tuple[Path, list[str]]]:
    """The folder and words of each simple command. A `cd` that may fail, or has a variable, is not followed."""
    folders = [start]  # One for each subshell that is open.
    cds = _POWERSHELL_CDS if command.is_powershell else ("cd",)
    for words, marks in _split(command):
        yield folders[-1], words
        if len(words) == 2 and words[0].lower() in cds and not re.search(r"^-|[$`*]", words[1]):
            target = folders[-1] / os.path.expanduser(words[1])
            if marks == "&&" or os.path.isdir(target):
                folders[-1] = target
        for mark in "" if command.is_powershell else marks:
            if mark == "(":
                folders.append(folders[-1])
            elif mark == ")" and folders[1:]:
                folders.pop()


def _split(command: Command) -> Iterator[tuple[list[str], str]]:
    """The words of each simple command, and the punctuation that ends it."""
    text = command.text.replace("\0", " ").encode(errors="replace").decode()  # No path holds a NUL or a lone surrogate.
    if command.is_powershell:
        text = re.sub(r"`\r?\n", " ", text).replace("\\", "/")
    marks = ";&|()<>{}" if command.is_powershell else ";&|()<>"
    lexer = shlex.shlex(text.replace("\n", "\n;"), posix=True, punctuation_chars=marks)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):  # An open quote, as in a here-document.
        for word in lexer:
            if word.strip(";&|(){}" if command.is_powershell else ";&|()"):
                words.append(word)
            else:
                yield words, word
                words = []
    yield words, ""


def _posix_targets(program: str, arguments: list[str]) -> tuple[list[str], list[str]]:
    """What is removed, and what is moved."""
    return arguments if program in ("rm", "unlink") else [], arguments[:-1] if program == "mv" else []


def _powershell_targets(program: str, arguments: list[str]) -> tuple[list[str], list[str]]:
    words = [part for word in arguments for part in (word.split(":", 1) if word.startswith("-") else [word])]
    paths = [
        path
        for before, word in zip(["", *words], words, strict=False)
        if not (word.startswith("-") or _DESTINATION.match(before) or _HAS_OTHER_VALUE.match(before))
        for path in word.split(",")
    ]
    if program.lower() in _POWERSHELL_MOVES:
        return [], paths if any(map(_DESTINATION.match, words)) else paths[:-1] or paths
    return paths if program.lower() in _POWERSHELL_REMOVES else [], []


def _covers(patterns: list[str], cwd: Path, file: Path) -> bool:
    targets = [Path(os.path.realpath(cwd / word)) for word in patterns if word]
    return any(
        each.parent == place.parent and fnmatchcase(os.path.normcase(place.name), os.path.normcase(each.name))
        for each in targets
        for place in (file, *file.parents)
    )


def _names(word: str, guard: Note) -> bool:
    return bool(
        guard.note_id.startswith(word)
        or word in (guard.agent_id, note_findings.id_for(guard))
        or (re.search(r":\d+$", word) and f"/{guard.file_path}".endswith(f"/{word.rpartition(':')[0]}"))
        or fqns.is_named_by(guard.fqn, word)
    )
