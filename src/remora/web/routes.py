"""The routes under /api. Each names an operation, and its docstring goes into the OpenAPI document."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Path, Query, Response
from fastapi.security import HTTPBearer

from remora.daemon.memory import trim
from remora.memory.findings import FindingJson
from remora.memory.notes import NoteJson
from remora.memory.search import MAX_QUERY
from remora.operations import agents, browsing, dismissals, lookup, notes, proposals, tasks, turns
from remora.operations.browsing import Page, Window
from remora.operations.chat import Chat, retry
from remora.operations.chat import chat as chat_of
from remora.operations.search import Results
from remora.operations.search import search as search_for
from remora.operations.why import Why
from remora.operations.why import why as why_of
from remora.registry.tables.agents import AgentJson
from remora.registry.tables.history import HistoryEntry
from remora.registry.tables.proposal_store import ProposalJson
from remora.registry.tables.turn_queue import TurnJson
from remora.web import shapes, stream
from remora.web.calls import Call
from remora.web.refusal import Error
from remora.web.schemas import documented

_LARGEST = 2**53
_Limit = Annotated[int, Query(ge=1, le=10_000)]
_Offset = Annotated[int, Query(ge=0, le=_LARGEST)]
_Since = Annotated[int | None, Query(ge=0, le=_LARGEST)]


async def _window(offset: _Offset = 0, limit: _Limit = 100) -> Window:
    return Window(offset, limit)


_Window = Annotated[Window, Depends(_window)]

api = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the document. The gate has checked the token.
    responses={"4XX": {"model": documented(Error)}, "5XX": {"model": documented(Error)}},
)


@api.get("/status", response_model=documented(browsing.Status))
async def status(call: Call) -> Response:
    """What is running and tracked, today's tokens, and how many things wait for the user."""
    return await call.read(browsing.overview)


@api.get("/map", response_model=documented(browsing.Map))
async def file_map(call: Call) -> Response:
    """Every file, with its size and its numbers of notes and findings."""
    return await call.read(browsing.file_map)


@api.get("/agents", response_model=documented(Page[browsing.ListedAgent]))
async def list_agents(
    call: Call,
    window: _Window,
    node_types: Annotated[list[shapes.NodeType], Query(alias="type", default_factory=list)],
    status: Literal["active", "orphaned", "all"] = "active",
    path: str | None = None,
) -> Response:
    """Agents by file and line. `path` is a file or a folder."""
    return await call.read(browsing.agent_page, window, status, node_types, path)


@api.get("/resolve", response_model=documented(AgentJson))
async def resolve(call: Call, ref: str) -> Response:
    """The one agent that an id, an fqn, path:line or a name stands for."""
    return await call.read(lookup.resolve, ref)


@api.get("/agents/{agent_id}", response_model=documented(agents.ShownAgent))
async def show_agent(call: Call, agent_id: str) -> Response:
    """An agent, with its notes, subscriptions and inbox."""
    return await call.read(lambda project: agents.show(project, lookup.agent(project, agent_id)))


@api.get("/agents/{agent_id}/source", response_model=documented(browsing.Source))
async def source(call: Call, agent_id: str) -> Response:
    """Its last source that parsed."""
    return await call.read(browsing.source, agent_id)


@api.get("/agents/{agent_id}/links", response_model=documented(browsing.Links))
async def links(call: Call, agent_id: str) -> Response:
    return await call.read(browsing.linked, agent_id)


@api.get("/agents/{agent_id}/history", response_model=documented(Page[HistoryEntry]))
async def history(call: Call, window: _Window, agent_id: str) -> Response:
    """Its life, oldest first."""
    return await call.read(browsing.history_page, window, agent_id)


@api.get("/agents/{agent_id}/why", response_model=documented(Why))
async def why(call: Call, agent_id: str, diff: bool = False, commit: str = "") -> Response:
    """The commits that changed it, or the one named. A request reads for a second: while `is_pending`, ask again."""
    return await call.read(
        lambda project: why_of(project, lookup.agent(project, agent_id), with_diff=diff, only=commit, seconds=1)
    )


@api.get("/agents/{agent_id}/chat", response_model=documented(Chat))
async def chat(call: Call, agent_id: str) -> Response:
    """What has been said, and the messages that have no answer yet."""
    return await call.read(chat_of, agent_id)


@api.post("/agents/{agent_id}/retry", response_model=documented(Chat))
async def retry_messages(call: Call, agent_id: str) -> Response:
    """Queue again the user's messages whose turns failed."""
    return await call.write(lambda project: retry(project, lookup.agent(project, agent_id)))


@api.post("/agents/{agent_id}/messages", response_model=documented(turns.Sent))
async def send_message(call: Call, agent_id: str, body: shapes.NewMessage) -> Response:
    """Leave it a message. The reply appears in its chat and its turns."""
    return await call.write(lambda project: turns.send(project, lookup.agent(project, agent_id), body.text))


@api.post("/agents/{agent_id}/notes", response_model=documented(NoteJson))
async def add_note(call: Call, agent_id: str, body: shapes.NewNote) -> Response:
    add = notes.guard if body.kind == "guard" else notes.add
    return await call.write(lambda project: add(project, lookup.agent(project, agent_id), body.text, share=body.share))


@api.get("/search", response_model=documented(Results))
async def search(
    call: Call, q: Annotated[str, Query(max_length=MAX_QUERY)], limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> Response:
    """The best first. A note has all of a note's fields, and a hit in a message has `commit` and `subject`."""
    response = await call.read(search_for, q, limit)
    trim()  # A search holds every name for a moment.
    return response


@api.get("/notes", response_model=documented(Page[notes.NoteWithDiff]))
async def list_notes(call: Call, window: _Window, agent_id: str | None = None, stale: bool | None = None) -> Response:
    return await call.read(browsing.note_page, window, agent_id, stale)


@api.post("/notes/{note_id}/confirm", response_model=documented(notes.NoteWithDiff))
async def confirm_note(call: Call, note_id: str) -> Response:
    """Pin it to its code as that is now."""
    return await call.write(lambda project: notes.confirm(project, lookup.note(project, note_id))[0])


@api.delete("/notes/{note_id}", response_model=documented(NoteJson))
async def remove_note(call: Call, note_id: str) -> Response:
    return await call.write(lambda project: notes.remove(project, lookup.note(project, note_id)))


@api.get("/findings", response_model=documented(Page[FindingJson]))
async def list_findings(call: Call, window: _Window, agent_id: str | None = None) -> Response:
    return await call.read(browsing.finding_page, window, agent_id)


@api.post("/findings/{finding_id}/dismiss", response_model=documented(FindingJson))
async def dismiss_finding(call: Call, finding_id: str) -> Response:
    """Silence it until its code changes again."""
    return await call.write(lambda project: dismissals.dismiss(project, lookup.finding(project, finding_id))[0])


@api.get("/proposals", response_model=documented(Page[ProposalJson]))
async def list_proposals(
    call: Call,
    window: _Window,
    status: Literal["open", "pending", "outdated", "accepted", "rejected", "superseded"] | None = None,
    agent_id: str | None = None,
) -> Response:
    """Oldest first. `open` means pending or outdated."""
    return await call.read(browsing.proposal_page, window, status, agent_id)


@api.post("/proposals/{proposal_id}/accept", response_model=documented(ProposalJson))
async def accept_proposal(call: Call, proposal_id: str) -> Response:
    """Apply it to the project's files."""
    return await call.write(lambda project: proposals.accept(project, lookup.proposal(project, proposal_id)))


@api.post("/proposals/{proposal_id}/reject", response_model=documented(ProposalJson))
async def reject_proposal(call: Call, proposal_id: str, body: shapes.Rejection | None = None) -> Response:
    reason = body.reason if body else None
    return await call.write(lambda project: proposals.reject(project, lookup.proposal(project, proposal_id), reason))


@api.get("/tasks", response_model=documented(Page[tasks.TaskJson]))
async def list_tasks(call: Call, window: _Window) -> Response:
    return await call.read(lambda project: window.cut(tasks.list_tasks(project)))


@api.get("/tasks/{task_id}", response_model=documented(tasks.ShownTask))
async def show_task(call: Call, task_id: str) -> Response:
    return await call.read(lambda project: tasks.show(project, lookup.task(project, task_id)))


@api.post("/tasks", response_model=documented(tasks.ShownTask), status_code=202)
async def new_task(call: Call, body: shapes.NewTask) -> Response:
    """Start a task. It runs in the daemon until it has questions or a plan."""
    return await call.start_task(lambda project, *told: tasks.new(project, body.description, *told))


@api.post("/tasks/{task_id}/answer", response_model=documented(tasks.ShownTask), status_code=202)
async def answer_task(call: Call, task_id: str, body: shapes.Answers) -> Response:
    """Answer its open questions, from the first on."""
    return await call.start_task(
        lambda project, *told: tasks.answer(project, lookup.task(project, task_id), body.answers, *told)
    )


@api.post("/tasks/{task_id}/approve", response_model=documented(tasks.ShownTask), status_code=202)
async def approve_task(call: Call, task_id: str) -> Response:
    """Let its plan run."""
    return await call.start_task(lambda project, *told: tasks.approve(project, lookup.task(project, task_id), *told))


@api.post("/tasks/{task_id}/resume", response_model=documented(tasks.ShownTask), status_code=202)
async def resume_task(call: Call, task_id: str) -> Response:
    """Go on after a failure or a stop."""
    return await call.start_task(lambda project, *told: tasks.resume(project, lookup.task(project, task_id), *told))


@api.post("/tasks/{task_id}/accept", response_model=documented(tasks.ShownTask))
async def accept_task(call: Call, task_id: str) -> Response:
    """Apply all of its proposals, or none."""
    return await call.write(lambda project: tasks.accept(project, lookup.task(project, task_id)))


@api.post("/tasks/{task_id}/reject", response_model=documented(tasks.ShownTask))
async def reject_task(call: Call, task_id: str, body: shapes.Rejection | None = None) -> Response:
    reason = body.reason if body else None
    return await call.write(lambda project: tasks.reject(project, lookup.task(project, task_id), reason))


@api.get("/turns", response_model=documented(Page[TurnJson]))
async def list_turns(call: Call, window: _Window, agent_id: str | None = None) -> Response:
    """Newest first."""
    return await call.read(browsing.turn_page, window, agent_id)


@api.post("/pause", response_model=documented(turns.Usage))
async def pause(call: Call) -> Response:
    """Stop all turns at once."""
    return await call.write(turns.pause)


@api.post("/resume", response_model=documented(turns.Usage))
async def resume(call: Call) -> Response:
    """Let turns run again."""
    return await call.write(turns.resume)


@api.get("/events", response_model=documented(browsing.EventPage))
async def list_events(call: Call, window: _Window, since: _Since = None, before: _Since = None) -> Response:
    """The events after `since` and before `before`, oldest first. Without `since`, the latest `limit` of them."""
    return await call.read(browsing.event_page, since, window.limit, window.offset, before)


@api.get("/events/{seq}/dependents", response_model=documented(Page[browsing.Linked]))
async def list_dependents(call: Call, window: _Window, seq: Annotated[int, Path(ge=0, le=_LARGEST)]) -> Response:
    """The agents that this event told of a change to what they depend on."""
    return await call.read(browsing.dependent_page, window, seq)


@api.get("/events/stream", responses={200: {"content": {"text/event-stream": {}}}}, response_class=Response)
async def stream_events(
    call: Call,
    since: _Since = None,
    hints: bool = False,
    heartbeat: bool = False,
    last_event_id: Annotated[str, Header(pattern="^[0-9]{0,16}$")] = "",
) -> Response:
    """Server-sent events, whose `id` is `seq`: those after `Last-Event-ID`, or else after `since`, or else from now."""
    position = int(last_event_id) if last_event_id else since
    if position is None:
        position = (await call.run(browsing.event_page, None, 0))["last_seq"]
    return stream.EventStream(stream.messages(call, position, hints, heartbeat))
