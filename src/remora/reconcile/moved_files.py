"""The nodes of a file that has only changed its folder, from the registry instead of its parser.

No reader looks at a file's folder, so the same bytes under the same name give the same nodes.
"""

import posixpath
import sqlite3
from collections.abc import Iterable

from remora import languages
from remora.base.nodes import CSTNode
from remora.registry.tables import link_store, lookup, sources
from remora.registry.tables.files import FileRecord


def recall(db: sqlite3.Connection, gone: Iterable[FileRecord], new: Iterable[FileRecord]) -> dict[str, list[CSTNode]]:
    """For those of the `new` files that are one of those `gone`."""
    left = {_content(old): old for old in gone if not old.error and languages.is_source(old.path)}
    found = {record.path: _nodes(db, old, record.path) for record in new if (old := left.get(_content(record)))}
    return {path: nodes for path, nodes in found.items() if nodes}


def _content(record: FileRecord) -> tuple[str, str, int]:
    return posixpath.basename(record.path), record.digest, record.parser


def _nodes(db: sqlite3.Connection, old: FileRecord, path: str) -> list[CSTNode]:
    nodes, offered = lookup.nodes_of(db, old.path, old.path, "file"), link_store.interface(db, old.path)
    if not nodes or offered is None:
        return []
    nodes.sort(key=lambda node: (node.node_type != "file", node.start_line, len(node.fqn)))
    for node in nodes:
        node.file_path, node.fqn = path, path + node.fqn.removeprefix(old.path)
        node.parent_fqn = node.parent_fqn and path + node.parent_fqn.removeprefix(old.path)
    nodes[0].source = sources.get(db, old.source_digest)
    nodes[0].references = f"{offered}\n{link_store.uses(db, old.path).decode()}"
    return nodes
