"""Every node of a project, with no registry involved."""

import os
from pathlib import Path

from remora.base.nodes import CSTNode
from remora.project import Project, worktree
from remora.project.settings import load_settings
from remora.reconcile.parsing import parse_many

__all__ = ["CSTNode", "discover"]


def discover(root: str | os.PathLike[str]) -> list[CSTNode]:
    """The files, classes and functions below `root`, by path and line. A broken file is one node with an `error`."""
    root = Path(root).resolve(strict=True)
    listing = worktree.list_files(Project(root, root / ".remora", load_settings(root)))
    errors = {path: listing.skipped.get(path, "it cannot be read") for path in listing.unreadable}
    contents = []
    for path in listing.files:
        try:
            contents.append((path, worktree.read_source(root, path)[0]))
        except FileNotFoundError:
            continue
        except worktree.Unreadable as error:
            errors[path] = str(error)
    found = [[CSTNode("file", Path(path).name, path, path, 1, 1, error=error)] for path, error in errors.items()]
    found += parse_many(contents)
    return [node for nodes in sorted(found, key=lambda nodes: nodes[0].file_path) for node in nodes]
