"""A real `remora serve`, for tests to edit files under."""

import json
import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from support import REMORA, wait_for


class Daemon:
    def __init__(self, repo, process, log):
        self.repo = repo
        self.process = process
        self.pid = process.pid
        self._project = repo.project
        self._log = log
        self._seq = 0
        self._markers = count()

    def wait_for(self, condition):
        """As `support.wait_for`, but fail at once, and with the daemon's output, if that has ended."""

        def check():
            value = condition()
            assert value or self.process.poll() is None, "the daemon has ended"
            return value

        try:
            return wait_for(check)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.output}") from None

    @property
    def announced(self):
        """The content of daemon.json, if this daemon wrote it."""
        try:
            content = json.loads(self._project.daemon_path.read_bytes())
        except (OSError, ValueError):
            return None
        return content if content.get("pid") == self.pid else None

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    def said(self, text):
        """The JSON log records whose message holds `text`."""
        records = [json.loads(line) for line in self.output.split("\n")[:-1]]
        return [record for record in records if text in record["event"]]

    def events(self):
        """The stored events that `changes` has not yet returned."""
        from remora.registry.database import read_registry
        from remora.registry.tables.events import read_events

        with closing(read_registry(self._project)) as db:
            return read_events(db, self._seq, limit=100_000)

    def changes(self, expected=0):
        """Wait for that many new events, and return all there are, each as a list like ["edited a.py::f"].

        A marker file is written last and waited for, so that an event too many is caught as well. A pass may see it
        while it is still empty, and then gives it a second event.
        """
        self.wait_for(lambda: len(self.events()) >= expected)
        marker = f"marker_{next(self._markers)}.py"
        self.repo.write(marker, f"NAME = {marker!r}\n")
        self.wait_for(lambda: any(event.get("path") == marker for event in self.events()))
        events = self.events()
        self._seq = events[-1]["seq"]
        return [
            [f"{'+'.join(change['kinds'])} {change['fqn']}" for change in event["changes"]]
            for event in events
            if "changes" in event and not event["path"].startswith("marker_")
        ]


@contextmanager
def serving(repo, *args, wait=True, env=None, prefix=(), stderr=None):
    """Run `remora serve` in `repo`. If the test leaves it running, SIGTERM must end it with status 0.

    `wait` waits until it has caught up, and `prefix` is a command that execs it.
    """
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "stderr"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*prefix, *REMORA, "serve", *(() if "--port" in args else ("--port", "0")), *args],
                cwd=repo.root,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stderr=file if stderr is None else stderr,
            )
        try:
            daemon = Daemon(repo, process, log)
            if wait:
                daemon.wait_for(lambda: daemon.announced)
            yield daemon
            if process.returncode is None:
                process.terminate()
                assert process.wait(30) == 0, daemon.output
            assert "Traceback" not in daemon.output, daemon.output
        finally:
            process.kill()
            process.wait()
