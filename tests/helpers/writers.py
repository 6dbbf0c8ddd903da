"""Eight writers beside a daemon that is busy with saves: three terminals, two MCP servers and three HTTP clients."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import anyio
from mcp import Client, StdioServerParameters

from daemons import serving
from support import REMORA


def write_side_by_side(repo, each):
    """Every write must be acknowledged, and then be there exactly once. Returns what was done."""
    repo.write("a.py", "def f():\n    return 1\n")
    _save(repo, 0)
    repo.commit()
    finished = threading.Event()
    with serving(repo) as daemon, ThreadPoolExecutor(9) as pool:
        agent_id, began = repo.ids()["a.py::f"], time.monotonic()
        saving = pool.submit(_keep_saving, repo, daemon, finished)
        writers = [_terminal] * 3 + [_assistant] * 2 + [_web] * 3
        jobs = [
            pool.submit(writer, daemon, agent_id, [f"{writer.__name__[1:]} {number} says {n}" for n in range(each)])
            for number, writer in enumerate(writers)
        ]
        try:
            written = [write for job in jobs for write in job.result()]
        finally:
            finished.set()
        saves, seconds = saving.result(), time.monotonic() - began
        shown = repo.json("show", agent_id)
        stored = [("note", note["text"]) for note in shown["notes"]]
        stored += [("message", event["text"]) for event in shown["inbox"] if "text" in event]
        assert sorted(stored) == sorted(written) and len(written) == 8 * each
        assert sum(event.get("path") == "busy.py" for event in daemon.events()) == saves
        assert "locked" not in daemon.output and not daemon.said("keeps trying")
    assert all(check["ok"] for check in repo.json("doctor"))
    return {"writes": len(written), "saves": saves, "seconds": round(seconds, 1)}


def _save(repo, number):
    text = "".join(f"def g{n}():\n    return {n} + {number}\n" for n in range(20))
    os.replace(repo.write("draft", text), repo.root / "busy.py")


def _keep_saving(repo, daemon, finished):
    saves = 0
    with repo.registry() as db:
        query = "SELECT count(*) FROM events WHERE type = 'ContentChangedEvent'"
        while not finished.is_set():
            _save(repo, saves := saves + 1)
            daemon.wait_for(lambda saves=saves: db.execute(query).fetchone()[0] >= saves)
    return saves


def _by_turns(texts):
    return [("message" if number % 2 else "note", text) for number, text in enumerate(texts)]


def _terminal(daemon, agent_id, texts):
    for kind, text in _by_turns(texts):
        assert (
            "locked" not in daemon.repo.run(*(["note", "add"] if kind == "note" else ["send"]), agent_id, text).stderr
        )
    return _by_turns(texts)


def _web(daemon, agent_id, texts):
    address = daemon.announced
    headers = {"Authorization": f"Bearer {address['token']}", "Content-Type": "application/json"}
    for kind, text in _by_turns(texts):
        url = f"{address['url'].rstrip('/')}/api/agents/{agent_id}/{kind}s"
        request = Request(url, json.dumps({"text": text}).encode(), headers)
        build_opener(ProxyHandler({})).open(request, timeout=60).close()
    return _by_turns(texts)


def _assistant(daemon, agent_id, texts):
    server = StdioServerParameters(
        command=REMORA[0], args=[*REMORA[1:], "mcp"], cwd=daemon.repo.root, env={**os.environ}
    )

    async def write():
        async with Client(server) as client:
            for text in texts:
                result = await client.call_tool("add_note", {"ref": agent_id, "text": text})
                assert not result.is_error, result.content

    anyio.run(write)
    return [("note", text) for text in texts]
