"""`worker`."""

from __future__ import annotations

import argparse
import os
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING

from remora.base.errors import RemoraError
from remora.cli import output
from remora.cli.command import Args, Commands, command, whole_number
from remora.cli.output import Line

if TYPE_CHECKING:
    from remora.workers.census import Workers


_MOST = 256


def register(commands: Commands) -> None:
    parser = command(commands, "worker", _worker, "run a team's model turns here", "remora worker --concurrency 16")
    parser.add_argument("--concurrency", metavar="N", type=_concurrency, default=8, help="run N turns at once (8)")


def _concurrency(value: str) -> int:
    if not 1 <= (number := whole_number(value)) <= _MOST:
        raise argparse.ArgumentTypeError(f"it must be from 1 to {_MOST}")
    return number


def _worker(args: Args) -> None:
    """It needs REMORA_TURNS_URL and a model, and no project. On SIGTERM or Ctrl-C it
    finishes the turns that it has begun, for 20 s at most.
    """
    # The imports take seconds, and there is nothing to wind up yet.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    from remora.daemon.output import open_output
    from remora.project.settings import load_settings
    from remora.turns.model.runner import ModelSettings, check
    from remora.workers.turns_database import require_extra

    settings = load_settings(None)
    if not settings.turns_url:
        raise RemoraError("A worker needs the team's database. Set REMORA_TURNS_URL to its postgresql:// address.")
    if not (model := ModelSettings.of(settings)):
        raise RemoraError("A worker needs a model. Name one in REMORA_MODEL, such as openai:NAME or anthropic:NAME.")
    require_extra()
    check(model)
    # Through these, DBOS would report to its makers' cloud or take another database.
    for name in [name for name in os.environ if name.startswith("DBOS_")]:
        del os.environ[name]
    from remora.workers.worker import Worker

    with open_output():
        Worker(settings.turns_url, model, args.concurrency).run()
    output.flush()
    os._exit(0)  # An ordinary exit would wait for turns that were given up on.


def worker_lines(workers: Workers) -> Iterator[Line]:
    if workers["error"]:
        yield [("red", "workers "), workers["error"]]
        return
    count = f"{len(workers['alive']):,} alive" if workers["alive"] else "none alive (`remora worker` starts one)"
    yield [("dim", "workers "), f"{count}; {workers['running']:,} running, {workers['queued']:,} in their queue"]
    for each in workers["alive"]:
        yield f"        {each['name']}: {each['model']}, {each['concurrency']} at once"
