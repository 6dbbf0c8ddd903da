#!/usr/bin/env python3
"""Time the passes that test the identity matcher's scale, on Django. Run it with .venv/bin/python.

docs/measurements/costs.md says what each figure means.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmark.corpus import fetch
from remora.project import Project
from remora.project.settings import Settings
from remora.reconcile.reconciler import reconcile
from remora.registry.database import open_registry
from remora.registry.plan import Report
from remora.registry.tables import agents

OLD, NEW = "4.2.16", "5.2.7"
ORPHANS = 100_000
SAVES = 40


class Bench:
    def __init__(self, project: Project, db) -> None:
        self.project, self.root, self.db = project, project.root, db

    def put(self, version: str, folder: str = "django") -> None:
        shutil.copytree(fetch("django", version) / "django", self.root / folder)

    def git(self, *args: str) -> None:
        options = ["user.name=bench", "user.email=bench@example.invalid", "gc.auto=0", "maintenance.auto=false"]
        subprocess.run(["git", *(part for each in options for part in ("-c", each)), *args], cwd=self.root, check=True)

    def apply(self, paths: list[str] | None = None) -> tuple[float, Report]:
        start = time.perf_counter()
        report = reconcile(self.project, self.db, paths=paths, cause="save")
        return time.perf_counter() - start, report

    def ids(self) -> dict[str, str]:
        return {agent.fqn: agent.agent_id for agent in agents.list_agents(self.db, "active")}


@contextmanager
def bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="remora-bench-") as name:
        scratch = Path(name).resolve()
        project = Project(scratch / "project", scratch / "state", Settings())
        project.root.mkdir()
        with closing(open_registry(project)) as db:
            yield Bench(project, db)


def require(condition: bool, fault: str) -> None:
    if not condition:
        sys.exit(f"No figure: {fault}.")


def move() -> None:
    with bench() as it:
        it.put(NEW)
        first, _ = it.apply()
        before = it.ids()
        (it.root / "src").mkdir()
        (it.root / "django").rename(it.root / "src/django")
        moved, _ = it.apply()
        require(it.ids() == {f"src/{fqn}": each for fqn, each in before.items()}, "the move changed an id")
        print(f"First pass, {len(before)} agents: {first:.1f} s. Move to src/, every id kept: {moved:.1f} s.")


def switch() -> None:
    with bench() as it:
        it.git("init", "-q")
        for version in (OLD, NEW):
            shutil.rmtree(it.root / "django", ignore_errors=True)
            it.put(version)
            it.git("add", "-A")
            it.git("commit", "-q", "-m", version)
            it.git("tag", version)
        it.apply()
        ids = {NEW: it.ids()}
        for version in (OLD, NEW, OLD, NEW):
            it.git("checkout", "-q", version)
            seconds, report = it.apply()
            require(ids.setdefault(version, it.ids()) == it.ids(), f"{version} came back with other ids")
            print(f"Switch to {version}, {len(report.actions)} actions: {seconds:.1f} s.")


def saves() -> None:
    with bench() as it:
        it.put(NEW)
        for copy in range(9):
            it.put(OLD, f"gone/{copy}")
        it.apply()
        shutil.rmtree(it.root / "gone")
        seconds, _ = it.apply()
        orphans = agents.counts(it.db)["orphaned"]
        require(orphans >= ORPHANS, f"there are only {orphans} orphans")
        print(f"Orphaning {orphans} agents: {seconds:.1f} s.")
        functions = [each for each in agents.list_agents(it.db, "active") if each.node_type in ("function", "method")]
        times: dict[str, list[float]] = {"edited": [], "renamed": [], "created": [], "removed": []}
        for n, agent in enumerate(random.Random(0).sample(functions, SAVES)):
            path = it.root / agent.file_path
            text = path.read_text(encoding="utf-8")
            lines = text.split("\n")
            at = agent.start_line - 1
            renamed = re.sub(rf"def {agent.name}\(", f"def {agent.name}_{n}(", "\n".join(lines[at:]), count=1)
            text = "\n".join([*lines[:at], renamed])
            added = f"\ndef added_{n}(queue_{n}):\n    return sorted(job.field_{n} for job in queue_{n}.pending({n}))\n"
            edited = added.replace("sorted", "list")
            for kind, content in {"renamed": "", "created": added, "edited": edited, "removed": ""}.items():
                path.write_text(text + content, encoding="utf-8")
                seconds, report = it.apply([agent.file_path])
                if any(kind in action.kinds for action in report.actions):
                    times[kind].append(1000 * seconds)
        for kind, found in times.items():
            median, worst = statistics.median(found), max(found)
            print(f"Save, function {kind}: median {median:.0f} ms, worst {worst:.0f} ms, in {len(found)} of {SAVES}.")


if __name__ == "__main__":
    scenarios = {"move": move, "switch": switch, "saves": saves}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=scenarios, help="run one scenario")
    only = parser.parse_args().only
    for scenario in [scenarios[only]] if only else scenarios.values():
        scenario()
