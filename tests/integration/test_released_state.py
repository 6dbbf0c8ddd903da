"""State that a release wrote opens with all of it there. `scripts/dev/pin_release.py` had the release write it.

A later version may say more: other fields, and agents for files that had none.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from agentfs_sdk import AgentFS, AgentFSOptions

from models import call, scripted_model
from remora.backends import open_backend
from remora.core import AgentState, SubscriptionRegistry, SwarmState, get_agent_state_path, get_agent_workspace_path
from support import Repo
from surface import http_api

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1"
RELEASED = json.loads((FIXTURE / "state.json").read_bytes())
ANSWERS = RELEASED["answers"]
AGENTS = ANSWERS["agents --status all"]
ACTIVE = [agent for agent in AGENTS if agent["status"] == "active"]
IDS = {agent["fqn"]: agent["agent_id"] for agent in AGENTS}
BACKEND = "json:agents.json"
CHAT = ["Message from the user:\nIs the rate right?", "I have proposed 25%."]


@pytest.fixture
def shop(tmp_path):
    with tarfile.open(FIXTURE / "state.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return Repo(tmp_path.resolve() / "project")


@pytest.fixture
def clone(shop):
    shop.git("clone", "-q", ".", "../clone")
    return Repo(shop.root.parent / "clone")


def lost(old, new, where):
    """What `old` has and `new` lacks. A finding's `message` is for people, and may be reworded."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{where}: {key} is gone"
            elif key != "message":
                yield from lost(value, new[key], f"{where}: {key}")
    elif isinstance(old, list) and isinstance(new, list):
        others = list(new)
        for item in old:
            faults = [list(lost(item, other, where)) for other in others]
            if [] in faults:
                del others[faults.index([])]
            else:
                yield f"{where} lacks {item}. Nearest: {min(faults, key=len, default=None)}"
    elif old != new:
        yield f"{where} was {old!r} and is now {new!r}"


def assert_kept(old, new, where="it"):
    faults = list(lost(old, new, where))
    assert not faults, "\n".join(faults)


def answer(repo, command):
    text = repo.run(*command.split(), "--json", status=None).stdout.replace(str(repo.root), "<root>")
    return [json.loads(line) for line in text.splitlines()] if command == "events" else json.loads(text)


def assert_answers(repo, commands):
    assert_kept({each: ANSWERS[each] for each in commands}, {each: answer(repo, each) for each in commands}, "remora")


def assert_undisturbed(repo):
    """Nothing is stale, found or announced, but for the birth of agents in files that had none."""
    assert not [note for note in repo.json("notes") if note["stale"]]
    findings = {
        each["finding_id"]: each for each in repo.json("check", status=None) if each["agent_id"] in IDS.values()
    }
    assert findings.keys() == {each["finding_id"] for each in ANSWERS["check"]}, findings
    for event in answer(repo, "events"):
        if event["seq"] > ANSWERS["events"][-1]["seq"]:
            assert event["type"] == "ContentChangedEvent" and event["path"] not in IDS, event
            assert all(change["kinds"] == ["created"] for change in event["changes"]), event


async def assert_memory(repo):
    state_dir, checkout = repo.root / ".remora", IDS["shop.py::checkout"]
    states = {fqn: AgentState.load(get_agent_state_path(state_dir, agent_id)) for fqn, agent_id in IDS.items()}
    assert {fqn: state.agent_id for fqn, state in states.items()} == IDS
    assert [each["content"] for each in states["shop.py::checkout"].chat_history] == CHAT
    assert [each.path_glob for each in states["ledger.py::Ledger"].custom_subscriptions] == ["cart.py"]
    async with await AgentFS.open(AgentFSOptions(path=str(get_agent_workspace_path(state_dir, checkout)))) as workspace:
        assert "tax=0.25" in await workspace.fs.read_file("/shop.py")


def test_the_fixture_holds_what_these_tests_are_about():
    def shown(fqn, verb="show"):
        return ANSWERS[f"{verb} {IDS[fqn]}"]

    assert any(each["old_fqn"] == "cart.py::total" for each in shown("cart.py::amount_due", "history"))
    assert shown("cart.py::amount_due", "links")["callers"] == ["shop.py::checkout"]
    assert shown("cart.py::legacy")["status"] == "orphaned" and shown("cart.py::legacy")["notes"]
    assert len({(note["kind"], note["shared"]) for note in ANSWERS["notes"]}) == 4
    assert not all(each["is_default"] for each in shown("ledger.py::Ledger")["subscriptions"])
    waiting = {row["type"] for fqn in IDS for row in shown(fqn)["inbox"]}
    assert waiting == {"ContentChangedEvent", "DependencyChangedEvent", "AgentMessageEvent"}
    assert {each["fqn"] for each in ANSWERS["check"]} == {"shop.py::estimate", "ledger.py::Ledger.post"}
    assert [each["fqn"] for each in RELEASED["dismissed"]] == ["shop.py::quote"]
    assert ANSWERS["task show 1"]["steps_done"] == 1


def test_every_command_still_says_what_the_release_said(shop):
    assert_answers(shop, ANSWERS)
    assert {alias: shop.json("show", alias)["agent_id"] for alias in RELEASED["aliases"]} == RELEASED["aliases"]
    assert_undisturbed(shop)


def test_its_search_index_is_dropped(shop):
    def leftovers():
        with closing(sqlite3.connect(shop.root / ".remora/swarm_state.db")) as db:
            return db.execute("SELECT name FROM sqlite_master WHERE name LIKE 'search%'").fetchall()

    assert leftovers()
    assert_answers(shop, ["search auditors"])
    assert not leftovers()


def test_opening_it_changes_nothing(shop):
    for command in ("plan", "apply"):
        report = shop.json(command)
        assert not [each for each in report["actions"] if each["agent_id"] in IDS.values() and each["action"] != "noop"]
    assert_undisturbed(shop)
    assert_answers(shop, ["agents --status all", "events", "notes"])
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.anyio
async def test_the_python_interface_finds_agents_subscriptions_chat_and_workspace(shop):
    async with SwarmState(shop.root / ".remora/swarm_state.db") as swarm:
        agents = [{key: getattr(agent, key) for key in AGENTS[0]} for agent in await swarm.list_agents()]
        subscriptions = await SubscriptionRegistry(swarm).get_subscriptions(IDS["ledger.py::Ledger"])
    assert_kept(AGENTS, agents)
    assert [each.pattern.tags for each in subscriptions if not each.is_default] == [["edited"]]
    await assert_memory(shop)


def test_a_daemon_serves_it(shop):
    with http_api(shop.root) as get:
        assert_kept(AGENTS, get("/api/agents?status=all")["items"])
        chat = json.dumps(get(f"/api/agents/{IDS['shop.py::checkout']}/chat"))
        assert all(json.dumps(text) in chat for text in CHAT)
        assert "has expired" in get(f"/api/agents/{IDS['cart.py::legacy']}/source")["source"]
    assert_undisturbed(shop)
    assert_answers(shop, [f"show {IDS['cart.py::amount_due']}"])


def test_its_agents_go_on_following_their_code(shop):
    def replace(path, old, new):
        shop.write(path, (shop.root / path).read_text().replace(old, new))

    legacy = 'def legacy(code):\n    raise NotImplementedError(f"coupon {code} has expired")\n\n\n'
    replace("cart.py", "def shipping", f"{legacy}def shipping")
    replace("cart.py", "def amount_due(prices, tax=0)", "def payable(prices, tax=0.1)")
    replace("ledger.py", "append(amount)", "append(-amount)")
    replace("shop.py", "shipping(weight, express", "shipping(weight + 1, express")
    findings = {each["fqn"] for each in shop.json("check", status=1)}
    assert findings >= {"ledger.py::Ledger", "shop.py::quote"}, "the guard trips, and the dismissal lapses"
    assert_kept({"agent_id": IDS["cart.py::legacy"], "status": "active"}, shop.json("show", "legacy"))
    assert shop.json("show", "payable")["agent_id"] == IDS["cart.py::amount_due"]


def test_its_handler_finds_its_store(shop):
    shop.run("trust", "--yes")
    assert shop.json("roles", "try", "audit", "Ledger.post", "--message", "Again.")["store"] == {"audits": 2}


def test_its_proposal_can_be_accepted(shop):
    (proposal,) = (each for each in ANSWERS["proposals"] if not each["task_id"])
    before = (shop.root / "shop.py").read_text()
    assert shop.json("proposal", "accept", proposal["proposal_id"])["status"] == "accepted"
    assert (shop.root / "shop.py").read_text() == before.replace("tax=0.2", "tax=0.25")


def test_its_task_resumes_without_repeating_a_step(shop, monkeypatch):
    source = 'def gross(amount, currency="EUR"):\n    return net(amount, currency) * 1.2\n'
    with scripted_model(call("rewrite_self", source=source, reason="Asked.")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        assert shop.json("task", "resume", "1")["status"] == "awaiting-acceptance"
    assert len(model.requests) == 2 and "Money is rounded once." in model.requests[0].text
    assert shop.json("task", "accept", "1")["status"] == "accepted"
    prices = (shop.root / "prices.py").read_text()
    assert source in prices and 'def net(amount, currency="EUR")' in prices


@pytest.mark.anyio
async def test_its_backup_restores_into_a_project_without_state(clone):
    backup = clone.root.parent / "backup.zip"
    assert_kept(RELEASED["backup"], clone.json("restore", str(backup), "--yes"))
    await assert_memory(clone)
    assert_answers(clone, ANSWERS)
    assert_undisturbed(clone)


def test_a_fresh_clone_adopts_the_ids_in_its_backend(clone):
    entries = [entry.to_json() for entry in open_backend(BACKEND, clone.root).load()]
    assert_kept([{key: agent[key] for key in ("agent_id", "fqn", "hash")} for agent in AGENTS], entries)
    clone.run("apply", "--backend", BACKEND)
    assert_kept(ACTIVE, clone.json("agents"))
    assert_kept([note for note in ANSWERS["notes"] if note["shared"]], answer(clone, "notes"))
    assert_kept(entries, [entry.to_json() for entry in open_backend(BACKEND, clone.root).load()])
