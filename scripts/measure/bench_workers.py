#!/usr/bin/env python3
"""Measure how turns scale with workers. docs/measurements/costs.md gives the method."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from remora.base.sqlite import transaction
from remora.registry.tables import inbox
from remora.turns import messages

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/helpers"))
from daemons import serving
from models import scripted_model
from postgres import Postgres
from support import Repo
from workers import working

_MODEL_SECONDS = 0.2
_PER_FILE = 10
_IN_FLIGHT = 64


def _slowly(_: object) -> str:
    time.sleep(_MODEL_SECONDS)
    return "Done."


def _cpu(pids: list[int]) -> float:
    """Not a number where there is no /proc."""
    try:
        stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    except OSError:
        return float("nan")
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def _measure(folder: Path, url: str, turns: int, workers: int, concurrency: int) -> tuple[float, float, float]:
    """The seconds from the messages' commit to the last landing, and the CPU seconds of the workers and the daemon."""
    repo = Repo(folder / f"project{workers}")
    for first in range(0, turns, _PER_FILE):
        numbers = range(first, min(first + _PER_FILE, turns))
        repo.write(f"m{first}.py", "\n\n".join(f"def f{n}(x):\n    return x + {n}\n" for n in numbers))
    env = {"REMORA_TURNS_URL": url, "REMORA_PARALLEL_TURNS": str(_IN_FLIGHT), "REMORA_DAILY_TOKENS": str(10**9)}
    with scripted_model(default=_slowly) as model, ExitStack() as stack:
        crew = [stack.enter_context(working(url, model, concurrency)) for _ in range(workers)]
        daemon = stack.enter_context(serving(repo, env=env))
        for worker in crew:
            worker.wait_until_ready()
        db = stack.enter_context(repo.registry())
        functions = [agent_id for fqn, agent_id in repo.ids().items() if "::" in fqn]
        groups = ([worker.process.pid for worker in crew], [daemon.pid])
        with transaction(db):
            for agent_id in functions:
                inbox.deliver_message(db, messages.from_user(db, agent_id, "What do you do?"))
        began, before = time.monotonic(), [_cpu(group) for group in groups]
        while db.execute("SELECT count(*) FROM turns WHERE status = 'done'").fetchone()[0] < turns:
            if turns.counts(db)["failed"] or daemon.process.poll() is not None:
                sys.exit(daemon.output)
            time.sleep(0.1)
        seconds, after = time.monotonic() - began, [_cpu(group) for group in groups]
        if len(model.requests) != turns:
            sys.exit(f"The model had {len(model.requests)} requests for {turns} turns.")
    return seconds, after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000, choices=range(1, 1001), metavar="N")
    parser.add_argument("--concurrency", type=int, default=2)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    args = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("REMORA_")]:
        del os.environ[name]
    print(f"{args.turns:,} turns, concurrency {args.concurrency}, {os.cpu_count()} cores\n")
    print("| Workers | Seconds | Turns a second | Speed-up | Workers' CPU a turn | Daemon's CPU a turn |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        os.environ["XDG_CONFIG_HOME"] = folder
        base = 0.0
        for workers in args.workers:
            seconds, *cpu = _measure(Path(folder), server.database(), args.turns, workers, args.concurrency)
            base = base or seconds
            costs = " | ".join(f"{1000 * each / args.turns:.0f} ms" for each in cpu)
            print(
                f"| {workers} | {seconds:.1f} | {args.turns / seconds:.1f} | {base / seconds:.2f}× | {costs} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
