"""A throwaway project for the scoring scripts, with passes made in this process."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from remora.project import Project
from remora.project.settings import Settings
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry


@dataclass
class Scratch:
    project: Project
    db: sqlite3.Connection

    def load(self, tree: Path) -> None:
        """Put a tree in place of what was there, and make a pass."""
        shutil.rmtree(self.project.root, ignore_errors=True)
        shutil.copytree(tree, self.project.root, copy_function=shutil.copyfile)
        reconcile(self.project, self.db, cause="start-up")

    def save(self, texts: Collection[tuple[str, bytes | None]]) -> None:
        """Write files, or delete them for None, and make a pass over those alone."""
        for path, text in texts:
            if text is None:
                (self.project.root / path).unlink()
            else:
                (self.project.root / path).write_bytes(text)
        reconcile(self.project, self.db, paths=[path for path, _ in texts], cause="save")


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="remora-score-") as name:
        folder = Path(name).resolve()
        project = Project(folder / "project", folder / "state", Settings())
        project.root.mkdir()
        with closing(open_registry(project)) as db:
            yield Scratch(project, db)


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "n/a"
