"""Giving memory back after a large pass, since the daemon then idles for hours.

Python returns memory in blocks of a mebibyte, and one object that is left keeps its whole block. So what matters is to
empty the small caches, whose entries were made all through the pass. For the same reason, the modules that a pass would
import on its way are imported here beforehand.
"""

import concurrent.futures.thread  # noqa: F401
import ctypes
import gc
import sqlite3
import sys
from contextlib import suppress
from functools import _lru_cache_wrapper

_PURE_PACKAGES = ("remora.languages.python.linking.", "remora.identity.")
_REMEMBERED_QUERIES = 200
"""A connection keeps its last statements and a trace of its last cursors, and only newer ones push them out."""


def release_memory(db: sqlite3.Connection) -> None:
    gc.unfreeze()
    gc.collect()
    for cache in [each for each in gc.get_objects() if type(each) is _lru_cache_wrapper]:
        if str(cache.__module__).startswith(_PURE_PACKAGES):
            cache.cache_clear()
    if sys.version_info >= (3, 13):
        sys._clear_internal_caches()
    else:
        sys._clear_type_cache()
    for number in range(_REMEMBERED_QUERIES + 1):
        db.execute(f"SELECT {number}")
    db.execute("PRAGMA shrink_memory")
    gc.collect()
    gc.freeze()  # What is left is mostly modules, which a collection in the middle of a save need not go through.
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
