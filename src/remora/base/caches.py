"""Caches that large pieces of work fill, and whose memory the daemon must get back afterwards."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar


class _Cached(Protocol):
    def cache_clear(self) -> None: ...


_C = TypeVar("_C", bound=_Cached)
_T = TypeVar("_T")
_CLEARERS: list[Callable[[], None]] = []


def emptied_when_idle(cached: _C) -> _C:
    """A decorator, to stand above `lru_cache`."""
    _CLEARERS.append(cached.cache_clear)
    return cached


def empty_all() -> None:
    for clear in _CLEARERS:
        clear()


class Memo:
    """What was made of pieces of text, for as long as its owner lives. When it is full, it drops the older half."""

    def __init__(self, characters: int) -> None:
        self._room = self._half = characters // 2
        self._newer: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}

    def of(self, text: str | bytes, context: Hashable, make: Callable[[], _T]) -> _T:
        value: _T | None = self._newer.get(key := (text, context))
        if value is None:
            value = self._older.get(key) or make()
            if (room := self._room - len(text)) < 0:
                self._older, self._newer, room = self._newer, {}, self._half
            self._newer[key], self._room = value, room
        return value
