"""See, try, accept and reject what agents propose."""

from typing import TYPE_CHECKING, TypedDict

from remora import languages
from remora.operations.access import caught_up, stored
from remora.project import Project
from remora.proposals import proposals
from remora.registry.tables import proposal_store
from remora.registry.tables.proposal_store import ProposalJson

if TYPE_CHECKING:
    from remora.runs.report import Report

TEST_SECONDS = 600


class TestRun(TypedDict):
    proposal_ids: list[str]
    command: list[str]
    passed: bool
    outcome: str
    """`passed`, `failed`, `timed out`, or `not tested` if no test ran, or none ran the proposed code."""
    reason: str
    """Which tests were chosen, and why."""
    untested: list[str]
    """The edited functions that no test ran. Only a trial that the record chose for can tell."""
    exit_status: int | None
    """None after a time-out, or if no test was chosen."""
    output: str


def list_proposals(project: Project, status: str | None = None) -> list[ProposalJson]:
    """Oldest first. Those that are open are compared with the files as they are now."""
    with stored(project) as db:
        found = proposal_store.select(db)
        is_settled = not proposal_store.write_stage(db) and not any(
            each.status in proposal_store.OPEN for each in found
        )
    if not is_settled:
        with caught_up(project) as db:
            proposals.review(project, db, (each.agent_id for each in found if each.status in proposal_store.OPEN))
            found = proposal_store.select(db)
    return [each.to_json() for each in found if status in (None, each.status)]


def show(project: Project, proposal_id: str) -> ProposalJson:
    with caught_up(project) as db:
        proposals.review(project, db, [proposals.find(db, proposal_id).agent_id])
        return proposals.find(db, proposal_id).to_json()


def accept(project: Project, proposal_id: str) -> ProposalJson:
    with caught_up(project) as db:
        proposal = proposals.find(db, proposal_id)
        proposals.require_alone(proposal, "accept")
        proposals.accept(project, db, [proposal.proposal_id])
        return proposals.find(db, proposal.proposal_id).to_json()


def reject(project: Project, proposal_id: str, reason: str | None = None) -> ProposalJson:
    with caught_up(project) as db:
        proposal = proposals.find(db, proposal_id)
        proposals.require_alone(proposal, "reject")
        proposals.reject(project, db, [proposal.proposal_id], reason)
        return proposals.find(db, proposal.proposal_id).to_json()


def test(project: Project, proposal_id: str, seconds: float = TEST_SECONDS) -> TestRun:
    """Run the tests on a copy with the proposal, or its task's whole set. The record says which need not run."""
    from remora.proposals import trial, trial_tests
    from remora.runs import running

    with caught_up(project) as db:
        chosen = proposals.open_set(db, proposals.find(db, proposal_id))
        argv = running.test_command(project)
        changed = {path: file.new for path, file in proposals.stage(project, db, chosen).items()}
        reason, choice, edited = trial_tests.for_files(project, db, argv, changed)
    if choice and not choice.is_needed:
        status, output, outcome, untested = None, "", "not tested", [each.fqn for each in edited]
    else:
        (status, output), report = trial.run(project, argv, changed, seconds, choice)
        outcome, untested = _outcome(status, output, report), []
        if report.start and outcome in ("passed", "not tested"):
            untested = trial_tests.unrun(edited, report)
            outcome = "not tested" if len(untested) == len(edited) else outcome
    return {
        "proposal_ids": [each.proposal_id for each in chosen],
        "command": argv,
        "passed": outcome == "passed",
        "outcome": outcome,
        "reason": reason,
        "untested": untested,
        "exit_status": status,
        "output": output,
    }


def _outcome(status: int | None, output: str, report: "Report") -> str:
    if status is None:
        return "timed out"
    if languages.test_runner().ran_nothing(status, output, report.results.values() if report.start else None):
        return "not tested"
    return "failed" if status else "passed"
