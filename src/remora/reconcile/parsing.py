"""Parse many files on every core.

Workers are plain subprocesses: `multiprocessing` would run the `__main__` of a caller's script again. They are isolated
from the current folder and from PYTHONPATH, so a project's own `ast.py` is never imported. One thread serves each
worker, since Windows cannot wait on several pipes at once.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue

from remora.base.nodes import CSTNode
from remora.languages import broken_file, parse

_Item = tuple[str, bytes]

CRASHED = "line 1: the parser's process crashed on this file, perhaps for lack of memory; the next pass tries again"

# A worker takes about as long to start as this much source takes to parse.
_BYTES_PER_WORKER = 256 * 1024
_BYTES_PER_BATCH = 64 * 1024
_START = "import sys; sys.path += sys.argv[1:]; from remora.reconcile.parse_worker import main; main()"
_LOST = (OSError, EOFError, pickle.UnpicklingError)


def parse_many(items: Sequence[_Item], *, apart: bool = False) -> Generator[list[CSTNode], None, None]:
    """Yield the nodes of each (path, bytes), in any order. Closing the iterator ends its workers.

    With `apart` even a few files go to a worker, since one of them may crash whoever parses it.
    """
    count = min(_cores(), len(items), sum(len(data) for _, data in items) // _BYTES_PER_WORKER)
    batches = _batches(items)
    if (count > 1 or apart) and sys.executable:
        results: SimpleQueue[list[CSTNode] | None] = SimpleQueue()
        workers = [_Worker(batches, results) for _ in range(max(count, 1))]
        try:
            for worker in workers:
                worker.start()
            for _ in workers:
                yield from iter(results.get, None)
        finally:
            for worker in workers:
                worker.stop()
    # Everything when the files are few, and otherwise whatever is left because no worker could start.
    while not batches.empty():
        for path, data in batches.get():
            yield parse(path, data)


def _search_path() -> list[str]:
    """The folders that hold Remora and tree-sitter, which a worker that starts without `site` would not find."""
    specs = filter(None, map(find_spec, ("remora", "tree_sitter")))
    return [str(Path(spec.origin).parents[1]) for spec in specs if spec.origin]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _batches(items: Sequence[_Item]) -> SimpleQueue[list[_Item]]:
    batches: SimpleQueue[list[_Item]] = SimpleQueue()
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item[1])
        if size >= _BYTES_PER_BATCH:
            batches.put(batch)
            batch, size = [], 0
    if batch:
        batches.put(batch)
    return batches


class _Worker(threading.Thread):
    """Feeds one process, and replaces it if it dies. Its last result is None."""

    def __init__(self, batches: SimpleQueue[list[_Item]], results: SimpleQueue[list[CSTNode] | None]) -> None:
        super().__init__(name="remora-parse", daemon=True)
        self._batches = batches
        self._results = results
        self._process: subprocess.Popen[bytes] | None = None
        self._stopping = False

    def run(self) -> None:
        try:
            # `_LOST` gets this far only from a process that died while starting, before it was given a file.
            with suppress(Empty, *_LOST):
                while not self._stopping:
                    self._run_process()
        finally:
            self._results.put(None)

    def stop(self) -> None:
        self._stopping = True
        if self._process:
            self._process.kill()
        if self.is_alive():
            self.join()

    def _run_process(self) -> None:
        """Return if the process dies on a file, and raise `Empty` when the work is done."""
        flags = "-ISB" if sys.dont_write_bytecode else "-IS"
        command = [sys.executable, flags, "-P", "-c", _START, *_search_path()]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._process = process
        assert process.stdin and process.stdout
        batch: list[_Item] = []
        try:
            pickle.load(process.stdout)
            while not self._stopping:
                batch = self._batches.get_nowait()
                pickle.dump(batch, process.stdin)
                process.stdin.flush()
                while batch:
                    self._results.put([CSTNode(*row) for row in pickle.load(process.stdout)])
                    del batch[0]
        except _LOST:
            if not batch:
                raise
            self._results.put(broken_file(batch.pop(0)[0], CRASHED))
        finally:
            if batch:
                self._batches.put(batch)
            process.kill()
            process.wait()
            process.stdout.close()
            with suppress(OSError):
                process.stdin.close()
