"""What is running, tracked and skipped."""

from typing import TypedDict

from remora.base.nodes import Skipped
from remora.daemon.control import Announcement, running
from remora.operations.access import stored
from remora.operations.turns import Usage, usage
from remora.past.cache import Progress, progress
from remora.project import Project
from remora.registry.tables import agents, events, files
from remora.registry.tables.agents import AgentCounts
from remora.workers.census import Workers


class Daemon(TypedDict):
    pid: int
    mode: str
    started: str
    url: str


class ProjectStatus(TypedDict):
    project: str
    state_dir: str
    has_registry: bool
    daemon: Daemon | None
    agents: AgentCounts
    turns: Usage
    workers: Workers | None
    last_seq: int
    past: Progress | None
    """How much of git's history has been read. None until something has asked for it."""
    skipped: list[Skipped]


def status(project: Project) -> ProjectStatus:
    daemon, workers = running(project), None
    if url := project.settings.turns_url:
        from remora.workers.turns_database import census

        workers = census(url)
    with stored(project) as db:
        return {
            "project": str(project.root),
            "state_dir": str(project.state_dir),
            "has_registry": project.registry_path.exists(),
            "daemon": _without_token(daemon) if daemon else None,
            "agents": agents.counts(db),
            "turns": usage(project),
            "workers": workers,
            "last_seq": events.last_seq(db),
            "past": progress(project),
            "skipped": [{"path": path, "reason": reason} for path, reason in sorted(files.skipped(db).items())],
        }


def _without_token(daemon: Announcement) -> Daemon:
    """The fields are named one by one, because `daemon.json` is private and a status is pasted into bug reports."""
    return {
        "pid": daemon["pid"],
        "mode": daemon.get("mode"),
        "started": daemon.get("started"),
        "url": daemon.get("url"),
    }
