"""Deciding which agent each node of a changed file belongs to. No I/O. `docs/internals/methods.md` gives the method."""

from remora.identity.features import index_keys
from remora.identity.matcher import match
from remora.identity.model import Binding, Known, Lookup, Match

__all__ = ["Binding", "Known", "Lookup", "Match", "index_keys", "match"]
