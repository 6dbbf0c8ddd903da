"""The recorded inputs that differ between a commit and the work tree."""

import sqlite3
from collections.abc import Collection

from remora.registry.tables import recorded
from remora.runs.code_versions import CodeVersions


def between(db: sqlite3.Connection, earlier: sqlite3.Connection, paths: Collection[str]) -> list[int]:
    """`earlier` is the registry at the commit, and `paths` are the files that git says have changed since."""
    now, then = CodeVersions(db), CodeVersions(earlier)
    folders = {path.rpartition("/")[0] or "." for path in paths if path}
    return [
        number
        for number, each in recorded.inputs(db).items()
        if (each.sort == "code" and each.agent_id and now.of(each.agent_id) != then.of(each.agent_id))
        or (each.sort == "file" and each.subject in paths)
        or (each.sort == "setting" and each.subject in paths and not each.subject.endswith(".py"))
        or (each.sort == "folder" and each.subject in folders)
    ]
