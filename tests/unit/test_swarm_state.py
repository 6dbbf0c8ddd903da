import subprocess
import sys

import anyio
import pytest

import remora.core
from remora.core import (
    AgentMetadata,
    AgentState,
    CSTNode,
    RemoraError,
    SubscriptionPattern,
    SubscriptionRegistry,
    SwarmState,
    get_agent_state_path,
)

pytestmark = pytest.mark.anyio


def metadata(agent_id="agent-1", end_line=5):
    return AgentMetadata(agent_id, "function", "a.py", parent_id=None, start_line=1, end_line=end_line)


async def test_upsert_and_get(swarm):
    await swarm.upsert(metadata())
    first = await swarm.get_agent("agent-1")
    await swarm.upsert(metadata(end_line=9))
    agent = await swarm.get_agent("agent-1")
    assert (agent.node_type, agent.file_path, agent.end_line, agent.status) == ("function", "a.py", 9, "active")
    assert agent.created_at == first.created_at
    assert await swarm.list_agents() == [agent]
    assert await swarm.get_agent("nobody") is None


async def test_mark_orphaned(swarm):
    await swarm.upsert(metadata())
    await swarm.mark_orphaned("agent-1")
    assert (await swarm.get_agent("agent-1")).status == "orphaned"
    assert await swarm.list_agents(status="active") == []
    assert len(await swarm.list_agents()) == len(await swarm.list_agents("orphaned")) == 1


async def test_calls_may_overlap(swarm):
    async with anyio.create_task_group() as group:
        for number in range(20):
            group.start_soon(swarm.upsert, metadata(f"id{number}"))
    assert len(await swarm.list_agents()) == 20


async def test_an_unsafe_id_is_refused(swarm):
    with pytest.raises(RemoraError):
        await swarm.upsert(metadata("../out"))
    assert await swarm.list_agents() == []


async def test_custom_subscriptions_show_in_the_state_file(swarm):
    registry, pattern = SubscriptionRegistry(swarm), SubscriptionPattern(tags=["billing"])
    path = get_agent_state_path(swarm.db_path.parent, "agent-1")
    await swarm.upsert(metadata())
    added = await registry.register("agent-1", pattern)
    assert AgentState.load(path).custom_subscriptions == [pattern]
    assert await registry.unregister("agent-1", added.subscription_id)
    assert AgentState.load(path).custom_subscriptions == []
    with pytest.raises(RemoraError, match="no agent"):
        await registry.register("nobody", pattern)


async def test_a_callers_own_folder_is_not_hidden_from_git(tmp_path):
    async with SwarmState(tmp_path / "swarm_state.db"):
        assert not (tmp_path / ".gitignore").exists()


def test_a_program_that_forgets_to_close_exits(tmp_path):
    program = "import asyncio, remora.core as c; s = c.SwarmState('s/db'); print(asyncio.run(s.list_agents()))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True, timeout=60) == "[]\n"


def test_a_node_gives_its_metadata():
    made = AgentMetadata.from_node(CSTNode("class", "C", "a.py::C", "a.py", 3, 8), "ab", "cd")
    assert made == AgentMetadata("ab", "class", "a.py", "cd", 3, 8, name="C", fqn="a.py::C")


def test_every_export_loads():
    assert all(callable(getattr(remora.core, name)) for name in remora.core.__all__)


_READS_THAT_END_EARLY = """
import asyncio, contextlib, sys, anyio
from remora.core import RemoraError, SwarmState

async def read(seconds):
    with anyio.move_on_after(seconds), contextlib.suppress(RemoraError):
        await SwarmState(sys.argv[1]).get_agent("a")

for seconds in [None, 0, 0.0001, 0.001] * 10:
    asyncio.run(read(seconds))
"""


@pytest.mark.parametrize("content", [b"", b"no database" * 500], ids=["cancelled", "damaged"])
def test_a_read_that_ends_early_leaves_no_thread_behind(tmp_path, content):
    (path := tmp_path / "swarm_state.db").write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-c", _READS_THAT_END_EARLY, path], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
