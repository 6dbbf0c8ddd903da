"""Making agents' folders follow the registry. It is idempotent, so a later pass finishes what an earlier one began."""

import logging
import os
import sqlite3
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache, partial
from itertools import filterfalse
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.sqlite import transaction
from remora.base.wording import counted
from remora.folders import creation, state_file
from remora.folders.paths import STATE_FILE, agent_folder
from remora.folders.state_file import State
from remora.reconcile.scan import Progress
from remora.registry.tables import agents, aliases, link_store, memories
from remora.registry.tables.agents import Agent

_FORMAT = 1
"""Marks a snapshot as written from the registry. Any other may hold memory that the registry lacks."""
_AGENTS_PER_REPORT = 512
_AGENTS_AT_ONCE = 4096


def missing_folders(db: sqlite3.Connection, state_dir: Path, but: Container[str] = ()) -> list[str]:
    return creation.incomplete(state_dir, filterfalse(but.__contains__, agents.ids_with_status(db, "active")))


def refresh(db: sqlite3.Connection, state_dir: Path, agent_ids: Iterable[str]) -> None:
    """Bring these agents' folders in step after a change outside a pass."""
    with pass_lock(state_dir):
        provision(db, state_dir, agent_ids)


def provision(
    db: sqlite3.Connection,
    state_dir: Path,
    agent_ids: Iterable[str],
    progress: Progress | None = None,
    ready: Mapping[str, int] | None = None,
) -> dict[str, str]:
    """Write these agents' folders, and record and return the failures. The caller holds the pass lock.

    `ready` is what `folders_ahead` found.
    """
    root = os.fspath(state_dir)
    wanted = list(agent_ids)
    batches = (wanted[start : start + _AGENTS_AT_ONCE] for start in range(0, len(wanted), _AGENTS_AT_ONCE))
    todo = (agent for batch in batches for agent in agents.with_ids(db, batch))
    holders = memories.holders_among(db, wanted)
    errors = {}
    foreign = 0
    # The agents come file by file.
    connections = lru_cache(maxsize=1)(partial(link_store.connections, db))
    for done, agent in enumerate(todo, 1):
        try:
            folder = agent_folder(root, agent.agent_id)
            if agent.status == "active" or os.path.isdir(folder):
                linked = connections(agent.file_path).get(agent.fqn, {}) if agent.status == "active" else {}
                line = state_file.encode(_snapshot(db, agent, linked, agent.agent_id in holders))
                size = ready.get(agent.agent_id) if ready else None
                if size is None and creation.create(folder):
                    size = 0
                if size is None or not state_file.append_at(f"{folder}/{STATE_FILE}", size, line):
                    foreign += _update_folder(db, folder, line, agent, linked)
        except OSError as error:
            errors[agent.agent_id] = f"{error.strerror}: {error.filename or folder}"
        except RemoraError as error:
            errors[agent.agent_id] = str(error)
        if progress and (done % _AGENTS_PER_REPORT == 0 or done == len(wanted)):
            progress("creating agents", done, len(wanted))
    if foreign:
        logging.getLogger("remora").warning(
            "Migrated the memory in %s into the registry.", counted(foreign, "state.jsonl file")
        )
    if wanted:
        with transaction(db):
            agents.mark_finished(db, wanted, errors)
    return errors


def _update_folder(db: sqlite3.Connection, folder: str, line: bytes, agent: Agent, linked: dict[str, str]) -> bool:
    """Returns whether the folder held a snapshot that did not come from the registry."""
    creation.repair(folder)
    path = f"{folder}/{STATE_FILE}"
    content = state_file.read(path)
    last = state_file.last(content, path)
    is_foreign = last is not None and "format" not in last
    if last and is_foreign:
        # A state that was loaded and saved back repeats the links that an earlier line showed. Those are no memory.
        earlier = filter(None, (state_file.last(each, path) for each in content.splitlines()))
        shown = [*linked.items(), *(link for each in earlier for link in memories.links_in(each).items())]
        own = {name: target for name, target in last.get("connections", {}).items() if (name, target) not in shown}
        with transaction(db):
            memories.absorb(db, agent.agent_id, last | {"connections": own, "linked": 0})
        line = state_file.encode(_snapshot(db, agent, linked, is_holder=True))
    if not content.endswith(line):
        state_file.append(path, content, line, "pass")
    return is_foreign


def _snapshot(db: sqlite3.Connection, agent: Agent, linked: dict[str, str], is_holder: bool) -> State:
    memory: memories.Memory = {"connections": {}, "chat_history": [], "custom_subscriptions": []}
    if is_holder:
        memory = memories.recall(db, agent.agent_id)
    if own := memory["connections"]:
        linked = {fqn: target for fqn, target in linked.items() if fqn not in own}
    return {
        "format": _FORMAT,
        "agent_id": agent.agent_id,
        "node_type": agent.node_type,
        "name": agent.name,
        "fqn": agent.fqn,
        "file_path": agent.file_path,
        "parent_id": agent.parent_id,
        "range": [agent.start_line, agent.end_line],
        "status": agent.status,
        "hash": agent.hash,
        "aliases": aliases.aliases_of(db, agent.agent_id) if is_holder else [],
        **memory,
        "connections": linked | own,
        "linked": len(linked),
        "last_updated": agent.updated_at,
        # Python is implied, so that an upgrade rewrites no folder.
        **({} if agent.language == "python" else {"language": agent.language}),
    }
