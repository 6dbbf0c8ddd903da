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
"""A shorter one is a local server's dummy, such as "x", which may occur in any text by chance."""
_SHORTEST_PASSWORD = 12
"""A shorter one may be a word such as "postgres", which is also in PATH. It is known by its place in a URL."""
_KEPT_BYTES = 2**16
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Its input ends when this process does, however that comes about.
_WARDEN = 'read group || exit; read _; kill -s KILL -- "-$group"'


class Finished(NamedTuple):
    status: int | None
    """None if the time ran out."""
    output: str
    """The end of its standard output and error."""


def environment(project: Project) -> dict[str, str]:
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
    """A child has the user's rights, so it may have read a key from a file and printed it."""
    return hidden(text, _keys(project))


def hidden(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text


async def run(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], seconds: float, stdin: IO[bytes] | None = None
) -> Finished:
    """Whatever the command started is killed when it ends, runs out of time or is cancelled."""
    tail = bytearray()
    status = None
    with _process_group(argv, cwd, env, stdin) as process:
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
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
    in_url += [backend] * (masked(backend) != backend)
    keys = (project.settings.api_key, url, *in_url, *map(os.environ.get, _KEY_NAMES))
    return {key.strip() for key in keys if key} - {""}


def _keep_tail(stream: IO[bytes], tail: bytearray) -> None:
    with stream:
        while chunk := stream.read(_KEPT_BYTES):
            tail += chunk
            del tail[:-_KEPT_BYTES]


@contextmanager
def _process_group(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes] | None
) -> Iterator["subprocess.Popen[bytes]"]:
    with ExitStack() as stack:
        enlist = None
        try:
            if sys.platform == "win32":  # It would look on this process's PATH, and from this process's folder.
                argv = [
                    shutil.which(cwd / argv[0]) or shutil.which(argv[0], path=env.get("PATH")) or argv[0],
                    *argv[1:],
                ]
            else:
                warden = subprocess.Popen(
                    ["/bin/sh", "-c", _WARDEN],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={},
                    start_new_session=True,
                )
                stack.enter_context(warden)
                stack.callback(warden.kill)
                assert warden.stdin
                enlist = partial(_tell_pid, warden.stdin.fileno())
            process = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env=env,
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=enlist,
            )
        except OSError as error:
            cause = "it was not found" if isinstance(error, FileNotFoundError) else error.strerror
            raise RemoraError(f"Cannot run `{argv[0]}`: {cause}. Install it, or correct the command.") from error
        stack.callback(_kill_group, process)
        yield process


def _tell_pid(descriptor: int) -> None:
    """The child does so itself, since its parent could die first. It takes no lock, so other threads are no risk."""
    os.write(descriptor, b"%d\n" % os.getpid())


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
