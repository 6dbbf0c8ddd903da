"""Running a project's commands: for a limited time, without the model's key, and leaving no process behind."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import anyio

from remora.base.errors import RemoraError
from remora.base.passwords import masked, passwords
from remora.project import Project

_KEY_NAMES = ("REMORA_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "REMORA_TURNS_URL")
_SHORTEST_KEY = 8
"""A shorter key is a local server's dummy, such as "x", which may occur in any text by chance."""
_SHORTEST_PASSWORD = 12
"""A shorter password may be a word such as "postgres", which is also in PATH. It is matched only within a URL."""
_KEPT_BYTES = 2**16
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A shell script that reads a process group's id, and kills the group once its input ends. That happens when this
# process ends, even if it is killed.
_WATCHDOG = 'read group || exit; read _; kill -s KILL -- "-$group"'


class Finished(NamedTuple):
    status: int | None
    """None if the time ran out."""
    output: str
    """The end of the command's standard output and error."""


def environment(project: Project) -> dict[str, str]:
    """The variables for a project's command: ours without any that hold a key, and with its venv activated."""
    keys = _keys(project)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in (*_KEY_NAMES, "NOTIFY_SOCKET")
        and not any(key == value.strip() or (len(key) >= _SHORTEST_KEY and key in value) for key in keys)
    }
    for name in (".venv", "venv"):
        if os.path.isfile(project.root / name / "pyvenv.cfg"):
            programs = project.root / name / ("Scripts" if sys.platform == "win32" else "bin")
            kept["PATH"] = f"{programs}{os.pathsep}{kept.get('PATH', os.defpath)}"
            kept["VIRTUAL_ENV"] = str(project.root / name)
            break
    # pytest keeps its cache under TOX_ENV_DIR. An option to that effect would clash with some projects' own.
    return kept | {"PYTHONDONTWRITEBYTECODE": "1", "TOX_ENV_DIR": str(project.state_dir)}


def without_keys(project: Project, text: str) -> str:
    """Hide the project's keys in `text`. A command has the user's rights, so it may have read and printed one."""
    return hidden(text, _keys(project))


def hidden(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    stdin: IO[bytes] | None = None,
    keep: int = _KEPT_BYTES,
) -> Finished:
    """Run a command, and keep the last `keep` bytes of its output.

    Whatever it started is killed when it ends, runs out of time or is cancelled.
    """
    tail = bytearray()
    status = None
    with _process_group(argv, cwd, env, stdin) as process:
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail, keep), daemon=True)
        reader.start()
        # The event loop's own wait would last until every grandchild had let go of the output.
        with anyio.move_on_after(seconds):
            while (status := process.poll()) is None:
                await anyio.sleep(0.02)
    with anyio.move_on_after(1):
        while reader.is_alive():
            await anyio.sleep(0.002)
    text = bytes(tail).decode(errors="replace").replace("\r\n", "\n").replace("\0", "")
    return Finished(status, _COLOUR.sub("", text))


def _keys(project: Project) -> set[str]:
    url, backend = project.settings.turns_url, project.settings.backend or ""
    written = passwords(url or "") + passwords(backend)
    in_url = [each if len(each) >= _SHORTEST_PASSWORD else f":{each}@" for each in written]
    if masked(backend) != backend:
        in_url.append(backend)
    keys = (project.settings.api_key, url, *in_url, *map(os.environ.get, _KEY_NAMES))
    return {key.strip() for key in keys if key} - {""}


def _keep_tail(stream: IO[bytes], tail: bytearray, keep: int) -> None:
    with stream:
        while chunk := stream.read(_KEPT_BYTES):
            tail += chunk
            del tail[:-keep]


@contextmanager
def _process_group(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes] | None
) -> Iterator["subprocess.Popen[bytes]"]:
    with ExitStack() as stack:
        tell_watchdog = None
        try:
            if sys.platform == "win32":  # Windows would search this process's PATH and folder, not the command's.
                argv = [
                    shutil.which(cwd / argv[0]) or shutil.which(argv[0], path=env.get("PATH")) or argv[0],
                    *argv[1:],
                ]
            else:
                watchdog = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHDOG],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={},
                    start_new_session=True,
                )
                stack.enter_context(watchdog)
                stack.callback(watchdog.kill)
                assert watchdog.stdin
                tell_watchdog = partial(_tell_pid, watchdog.stdin.fileno())
            process = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env=env,
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=tell_watchdog,
            )
        except OSError as error:
            cause = "it was not found" if isinstance(error, FileNotFoundError) else error.strerror
            raise RemoraError(f"Cannot run `{argv[0]}`: {cause}. Install it, or correct the command.") from error
        stack.callback(_kill_group, process)
        yield process


def _tell_pid(descriptor: int) -> None:
    """Send the watchdog the child's pid. This runs in the child, since the parent could die before sending it.

    It takes no lock, so it is safe between fork and exec while other threads run.
    """
    os.write(descriptor, b"%d\n" % os.getpid())


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
