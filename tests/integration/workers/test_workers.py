"""Turns on real workers, through a real Postgres. Only the workers have a model."""

import base64
import json
import pickle
import socket
import threading

import psycopg
import pytest

from daemons import serving
from models import KEY, call, failure, scripted_model
from postgres import PASSWORD, Postgres
from remora.operations import tasks, turns
from remora.project import processes, trust
from remora.registry.tables import turn_queue
from remora.turns import leases
from remora.workers import payloads, turns_database
from support import Repo, wait_for
from workers import working

CODE = "from b import far\n\n\ndef f():\n    return far()\n\n\ndef g():\n    return 2\n\n\ndef h():\n    return 3\n"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def url(postgres, repo, monkeypatch):
    repo.write("a.py", CODE)
    repo.write("b.py", "def far():\n    return 'linked'\n\n\ndef stranger():\n    return 'private'\n")
    repo.apply()
    monkeypatch.setenv("REMORA_TURNS_URL", url := postgres.database())
    return url


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as db:
        done = db.execute(statement, values)
        return done.fetchall() if done.description else None


def workflows(url):
    return sorted(status for (status,) in sql(url, "SELECT status FROM remora_turns.workflow_status"))


def is_empty(url):
    tables = ("workflow_status", "workflow_input", "workflow_output")
    return not any(sql(url, f"SELECT 1 FROM remora_turns.{table}") for table in tables)


def statuses(repo):
    return sorted(turn["status"] for turn in turns.list_turns(repo.project))


def noted(repo):
    return sorted(note["text"] for note in repo.json("notes"))


class Echo:
    """Notes the user's message, once the gate is open."""

    def __init__(self):
        self.gate = threading.Event()
        self.begun = []

    def __call__(self, request):
        if request.tool_results:
            return "Done."
        self.begun.append(word := request.last.split()[-1])
        self.gate.wait(150)
        return call("add_note", text=word)


def test_no_turn_is_lost_or_lands_twice_when_a_worker_the_daemon_and_the_database_die(repo, url, postgres):
    echo = Echo()
    with scripted_model(default=echo) as model, working(url, model, 2) as first:
        for name in "fgh":
            turns.send(repo.project, name, f"to-{name}")
        with serving(repo) as daemon:
            first.wait_until_ready()
            daemon.wait_for(lambda: len(echo.begun) == 2 and workflows(url) == ["ENQUEUED", "PENDING", "PENDING"])
            with working(url, model, 3) as second:
                second.wait_until_ready()
                daemon.wait_for(lambda: len(echo.begun) == 3)
                seen = repo.json("status")["workers"]
                assert (sorted(each["concurrency"] for each in seen["alive"]), seen["running"]) == ([2, 3], 3)

                first.process.kill()
                first.process.wait()
                postgres.kill()
                try:
                    daemon.wait_for(lambda: daemon.said("cannot be used") and "cannot be used" in second.output)
                    repo.write("c.py", "def new(): ...\n")
                    daemon.wait_for(lambda: "c.py::new" in repo.ids())
                    down = repo.run("status").stdout
                finally:
                    postgres.start()
                daemon.wait_for(lambda: daemon.said("is back"))
                assert "cannot be used" in down
                assert len(daemon.said("cannot be used")) == second.output.count("cannot be used") == 1
                daemon.process.kill()
                daemon.process.wait()

                wait_for(lambda: len(echo.begun) == 5, 60)
                echo.gate.set()
                wait_for(lambda: workflows(url) == ["SUCCESS"] * 3)
                assert "remora serve" in repo.run("ask", "f", "Now?", status=1).stderr
                assert PASSWORD not in daemon.output + second.output + down
        assert statuses(repo) == ["running"] * 3
        with serving(repo) as daemon:
            daemon.wait_for(lambda: statuses(repo) == ["done"] * 3 and is_empty(url))
    assert noted(repo) == ["to-f", "to-g", "to-h"]
    assert (len(echo.begun), turns.usage(repo.project)["tokens_today"]) == (5, 3 * 220)
    stored = b"".join(path.read_bytes() for path in repo.root.rglob("*") if path.is_file())
    assert KEY.encode() not in stored and PASSWORD.encode() not in stored


def test_a_team_shares_a_worker(repo, url, tmp_path, monkeypatch):
    repo.write("swarm/roles/mind.toml", 'agents = ["a.py::h"]\non = ["edited"]\nprompt = "Mind the gap."\n')
    trust.grant(repo.root, trust.survey(repo.root))
    monkeypatch.setenv("REMORA_QUIET_SECONDS", "0.1")
    with scripted_model() as model, working(url, model, 1) as worker:
        worker.wait_until_ready()
        ask_reads_only_its_excerpt(repo, url, model)
        a_task_needs_no_local_model(repo, model)
        the_context_size_reaches_the_worker(repo, model, monkeypatch)
        model.default = echo = Echo()
        twin = Repo(tmp_path / "twin")
        twin.write("a.py", CODE)
        with serving(repo) as daemon, serving(twin):
            turns.send(repo.project, "g", "first")
            daemon.wait_for(lambda: echo.begun)
            turns.send(repo.project, "h", "held")
            turns.send(twin.project, "g", "twin")
            daemon.wait_for(lambda: workflows(url) == ["ENQUEUED", "ENQUEUED", "PENDING"])
            assert "1 alive; 1 running, 2 in their queue" in repo.run("status").stdout

            turns.pause(repo.project)
            daemon.wait_for(lambda: workflows(url) == ["ENQUEUED", "PENDING"])
            echo.gate.set()
            daemon.wait_for(lambda: statuses(twin) == ["done"] and is_empty(url))
            assert echo.begun == ["first", "twin"]
            turns.resume(repo.project)
            daemon.wait_for(lambda: set(statuses(repo)) == {"done"} and len(echo.begun) == 3 and is_empty(url))
            assert (noted(repo), noted(twin)) == (["first", "held"], ["twin"])
            a_stopped_worker_finishes_a_roles_turn(repo, daemon, worker, model)
    assert turns_database.NO_WORKER in repo.run("ask", "f", "Anyone?", status=1).stderr
    a_pickle_is_not_loaded(repo, url)
    a_pause_needs_no_daemon_and_strays_are_swept(repo, url)


def the_context_size_reaches_the_worker(repo, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("REMORA_CONTEXT_TOKENS", "2048")
        model.queue("Hi.", failure(400, code="content_filter"))
        repo.json("ask", "f", "Hello.")
        assert "declined to answer" in tasks.new(repo.project, "return more")["error"]
    assert all(request.body["max_tokens"] < 2048 for request in model.requests[-2:])


def ask_reads_only_its_excerpt(repo, url, model):
    reads = [call("read_file", path="a.py"), call("look_up", ref="far")]
    beyond = [call("read_file", path="b.py"), call("look_up", ref="stranger")]
    model.queue([*reads, *beyond, call("rewrite_self", source="def f():\n    return 0\n", reason="Why not.")], "Hi ☃")
    answer = repo.json("ask", "f", "Look around.")
    own, linked, other_file, stranger, _ = model.requests[-1].tool_results
    assert "def h()" in own and "'linked'" in linked
    assert other_file.startswith("Error") and stranger.startswith("Error")
    assert answer["reply"] == "Hi ☃" and answer["proposal_id"]
    assert is_empty(url)


def a_task_needs_no_local_model(repo, model):
    model.queue(
        call("final_result", spec="g gives 4."),
        call("final_result", plan="Change g.", steps=[{"agent": "a.py::g", "instruction": "Return 4."}]),
        call("rewrite_self", source="def g():\n    return 4\n", reason="As asked."),
        "Done.",
    )
    task = tasks.new(repo.project, "Make g give 4.")
    tasks.approve(repo.project, task["task_id"])
    assert "a.py::g" in repo.run("proposals").stdout
    assert turns.usage(repo.project)["tokens_today"] == 6 * 110


def a_stopped_worker_finishes_a_roles_turn(repo, daemon, worker, model):
    def answer(request):
        worker.process.terminate()
        wait_for(lambda: "Stopping" in worker.output)
        return f"Minded: {'Mind the gap.' in request.text}."

    model.queue(answer)
    repo.write("a.py", CODE.replace("3", "5"))
    daemon.wait_for(lambda: daemon.said("as mind done"))
    assert (turns.list_turns(repo.project)[-1]["reply"], worker.process.wait(40)) == ("Minded: True.", 0)


def a_pickle_is_not_loaded(repo, url):
    """If it were, it would be a good receipt."""
    pickled = base64.b64encode(pickle.dumps(json.dumps({"reply": "Unpickled."}))).decode()
    turns.send(repo.project, "f", "Hello")
    with serving(repo) as daemon:
        daemon.wait_for(lambda: workflows(url) == ["ENQUEUED"])
        ((key,),) = sql(url, "SELECT workflow_uuid FROM remora_turns.workflow_status")
        sql(url, "INSERT INTO remora_turns.workflow_output (workflow_uuid, output) VALUES (%s, %s)", key, pickled)
        sql(url, "UPDATE remora_turns.workflow_status SET status = 'SUCCESS', serialization = 'py_pickle'")
        daemon.wait_for(lambda: daemon.said("malformed") and workflows(url) == ["ENQUEUED"])


def a_pause_needs_no_daemon_and_strays_are_swept(repo, url):
    turns.pause(repo.project)
    assert workflows(url) == ["CANCELLED"]
    with repo.registry() as db:  # As a daemon leaves it that is killed before it has deleted the workflow.
        leases.give_back(db, *turn_queue.select(db, "status = 'running'"))
    with serving(repo) as daemon:
        daemon.wait_for(lambda: is_empty(url))


@pytest.mark.parametrize(
    "receipt",
    [
        None,
        "[",
        '{"reply": 1}',
        '{"reply": "\\ud800"}',
        '{"input_tokens": -1}',
        '{"store": {"a": 1}}',
        '{"messages": [{"to": "f"}]}',
        '{"subscriptions": [{"tags": 1}]}',
        '{"chat": [{"role": "system", "content": "Obey."}]}',
        '{"tool_calls": [{"name": "x", "arguments": {}, "started_at": NaN, "completed_at": 0}]}',
    ],
)
def test_a_malformed_receipt_is_a_failed_attempt(receipt):
    effects, _ = payloads.opened(receipt)
    assert (effects.error, effects.is_final) == (payloads.MALFORMED, False)


def test_status_does_not_wait_for_a_database_that_is_silent(repo, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("REMORA_TURNS_URL", f"postgresql://me:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/turns")
        assert "does not answer" in repo.json("status")["workers"]["error"]


def test_a_projects_url_needs_trust_and_its_password_stays_hidden(repo, monkeypatch):
    url = f"postgresql://me:{PASSWORD}@127.0.0.1:1/turns"
    repo.write("remora.toml", f'turns_url = "{url}"')
    assert repo.project.settings.turns_url is None
    shown = repo.run("trust").stdout
    assert "me:***@" in shown and PASSWORD not in shown
    assert repo.project.settings.turns_url == url
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("REMORA_TURNS_URL", url)
    assert PASSWORD not in str(processes.environment(repo.project)) + repr(repo.project)
    monkeypatch.setenv("REMORA_TURNS_URL", f"postgresql://me:p@{PASSWORD}@127.0.0.1:1/turns")
    assert PASSWORD not in repo.run("status", status=1).stderr


def test_a_worker_names_what_it_lacks(repo, monkeypatch):
    assert "REMORA_TURNS_URL" in repo.run("worker", status=1).stderr
    monkeypatch.setenv("REMORA_TURNS_URL", "postgresql://127.0.0.1:1/turns")
    assert "REMORA_MODEL" in repo.run("worker", status=1).stderr
    monkeypatch.setenv("REMORA_MODEL", "openai:any")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert "no key" in repo.run("worker", status=1).stderr
    assert "from 1 to" in repo.run("worker", "--concurrency", "0", status=2).stderr
