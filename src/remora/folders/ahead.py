"""Getting a large change's folders ready in another process, while this one links and stores its agents.

A first scan's are made, and left blank. If the scan never commits, the next pass finds them under the same ids. Those
of a later change are only read. Either way, one write to each is left for after the commit. A thread would not do,
since it would wait for the busy interpreter after each system call.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from remora.folders import creation, state_file
from remora.folders.paths import STATE_FILE, WORKSPACE_FILE, agent_folder

_START = "import sys; sys.path.append(sys.argv[1]); from remora.folders.ahead import main; main(*sys.argv[2:])"


def main(parent: str, task: str) -> None:
    """Paths are relative, so a state folder that is deleted is not made again."""
    sizes = {}
    for agent_id in json.load(sys.stdin):
        if os.getppid() != int(parent) and os.name == "posix":
            return
        with suppress(OSError):
            folder = agent_folder(".", agent_id)
            if task == "make" and creation.create(folder):
                sizes[agent_id] = 0
            elif size := _size_if_sound(folder):
                sizes[agent_id] = size
    json.dump(sizes, sys.stdout)


def _size_if_sound(folder: str) -> int:
    path = f"{folder}/{STATE_FILE}"
    is_whole = not os.path.islink(folder) and os.path.isfile(path) and os.path.isfile(f"{folder}/{WORKSPACE_FILE}")
    return len(content) if is_whole and state_file.ends_in_own(content := state_file.read(path)) else 0


@contextmanager
def folders_ahead(state_dir: Path, agent_ids: Sequence[str], *, make: bool) -> Iterator[dict[str, int]]:
    """After the block, what this yields has the size of each `state.jsonl` that only needs a line added.

    The pass sees to the other folders itself, and reports any error.
    """
    sizes: dict[str, int] = {}
    flags = "-ISPB" if sys.dont_write_bytecode else "-ISP"
    arguments = [str(Path(__file__).parents[2]), str(os.getpid()), "make" if make else "read"]
    try:
        process = subprocess.Popen(
            [sys.executable, flags, "-c", _START, *arguments],
            cwd=state_dir,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        yield sizes
        return
    assert process.stdin and process.stdout
    try:
        with suppress(OSError), process.stdin:
            process.stdin.write(json.dumps(agent_ids).encode())
        yield sizes
        with suppress(ValueError):
            sizes |= json.load(process.stdout)
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
