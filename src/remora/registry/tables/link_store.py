"""Each file's references, the links that they resolve to, and what resolving them consulted.

Interfaces, uses, inputs and words are a linker's own data, and are stored here without being understood. An input is a
key that starts with a slash. See `languages.seam`.
"""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping

from remora.base import fqns
from remora.registry.tables import Backup, Table

TABLES = tuple(
    Table(name, backup=Backup.REPLACED)
    for name in ("link_files", "link_reads", "link_inputs", "links", "link_unresolved")
)
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def has_linked(db: sqlite3.Connection) -> bool:
    """Whether any file has been linked. Format 1 stored only what a file consulted."""
    return db.execute("SELECT 1 FROM link_unresolved UNION ALL SELECT 1 FROM link_reads").fetchone() is not None


def awaits_first_links(db: sqlite3.Connection) -> bool:
    """Whether slices of a first scan are stored."""
    return not has_linked(db) and db.execute("SELECT 1 FROM link_files").fetchone() is not None


def file_id(db: sqlite3.Connection, path: str) -> int | None:
    row = db.execute("SELECT file_id FROM link_files WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def paths_below(db: sqlite3.Connection, folder: str) -> Iterator[str]:
    """Read as they are asked for. The project's root is the empty folder."""
    if not folder:
        return (path for (path,) in db.execute("SELECT path FROM link_files"))
    # "0" is the character after "/".
    query = "SELECT path FROM link_files WHERE path > ?1 || '/' AND path < ?1 || '0'"
    return (path for (path,) in db.execute(query, (folder,)))


def interface(db: sqlite3.Connection, path: str) -> str | None:
    row = db.execute("SELECT interface FROM link_files WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def uses(db: sqlite3.Connection, path: str) -> bytes:
    return zlib.decompress(db.execute("SELECT uses FROM link_files WHERE path = ?", (path,)).fetchone()[0])


def store_file(db: sqlite3.Connection, path: str, offered: str, used: str) -> None:
    db.execute(
        "INSERT INTO link_files (path, interface, uses) VALUES (?, ?, ?) "
        "ON CONFLICT (path) DO UPDATE SET interface = ?2, uses = ?3",
        (path, offered, zlib.compress(used.encode(), 1)),
    )


def remove_file(db: sqlite3.Connection, path: str) -> None:
    if (number := file_id(db, path)) is not None:
        store_consulted(db, number, set())
        for table in ("links", "link_reads", "link_unresolved", "link_files"):
            db.execute(f"DELETE FROM {table} WHERE file_id = ?", (number,))


def consulted_by(db: sqlite3.Connection, file_id: int) -> set[str]:
    row = db.execute("SELECT consulted FROM link_reads WHERE file_id = ?", (file_id,)).fetchone()
    return set(row[0].split("\0")) - {""} if row else set()


def store_consulted(db: sqlite3.Connection, file_id: int, consulted: set[str]) -> None:
    before = consulted_by(db, file_id)
    if before != consulted:
        old, new = _inputs(before), _inputs(consulted)
        db.execute("INSERT OR REPLACE INTO link_reads VALUES (?, ?)", (file_id, "\0".join(consulted)))
        for statement, keys in (
            ("DELETE FROM link_inputs WHERE input IN (SELECT value FROM json_each(?1)) AND file_id = ?2", old - new),
            ("INSERT OR IGNORE INTO link_inputs SELECT value, ?2 FROM json_each(?1)", new - old),
        ):
            if keys:
                db.execute(statement, (str(list(keys)), file_id))


def readers(db: sqlite3.Connection, key: str, words: Collection[str] | None) -> Iterator[str]:
    """The files that consulted this input, and with `words` also one of those."""
    rows = db.execute(
        "SELECT path, consulted FROM link_inputs CROSS JOIN link_reads USING (file_id) "
        "CROSS JOIN link_files USING (file_id) WHERE input = ?",
        (*_inputs([key]),),
    )
    needles = [f"\0{word}\0" for word in words or ()]
    return (path for path, consulted in rows if words is None or any(map(f"\0{consulted}\0".__contains__, needles)))


def _inputs(consulted: Iterable[str]) -> set[int]:
    return {zlib.crc32(key.encode(errors="surrogatepass")) for key in consulted if key[0] == "/"}


def store_links(
    db: sqlite3.Connection, file_id: int, found: dict[str, dict[str, str]], only: Collection[str] | None = None
) -> set[str]:
    """Replace the links of all scopes, or `only` of some. Returns the scopes that gained or lost a target."""
    old = dict(db.execute("SELECT target, sources FROM links WHERE file_id = ?", (file_id,)).fetchall())
    if only is not None:
        keys = [f"{_to_json(scope)}:" for scope in only]
        old = {target: text for target, text in old.items() if target in found or any(key in text for key in keys)}
        rest = {target: {s: k for s, k in json.loads(text).items() if s not in only} for target, text in old.items()}
        found = {target: both for target in rest | found if (both := rest.get(target, {}) | found.get(target, {}))}
    rows = []
    scopes: set[str] = set()
    for target, sources in found.items():
        text = _to_json(sources)
        if (stored := old.pop(target, None)) != text:
            rows.append((file_id, target, text))
            scopes.update(sources.keys() ^ json.loads(stored).keys() if stored else sources)
    db.executemany("INSERT OR REPLACE INTO links VALUES (?, ?, ?)", rows)
    for target, stored in old.items():
        db.execute("DELETE FROM links WHERE file_id = ? AND target = ?", (file_id, target))
        scopes.update(json.loads(stored))
    return scopes


def store_unresolved(
    db: sqlite3.Connection,
    file_id: int,
    scopes_by_name: Mapping[str, Iterable[str]],
    only: Collection[str] | None = None,
    *,
    is_cut_short: bool,
) -> None:
    """As `store_links`."""
    lines: dict[str, list[str]] = {}
    if only is not None:
        (calls,) = db.execute("SELECT calls FROM link_unresolved WHERE file_id = ?", (file_id,)).fetchone()
        stored = (line.split("\t") for line in calls.split("\t\n")[:-1])
        lines = {line[0]: line for line in stored if line[0] not in only}
    for name, scopes in scopes_by_name.items():
        for scope in scopes:
            lines.setdefault(scope, [scope]).append(name)
    db.execute(
        "INSERT INTO link_unresolved VALUES (?, ?, ?) ON CONFLICT (file_id) DO UPDATE "
        "SET is_cut_short = ?2, calls = ?3 WHERE is_cut_short != ?2 OR calls != ?3",
        (file_id, is_cut_short, "".join("\t".join(line) + "\t\n" for line in lines.values())),
    )


def unresolved(db: sqlite3.Connection, names: set[str]) -> Iterator[tuple[str, str, str]]:
    """The name, file and scope of each unresolved call of one of these names."""
    # To search every text for each of many names would take longer than to read them all once.
    needle = f"\t{min(names)}\t" if len(names) == 1 else "\t"
    query = "SELECT path, calls FROM link_unresolved CROSS JOIN link_files USING (file_id) WHERE instr(calls, ?)"
    for path, calls in db.execute(query, (needle,)).fetchall() if names else ():
        for line in calls.split("\n"):
            scope, *called = line.split("\t")
            yield from ((name, path, scope) for name in names.intersection(called))


def is_linked_whole(db: sqlite3.Connection, file_id: int) -> bool:
    """Whether the file has been linked, and within its budget."""
    query = "SELECT 1 FROM link_unresolved WHERE file_id = ? AND NOT is_cut_short"
    return db.execute(query, (file_id,)).fetchone() is not None


def cut_short(db: sqlite3.Connection) -> list[str]:
    query = "SELECT path FROM link_unresolved CROSS JOIN link_files USING (file_id) WHERE is_cut_short ORDER BY path"
    return [path for (path,) in db.execute(query)]


def incoming(db: sqlite3.Connection, places: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The target, source and kinds of each link to these places."""
    among = "IN (SELECT value FROM json_each(?))"
    query = f"SELECT target, path, sources FROM links JOIN link_files USING (file_id) WHERE target {among}"
    for target, path, sources in db.execute(query, (json.dumps(list(places)),)).fetchall():
        for scope, kinds in json.loads(sources).items():
            yield target, fqns.join(path, scope), kinds


def outgoing(db: sqlite3.Connection, path: str) -> list[tuple[str, dict[str, str]]]:
    """Each target of a file's links, with the kinds of link from each scope."""
    rows = db.execute("SELECT target, sources FROM link_files JOIN links USING (file_id) WHERE path = ?", (path,))
    return [(target, json.loads(sources)) for target, sources in rows]


def connections(db: sqlite3.Connection, path: str) -> dict[str, dict[str, str]]:
    """The outgoing links of each agent in a file, by its fqn, as {fqn: agent id}."""
    rows = db.execute(
        "SELECT target, agent_id, sources FROM link_files CROSS JOIN links USING (file_id) "
        "CROSS JOIN agents INDEXED BY agents_by_fqn ON fqn = target WHERE path = ? AND status = 'active' ORDER BY 1",
        (path,),
    )
    found: dict[str, dict[str, str]] = {}
    for target, agent_id, sources in rows:
        for scope in json.loads(sources):
            found.setdefault(scope, {})[target] = agent_id
    return {fqns.join(path, scope): targets for scope, targets in found.items()}
