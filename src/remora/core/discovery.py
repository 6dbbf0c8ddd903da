"""Every node of a project, with no registry involved."""

import os
from pathlib import Path

from remora import languages
from remora.base.nodes import CSTNode
from remora.project import Project, foreign_code, worktree
from remora.project.settings import load_settings
from remora.reconcile.parsing import parse_many

__all__ = ["CSTNode", "discover"]


def discover(root: str | os.PathLike[str]) -> list[CSTNode]:
    """The files, classes and functions below `root`, by path and line. A broken file is one node with an `error`."""
    root = Path(root).resolve(strict=True)
    settings = load_settings(root)
    listing = worktree.list_files(Project(root, root / ".remora", settings))
    errors = {path: listing.skipped.get(path, "it cannot be read") for path in listing.unreadable}
    contents = []
    for path in listing.files:
        try:
            data = worktree.read_source(root, path)[0]
            if languages.of_content(path, data) is not languages.TEXT and not foreign_code.by_content(
                settings, path, data
            ):
                contents.append((path, data))
        except FileNotFoundError:
            continue
        except worktree.Unreadable as error:
            errors[path] = str(error)
    found = [
        [CSTNode("file", Path(path).name, path, path, 1, 1, error=error, language=languages.of(path).name)]
        for path, error in errors.items()
    ]
    found += parse_many(contents)
    return [node for nodes in sorted(found, key=lambda nodes: nodes[0].file_path) for node in nodes]
