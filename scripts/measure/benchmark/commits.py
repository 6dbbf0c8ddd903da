"""The source files that a commit changed, read from a clone. Nothing in them is ever built or run."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from remora import languages


def changed_files(clone: Path, commit: str) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """Their contents by path, in the commit's first parent and in the commit."""
    sides: tuple[dict[str, bytes], dict[str, bytes]] = ({}, {})
    for path, modes, blobs in _changes(clone, commit):
        for side, mode, blob in zip(sides, modes, blobs, strict=True):
            # The other modes are those of a missing file, a symlink and a submodule.
            if mode.startswith("100") and languages.is_source(path):
                side[path] = _git(clone, "cat-file", "blob", blob)
    return sides


def _changes(clone: Path, commit: str) -> Iterator[tuple[str, list[str], list[str]]]:
    listed = _git(clone, "diff-tree", "-r", "-z", "--no-renames", "--end-of-options", f"{commit}^", commit)
    fields = os.fsdecode(listed).split("\0")[:-1]
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        parts = header.removeprefix(":").split()
        yield path, parts[:2], parts[2:4]


def _git(clone: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *args], stdout=subprocess.PIPE, check=True).stdout


def clone_of(repo: str, clones: str) -> Path:
    """`clones` is a folder with a clone of each `owner/name`, or a pattern such as `DIR/{owner}/{name}`."""
    owner, name = repo.split("/")
    return Path(clones.format(owner=owner, name=name)) if "{" in clones else Path(clones, name)
