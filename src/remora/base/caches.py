"""Caches that a large pass fills, and that the daemon empties afterwards to give the memory back."""

from collections.abc import Callable
from typing import Protocol, TypeVar


class _Cached(Protocol):
    def cache_clear(self) -> None: ...


_C = TypeVar("_C", bound=_Cached)
_CLEARERS: list[Callable[[], None]] = []


def emptied_when_idle(cached: _C) -> _C:
    """A decorator, to stand above `lru_cache`."""
    _CLEARERS.append(cached.cache_clear)
    return cached


def empty_all() -> None:
    for clear in _CLEARERS:
        clear()
