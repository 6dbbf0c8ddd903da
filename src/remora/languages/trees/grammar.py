"""A tree-sitter grammar with its query: parsing within a limit of time, and again after an edit."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree

from remora.base.nodes import SourceError
from remora.languages.trees.limits import MAX_DEPTH, MAX_MEMORY, check_time, is_late, memory_used, timed

_CHUNK_BYTES = 1 << 14
_WORTH_REUSING = range(1 << 15, 1 << 20)
"""The sizes of file whose tree is kept for the next save. A smaller one is soon parsed, and a larger tree is dear."""


class Match(NamedTuple):
    captures: dict[str, list[Node]]
    settings: dict[str, str | None]
    """What its pattern gives with `#set!`."""


class _Parsed(NamedTuple):
    path: str
    data: bytes
    tree: Tree


class Grammar:
    """The grammar is loaded, and its query compiled, by the first file that needs it."""

    def __init__(self, load: Callable[[], object], queries: Iterable[Path]) -> None:
        self._load, self._queries = load, list(queries)
        self._last: _Parsed | None = None
        self._lock = threading.Lock()

    @classmethod
    def of(cls, package: str, query: Path) -> "Grammar":
        """For a package that holds one grammar, as most do."""
        return cls(lambda: import_module(package).language(), [query])

    @cached_property
    def language(self) -> Language:
        return Language(self._load())

    @cached_property
    def _query(self) -> Query:
        return Query(self.language, "\n".join(path.read_text(encoding="utf-8") for path in self._queries))

    def parse(self, data: bytes, path: str = "") -> Tree:
        """With a `path`, the last large file's tree is kept, and its next version is parsed only where it differs."""
        if not path or len(data) not in _WORTH_REUSING:
            return self._parse(data, None)
        with self._lock:
            last, self._last = self._last, None
        tree = self._parse(data, _edited(last, data)) if last and last.path == path else None
        # How a parser recovers from an error depends on the tree that it reuses, and nodes must not.
        if tree is None or tree.root_node.has_error:
            tree = self._parse(data, None)
        if not tree.root_node.has_error:
            self._last = _Parsed(path, data, tree.copy())
        return tree

    @timed()
    def _parse(self, data: bytes, old: Tree | None) -> Tree:
        is_watched = len(data) > 4 * _CHUNK_BYTES
        most_memory = memory_used() + MAX_MEMORY if is_watched else 0
        is_swollen = False

        def read(start: int, _point: object) -> bytes:
            nonlocal is_swollen
            is_swollen = is_swollen or (is_watched and memory_used() > most_memory)
            # The parser takes an empty chunk for the end of the file, and so stops.
            return b"" if is_swollen or is_late() else data[start : start + _CHUNK_BYTES]

        def should_stop(_offset: int, _has_error: bool) -> bool:
            # Recovery from errors can spend minutes on one chunk, as in `->->->`.
            return is_swollen or is_late()

        parse, tree = partial(Parser(self.language).parse, progress_callback=should_stop), None
        with suppress(ValueError):  # It was stopped.
            tree = parse(read, old) if old else parse(read)
        if is_swollen:
            raise SourceError(1, f"parsing it takes more memory than the limit of {MAX_MEMORY >> 20} MiB")
        check_time()
        if tree is None:
            raise SourceError(1, "its grammar cannot parse it")
        return tree

    @timed()
    def matches(self, tree: Tree, depth: int = MAX_DEPTH) -> Iterator[Match]:
        """Those of the query that start no deeper than `depth`."""
        cursor = QueryCursor(self._query)
        cursor.set_max_start_depth(depth)
        settings = [self._query.pattern_settings(number) for number in range(self._query.pattern_count)]
        found = cursor.matches(tree.root_node, progress_callback=lambda _offset: is_late())
        check_time()
        return (Match(captures, settings[pattern]) for pattern, captures in found)


def _edited(last: _Parsed, data: bytes) -> Tree:
    """The last tree, told of one edit that spans all differences."""
    old = last.data
    start = _longest(min(len(old), len(data)), lambda size: old[:size] == data[:size])
    tail = _longest(min(len(old), len(data)) - start, lambda size: old[len(old) - size :] == data[len(data) - size :])
    old_end, new_end = len(old) - tail, len(data) - tail
    last.tree.edit(start, old_end, new_end, _point(old, start), _point(old, old_end), _point(data, new_end))
    return last.tree


def _longest(most: int, holds: Callable[[int], bool]) -> int:
    return bisect_left(range(1, most + 1), True, key=lambda size: not holds(size))


def _point(data: bytes, offset: int) -> tuple[int, int]:
    return data.count(b"\n", 0, offset), offset - data.rfind(b"\n", 0, offset) - 1
