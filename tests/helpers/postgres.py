"""A real, throwaway Postgres.

    with Postgres() as server:
        server.url           # a fresh database, the same one on every read
        server.database()    # the URL of another
        server.kill()        # as a crash would
        server.start()       # on the same port, with the same data

The server demands `PASSWORD`, which the URLs hold, so that a test can look for it where it must not be.
"""

import functools
import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PASSWORD = "tide-7c1f-secret"
_USER = "remora"
_NOBODY = 65534


def _binaries():
    on_path = shutil.which("initdb")
    installed = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), key=lambda path: float(Path(path).parts[-3]))
    for initdb in ([on_path] if on_path else []) + installed[::-1]:
        if (folder := Path(initdb).resolve().parent).joinpath("postgres").exists():
            return folder
    reason = "Postgres is not installed: initdb is neither on PATH nor in /usr/lib/postgresql/*/bin"
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Postgres:
    def __init__(self):
        self._bin = _binaries()
        # Postgres refuses to run as root, and no other user can enter pytest's own folders.
        self._as = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        self._folder = Path(tempfile.mkdtemp(prefix="remora-postgres-", dir="/tmp"))
        self._numbers = itertools.count()
        self._process = None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def __enter__(self):
        try:
            (self._folder / "password").write_text(PASSWORD)
            if self._as:
                for path in (self._folder, self._folder / "password"):
                    os.chown(path, _NOBODY, _NOBODY)
            options = ["-U", _USER, "-A", "password", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync"]
            command = [self._bin / "initdb", "-D", "data", *options]
            made = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._as)
            assert made.returncode == 0, made.stderr
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    @functools.cached_property
    def url(self):
        return self.database()

    def database(self):
        name = f"test{next(self._numbers)}"
        made = self._sql(f"CREATE DATABASE {name}")
        assert made.returncode == 0, made.stderr
        return self._url(name)

    def start(self):
        """Returns once the server answers."""
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "shared_buffers=16MB"]
        command = [self._bin / "postgres", "-D", "data", "-p", str(self.port), *(f"--{option}" for option in options)]
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output, **self._as)
        deadline = time.monotonic() + 90
        while self._sql("SELECT 1").returncode:
            assert self._process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def kill(self):
        """Ends every process of the server with no checkpoint, so the next start is a crash recovery."""
        if self._process is not None:
            # SIGKILL would reach the first process alone, and leave its children answering.
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            self._process = None

    def _url(self, database):
        return f"postgresql://{_USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _sql(self, statement):
        command = [self._bin / "psql", "--no-psqlrc", "-c", statement, self._url("postgres")]
        return subprocess.run(command, capture_output=True, text=True)
