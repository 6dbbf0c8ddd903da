#!/usr/bin/env python3
"""Measure what a task adds to its turns, and what a checkpoint costs. docs/measurements/costs.md gives the method."""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from remora.operations import tasks
from remora.project import open_project
from remora.tasks import checkpoints, phases
from remora.turns import direct

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/helpers"))
from models import call, scripted_model

_WIDTH = 10
_times: dict[str, list[tuple[float, float]]] = defaultdict(list)


@contextmanager
def _timed(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.thread_time()
    yield
    _times[name].append((time.perf_counter() - wall, time.thread_time() - cpu))


def _prose(length: int) -> str:
    return ("Every price carries its currency, and no two currencies are ever added. " * length)[:length]


def _source(n: int, parameters: str = "amount") -> str:
    """Twenty lines. Beyond the first file, a function calls three in the file before its own."""
    start = (n // _WIDTH - 1) * _WIDTH
    calls = [f"m{start // _WIDTH}.price_{start + (n + k) % _WIDTH}(amount)" for k in range(3) if start >= 0]
    body = "".join(f"    amount = round(amount * {n} + {k}, 2)\n" for k in range(18))
    return f"def price_{n}({parameters}):\n{body}    return {' + '.join(calls) or 'amount'}\n"


def _reply(request):
    if request.tool_results:
        return _prose(200)
    n = int(re.search(r"agent of the function \S+::price_(\d+)", request.text)[1])
    return call("rewrite_self", source=_source(n, "amount, currency"), reason="It takes a currency.")


def _run(root: Path, size: int) -> Path:
    for file in range(-(-size // _WIDTH)):
        functions = map(_source, range(file * _WIDTH, (file + 1) * _WIDTH))
        (root / f"m{file}.py").write_text(f"import m{file - 1}\n" * (file > 0) + "\n\n".join(functions))
    (root / "swarm").mkdir()
    (root / "swarm/constitution.md").write_text(_prose(3000))
    plan = {
        "plan": _prose(3000),
        "data_model": _prose(1000),
        "contracts": {f"price_{n}": {"takes": ["amount", "currency"], "returns": "Money"} for n in range(size)},
        "steps": [{"agent": f"price_{n}", "instruction": _prose(300)} for n in range(size)],
    }
    take_turn, implement = direct.take_turn, phases.Run._implement

    async def timed_turn(*args, **options):
        with _timed("turn"):
            return await take_turn(*args, **options)

    def timed_save(*args):
        with _timed("save"):
            checkpoints.save_checkpoint(*args)

    async def timed_implement(run):
        with patch.object(phases, "save_checkpoint", timed_save), _timed("all"):
            await implement(run)

    replies = call("final_result", spec=_prose(4000)), call("final_result", **plan)
    with scripted_model(*replies, default=_reply) as model:
        # One step at a time, so that no two timed spans overlap.
        os.environ.update(model.env, REMORA_PARALLEL_TURNS="1", REMORA_DAILY_TOKENS="500000")
        project = open_project(root)
        tasks.new(project, "add a currency to every price function")
        with patch.object(direct, "take_turn", timed_turn), patch.object(phases.Run, "_implement", timed_implement):
            task = tasks.approve(project, "1")
    if len(task["proposals"]) != size:
        sys.exit(f"The task did not finish: {task['error']}")
    return Path(task["checkpoint"])


def _report(size: int, path: Path) -> None:
    for _ in range(100):
        with _timed("load"):
            checkpoints.load_checkpoint(path)
    print(f"\n{size} steps, checkpoint of {path.stat().st_size / 1024:.0f} KiB")
    total = {name: [sum(clock) for clock in zip(*spans, strict=True)] for name, spans in _times.items()}
    wall, cpu = ((total["all"][n] - total["turn"][n] - total["save"][n]) / size * 1000 for n in (0, 1))
    print(f"  overhead per step  mean   {wall:7.2f} ms, CPU {cpu:.2f} ms")
    for name, label in (("save", "checkpoint save"), ("load", "checkpoint load"), ("turn", "the turn itself")):
        walls, cpus = ([span[n] * 1000 for span in _times[name]] for n in (0, 1))
        tail = sorted(walls)[len(walls) * 95 // 100]
        used = "" if name == "turn" else f", CPU {statistics.median(cpus):.2f} ms"
        print(f"  {label:<18} median {statistics.median(walls):7.2f} ms{used}, p95 {tail:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int, nargs="*", default=[30, 200], help="sizes of task (default: 30 200)")
    sizes = parser.parse_args().steps
    if hasattr(os, "getloadavg"):
        print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    os.environ.pop("REMORA_STATE_DIR", None)
    for size in sizes:
        _times.clear()
        with tempfile.TemporaryDirectory() as folder:
            _report(size, _run(Path(folder).resolve(), size))


if __name__ == "__main__":
    main()
