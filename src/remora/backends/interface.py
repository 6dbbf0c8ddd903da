"""The `Backend` base class, and opening a backend by its address."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from remora.backends.entries import Entry
from remora.base.errors import RemoraError
from remora.base.passwords import masked, scrubbed
from remora.base.wording import printable, shortened

_GROUP = "remora.backends"


class _Explained(RemoraError):
    pass


class Backend(ABC):
    """A subclass is registered under its address's scheme, in the entry point group `remora.backends`."""

    def __init__(self, address: str, root: Path) -> None:
        """`root` is the project's folder. Nothing is opened yet."""
        self.address, self.root = address, root

    @abstractmethod
    def load(self) -> builtins.list[Entry]:
        """Every entry, by fqn. It writes nothing, and a backend that was never saved to has none."""

    @abstractmethod
    def save(self, entries: Sequence[Entry]) -> None:
        """Store `merge(what is stored, entries)`, whole or not at all, and keep other savers out meanwhile."""

    def get(self, fqn: str) -> Entry | None:
        """The entry that is at `fqn`, or else the one that was there last."""
        there = (entry for entry in self.load() if entry.fqn == fqn)
        return max(there, key=lambda entry: (entry.is_live, entry.seconds), default=None)

    def list(self, status: str | None = None) -> builtins.list[Entry]:
        return [entry for entry in self.load() if status in (None, entry.status)]


def open_backend(address: str, root: Path) -> Backend:
    """The backend at an address such as `json:PATH`, for the project in `root`."""
    from importlib.metadata import entry_points

    known = entry_points(group=_GROUP)
    scheme = address.partition(":")[0].lower()
    if scheme not in known.names:
        raise RemoraError(
            "That names no backend. Give json:PATH or postgresql://USER@HOST/DATABASE; "
            f"the installed kinds are {', '.join(sorted(known.names))}."
        )
    with explained(address):
        backend: Backend = known[scheme].load()(address, root)
    return backend


@contextmanager
def explained(address: str) -> Iterator[None]:
    """Turn any error from a backend, built in or not, into one sentence without the password."""
    try:
        yield
    except _Explained:
        raise
    except Exception as error:
        # Later lines of a driver's message are hints, or quote the data.
        said = scrubbed(str(error).strip() or type(error).__name__, address).partition("\n")[0]
        reason = shortened(said.rstrip("."), 500)
        raise _Explained(printable(f"The backend {masked(address)} cannot be used: {reason}.")) from None
