import os
import tempfile
from pathlib import Path

import pytest

from support import Repo


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the settings, services or git identity of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("REMORA_", "XDG_", "GIT_", "OPENAI_", "ANTHROPIC_")) or name in (
            "NO_COLOR",
            "NOTIFY_SOCKET",
            "WATCHDOG_USEC",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return home


@pytest.fixture
def repo(tmp_path):
    """An empty git repository on branch `main`."""
    project = Repo(tmp_path.resolve() / "project")
    project.git("init", "-q", "-b", "main")
    return project


@pytest.fixture
def scratch():
    """A folder in memory where the system has one, for tests that make hundreds of projects."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    from browsers import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def swarm(repo):
    from remora.core import SwarmState

    async with SwarmState(repo.root / ".remora/swarm_state.db") as state:
        yield state
