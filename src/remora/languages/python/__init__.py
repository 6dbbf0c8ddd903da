"""Python, as CPython's own parser reads it."""

from remora.syntax.python.definitions import read
from remora.syntax.python.source import decode

__all__ = ["decode", "read"]
