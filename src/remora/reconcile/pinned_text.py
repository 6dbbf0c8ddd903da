"""Finding where a pinned text file has gone. No other text file is in the registry, so this looks at the disk."""

import posixpath
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from remora import languages
from remora.base.nodes import CSTNode
from remora.project import Project, worktree
from remora.registry.tables import agents, note_store, sources

_MOST_READ = 300
_ALIKE = 0.5
_LEAD = 0.15
_LEAST_WORDS = 4


class _AnyText:
    def __contains__(self, path: object) -> bool:
        return not languages.is_source(str(path))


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
        if node := find(project, agent.fqn, agent.hash, sources.of_file(db, agent.file_path), ruled_out):
            moves[agent.file_path] = node.file_path
            taken.add(node.file_path)
    return moves


def find(
    project: Project, path: str, code_hash: str, source: str, ruled_out: Sequence[Sequence[str]]
) -> CSTNode | None:
    """The one file that the text once at `path` has become. `ruled_out` has the (hash, path) of known other files."""
    ranked = [
        (likeness, node)
        for likeness, node in alike(project, path, code_hash, source)
        if not any(
            other == node.fqn or (start and node.hash.startswith(start) and node.hash != code_hash)
            for start, other in ruled_out
        )
    ]
    is_clear = len(ranked) == 1 or (len(ranked) > 1 and ranked[0][0] - ranked[1][0] >= _LEAD)
    return ranked[0][1] if is_clear else None


def alike(project: Project, path: str, code_hash: str, source: str) -> list[tuple[float, CSTNode]]:
    """The other files that resemble this text, the most alike first. The same content or name counts extra."""
    words, name = set(source.split()), posixpath.basename(path)
    found = []
    for node in _candidates(project, path, len(source.encode(errors="replace"))):
        theirs = set(node.source.split())
        shared = 1.2 if node.hash == code_hash else len(words & theirs) / (len(words | theirs) or 1)
        if shared >= _ALIKE and (node.name == name or len(words) >= _LEAST_WORDS):
            found.append((shared + (0.2 if node.name == name else 0), node))
    return sorted(found, key=lambda each: -each[0])


def _candidates(project: Project, path: str, size: int) -> Iterator[CSTNode]:
    """A bounded number of text files: namesakes first, and then those nearest in size."""
    listed, name = worktree.list_files(project, None, _AnyText()).files, posixpath.basename(path)
    order = {
        each: (posixpath.basename(each) != name, abs(status.st_size - size))
        for each, status in listed.items()
        if each != path and each in _AnyText() and status.st_size <= 4 * size + 100
    }
    nodes = (_read(project, each) for each in sorted(order, key=order.__getitem__)[:_MOST_READ])
    return (node for node in nodes if node and not node.error and node.language == "text")


def _read(project: Project, path: str) -> CSTNode | None:
    with suppress(FileNotFoundError, worktree.Unreadable):
        return languages.parse(path, worktree.read_source(project.root, path)[0])[0]
    return None
