"""Taking agents into a new registry from what was there before it: a bare registry, or agent folders."""

import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path, PurePath

from remora.base.errors import RemoraError
from remora.folders import state_file
from remora.registry import merging
from remora.registry.tables import agents, memories
from remora.registry.tables.agents import AgentMetadata

_BARE_COLUMNS = ("agent_id", "node_type", "file_path", "parent_id", "start_line", "end_line")


def adopt_rows(db: sqlite3.Connection, path: Path, rows: Iterable[sqlite3.Row]) -> None:
    for row in map(dict, rows):
        try:
            metadata = AgentMetadata(**{column: row[column] for column in _BARE_COLUMNS})
            _adopt(db, path.parent, metadata, row.get("status"))
        except (KeyError, TypeError, RemoraError, sqlite3.IntegrityError) as error:
            raise RemoraError(
                f"The registry {path} cannot be migrated, because of agent {row.get('agent_id')!r} ({error}). It was "
                "left as it is: mend that row, or move the file away."
            ) from error
        agents.backdate(db, metadata.agent_id, row.get("created_at"))


def adopt_folders(db: sqlite3.Connection, state_dir: Path) -> int:
    """Give each agent folder a row, and its memory. Returns how many had no row."""
    adopted = 0
    claims = []
    for path in sorted(state_dir.glob("agents/*/*/state.jsonl")):
        try:
            snapshot = state_file.last(path.read_bytes(), path)
            if snapshot is None or snapshot["agent_id"] != path.parent.name:
                continue
            if agents.get_agent(db, snapshot["agent_id"]) is None:
                start_line, end_line = snapshot["range"]
                known = {key: snapshot.get(key) for key in ("agent_id", "node_type", "file_path", "parent_id")}
                named = {key: str(snapshot.get(key, "")) for key in ("name", "fqn", "hash")}
                metadata = AgentMetadata(**known, **named, start_line=start_line, end_line=end_line)  # type: ignore[arg-type]
                _adopt(db, state_dir, metadata, snapshot.get("status"))
                if snapshot.get("language") == "text":
                    agents.mark_as_text(db, metadata.agent_id)
                adopted += 1
            memories.absorb(db, snapshot["agent_id"], snapshot)
            if isinstance(claimed := snapshot.get("aliases"), list):
                claims += [(str(alias_id), snapshot["agent_id"]) for alias_id in claimed]
        except (OSError, RemoraError) as error:
            logging.getLogger("remora").warning("Left %s alone: %s", path, error)
    # An alias's folder still holds its last snapshot as an agent.
    for alias_id, agent_id in claims:
        alias, agent = agents.get_agent(db, alias_id), agents.get_agent(db, agent_id)
        if alias and agent and alias.agent_id == alias_id != agent.agent_id:
            merging.merge(db, alias_id, agent.agent_id)
            adopted -= 1
    return adopted


def _adopt(db: sqlite3.Connection, state_dir: Path, metadata: AgentMetadata, status: str | None) -> None:
    path, root = PurePath(metadata.file_path), state_dir.absolute().parent
    metadata.file_path = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    agents.upsert(db, metadata)
    if status == "orphaned":
        agents.orphan(db, [metadata.agent_id])
