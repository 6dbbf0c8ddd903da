"""A throwaway git repository to edit and run a program in."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.edits import Edit


class BenchmarkError(Exception):
    """The program did not do the work that was being timed, so there is no figure."""


class Project:
    def __init__(self, source: Path, scratch: Path, program: Path, copies: int = 1, env: dict | None = None) -> None:
        self._home = Path(tempfile.mkdtemp(dir=scratch))
        self.root = self._home / "project"
        self.state_dir = self.root / ".remora"
        self.log = self._home / "stderr.log"
        self._program = program
        self._env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("REMORA_", "CRG_", "GIT_", "XDG_"))
        }
        self._env |= {"HOME": str(self._home), "GIT_CONFIG_NOSYSTEM": "1", **(env or {})}
        # An installed program starts from cached bytecode.
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)

        self._copies = [self.root] if copies == 1 else [self.root / f"copy{number}" for number in range(copies)]
        for folder in self._copies:
            shutil.copytree(source, folder)
        self.git("init", "-b", "main")
        self.commit()

    def git(self, *args: str) -> None:
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        # Packing in the background would compete with what is measured.
        git += ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]
        subprocess.run([*git, *args], cwd=self.root, env=self._env, check=True, capture_output=True)

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-m", "Corpus")

    def set_aside(self, name: str) -> None:
        """Take a folder out of the project. Deleting it would keep the file system busy during the next run."""
        if (self.root / name).exists():
            (self.root / name).rename(Path(tempfile.mkdtemp(dir=self._home)) / name)
        os.sync()

    def run(self, *args: str, stdin: str = "") -> str:
        command = [self._program, *args]
        done = subprocess.run(command, cwd=self.root, env=self._env, input=stdin, capture_output=True, text=True)
        if done.returncode:
            words = " ".join([self._program.name, *args])
            raise BenchmarkError(f"`{words}` ended with status {done.returncode}: {done.stderr}")
        return done.stdout

    def time(self, *args: str, stdin: str = "") -> float:
        """Wall-clock seconds from a command's start to its exit."""
        start = time.perf_counter()
        self.run(*args, stdin=stdin)
        return time.perf_counter() - start

    @contextmanager
    def background(self, *args: str, piped: bool = False) -> Iterator[subprocess.Popen]:
        """Run a command as the leader of a new session, by which its children can be found."""
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [self._program, *args],
                cwd=self.root,
                env=self._env,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()

    def agents(self) -> list[dict]:
        return json.loads(self.run("agents", "--status", "active", "--json"))

    def events(self) -> list[dict]:
        return [json.loads(line) for line in self.run("events", "--since", "0", "--json").splitlines()]

    def prepare(self, edit: Edit) -> tuple[Path, bytes]:
        """The file and its new content. The copies take turns."""
        path = self._copies[edit.number % len(self._copies)] / edit.path
        return path, edit.applied_to(path.read_bytes())

    def make(self, edit: Edit) -> Path:
        path, content = self.prepare(edit)
        path.write_bytes(content)
        return path

    def check_edit(self, event: dict, path: Path) -> None:
        edited = [change for change in event.get("changes", []) if change["kinds"] != ["shifted"]]
        if self.root / event.get("path", "") != path or len(edited) != 1 or "edited" not in edited[0]["kinds"]:
            raise BenchmarkError(f"One edit to {path} gave this event: {event}")
