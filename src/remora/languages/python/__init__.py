"""Python, as CPython's own parser reads it."""

from remora.languages.python.definitions import read
from remora.languages.python.source import decode

__all__ = ["decode", "read"]
