"""The stored interfaces and links, as a linker reads them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from remora import languages
from remora.base import fqns
from remora.languages.seam import EVERYTHING, Interface
from remora.registry.tables import bindings, link_store


class LinkIndex:
    """The files of all languages, each loaded only when it is asked for. Store all changes before resolving."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._interfaces: dict[str, Interface | None] = {}
        self._offered: dict[str, str | None] = {}
        """Their texts. An interface that is stored again unchanged stays the same object."""
        self._formers: dict[str, str | None] = {}

    def interface(self, path: str) -> Interface | None:
        try:
            return self._interfaces[path]
        except KeyError:
            text = self._offered[path] = link_store.interface(self._db, path)
            found = self._interfaces[path] = None if text is None else json.loads(text)
            return found

    def below(self, folder: str) -> Iterator[str]:
        return link_store.paths_below(self._db, folder)

    def former(self, fqn: str) -> str | None:
        if fqn not in self._formers:
            self._formers[fqn] = bindings.last_at(self._db, fqn) or self._last_under_former_owner(fqn)
        return self._formers[fqn]

    def _last_under_former_owner(self, fqn: str) -> str | None:
        """A method may have gone while its class had another name or place."""
        if len(names := fqns.names_of(fqn)) < 2:
            return None
        places = (fqns.child(owner, names[-1]) for owner in bindings.earlier_places(self._db, fqns.parent(fqn)))
        return next(filter(None, (bindings.last_at(self._db, place) for place in places)), None)

    def readers(self, changes: Mapping[str, set[str]]) -> set[str]:
        return {
            path
            for key, words in changes.items()
            for path in link_store.readers(self._db, key, None if EVERYTHING in words else words)
        }

    def subclasses(self, places: Iterable[str]) -> set[str]:
        return {source for _, source, kinds in link_store.incoming(self._db, places) if "b" in kinds}

    def store(self, path: str, references: str) -> None:
        """A node that a caller supplied may come without references."""
        if "\n" not in references:
            references = languages.linked_by(path).linking.NO_REFERENCES
        interface, _, uses = references.partition("\n")
        link_store.store_file(self._db, path, interface, uses)
        if self._offered.get(path) != interface:
            self._interfaces.pop(path, None)

    def remove(self, path: str) -> None:
        link_store.remove_file(self._db, path)
        self._interfaces[path] = None

    def uses(self, path: str) -> dict[str, Any]:
        found: dict[str, Any] = json.loads(link_store.uses(self._db, path))
        return found


class FamilyIndex:
    """The `Workspace` of one family of languages. Otherwise a folder of `.ts` files would be a package to Python."""

    def __init__(self, index: LinkIndex, family: str) -> None:
        self._index, self._family = index, family
        self._interfaces: dict[str, Interface | None] = {}
        self._folders: dict[str, bool] = {}
        self.former, self.readers, self.subclasses = index.former, index.readers, index.subclasses

    def interface(self, path: str) -> Interface | None:
        try:
            return self._interfaces[path]
        except KeyError:
            found = self._interfaces[path] = self._index.interface(path) if self.has(path) else None
            return found

    def has_folder(self, path: str) -> bool:
        if path not in self._folders:
            self._folders[path] = bool(self.below(path, 1))
        return self._folders[path]

    def below(self, folder: str, limit: int = -1) -> list[str]:
        return list(islice(filter(self.has, self._index.below(folder)), None if limit < 0 else limit))

    def has(self, path: str) -> bool:
        return languages.linked_by(path).family == self._family
