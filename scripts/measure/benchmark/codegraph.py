"""The peer codegraph, from npm and with its default settings."""

import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from benchmark.corpus import CACHE
from benchmark.edits import Edit
from benchmark.project import BenchmarkError, Project

NAME, VERSION = "codegraph", "1.6.1"
ENVIRONMENT = {"DO_NOT_TRACK": "1", "CODEGRAPH_TELEMETRY": "0"}
ENVIRONMENT |= {f"CODEGRAPH_NO_{each}": "1" for each in ("UPDATE_CHECK", "DOWNLOAD", "DAEMON")}
_STATE = ".codegraph"


def install() -> Path:
    """Its command, from the package for this platform, so that no launcher's start-up is counted."""
    home = CACHE / f"{NAME}-{VERSION}"
    pattern = f"node_modules/@colbymchenry/{NAME}-*/bin/{NAME}"
    if not any(home.glob(pattern)):
        print(f"Installing {NAME} {VERSION} into {home}...", file=sys.stderr)
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", home]
        subprocess.run([*npm, f"@colbymchenry/{NAME}@{VERSION}"], stdout=sys.stderr, check=True)
    return next(home.glob(pattern))


def first_builds(project: Project, runs: int) -> list[float]:
    samples = []
    for _ in range(runs):
        project.set_aside(_STATE)
        samples.append(project.time("init", "."))
    return samples


def unchanged_updates(project: Project, runs: int) -> list[float]:
    return [project.time("sync", ".") for _ in range(runs)]


def updates_after(project: Project, edits: Iterable[Edit]) -> list[float]:
    samples = []
    for edit in edits:
        path = project.make(edit)
        samples.append(project.time("sync", "."))
        with closing(sqlite3.connect(project.root / _STATE / "codegraph.db")) as db:
            digest = sha256(path.read_bytes()).hexdigest()
            if not db.execute("SELECT 1 FROM files WHERE content_hash = ?", (digest,)).fetchone():
                raise BenchmarkError(f"{NAME} did not take in the edit to {path}.")
    return samples
