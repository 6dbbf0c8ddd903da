"""Tasks from start to end, with a scripted model."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from daemons import serving
from models import HANG, KEY, call, failure, scripted_model
from remora.base.errors import RemoraError
from remora.operations import notes, tasks
from remora.tasks import research
from remora.turns import budget
from support import REMORA, wait_for

SOURCES = {
    "net": "def net(amount):\n    return amount\n",
    "tax": "def tax(amount):\n    return amount / 5\n",
    "gross": "def gross(amount):\n    return net(amount) + tax(amount)\n",
}
PRICES = f"{SOURCES['net']}\n\n{SOURCES['tax']}"
SHOP = f"from prices import net, tax\n\n\n{SOURCES['gross']}"
SPEC = call("final_result", spec="Every price has a currency.")


def step(agent, *after):
    return {"agent": agent, "instruction": "Take a currency.", "depends_on": after}


def plan(*steps):
    return call("final_result", plan="Pass it down.", steps=steps or [step("gross"), step("net"), step("tax")])


def owner(request):
    found = re.search(r"agent of the \w+ \S+::(\w+)", request.text)
    return found and found[1]


def rewrite(request):
    if request.tool_results:
        return "Done."
    return call("rewrite_self", source=SOURCES[owner(request)].replace("amount)", "amount, currency)"), reason="Asked.")


def turns(model):
    return [owner(each) for each in model.requests if owner(each) and not each.tool_results]


def files(repo):
    return [(repo.root / name).read_text() for name in ("prices.py", "shop.py")]


@pytest.fixture
def model(repo, monkeypatch):
    repo.write("prices.py", PRICES)
    repo.write("shop.py", SHOP)
    with scripted_model(default=rewrite) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def planned(repo, model):
    model.queue(SPEC, plan())
    task = tasks.new(repo.project, "add a currency to every price function")
    assert task["status"] == "awaiting-approval", task["error"]
    return task


def test_a_task_from_question_to_acceptance_without_a_terminal(repo, model):
    repo.write("swarm/constitution.md", "Money is never a float.\n")
    repo.commit()
    model.queue(call("final_result", spec="Draft \x1b[2J", questions=["Which currency?", "A default?"]), SPEC, plan())
    done = repo.run("task", "new", f"add a currency {KEY}", input="y\ny\ny\n")
    assert "2. A default?" in done.stdout and "\x1b" not in done.stdout and "task answer 001" in done.stderr
    assert "task answer 001" in repo.run("task", "approve", "1", status=1).stderr
    assert tasks.answer(repo.project, "1", ["Euros"])["questions"] == ["A default?"]
    assert repo.json("task", "answer", "1", "None")["status"] == "awaiting-approval"
    assert "A: Euros" in model.requests[1].text and "shop.py::gross" in model.requests[2].text
    assert tasks.resume(repo.project, "1")["status"] == "awaiting-approval" and len(model.requests) == 3

    # The two callees must be in flight together, or neither is answered.
    together = threading.Barrier(2, timeout=60)
    model.queue(*[lambda request: (together.wait(), rewrite(request))[1]] * 2)
    assert "+def gross(amount, currency):" in repo.run("task", "approve", "1").stdout
    assert turns(model)[2:] == ["gross"]
    for seen in ("never a float", "Every price has a currency.", "def net(amount, currency)", "def tax(amount, curr"):
        assert seen in model.requests[-1].text
    assert repo.git("status", "--porcelain") == ""
    with repo.registry() as db:
        assert budget.spent(db) == 110 * len(model.requests)

    assert "3 proposals in 2 files" in repo.run("task", "accept", "1").stdout
    assert files(repo) == [text.replace("amount)", "amount, currency)") for text in (PRICES, SHOP)]
    (listed,) = repo.json("task", "list")
    assert (listed["status"], listed["steps_done"]) == ("accepted", 3)
    assert KEY not in Path(listed["checkpoint"]).read_text() and KEY.split("-")[-1] not in listed["checkpoint"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_a_terminal_is_asked(repo, model):
    model.queue(call("final_result", spec="Draft", questions=["Which currency?"]), SPEC, plan())
    screen, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*REMORA, "task", "new", "currency"], cwd=repo.root, **streams) as process:
        os.write(screen, b"Euros\ny\n")
        shown = b""
        while b"task accept 001" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0 and b"built-in constitution" in shown
    assert tasks.show(repo.project, "1")["clarifications"] == ["Q: Which currency?\nA: Euros"]
    assert files(repo) == [PRICES, SHOP]


def test_resume_after_a_kill_repeats_no_finished_step(repo, model, planned):
    model.default = lambda request: HANG if owner(request) == "gross" else rewrite(request)
    with subprocess.Popen([*REMORA, "task", "approve", "1"], cwd=repo.root, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: "gross" in turns(model))
            assert tasks.show(repo.project, "1")["status"] == "running"
            with pytest.raises(RemoraError, match="another process"):
                tasks.resume(repo.project, "1")
        finally:
            process.kill()
    stopped = tasks.show(repo.project, "1")
    assert (stopped["status"], stopped["steps_done"]) == ("interrupted", 2)
    model.default = rewrite
    task = repo.json("task", "resume", "1")
    assert sorted(turns(model)) == ["gross", "gross", "net", "tax"]
    assert (task["status"], len(task["proposals"])) == ("awaiting-acceptance", 3)


def test_what_landed_before_its_checkpoint_is_not_done_again(repo, model, planned):
    path = Path(planned["checkpoint"])
    behind = path.read_bytes()
    model.default = lambda request: "No need." if owner(request) == "tax" else rewrite(request)
    tasks.approve(repo.project, "1")
    path.write_bytes(behind)
    task = tasks.approve(repo.project, "1")
    assert len(turns(model)) == 3 and len(task["proposals"]) == 2
    assert "proposed nothing" in (shown := repo.run("task", "show", "1").stdout) and "No need." in shown
    behind = path.read_bytes()
    tasks.accept(repo.project, "1")
    path.write_bytes(behind)
    with pytest.raises(RemoraError, match="applied already"):
        tasks.reject(repo.project, "1")
    assert tasks.accept(repo.project, "1")["status"] == "accepted"


def test_beside_a_daemon_each_step_runs_once(repo, model, planned):
    with serving(repo) as daemon:
        assert tasks.approve(repo.project, "1")["status"] == "awaiting-acceptance"
        tasks.accept(repo.project, "1")
        daemon.changes(2)
    assert sorted(turns(model)) == ["gross", "net", "tax"]
    assert all("amount, currency" in text for text in files(repo))


def test_a_failed_step_stops_the_task(repo, model, planned):
    model.default = lambda request: failure(400) if owner(request) == "tax" else rewrite(request)
    told = repo.run("task", "approve", "1", status=1).stderr
    assert "prices.py::tax" in told and "task resume 001" in told
    assert tasks.list_tasks(repo.project)[0]["status"] == "failed"
    with pytest.raises(RemoraError, match="not awaiting acceptance"):
        tasks.accept(repo.project, "1")
    model.default = rewrite
    assert tasks.resume(repo.project, "1")["error"] is None
    assert sorted(turns(model)) == ["gross", "net", "tax", "tax"]


def test_a_spent_budget_stops_every_phase(repo, model, monkeypatch):
    model.queue(SPEC, plan())
    monkeypatch.setenv("REMORA_DAILY_TOKENS", "110")
    task = tasks.new(repo.project, "currency")
    assert (task["phase"], task["status"]) == ("plan", "failed") and task["out_of_budget"]
    monkeypatch.setenv("REMORA_DAILY_TOKENS", "220")
    tasks.resume(repo.project, "1")
    assert "budget" in tasks.approve(repo.project, "1")["error"] and len(model.requests) == 2
    monkeypatch.delenv("REMORA_DAILY_TOKENS")
    assert tasks.resume(repo.project, "1")["status"] == "awaiting-acceptance"


def test_one_outdated_proposal_holds_back_all(repo, model, planned):
    tasks.approve(repo.project, "1")
    repo.write("shop.py", edited := SHOP.replace("+", "-"))
    with pytest.raises(RemoraError, match=r"shop.py::gross has changed"):
        tasks.accept(repo.project, "1")
    assert files(repo) == [PRICES, edited]
    assert {each["status"] for each in tasks.reject(repo.project, "1", "Too late")["proposals"]} == {"rejected"}
    with pytest.raises(RemoraError, match="has been rejected"):
        tasks.resume(repo.project, "1")


def test_a_set_with_a_lost_proposal_is_refused(repo, model, planned):
    tasks.approve(repo.project, "1")
    repo.run("state", "rm", "tax", "--yes")
    with pytest.raises(RemoraError, match="are gone"):
        tasks.accept(repo.project, "1")
    assert files(repo) == [PRICES, SHOP]


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([step("nett")], "No agent matches 'nett'"),
        ([step("net", "tax"), step("tax", "net")], "in a cycle"),
        ([step("net", "tax")], "which has no step"),
        ([step("prices.py"), step("net")], "lies inside prices.py"),
        ([step("net"), step("prices.py::net")], "has two steps"),
    ],
)
def test_a_faulty_plan_goes_back(repo, model, steps, fault):
    model.queue(SPEC, plan(*steps), plan())
    assert tasks.new(repo.project, "currency")["steps_total"] == 3
    assert fault in model.requests[-1].last


def test_calls_decide_the_order_and_guards_are_shown(repo, model):
    repo.write("loop.py", "def odd(n): return even(n)\ndef even(n): return odd(n)\n")
    notes.guard(repo.project, "tax", "Audited")
    model.queue(SPEC, plan(step("prices.py", "gross"), step("gross"), step("odd", "gross"), step("even")))
    steps = tasks.new(repo.project, "currency")["steps"]
    assert [(each["fqn"], each["batch"], each["guards"]) for each in steps] == [
        ("prices.py", 1, ["Audited"]),
        ("shop.py::gross", 2, []),
        ("loop.py::odd", 3, []),
        ("loop.py::even", 4, []),
    ]


def test_plain_json_will_do_but_nonsense_will_not(repo, model):
    model.default = "I like turtles."
    assert "no usable specification" in tasks.new(repo.project, "currency")["error"]
    model.queue('Here:\n```json\n{"spec": "A currency."}\n```', *[plan(step("nobody"))] * 3)
    assert "no workable plan in 3 attempts" in tasks.resume(repo.project, "1")["error"]
    model.queue(plan().arguments)
    assert tasks.resume(repo.project, "1")["steps_total"] == 3


def test_a_version_1_task_resumes_and_a_garbled_one_is_listed(repo, model, planned):
    path = Path(planned["checkpoint"])
    old = dict(list(json.loads(path.read_text()).items())[:12]) | {"schema_version": "1.0.0", "phase": "implement"}
    path.write_text(json.dumps(old))
    path.with_name("002-broken.json").write_text("{")
    assert tasks.resume(repo.project, "1")["status"] == "awaiting-acceptance"
    assert turns(model) == ["net", "tax", "gross"] and json.loads(path.read_text())["schema_version"] == "2.0.0"
    assert [each["status"] for each in tasks.list_tasks(repo.project)] == ["awaiting-acceptance", "unreadable"]


def test_what_cannot_start_leaves_nothing(repo, model, monkeypatch, tmp_path):
    def refused(fault, description="currency"):
        with pytest.raises(RemoraError, match=fault):
            tasks.new(repo.project, description)

    refused("is empty", " ")
    refused("limit of 8,000", "x" * 8001)
    for text, fault in [(" \n", "it is empty"), ("<<<<<<< HEAD\n", "merge conflict"), ("x" * 8001, "limit")]:
        path = repo.write("swarm/constitution.md", text.encode())
        refused(fault)
    if sys.platform != "win32":
        path.unlink()
        (tmp_path / "private").write_text("Private.")
        path.symlink_to(tmp_path / "private")
        refused("symbolic link")
    monkeypatch.delenv("REMORA_MODEL")
    refused("No model")
    assert tasks.list_tasks(repo.project) == [] and not model.requests and not (repo.root / ".remora").exists()


def test_a_large_project_is_shown_in_part(repo, model):
    repo.write("noise.py", "".join(f"def add_to_every_thing_{n}_{'x' * 300}(): ...\n" for n in range(150)))
    repo.apply()
    with repo.registry() as db:
        view = research.survey(db, "add a thing to every tax function")
    assert "def tax(amount):\n  called by: shop.py::gross" in view
    assert len(view) < research.MAX_LENGTH + 100


def test_a_task_is_fitted_to_a_small_context(repo, model, monkeypatch):
    repo.write("more.py", "".join(f"def price_{n}(amount, rate, rounding):\n    return {n}\n" for n in range(90)))
    monkeypatch.setenv("REMORA_CONTEXT_TOKENS", "3000")
    model.queue(call("final_result", spec="Every price has a currency. " * 400), plan())
    tasks.new(repo.project, "add a currency to every price function")
    for request in model.requests:
        assert "the list of agents. Say so" in request.last and "add a currency to every" in request.last
    assert tasks.approve(repo.project, "1")["error"] is None
    assert all(len(request.text) < 7000 for request in model.requests)


def test_a_refusal_stops_a_task_at_once(repo, model):
    model.default = failure(400, code="content_filter")
    assert "declined to answer" in tasks.new(repo.project, "add a currency")["error"]
    assert len(model.requests) == 1
