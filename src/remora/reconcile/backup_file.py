"""The format of a backup: a zip file with a manifest, the registry, and the files that no pass could make again."""

import json
import os
import re
import shutil
import sqlite3
import time
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import TypedDict, cast

from remora.base.clock import iso_time
from remora.base.errors import RemoraError
from remora.base.whole_files import flush_folder
from remora.base.wording import printable, shortened
from remora.folders.paths import InvalidAgentId, validate_id
from remora.registry import SCHEMA_VERSION, backups

REGISTRY = "registry.db"

_FORMAT = 1
_MANIFEST = "remora-backup.json"
_MEMBER = re.compile(
    r"registry\.db|agents/(?=([^/]{1,2}))\1/\1[^/]*/(workspace\.db|state\.jsonl)|tasks/[0-9]{3,9}-[^/]*\.json"
    r"|notes/[^/]+\.md"
)
_MAX_MANIFEST_BYTES = 2**26


class Manifest(TypedDict):
    format: int
    created: str
    project: str
    files: list[str]


class _Unusable(Exception):
    """Says why, as a phrase."""


def is_member(name: str) -> bool:
    """Whether a backup may hold a file of this name. No such name leads out of its folder."""
    try:
        return bool(_MEMBER.fullmatch(name)) and all(map(validate_id, name.split("/")))
    except InvalidAgentId:
        return False


def pack(folder: Path, target: Path, root: Path) -> Manifest:
    """Make `target`, whole or not at all, from the files in a folder on its disk. Returns the manifest."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    manifest: Manifest = {"format": _FORMAT, "created": iso_time(time.time()), "project": str(root), "files": names}
    draft = folder / "draft"
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
            for name in names:
                archive.write(folder / name, name)
        file.flush()
        os.fsync(file.fileno())
    try:
        os.link(draft, target)
    except OSError:  # Either the name is taken, which this finds too, or the disk has no hard links.
        open(target, "xb").close()
        os.replace(draft, target)
    flush_folder(target.parent)
    return manifest


def unpack(source: Path, folder: Path) -> Manifest:
    """Fill an empty folder, with the registry in the current format. Returns the manifest, if all of it is sound."""
    try:
        if not source.is_file():
            raise _Unusable("it is not a file" if source.exists() else "it does not exist")
        with zipfile.ZipFile(source) as archive:
            manifest = _manifest(archive)
            if sum(each.file_size for each in archive.infolist()) > shutil.disk_usage(folder).free:
                raise _Unusable(f"it would not fit into {folder.parent}; free some space there, or set TMPDIR")
            for name in manifest["files"]:
                archive.extract(name, folder)
        _check_registry(folder / REGISTRY)
        return manifest
    except _Unusable as error:
        reason = str(error)
    except OSError as error:
        reason = error.strerror or str(error)
    except (zipfile.BadZipFile, zlib.error, sqlite3.Error, EOFError, RuntimeError, ValueError, RemoraError) as error:
        reason = f"it is damaged, or is no backup ({shortened(str(error), 200)})"
    raise RemoraError(printable(f"Cannot restore {source}: {reason}. Nothing was changed."))


def _manifest(archive: zipfile.ZipFile) -> Manifest:
    names = archive.namelist()
    if _MANIFEST not in names or archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES:
        raise _Unusable("it was not made by `remora backup`")
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in archive.infolist()):
        raise _Unusable("it is damaged, or was packed again in another way")
    manifest = json.loads(archive.read(_MANIFEST))
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise _Unusable("its manifest is damaged")
    _refuse_newer(manifest["format"], _FORMAT)
    names.remove(_MANIFEST)
    for name in names:
        if not is_member(name):
            raise _Unusable(f"it holds '{shortened(name, 80)}', which is no part of a backup")
    if manifest.get("files") != sorted(set(names)) or len(set(names)) < len(names) or REGISTRY not in names:
        raise _Unusable("it does not hold the files that its manifest lists")
    return cast(Manifest, manifest)


def _refuse_newer(found: int, known: int) -> None:
    if found > known:
        raise _Unusable(f"a newer Remora made it (format {found}; this one reads up to {known}), so upgrade Remora")


def _check_registry(path: Path) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        _refuse_newer(backups.format_of(db), SCHEMA_VERSION)
        if not backups.make_current(db, path):
            raise _Unusable("its registry is damaged")
