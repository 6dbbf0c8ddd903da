"""Noticing that a project's folder has moved within its repository, and bringing its private notes along."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.whole_files import write_whole
from remora.project import Project, git, private_notes
from remora.project.private_notes import folder_of, has_notes, is_vacant


def follow(project: Project, old_root: Path | None, known_files: Collection[str]) -> None:
    """`old_root` is where the registry last saw the project, with `known_files` in it."""
    top, common = git.top_level(project.root), git.common_dir(project.root)
    if top is None or common is None:
        return
    own = private_notes.place_of(top, project.root)
    if old_root and old_root != project.root and (old := _noted_place(top, common, old_root)) not in (None, own):
        # A copy has the original's registry too, but leaves the original's files where they were.
        left = sum(os.path.lexists(top / str(old) / path) for path in known_files)
        if 2 * left < len(known_files) or not os.path.isdir(top / str(old)):
            _join(common, own, str(old), take=True)
    # The state folder stays behind when git makes the move, as in a pull, and a worktree has none yet.
    if stranded := _stranded(top, common, own):
        for old, new in _moves_in_git(top, own, stranded):
            other = old if new == own else new
            if folder_of(common, other) in stranded:
                # The top is never vacant, so a branch that has the old layout would not look there.
                _join(common, own, other, take=new == own != ".")


def forget(project: Project) -> None:
    """Drop the record of the project's places, unless another of them still has notes."""
    top, common = git.top_level(project.root), git.common_dir(project.root)
    if top and common and (groups := private_notes.recorded_places(common)):
        own = private_notes.place_of(top, project.root)
        kept = [
            group
            for group in groups
            if own not in group or any(any(folder_of(common, place).glob("notes/*")) for place in group)
        ]
        _record(common, kept)


def _record(common: Path, groups: list[list[str]]) -> None:
    path = private_notes.places_file(common)
    if groups:
        write_whole(path, path.with_suffix(f".{os.getpid()}"), json.dumps(groups).encode())
    else:
        path.unlink(missing_ok=True)


def _noted_place(top: Path, common: Path, old_root: Path) -> str | None:
    """The place of `old_root`, if it has notes. The repository may have moved as well."""
    if old_root.is_relative_to(top):
        places = [private_notes.place_of(top, old_root)]
    else:
        places = ["/".join(old_root.parts[start:]) for start in range(1, len(old_root.parts))]
    return next((place for place in places if has_notes(common, place)), None)


def _stranded(top: Path, common: Path, own: str) -> set[Path]:
    """The folders of notes whose place is vacant in this work tree."""
    found = set(private_notes.noted_folders(common)) - {folder_of(common, own), folder_of(common, ".")}
    if found:
        names = set(map(_name_in, found))
        namesakes = [each for each in git.tracked(top, ("",)) if each.rpartition("/")[2][:40] in names]
        found -= {folder_of(common, each) for each in namesakes if not is_vacant(top, each)}
    return found


def _name_in(folder: Path) -> str:
    """How the last name of the folder's place starts."""
    return folder.name.rpartition("-")[0]


def _moves_in_git(top: Path, own: str, stranded: set[Path]) -> Iterator[tuple[str, str]]:
    """The (old, new) places of the folders that became `own`, or that `own` became, on any branch or just now."""
    escaped = ("".join(f"\\{char}" if char in "\\*?[" else char for char in _name_in(each)) for each in stranded)
    others = [f":(glob)**/{name}*/**" for name in escaped]
    options = ("--no-renames", "--name-status", "--diff-filter=AD", "-z")
    paths = ("--", f":(literal){own}", *others)
    log = git.run(top, "log", "--all", "--full-history", "--no-show-signature", "--format=%x01%H", *options, *paths)
    for entry in log.split(b"\1")[1:]:
        commit, _, listed = entry.partition(b"\0")
        added, deleted = _added_and_deleted(listed.lstrip(b"\n"))
        moves = [(other, own, count) for other, count in _counterparts(own, added, deleted)]
        moves += [(own, other, count) for other, count in _counterparts(own, deleted, added)]
        # A few files that pass from one project to another do not make them one.
        yield from ((old, new) for old, new, count in moves if _count(top, commit.decode(), old) < count)
    if git.head(top) and (own == "." or not _count(top, "HEAD", own)):
        deleted = _added_and_deleted(git.run(top, "diff-index", *options, "HEAD", *paths))[1]
        # Git may not have been told of the new files yet.
        listed = git.run(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(literal){own}")
        yield from ((other, own) for other, _ in _counterparts(own, set(os.fsdecode(listed).split("\0")), deleted))


def _count(top: Path, commit: str, place: str) -> int:
    """How many files the commit has there."""
    return git.run(top, "ls-tree", "-r", "-z", commit, "--", f":(literal){place}").count(b"\0")


def _added_and_deleted(listed: bytes) -> tuple[set[str], set[str]]:
    fields = os.fsdecode(listed).split("\0")
    pairs = list(zip(fields[::2], fields[1::2], strict=False))
    return {path for status, path in pairs if status == "A"}, {path for status, path in pairs if status == "D"}


def _counterparts(own: str, ours: set[str], theirs: set[str]) -> list[tuple[str, int]]:
    """The folders most of whose files in `theirs` have a namesake below `own` in `ours`, and how many do."""
    total: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    for path in theirs:
        for folder in git.with_folders([path]) - {path}:
            total[folder] += 1
            matched[folder] += (own + path.removeprefix(folder)).removeprefix("./") in ours
    return [(folder, matched[folder]) for folder, count in total.items() if 2 * matched[folder] > count]


def _join(common: Path, own: str, other: str, *, take: bool) -> None:
    """Record that both places are one project's. With `take` the notes move, so a new project at `other` has none."""
    groups = private_notes.recorded_places(common)
    joined = {own, other}.union(*(group for group in groups if own in group or other in group))
    groups = [group for group in groups if joined.isdisjoint(group)] + [sorted(joined)]
    source, target = folder_of(common, other), folder_of(common, own)
    try:
        _record(common, groups)
        if take:
            _move_notes(source / "notes", target / "notes")
    except OSError as error:
        raise RemoraError(
            f"The project has moved, but its private notes in {source} cannot follow: {error.strerror}. "
            "Mend that and try again."
        ) from error


def _move_notes(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for note in source.glob("*"):
        if not os.path.lexists(target / note.name):
            with suppress(FileNotFoundError):  # Another worktree's pass was first.
                note.rename(target / note.name)
    with suppress(OSError):
        source.rmdir()
        source.parent.rmdir()
