"""Deleting agents for good, and saying first what that would lose."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.sqlite import is_sound, transaction
from remora.base.wording import counted
from remora.folders import state_file
from remora.folders.paths import STATE_FILE, WORKSPACE_FILE, agent_folder, get_agent_dir
from remora.project import Project
from remora.reconcile import writes
from remora.registry import forgetting
from remora.registry.database import connect, explained
from remora.registry.tables import agents, aliases, files


def memory_of(db: sqlite3.Connection, state_dir: Path, agent_ids: Iterable[str]) -> dict[str, list[str]]:
    """What each of these agents holds that no pass could make again. Those that hold nothing are left out."""
    counts = forgetting.held(db)
    held = {}
    for agent_id in agent_ids:
        items = [counted(number, noun) for number, noun in counts.get(agent_id, ())]
        folders = [agent_folder(os.fspath(state_dir), each) for each in (agent_id, *aliases.aliases_of(db, agent_id))]
        if has_unabsorbed_memory(f"{folders[0]}/{STATE_FILE}"):
            items.append("memory saved in its state.jsonl")
        if any(map(_is_used, folders)):
            items.append("a workspace with content")
        if items:
            held[agent_id] = items
    return held


def has_unabsorbed_memory(path: str) -> bool:
    """Whether another program has saved memory in this `state.jsonl`, which the registry has not taken in yet."""
    try:
        last = state_file.last(state_file.read(path), path) or {}
    except OSError:
        return False
    return "format" not in last and any(map(last.get, ("chat_history", "connections", "custom_subscriptions")))


def _is_used(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(e.name != STATE_FILE and (e.name != WORKSPACE_FILE or e.stat().st_size) for e in entries)
    except (FileNotFoundError, NotADirectoryError):
        return False


def remove_agents(
    project: Project, db: sqlite3.Connection, agent_ids: Collection[str], status: str | None = None
) -> None:
    """Delete agents with their folders, if they still have `status`. Code that is there gets a new agent next pass."""
    with pass_lock(project.state_dir):
        doomed = [agent for agent_id in agent_ids if (agent := agents.get_agent(db, agent_id))]
        doomed = [agent for agent in doomed if status in (None, agent.status)]
        folders = [each for agent in doomed for each in (agent.agent_id, *aliases.aliases_of(db, agent.agent_id))]
        with transaction(db):
            for agent in doomed:
                agents.delete(db, agent.agent_id)
            files.parse_again(db, {agent.file_path for agent in doomed if agent.status == "active"})
        for agent_id in folders:
            _remove_folder(get_agent_dir(project.state_dir, agent_id))


def reset(project: Project, *, only_if_damaged: bool = False) -> None:
    """Delete every agent, event and folder. A registry that cannot be read is set aside, with its folders."""
    path = project.registry_path
    if not project.state_dir.is_dir():
        return
    try:
        connect(path).close()
        is_readable = True
    except RemoraError:
        is_readable = False
    with pass_lock(project.state_dir):
        folders = project.state_dir / "agents"
        if is_readable and _is_sound(path):
            if only_if_damaged:
                return
            # Only what has the shape of an agent's folder, in case the state folder is shared with other things.
            for shard in folders.glob("*"):
                if len(shard.name) <= 2 and not shard.is_symlink():
                    _remove_folder(shard)
            with explained(path), closing(connect(path)) as db:
                writes.recover(project.root, db)
                forgetting.empty(db)
            return
        aside = next(each for n in range(1, 10_000) if not (each := Path(f"{path}.unreadable-{n}")).exists())
        # Folders go first: a new registry would take their agents over.
        if folders.exists():
            os.replace(folders, f"{aside}-agents")
        for suffix in ("-wal", "-shm", ""):
            if os.path.exists(f"{path}{suffix}"):
                os.replace(f"{path}{suffix}", f"{aside}{suffix}")


def _is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as db:
            return is_sound(db)
    except sqlite3.DatabaseError:
        return False


def _remove_folder(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink():
        shutil.rmtree(folder)
