"""Making a first scan's folders in another process, while this one links and stores its agents.

They are left blank, and filled once the scan has committed. If it never does, the next pass finds them under the same
ids. A thread would not do, since it would wait for the busy interpreter after each system call.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from remora.folders.creation import create
from remora.folders.paths import agent_folder

_START = "import sys; sys.path.append(sys.argv[1]); from remora.folders.ahead import main; main(int(sys.argv[2]))"


def main(parent: int) -> None:
    """Make the folders named on stdin. Paths are relative, so a state folder that is deleted is not made again."""
    for folder in sys.stdin.read().split():
        if (os.getppid() != parent and os.name == "posix") or not create(folder):
            sys.exit(1)


@contextmanager
def folders_ahead(state_dir: Path, agent_ids: Sequence[str]) -> Iterator[set[str]]:
    """Make the agents' blank folders while the block runs.

    The set that it yields holds the ids after the block, if all their folders were made. Otherwise it stays empty, and
    the pass makes them and reports any error.
    """
    made: set[str] = set()
    flags = "-ISPB" if sys.dont_write_bytecode else "-ISP"
    command = [sys.executable, flags, "-c", _START, str(Path(__file__).parents[2]), str(os.getpid())]
    try:
        process = subprocess.Popen(command, cwd=state_dir, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError:
        yield made
        return
    assert process.stdin
    try:
        with suppress(OSError), process.stdin:
            process.stdin.write(" ".join(agent_folder(".", agent_id) for agent_id in agent_ids).encode())
        yield made
        if process.wait() == 0:
            made.update(agent_ids)
    finally:
        process.kill()
        process.wait()
