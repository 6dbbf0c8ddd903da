"""Comparing the work tree with the registry's file records, and parsing what differs."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from remora import languages
from remora.base.nodes import CSTNode
from remora.base.regular_files import too_large
from remora.base.wording import printable
from remora.project import Project, foreign_code, git, worktree
from remora.project.sparse import NOT_CHECKED_OUT
from remora.registry.plan import Action
from remora.registry.tables import agents, files, note_store, sources
from remora.registry.tables.files import FileRecord

Progress = Callable[[str, int, int], None]

_COARSEST_CLOCK_NS = 2_100_000_000
_BYTES_PER_SLICE = 16 * 1024 * 1024
"""The nodes of so much source take about 100 MB."""


@dataclass
class Scan:
    before: dict[str, FileRecord]
    """The stored records of the files that were looked at."""
    records: dict[str, FileRecord] = field(default_factory=dict)
    """The records that must be written."""
    nodes: dict[str, list[CSTNode]] = field(default_factory=dict)
    """The new nodes of each file that parsed. Every other file's agents stay as they are."""
    changed: set[str] = field(default_factory=set)
    """Files with new bytes."""
    gone: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    moved_text: dict[str, str] = field(default_factory=dict)
    """Where pinned text files that are gone now lie."""
    stored: list[Action] = field(default_factory=list)
    """The agents that were made of earlier slices, whose nodes are no longer here."""


def scan_disk(
    project: Project,
    db: sqlite3.Connection,
    paths: Collection[str] | None = None,
    hold: Container[str] | None = None,
    progress: Progress | None = None,
    store: Callable[[Scan], list[Action]] | None = None,
) -> Scan:
    """`paths` are where to look. A pinned text file that has left them is followed wherever it has gone.

    With `store`, the nodes of a large project are handed over a slice at a time, and only the last are returned.
    """
    before = files.load(db, paths)
    # A registry that is rebuilt from the agents' folders has these agents before it has their notes.
    active = [agent for agent in agents.on_demand(db) if agent.status == "active"]
    pinned = {agent.file_path for agent in active + note_store.pinned_on_demand(db) if agent.language == "text"}
    listing = worktree.list_files(project, paths, pinned | _scripts(project, db, before))
    scan = Scan(before, skipped=dict(listing.skipped), folders=listing.folders)
    scan.gone = {path for path in scan.before.keys() - listing.files if not files.is_within(path, listing.unreadable)}
    if listing.undecided:
        _keep_undecided(project, scan, listing)
    # The save of a file that is there says nothing new of what is checked out.
    if paths is None or not listing.files.keys() >= set(paths):
        _keep_absent(project, scan, paths)
    if vanished := scan.gone & pinned:
        from remora.reconcile.pinned_text import follow

        scan.moved_text = follow(project, db, vanished)
        listing.files |= worktree.list_files(project, scan.moved_text.values(), scan.moved_text.values()).files
    unparsed: list[tuple[str, bytes]] = []
    size = done = 0
    for number, (path, status) in enumerate(listing.files.items()):
        if store and size > _BYTES_PER_SLICE:
            _parse(db, scan, unparsed, progress, done, len(listing.files) - number)
            scan.stored += store(scan)
            scan.nodes, unparsed, size, done = {}, [], 0, done + len(unparsed)
        record = scan.before.get(path)
        is_hinted = paths is not None and path in paths
        if not record or record.parser != _version(project, path) or record.stamp != _stamp(status) or is_hinted:
            data = _read(project, scan, path, hold)
            if data is not None and (reason := foreign_code.by_content(project.settings, path, data)):
                scan.records[path] = scan.records[path]._replace(error=reason)
                scan.changed.discard(path)
            elif data is not None:
                unparsed.append((path, data))
                size += len(data)
    if unparsed:
        _parse(db, scan, unparsed, progress, done, 0)
        _follow_broken_files(db, scan)
    _drop_non_text(scan, pinned)
    for path in scan.nodes.keys() & scan.before.keys():
        # Supplied nodes leave a text to compare with, but no bytes.
        if scan.before[path].source_digest not in (None, scan.records[path].source_digest):
            scan.changed.add(path)
    for path in listing.files.keys() - scan.gone - scan.skipped.keys():
        record = scan.records.get(path) or scan.before.get(path)
        if record and record.error:
            scan.skipped[path] = record.error
    return scan


def scan_nodes(db: sqlite3.Connection, nodes: Iterable[CSTNode], paths: Collection[str] | None = None) -> Scan:
    """A scan that believes the given nodes are all there is in `paths`, or anywhere, whatever the disk holds.

    The next scan of the disk parses these files again.
    """
    by_file: dict[str, list[CSTNode]] = {}
    for node in nodes:
        by_file.setdefault(node.file_path, []).append(node)
    scan = Scan(files.load(db, paths))
    for path, found in by_file.items():
        found.sort(key=lambda node: (node.node_type != "file", node.start_line, len(node.fqn)))
        old = scan.before.get(path)
        scan.records[path] = FileRecord(path, "", "", 0, None, old.source_digest if old else None)
        _take(scan, path, found)
        if error := scan.records[path].error:
            scan.skipped[path] = error
        if not old or (old.error, old.source_digest) != (error, scan.records[path].source_digest):
            scan.changed.add(path)
    scan.gone = {path for path in scan.before.keys() - by_file if not files.is_within(path, scan.skipped)}
    return scan


def _keep_undecided(project: Project, scan: Scan, listing: worktree.Listing) -> None:
    reason = f"it is ignored, and git cannot say whether it is tracked. {listing.git_failure}"
    known = {path for path in scan.gone if files.is_within(path, listing.undecided)}
    kept = {path for path in known if os.path.lexists(project.root / path)}
    unknown = git.maybe_tracked(project.root, listing.undecided - git.with_folders(known))
    scan.skipped |= dict.fromkeys([*kept, *map(printable, unknown)], reason)
    scan.gone -= kept


def _keep_absent(project: Project, scan: Scan, paths: Collection[str] | None) -> None:
    """Files that are not checked out keep their agents, and are reported as skipped."""
    try:
        absent = worktree.not_checked_out(project)
    except git.Failed as error:
        if scan.gone:
            raise git.Failed(f"Git cannot say whether {printable(min(scan.gone))} is deleted. {error}") from error
        scan.skipped[".git/index"] = f"git cannot say whether every file is checked out. {error}"
        return
    scan.gone = {path for path in scan.gone if not files.is_within(path, absent)}
    around = git.with_folders(paths or ())
    in_scope = [place for place in absent if paths is None or place in around or files.is_within(place, paths)]
    scan.skipped |= dict.fromkeys(map(printable, in_scope), NOT_CHECKED_OUT)


def _scripts(project: Project, db: sqlite3.Connection, known: Iterable[str]) -> set[str]:
    """The files with no suffix that are Python as far as the registry knows. One may be empty just now."""
    bare = [path for path in known if "." not in path.rpartition("/")[2]]
    found = agents.active_among(db, bare) if bare and "python" in project.settings.languages else []
    return {agent.file_path for agent in found if agent.language == "python"}


def _version(project: Project, path: str) -> int:
    """What a file's nodes depend on besides its bytes: its language's version, and `track_anyway`."""
    version = languages.of(path).version
    return -version if foreign_code.is_wanted(project.settings, path) else version


def _stamp(status: os.stat_result) -> str:
    """A value that changes when the file does. The ctime reveals new content of the same size and mtime."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _read(project: Project, scan: Scan, path: str, hold: Container[str] | None) -> bytes | None:
    """Note the file's new record. Returns its bytes if they need parsing."""
    old = scan.before.get(path) or FileRecord(path, "", "", 0, None, None)
    try:
        data, status = worktree.read_source(project.root, path)
    except FileNotFoundError:
        scan.gone |= {path} & scan.before.keys()
        return None
    except worktree.Unreadable as error:
        scan.skipped[path] = str(error)
        return None
    digest = sha256(data).hexdigest()
    if not data and old.source_digest and digest != old.digest and hold is not None and path not in hold:
        scan.held.add(path)
        return None
    # A file written again within one tick of its file system's clock would keep its stamp. Windows has no change time.
    is_settled = time.time_ns() - status.st_ctime_ns > _COARSEST_CLOCK_NS and sys.platform != "win32"
    version = _version(project, path)
    record = old._replace(stamp=_stamp(status) if is_settled else "", digest=digest, parser=version)
    if record != old:
        scan.records[path] = record
    if digest != old.digest and (old.digest or path not in scan.before):
        scan.changed.add(path)
    return data if (digest, version) != (old.digest, old.parser) else None


def _parse(
    db: sqlite3.Connection,
    scan: Scan,
    unparsed: list[tuple[str, bytes]],
    progress: Progress | None,
    earlier: int,
    later: int,
) -> None:
    """`earlier` and `later` count the files of other slices."""
    from remora.reconcile import moved_files
    from remora.reconcile.parsing import CRASHED, parse_many

    gone, new = (scan.before[path] for path in scan.gone), (scan.records[path] for path, _ in unparsed)
    for path, nodes in moved_files.recall(db, gone, new).items():
        _take(scan, path, nodes)
    unparsed = [each for each in unparsed if each[0] not in scan.nodes]
    apart = any(path in scan.before and scan.before[path].error == CRASHED for path, _ in unparsed)
    for done, nodes in enumerate(parse_many(unparsed, apart=apart), 1):
        path = nodes[0].file_path
        _take(scan, path, nodes)
        if nodes[0].error == CRASHED:  # The parser's process died, so the file itself may be fine.
            scan.records[path] = scan.records[path]._replace(parser=0)
        if progress:
            progress("parsing", earlier + done, earlier + len(unparsed) + later)


def _take(scan: Scan, path: str, nodes: list[CSTNode]) -> None:
    if nodes[0].error:
        scan.records[path] = scan.records[path]._replace(error=nodes[0].error)
    else:
        scan.records[path] = scan.records[path]._replace(error=None, source_digest=sources.digest_of(nodes[0].source))
        scan.nodes[path] = nodes


def _drop_non_text(scan: Scan, pinned: set[str]) -> None:
    """A pinned file that has become binary or too large is not half-typed. Its text is gone, which fails a guard."""
    for path in pinned & scan.before.keys():
        record = scan.records.get(path, scan.before[path])
        is_binary = record.error and record.parser  # A parser that crashed says nothing of the file.
        if record.source_digest and (is_binary or scan.skipped.get(path) == too_large(languages.MAX_BYTES)):
            scan.records.pop(path, None)
            scan.gone.add(path)


def _follow_broken_files(db: sqlite3.Connection, scan: Scan) -> None:
    """A broken file that moves takes its agents along, as they were in its last good text."""
    left = {record.digest: record for path in sorted(scan.gone) if (record := scan.before[path]).error}
    for path, record in sorted(scan.records.items()):
        if record.error and not record.source_digest and (old := left.pop(record.digest, None)) and old.source_digest:
            nodes = languages.parse_text(path, sources.get(db, old.source_digest))
            if not nodes[0].error:
                scan.records[path] = record._replace(source_digest=old.source_digest)
                scan.nodes[path] = nodes
