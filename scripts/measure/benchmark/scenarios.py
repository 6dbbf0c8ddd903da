"""What is measured, section by section. Each scenario also checks that the work was done."""

import ast
import json
import math
import os
import shutil
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from benchmark import codegraph, corpus, daemon, edits, peer
from benchmark.project import BenchmarkError, Project

_OLDER_DJANGO = "4.2.16"
_COPIES = 10
_LARGE_FILE = ("db/models/query.py", "db/models/sql/query.py", "db/models/fields/__init__.py", "db/models/base.py")
_PER_SECOND = {"s": 1, "ms": 1000}

HELP, FIRST, UNCHANGED, EDITED = "`remora --help`", "First `apply`", "`apply`, no change", "`apply` after one edit"
TYPESCRIPT = "TypeScript: "
SAVE_BY_FILE, SAVE_BY_LINE = "Save to event, a random file", "Save to event, a random line"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    samples: list[float]
    base: str | None = None
    """The figure of which this one is shown as a multiple."""
    peer: str = ""
    """Whose figure it is, if not Remora's."""


@dataclass
class Run:
    source: Path
    scratch: Path
    remora: Path
    peer: Path | None
    runs: int
    saves: int
    idle: int
    sizes: dict[str, int] = field(default_factory=dict)

    def project(self, copies: int = 1) -> Project:
        return Project(self.source, self.scratch, self.remora, copies)

    @property
    def slow_runs(self) -> int:
        return min(self.runs, 3)


def _timed(name: str, unit: str, seconds: Iterable[float], base: str | None = None, *, of: str = "") -> Figure:
    samples = [each * _PER_SECOND[unit] for each in seconds]
    return Figure(name, statistics.median(samples), unit, samples, base, of)


def _single(name: str, value: float, unit: str) -> Figure:
    return Figure(name, value, unit, [value])


def warm_up(run: Run) -> None:
    """Have Python compile the libraries that the daemon imports, as an installer does."""
    with daemon.serving(Project(run.source / "django/dispatch", run.scratch, run.remora)):
        pass


def commands(run: Run) -> Iterator[Figure]:
    project = run.project()
    yield _timed(FIRST, "s", (_first_apply(project) for _ in range(run.slow_runs)))
    agents = project.agents()
    run.sizes = {"files": sum(agent["node_type"] == "file" for agent in agents), "agents": len(agents)}
    os.sync()
    used = sum(path.lstat().st_blocks * 512 for path in project.state_dir.rglob("*"))

    yield _timed(UNCHANGED, "ms", (project.time("apply") for _ in range(run.runs)))
    if events := project.events():
        raise BenchmarkError(f"An unchanged project gave this event: {events[0]}")

    def after(edit: edits.Edit, command: str) -> float:
        before, path = len(project.events()), project.make(edit)
        call = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": str(path)}}
        seconds = project.time(command, stdin=json.dumps(call | {"session_id": "bench", "cwd": str(project.root)}))
        if len(events := project.events()[before:]) != 1:
            raise BenchmarkError(f"One edit and `remora {command}` gave {len(events)} events.")
        project.check_edit(events[0], path)
        return seconds

    sample = edits.by_line(run.source)
    yield _timed(EDITED, "ms", (after(edit, "apply") for edit in islice(sample, run.runs)))
    yield _timed("`hook` after one edit", "ms", (after(edit, "hook") for edit in islice(sample, run.runs)))
    yield _timed(HELP, "ms", (project.time("--help") for _ in range(run.runs)))
    yield _single("Disk per agent", used / 1024 / len(agents), "KiB")


def _first_apply(project: Project) -> float:
    project.set_aside(".remora")
    seconds = project.time("apply")
    agents = len(project.agents())
    folders = sum(1 for _ in project.state_dir.glob("agents/*/*/state.jsonl"))
    if not agents or agents != folders:
        raise BenchmarkError(f"The first apply made {agents} agents and {folders} folders.")
    return seconds


def peers(run: Run) -> Iterator[Figure]:
    for tool, project in (
        (codegraph, Project(run.source, run.scratch, codegraph.install(), env=codegraph.ENVIRONMENT)),
        (peer, Project(run.source, run.scratch, run.peer)),
    ):
        yield _timed(FIRST, "s", tool.first_builds(project, min(run.runs, 2)), of=tool.NAME)
        yield _timed(UNCHANGED, "ms", tool.unchanged_updates(project, run.runs), of=tool.NAME)
        updates = tool.updates_after(project, islice(edits.by_line(run.source), run.runs))
        yield _timed(EDITED, "ms", updates, of=tool.NAME)
        yield _timed(SAVE_BY_LINE, "ms", updates, of=tool.NAME)
        updates = tool.updates_after(project, islice(edits.by_file(run.source), run.slow_runs))
        yield _timed(SAVE_BY_FILE, "ms", updates, of=tool.NAME)
        yield _timed(HELP, "ms", (project.time("--help") for _ in range(run.runs)), of=tool.NAME)


def _saves(project: Project, sample: Iterator[edits.Edit], number: int) -> list[float]:
    return daemon.save_to_event(project, list(islice(sample, 1 + number)))


@contextmanager
def idle_daemon(run: Run) -> Iterator[Iterator[Figure]]:
    """A daemon that is left alone in a project of its own. Its figures cover the time until they are read."""

    def figures() -> Iterator[Figure]:
        time.sleep(max(0, began + run.idle - time.monotonic()))
        after, resident = daemon.usage(process)
        yield _single("Idle daemon, resident memory", resident / 1e6, "MB")
        yield _single("Idle daemon, CPU of one core", 100 * (after - before) / (time.monotonic() - began), "%")

    with daemon.serving(run.project()) as process:
        began, before = time.monotonic(), daemon.usage(process)[0]
        yield figures()


def saves(run: Run) -> Iterator[Figure]:
    project = run.project()
    with daemon.serving(project):
        yield _timed(SAVE_BY_FILE, "ms", _saves(project, edits.by_file(run.source), math.ceil(run.saves / 2)))
        yield (by_line := _timed(SAVE_BY_LINE, "ms", _saves(project, edits.by_line(run.source), run.saves)))
        p99 = sorted(by_line.samples)[math.ceil(0.99 * run.saves) - 1]
        yield Figure(f"{SAVE_BY_LINE}, p99", p99, "ms", by_line.samples)
        calls = _saves(project, edits.of_calls(run.source), math.ceil(run.saves / 4))
        yield _timed("Save to event, a new call", "ms", calls)
        signatures = _saves(project, edits.of_signatures(run.source), math.ceil(run.saves / 4))
        yield _timed("Save to event, a new parameter", "ms", signatures)

        large = run.scratch / "large"
        large.mkdir()
        (large / "large.py").write_text(_lines_of_django(run.source, 10_000))
        shutil.copy(large / "large.py", project.root)
        project.run("apply")
        samples = _saves(project, edits.by_line(large), 2 * run.runs)
        yield _timed("Save to event, a 10,000-line file", "ms", samples, SAVE_BY_LINE)


def _lines_of_django(source: Path, wanted: int) -> str:
    """Real modules, one after the other, up to the end of the statement that reaches the wanted length."""
    text = "".join((source / "django" / path).read_text() for path in _LARGE_FILE)
    end = next(node.end_lineno for node in ast.parse(text).body if node.end_lineno >= wanted)
    return "".join(text.splitlines(keepends=True)[:end])


def large_changes(run: Run) -> Iterator[Figure]:
    project = run.project()
    project.git("switch", "-c", "older")
    project.set_aside("django")
    shutil.copytree(corpus.fetch("django", _OLDER_DJANGO), project.root, dirs_exist_ok=True)
    project.commit()
    project.git("switch", "main")
    project.run("apply")
    ids = {agent["agent_id"] for agent in project.agents()}

    def apply(*, keeps_ids: bool = True) -> float:
        os.sync()
        seconds = project.time("apply")
        if ({agent["agent_id"] for agent in project.agents()} == ids) != keeps_ids:
            raise BenchmarkError(f"A large change {'did not keep' if keeps_ids else 'changed none of'} the ids.")
        return seconds

    project.git("switch", "older")
    yield _timed("`apply` after a switch from Django 5.2 to 4.2", "s", [apply(keeps_ids=False)], FIRST)
    project.git("switch", "main")
    yield _timed("`apply` after the switch back", "s", [apply()], FIRST)

    before = len(project.events())
    for path in project.root.glob("django/**/*.py"):
        path.write_text(ast.unparse(ast.parse(path.read_bytes())), encoding="utf-8")
    yield _timed("`apply` after a reformat of every file", "s", [apply()], FIRST)
    if any(change["kinds"] != ["shifted"] for event in project.events()[before:] for change in event["changes"]):
        raise BenchmarkError("A reformat did more than shift agents.")

    (project.root / "src").mkdir()
    (project.root / "django").rename(project.root / "src/django")
    yield _timed("`apply` after moving `django/` into `src/`", "s", [apply()], FIRST)


def ten_copies(run: Run) -> Iterator[Figure]:
    project = run.project(_COPIES)
    yield _timed("Ten copies: first `apply`", "s", [_first_apply(project)], FIRST)
    with daemon.serving(project) as process:
        samples = _saves(project, edits.by_line(run.source), run.saves)
        yield _timed("Ten copies: save to event, a random line", "ms", samples, SAVE_BY_LINE)
        yield _timed("Ten copies: first search, over HTTP", "ms", [daemon.search(project, "get_queryset")])
        yield _timed("Ten copies: `search`", "ms", (project.time("search", "get_queryset") for _ in range(run.runs)))
        if sys.platform == "linux":
            yield _single("Ten copies: daemon, peak memory", daemon.peak_memory(process) / 1e6, "MB")
            yield _single("Ten copies: daemon, resident memory", daemon.usage(process)[1] / 1e6, "MB")


def typescript(run: Run) -> Iterator[Figure]:
    source = corpus.fetch_npm_source("effect", corpus.EFFECT)
    first, unchanged, edited, save = (
        f"{TYPESCRIPT}{name[0].lower()}{name[1:]}" for name in (FIRST, UNCHANGED, EDITED, SAVE_BY_LINE)
    )
    ours = Project(source, run.scratch, run.remora)
    yield _timed(first, "s", (_first_apply(ours) for _ in range(run.slow_runs)))
    if skipped := json.loads(ours.run("status", "--json"))["skipped"]:
        raise BenchmarkError(f"Remora skipped a file of the corpus: {skipped[0]}")
    yield _single(f"{TYPESCRIPT}agents", len(ours.agents()), "")
    yield _timed(unchanged, "ms", (ours.time("apply") for _ in range(run.runs)))

    def after(edit: edits.Edit) -> float:
        path, seconds = ours.make(edit), ours.time("apply")
        ours.check_edit(ours.events()[-1], path)
        return seconds

    sample = edits.in_typescript(source)
    yield _timed(edited, "ms", map(after, islice(sample, run.runs)))
    with daemon.serving(ours):
        yield _timed(save, "ms", _saves(ours, sample, run.saves // 2))

    theirs = Project(source, run.scratch, codegraph.install(), env=codegraph.ENVIRONMENT)
    yield _timed(first, "s", codegraph.first_builds(theirs, min(run.runs, 2)), of=codegraph.NAME)
    yield _timed(unchanged, "ms", codegraph.unchanged_updates(theirs, run.runs), of=codegraph.NAME)
    updates = codegraph.updates_after(theirs, islice(edits.in_typescript(source), run.runs))
    yield _timed(edited, "ms", updates, of=codegraph.NAME)
    yield _timed(save, "ms", updates, of=codegraph.NAME)


SECTIONS = {
    "commands": commands,
    "peer": peers,
    "saves": saves,
    "changes": large_changes,
    "scale": ten_copies,
    "typescript": typescript,
}
