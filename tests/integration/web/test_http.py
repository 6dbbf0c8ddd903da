"""The API's routes, against a real daemon."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from clients import Client, shared_daemon
from daemons import serving
from models import HANG, call, scripted_model
from proposing import propose
from remora.operations import agents

TAX = "def tax(amount):\n    return amount / 5\n"
CART = f"class Cart:\n    def total(self):\n        return tax(1)\n\n\n{TAX}"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A test may edit only the file that is named after it, and must leave nothing that needs the user."""
    paths = ("a.py", "a/b.py", "a/c/d.py", "a-b/e.py", "ab/f.py", "a.py.py", "story.py", "noted.py", "proposed.py")
    with shared_daemon(tmp_path_factory.mktemp("api"), dict.fromkeys(paths, CART)) as client:
        yield client


def save(api, path, text):
    since = api.get("/api/events?limit=1")["last_seq"]
    api.repo.write(path, text)
    api.daemon.wait_for(lambda: any(each["seq"] > since and each.get("path") == path for each in api.daemon.events()))


def test_agents_are_paged_as_the_terminal_lists_them(api):
    filters = {"": {}, "path=a": {"path": "a"}, "path=./a/": {"path": "a"}, "path=a.py": {"path": "a.py"}}
    filters["type=class&type=file"] = {"node_types": ("class", "file")}
    for query, options in filters.items():
        found, offset = [], 0
        while offset is not None:
            page = api.get(f"/api/agents?{query}&limit=3&offset={offset}")
            found, offset = found + page["items"], page["next_offset"]
        expected = agents.list_agents(api.repo.project, **options)
        assert found == [each | {"notes": 0, "guards": 0, "findings": 0, "stale_notes": 0} for each in expected]
        assert page["total"] == len(found)
    assert api.get("/api/agents?offset=99") == {"items": [], "total": 36, "next_offset": None}
    assert api.get("/api/agents?status=orphaned")["total"] == 0


def test_an_agents_story(api):
    repo = api.repo
    since = api.get("/api/events")["last_seq"]
    tax = api.get("/api/resolve?ref=story.py:7")["agent_id"]
    assert api.get(f"/api/agents/{tax}") == repo.json("show", "story.py::tax")
    assert api.get(f"/api/agents/{tax}/source") == {"source": TAX, "start_line": 6, "obstacle": None}
    assert [each["fqn"] for each in api.get(f"/api/agents/{tax}/links")["callers"]] == ["story.py::Cart.total"]
    assert "REMORA_MODEL" in api.post(f"/api/agents/{tax}/messages", {"text": "Why?"})["waiting"]
    assert api.get(f"/api/agents/{tax}")["inbox"][0]["text"] == "Why?"
    save(api, "story.py", CART.replace("tax", "vat"))
    api.daemon.wait_for(lambda: "story.py::vat" in repo.ids())
    assert "renamed" in api.get(f"/api/agents/{tax}/history?offset=1")["items"][0]["kinds"]
    assert api.get("/api/search?q=vat")["items"][0]["agent_id"] == tax
    events = api.get(f"/api/events?since={since}&limit=1")
    assert "Why?" in events["items"][0]["summary"] and events["next_offset"] == 1
    assert api.get("/api/events?limit=1")["items"][0]["seq"] == events["last_seq"] == since + events["total"]
    assert api.post("/api/pause")["paused"] and api.get("/api/status")["usage"]["paused"]
    assert not api.post("/api/resume")["paused"]


def test_notes_and_findings(api):
    repo = api.repo
    tax, text = repo.ids()["noted.py::tax"], "<b>A fifth</b> é"
    note = api.post(f"/api/agents/{tax}/notes", {"text": text})
    guard = api.post(f"/api/agents/{tax}/notes", {"text": "By law.", "kind": "guard", "share": True})
    assert Path(guard["note_file"]).is_relative_to(repo.root / "swarm")
    save(api, "noted.py", CART.replace("5", "4"))
    assert api.get("/api/status")["needs"] == {"findings": 2, "stale_notes": 2, "proposals": 0, "tasks": 0}
    assert ["noted.py", repo.ids()["noted.py"], 7, 3, 2, 2] in api.get("/api/map")["files"]
    (listed,) = api.get("/api/agents?type=function&path=noted.py")["items"]
    assert (listed["notes"], listed["findings"], listed["stale_notes"]) == (2, 2, 1)
    assert "+    return amount / 4" in api.post(f"/api/notes/{note['note_id']}/confirm")["diff"]
    assert [each["text"] for each in api.get(f"/api/notes?stale=false&agent_id={tax}")["items"]] == [text]
    assert "/ 4" in api.get("/api/notes?stale=true")["items"][0]["diff"]
    (finding,) = api.get(f"/api/findings?agent_id={tax}")["items"]
    assert api.post(f"/api/findings/{finding['finding_id']}/dismiss") == finding
    assert api.get("/api/findings")["total"] == 0
    api.json("DELETE", f"/api/notes/{guard['note_id']}")
    assert [each["text"] for each in repo.json("notes")] == [text]
    api.json("DELETE", f"/api/notes/{note['note_id']}")


def test_proposals(api):
    repo = api.repo
    tax = repo.ids()["proposed.py::tax"]
    outdated = propose(repo, "proposed.py::tax", TAX.replace("5", "6"))
    save(api, "proposed.py", CART.replace("5", "4"))
    assert api.post(f"/api/proposals/{outdated}/accept", status=409)["error"]["code"] == "outdated"
    assert api.post(f"/api/proposals/{outdated}/reject", {"reason": "Too late."})["status"] == "rejected"
    assert "Too late." in api.get(f"/api/agents/{tax}/chat")["items"][0]["content"]
    fresh = propose(repo, "proposed.py::tax", TAX.replace("5", "7"))
    assert [each["proposal_id"] for each in api.get(f"/api/proposals?status=open&agent_id={tax}")["items"]] == [fresh]
    assert api.post(f"/api/proposals/{fresh}/accept")["status"] == "accepted"
    assert (repo.root / "proposed.py").read_text() == CART.replace("5", "7")
    assert api.post(f"/api/proposals/{fresh}/reject", status=409)["error"]["code"] == "refused"


def test_what_is_unknown_or_malformed(api):
    repo = api.repo
    tax = repo.ids()["a.py::tax"]
    for path in ("agents/x", "agents/%00/source", "resolve?ref=nil", "turns?agent_id=x", "tasks/9", "nil", "agents/"):
        api.get(f"/api/{path}", 404)
    # A name is no id, or a mistyped id could act on some agent's notes.
    for path in ("notes/tax/confirm", "findings/tax/dismiss", "proposals/x/accept", "tasks/9/approve"):
        api.post(f"/api/{path}", status=404)
    for body in ({"text": " "}, {"text": "x" * 99_999}, {"text": "\ud800"}, {"text": "x", "shared": True}, b"{", b""):
        api.post(f"/api/agents/{tax}/notes", body, 422)
    for body in (b"\xff", b"[" * 100_000, b"1" * 9999):
        assert api.send("POST", f"/api/agents/{tax}/notes", body).status in (400, 422)
    as_form = api.bearer | {"Content-Type": "application/x-www-form-urlencoded"}
    assert b"Content-Type: application/json" in api.send("POST", "/api/tasks", {"description": "x"}, as_form).body
    api.get(f"/api/events?since={2**64}", 422)
    api.get("//api/status", 404)
    assert api.send("PUT", "/api/status").headers["Allow"] == "GET"
    assert "REMORA_MODEL" in api.post("/api/tasks", {"description": "Do it."}, 409)["error"]["message"]
    assert api.get("/api/notes")["total"] == api.get("/api/tasks")["total"] == 0


def test_messages_and_tasks_go_on_in_the_daemon(repo):
    repo.write("cart.py", CART)
    with scripted_model() as model, serving(repo, env=model.env) as daemon:
        api, tax = Client(daemon), repo.ids()["cart.py::tax"]

        def until(condition):
            """Ask again only after a hint, since asking without a pause takes the cores from the daemon."""
            with api.stream("hints=1") as stream:
                assert any(condition() for _ in stream)

        def reach(status):
            until(lambda: api.get("/api/tasks/1")["status"] == status)

        model.queue("A fifth.")
        api.post(f"/api/agents/{tax}/messages", {"text": "How much?"})
        until(lambda: any(each["reply"] == "A fifth." for each in api.get("/api/turns")["items"]))

        answered = threading.Event()
        model.queue(lambda _: (answered.wait(60), call("final_result", spec="Draft", questions=["Which?"]))[1])
        assert api.post("/api/tasks", {"description": "Lower the tax."}, 202)["status"] == "running"
        api.post("/api/tasks/1/resume", status=409)
        answered.set()
        reach("awaiting-answers")
        api.post("/api/tasks/1/approve", status=409)
        steps = [{"agent": "tax", "instruction": "Lower it.", "depends_on": []}]
        model.queue(call("final_result", spec="A sixth."), call("final_result", plan="Edit.", steps=steps))
        api.post("/api/tasks/1/answer", {"answers": ["A sixth."]}, 202)
        reach("awaiting-approval")
        assert api.get("/api/status")["needs"]["tasks"] == 1
        model.queue(call("rewrite_self", source=TAX.replace("5", "6"), reason="Asked."), "Done.")
        api.post("/api/tasks/1/approve", status=202)
        reach("awaiting-acceptance")
        assert api.get("/api/status")["needs"] == {"findings": 0, "stale_notes": 0, "proposals": 0, "tasks": 1}
        assert api.post("/api/tasks/1/accept")["status"] == "accepted"
        assert (repo.root / "cart.py").read_text() == CART.replace("5", "6")

        asked = len(model.requests)
        model.queue(HANG)
        api.post("/api/tasks", {"description": "Outlast the daemon."}, 202)
        daemon.wait_for(lambda: len(model.requests) > asked)
        daemon.process.terminate()
        assert daemon.process.wait(15) == 0
    with serving(repo) as daemon:
        api = Client(daemon)
        assert api.get("/api/tasks?offset=1")["items"][0]["status"] == "interrupted"
        assert api.post("/api/tasks/2/reject")["status"] == "rejected"


def test_schemathesis_finds_no_fault():
    script = Path(__file__).parents[3] / "scripts/dev/fuzz_api.py"
    done = subprocess.run([sys.executable, script, "--quick", "--examples", "3"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
