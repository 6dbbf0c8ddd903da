"""Check an installation, and say how to mend what is wrong. Each check runs whatever the others found."""

import os
import sqlite3
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple, TypedDict

from remora.base.errors import RemoraError
from remora.base.wording import counted
from remora.daemon.limits import watch_limit
from remora.operations.access import open_despite_settings, stored
from remora.project import Project, git, trust, worktree
from remora.project.settings_files import settings_files
from remora.reconcile import provision
from remora.registry import SCHEMA_VERSION, database
from remora.registry.database import is_copy
from remora.registry.tables import agents, link_store
from remora.turns import roles

_AGAIN = "Correct that, and run `remora doctor` again."
_REBUILD = "Move it away and run `remora apply` to rebuild it from the agents' folders, or run `remora state reset`."


class Diagnosis(TypedDict):
    check: str
    ok: bool
    message: str
    fix: str | None


class _Verdict(NamedTuple):
    message: str
    fix: str | None = None


def doctor(path: Path | None = None) -> list[Diagnosis]:
    """One entry per check. It takes a path, not a project, because opening the project is the first check."""
    try:
        project, fault = open_despite_settings(path)
    except RemoraError as error:
        return _entries({"project": _Verdict(str(error), _AGAIN)})
    settings = _Verdict(str(fault), f"{_AGAIN} The other checks used the defaults.") if fault else _settings(project)
    registry, sqlite = _tried(_registry, project), _tried(_sqlite, project)
    verdicts = {"settings": settings, "registry": registry}
    if registry.fix is None and sqlite.fix is None:
        verdicts["folders"] = _tried(_folders, project)
    verdicts["watches"] = _tried(_watches, project)
    verdicts |= {"sqlite": sqlite, "git": _tried(_git, project)}
    if not fault and trust.role_files(project.root):
        verdicts["roles"] = _tried(_roles, project)
    return _entries(verdicts)


def _entries(verdicts: dict[str, _Verdict]) -> list[Diagnosis]:
    return [
        {"check": name, "ok": fix is None, "message": message, "fix": fix} for name, (message, fix) in verdicts.items()
    ]


def _tried(check: Callable[[Project], _Verdict], project: Project) -> _Verdict:
    try:
        return check(project)
    except (RemoraError, OSError) as error:
        return _Verdict(str(error), _AGAIN)


def _settings(project: Project) -> _Verdict:
    if untrusted := project.settings.awaiting_trust:
        return _Verdict(
            f"Ignored, because this project is not trusted as it now stands: {', '.join(untrusted)}.",
            "Read them, and run `remora trust`.",
        )
    if withheld := project.settings.withheld:
        return _Verdict(
            f"Ignored, because a project may not set them: {', '.join(withheld)}.",
            "Move them to your own config.toml, or set them as REMORA_* variables.",
        )
    present = [str(file) for file in settings_files(project.root) if file.is_file()]
    variables = (f"REMORA_{field.name.upper()}" for field in fields(project.settings) if field.name != "withheld")
    present += filter(os.environ.get, variables)
    return _Verdict(f"Valid ({', '.join(present)})." if present else "The defaults; there is no settings file.")


def _roles(project: Project) -> _Verdict:
    found = roles.load(project)
    if found.errors:
        return _Verdict(" ".join(found.errors), _AGAIN)
    return _Verdict(found.notice or f"{counted(len(found.roles), 'role')}, valid and trusted.")


def _sqlite(_: Project) -> _Verdict:
    database.require_sqlite()
    if missing := database.missing_features():
        return _Verdict(
            f"SQLite {sqlite3.sqlite_version} was built without {' and '.join(missing)}.",
            "Install Remora with another Python, such as those of python.org, uv or conda.",
        )
    return _Verdict(f"Version {sqlite3.sqlite_version}.")


def _git(project: Project) -> _Verdict:
    if git.git_dir(project.root) is None:
        return _Verdict("The project is in no repository, and needs none.")
    git.run(project.root, "ls-files", "--unmerged")  # Git reads its settings and the index for this.
    return _Verdict("Git reads the repository.")


def _registry(project: Project) -> _Verdict:
    if not os.path.lexists(project.registry_path):
        return _Verdict("There is none yet; `remora apply` or `remora serve` makes it.")
    with stored(project) as db:
        if faults := database.damage(db):
            return _Verdict(f"{project.registry_path} is damaged: {'; '.join(faults)}.", _REBUILD)
        if is_copy(db):
            return _Verdict("Intact, in an older format. The next `remora apply` backs it up and migrates it.")
        return _Verdict(f"Intact, version {SCHEMA_VERSION}.")


def _folders(project: Project) -> _Verdict:
    with stored(project) as db:
        if link_store.awaits_first_links(db):
            return _Verdict(
                "The first scan has not finished.", "Wait for it, or if it was stopped, run `remora apply`."
            )
        failed = [entry for entry in agents.export_entries(db) if entry["status"] == "failed"]
        missing = provision.missing_folders(db, project.state_dir)
    if failed:
        return _Verdict(
            f"{counted(len(failed), 'agent')} could not be set up, such as {failed[0]['fqn']}: {failed[0]['error']}",
            "Remove the cause and run `remora apply`. `remora state export` lists every failure.",
        )
    if missing:
        return _Verdict(f"Missing or incomplete: {counted(len(missing), 'folder')}.", "Run `remora apply`.")
    return _Verdict("Every agent has its folder.")


def _watches(project: Project) -> _Verdict:
    if project.settings.poll:
        return _Verdict("None are needed, since `poll` is set.")
    needed, limit = len(worktree.list_files(project).folders), watch_limit()
    if limit is None:
        return _Verdict(f"{counted(needed, 'folder')} to watch; this system states no limit.")
    message = f"{counted(needed, 'folder')} to watch, of {limit:,} that all your programs share."
    if needed <= limit:
        return _Verdict(message)
    return _Verdict(
        message + " The daemon will poll, which is slower.",
        f"Run `sudo sysctl fs.inotify.max_user_watches={max(524_288, 2 * needed)}`, or `exclude` some folders.",
    )
