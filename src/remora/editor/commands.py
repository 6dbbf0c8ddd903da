"""The commands behind actions and lenses. Each is given its project's root, and then what it acts on."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from lsprotocol import types

from remora import languages
from remora.base import fqns
from remora.base.errors import RemoraError
from remora.base.whole_files import write_whole
from remora.base.wording import counted, printable
from remora.daemon.control import running
from remora.daemon.threads import in_thread
from remora.editor import story_page
from remora.editor.session import Session
from remora.links import graph
from remora.operations import check, daemon, dismissals, links, lookup, notes
from remora.operations.access import stored
from remora.operations.why import why
from remora.project import Project, processes, trust
from remora.registry.tables import agents

ADD_NOTE, GUARD, CONFIRM, DISMISS = "remora.addNote", "remora.guard", "remora.confirm", "remora.dismiss"
RUN_TESTS, CHECK, OPEN_STORY, CALLERS = "remora.runTests", "remora.check", "remora.openStory", "remora.callers"

_TEST_SECONDS = 1800
_MOST_TEST_IDS = 500
"""More would be too long for a command line, so their files are run."""
_CHOICES = 12


async def _pin(
    kind: str,
    session: Session,
    project: Project,
    ref: str,
    text: str = "",
    uri: str = "",
    version: int = 0,
    line: int = 0,
) -> None:
    """The last three say which comment the text is from. That is deleted, unless its buffer has changed since."""
    if not text:
        raise RemoraError(
            f"This editor cannot ask for a text. Write `# {kind}: TEXT` or `// {kind}: TEXT` above the code, "
            "and choose Remora's action on that line."
        )
    note = await in_thread(lambda: (notes.guard if kind == "guard" else notes.add)(project, ref, text))
    session.tell(f"Added a private {kind} to {fqns.label(note['fqn'])}.")
    if (buffer := session.buffers.get(uri)) and buffer.version == version and session.can("workspace.apply_edit"):
        whole_line = types.Range(types.Position(line - 1, 0), types.Position(line, 0))
        edit = types.WorkspaceEdit({uri: [types.TextEdit(whole_line, "")]})
        await session.server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))


async def _confirm(session: Session, project: Project, note_id: str) -> None:
    await in_thread(lambda: notes.confirm(project, lookup.note(project, note_id)))


async def _dismiss(session: Session, project: Project, finding_id: str) -> None:
    await in_thread(lambda: dismissals.dismiss(project, finding_id))


def _require_trust(project: Project) -> None:
    if not trust.allows(project.root, trust.survey(project.root)):
        raise RemoraError(f"That runs the project's code. Run `remora trust` in {project.root} first.")


async def _run_tests(session: Session, project: Project, ref: str) -> None:
    _require_trust(project)
    impact = await in_thread(lambda: links.impact(project, ref))
    ids = impact["test_ids"]
    if not ids:
        others = f" Your own runner must run {', '.join(impact['test_files'])}." if impact["test_files"] else ""
        session.tell(" ".join([f"No pytest test is known to reach it.{others}", *impact["not_followed"]]))
        return
    session.tell(f"Running the tests that reach it, directly or not ({len(ids):,}), on the saved files.")
    chosen = ids if len(ids) <= _MOST_TEST_IDS else list(dict.fromkeys(map(languages.PYTHON.testing.file_of, ids)))
    # An id is a path, which must not be taken for an option.
    arguments = [f"./{each}" if each.startswith(("-", "@")) else each for each in chosen]
    command = [sys.executable, "-P", "-m", "remora", "--project", str(project.root), "test", "--all", "--", *arguments]
    done = await processes.run(command, cwd=project.root, env=processes.environment(project), seconds=_TEST_SECONDS)
    output = processes.without_keys(project, done.output).strip()
    summary = next((f": {line.strip('= ')}" for line in reversed(output.split("\n")) if line.startswith("=")), "")
    if done.status == 0:
        session.tell(f"The tests passed{summary}.")
        return
    session.tell(
        f"The tests {'ran out of time' if done.status is None else 'failed'}{summary}.", types.MessageType.Error
    )
    await _show(session, project.state_dir / "tests.txt", output)


async def _show(session: Session, path: Path, text: str) -> None:
    write_whole(path, path.with_suffix(".tmp"), text.encode(errors="replace"), flush=False)
    if session.can("window.show_document.support"):
        await session.server.window_show_document_async(types.ShowDocumentParams(session.uri_of(path), take_focus=True))
    else:
        session.tell(f"See {path}.")


async def _check(session: Session, project: Project, ref: str) -> None:
    _require_trust(project)
    checked = await in_thread(lambda: check.examine(project, checkers=[]))
    errors = sum(each["kind"] == "checker" for each in checked["findings"])
    failures = [each["failure"] for each in checked["coverage"]["checkers"] if each["failure"]]
    session.tell(" ".join([f"The checkers found {counted(errors, 'new error')}.", *failures]))


async def _open_story(session: Session, project: Project, ref: str) -> None:
    """On the dashboard, or without a daemon as a page of text."""
    can_link = session.can("window.show_document.support") and running(project)
    if can_link and (link := await in_thread(lambda: _link(project, ref))):
        await session.server.window_show_document_async(types.ShowDocumentParams(link, external=True))
    else:
        await _show(session, project.state_dir / "story.md", story_page.of(await in_thread(lambda: why(project, ref))))


def _link(project: Project, ref: str) -> str | None:
    """A constant or a text file has no page until something is pinned to it."""
    try:
        return daemon.sign_in_link(project, ref)
    except RemoraError:
        return None


async def _callers(session: Session, project: Project, ref: str) -> list[types.Location]:
    def find() -> list[agents.Agent]:
        with stored(project) as db:
            linked = graph.of_agent(db, ref)
            return sorted(linked["callers"] or linked["possible_callers"], key=graph.is_test)

    callers = await in_thread(find)
    starts = [types.Position(each.start_line - 1, 0) for each in callers]
    places = [
        types.Location(session.uri_of(project.root / each.file_path), types.Range(start, start))
        for each, start in zip(callers, starts, strict=True)
    ]
    if places and not session.shows_locations:
        titles = [printable(each.fqn) for each in callers[:_CHOICES]]
        more = f" `remora links` lists all {len(callers):,}." if len(callers) > _CHOICES else ""
        items = list(map(types.MessageActionItem, titles))
        question = types.ShowMessageRequestParams(types.MessageType.Info, f"Go to which caller?{more}", items)
        chosen = await session.server.window_show_message_request_async(question)
        if chosen and chosen.title in titles and session.can("window.show_document.support"):
            place = places[titles.index(chosen.title)]
            shown = types.ShowDocumentParams(place.uri, take_focus=True, selection=place.range)
            await session.server.window_show_document_async(shown)
    return places


HANDLERS: dict[str, Callable[..., Awaitable[object]]] = {
    ADD_NOTE: partial(_pin, "note"),
    GUARD: partial(_pin, "guard"),
    CONFIRM: _confirm,
    DISMISS: _dismiss,
    RUN_TESTS: _run_tests,
    CHECK: _check,
    OPEN_STORY: _open_story,
    CALLERS: _callers,
}
