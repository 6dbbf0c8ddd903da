"""Whether the user has allowed a project, as it now stands, to run code and to spend tokens.

The record lies outside the project, so a clone cannot bring one along. Callers use the very bytes that were hashed.
"""

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from remora.base.errors import RemoraError
from remora.base.regular_files import Unreadable, read_regular
from remora.base.whole_files import write_whole
from remora.project import scripts
from remora.project.settings_files import config_home, decoded, needing_trust, project_slug

ROLES = "swarm/roles"
_MAX_BYTES = 2**20


@dataclass(frozen=True)
class Survey:
    """All that trust covers, as read at one moment. Paths start at the project's root."""

    roles: list[str]
    files: dict[str, bytes]
    unreadable: dict[str, str]
    """The reason, by path."""
    settings: Mapping[str, Any]

    @cached_property
    def digests(self) -> dict[str, str]:
        contents = self.files | {f"setting {key}": json.dumps(value).encode() for key, value in self.settings.items()}
        hashed = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        return hashed | dict.fromkeys(self.unreadable, "unreadable")


def role_files(root: Path) -> list[str]:
    try:
        names = os.listdir(root / ROLES)
    except OSError:
        return []
    return sorted(f"{ROLES}/{name}" for name in names if name.endswith(".toml") and not name.startswith("."))


def survey(root: Path, settings: Mapping[str, Any] | None = None) -> Survey:
    """Read all that trust covers. A caller that has read the settings that need trust may pass them as `settings`."""
    files: dict[str, bytes] = {}
    unreadable: dict[str, str] = {}

    def read(path: str) -> None:
        try:
            files[path] = read_regular(root / path, _MAX_BYTES)[0]
        except FileNotFoundError:
            pass
        except Unreadable as error:
            unreadable[path] = error.reason

    roles = role_files(root)
    for path in roles:
        read(path)
    named = {each for path in roles for each in _named_by(files.get(path, b"")) if os.path.isfile(root / each)}
    for path in sorted({*_python_files(root), *named} - {*roles}):
        read(path)
    return Survey(roles, files, unreadable, needing_trust(root) if settings is None else settings)


def allows(root: Path, found: Survey) -> bool:
    return granted(root) == found.digests


def changed(root: Path, found: Survey) -> list[str]:
    """The files and settings whose change has made trust lapse. Empty if it holds, or was never given."""
    if (before := granted(root)) is None:
        return []
    return sorted({name for name, _ in before.items() ^ found.digests.items()})


def grant(root: Path, found: Survey) -> None:
    path = record_path(root)
    record = json.dumps({"root": os.path.realpath(root), "digests": found.digests})
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, path.with_suffix(f".{os.getpid()}"), record.encode())
    except OSError as error:
        raise RemoraError(
            f"Cannot record trust in {path.parent}: {error.strerror}. Set XDG_CONFIG_HOME to a writable folder."
        ) from error


def revoke(root: Path) -> bool:
    """Take trust back. Returns whether it had been given."""
    try:
        record_path(root).unlink()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def record_path(root: Path) -> Path:
    return config_home() / "remora" / "trust" / f"{project_slug(Path(os.path.realpath(root)))}.json"


def inside(path: str) -> str | None:
    """The path in its plain form, or None if it is spelled to lead out of the project."""
    plain = posixpath.normpath(path.replace("\\", "/"))
    return None if re.match(r"/|[A-Za-z]:|\.\.(/|$)", plain) or "\0" in plain else plain


def granted(root: Path) -> dict[str, str] | None:
    """The digests that the user last allowed."""
    try:
        record = json.loads(read_regular(record_path(root), 64 * _MAX_BYTES)[0])
        if record["root"] == os.path.realpath(root):
            return {name: str(digest) for name, digest in record["digests"].items()}
    except (OSError, Unreadable, ValueError, LookupError, TypeError, AttributeError):
        pass
    return None


def _python_files(root: Path) -> Iterator[str]:
    top = root / "swarm"
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names or Path(folder) == top / "notes":
            folders.clear()
            continue
        place = Path(folder).relative_to(root).as_posix()
        yield from (f"{place}/{name}" for name in names if name.endswith(".py") and not name.startswith("."))


def _named_by(role: bytes) -> Iterator[str]:
    """The code that a role names: its handler, or the script that it runs.

    A command's other arguments are its data, which may change.
    """
    import tomllib

    try:
        table = tomllib.loads(decoded(role))
    except (ValueError, RecursionError):
        return
    handler, command = table.get("python"), table.get("run")
    if isinstance(handler, str) and (path := inside(handler.rpartition(":")[0] or handler)):
        yield path
    if isinstance(command, list):
        words = [inside(word) or "" for word in command if isinstance(word, str)]
        yield from (word for word in words if word.startswith("swarm/") and not word.startswith("swarm/notes/"))
        yield from filter(None, map(inside, scripts.started_by([word for word in command if isinstance(word, str)])))
