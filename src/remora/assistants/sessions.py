"""What the hook remembers of an assistant's session. It is in files, so that it never waits for the registry."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from remora.base.locks import locked
from remora.base.regular_files import read_or_empty
from remora.project import Project

_KEPT_SECONDS = 7 * 24 * 3600
_MAX_SESSIONS = 100
_MAX_SHOWN = 5000
_MAX_EDITED = 500


@dataclass
class Session:
    started: float = field(default_factory=time.time)
    known: list[str] | None = None
    """The present findings that are no news: they were told, or came before the session. None until first looked at."""
    shown: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    allowed: list[str] = field(default_factory=list)
    """The codes of the objections that the user has waived until the next stop or prompt."""


@contextmanager
def remembered(project: Project, session_id: str) -> Iterator[Session]:
    """One hook at a time has the session, since an assistant runs tools side by side."""
    path = _prepared(project.state_dir / "sessions", session_id)
    with locked(project.state_dir / "sessions" / "lock.remora"):
        try:
            session = Session(**json.loads(read_or_empty(path)))
        except (ValueError, TypeError):
            session = Session()
        yield session
        session.shown, session.edited = session.shown[-_MAX_SHOWN:], session.edited[-_MAX_EDITED:]
        path.write_text(json.dumps(vars(session)))


def record_visit(session_id: str, root: Path) -> None:
    """Note an edit outside the session's own project, where the event for a stop would not lead."""
    if root not in visited(session_id):
        with suppress(OSError), open(_prepared(_visits(), session_id), "ab") as stream:
            stream.write(os.fsencode(root) + b"\0")


def visited(session_id: str) -> list[Path]:
    return _roots(_file(_visits(), session_id))


def forget_visits(root: Path) -> None:
    with suppress(OSError):
        for path in _visits().iterdir():
            if _roots(path) == [root]:
                path.unlink()
        _visits().rmdir()
        _visits().parent.rmdir()


def _roots(path: Path) -> list[Path]:
    return [Path(os.fsdecode(root)) for root in read_or_empty(path).split(b"\0")[:-1]]


def _visits() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME", "")
    return Path(cache if os.path.isabs(cache) else os.path.expanduser("~/.cache"), "remora", "sessions")


def _file(folder: Path, session_id: str) -> Path:
    return folder / f"{sha256(session_id.encode(errors='surrogatepass')).hexdigest()[:32]}.remora"


def _prepared(folder: Path, session_id: str) -> Path:
    """A new session clears out the old ones."""
    path = _file(folder, session_id)
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            used = sorted(((each.stat().st_mtime, each) for each in folder.glob(f"{'?' * 32}.remora")), reverse=True)
            for rank, (when, each) in enumerate(used, 1):
                if rank >= _MAX_SESSIONS or when < time.time() - _KEPT_SECONDS:
                    each.unlink()
    return path
