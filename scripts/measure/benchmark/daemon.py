"""Measuring a running daemon from outside."""

import json
import os
import queue
import random
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from benchmark.edits import Edit
from benchmark.project import BenchmarkError, Project

_PATIENCE = 300
_CHANGE = "ContentChangedEvent"


@contextmanager
def serving(project: Project) -> Iterator[subprocess.Popen]:
    """A daemon that did the first scan itself, so that its memory includes whatever that leaves behind."""
    project.set_aside(".remora")
    with project.background("serve") as daemon:
        deadline = time.monotonic() + _PATIENCE
        while not (project.state_dir / "daemon.json").exists():
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise BenchmarkError(f"The daemon did not start: {project.log.read_text()}")
            time.sleep(0.05)
        os.sync()
        yield daemon
        if daemon.poll() is not None:
            raise BenchmarkError(f"The daemon ended: {project.log.read_text()}")


def usage(daemon: subprocess.Popen) -> tuple[float, int]:
    """CPU seconds so far and resident bytes, children included. The fields are those of proc_pid_stat(5)."""
    ticks = pages = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == daemon.pid:
            ticks += sum(map(int, fields[11:15]))
            pages += int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE")


def peak_memory(daemon: subprocess.Popen) -> int:
    """The most bytes that the daemon's own process has had resident."""
    return 1024 * int(Path(f"/proc/{daemon.pid}/status").read_text().partition("VmHWM:")[2].split()[0])


def search(project: Project, name: str) -> float:
    """Seconds for the request that the dashboard's search box makes."""
    address = json.loads((project.state_dir / "daemon.json").read_text())
    request = Request(f"{address['url']}/api/search?q={name}", headers={"Authorization": f"Bearer {address['token']}"})
    start = time.perf_counter()
    with build_opener(ProxyHandler({})).open(request, timeout=_PATIENCE) as answer:
        found = json.load(answer)["items"]
    seconds = time.perf_counter() - start
    if not (found and found[0]["fqn"].endswith(name)):
        raise BenchmarkError(f"A search for {name} gave {found[:1]}.")
    return seconds


def save_to_event(project: Project, edits: Sequence[Edit]) -> list[float]:
    """Seconds from each save but the first, which shows that the follower has started, to its line."""
    arrivals: queue.Queue[tuple[float, dict]] = queue.Queue()
    pauses = random.Random(0)
    samples = []
    before = project.events()
    since = str(before[-1]["seq"] if before else 0)
    with project.background("events", "--since", since, "--follow", "--json", piped=True) as follower:

        def read() -> None:
            for line in follower.stdout:
                now = time.perf_counter()
                if (event := json.loads(line))["type"] == _CHANGE:
                    arrivals.put((now, event))

        threading.Thread(target=read, daemon=True).start()
        for edit in edits:
            path, content = project.prepare(edit)
            # Uneven, so that saves do not fall in step with a timer.
            time.sleep(pauses.uniform(0.1, 0.15))
            start = time.perf_counter()
            path.write_bytes(content)
            try:
                end, event = arrivals.get(timeout=_PATIENCE)
            except queue.Empty:
                raise BenchmarkError(f"A save of {path} gave no event: {project.log.read_text()}") from None
            project.check_edit(event, path)
            samples.append(end - start)
    if (events := sum(event["type"] == _CHANGE for event in project.events()[len(before) :])) != len(samples):
        raise BenchmarkError(f"{len(samples)} saves gave {events} events.")
    return samples[1:]
