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

from remora import languages
from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.languages import rebindings
from remora.memory import note_findings, notes, replacements
from remora.memory.notes import Note
from remora.registry.tables import agents, sources
from remora.registry.tables.agents import Agent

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


def disturbed(db: sqlite3.Connection, guards: Sequence[Note], path: str, before: str, after: str) -> list[Note]:
    """The guards whose code differs in `after`. What is stored stands in for a `before` that does not parse."""
    if not guards:
        return []
    source = sources.of_file(db, path)
    old: Sequence[Agent | CSTNode] = agents.active_in(db, path)
    if before != source and not (parsed := _nodes(path, before))[0].error:
        source, old = before, parsed
    new = _nodes(path, after)
    by_fqn = {node.fqn: node for node in old}
    found = []
    for guard in guards:
        if node := by_fqn.get(guard.fqn):
            if new[0].error:
                # Nothing can be hashed, so only lines that stand as they were are known to be safe.
                lines = source.split("\n")[node.start_line - 1 : node.end_line]
                is_kept = "\n".join(["", *lines, ""]) in f"\n{after}\n" and node.node_type != "file"
            else:
                # A new overload above it shifts its ordinal.
                place = fqns.without_ordinals(node.fqn)
                same_place = [each for each in new if fqns.without_ordinals(each.fqn) == place]
                renamed = [each for each in new if each.fqn not in by_fqn and each.hash == node.hash]
                kept = [each for each in same_place or renamed if _hashes(each, new) == _hashes(node, old)]
                is_kept = bool(kept) and not _is_replaced(source, node, new[0].source, kept[0])
            if not is_kept:
                found.append(guard)
    return found


def _is_replaced(before: str, old: Agent | CSTNode, after: str, new: CSTNode) -> bool:
    found = rebindings.find(after, [new])[0]
    return bool(found and replacements.unconfirmed(found, [each.digest for each in rebindings.find(before, [old])[0]]))


def keeps_noted_text(db: sqlite3.Connection, guard: Note, after: str) -> bool:
    """For code that cannot be hashed: whether its lines stand in the file as they were noted."""
    anchor = notes.anchor_of(db, guard)
    return bool(anchor and anchor.source and anchor.node_type != "file" and f"\n{anchor.source}" in f"\n{after}\n")


def _nodes(path: str, text: str) -> list[CSTNode]:
    """With the variables, since any of them may be guarded."""
    nodes = (
        languages.parse(path, text.encode(errors="replace"))
        if path.endswith(languages.CONTAINERS)
        else languages.parse_text(path, text)
    )
    return nodes if nodes[0].error else nodes + languages.named(nodes[0].language).reader.variables(nodes[0])


def _hashes(node: Agent | CSTNode, nodes: Sequence[Agent | CSTNode]) -> dict[str, str]:
    prefix = fqns.prefix(node.fqn, node.node_type)
    return {"": node.hash} | {
        each.fqn[len(prefix) :]: each.hash
        for each in nodes
        if each.fqn.startswith(prefix) and each.node_type != "variable"
    }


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
