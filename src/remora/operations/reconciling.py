"""Compare the registry with the working tree, and bring it in step."""

from collections.abc import Callable
from contextlib import closing

from remora.base.errors import RemoraError
from remora.operations.access import cause_of_changes, stored
from remora.project import Project
from remora.reconcile import reconciler
from remora.registry import database
from remora.registry.plan import Report, ReportJson
from remora.registry.tables import dismissals

_Progress = Callable[[str, int, int], None]


def plan(project: Project, backend: str | None = None) -> ReportJson:
    """What `apply` would do."""
    with stored(project) as db:
        if not (address := _address(project, backend)):
            return reconciler.preview(project, db).to_json()
        from remora.backends import sharing

        shared = sharing.shared_backend(project, address)
        entries = sharing.load(shared) if shared else []
        report = reconciler.preview(project, db)
        sharing.preview(project, db, entries, report)
        return report.to_json()


def apply(project: Project, progress: _Progress | None = None, backend: str | None = None) -> ReportJson:
    """One full pass, which also checks every agent's folder. `progress` gets (stage, done, total)."""
    if not (address := _address(project, backend)):
        return _pass(project, progress).to_json()
    from remora.backends import sharing

    if (shared := sharing.shared_backend(project, address)) is None:
        return _pass(project, progress).to_json()
    try:
        entries = sharing.load(shared)
    except RemoraError as error:
        raise RemoraError(f"{error} Nothing was applied; `remora apply --backend sqlite` works without it.") from None
    report = _pass(project, progress)
    try:
        with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
            sharing.share(project, db, shared, entries, report)
    except RemoraError as error:
        raise RemoraError(f"{error} The changes were applied here, and the next `remora apply` shares them.") from None
    return report.to_json()


def _pass(project: Project, progress: _Progress | None) -> Report:
    with database.explained(project.registry_path), closing(database.open_registry(project)) as db:
        cause = cause_of_changes(project)
        report = reconciler.reconcile(project, db, cause=cause, check_folders=True, progress=progress)
        if dismissals.load(db) if report.events else dismissals.any_without_events(db):
            from remora.operations.dismissals import end_mended

            end_mended(project, db)
        return report


def _address(project: Project, flag: str | None) -> str | None:
    if not (address := flag or project.settings.backend) and "backend" in project.settings.withheld:
        import logging

        logging.getLogger("remora").warning("This project names a backend, which is not used until `remora trust`.")
    return address
