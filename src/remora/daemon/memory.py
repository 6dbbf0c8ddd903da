"""Giving memory back after a large pass, since the daemon then idles for hours.

Python returns memory in blocks of a mebibyte, and one object that is left keeps its whole block. So what matters is to
empty the small caches, whose entries were made all through the pass. For the same reason, the modules that a pass would
import on its way are imported here beforehand.
"""

import ctypes
import gc
import sqlite3
import sys
from contextlib import suppress

import remora.links.relink
import remora.reconcile.moved_files
import remora.reconcile.parsing  # noqa: F401
from remora import languages
from remora.base import caches
from remora.registry import database
from remora.registry.plan import Report

_LARGE_PASS = 200  # Actions.

languages.PYTHON.load_for_a_pass()


def is_large(report: Report) -> bool:
    """Lines that only shifted do not count, or each save in a long file would empty the caches that make it quick."""
    return sum(action.kinds != ["shifted"] for action in report.actions) >= _LARGE_PASS


def release_memory(db: sqlite3.Connection) -> None:
    gc.unfreeze()
    caches.empty_all()
    if sys.version_info >= (3, 13):
        sys._clear_internal_caches()
    else:
        sys._clear_type_cache()
    database.shrink(db)
    gc.collect()
    gc.freeze()  # What is left is mostly modules, which a collection in the middle of a save need not go through.
    trim()


def trim() -> None:
    """Have the allocator return what has been freed."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
