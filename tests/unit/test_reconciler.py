import pytest

from remora.core import AgentMetadata, CSTNode, SubscriptionRegistry, discover, reconcile_on_startup
from remora.registry.tables.events import read_events

pytestmark = pytest.mark.anyio


def node(name, line):
    return CSTNode("function", name, f"a.py::{name}", "a.py", line, line + 1)


async def reconcile(repo, swarm, discovery):
    return await reconcile_on_startup(repo.root, swarm, SubscriptionRegistry(swarm), discovery)


async def statuses(swarm):
    return {agent.name: agent.status for agent in await swarm.list_agents()}


async def test_reconcile_creates_new_agents(repo, swarm):
    result = await reconcile(repo, swarm, lambda root: [node("f", 1), node("g", 4)])
    assert result["summary"]["create"] == 2
    assert await statuses(swarm) == {"f": "active", "g": "active"}
    assert (await reconcile(repo, swarm, lambda root: [node("f", 1), node("g", 4)]))["actions"] == []


async def test_reconcile_marks_deleted_agents(repo, swarm):
    await reconcile(repo, swarm, lambda root: [node("f", 1), node("g", 4)])
    await reconcile(repo, swarm, lambda root: [node("f", 1)])
    assert await statuses(swarm) == {"f": "active", "g": "orphaned"}
    (orphan,) = await swarm.list_agents("orphaned")
    assert await SubscriptionRegistry(swarm).get_subscriptions(orphan.agent_id) == []


async def test_reconcile_emits_content_changed(repo, swarm):
    await reconcile(repo, swarm, lambda root: [node("f", 1)])
    await reconcile(repo, swarm, lambda root: [node("f", 7)])
    (agent,) = await swarm.list_agents()
    with repo.registry() as db:
        (event,) = read_events(db)
    assert (event["type"], event["path"], agent.start_line) == ("ContentChangedEvent", "a.py", 7)
    assert event["changes"] == [{"agent_id": agent.agent_id, "fqn": "a.py::f", "old_fqn": None, "kinds": ["shifted"]}]


async def test_supplied_nodes_override_the_cache_and_do_not_poison_it(repo, swarm):
    repo.write("a.py", "def f(): return 1\ndef g(): return 2\n")
    await reconcile(repo, swarm, discover)
    await reconcile(repo, swarm, lambda root: [each for each in discover(root) if each.name != "g"])
    assert (await statuses(swarm))["g"] == "orphaned"
    await reconcile(repo, swarm, discover)
    assert await statuses(swarm) == {"a.py": "active", "f": "active", "g": "active"}


async def test_a_supplied_broken_file_keeps_its_agents(repo, swarm):
    repo.write("a.py", "def f(): return 1\n")
    await reconcile(repo, swarm, discover)
    repo.write("a.py", "def f(: return 1\n")
    result = await reconcile(repo, swarm, lambda root: discover(root))
    assert [entry["path"] for entry in result["skipped"]] == ["a.py"]
    assert await statuses(swarm) == {"a.py": "active", "f": "active"}


async def test_an_upserted_agent_is_matched_by_its_lines_or_orphaned(repo, swarm):
    repo.write("a.py", "def f():\n    return 1\n")
    await swarm.upsert(AgentMetadata("mine", "function", "a.py", None, 1, 2))
    await swarm.upsert(AgentMetadata("lost", "function", "gone.py", None, 1, 2))
    await reconcile(repo, swarm, discover)
    assert (await swarm.get_agent("mine")).fqn == "a.py::f"
    assert (await swarm.get_agent("lost")).status == "orphaned"


async def test_a_comment_added_after_a_supplied_discovery_gives_its_event(repo, swarm):
    repo.write("a.py", "def f(): return 1\n")
    repo.write("b.py", "def g(): return 2\n")
    await reconcile(repo, swarm, lambda root: discover(root))
    repo.write("a.py", "def f(): return 1  # why\n")
    assert [(event["path"], event["changes"]) for event in repo.apply().events] == [("a.py", [])]
    assert len(await swarm.list_agents("all")) == 4
