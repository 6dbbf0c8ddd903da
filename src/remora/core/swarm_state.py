"""The registry for programs that run an event loop."""

import os
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Self, TypeVar

import aiosqlite
import anyio.to_thread

from remora.base.errors import RemoraError
from remora.base.locks import pass_lock
from remora.base.sqlite import transaction
from remora.project import prepare_state_dir
from remora.reconcile import commit, provision
from remora.registry.database import connect, explained
from remora.registry.tables import agents, files, sources, subscriptions
from remora.registry.tables.agents import Agent, AgentMetadata
from remora.registry.tables.subscriptions import Subscription, SubscriptionPattern

__all__ = ["AgentMetadata", "SubscriptionRegistry", "SwarmState"]

_T = TypeVar("_T")
_ROWS_PER_FETCH = 64


class SwarmState:
    """The agents in one `swarm_state.db`, whose folder is the swarm root.

    Each call has a connection of its own, so calls may overlap, and a program that forgets `close` still exits.
    """

    def __init__(self, db_path: str | os.PathLike[str]) -> None:
        self.db_path = Path(db_path)

    async def __aenter__(self) -> Self:
        await self.initialize()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def initialize(self) -> None:
        """Create the registry, or migrate it."""
        folder = self.db_path.parent
        # A folder that holds other things is the caller's, and must not be hidden from git.
        if folder.name == ".remora" or not folder.exists():
            with explained(self.db_path):
                await anyio.to_thread.run_sync(prepare_state_dir, folder)
        await self._run(lambda db: None)

    async def close(self) -> None:
        """End the use of the registry. Nothing stays open between calls."""

    async def upsert(self, agent_metadata: AgentMetadata) -> None:
        """Add or update an active agent, with its folder."""
        await self._change(agent_metadata.agent_id, lambda db: agents.upsert(db, agent_metadata))

    async def mark_orphaned(self, agent_id: str) -> None:
        """Orphan an agent. If its code is still there, the next pass restores it."""

        def orphan(db: sqlite3.Connection) -> None:
            agent = agents.get_agent(db, agent_id)
            if agent and agent.status == "active":
                commit.orphan(db, {agent.agent_id: sources.of_agent(db, agent.agent_id)})
                files.parse_again(db, [agent.file_path])

        await self._change(agent_id, orphan)

    async def list_agents(self, status: str | None = None) -> list[Agent]:
        """The `active` or `orphaned` agents, or all, by file and line."""
        status = None if status == "all" else status
        await self.initialize()
        async with self._reading() as db:
            return [Agent(*row) for row in await db.execute_fetchall(agents.BY_STATUS, (status,))]

    async def get_agent(self, agent_id: str) -> Agent | None:
        async with self._reading() as db:
            return await _agent(db, agent_id)

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[aiosqlite.Connection]:
        """Reads go through aiosqlite. Changes hold the pass lock and write folders, so each runs whole in a thread."""
        # If aiosqlite fails to connect or is cancelled, its thread outlives the call and may report to a closed loop.
        with explained(self.db_path), anyio.CancelScope(shield=True):
            opened = await anyio.to_thread.run_sync(connect, self.db_path)
            async with aiosqlite.Connection(lambda: opened, _ROWS_PER_FETCH) as db:
                yield db

    async def _run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def run() -> _T:
            with explained(self.db_path), closing(connect(self.db_path)) as db:
                return work(db)

        return await anyio.to_thread.run_sync(run)

    async def _change(self, agent_id: str, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def change(db: sqlite3.Connection) -> _T:
            with pass_lock(self.db_path.parent):
                with transaction(db):
                    result = work(db)
                provision.provision(db, self.db_path.parent, [agent_id])
            return result

        return await self._run(change)


class SubscriptionRegistry:
    """The subscriptions of a swarm's agents."""

    def __init__(self, swarm: SwarmState) -> None:
        self._swarm = swarm

    async def get_subscriptions(self, agent_id: str) -> list[Subscription]:
        """An active agent's two default subscriptions, then its custom ones. An orphan has none."""
        async with self._swarm._reading() as db:
            agent = await _agent(db, agent_id)
            if agent is None or agent.status != "active":
                return []
            rows = await db.execute_fetchall(subscriptions.CUSTOM, (agent.agent_id,))
        return subscriptions.defaults(agent.agent_id) + subscriptions.from_rows(rows)

    async def register(self, agent_id: str, pattern: SubscriptionPattern) -> Subscription:
        def add(db: sqlite3.Connection) -> Subscription:
            agent = agents.get_agent(db, agent_id)
            if agent is None:
                raise RemoraError(f"There is no agent {agent_id!r} to subscribe.")
            return subscriptions.add(db, agent.agent_id, SubscriptionPattern.from_json(pattern.to_json()))

        return await self._swarm._change(agent_id, add)

    async def unregister(self, agent_id: str, subscription_id: int) -> bool:
        """Remove a custom subscription. Returns whether the agent had it."""
        return await self._swarm._change(agent_id, lambda db: subscriptions.remove(db, agent_id, subscription_id))


async def _agent(db: aiosqlite.Connection, agent_id: str) -> Agent | None:
    return next((Agent(*row) for row in await db.execute_fetchall(agents.BY_ID, (agent_id,))), None)
