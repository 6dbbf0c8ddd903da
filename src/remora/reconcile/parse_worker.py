"""The process that `parsing` starts: batches of files in on stdin, one answer a file out on stdout."""

import pickle
import signal
import sys
from dataclasses import fields
from operator import attrgetter

from remora.base.nodes import CSTNode
from remora.languages import parse


def main() -> None:
    # On Ctrl-C the parent decides, and ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Tuples cross a pipe several times faster than instances do.
    as_row = attrgetter(*(field.name for field in fields(CSTNode)))
    parse("ready", b"")
    _answer("ready")
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        for path, data in pickle.load(sys.stdin.buffer):
            _answer([as_row(node) for node in parse(path, data)])


def _answer(value: object) -> None:
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()
