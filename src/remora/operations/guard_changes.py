"""What a branch did to guards. `check` sees only those that still stand, so the base's files are read from git."""

import os
import sqlite3
from collections.abc import Collection
from typing import Literal, TypedDict

from remora.base.regular_files import Unreadable
from remora.memory import anchors, lookalikes, note_files, notes, replacements
from remora.memory.anchors import Anchor
from remora.memory.note_files import NoteFile
from remora.memory.notes import Note
from remora.project import Project, git
from remora.reconcile import replay
from remora.registry.tables import agents

Status = Literal["deleted", "edited", "confirmed", "added"]
STATUSES: tuple[Status, ...] = ("deleted", "edited", "confirmed", "added")
"""The gravest first."""


class GuardChange(TypedDict):
    fqn: str
    status: Status
    reason: str
    """A sentence of Remora's own, with no user's text in it."""
    note_id: str
    text: str
    old_text: str | None
    """If the branch changed it."""
    shared: bool


def since(
    project: Project, db: sqlite3.Connection, earlier: sqlite3.Connection, commit: str | None, failing: Collection[str]
) -> list[GuardChange]:
    """`earlier` is the registry at `commit`, and `failing` has the ids of the guards with a new finding."""
    base, damaged = _files_at(project, commit) if commit else ({}, [])
    present = {note.note_id: note for note in notes.select(db)}
    registries = _Registries(db, earlier)
    folder = note_files.shared_folder(project)
    found = [_deleted_unread(path) for path in damaged if not os.path.lexists(folder / os.path.basename(path))]
    for note_id, old in list(base.items()):
        if reason := _why_gone(project, registries, note_id, old, present.get(note_id)):
            found.append(_deleted(registries, note_id, base.pop(note_id), reason))
    for note in present.values():
        was = base.get(note.note_id)
        if note.kind == "guard" and (outcome := _outcome(registries, note, was, is_failing=note.note_id in failing)):
            old_text = was.text if was and was.text[: note_files.MAX_TEXT] != note.text else None
            found.append(
                {
                    "fqn": note.fqn,
                    "status": outcome[0],
                    "reason": outcome[1],
                    "note_id": note.note_id,
                    "text": note.text,
                    "old_text": old_text,
                    "shared": note.shared,
                }
            )
    return sorted(found, key=lambda each: (STATUSES.index(each["status"]), each["fqn"]))


class _Registries:
    def __init__(self, db: sqlite3.Connection, earlier: sqlite3.Connection) -> None:
        self.db, self.earlier = db, earlier

    def anchor_of(self, note: Note) -> Anchor:
        anchor = notes.anchor_of(self.db, note)
        assert anchor
        return anchor

    def holder_at_base(self, anchor: Anchor) -> str | None:
        in_place = agents.active_at(self.earlier, anchor.fqn)
        if found := anchors.seen_before(self.earlier, anchor) or (in_place and in_place.agent_id):
            return found
        return lookalikes.find(self.earlier, anchor) if anchor.hash and not anchor.is_on_demand else None

    def has_changed(self, agent_id: str | None) -> bool:
        return notes.code_digest(self.earlier, agent_id, "guard") != notes.code_digest(self.db, agent_id, "guard")


def guards_at(project: Project, commit: str) -> dict[str, NoteFile]:
    """The shared guards that a commit has, by id."""
    return _files_at(project, commit)[0]


def _files_at(project: Project, commit: str) -> tuple[dict[str, NoteFile], list[str]]:
    """A commit's shared guards, and the paths of its files that cannot be read and may be guards."""
    folder = note_files.shared_folder(project).relative_to(project.root).as_posix()
    blobs = {}
    for entry in os.fsdecode(git.run(project.root, "ls-tree", "-z", commit, "--", f"{folder}/")).split("\0"):
        details, _, path = entry.partition("\t")
        note_id, suffix = os.path.splitext(path.rpartition("/")[2])
        if details.startswith("100") and suffix == note_files.SUFFIX and note_files.ID.fullmatch(note_id):
            blobs[note_id] = details.split()[2]
    found, damaged = {}, []
    for note_id, data in replay.contents(project, blobs):
        try:
            found[note_id] = note_files.parse(data)
        except Unreadable:
            if note_id != "README" and not note_files.is_plain_note(data):
                damaged.append(f"{folder}/{note_id}{note_files.SUFFIX}")
    return {note_id: note for note_id, note in found.items() if note.kind == "guard"}, damaged


def _deleted_unread(path: str) -> GuardChange:
    return {
        "fqn": path,
        "status": "deleted",
        "reason": "Its file was deleted. That could not be read at the base, and may have been a guard.",
        "note_id": os.path.basename(path).removesuffix(note_files.SUFFIX),
        "text": "(unknown)",
        "old_text": None,
        "shared": True,
    }


def _why_gone(project: Project, registries: _Registries, note_id: str, old: NoteFile, now: Note | None) -> str | None:
    """Why a guard of the base no longer guards its code."""
    if now is None:
        is_there = os.path.lexists(note_files.shared_folder(project) / f"{note_id}{note_files.SUFFIX}")
        return "Its file can no longer be read." if is_there else "Its file was deleted."
    if not now.shared:
        return "It was made private."
    if now.kind != "guard":
        return "It was turned into a plain note."
    return "It was pointed at other code." if _is_retargeted(registries, old.anchor, now) else None


def _is_retargeted(registries: _Registries, old: Anchor, now: Note) -> bool:
    new = registries.anchor_of(now)
    if new.fqn == old.fqn:
        return False
    holder = registries.holder_at_base(old)
    if (then := _active(registries.earlier, now.agent_id)) is not None:
        return then.agent_id != holder and then.fqn != old.fqn
    # Its code is new to the matcher, as when it is renamed and rewritten at once. Confirming records where it was.
    return _active(registries.db, holder) is not None or [old.hash, old.fqn] not in map(list, new.earlier)


def _active(db: sqlite3.Connection, agent_id: str | None) -> agents.Agent | None:
    agent = agents.get_agent(db, agent_id or "")
    return agent if agent and agent.status == "active" else None


def _deleted(registries: _Registries, note_id: str, old: NoteFile, reason: str) -> GuardChange:
    holder = registries.holder_at_base(old.anchor)
    agent = _active(registries.db, holder)
    if registries.has_changed(holder):
        reason += " Its code was edited too." if agent else " Its code was removed too."
    return {
        "fqn": agent.fqn if agent else old.anchor.fqn,
        "status": "deleted",
        "reason": reason,
        "note_id": note_id,
        "text": old.text,
        "old_text": None,
        "shared": True,
    }


def _outcome(
    registries: _Registries, note: Note, old: NoteFile | None, *, is_failing: bool
) -> tuple[Status, str] | None:
    """What became of a guard that stands. None if the branch has nothing to do with it."""
    anchor, has_changed = registries.anchor_of(note), registries.has_changed(note.agent_id)
    is_new = note.shared and old is None
    is_pinned_anew = old is not None and (
        old.anchor.approved != anchor.approved
        or (old.anchor.fqn != anchor.fqn and bool(replacements.successor(registries.db, old.anchor.fqn, note.fqn)))
    )
    if is_failing or (note.stale and (has_changed or is_new or is_pinned_anew)):
        return "edited", f"Its code {_trouble(note)}, and that is not confirmed."
    if is_new:
        return "added", "It is new."
    if is_pinned_anew or (has_changed and (old or anchor.earlier)):
        return "confirmed", "Its code was changed, and the change is confirmed."
    if has_changed:
        return "added", "It was pinned after its code was changed."
    return ("edited", "Only its text was changed.") if old and old.text[: note_files.MAX_TEXT] != note.text else None


def _trouble(note: Note) -> str:
    if note.removed:
        return "was removed or cannot be read"
    if note.is_edited:
        return "was edited"
    return "is replaced" if note.stale else "cannot be checked"
