"""Between the code in the work tree and the same code in HEAD."""

import posixpath
import sqlite3
from typing import NamedTuple

from remora.base import fqns
from remora.base.nodes import CSTNode
from remora.past import returns
from remora.past.history import History
from remora.past.model import COSMETIC, CREATED, ON_DISK, Change, Missing, Place
from remora.past.walk import Backward, Entry, Forward
from remora.registry.tables import agents, bindings
from remora.registry.tables.agents import Agent


class Start(NamedTuple):
    walk: Backward
    uncommitted: Entry | None


class Today:
    def __init__(self, history: History, db: sqlite3.Connection) -> None:
        self.history, self._db = history, db
        self._prefix = history.repository.prefix
        self._forward = Forward(history)

    def fqn(self, place: Place) -> str:
        """From the project's root, so a place outside the project starts with `../`."""
        is_inside = place.path.startswith(self._prefix)
        path = place.path.removeprefix(self._prefix) if is_inside else posixpath.relpath(place.path, self._prefix)
        return fqns.join(path, place.scope)

    def heir(self, place: Place, rank: int) -> Agent | None:
        """The agent of the code that a commit of this rank left there, if that lives on."""
        try:
            at_head = self._forward.at_head(place, rank)
        except Missing:
            return None
        if at_head is None:
            return None
        fqn = self.fqn(at_head)
        return agents.active_at(self._db, fqn) or self._moved_on_from(fqn)

    def once_at(self, fqn: str) -> Agent | None:
        """The code that last left this place: its agent if it lives on, or else one that stands for its orphan."""
        path, scope = fqns.split(fqn)
        if change := returns.last_departure(self.history, self._prefix + path, scope):
            orphan = Agent("", fqn, "function" if scope else "file", "", path, None, 0, 0, "orphaned", "", 0, 0)
            return self.heir(Place(change.path, change.old, scope), change.rank - 1) or orphan
        return self._moved_on_from(fqn)

    def _moved_on_from(self, fqn: str) -> Agent | None:
        former = agents.get_agent(self._db, bindings.last_at(self._db, fqn) or "")
        return former if former and former.status == "active" else None

    def start(self, code: Agent | CSTNode) -> Start:
        """The way back from this code, or from its removal if it is gone."""
        walk, repository = Backward(self.history), self.history.repository
        here = Place(self._prefix + code.file_path, ON_DISK, fqns.suffix(code.file_path, code.fqn)[2:])
        committed = here._replace(blob=self.history.at_head(here.path))
        change = Change(here.path, committed.blob, ON_DISK, parent=repository.head)
        try:
            if isinstance(code, Agent) and code.status != "active":
                entry = self._removed(walk, change, committed)
            elif repository.is_on_disk(here.path, committed.blob):
                entry = Entry(change, here, committed, [])
            else:
                entry = self._edited(walk, change, here, code.fqn)
        except Missing:
            walk.gaps["partial"] = "This clone lacks files that the answer needs. Remora never fetches."
            entry = None
        if entry and entry.old:
            walk.start_at(entry.old)
        return Start(walk, entry if entry and entry.kinds else None)

    def _removed(self, walk: Backward, change: Change, committed: Place) -> Entry | None:
        if self.history.reader.text(committed) is not None:
            return Entry(change, committed._replace(blob=""), committed, ["edited"], "removed")
        if removal := returns.removal_of(self.history, committed.path, committed.scope):
            walk.start_at_removal(*removal)
        else:
            walk.gaps["gone"] = "This code is gone, and no commit was found that removed it from this place."
        return None

    def _edited(self, walk: Backward, change: Change, here: Place, fqn: str) -> Entry | None:
        reading, reader = self.history.read(change), self.history.reader
        if here.scope in reading.gained:
            self.history.settled([change])
        if step := reading.steps.get(here.scope):
            is_same = step.kinds == COSMETIC and reader.text(step.old) == reader.text(here)
            return Entry(change, here, step.old, [] if is_same else step.kinds)
        is_seen = reader.text(here) is not None
        if not is_seen or here.scope in reading.unsure:
            walk.gaps["disk"] = "Its file does not parse now, so edits that are not committed may be missing."
        if is_seen and here.scope not in reading.gained:
            return Entry(change, here, here._replace(blob=change.old), [])
        # A rename and a rewrite are too much for one step, but the registry may have seen them saved one by one.
        vacated = [each for each in bindings.earlier_places(self._db, fqn) if not agents.active_at(self._db, each)]
        for path, scope in map(fqns.split, vacated if is_seen else [*vacated, fqn]):
            old = Place(self._prefix + path, self.history.at_head(self._prefix + path), scope)
            if reader.text(old) is not None:
                return Entry(change, here, old, reader.kinds(old, here) if is_seen else [])
        return Entry(change, here, None, CREATED) if is_seen else None
