#!/usr/bin/env python3
"""Time `remora why` and the daemon's reading of a whole history. Run it with .venv/bin/python, on Linux.

It works in a clone of its own, and runs none of the repository's code.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from remora.operations.access import stored
from remora.operations.agents import list_agents
from remora.operations.status import status
from remora.past import cache, filling
from remora.project import Project, open_project
from remora.registry.tables import events


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int
    """The peak memory of its largest process."""


def timed(command: list[str], project: Project) -> Run:
    start = time.monotonic()
    with subprocess.Popen(command, cwd=project.root, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        _, code, usage = os.wait4(process.pid, 0)
    if code:
        sys.exit(f"{' '.join(command[:5])} failed.")
    return Run(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def remora(project: Project, *args: str) -> Run:
    return timed([sys.executable, "-m", "remora", *args], project)


def report(title: str, runs: list[Run]) -> None:
    seconds, cpu_seconds, megabytes = zip(*runs, strict=True)
    spread = f" ({min(seconds):.2f} to {max(seconds):.2f})" if len(runs) > 1 else ""
    figures = f"{statistics.median(seconds):.2f} s{spread}, {statistics.median(cpu_seconds):.2f} s of CPU"
    print(f"{title:<34} {figures}, {max(megabytes)} MB", flush=True)


def saves(project: Project, path: Path) -> None:
    """Time saves to their events under a daemon, while it reads the history and once it has."""
    cache.discard(project)
    times: dict[bool, list[float]] = {False: [], True: []}
    command = [sys.executable, "-m", "remora", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.DEVNULL) as daemon, stored(project) as db:
        while len(times[True]) < 40:
            time.sleep(0.2)
            if progress := cache.progress(project):
                seen, start = events.last_seq(db), time.monotonic()
                with path.open("a") as file:
                    file.write(f"SAVED = {seen}\n")
                while events.last_seq(db) == seen:
                    time.sleep(0.001)
                times[progress["read"] == progress["commits"]].append(1000 * (time.monotonic() - start))
        daemon.terminate()
    for title, each in zip(("A save during that", "A save afterwards"), times.values(), strict=True):
        print(f"{title:<34} {statistics.median(each):.0f} ms ({min(each):.0f} to {max(each):.0f}), of {len(each)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("refs", nargs="*", metavar="REF", help="to ask about, besides the random functions")
    parser.add_argument("--functions", type=int, default=10, help="how many to draw from outside the tests")
    parser.add_argument("--save", metavar="FILE", help="also time saves of this Python file under a daemon")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="remora-bench-") as scratch:
        # An installed Remora has its bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
        subprocess.run(["git", "clone", "--quiet", "--shared", options.repository, f"{scratch}/clone"], check=True)
        project = open_project(Path(scratch, "clone"))
        remora(project, "apply")
        functions = [each["fqn"] for each in list_agents(project, node_types=("function", "method"))]
        drawn = random.Random(1).sample([each for each in functions if "test" not in each], options.functions)
        refs, first, again = [*options.refs, *drawn], [], []
        for ref in refs:
            cache.discard(project)
            first.append(remora(project, "why", ref))
            again.append(remora(project, "why", ref))
        report("A first why, with nothing cached", first)
        report("The same again", again)
        cache.discard(project)
        report("The whole history", [timed(filling.command(project), project)])
        print(f"{status(project)['past']}, {cache.path_of(project).stat().st_size / 1e6:.0f} MB on disk")
        report("Any why after that", [remora(project, "why", ref) for ref in refs])
        if options.save:
            saves(project, project.root / options.save)


if __name__ == "__main__":
    main()
