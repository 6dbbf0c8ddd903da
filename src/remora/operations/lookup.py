"""From an exact id to the thing, for a face that must tell what is unknown from what is refused."""

import sqlite3

from remora.base.errors import RemoraError
from remora.base.wording import printable, shortened
from remora.memory import findings, notes
from remora.operations.access import caught_up, stored
from remora.project import Project
from remora.registry import refs
from remora.registry.tables import agents, note_store, proposal_store
from remora.registry.tables.agents import Agent, AgentJson
from remora.tasks import checkpoints


class Unknown(RemoraError):
    """Nothing has that id or name."""


def _unknown(kind: str, given: str) -> Unknown:
    return Unknown(f"There is no {kind} '{printable(shortened(given, 80))}'. It may have gone: fetch the list again.")


def agent_in(db: sqlite3.Connection, agent_id: str) -> Agent:
    if found := agents.get_agent(db, agent_id):
        return found
    raise _unknown("agent", agent_id)


def resolve(project: Project, ref: str) -> AgentJson:
    with caught_up(project) as db:
        try:
            return refs.resolve(db, project, ref).to_json()
        except RemoraError as error:
            raise Unknown(str(error)) from None


def agent(project: Project, agent_id: str) -> str:
    """This function and those below return an id for an operation to take, or raise `Unknown`."""
    with stored(project) as db:
        return agent_in(db, agent_id).agent_id


def note(project: Project, note_id: str) -> str:
    with caught_up(project) as db:
        notes.sync(project, db)
        if note_store.attached(db, note_id):
            return note_id
    raise _unknown("note", note_id)


def finding(project: Project, finding_id: str) -> str:
    with caught_up(project) as db:
        if any(each.finding_id == finding_id for each in findings.current(project, db)):
            return finding_id
    raise _unknown("finding", finding_id)


def proposal(project: Project, proposal_id: str) -> str:
    with stored(project) as db:
        if proposal_store.exists(db, proposal_id):
            return proposal_id
    raise _unknown("proposal", proposal_id)


def task(project: Project, task_id: str) -> str:
    try:
        return checkpoints.id_of(checkpoints.find(project.state_dir, task_id))
    except RemoraError:
        raise _unknown("task", task_id) from None
