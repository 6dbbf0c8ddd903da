"""Reach the daemon, and stop it. Stopping must work with a typo in the settings, since the daemon runs on."""

from pathlib import Path
from typing import TypedDict

from remora.base.errors import RemoraError
from remora.daemon import control
from remora.operations.access import caught_up, open_despite_settings, refuse_foreign_state
from remora.project import Project
from remora.registry import refs


class Stopped(TypedDict):
    stopped: int | None
    """The daemon's pid, or None if none ran."""


def stop(path: Path | None = None) -> Stopped:
    project, fault = open_despite_settings(path)
    refuse_foreign_state(project)
    pid = control.stop(project)
    if pid is None and fault:
        raise fault  # The settings may name another state folder, with a daemon in it.
    return {"stopped": pid}


def sign_in_link(project: Project, ref: str | None = None) -> str:
    """A link to the dashboard, or to one agent's page, that holds the token."""
    from urllib.parse import urlencode

    refuse_foreign_state(project)
    daemon = control.running(project)
    if not daemon or "url" not in daemon:
        raise RemoraError("No daemon is serving this project yet. Run `remora serve`, and let it catch up.")
    page = "/"
    if ref is not None:
        with caught_up(project) as db:
            page = f"/agents/{refs.resolve(db, project, ref).agent_id}"
    return f"{daemon['url']}/login?{urlencode({'token': daemon['token'], 'next': page}, safe='/')}"


def install_service(project: Project) -> str:
    from remora.daemon import service

    refuse_foreign_state(project)
    return service.install(project)


def uninstall_service(path: Path | None = None) -> str:
    from remora.daemon import service

    return service.uninstall(open_despite_settings(path)[0])
