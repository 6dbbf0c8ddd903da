"""What is running, tracked and skipped."""

from typing import Any

from remora.daemon.control import running
from remora.operations.access import stored
from remora.operations.turns import usage
from remora.project import Project
from remora.registry.tables import agents, events, files


def status(project: Project) -> dict[str, Any]:
    daemon, workers = running(project), None
    if url := project.settings.turns_url:
        from remora.workers.turns_database import census

        workers = census(url)
    with stored(project) as db:
        return {
            "project": str(project.root),
            "state_dir": str(project.state_dir),
            "has_registry": project.registry_path.exists(),
            # Named one by one, because daemon.json is private and this is pasted into bug reports.
            "daemon": daemon and {key: daemon.get(key) for key in ("pid", "mode", "started", "url")},
            "agents": agents.counts(db),
            "turns": usage(project),
            "workers": workers,
            "last_seq": events.last_seq(db),
            "skipped": [{"path": path, "reason": reason} for path, reason in sorted(files.skipped(db).items())],
        }
