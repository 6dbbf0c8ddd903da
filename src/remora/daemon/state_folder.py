"""The daemon's hold on the state folder: its lock, its registry connection and `daemon.json`."""

import json
import os
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from remora.base.whole_files import write_whole
from remora.daemon.control import LAST_NAME, LOCK_NAME, Address, Announcement, claim, withdraw
from remora.project import Project, prepare_state_dir
from remora.registry.database import explained, open_registry
from remora.registry.tables.events import last_seq

_STARTED = datetime.now(UTC).isoformat(timespec="seconds")


class StateFolder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.mode: str | None = None
        self.closed = False
        with ExitStack() as held, explained(project.registry_path):
            prepare_state_dir(project.state_dir)
            held.enter_context(claim(project))
            self.db = held.enter_context(closing(open_registry(project)))
            self._opened = self._on_disk()
            self.first_seq = last_seq(self.db)
            self._held = held.pop_all()

    def intact(self) -> bool:
        """False once the lock or the registry that is open here has been deleted or replaced."""
        return not self.closed and self._opened == self._on_disk()

    def announce(self, mode: str, address: Address) -> None:
        """Write `daemon.json`, and a copy that outlasts this daemon."""
        content: Announcement = {
            "pid": os.getpid(),
            "mode": mode,
            "started": _STARTED,
            "url": address.url,
            "token": address.token,
        }
        draft = self._project.state_dir / "daemon.json.tmp"
        with explained(self._project.daemon_path):
            for path in (self._project.state_dir / LAST_NAME, self._project.daemon_path):
                write_whole(path, draft, json.dumps(content).encode(), mode=0o600, flush=False)
        self.mode = mode

    def close(self) -> None:
        withdraw(self._project)
        self.closed = True
        self._held.close()

    def _on_disk(self) -> list[tuple[int, int] | None]:
        return [identity(self._project.state_dir / LOCK_NAME), identity(self._project.registry_path)]


def identity(path: Path) -> tuple[int, int] | None:
    """Tells files apart as long as one of them is open, since an open file's inode is not reused."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
