"""One pass over a project, for programs that run an event loop."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import anyio.to_thread

from remora.base.nodes import CSTNode
from remora.core.discovery import discover
from remora.core.swarm_state import SubscriptionRegistry, SwarmState
from remora.project import Project
from remora.project.settings import load_settings
from remora.reconcile.reconciler import reconcile, reconcile_nodes
from remora.registry.database import connect
from remora.registry.plan import Report, ReportJson

__all__ = ["Discovery", "reconcile_on_startup"]

Discovery = Callable[[Path], Iterable[CSTNode]]


async def reconcile_on_startup(
    project_path: str | os.PathLike[str],
    swarm_state: SwarmState,
    subscriptions: SubscriptionRegistry,
    discovery: Discovery,
) -> ReportJson:
    """Reconcile a whole project with what `discovery` finds in it. Returns what `remora apply --json` prints.

    The subscriptions live in the same registry as `swarm_state`, and change in the same transaction.
    """
    root = Path(project_path).resolve()

    def run() -> Report:
        # Remora's own discovery gives the same nodes as a scan of the disk, which parses only the files that changed.
        nodes = None if discovery is discover else discovery(Path(project_path))
        project = Project(root, swarm_state.db_path.absolute().parent, load_settings(root))
        with closing(connect(swarm_state.db_path)) as db:
            if nodes is None:
                return reconcile(project, db, cause="start-up", check_folders=True)
            return reconcile_nodes(project, db, nodes)

    return (await anyio.to_thread.run_sync(run)).to_json()
