"""One thread carries a process's orders to the queue and their receipts back, so no other waits for Postgres."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from remora.workers import dbos_setup, turns_database

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_AUDIT_SECONDS = 2.0


class Withdrawn(Exception):
    """The workflow was cancelled, or the database does not have it."""


@dataclass
class _Errand:
    partition: str
    order: str | None
    """None if an earlier process sent it."""
    receipt: Future[object] = field(default_factory=Future)
    is_sent: bool = False


class QueueClient:
    def __init__(self, url: str) -> None:
        self._engine = dbos_setup.engine(url)
        self._client = DBOSClient(
            system_database_engine=self._engine,
            dbos_system_schema=turns_database.SCHEMA,
            serializer=DBOSPortableJSONSerializer(),
            application_name=dbos_setup.APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )
        self._outage = turns_database.Outage(url)
        self._errands: dict[str, _Errand] = {}
        self._spent: dict[str, threading.Event] = {}
        self._stirred = threading.Event()
        self._audit_at = 0.0
        self.is_paused = False
        """Then it sends nothing, and cancels what no worker has begun."""
        threading.Thread(target=self._run, daemon=True).start()

    def send(self, workflow_id: str, partition: str, order: str | None) -> Future[object]:
        errand = _Errand(partition, order, is_sent=order is None)
        errand.receipt.set_running_or_notify_cancel()
        self._errands[workflow_id] = errand
        self._stirred.set()
        return errand.receipt

    def forget(self, workflow_id: str) -> None:
        """Stop waiting. The workflow goes on."""
        self._errands.pop(workflow_id, None)

    def delete(self, workflow_id: str) -> threading.Event:
        """The event is set once that is done. A worker that runs it stops at its next heartbeat."""
        self.forget(workflow_id)
        deleted = self._spent.setdefault(workflow_id, threading.Event())
        self._stirred.set()
        return deleted

    def stored(self, prefix: str) -> set[str]:
        """The ids of the workflows that begin so. It blocks, and finds none while the database is down."""
        with suppress(Exception):
            found = self._client.list_workflows(workflow_id_prefix=prefix, load_input=False, load_output=False)
            return {each.workflow_id for each in found}
        return set()

    def cancel_queued(self, workflow_ids: list[str]) -> None:
        """It blocks."""
        if queued := workflow_ids and self._among(workflow_ids, ["ENQUEUED"]):
            self._client.cancel_workflows(list(queued))

    def _among(self, workflow_ids: list[str], statuses: list[str] | None = None) -> set[str]:
        found = self._client.list_workflows(
            workflow_ids=workflow_ids, status=statuses, load_input=False, load_output=False
        )
        return {each.workflow_id for each in found}

    def _run(self) -> None:
        while True:
            self._stirred.clear()
            if not (self._errands or self._spent):
                self._stirred.wait()
                continue
            try:
                self._enqueue()
                self._collect()
                self._delete_spent()
            except Exception as error:
                self._outage.begin(error)
                time.sleep(_RETRY_SECONDS)
            else:
                self._outage.end()
                time.sleep(_POLL_SECONDS)

    def _enqueue(self) -> None:
        unsent = {key: errand for key, errand in self._errands.copy().items() if not errand.is_sent}
        if unsent and not self.is_paused:
            with self._engine.begin() as db:
                for workflow_id, errand in unsent.items():
                    options = EnqueueOptions(
                        workflow_name=dbos_setup.WORKFLOW,
                        queue_name=dbos_setup.QUEUE,
                        app_version=dbos_setup.VERSION,
                        workflow_id=workflow_id,
                        queue_partition_key=errand.partition,
                    )
                    self._client.enqueue_in_transaction(db, options, errand.order)
            for errand in unsent.values():
                errand.is_sent, errand.order = True, None
        elif unsent:
            for workflow_id in unsent:
                self._end(workflow_id, Withdrawn())

    def _collect(self) -> None:
        if not (sent := [key for key, errand in self._errands.copy().items() if errand.is_sent]):
            return
        if self.is_paused:
            self.cancel_queued(sent)
        for each in self._client.list_workflows(workflow_ids=sent, status=dbos_setup.FINISHED, load_input=False):
            if each.status == "SUCCESS":
                self._end(each.workflow_id, each.output)
            else:
                self._end(each.workflow_id, Withdrawn() if each.status == "CANCELLED" else ChildProcessError())
        if time.monotonic() >= self._audit_at:
            for workflow_id in set(sent) - self._among(sent):
                self._end(workflow_id, Withdrawn())
            self._audit_at = time.monotonic() + _AUDIT_SECONDS

    def _end(self, workflow_id: str, outcome: object) -> None:
        if errand := self._errands.pop(workflow_id, None):
            if isinstance(outcome, Exception):
                errand.receipt.set_exception(outcome)
            else:
                errand.receipt.set_result(outcome)

    def _delete_spent(self) -> None:
        if spent := list(self._spent):
            self._client.delete_workflows(spent)
            for workflow_id in spent:
                self._spent.pop(workflow_id).set()
