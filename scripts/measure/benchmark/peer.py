"""The peer code-review-graph, in an environment of its own and with its default settings."""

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

NAME, VERSION = "code-review-graph", "2.3.9"
_STATE = ".code-review-graph"


def install(python: Path, python_version: str) -> Path:
    """Its command, on the interpreter that Remora runs on."""
    home = CACHE / f"{NAME}-{VERSION}-python-{python_version}"
    if not (home / "installed").exists():
        print(f"Installing {NAME} {VERSION} into {home}...", file=sys.stderr)
        subprocess.run([python, "-m", "venv", "--clear", home], check=True)
        pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, f"{NAME}=={VERSION}"], stdout=sys.stderr, check=True)
        (home / "installed").touch()
    return home / "bin" / NAME


def first_builds(project: Project, runs: int) -> list[float]:
    samples = []
    for _ in range(runs):
        project.set_aside(_STATE)
        samples.append(project.time("build", "--repo", "."))
    return samples


def unchanged_updates(project: Project, runs: int) -> list[float]:
    return [project.time("update", "--repo", ".") for _ in range(runs)]


def updates_after(project: Project, edits: Iterable[Edit]) -> list[float]:
    samples = []
    for edit in edits:
        path = project.make(edit)
        samples.append(project.time("update", "--repo", "."))
        with closing(sqlite3.connect(project.root / _STATE / "graph.db")) as db:
            digest = sha256(path.read_bytes()).hexdigest()
            if not db.execute("SELECT 1 FROM nodes WHERE file_hash = ?", (digest,)).fetchone():
                raise BenchmarkError(f"{NAME} did not take in the edit to {path}.")
        # It asks git what has changed, so an edit that stayed uncommitted would count against its later runs.
        project.commit()
        project.run("update", "--repo", ".")
    return samples
