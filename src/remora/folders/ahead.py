"""Making a first scan's folders on another core while this one links and stores its agents.

They are left blank, and filled once the scan has committed. If it never does, the next pass finds them under the same
ids. It takes a process, since a thread would wait for the busy interpreter after each system call.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from remora.folders.paths import STATE_FILE, WORKSPACE_FILE, agent_folder

# Paths start at its current folder, so a state folder that is deleted meanwhile is not made again.
_PROGRAM = f"""
import os, sys
for folder in sys.stdin.read().split():
    if os.getppid() != int(sys.argv[1]) and os.name == "posix":
        sys.exit(1)
    try:
        os.mkdir(folder)
    except FileNotFoundError:
        os.makedirs(folder)
    for name in {(WORKSPACE_FILE, STATE_FILE)!r}:
        os.close(os.open(folder + "/" + name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
"""


@contextmanager
def folders_ahead(state_dir: Path, agent_ids: Sequence[str]) -> Iterator[set[str]]:
    """Yields a set that, after the block, holds these ids if all their folders were made. Faults are left to a pass."""
    made: set[str] = set()
    command = [sys.executable, "-ISP", "-c", _PROGRAM, str(os.getpid())]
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
