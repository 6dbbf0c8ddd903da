"""Who may ask, where the daemon listens, and the event stream."""

import asyncio
import shutil
import socket
import sys
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import pytest

from clients import Client, shared_daemon
from daemons import serving
from proposing import propose
from remora.base.locks import pass_lock
from remora.base.sqlite import transaction
from remora.operations import notes
from remora.registry.tables import events
from remora.web.server import _listen

CODE = "def f():\n    return 1\n"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with shared_daemon(tmp_path_factory.mktemp("api"), {"a.py": CODE}) as client:
        yield client


@pytest.fixture
def own(repo):
    """For a test that stops its daemon or wipes its state."""
    repo.write("a.py", CODE)
    with serving(repo) as daemon:
        api = Client(daemon)
        yield api
        assert api.token not in daemon.output


def log(repo, count, padding=""):
    """Commit events from this process, and return their numbers."""
    with repo.registry() as db, transaction(db):
        return [events.append(db, "Probe", {"padding": padding})["seq"] for _ in range(count)]


def ids(stream, count):
    return [message["id"] for message in islice(stream, count)]


def test_the_token_host_and_origin_are_checked(api):
    for headers in ({}, {"Authorization": "Bearer é"}, {"Authorization": api.token}, {"Cookie": f"x={api.token}"}):
        for path in ("/api/status", "/api/nil", "/%61pi/status", f"/api/events/stream?token={api.token}"):
            assert api.send("GET", path, headers=headers).status == 401
    foreign = [{"Host": name} for name in ("example.test", f"localhost.example.test:{api.port}", "")]
    foreign += [{"Origin": name} for name in ("null", "http://example.test", "http://127.0.0.1:1")]
    for headers in foreign:
        for path in ("/", "/healthz", "/openapi.json", f"/login?token={api.token}", "/api/status"):
            assert api.send("GET", path, headers=api.bearer | headers).status == 403
    forwarded = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert api.send("GET", "/api/status", headers=api.bearer | forwarded).status == 200
    for path in ("/healthz", "/api/status", "/openapi.json"):
        headers = api.send("GET", path, headers={}).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert (headers["X-Content-Type-Options"], headers["Referrer-Policy"]) == ("nosniff", "no-referrer")
        assert not any(name.lower().startswith("access-control") for name in headers)


def test_open_signs_in_with_a_cookie(api, monkeypatch):
    repo = api.repo
    link = repo.run("open", "f", "--print").stdout.strip()
    reply = api.send("GET", link.removeprefix(api.url), headers={})
    assert (reply.status, reply.headers["Location"]) == (303, f"/agents/{repo.ids()['a.py::f']}")
    pair, *attributes = reply.headers["Set-Cookie"].split("; ")
    assert pair.startswith(f"remora_{api.port}=") and {"HttpOnly", "SameSite=Strict"} < set(attributes)
    cookie = {"Cookie": f'other={{"a": 1}}; remora_{api.port}=old; {pair}'}
    assert api.send("GET", "/api/status", headers=cookie).status == 200
    assert api.send("POST", "/api/pause", headers=cookie).status == 403
    assert api.send("POST", "/api/pause", headers=cookie | {"Origin": api.url}).status == 200
    assert "Set-Cookie" not in api.send("GET", "/login?token=wrong").headers
    for target in ("//example.test", "/\\example.test", "http://example.test", "/\t/example.test", "/\r\nX: y"):
        assert api.send("GET", f"/login?token={api.token}&next={quote(target)}").headers["Location"] == "/"

    browser = repo.write("../browser.py", "import pathlib, sys\npathlib.Path('../opened').write_text(sys.argv[1])\n")
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} %s")
    assert api.token not in repo.run("open", "f").stdout
    assert (repo.root.parent / "opened").read_text() == link
    status = repo.run("status").stdout
    assert api.url in status and api.token not in status


def test_views_have_real_urls_and_static_files_stay_in_their_folder(api):
    for path in ("/", "/agents/abc", "/docs"):
        assert api.send("GET", path, headers={}).body == api.send("GET", "/static/index.html", headers={}).body
    assert api.send("GET", "/", headers={}).headers.get_content_type() == "text/html"
    for path in ("/static/../gate.py", "/static/%2e%2e/gate.py", "/static/%00", "/static", f"/static/{'x' * 999}"):
        assert api.send("GET", path, headers={}).status in (401, 404)
    assert api.send("POST", "/agents").status == 405


def test_a_large_body_is_refused_before_it_has_all_come(api):
    assert api.send("POST", "/api/pause", b" " * 2**20).status == 200
    assert api.send("POST", "/api/pause", b" " * 2**23).status == 413
    endless = {"Content-Length": b"", "Transfer-Encoding": b"100001\r\n" + b" " * (2**20 + 1) + b"\r\n"}
    for name, start in endless.items():
        with api.connect() as connection:
            connection.request("POST", "/api/pause", headers=api.bearer | {name: "chunked" if start else str(2**40)})
            connection.send(start)
            assert connection.getresponse().status == 413


def test_a_taken_port_gives_way_and_the_address_outlasts_a_restart(repo):
    assert "remora serve" in repo.run("open", status=1).stderr
    repo.run("serve", "--port", "65536", status=2)
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = str(other.getsockname()[1])
        with serving(repo, "--port", taken) as daemon:
            first = Client(daemon)
            assert first.send("GET", "/healthz", headers={}).status == 200
            daemon.wait_for(lambda: daemon.said(f"{first.url}, since port {taken} is taken"))
            if sys.platform == "linux":
                assert "pydantic" not in Path(f"/proc/{daemon.pid}/maps").read_text()
        with serving(repo, "--port", taken) as daemon:
            assert (daemon.announced["url"], daemon.announced["token"]) == (first.url, first.token)
    (repo.project.state_dir / "daemon.last").chmod(0o644)
    with serving(repo, "--port", taken) as daemon:
        assert daemon.announced["url"].endswith(taken)
        assert daemon.announced["token"] != first.token or sys.platform == "win32"


@pytest.mark.anyio
async def test_a_reply_does_not_wait_for_its_head_to_be_acknowledged():
    accepted = asyncio.Queue()
    async with await asyncio.start_server(lambda _, writer: accepted.put_nowait(writer), sock=_listen()) as server:
        with socket.create_connection(server.sockets[0].getsockname()), closing(await accepted.get()) as writer:
            assert writer.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_project_cannot_choose_the_port_untrusted(repo):
    repo.write("remora.toml", "port = 1234\n")
    assert (repo.project.settings.port, repo.project.settings.awaiting_trust) == (8420, ("port",))


def test_the_stream_resumes_with_nothing_lost_or_repeated(api):
    repo = api.repo
    before = log(repo, 3)
    with api.stream() as stream:
        repo.write("a.py", "def f():\n    return 2\n")
        saved = next(stream)
        assert (saved["id"], saved["data"]["summary"]) == (before[-1] + 1, "edited a.py::f")
    seen, written = [saved["id"]], [saved["id"], *log(repo, 250)]
    while len(seen) < 300:
        with api.stream("since=0", **{"Last-Event-ID": str(seen[-1])}) as stream:
            written += log(repo, 7)
            seen += ids(stream, 30)
    assert seen == written[: len(seen)]
    with repo.registry() as db:
        events.trim(db, 2)
    assert api.send("GET", "/api/events/stream", headers=api.bearer | {"Last-Event-ID": "x"}).status == 422
    with api.stream("since=1", **{"Last-Event-ID": ""}) as stream:
        assert next(stream) == {"event": "gap", "data": {"since": 1, "next_seq": written[-2]}}
        assert ids(stream, 2) == written[-2:]


def test_hints_tell_of_other_commits_and_reading_makes_none(api):
    repo = api.repo
    with api.stream("hints=1") as stream:
        assert next(stream) == {"event": "changed", "data": {}}
        notes.add(repo.project, "f", "Why.")
        assert next(stream) == {"event": "changed", "data": {}}
    with repo.registry() as db:

        def is_quiet():
            before = db.execute("PRAGMA data_version").fetchone()
            for path in ("status", "map", "agents", "notes", "findings", "proposals", "search?q=f"):
                api.get(f"/api/{path}")
            return before == db.execute("PRAGMA data_version").fetchone()

        api.daemon.wait_for(is_quiet)


def test_a_stalled_reader_and_a_waiting_write_hold_up_nobody(repo, own):
    api = own
    with ExitStack() as held:
        stalled = held.enter_context(api.stream())
        written = log(repo, 300, "x" * 30_000)
        with api.stream("since=0") as stream:
            assert ids(stream, 300) == written
        with repo.registry() as db:
            assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        assert ids(stalled, 300) == written

        proposal_id = propose(repo, "a.py::f", "def f():\n    return 2\n")
        held.enter_context(api.stream("since=0"))
        held.enter_context(pass_lock(repo.project.state_dir))
        held.enter_context(api.connect()).request("POST", f"/api/proposals/{proposal_id}/accept", headers=api.bearer)
        assert api.get("/api/proposals")["items"][0]["status"] == "pending"
        api.daemon.process.terminate()
        assert api.daemon.process.wait(15) == 0
    assert api.daemon.said("") and not api.daemon.said("failed")


def test_it_follows_a_rebuilt_registry_and_new_settings(repo, own):
    api = own
    old = log(repo, 2)
    with api.stream("since=0") as stream:
        assert ids(stream, 2) == old
        shutil.rmtree(repo.project.state_dir)
        assert api.send("GET", "/api/status").status in (503, 200)
        api.daemon.wait_for(lambda: api.daemon.announced)
        new = log(repo, 5)
        assert next(stream)["event"] == "gap" and ids(stream, 5) == new
    with api.stream("since=99") as stream:
        assert next(stream)["event"] == "gap" and ids(stream, 5) == new
    assert api.get("/api/agents")["total"] == 2
    repo.write("remora.toml", "daily_tokens = 7\n")
    repo.run("trust", "--yes")
    assert api.get("/api/status")["usage"]["daily_tokens"] == 7
    repo.write("remora.toml", "daily_tokens = \n")
    assert api.get("/api/status")["usage"]["daily_tokens"] == 7


def test_older_events_are_paged_across_unused_numbers(api):
    repo = api.repo
    written = log(repo, 3)
    with repo.registry() as db:
        events.number_from(db, written[-1] + 50)  # As a restore does.
    written += log(repo, 3)

    def page(query):
        found = api.get(f"/api/events?{query}")
        return [each["seq"] for each in found["items"]], found["total"], found["next_offset"]

    assert page("limit=4") == (written[2:], 4, None)
    assert page(f"before={written[4]}&limit=3") == (written[1:4], 3, None)
    assert page(f"since={written[0]}&before={written[5]}&offset=3") == ([written[4]], 4, None)
    assert page("before=1") == ([], 0, None)
    assert api.get(f"/api/events/{written[0]}/dependents")["items"] == []
    assert "event_retention" in api.get(f"/api/events/{written[2] + 1}/dependents", 404)["error"]["message"]


def test_a_quiet_stream_has_a_heartbeat_if_asked(api):
    with api.stream("heartbeat=1") as stream:
        assert next(stream) == {"event": "alive", "data": {}}


def test_a_browser_is_refused_with_a_page_but_not_under_api(api):
    accept = {"Accept": "text/html,*/*"}
    assert api.send("GET", "/api/status", headers=accept).headers.get_content_type() == "application/json"
    for path, headers, status in [("/login?token=wrong", {}, 401), ("/", {"Host": "example.test"}, 403)]:
        with api.connect() as connection:
            connection.request("GET", path, headers=accept | headers)
            reply = connection.getresponse()
            assert (reply.status, reply.headers.get_content_type()) == (status, "text/html")
