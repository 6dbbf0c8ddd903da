"""What the hook has to say at each moment of a session. An empty text is silence."""

import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from remora.assistants import briefing, destinations, edits, sessions, unscanned
from remora.assistants.sessions import Session
from remora.base.errors import RemoraError
from remora.base.locks import Busy, locked
from remora.base.regular_files import Unreadable, read_or_empty, read_regular
from remora.base.wording import printable
from remora.daemon.control import running
from remora.languages import MAX_BYTES
from remora.memory import findings, note_findings, note_index, notes
from remora.memory.disturbed import disturbed
from remora.memory.findings import Finding
from remora.memory.notes import Note
from remora.memory.obstacles import Obstacles
from remora.project import STATE_DIR_NAME, Project, find_root, open_project, prepare_state_dir
from remora.project.settings import Settings
from remora.registry import database
from remora.registry.tables import agents, files
from remora.registry.tables.meta import get_meta

Event = Mapping[str, Any]

_PATIENCE_MS = 100
_LINES_PER_READ = 2000
_MAX_RECHECKED = 20


class _Visit(NamedTuple):
    project: Project
    db: sqlite3.Connection
    session: Session
    is_scanned: bool = True
    """If not, `db` has only the guards and their files, as they are now."""


def at_start(event: Event) -> None:
    """After `compact` or `clear`, the assistant no longer has the notes that it was given."""
    for root in _roots(event):
        with _visit(root, event) as visit:
            if visit:
                _take_stock(visit)
                if event.get("source") in ("compact", "clear"):
                    visit.session.shown.clear()


def after_read(event: Event) -> str:
    root, path = _place(event)
    with _visit(root, event, path) as visit:
        if not visit:
            return ""
        _look_at(visit, path)
        call = event["tool_input"]
        first = max(int(call.get("offset") or 1), 1)
        last = first - 1 + int(call.get("limit") or _LINES_PER_READ)
        in_file = agents.active_in(visit.db, path)
        seen = [each.agent_id for each in in_file if each.start_line <= last and each.end_line >= first]

        def key(note: Note) -> str:
            # A subagent has a context of its own.
            return f"{note.note_id} {event.get('agent_id', '')}"

        unseen = [note for note in notes.select(visit.db, agent_ids=seen) if key(note) not in visit.session.shown]
        text, given = briefing.of_notes(path, unseen)
        visit.session.shown += map(key, given)
        return text


def before_edit(event: Event) -> str:
    root, path = _place(event)
    is_code = not _is_note_file(path)
    with _visit(root if is_code else _owner(root, path, event), event, path) as visit:
        if not visit:
            return ""
        if not is_code:
            guards = [guard for guard in _guards(visit) if Path(guard.note_file) == root / path]
            before = _text(root / path) or ""
            is_changed = guards and edits.outcome(before, event["tool_input"]) != before
            return briefing.of_guards("This edit changes the file of a guard", guards if is_changed else [])
        _look_at(visit, path)
        _mark_edited(visit, path, event)
        return _about_guarded_code(visit, path, event["tool_input"]) or _about_damaged_guards(visit, path)


def _about_guarded_code(visit: _Visit, path: str, call: Mapping[str, Any]) -> str:
    guards = notes.select(visit.db, path=path, kind="guard")
    if not guards:
        return ""
    before = _text(visit.project.root / path)
    after = edits.outcome(before or "", call)
    if after == before:
        return ""
    seen = [guard for guard in guards if before is not None and not guard.removed]
    if touched := disturbed(visit.db, seen, path, before or "", after):
        return briefing.of_guards("This edit changes guarded code", touched)
    unseen = [guard for guard in guards if guard not in seen and not edits.keeps_noted_text(visit.db, guard, after)]
    if unseen and (obstacle := Obstacles(visit.project, visit.db).before(path, is_lost=True)):
        return briefing.of_guards(printable(f"This edit may change guarded code, and {obstacle}"), unseen)
    return ""


def _about_damaged_guards(visit: _Visit, path: str) -> str:
    """A guard's file that cannot be understood may still show which file it is about."""
    for _, file, cause in note_index.faults(visit.project, visit.db):
        if f"code: {path}".encode() in read_or_empty(file, follow=False).replace(b"\0", b"").replace(b'"', b""):
            return printable(f"Remora: This edit may change guarded code, and the guard {file} {cause}.")
    return ""


def _is_note_file(path: str) -> bool:
    return re.search(r"(?:^|/)(?:swarm|private|\.git/remora(?:/projects/[^/]+)?)/notes/[^/]+\.md\Z", path) is not None


def before_command(event: Event) -> str:
    root = _home(event)
    with _visit(root, event) as visit:
        guards = _guards(visit) if visit else []
    lifted = edits.lifted(guards, event["tool_input"]["command"], _cwd(event), root) if guards else []
    return briefing.of_guards("This command removes a guard or its code, or approves a change under one", lifted)


def after_edit(event: Event) -> str:
    root, path = _place(event)
    with _visit(root, event, path) as visit:
        if not visit:
            return ""
        # With no earlier event to go by, a daemon may have stored this edit's damage already.
        is_late = visit.session.known is None and (not visit.is_scanned or running(visit.project))
        _take_stock(visit, but=path if is_late else None)
        _mark_edited(visit, path, event)
        return briefing.of_findings({root: _news(visit, [path])}, _home(event))


def at_stop(event: Event) -> str:
    news = {}
    for root in _roots(event):
        # Another project that the session has edited may be gone by now.
        excused = () if root == _home(event) else (RemoraError, OSError)
        with suppress(*excused), _visit(root, event) as visit:
            if visit:
                _take_stock(visit)
                news[root] = _news(visit, {*visit.session.edited, *_guarded_and_touched(visit)})
    return briefing.of_findings(news, _home(event))


def may_have_guards(event: Event) -> bool:
    """It needs neither the settings nor the registry."""
    root = _place(event)[0] if "file_path" in (event.get("tool_input") or {}) else _home(event)
    try:
        return any(unscanned.guard_files(Project(root, root / STATE_DIR_NAME, Settings())))
    except RemoraError:  # Git cannot say where the private ones are.
        return True


def _guarded_and_touched(visit: _Visit) -> Iterator[str]:
    """The guarded files that were written, moved or deleted, perhaps through the shell, and where they may be now."""
    absent, gone = files.not_checked_out(visit.db), []
    for guard in notes.select(visit.db, kind="guard"):
        try:
            if (visit.project.root / guard.file_path).lstat().st_ctime > visit.session.started:
                yield guard.file_path
        except OSError:
            if not guard.removed and not files.is_within(guard.file_path, absent):
                gone.append(guard)
                yield guard.file_path
    yield from destinations.of(visit.project, gone)


def _cwd(event: Event) -> Path:
    return Path(os.path.realpath(event.get("cwd") or "."))


def _home(event: Event) -> Path:
    return find_root(_cwd(event))


def _session_id(event: Event) -> str:
    return str(event.get("session_id"))


def _roots(event: Event) -> list[Path]:
    return list(dict.fromkeys([_home(event), *sessions.visited(_session_id(event))]))


def _place(event: Event) -> tuple[Path, str]:
    """The project of the tool's file, and the file's path in it."""
    file = Path(os.path.realpath(_cwd(event) / event["tool_input"]["file_path"]))
    root = find_root(file.parent)
    return root, file.relative_to(root).as_posix()


def _owner(root: Path, path: str, event: Event) -> Path:
    """A private note lies in the git folder of the first worktree, which may have no registry."""
    return _home(event) if path.startswith(".git/") and not open_project(root).registry_path.is_file() else root


@contextmanager
def _visit(root: Path, event: Event, path: str | None = None) -> Iterator[_Visit | None]:
    """A first scan is not for a hook to start. Before it, there is a visit only if there are guards."""
    project = open_project(root)
    if project.registry_path.is_file():
        with closing(database.connect(project.registry_path)) as db:
            database.wait_at_most(db, _PATIENCE_MS)
            owner = get_meta(db, "root")
            # A REMORA_STATE_DIR that is set for one project leads every other to its registry.
            if owner and (project.state_dir.is_relative_to(root) or owner == os.fsencode(root).hex()):
                with sessions.remembered(project, _session_id(event)) as session:
                    yield _Visit(project, db, session)
                return
    if not any(unscanned.guard_files(project)):
        yield None
        return
    prepare_state_dir(project.state_dir)
    with (
        sessions.remembered(project, _session_id(event)) as session,
        unscanned.registry(project, [*session.edited[-_MAX_RECHECKED:], *filter(None, [path])]) as db,
    ):
        yield _Visit(project, db, session, is_scanned=False)


def _catch_up(visit: _Visit, paths: Collection[str]) -> bool:
    """Whether anything changed. Behind a long pass, what is stored has to do."""
    from remora.reconcile.reconciler import reconcile

    deadline = time.monotonic() + _PATIENCE_MS / 1000
    while paths and visit.is_scanned:
        try:
            with locked(visit.project.state_dir / "pass.lock", wait=False):
                pass
            return bool(reconcile(visit.project, visit.db, paths=paths, cause="save").events)
        except Busy:
            if time.monotonic() > deadline:
                break
            time.sleep(0.005)
        except RemoraError:
            break
    return False


def _broken(visit: _Visit) -> dict[str, Finding] | None:
    """None while a long write keeps the notes from being indexed."""
    try:
        found = (findings.current if visit.is_scanned else note_findings.current)(visit.project, visit.db)
    except sqlite3.OperationalError:
        return None
    # That a guard cannot be checked, and then that its code is edited, are two pieces of news under one id.
    return {each.finding_id + ("?" if each.cause else ""): each for each in found if each.kind != "stale-note"}


def _guards(visit: _Visit) -> list[Note]:
    if visit.is_scanned:
        with suppress(sqlite3.OperationalError):
            notes.sync(visit.project, visit.db)
    return notes.select(visit.db, kind="guard")


def _take_stock(visit: _Visit, but: str | None = None) -> None:
    """What is broken when a session first comes here is not its doing."""
    if visit.session.known is None and (broken := _broken(visit)) is not None:
        visit.session.known = [key for key, each in broken.items() if not but or but not in _files(each)]


def _look_at(visit: _Visit, path: str) -> None:
    """Catch up with a file that is about to be used. If it was saved before the session, so was what it breaks."""
    session = visit.session
    before = _broken(visit)
    after = _broken(visit) if _catch_up(visit, [path]) else before
    if before is None or after is None:
        return
    if session.known is None:
        session.known = list(after)
    else:
        session.known = [key for key in session.known if key in after]
        with suppress(OSError):
            if path not in session.edited and (visit.project.root / path).stat().st_mtime <= session.started:
                session.known += after.keys() - before.keys()


def _mark_edited(visit: _Visit, path: str, event: Event) -> None:
    if path not in visit.session.edited:
        visit.session.edited.append(path)
    if visit.project.root != _home(event):
        sessions.record_visit(_session_id(event), visit.project.root)


def _news(visit: _Visit, paths: Collection[str]) -> list[Finding]:
    """The findings that the session has not heard of. One that was mended is forgotten, so it can be news again."""
    known = set(visit.session.known or ())
    _catch_up(visit, paths)
    if visit.session.known is None or (broken := _broken(visit)) is None:
        return []
    # The other side of a call may have been mended where no hook saw it.
    others = {path for key in broken.keys() - known for path in _files(broken[key])} - set(paths)
    # Likewise, guarded code that looks removed may have moved.
    new_guards = [each.note_id for key, each in broken.items() if key not in known and each.note_id]
    lost = [guard for guard in notes.select(visit.db, note_ids=new_guards) if guard.removed and visit.is_scanned]
    unseen = {*sorted(others)[:_MAX_RECHECKED], *destinations.of(visit.project, lost)}
    still = _broken(visit) if _catch_up(visit, unseen) else broken
    if still is None:
        return []
    visit.session.known = list(still)
    news = {key: each for key, each in still.items() if key not in known and key in broken}
    # However old, what keeps a guard from being checked is told once to a session whose edits it may hide.
    hiding = {key: each for key, each in still.items() if each.cause and key not in visit.session.shown}
    news |= {key: each for key, each in hiding.items() if paths and (each.file_path in paths or not each.target_path)}
    visit.session.shown += hiding.keys() & news.keys()
    return list(news.values())


def _files(finding: Finding) -> set[str]:
    return {finding.file_path, finding.target_path or finding.file_path}


def _text(path: Path) -> str | None:
    """None if it cannot be read."""
    try:
        return edits.with_line_feeds(read_regular(path, MAX_BYTES)[0].decode("utf-8-sig", "replace"))
    except FileNotFoundError:
        return ""
    except Unreadable:
        return None
