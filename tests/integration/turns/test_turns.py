"""Turns through the command line and a real daemon."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from daemons import serving
from models import HANG, KEY, call, failure, scripted_model
from remora.operations import proposals, tasks, turns
from remora.operations.check import check
from remora.project import trust
from remora.registry.tables import inbox, verdicts
from support import REMORA, wait_for

CODE = "def f():\n    return 1\n\n\ndef g():\n    return f()\n"
NO_TODO = [sys.executable, "-c", "import sys; sys.exit('has a TODO' if 'TODO' in open(sys.argv[1]).read() else 0)"]
TODO_ROLE = f'agents = ["a.py::f"]\non = ["edited"]\nrun = {json.dumps([*NO_TODO, "{file}"])}'


@pytest.fixture
def model(repo, monkeypatch):
    repo.write("a.py", CODE)
    with scripted_model() as server:
        for name, value in (server.env | {"REMORA_QUIET_SECONDS": "0.1"}).items():
            monkeypatch.setenv(name, value)
        yield server


def with_status(repo, status):
    return [turn for turn in turns.list_turns(repo.project) if turn["status"] == status]


def waiting(repo, fqn):
    with repo.registry() as db:
        return inbox.pending(db, repo.ids()[fqn])


def test_ask_lands_its_effects_and_spends_the_budget(repo, model, monkeypatch):
    rewrite = call("rewrite_self", source="def f():\n    return 2\n", reason="Two is better.")
    model.queue([call("add_note", text="Always one."), call("send_message", to="callers", text="Look."), rewrite], "Hi")
    answer = repo.json("ask", "f", f"What are you? My key is {KEY}")
    assert (answer["agent_id"], answer["reply"]) == (repo.ids()["a.py::f"], "Hi")
    assert answer["proposal_id"]
    assert [(note["text"], note["author"]) for note in repo.json("notes")] == [("Always one.", "model")]
    assert [(each["text"], each["from_fqn"], each["depth"]) for each in waiting(repo, "a.py::g")] == [
        ("Look.", "a.py::f", 1)
    ]
    assert any("What are you?" in path.read_text() for path in repo.root.glob(".remora/agents/*/*/state.jsonl"))
    shown = repo.run("turns").stdout
    assert all(part in shown for part in ("done", "a.py::f", "220 tokens", "What are you?", "add_note", "Hi"))

    monkeypatch.setenv("REMORA_DAILY_TOKENS", "220")
    assert "budget" in repo.run("ask", "f", "Again?", status=1).stderr
    assert "220 of 220 tokens" in repo.run("status").stdout
    assert len(model.requests) == 2
    assert not [path for path in repo.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_without_a_model_a_message_waits_and_ask_refuses(repo):
    repo.write("a.py", CODE)
    assert "REMORA_MODEL" in repo.run("ask", "f", "Hello", status=1).stderr
    assert "empty" in repo.run("send", "f", " ", status=1).stderr
    assert "waits" in repo.run("send", "f", "Hello").stderr
    assert [event["text"] for event in waiting(repo, "a.py::f")] == ["Hello"]


def test_a_turn_that_is_cut_off_runs_again_and_lands_once(repo, model):
    note = call("add_note", text="Once.")
    model.queue(note, HANG, note, HANG, note, "Done.")
    turns.send(repo.project, "f", "Take a note.")
    for requests, number in ((2, signal.SIGKILL), (4, signal.SIGTERM)):
        with serving(repo) as daemon:
            daemon.wait_for(lambda: len(model.requests) == requests)  # noqa: B023
            daemon.process.send_signal(number)
            daemon.process.wait(30)
    with serving(repo) as daemon:
        daemon.wait_for(lambda: daemon.said("Turn of a.py::f done"))
    assert [turn["status"] for turn in turns.list_turns(repo.project)] == ["done"]
    assert [note["text"] for note in repo.json("notes")] == ["Once."]
    assert waiting(repo, "a.py::f") == []
    assert not list(repo.root.glob(".remora/leases/*"))


def test_the_daemon_shares_leases_with_ask_and_obeys_a_pause(repo, model):
    release = threading.Event()
    model.default = lambda request: "Done." if "quick" in request.last or release.wait(60) else HANG
    with serving(repo) as daemon:
        asking = subprocess.Popen([*REMORA, "ask", "f", "slow question"], cwd=repo.root)
        try:
            wait_for(lambda: model.requests)
            turns.send(repo.project, "f", "slow message")
            turns.send(repo.project, "g", "quick message")
            daemon.wait_for(lambda: with_status(repo, "done"))
            assert [turn["fqn"] for turn in with_status(repo, "queued")] == ["a.py::f"]
        finally:
            asking.kill()
            asking.wait()
        daemon.wait_for(lambda: len(model.requests) == 3)
        repo.write("a.py", CODE + "\nX = 1\n")
        daemon.wait_for(lambda: daemon.said("edited a.py"))

        repo.run("pause")
        daemon.wait_for(lambda: with_status(repo, "queued"))
        assert "paused" in repo.run("ask", "g", "quick", status=1).stderr
        release.set()
        repo.run("resume")
        daemon.wait_for(lambda: len(with_status(repo, "done")) == 2)
    assert len(model.requests) == 4


def test_a_failure_is_visible_keeps_the_message_and_hides_the_key(repo, model):
    model.default = failure(401, f"Bad key {KEY}")
    with serving(repo) as daemon:
        turns.send(repo.project, "f", "Hello")
        daemon.wait_for(lambda: daemon.said("Turn of a.py::f failed:"))
        assert repo.json("status")["turns"]["failed"] == 1
        assert len(waiting(repo, "a.py::f")) == 1
        assert not [path for path in repo.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
        model.default = "Hello again."
        repo.run("turns", "--retry")
        daemon.wait_for(lambda: with_status(repo, "done"))
        assert KEY not in daemon.output


def test_a_role_from_trust_to_finding_through_a_rebuild(repo, monkeypatch):
    monkeypatch.setenv("REMORA_QUIET_SECONDS", "0.1")
    repo.write("a.py", CODE)
    repo.write("swarm/roles/todo.toml", TODO_ROLE)
    with serving(repo) as daemon:
        daemon.wait_for(lambda: daemon.said("remora trust"))
        trust.grant(repo.root, trust.survey(repo.root))
        repo.write("a.py", CODE.replace("1", "'TODO'"))
        daemon.wait_for(lambda: [each for each in daemon.said("has a TODO") if "finding" in each])
        assert [(each["kind"], each["fqn"], each["role"]) for each in check(repo.project)] == [
            ("role", "a.py::f", "todo")
        ]
        repo.write("a.py", CODE.replace("1", "2"))
        daemon.wait_for(lambda: daemon.said("Cleared: a.py::f") and len(daemon.said("as todo done")) == 2)
        assert len(daemon.said("remora trust")) == 1

        os.rename(repo.root / ".remora", repo.root.parent / "old")
        shutil.rmtree(repo.root.parent / "old")
        daemon.wait_for(lambda: daemon.announced)
        repo.write("a.py", CODE.replace("1", "3"))
        daemon.wait_for(lambda: len(daemon.said("Turn of a.py::f as todo done")) == 3)


def test_a_typo_in_a_role_leaves_the_last_good_one_in_force(repo, model):
    role = 'agents = ["a.py::f"]\non = ["edited"]\nprompt = "Mind the gap."\n'
    repo.write("swarm/roles/mind.toml", role)
    repo.write("swarm/roles/todo.toml", TODO_ROLE)
    trust.grant(repo.root, trust.survey(repo.root))
    with serving(repo) as daemon:
        daemon.wait_for(lambda: daemon.said("Roles: mind"))
        repo.write("swarm/roles/mind.toml", role.replace("prompt", "promt"))
        daemon.wait_for(lambda: daemon.said("last good roles"))
        repo.write("a.py", CODE.replace("1", "2"))
        daemon.wait_for(lambda: len(with_status(repo, "done")) == 2)
    assert "Mind the gap." in model.requests[0].text


def test_check_prints_a_roles_finding_on_one_line_with_its_name(repo):
    repo.write("a.py", CODE)
    agent = repo.json("show", "f")
    with repo.registry() as db:
        verdicts.record(db, "lint", agent["agent_id"], agent["hash"], [("One\n\n  two", 0)], None)
    assert repo.run("check", status=1).stdout.startswith("a.py:1: One | two [role lint ")


def test_doctor_says_what_awaits_trust_and_which_role_is_faulty(repo):
    repo.write("remora.toml", 'model = "m"')
    repo.write("swarm/roles/r.toml", 'promt = "Hi"')
    faults = {each["check"]: each for each in repo.json("doctor", status=1) if not each["ok"]}
    assert "remora trust" in faults["settings"]["fix"] and "'promt'" in faults["roles"]["message"]
    repo.write("swarm/roles/r.toml", 'prompt = "Hi"')
    repo.run("trust")
    assert "1 role, valid and trusted" in repo.run("doctor").stdout


def test_preloading_leaves_a_turn_no_library_to_import_and_sends_nothing(model):
    script = f"""
import sys
from remora.turns.model import runner as model
model.preload(model.ModelSettings("x", {model.url!r}))
assert {{"pydantic_ai.direct", "openai.resources.chat", "remora.turns.model.compatible"}} <= sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not model.requests


def test_a_pause_cuts_off_a_tasks_planning_and_its_tokens_count(repo, model):
    model.default = lambda _: turns.pause(repo.project) and HANG
    assert "paused" in tasks.new(repo.project, "Add a currency")["error"]
    assert turns.usage(repo.project)["tokens_today"] > 0


def test_the_model_hears_why_its_proposal_was_rejected(repo, model):
    model.queue(call("rewrite_self", source="def f():\n    return 2\n", reason="Two."))
    proposals.reject(repo.project, turns.ask(repo.project, "f", "Change.")["proposal_id"], "It must stay odd.")
    for _ in range(2):
        turns.ask(repo.project, "f", "And now?")
        assert "It must stay odd." in model.requests[-1].text
        assert [each["role"] for each in model.requests[-1].messages[1:]] == ["user", "assistant"] * 2 + ["user"]
