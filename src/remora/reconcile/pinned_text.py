"""Finding where a pinned text file has gone. No other text file is in the registry, so this looks at the disk."""

import posixpath
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from remora import languages
from remora.base.nodes import CSTNode
from remora.project import Project, worktree
from remora.registry import database
from remora.registry.tables import agents, files, note_store, sources

MOST_READ = 300
_ALIKE = 0.5
_LEAD = 0.15
_LEAST_WORDS = 4
_COPY = re.compile(
    r"(?:^|/)swarm/notes/[^/]+\Z|(?:~|#|\.(?:bak|orig|rej|tmp|sw[a-p])|___jb_(?:old|tmp)___|\.tmp\.[\d.]+)\Z"
)
"""A note's file, and what an editor or a merge leaves. Each holds a copy of the text, and is not where it has gone."""


class AnyText:
    def __contains__(self, path: object) -> bool:
        return not languages.is_source(str(path)) and not _COPY.search(str(path))


def read(project: Project, path: str) -> CSTNode | None:
    """The node of the text file at this path, which has an `error` if it is no text. None if no pass would list it."""
    if languages.is_source(path) or path not in worktree.list_files(project, [path], [path]).files:
        return None
    return _read(project, path)


def follow(project: Project, db: sqlite3.Connection, paths: Iterable[str]) -> dict[str, str]:
    """The new path of each of these pinned files that has surely moved."""
    taken = {agent.file_path for agent in agents.on_demand(db) if agent.status == "active"}
    moves: dict[str, str] = {}
    for agent in agents.active_among(db, paths):
        ruled_out = [*note_store.lookalikes_of(db, agent.agent_id), *(("", path) for path in taken)]
        source = sources.of_file(db, agent.file_path)
        if node := _clearest(alike(project, agent.fqn, agent.hash, source), agent.hash, ruled_out):
            moves[agent.file_path] = node.file_path
            taken.add(node.file_path)
    return moves


def find(
    project: Project, db: sqlite3.Connection, path: str, code_hash: str, source: str, ruled_out: Sequence[Sequence[str]]
) -> CSTNode | None:
    """The file at `path`, or else the one that its text has become. `ruled_out` has the (hash, path) of others."""
    others: Iterable[CSTNode]
    if database.is_copy(db):  # It may stand for an earlier commit, which the disk does not show.
        if files.has_parsed(db, path):
            return languages.parse_text(path, sources.of_file(db, path))[0]
        others = (languages.parse_text(*each)[0] for each in sources.of_all_files(db, AnyText().__contains__))
    elif node := read(project, path):
        return node
    else:
        others = _candidates(project, path, source)
    return _clearest(_ranked(others, path, code_hash, source), code_hash, ruled_out) if code_hash else None


def alike(project: Project, path: str, code_hash: str, source: str) -> list[tuple[float, CSTNode]]:
    """The other files that resemble this text, the most alike first."""
    return _ranked(_candidates(project, path, source), path, code_hash, source)


def _clearest(
    ranked: Iterable[tuple[float, CSTNode]], code_hash: str, ruled_out: Sequence[Sequence[str]]
) -> CSTNode | None:
    left = [
        (likeness, node)
        for likeness, node in ranked
        if not any(
            other == node.fqn or (start and node.hash.startswith(start) and node.hash != code_hash)
            for start, other in ruled_out
        )
    ]
    is_clear = len(left) == 1 or (len(left) > 1 and left[0][0] - left[1][0] >= _LEAD)
    return left[0][1] if is_clear else None


def _ranked(others: Iterable[CSTNode], path: str, code_hash: str, source: str) -> list[tuple[float, CSTNode]]:
    """The same content or name counts extra."""
    words, name = set(source.split()), posixpath.basename(path)
    found = []
    for node in others:
        if node.error or node.language != "text":
            continue
        theirs = set(node.source.split())
        is_same = node.hash == code_hash
        shared = 1.2 if is_same else len(words & theirs) / (len(words | theirs) or 1)
        if shared >= _ALIKE and (node.name == name or len(theirs if is_same else words) >= _LEAST_WORDS):
            found.append((shared + (0.2 if node.name == name else 0), node))
    return sorted(found, key=lambda each: -each[0])


def _candidates(project: Project, path: str, source: str) -> Iterator[CSTNode]:
    """A bounded number of files: namesakes first, and then those nearest in size."""
    listed, name = worktree.list_files(project, None, AnyText()).files, posixpath.basename(path)
    # The note of a large file holds no copy of it.
    size = len(source.encode(errors="replace")) or languages.MAX_BYTES
    order = {
        each: (posixpath.basename(each) != name, abs(status.st_size - size))
        for each, status in listed.items()
        if each != path and each in AnyText() and status.st_size <= 4 * size + 100
    }
    return filter(None, (_read(project, each) for each in sorted(order, key=order.__getitem__)[:MOST_READ]))


def _read(project: Project, path: str) -> CSTNode | None:
    with suppress(FileNotFoundError, worktree.Unreadable):
        return languages.parse(path, worktree.read_source(project.root, path)[0])[0]
    return None
