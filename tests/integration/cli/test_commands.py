"""What each command does."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from daemons import serving
from remora.folders.paths import get_agent_dir
from support import REMORA, Repo, wait_for

CART = """
    class Cart:
        def total(self):
            return 1

    def checkout():
        return Cart()
"""


@pytest.fixture
def shop(repo):
    repo.write("pkg/cart.py", CART)
    repo.write("[slug].py", "def page(): return 'page'\n")
    repo.apply()
    return repo


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def edit(repo, number):
    repo.write("pkg/cart.py", CART.replace("return 1", f"return {number}"))
    repo.apply()


@contextmanager
def started(repo, *args):
    """A command in the background, and the files that take its stdout and stderr."""
    out, err = repo.root.with_name("stdout"), repo.root.with_name("stderr")
    with out.open("w") as stdout, err.open("w") as stderr:
        process = subprocess.Popen([*REMORA, *args], cwd=repo.root, stdout=stdout, stderr=stderr)
    try:
        yield process, out, err
    finally:
        process.kill()
        process.wait()


def test_reading_commands_create_and_change_nothing(repo):
    repo.write("a.py", "def f(): ...\n")
    for _ in ("before the first scan", "after it"):
        before = snapshot(repo.root)
        for command in ("plan", "agents", "events", "status", "doctor", "state export", "stop"):
            repo.run(*command.split())
        assert snapshot(repo.root) == before
        repo.apply()
        repo.write("a.py", "def g(): ...\n")


def test_plan_and_apply_show_the_same_diff(shop):
    shop.write("pkg/cart.py", CART.replace("return 1", "return 2"))
    shop.write("[slug].py", "class Other: ...\n")
    shop.write("broken.py", "def (:\n")
    planned, applied = shop.run("plan").stdout.splitlines(), shop.run("apply").stdout.splitlines()
    assert planned[:-1] == applied[:-1]
    assert {"+ created [slug].py::Other", "~ edited pkg/cart.py::Cart.total", "- removed [slug].py::page"} < {*planned}
    assert planned[-2].startswith("skipped broken.py: ") and "1 to orphan" in planned[-1]
    again = shop.json("apply")
    assert again["actions"] == [] and [file["path"] for file in again["skipped"]] == ["broken.py"]


def test_a_long_plan_is_summarised_unless_all_is_asked_for(repo):
    for folder in ("src/a", "src/b"):
        repo.write(f"{folder}/m.py", "".join(f"def f{number}(): ...\n" for number in range(150)))
    assert repo.run("plan").stdout.splitlines()[:2] == ["+ 151 agents in src/a/", "+ 151 agents in src/b/"]
    assert repo.run("plan", "--all").stdout.count("+ created") == 302


def test_a_failed_action_is_reported_everywhere_until_it_is_mended(shop):
    folder = get_agent_dir(shop.project.state_dir, shop.ids()["[slug].py::page"])
    shutil.rmtree(folder)
    assert "remora apply" in shop.run("doctor", status=1).stdout
    folder.write_text("in the way")
    done = shop.run("apply", status=1)
    assert done.stdout.startswith("! ") and "[slug].py::page" in done.stdout and "1 action failed" in done.stderr
    assert "[slug].py::page" in shop.run("doctor", status=1).stdout
    assert [entry["fqn"] for entry in shop.json("state", "export") if "error" in entry] == ["[slug].py::page"]
    folder.unlink()
    shop.run("apply")
    shop.run("doctor")


def test_agents_is_a_tree_with_filters(shop):
    def tree(*args):
        return [line.split("  ", 1)[1] for line in shop.run("agents", *args).stdout.splitlines()]

    assert tree("--path", "pkg/") == [
        "pkg/cart.py  file 1-6",
        "  Cart  class 1-3",
        "    total  method 2-3",
        "  checkout  function 5-6",
    ]
    assert tree("--type", "method", "--path", "**/c*.py") == ["pkg/cart.py::Cart.total  method 2-3"]
    assert tree("--type", "function", "--path", "[slug].py") == ["[slug].py::page  function 1-1"]
    shop.write("[slug].py", "x = 1\n")
    shop.apply()
    assert tree("--status", "orphaned") == ["[slug].py::page  function 1-1  orphaned"]
    assert (len(shop.json("agents")), len(shop.json("agents", "--status", "all"))) == (5, 6)


def test_show_catches_up_first(repo):
    repo.write("pkg/cart.py", CART)
    first = repo.json("show", "Cart.total")
    assert (first["fqn"], len(first["subscriptions"]), first["inbox"]) == ("pkg/cart.py::Cart.total", 2, [])
    repo.write("pkg/cart.py", CART.replace("return 1", "return 2"))
    shown = repo.run("show", "pkg/cart.py:3").stdout
    assert first["agent_id"] in shown and "edited pkg/cart.py::Cart.total" in shown
    unknown = repo.run("show", "totl", status=1)
    assert unknown.stdout == "" and "pkg/cart.py::Cart.total" in unknown.stderr


def test_events_after_a_number_and_outside_the_log(shop):
    for number in (2, 3, 4):
        edit(shop, number)
    done = shop.run("events", "--json", "--since", "1")
    assert [json.loads(line)["seq"] for line in done.stdout.splitlines()] == [2, 3] and done.stderr == ""
    assert shop.run("events").stdout.count("edited pkg/cart.py::Cart.total\n") == 3
    assert "ends at event 3" in shop.run("events", "--since", "9").stderr
    shop.write("remora.toml", "event_retention = 1\n")
    edit(shop, 5)
    behind = shop.run("events", "--json", "--since", "1")
    assert json.loads(behind.stdout)["seq"] == 4 and "Missed 2 events" in behind.stderr
    assert shop.run("events").stderr == ""
    shop.run("state", "reset", "--yes")
    assert "Missed 3 events" in shop.run("events", "--since", "1").stderr


def test_follow_outlives_the_registry_appearing_and_being_replaced(repo):
    with started(repo, "events", "--follow", "--json", "--since", "1") as (process, out, err):
        wait_for(lambda: "ends at event 0" in err.read_text())
        assert not (repo.root / ".remora").exists()
        for number in (1, 2, 3):
            edit(repo, number)
        wait_for(lambda: out.read_text().count("\n") == 1)
        edit(repo, 4)
        wait_for(lambda: out.read_text().count("\n") == 2)
        shutil.rmtree(repo.root / ".remora")
        for number in (5, 6):
            edit(repo, number)
        wait_for(lambda: out.read_text().count("\n") == 3)
        repo.run("state", "reset", "--yes")
        for number in (7, 8):
            edit(repo, number)
        wait_for(lambda: out.read_text().count("\n") == 4)
        assert [json.loads(line)["seq"] for line in out.read_text().splitlines()] == [2, 3, 1, 2]
        assert "replaced" in err.read_text() and process.poll() is None


def test_subscribe_add_list_remove(shop):
    added = shop.json("subscribe", "add", "page", "--path", "pkg/**", "--type", "ContentChangedEvent")
    number = str(added["subscription_id"])
    assert "type ContentChangedEvent, path pkg/**" in shop.run("subscribe", "list", "page").stdout
    edit(shop, 2)
    assert [event["path"] for event in shop.json("show", "page")["inbox"]] == ["pkg/cart.py"]
    assert "no custom subscription" in shop.run("subscribe", "remove", "checkout", number, status=1).stderr
    shop.run("subscribe", "remove", "page", number)
    assert "ContentChangedEvent" in shop.run("subscribe", "add", "page", "--type", "Changed", status=1).stderr
    shop.run("subscribe", "add", "page", status=2)
    assert [each["is_default"] for each in shop.json("subscribe", "list", "page")] == [True, True]


def test_forgetting_names_the_loss_and_needs_consent(shop):
    shop.run("subscribe", "add", "page", "--from", "checkout")
    before = shop.ids()
    for command in (("state", "rm", "page"), ("state", "reset")):
        refused = shop.run(*command, status=1, input="y\n").stderr
        assert "[slug].py::page: 1 " in refused and "--yes" in refused
    shop.run("state", "rm", "page", "nobody", "--yes", status=1)
    assert shop.ids() == before
    shop.run("state", "rm", "page", "--yes")
    assert before.keys() - shop.ids(None).keys() == {"[slug].py::page"}
    shop.run("state", "reset", "--yes")
    assert shop.json("agents", "--status", "all") == []


def test_a_corrupt_registry_is_explained_and_can_be_reset(shop):
    shop.project.registry_path.write_bytes(b"not a database" * 999)
    for command in ("apply", "agents", "events", "status", "show page"):
        assert "remora state reset" in shop.run(*command.split(), status=1).stderr
    shop.write("remora.toml", "exclud = []\n")
    faults = {check["check"]: check for check in shop.json("doctor", status=1) if not check["ok"]}
    assert faults.keys() == {"settings", "registry"} and "'exclude'" in faults["settings"]["message"]
    (shop.root / "remora.toml").unlink()
    shop.run("state", "reset", "--yes")
    assert shop.json("apply")["summary"]["create"] == 6


def test_doctor_does_not_look_into_a_refused_state_folder(shop):
    shop.git("add", "-f", ".remora")
    [check] = shop.json("doctor", status=1)
    assert "tracked by git" in check["message"]


def test_status_and_stop_beside_a_daemon_even_with_broken_settings(shop):
    shop.write("broken.py", "def (:\n")
    with started(shop, "serve") as (daemon, _, _):
        wait_for(shop.project.daemon_path.exists)
        status = shop.json("status")
        assert (status["daemon"]["pid"], status["skipped"][0]["path"]) == (daemon.pid, "broken.py")
        shop.write("remora.toml", "exclud = []\n")
        assert shop.json("stop") == {"stopped": daemon.pid}
        assert daemon.wait() == 0
    (shop.root / "remora.toml").unlink()
    assert "not running" in shop.run("status").stdout


def test_service_print(repo):
    assert str(repo.root) in repo.run("service", "print").stdout


def test_no_command_touches_or_shows_the_state_of_another_project(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("REMORA_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))  # No service manager is within reach.
    repo.write("pkg/cart.py", CART)
    other = Repo(tmp_path / "other")
    with serving(repo) as daemon:
        before = repo.ids()
        for command in ("state reset --yes", "state export", "status", "agents", "events", "stop", "service install"):
            done = other.run(*command.split(), status=1)
            assert done.stdout == "" and f"belongs to the project {repo.root}" in done.stderr
        assert [check["check"] for check in other.json("doctor", status=1) if not check["ok"]] == ["registry"]
        assert repo.ids() == before and daemon.process.poll() is None
        assert "The daemon starts afresh" in repo.run("state", "reset", "--yes").stdout


def test_a_subscription_takes_a_path_however_it_is_typed(shop):
    inside = Repo(shop.root / "pkg")
    for place, typed, stored in (
        (shop, "pkg", "pkg/**"),
        (shop, "later/", "later/**"),
        (shop, ".", "**"),
        (shop, str(shop.root / "pkg/cart.py"), "pkg/cart.py"),
        (inside, "cart.py", "pkg/cart.py"),
        (inside, "./*.py", "pkg/*.py"),
        (inside, "**/c*.py", "**/c*.py"),
    ):
        assert place.json("subscribe", "add", "page", "--path", typed)["pattern"]["path_glob"] == stored
    assert "outside the project" in shop.run("subscribe", "add", "page", "--path", "../x.py", status=1).stderr


def test_agents_finds_a_lone_name_at_any_depth(shop):
    for name in ("cart.py", "c*.py"):
        assert {agent["file_path"] for agent in shop.json("agents", "--path", name)} == {"pkg/cart.py"}
    assert "No agents match" in shop.run("agents", "--path", "other/cart.py").stderr


def test_a_project_without_code_says_so(repo):
    assert "no source files" in repo.run("apply").stdout
    assert "No agents yet" in repo.run("agents").stderr


def test_doctor_names_the_variables_in_force(repo, monkeypatch):
    monkeypatch.setenv("REMORA_EXCLUDE", "docs")
    assert repo.json("doctor")[0]["message"] == "Valid (REMORA_EXCLUDE)."
