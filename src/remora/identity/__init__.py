"""Old agents and new nodes in, who is who out. No I/O. `docs/identity.md` gives the method."""

from remora.identity.features import index_keys
from remora.identity.matcher import match
from remora.identity.model import Archive, Binding, Known, Match

__all__ = ["Archive", "Binding", "Known", "Match", "index_keys", "match"]
