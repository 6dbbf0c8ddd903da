"""Which files of a project get agents: what git would track or offer to add, within the settings.

A partial listing is the full walk, kept to the branches that lead to the given paths. The two cannot disagree, and a
name counts only as the folder spells it, which matters where the file system ignores letter case.
"""

import os
from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from remora import languages
from remora.base import globs
from remora.base.regular_files import (
    NOT_REGULAR,
    SYMLINK,
    Unreadable,
    cannot_read,
    read_or_empty,
    read_regular,
    too_large,
)
from remora.languages import MAX_BYTES
from remora.project import STATE_DIR_NAME, Project, foreign_code, git, sparse
from remora.project.gitignore import Rules, inherited_rules

__all__ = ["Listing", "Unreadable", "has_shebang", "list_files", "not_checked_out", "read_source", "source_filter"]

_LITTER = (".#", "._", ".~", ".!")
"""Emacs locks, macOS resource forks, and the temporary files of Jupyter and BSD sed."""
_NEVER_LISTED = (".git", STATE_DIR_NAME)


@dataclass
class Listing:
    """Paths are relative to the root, with forward slashes."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """What was left out although the user may expect it, and why."""
    unreadable: set[str] = field(default_factory=set)
    """Files and folders that exist but cannot be used now. The agents at or below them stay."""
    undecided: set[str] = field(default_factory=set)
    """Ignored files and folders that may be tracked. Git could not say, for the reason in `git_failure`."""
    git_failure: str = ""
    folders: list[str] = field(default_factory=list)
    """The folders to watch, parents first. The root is the empty string."""


def list_files(project: Project, under: Iterable[str] | None = None, also: Container[str] = ()) -> Listing:
    """The project's source files, or only those at or below the relative paths `under`, existing or not.

    `also` has the paths of other files to list: pinned text, and scripts that may have lost their first line.
    """
    return _Walk(project, also).run({""} if under is None else {_normalised(path) for path in under})


def not_checked_out(project: Project) -> set[str]:
    """The files within the settings that git keeps off the disk. A folder stands for all that is in it."""
    walk = _Walk(project, ())
    return sparse.absent(project.root, walk.is_chosen)


def source_filter(project: Project) -> Callable[[str], bool]:
    """Whether the settings would give agents to a source file that git tracked at some path."""
    walk = _Walk(project, ())
    return lambda path: (
        path.endswith(walk.suffixes) and not foreign_code.by_path(project.settings, path) and walk.is_chosen(path)
    )


def has_shebang(path: str | os.PathLike[str]) -> bool:
    """Whether a file with no suffix is a Python script."""
    try:
        # A FIFO would block.
        with open(
            path, "rb", 0, opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))
        ) as file:
            return languages.of_content("script", file.read(256) or b"") is languages.PYTHON
    except OSError:
        return False


def read_source(root: Path, path: str) -> tuple[bytes, os.stat_result]:
    """A listed file's bytes and status. Raises `FileNotFoundError` or `Unreadable`, whatever it has since become."""
    return read_regular(os.path.join(root, path), MAX_BYTES, follow=False)


class _Walk:
    def __init__(self, project: Project, also: Container[str]) -> None:
        self.root, self.settings, self.also = project.root, project.settings, also
        self.suffixes = languages.suffixes_of(project.settings.languages)
        self.families = {languages.named(name).family for name in project.settings.languages}
        self.listing = Listing()
        include, exclude = project.settings.include, project.settings.exclude
        self.included = globs.covering(include) if include else None
        self.excluded = globs.covering(exclude) if exclude else None
        self.include_folders = [globs.literal_folder(globs.anchored(pattern) + "/") for pattern in include]
        inside = project.state_dir.is_relative_to(self.root)
        self.state_dir = project.state_dir.relative_to(self.root).as_posix() if inside else None

    @cached_property
    def tracked(self) -> frozenset[str]:
        named = sorted(self.also) if isinstance(self.also, Collection) else []
        try:
            return git.tracked(self.root, (*self.suffixes, ".json", *named))
        except git.Failed as error:
            self.listing.git_failure = str(error)
            return frozenset()

    def run(self, targets: set[str]) -> Listing:
        on_the_way = git.with_folders(targets)
        base = os.path.join(self.root, "")
        root_is_environment = False
        # The rules are None inside an ignored folder, where only tracked files count.
        pending: list[tuple[str, Rules | None, bool]] = [("", inherited_rules(self.root), "" in targets)]
        while pending:
            folder, rules, whole = pending.pop()
            try:
                with os.scandir(base + folder) as scan:
                    entries = {entry.name: entry for entry in scan}
            except OSError as error:
                # A root that is gone must not look like a project whose files were all deleted.
                if not folder or not isinstance(error, FileNotFoundError | NotADirectoryError):
                    self.skip(folder, cannot_read(error), keep_agents=True)
                continue
            if "pyvenv.cfg" in entries or "conda-meta" in entries:
                if folder:
                    continue
                root_is_environment = True
            if folder and ".git" in entries and git.own_git_dir(self.root / folder):
                continue
            if root_is_environment:
                entries.pop("site-packages", None)
            prefix = folder and folder + "/"
            if rules and ".gitignore" in entries:
                rules = rules.extended(prefix, read_or_empty(entries[".gitignore"].path, follow=False))
            if whole:
                self.listing.folders.append(folder)
            for name, entry in entries.items():
                if not whole and prefix + name not in on_the_way:
                    continue
                try:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    path = prefix + name
                    is_candidate = is_folder or name.endswith(self.suffixes) or self.is_other_candidate(entry, path)
                    if is_candidate and (below := self.visit(entry, path, is_folder, rules, whole or path in targets)):
                        pending.append(below)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    self.skip(prefix + name, cannot_read(error), keep_agents=True)
        self.listing.folders.sort()
        self.listing.files = dict(sorted(self.listing.files.items()))
        return self.listing

    def is_chosen(self, path: str) -> bool:
        return not (self.excluded and self.excluded(path)) and bool(not self.included or self.included(path))

    def is_other_candidate(self, entry: os.DirEntry[str], path: str) -> bool:
        """Whether an entry that is no folder and has no source suffix is listed, or reported as skipped."""
        if path in self.also:
            return True
        if entry.is_symlink():
            return os.path.isdir(entry)
        if "." not in entry.name:
            return "python" in self.settings.languages and entry.is_file() and has_shebang(entry)
        is_context = languages.is_context(path) and languages.linked_by(path).family in self.families
        return is_context and not foreign_code.by_path(self.settings, path)

    def visit(
        self, entry: os.DirEntry[str], path: str, is_folder: bool, rules: Rules | None, wanted: bool
    ) -> tuple[str, Rules | None, bool] | None:
        """Record one entry. For a folder to go into, return what the walk needs there."""
        name = entry.name
        if name in _NEVER_LISTED or path == self.state_dir or (self.excluded and self.excluded(path)):
            return None
        included = not self.included or self.included(path)
        if not included and not (is_folder and self.may_lead_to_included(path)):
            return None
        if rules is None or rules.ignores(path, is_folder):
            # Nearly every project has a `__pycache__`, and asking what is tracked takes a git process.
            if name == "__pycache__" or path not in self.tracked:
                if self.listing.git_failure:
                    self.listing.undecided.add(path)
                return None
            rules = None
        if not is_folder and name.startswith(_LITTER):
            return None
        if not name.isascii() and _printable(name) != name:
            if _printable(name).encode() == os.fsencode(name):
                self.skip(path, "its name needs a UTF-8 locale (or PYTHONUTF8=1)", keep_agents=True)
            elif wanted:
                self.skip(path, "its name is not valid UTF-8")
        elif is_folder:
            # Names such as `chart.js` are usual for folders.
            if wanted and included and name.endswith(".py"):
                self.skip(path, "a folder, not a file (the files in it are not skipped)")
            return path, rules, wanted
        elif wanted:
            self.add_file(entry, path)
        return None

    def add_file(self, entry: os.DirEntry[str], path: str) -> None:
        if path.endswith(self.suffixes) and (foreign := foreign_code.by_path(self.settings, path)):
            self.skip(*foreign)
        elif not entry.is_file(follow_symlinks=False):
            self.skip(path, SYMLINK if entry.is_symlink() else NOT_REGULAR)
        # On Windows the entry's own status has no inode, and so would differ from the one that `read_source` gives.
        elif (status := os.lstat(entry.path)).st_size > MAX_BYTES:
            self.skip(path, too_large(MAX_BYTES), keep_agents=True)
        else:
            self.listing.files[path] = status

    def may_lead_to_included(self, path: str) -> bool:
        return any(
            not start or f"{start}/".startswith(f"{path}/") or path.startswith(f"{start}/")
            for start in self.include_folders
        )

    def skip(self, path: str, reason: str, *, keep_agents: bool = False) -> None:
        path = _printable(path)
        self.listing.skipped[path or "."] = reason
        if keep_agents:
            self.listing.unreadable.add(path)


def _normalised(path: str) -> str:
    return "/".join(name for name in path.split("/") if name not in ("", "."))


def _printable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")
