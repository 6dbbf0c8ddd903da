"""The stored interfaces, as the resolver reads them, and the record of which file consulted what."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from remora.languages.python.linking import EVERYTHING, Interface
from remora.links import graph


class LinkIndex:
    """A `linking.Workspace` that loads a file only when it is asked for. Store all changes before resolving."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._interfaces: dict[str, Interface | None] = {}
        self._uses: dict[str, str] = {}
        self._folders: dict[str, bool] = {}
        self._formers: dict[str, str | None] = {}

    def interface(self, path: str) -> Interface | None:
        try:
            return self._interfaces[path]
        except KeyError:
            row = self._db.execute("SELECT interface FROM link_files WHERE path = ?", (path,)).fetchone()
            found = self._interfaces[path] = json.loads(row[0]) if row else None
            return found

    def has_folder(self, path: str) -> bool:
        if path not in self._folders:
            self._folders[path] = bool(self.below(path, 1))
        return self._folders[path]

    def below(self, folder: str, limit: int = -1) -> list[str]:
        # "0" is the character after "/".
        query = "SELECT path FROM link_files WHERE path > ?1 || '/' AND path < ?1 || '0' LIMIT ?2"
        return [path for (path,) in self._db.execute(query, (folder, limit))]

    def former(self, fqn: str) -> str | None:
        if fqn not in self._formers:
            self._formers[fqn] = self._last_at(fqn) or self._last_under_former_owner(fqn)
        return self._formers[fqn]

    def _last_at(self, fqn: str) -> str | None:
        row = self._db.execute(
            "SELECT agent_id, left_at FROM bindings WHERE fqn = ?1 UNION ALL "
            "SELECT agent_id, updated_at FROM agents WHERE fqn = ?1 AND status = 'orphaned' ORDER BY 2 DESC LIMIT 1",
            (fqn,),
        ).fetchone()
        return row[0] if row else None

    def _last_under_former_owner(self, fqn: str) -> str | None:
        """A method may have gone while its class had another name or place."""
        if "." not in graph.split(fqn)[1]:
            return None
        owner, _, name = fqn.rpartition(".")
        rows = self._db.execute(
            "SELECT DISTINCT b.fqn FROM agents a CROSS JOIN bindings b USING (agent_id) "
            "WHERE a.fqn = ?1 AND status = 'active' AND b.fqn != ?1",
            (owner,),
        ).fetchall()
        return next(filter(None, (self._last_at(f"{each}.{name}") for (each,) in rows)), None)

    def store(self, path: str, references: str) -> None:
        """A supplied node may come without references, and then nothing is known of its file."""
        interface, _, uses = (references if "\n" in references else '{"open":true}\n{}').partition("\n")
        self._db.execute(
            "INSERT INTO link_files (path, interface, uses) VALUES (?, ?, ?) "
            "ON CONFLICT (path) DO UPDATE SET interface = ?2, uses = ?3",
            (path, interface, zlib.compress(uses.encode(), 1)),
        )
        self._interfaces[path] = json.loads(interface)
        self._uses[path] = uses

    def remove(self, path: str) -> None:
        if (file_id := self.file_id(path)) is not None:
            self.record(file_id, set())
            for table in ("links", "link_reads", "link_files"):
                self._db.execute(f"DELETE FROM {table} WHERE file_id = ?", (file_id,))
        self._interfaces[path] = None

    def file_id(self, path: str) -> int | None:
        row = self._db.execute("SELECT file_id FROM link_files WHERE path = ?", (path,)).fetchone()
        return row[0] if row else None

    def uses(self, path: str) -> dict[str, Any]:
        query = "SELECT uses FROM link_files WHERE path = ?"
        text = self._uses.pop(path, None) or zlib.decompress(self._db.execute(query, (path,)).fetchone()[0])
        found: dict[str, Any] = json.loads(text)
        return found

    def record(self, file_id: int, consulted: set[str]) -> None:
        row = self._db.execute("SELECT consulted FROM link_reads WHERE file_id = ?", (file_id,)).fetchone()
        before = set(row[0].split("\0")) - {""} if row else set()
        if before != consulted:
            old, new = _inputs(before), _inputs(consulted)
            self._db.execute("INSERT OR REPLACE INTO link_reads VALUES (?, ?)", (file_id, "\0".join(consulted)))
            for statement, keys in (
                (
                    "DELETE FROM link_inputs WHERE input IN (SELECT value FROM json_each(?1)) AND file_id = ?2",
                    old - new,
                ),
                ("INSERT INTO link_inputs SELECT value, ?2 FROM json_each(?1)", new - old),
            ):
                if keys:
                    self._db.execute(statement, (str(list(keys)), file_id))

    def readers(self, changes: Mapping[str, set[str]]) -> set[str]:
        """The files that consulted one of these inputs, and one of the words that changed in it."""
        found = set()
        for key, words in changes.items():
            rows = self._db.execute(
                "SELECT path, consulted FROM link_inputs CROSS JOIN link_reads USING (file_id) "
                "CROSS JOIN link_files USING (file_id) WHERE input = ?",
                (*_inputs([key]),),
            )
            needles = [f"\0{word}\0" for word in words]
            for path, consulted in rows:
                if path not in found and (EVERYTHING in words or any(map(f"\0{consulted}\0".__contains__, needles))):
                    found.add(path)
        return found


def _inputs(consulted: Iterable[str]) -> set[int]:
    return {zlib.crc32(key.encode(errors="surrogatepass")) for key in consulted if key[0] == "/"}
