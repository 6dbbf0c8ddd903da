"""Proposals made without a turn."""

import uuid

from remora.base.sqlite import transaction
from remora.proposals import proposals
from remora.registry.tables import agents
from remora.turns import views


def propose(repo, fqn, source, *, reason="It is better.", depth=0, task_id=None, turn_id=None):
    repo.apply()
    with repo.registry() as db, transaction(db):
        view = views.view_of(repo.project, db, agents.select(db, "fqn = ? AND status = 'active'", (fqn,))[0])
        rewrite = {"source": source, "reason": reason}
        turn_id = turn_id or uuid.uuid4().hex
        return proposals.create(repo.project, db, view, rewrite, turn_id=turn_id, depth=depth, task_id=task_id)


def accept(repo, *proposal_ids):
    with repo.registry() as db:
        proposals.accept(repo.project, db, proposal_ids)


def stored(repo, proposal_id):
    with repo.registry() as db:
        return proposals.find(db, proposal_id)
