"""What keeps Remora from seeing a guard's code as it is now."""

import os
import posixpath
import re
import sqlite3
from functools import cached_property
from typing import NamedTuple

from remora import languages
from remora.base import fqns, globs
from remora.base.regular_files import SYMLINK, Unreadable, cannot_read, read_or_empty
from remora.project import Project, worktree
from remora.project.sparse import NOT_CHECKED_OUT
from remora.registry.tables import files

_MOST_SEARCHED = 200


class Obstacle(NamedTuple):
    path: str
    """A file or a folder."""
    cause: str

    def __str__(self) -> str:
        return f"{self.path} {self.cause}"

    @property
    def is_absent(self) -> bool:
        """Whether git keeps it off the disk, so that it cannot have been edited here."""
        return NOT_CHECKED_OUT in self.cause


class Obstacles:
    """For one look at the registry and the work tree."""

    def __init__(self, project: Project, db: sqlite3.Connection) -> None:
        self._project, self._db = project, db

    def before(self, path: str, *, is_lost: bool) -> Obstacle | None:
        """`path` is the code's file. Lost code has no active agent, and is removed only if nothing may hide it."""
        if reason := self._skipped.get(path):
            return _obstacle(path, reason)
        for folder in _folders_of(path):
            reason = self._skipped.get(folder, "")
            # Other reasons for a folder, such as `vendored`, do not hold for every file in it.
            if reason.startswith(("cannot be read", "its name", NOT_CHECKED_OUT)):
                return _obstacle(folder, reason)
        return self._left_out(path) if is_lost else None

    @cached_property
    def _skipped(self) -> dict[str, str]:
        return files.skipped(self._db)

    def _left_out(self, path: str) -> Obstacle | None:
        """Why the registry lacks a file that is on the disk."""
        root, settings = self._project.root, self._project.settings
        if files.has_parsed(self._db, path):
            return None
        if link := next((each for each in (*_folders_of(path), path) if os.path.islink(root / each)), None):
            return _obstacle(link, SYMLINK)
        try:
            os.lstat(root / path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return _obstacle(path, cannot_read(error))
        if languages.is_source(path) and (language := languages.of(path).name) not in settings.languages:
            return Obstacle(path, f"is {language}, which the setting `languages` leaves out")
        if settings.exclude and globs.covering(settings.exclude)(path):
            return Obstacle(path, "is left out by the setting `exclude`")
        if settings.include and not globs.covering(settings.include)(path):
            return Obstacle(path, "is left out by the setting `include`")
        listing = worktree.list_files(self._project, [path], [path])
        if listing.skipped:
            return _obstacle(*min(listing.skipped.items()))
        if os.path.isdir(root / path):
            return None
        if path not in listing.files:
            return Obstacle(path, "is ignored by git, or lies in a nested repository or a virtual environment")
        try:
            file = languages.parse(path, worktree.read_source(root, path)[0])[0]
        except FileNotFoundError:
            return None
        except Unreadable as error:
            return _obstacle(path, error.reason)
        if file.error:
            return _obstacle(path, file.error)
        is_script = file.language == "text" and languages.of(path) is languages.PYTHON
        return Obstacle(path, "does not start with a `#!` line that names Python") if is_script else None

    def hiding(self, fqn: str, path: str) -> Obstacle | None:
        """A skipped file to which the code may have moved: it has the old file's name, or mentions the code's."""
        name = re.compile(rf"(?<!\w){re.escape(fqns.last_name(fqn))}(?!\w)".encode())
        family = languages.of(path).family
        others = [each for each in self._skipped if languages.is_source(each) and languages.of(each).family == family]
        for other in others[:_MOST_SEARCHED]:
            reason = self._skipped[other]
            if (
                "track_anyway" not in reason
                and reason != NOT_CHECKED_OUT
                and (
                    posixpath.basename(other) == posixpath.basename(path)
                    or (fqn != path and name.search(read_or_empty(self._project.root / other, follow=False)))
                )
            ):
                return _obstacle(other, reason)
        return None


def _obstacle(path: str, reason: str) -> Obstacle:
    """From a reason as `status` gives it for a skipped file."""
    if re.match(r"line \d+: ", reason):
        return Obstacle(path, f"{'is not text' if 'binary' in reason else 'does not parse'} ({reason})")
    if reason == NOT_CHECKED_OUT:
        return Obstacle(path, f"is {reason}")
    return Obstacle(path, reason if reason.startswith("cannot") else f"is skipped ({reason})")


def _folders_of(path: str) -> list[str]:
    return [path[: found.start()] for found in re.finditer("/", path)]
