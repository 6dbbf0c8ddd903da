"""The sending end of the queue. One thread sends orders and fetches receipts, so no other waits for Postgres."""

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
class _Request:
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
        self._requests: dict[str, _Request] = {}
        self._deletions: dict[str, threading.Event] = {}
        self._wake = threading.Event()
        self._audit_at = 0.0
        self.is_paused = False
        """While paused, the client sends nothing, and cancels what no worker has begun."""
        threading.Thread(target=self._run, daemon=True).start()

    def send(self, workflow_id: str, partition: str, order: str | None) -> Future[object]:
        request = _Request(partition, order, is_sent=order is None)
        request.receipt.set_running_or_notify_cancel()
        self._requests[workflow_id] = request
        self._wake.set()
        return request.receipt

    def forget(self, workflow_id: str) -> None:
        """Stop waiting. The workflow goes on."""
        self._requests.pop(workflow_id, None)

    def delete(self, workflow_id: str) -> threading.Event:
        """Ask for a workflow to be deleted. The event is set once that is done.

        A worker that is running it stops at its next heartbeat.
        """
        self.forget(workflow_id)
        deleted = self._deletions.setdefault(workflow_id, threading.Event())
        self._wake.set()
        return deleted

    def stored(self, prefix: str) -> set[str]:
        """The workflow ids that start with `prefix`. It blocks, and finds none while the database is down."""
        with suppress(Exception):
            found = self._client.list_workflows(workflow_id_prefix=prefix, load_input=False, load_output=False)
            return {each.workflow_id for each in found}
        return set()

    def cancel_queued(self, workflow_ids: list[str]) -> None:
        """Cancel those of the workflows that no worker has begun. It blocks."""
        if queued := workflow_ids and self._among(workflow_ids, ["ENQUEUED"]):
            self._client.cancel_workflows(list(queued))

    def _among(self, workflow_ids: list[str], statuses: list[str] | None = None) -> set[str]:
        """Those of the workflows that the database has, with one of `statuses` if any are given."""
        found = self._client.list_workflows(
            workflow_ids=workflow_ids, status=statuses, load_input=False, load_output=False
        )
        return {each.workflow_id for each in found}

    def _run(self) -> None:
        while True:
            self._wake.clear()
            if not (self._requests or self._deletions):
                self._wake.wait()
                continue
            try:
                self._enqueue()
                self._collect()
                self._run_deletions()
            except Exception as error:
                self._outage.begin(error)
                time.sleep(_RETRY_SECONDS)
            else:
                self._outage.end()
                time.sleep(_POLL_SECONDS)

    def _enqueue(self) -> None:
        unsent = {key: request for key, request in self._requests.copy().items() if not request.is_sent}
        if unsent and not self.is_paused:
            with self._engine.begin() as db:
                for workflow_id, request in unsent.items():
                    options = EnqueueOptions(
                        workflow_name=dbos_setup.WORKFLOW,
                        queue_name=dbos_setup.QUEUE,
                        app_version=dbos_setup.VERSION,
                        workflow_id=workflow_id,
                        queue_partition_key=request.partition,
                    )
                    self._client.enqueue_in_transaction(db, options, request.order)
            for request in unsent.values():
                request.is_sent, request.order = True, None
        elif unsent:
            for workflow_id in unsent:
                self._end(workflow_id, Withdrawn())

    def _collect(self) -> None:
        if not (sent := [key for key, request in self._requests.copy().items() if request.is_sent]):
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
        if request := self._requests.pop(workflow_id, None):
            if isinstance(outcome, Exception):
                request.receipt.set_exception(outcome)
            else:
                request.receipt.set_result(outcome)

    def _run_deletions(self) -> None:
        if workflow_ids := list(self._deletions):
            self._client.delete_workflows(workflow_ids)
            for workflow_id in workflow_ids:
                self._deletions.pop(workflow_id).set()
