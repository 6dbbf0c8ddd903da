"""Who hears of a change."""

import pytest

from remora.base.sqlite import transaction
from remora.core import SubscriptionPattern
from remora.registry.tables import events, inbox, subscriptions

SOURCE = "class C:\n    def m(self):\n        return 1\n\n    def n(self):\n        return 'other'\n"


@pytest.fixture
def ids(repo):
    repo.write("src/[slug].py", SOURCE)
    repo.write("b.py", "def listener(): return 5\n")
    repo.apply()
    return repo.ids()


def edit(repo, text):
    repo.write("src/[slug].py", text)
    repo.apply()


def inboxes(repo):
    with repo.registry() as db:
        return {fqn: mail for fqn, agent_id in repo.ids().items() if (mail := inbox.pending(db, agent_id))}


def subscribe(repo, agent_id, **fields):
    with repo.registry() as db, transaction(db):
        subscriptions.add(db, agent_id, SubscriptionPattern(**fields))


def test_a_comment_wakes_nobody_and_an_edit_wakes_one(repo, ids):
    edit(repo, "# top\n" + SOURCE)
    assert inboxes(repo) == {}
    edit(repo, SOURCE.replace("1", "2"))
    assert list(inboxes(repo)) == ["src/[slug].py::C.m"]


def test_pending_changes_coalesce_and_keep_the_first_old_source(repo, ids):
    for number in range(2, 6):
        edit(repo, SOURCE.replace("1", str(number)))
    ((event,),) = inboxes(repo).values()
    assert (event["seq"], event["changes"][0]["kinds"]) == (4, ["edited"])
    with repo.registry() as db:
        assert db.execute("SELECT old_source FROM inbox").fetchone()[0] == "    def m(self):\n        return 1\n"
        db.execute("UPDATE inbox SET claimed_by = 'turn'")
    edit(repo, SOURCE)
    assert [event["seq"] for event in inboxes(repo)["src/[slug].py::C.m"]] == [4, 5]


@pytest.mark.parametrize(
    ("fields", "hears"),
    [
        ({}, True),
        ({"path_glob": "src/**"}, True),
        ({"path_glob": "**/*.py"}, True),
        ({"path_glob": "src/[slug].py"}, True),
        ({"path_glob": "docs/**"}, False),
        ({"event_types": ["ContentChangedEvent"]}, True),
        ({"event_types": ["AgentMessageEvent"], "path_glob": "src/**"}, False),
        ({"tags": ["edited", "moved"]}, True),
        ({"tags": ["removed"]}, False),
        ({"to_agent": "src/[slug].py::C.m"}, True),
        ({"to_agent": "src/[slug].py::C.n"}, False),
        ({"from_agents": ["somebody"]}, False),
    ],
)
def test_a_custom_subscription(repo, ids, fields, hears):
    subscribe(repo, ids["b.py::listener"], **{k: ids[v] if k == "to_agent" else v for k, v in fields.items()})
    edit(repo, SOURCE.replace("1", "2"))
    edit(repo, SOURCE.replace("1", "3"))
    assert len(inboxes(repo).get("b.py::listener", [])) == hears


def test_subscriptions_leave_and_return_with_the_code(repo, ids):
    listener = ids["b.py::listener"]
    subscribe(repo, listener, path_glob="src/**")
    repo.write("b.py", "")
    edit(repo, SOURCE.replace("1", "2"))
    with repo.registry() as db:
        assert subscriptions.of_agent(db, listener) == inbox.pending(db, listener) == []
        repo.write("b.py", "def listener(): return 5\n")
        repo.apply()
        assert len(subscriptions.of_agent(db, listener)) == 3


def test_the_log_is_trimmed_and_inboxes_outlive_it(repo, ids):
    repo.write("remora.toml", "event_retention = 2\n")
    edit(repo, SOURCE.replace("1", "2"))
    for number in range(3):
        edit(repo, SOURCE.replace("1", "2") + f"# {number}\n")
    with repo.registry() as db:
        assert [event["seq"] for event in events.read_events(db)] == [3, 4]
        assert events.oldest_seq(db) == 3
    assert inboxes(repo)["src/[slug].py::C.m"][0]["seq"] == 1


@pytest.mark.parametrize("listener", ["b.py::listener", "src/[slug].py::C.m"])
def test_a_subscriber_loses_no_change_to_coalescing(repo, ids, listener):
    subscribe(repo, ids[listener], path_glob="src/**")
    edit(repo, SOURCE.replace("1", "2").replace("other", "new"))
    edit(repo, SOURCE.replace("1", "3").replace("other", "new"))
    edit(repo, "# top\n" + SOURCE.replace("1", "4").replace("other", "new"))
    (event,) = inboxes(repo)[listener]
    kinds = {change["fqn"].partition("::")[2]: change["kinds"] for change in event["changes"]}
    assert (kinds["C.m"], kinds["C.n"], kinds["C"]) == (["edited"], ["edited"], ["shifted"])
