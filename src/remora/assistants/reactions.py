"""What the hook has to say at each moment of a session. An empty text is silence."""

import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from remora.assistants import briefing, destinations, edits, sessions, shell, unscanned
from remora.assistants.events import Answer, Command, Edit, Event, Read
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
from remora.project import STATE_DIR_NAME, Project, find_root, open_project, prepare_state_dir, worktree
from remora.project.settings import Settings
from remora.registry import database
from remora.registry.tables import agents, files
from remora.registry.tables.meta import get_meta

_PATIENCE_MS = 100
_MAX_RECHECKED = 20


class _Visit(NamedTuple):
    project: Project
    db: sqlite3.Connection
    session: Session
    is_scanned: bool = True
    """If not, `db` has only the guards and their files, as they are now."""


def to(event: Event) -> Answer:
    match event.moment:
        case "start":
            _at_start(event)
        case "prompt":
            _at_prompt(event)
        case "read" if event.read:
            return Answer(_after_read(event, event.read))
        case "before":
            objections = _objections(event)
            return Answer(briefing.of_objections(objections), tuple(map(_code, objections)))
        case "after":
            return Answer(_after_edits(event))
        case "stop":
            return Answer(_at_stop(event))
    return Answer("")


def _at_start(event: Event) -> None:
    """After `compact` or `clear`, the assistant no longer has the notes that it was given."""
    for root in _roots(event):
        with _visit(root, event) as visit:
            if visit:
                _take_stock(visit)
                if event.is_context_lost:
                    visit.session.shown.clear()


def _at_prompt(event: Event) -> None:
    """Each prompt ends the waivers of the last, since a turn that the user interrupts has no stop."""
    for root in _roots(event):
        with suppress(RemoraError, OSError), _visit(root, event) as visit:
            if visit:
                visit.session.allowed = list(event.allowed)


def _after_read(event: Event, read: Read) -> str:
    root, path = _place(event, read.file)
    with _visit(root, event, [path]) as visit:
        if not visit:
            return ""
        _look_at(visit, path)
        in_file = agents.active_in(visit.db, path)
        seen = [each.agent_id for each in in_file if each.start_line <= read.last and each.end_line >= read.first]

        def key(note: Note) -> str:
            # A subagent has a context of its own.
            return f"{note.note_id} {event.subagent}"

        unseen = [note for note in notes.select(visit.db, agent_ids=seen) if key(note) not in visit.session.shown]
        text, given = briefing.of_notes(path, unseen)
        visit.session.shown += map(key, given)
        return text


def _objections(event: Event) -> list[str]:
    found = [
        _before_edits(event, root, path, changes)
        for root, by_path in _edited(event).items()
        for path, changes in by_path.items()
    ]
    if event.command:
        found += [each for root in _own_roots(event) for each in _before_command(event, root, event.command)]
    return list(dict.fromkeys(filter(None, found)))


def _code(objection: str) -> str:
    """What the user says to waive it. It is the same for any edit that does the same to the same guards."""
    return sha256(objection.encode(errors="replace")).hexdigest()[:6]


def _unless_waived(visit: _Visit, objection: str) -> str:
    return "" if _code(objection) in visit.session.allowed else objection


def _before_edits(event: Event, root: Path, path: str, changes: Sequence[Edit]) -> str:
    is_code = not _is_note_file(path)
    with _visit(root if is_code else _owner(root, path, event), event, [path]) as visit:
        if not visit:
            return ""
        _record_visit(visit, event)
        if not is_code:
            return _unless_waived(visit, _about_guard_file(visit, root / path, changes))
        _look_at(visit, path)
        _mark_edited(visit, path)
        return _unless_waived(visit, _about_guarded_code(visit, path, changes) or _about_damaged_guards(visit, path))


def _about_guard_file(visit: _Visit, file: Path, changes: Sequence[Edit]) -> str:
    guards = [guard for guard in _guards(visit) if Path(guard.note_file) == file]
    before = _text(file) or ""
    is_changed = guards and (any(each.is_moved for each in changes) or edits.outcome(before, changes) != before)
    return briefing.of_guards("This edit changes the file of a guard", guards if is_changed else [])


def _about_guarded_code(visit: _Visit, path: str, changes: Sequence[Edit]) -> str:
    guards = notes.select(visit.db, path=path, kind="guard")
    if not guards:
        return ""
    before = _text(visit.project.root / path)
    after = edits.outcome(before or "", changes)
    if after is None:
        heading = "This edit may change guarded code, since its result cannot be foreseen from the file's exact lines"
        return briefing.of_guards(heading, guards if before != "" else [])
    if after == before:
        return ""
    seen = [guard for guard in guards if before is not None and not guard.removed]
    if touched := disturbed(visit.db, seen, path, before or "", after):
        return briefing.of_guards("This edit changes guarded code", touched)
    unseen = [guard for guard in guards if guard not in seen and not _keeps_noted_text(visit.db, guard, after)]
    if unseen and (obstacle := Obstacles(visit.project, visit.db).before(path, is_lost=True)):
        return briefing.of_guards(printable(f"This edit may change guarded code, and {obstacle}"), unseen)
    return ""


def _keeps_noted_text(db: sqlite3.Connection, guard: Note, after: str) -> bool:
    """For code that cannot be hashed: whether its lines stand in the file as they were noted."""
    anchor = notes.anchor_of(db, guard)
    return bool(anchor and anchor.source and anchor.node_type != "file" and f"\n{anchor.source}" in f"\n{after}\n")


def _about_damaged_guards(visit: _Visit, path: str) -> str:
    """A guard's file that cannot be understood may still show which file it is about."""
    for _, file, cause in note_index.faults(visit.project, visit.db):
        if f"code: {path}".encode() in read_or_empty(file, follow=False).replace(b"\0", b"").replace(b'"', b""):
            return printable(f"Remora: This edit may change guarded code, and the guard {file} {cause}.")
    return ""


def _is_note_file(path: str) -> bool:
    return re.search(r"(?:^|/)(?:swarm|private|\.git/remora(?:/projects/[^/]+)?)/notes/[^/]+\.md\Z", path) is not None


def _before_command(event: Event, root: Path, command: Command) -> list[str]:
    """The two objections are apart, so that a waiver for the code does not lift its guard."""
    with _visit(root, event) as visit:
        if not visit:
            return []
        lifted = shell.lifted(_guards(visit), command, _cwd(event), root)
        objections = (
            briefing.of_guards("This command removes a guard, or approves a change under one", lifted.guards),
            briefing.of_guards("This command removes guarded code", lifted.code),
        )
        return [_unless_waived(visit, each) for each in objections]


def _after_edits(event: Event) -> str:
    """A project's files are read in one pass, so that code that moved between them is followed."""
    news = {}
    for root, paths in _edited(event).items():
        with _visit(root, event, paths) as visit:
            if visit:
                # With no earlier event to go by, a daemon may have stored this edit's damage already.
                is_late = visit.session.known is None and (not visit.is_scanned or running(visit.project))
                _take_stock(visit, but=paths if is_late else ())
                _record_visit(visit, event)
                for path in paths:
                    _mark_edited(visit, path)
                news[root] = _news(visit, list(paths))
    return briefing.of_findings(news, _here(event))


def _at_stop(event: Event) -> str:
    news = {}
    for root in _roots(event):
        # Another project that the session has edited may be gone by now.
        excused = () if root in _own_roots(event) else (RemoraError, OSError)
        with suppress(*excused), _visit(root, event) as visit:
            if visit:
                visit.session.allowed.clear()
                _take_stock(visit)
                news[root] = _news(visit, {*visit.session.edited, *_guarded_and_touched(visit)})
    return briefing.of_findings(news, _here(event))


def may_have_guards(event: Event) -> bool:
    """It needs neither the settings nor the registry."""
    projects = [Project(root, root / STATE_DIR_NAME, Settings()) for root in _edited(event) or _own_roots(event)]
    try:
        return any(any(unscanned.guard_files(project)) for project in projects)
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
    return Path(os.path.realpath(event.cwd))


def _here(event: Event) -> Path:
    return find_root(_cwd(event))


def _home(event: Event) -> Path:
    """The project in which the session started, which each of its events leads to."""
    return find_root(Path(event.started_in or event.cwd))


def _own_roots(event: Event) -> list[Path]:
    """The assistant may have deleted the folder that it is in."""
    return [root for root in dict.fromkeys([_home(event), _here(event)]) if os.path.isdir(root)]


def _roots(event: Event) -> list[Path]:
    return list(dict.fromkeys([*_own_roots(event), *sessions.visited(event.session_id)]))


def _edited(event: Event) -> dict[Path, dict[str, list[Edit]]]:
    """The event's edits, by project and path."""
    found: dict[Path, dict[str, list[Edit]]] = {}
    for edit in event.edits:
        root, path = _place(event, edit.file)
        is_missing = edit.is_sought and not os.path.isabs(edit.file) and not os.path.exists(root / path)
        for each in _ending_in(root, edit.file) if is_missing else [path]:
            found.setdefault(root, {}).setdefault(each, []).append(edit)
    return found


def _ending_in(root: Path, end: str) -> list[str]:
    """The project's files that a shortened path may mean, the shallowest first."""
    from remora.reconcile.pinned_text import AnyText

    listed = worktree.list_files(Project(root, root / STATE_DIR_NAME, Settings()), None, AnyText()).files
    found = [path for path in listed if f"/{path}".endswith(f"/{Path(end).as_posix()}")]
    return sorted(found, key=lambda path: path.count("/"))[:_MAX_RECHECKED]


def _place(event: Event, name: str) -> tuple[Path, str]:
    """The project of a tool's file, and the file's path in it."""
    file = Path(os.path.realpath(_cwd(event) / name))
    root = find_root(file.parent)
    return root, file.relative_to(root).as_posix()


def _owner(root: Path, path: str, event: Event) -> Path:
    """A private note lies in the git folder of the first worktree, which may have no registry."""
    return _here(event) if path.startswith(".git/") and not open_project(root).registry_path.is_file() else root


@contextmanager
def _visit(root: Path, event: Event, paths: Collection[str] = ()) -> Iterator[_Visit | None]:
    """A first scan is not for a hook to start. Before it, there is a visit only if there are guards."""
    project = open_project(root)
    if project.registry_path.is_file():
        with closing(database.connect(project.registry_path)) as db:
            database.wait_at_most(db, _PATIENCE_MS)
            owner = get_meta(db, "root")
            # A REMORA_STATE_DIR that is set for one project leads every other to its registry.
            if owner and (project.state_dir.is_relative_to(root) or owner == os.fsencode(root).hex()):
                with sessions.remembered(project, event.session_id) as session:
                    yield _Visit(project, db, session)
                return
    if not any(unscanned.guard_files(project)):
        yield None
        return
    prepare_state_dir(project.state_dir)
    with (
        sessions.remembered(project, event.session_id) as session,
        unscanned.registry(project, [*session.edited[-_MAX_RECHECKED:], *paths]) as db,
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


def _take_stock(visit: _Visit, but: Collection[str] = ()) -> None:
    """What is broken when a session first comes here is not its doing."""
    if visit.session.known is None and (broken := _broken(visit)) is not None:
        visit.session.known = [key for key, each in broken.items() if _files(each).isdisjoint(but)]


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


def _mark_edited(visit: _Visit, path: str) -> None:
    if path not in visit.session.edited:
        visit.session.edited.append(path)


def _record_visit(visit: _Visit, event: Event) -> None:
    if visit.project.root != _home(event):
        sessions.record_visit(event.session_id, visit.project.root)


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
