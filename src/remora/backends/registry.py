"""The `sqlite` backend: the project's own registry, which is the default and shares nothing."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from remora.backends.entries import Entry, encode, merge
from remora.backends.interface import Backend, explained
from remora.base.errors import RemoraError
from remora.base.sqlite import transaction
from remora.project import open_project
from remora.registry import database
from remora.registry.tables import agents, sharing


class Registry(Backend):
    """Keeps saved entries beside the agents, which only a pass may change. An agent outranks its saved entry."""

    def __init__(self, address: str, root: Path) -> None:
        super().__init__(address, root)
        if address.partition(":")[2]:
            raise RemoraError("it takes no path. To share ids give json:PATH; to move the registry set state_dir")
        self._project = open_project(root)

    def load(self) -> list[Entry]:
        with explained(self.address), closing(database.read_registry(self._project)) as db:
            own = {each["agent_id"]: Entry(**each) for each in agents.export_entries(db)}
            return merge([*own.values(), *(entry for entry in _saved(db) if entry.agent_id not in own)], ())

    def save(self, entries: Sequence[Entry]) -> None:
        with explained(self.address), closing(database.open_registry(self._project)) as db, transaction(db):
            merged = merge(_saved(db), entries)
            sharing.save_entries(db, map(encode, merged))


def _saved(db: sqlite3.Connection) -> list[Entry]:
    return [Entry.from_json(json.loads(text)) for text in sharing.saved_entries(db)]
