"""What was made of the pieces that were read last, within a bound.

Values are marshalled, so their size is known, each reader gets a copy, and the collector never visits them.
"""

import marshal
import threading
from collections import OrderedDict
from typing import Any

from remora.base.caches import emptied_when_idle

_MAX_BYTES = 16 * 1024 * 1024
_ENTRY_BYTES = 200
"""About what a key and its place in the dictionary take."""


class Kept:
    """Drops the least recently used. `lru_cache` can neither be asked for a key nor be bounded in bytes."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        """With 0, nothing is kept, and files are not cut."""
        self._size = 0
        self._values: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Any:
        with self._lock:
            if (data := self._values.get(key)) is None:
                return None
            self._values.move_to_end(key)
        return marshal.loads(data)

    def put(self, key: bytes, value: Any) -> None:
        data = marshal.dumps(value)
        with self._lock:
            if old := self._values.pop(key, None):
                self._size -= len(old) + _ENTRY_BYTES
            self._values[key] = data
            self._size += len(data) + _ENTRY_BYTES
            while self._size > self.max_bytes:
                self._size -= len(self._values.popitem(last=False)[1]) + _ENTRY_BYTES

    def cache_clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._size = 0


PIECES = emptied_when_idle(Kept(_MAX_BYTES))
