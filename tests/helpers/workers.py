"""A real `remora worker`, in an empty folder."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import REMORA, wait_for


class Worker:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    def wait_until_ready(self):
        wait_for(lambda: "is ready" in self.output or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.output


@contextmanager
def working(url, model, concurrency=4):
    """If it is left running, SIGTERM must end it with status 0."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*REMORA, "worker", "--concurrency", str(concurrency)],
                cwd=folder,
                env={**os.environ, **model.env, "REMORA_TURNS_URL": url},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        try:
            yield (worker := Worker(process, log))
            if process.returncode is None:
                process.terminate()
                assert process.wait(40) == 0, worker.output
            assert "Traceback" not in worker.output, worker.output
            assert os.listdir(folder) == ["log"]
        except BaseException as error:
            error.add_note(f"The worker said:\n{log.read_text(encoding='utf-8')}")
            raise
        finally:
            process.kill()
            process.wait()
