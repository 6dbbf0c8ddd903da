"""What every backend must do, and how each fails."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from daemons import serving
from postgres import PASSWORD, Postgres
from remora.backends import Entry, open_backend
from remora.base.passwords import masked
from remora.core import RemoraError
from remora.project import processes

EARLIER, LATER = "2026-01-01T00:00:00.000Z", "2026-01-02T00:00:00.000Z"


@pytest.fixture(scope="module")
def server():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "json", "postgresql"])
def connect(request, repo):
    addresses = {"sqlite": "sqlite", "json": "json:ids.json"}
    address = addresses.get(request.param) or request.getfixturevalue("server").database()
    return lambda: open_backend(address, repo.root)


def entry(name, **fields):
    usual = {"hash": name, "status": "applied", "last_applied": EARLIER, "adapter": "local", "agent_id": name}
    return Entry(**{"fqn": f"a.py::{name}", **usual, **fields})


def test_a_new_backend_is_empty_and_reading_it_writes_nothing(connect, repo):
    before = sorted(os.listdir(repo.root))
    assert (connect().load(), connect().list(), connect().get("a.py::f")) == ([], [], None)
    assert sorted(os.listdir(repo.root)) == before


def test_entries_come_back_whole_and_in_order(connect):
    odd = entry("z", fqn="é\udcff'\".py::%s", past=(("b.py", "1"),), aliases=("y",), sketch="00ff", created=EARLIER)
    failed = entry("g", status="failed", error="full")
    connect().save([odd, failed, entry("f")])
    assert connect().load() == connect().list() == [entry("f"), failed, odd]
    assert connect().list("failed") == [failed]
    assert (connect().get(odd.fqn), connect().get("a.py")) == (odd, None)


def test_a_save_merges_by_id_and_is_seen_by_an_earlier_reader(connect):
    reader = connect()
    reader.save([entry("f"), entry("other")])
    assert len(reader.load()) == 2
    connect().save([entry("f", fqn="a.py::g", last_applied=LATER)])
    assert [(each.fqn, each.past) for each in reader.load()] == [("a.py::g", (("a.py::f", "f"),)), ("a.py::other", ())]


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_at_the_same_moment_does_not_undo_a_rename(connect, order):
    connect().save([entry("f")])
    past = (entry("f").binding,)
    for each in [entry("f", fqn="a.py::g", past=past), entry("f", hash="2", past=past, last_applied=LATER)][::order]:
        connect().save([replace(each, last_applied=each.last_applied.replace(".000", ".500"))])
    (stored,) = connect().load()
    assert (stored.fqn, set(stored.past)) == ("a.py::g", {("a.py::f", "f"), ("a.py::f", "2")})


def test_the_first_to_claim_some_code_or_an_id_keeps_it(connect):
    connect().save([entry("f")])
    connect().save([entry("f", agent_id="late"), entry("g", agent_id="f", created=LATER, last_applied=LATER)])
    assert connect().load() == [entry("f")]


def test_savers_at_the_same_moment_lose_nothing(connect):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: connect().save([entry(f"f{number}")]), range(18)))
    assert len(connect().load()) == 18


def test_it_stays_bounded_and_keeps_former_names(connect):
    edits = tuple(("a.py::f", str(number)) for number in range(100))
    gone = [entry(f"o{number}", status="orphaned") for number in range(1100)]
    connect().save([entry("f", past=(*edits, ("a.py::first", "0"))), *gone])
    (live,) = connect().list("applied")
    assert (len(connect().list("orphaned")), live.past) == (1000, (*edits[:31], ("a.py::first", "0")))


def test_the_registry_lists_its_agents(repo):
    repo.write("a.py", "def f(): pass")
    repo.apply()
    assert {each.fqn: each.agent_id for each in open_backend("sqlite", repo.root).load()} == repo.ids()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[{", "not a list of entries"),
        ('{"name": "a package"}', "not an array"),
        ("[\n<<<<<<< HEAD\n=======\n>>>>>>> theirs\n]", "conflict markers"),
        (json.dumps([entry("f").to_json() | {"agent_id": "../../out"}]), "cannot be an agent id"),
        (json.dumps([entry("f").to_json() | {"removed": [1]}]), "removed"),
        (json.dumps([entry("f").to_json() | {"past": [1]}]), "past"),
        (json.dumps([entry("f").to_json() | {"last_applied": "soon"}]), "not a time"),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(repo, content, said):
    file = repo.write("ids.json", content)
    backend = open_backend("json:ids.json", repo.root)
    for use in (backend.load, lambda: backend.save([entry("g")])):
        with pytest.raises(RemoraError, match=said):
            use()
    assert file.read_text() == content


def test_a_third_party_registers_as_the_built_in_ones_do(repo, tmp_path, monkeypatch):
    site = type(repo)(tmp_path / "site")
    site.write("vault-1.dist-info/METADATA", "Name: vault\nVersion: 1\n")
    site.write("vault-1.dist-info/entry_points.txt", "[remora.backends]\nvault = vault:Vault\n")
    site.write(
        "vault.py",
        """
        from remora.backends import Backend

        class Vault(Backend):
            def load(self):
                return []

            def save(self, entries):
                raise OSError(f"{self.address} has no room for {entries[0].fqn}")
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(site.root))
    repo.write("a.py", "")
    said = repo.run("apply", "--backend", f"vault://me:{PASSWORD}@box", status=1).stderr
    assert "no room for a.py" in said and "were applied here" in said and PASSWORD not in said
    assert list(repo.ids()) == ["a.py"]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:{0}@127.0.0.1:{1}/db",
        "postgresql://127.0.0.1:{1}/db?password={0}",
        "postgresql://me:{0}%zz@127.0.0.1:{1}/db",
        "postgresql://me:{0}@[127.0.0.1:{1}/db",
        "postgresql://me:{0}@127.0.0.1:{1}/db?nonsense=1",
        "postgresql://127.0.0.1:{1}/{0}@127.0.0.1/db",
        "postgresqll://me:{0}@127.0.0.1:{1}/db",
    ],
)
def test_no_error_holds_the_password(repo, address):
    with socket.socket() as closed, pytest.raises(RemoraError) as raised:
        closed.bind(("127.0.0.1", 0))
        open_backend(address.format(PASSWORD, closed.getsockname()[1]), repo.root).load()
    assert PASSWORD not in str(raised.value)


def test_a_usage_error_does_not_repeat_the_password(repo):
    said = repo.run("status", "--backend", f"postgresql://me:{PASSWORD}@127.0.0.1/db", status=2).stderr
    assert "me:***@" in said and PASSWORD not in said


def test_an_address_is_shown_without_its_password():
    assert masked("postgresql://me:a@b/c@host/db") == "postgresql://me:***@host/db"
    assert masked("postgresql://host:1/db?password=a@b") == "postgresql://host:***"
    assert masked("json:a@b.json") == "json:a@b.json"


def test_a_projects_own_backend_needs_trust_and_its_password_is_never_shown(repo, server):
    url = server.database()
    repo.write("a.py", "")
    repo.write("remora.toml", f'backend = "{url}"')
    assert "remora trust" in repo.run("apply").stderr
    assert open_backend(url, repo.root).load() == []
    for command in ("trust --yes", "roles --json", "apply", "status --json", "doctor", "service print"):
        done = repo.run(*command.split(), status=None)
        assert PASSWORD not in done.stdout + done.stderr
    assert open_backend(url, repo.root).get("a.py")


def test_a_child_process_does_not_get_the_password(repo, monkeypatch):
    for name in ("REMORA_BACKEND", "TEAM_URL"):
        monkeypatch.setenv(name, f"postgresql://me:{PASSWORD}@127.0.0.1/db")
    assert PASSWORD not in str(processes.environment(repo.project))


def test_the_daemon_outlasts_the_server_and_apply_says_that_it_is_down(repo, server):
    url = server.database()
    backend = open_backend(url, repo.root)
    repo.write("a.py", "def f(): return 1")
    with serving(repo, env={"REMORA_BACKEND": url}) as daemon:
        daemon.wait_for(lambda: backend.get("a.py::f"))
        server.kill()
        try:
            repo.write("b.py", "def g(): return 2")
            daemon.wait_for(lambda: daemon.said("carries on locally") and "b.py::g" in repo.ids())
            said = repo.run("apply", "--backend", url, status=1).stderr
        finally:
            server.start()
        daemon.wait_for(lambda: daemon.said("has caught up"))
        assert backend.get("b.py::g").agent_id == repo.ids()["b.py::g"]
        assert len(daemon.said("carries on locally")) == 1
        assert "Nothing was applied" in said and PASSWORD not in said + daemon.output
