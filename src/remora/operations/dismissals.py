"""Silencing findings."""

from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.links import broken_calls
from remora.memory import findings
from remora.memory.findings import FindingJson
from remora.operations.access import caught_up
from remora.operations.introduced import introduced
from remora.project import Project, git
from remora.registry import refs


def dismiss(project: Project, id_or_ref: str) -> list[FindingJson]:
    """Silence the finding with this id, or all of one agent's. Returns them."""
    with caught_up(project) as db:
        # `check --base` also shows what the baseline hides.
        known = findings.current(project, db) + [findings.from_broken_call(each) for each in broken_calls.baseline(db)]
        if head := git.head(project.root):
            # Only the past shows that a module or a method was there before the first scan.
            ids = {finding.finding_id for finding in known}
            known += [finding for finding in introduced(project, db, head) if finding.finding_id not in ids]
        chosen = [finding for finding in known if id_or_ref in (finding.finding_id, finding.note_id)]
        if not chosen:
            agent = refs.resolve(db, project, id_or_ref)
            chosen = [finding for finding in known if finding.agent_id == agent.agent_id]
            if not chosen:
                raise RemoraError(f"{agent.fqn} has no finding to dismiss. `remora check` lists them.")
        with transaction(db):
            for finding in chosen:
                findings.dismiss(db, finding)
    return [finding.to_json() for finding in chosen]
