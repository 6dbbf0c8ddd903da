"""Each agent's signature and fingerprint, and the last good source of every file and orphan, stored once a text."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256

from remora.registry.tables import Backup, Forget, Merge, Rekey, Table

TABLES = (
    Table("sources", backup=Backup.REPLACED),
    Table("agent_code", Merge.DROPPED, Rekey.WITH_CODE, Forget.DELETED, Backup.REPLACED),
)


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def put(db: sqlite3.Connection, text: str) -> str:
    digest = digest_of(text)
    if not db.execute("SELECT 1 FROM sources WHERE digest = ?", (digest,)).fetchone():
        db.execute("INSERT INTO sources VALUES (?, ?)", (digest, zlib.compress(text.encode(errors="surrogatepass"), 1)))
    return digest


def get(db: sqlite3.Connection, digest: str | None) -> str:
    row = db.execute("SELECT text FROM sources WHERE digest = ?", (digest,)).fetchone()
    return zlib.decompress(row[0]).decode(errors="surrogatepass") if row else ""


def release(db: sqlite3.Connection, digests: Iterable[str | None]) -> None:
    """Delete those of these texts that nothing refers to any more."""
    db.executemany(
        "DELETE FROM sources WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM files WHERE source_digest = ?1) "
        "AND NOT EXISTS (SELECT 1 FROM agent_code WHERE source_digest = ?1)",
        zip(filter(None, digests)),
    )


def of_file(db: sqlite3.Connection, path: str) -> str:
    row = db.execute("SELECT source_digest FROM files WHERE path = ?", (path,)).fetchone()
    return get(db, row[0]) if row else ""


def of_agent(db: sqlite3.Connection, agent_id: str) -> str:
    """The agent's last good source, nested definitions included."""
    row = db.execute(
        "SELECT source_digest, file_path, start_line, end_line FROM agents JOIN agent_code USING (agent_id) "
        "WHERE agent_id = ?",
        (agent_id,),
    ).fetchone()
    if row is None:
        return ""
    return get(db, row[0]) if row[0] else cut(of_file(db, row[1]).split("\n"), row[2], row[3])


def cut(lines: list[str], start_line: int, end_line: int) -> str:
    """Lines of a text that was split at line feeds alone, since Python does not end a line at a form feed."""
    return "".join(f"{line}\n" for line in lines[start_line - 1 : end_line])


def store_code(db: sqlite3.Connection, rows: Iterable[tuple[str, str, str]]) -> None:
    """Store active agents' ids, signatures and fingerprints. The caller must `release` their `own_copies`."""
    db.executemany("INSERT OR REPLACE INTO agent_code (agent_id, signature, fingerprint) VALUES (?, ?, ?)", rows)


def revert_code(db: sqlite3.Connection, agent_id: str, signature: str, fingerprint: str | None) -> None:
    db.execute(
        "UPDATE agent_code SET signature = ?, fingerprint = coalesce(?, fingerprint) WHERE agent_id = ?",
        (signature, fingerprint, agent_id),
    )


def fingerprint_of(db: sqlite3.Connection, agent_id: str) -> str:
    row = db.execute("SELECT fingerprint FROM agent_code WHERE agent_id = ?", (agent_id,)).fetchone()
    return row[0] if row else ""


def signature_of(db: sqlite3.Connection, agent_id: str) -> str:
    row = db.execute("SELECT signature FROM agent_code WHERE agent_id = ?", (agent_id,)).fetchone()
    return row[0] if row else ""


def keep_copies(db: sqlite3.Connection, texts: Mapping[str, str]) -> None:
    """Give orphans, by id, their own copies of their last source."""
    copies = [(put(db, text), agent_id) for agent_id, text in texts.items()]
    db.executemany("UPDATE agent_code SET source_digest = ? WHERE agent_id = ?", copies)


def own_copies(db: sqlite3.Connection, agent_ids: Iterable[str]) -> list[str | None]:
    """The digests of these agents' own copies, which only orphans have."""
    query = "SELECT source_digest FROM agent_code WHERE agent_id IN (SELECT value FROM json_each(?))"
    return [digest for (digest,) in db.execute(query, (json.dumps(list(agent_ids)),))]


def of_all_files(db: sqlite3.Connection, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """The path and the last good source of each file whose path is wanted."""
    rows = db.execute("SELECT path, source_digest FROM files WHERE source_digest NOTNULL ORDER BY path").fetchall()
    return ((path, get(db, digest)) for path, digest in rows if is_wanted(path))
