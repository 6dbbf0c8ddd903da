"""A real project folder that tests edit, commit and run Remora in."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from textwrap import dedent

REMORA = [sys.executable, "-P", "-m", "remora"]


def wait_for(condition, timeout=30):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def on_terminal(repo, *args, typed="", **env):
    """The exit status, and all that the terminal was sent."""
    screen, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen([*REMORA, *args], cwd=repo.root, env={**os.environ, "TERM": "xterm", **env}, **streams)
    os.close(terminal)
    os.write(screen, typed.encode())
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 65536):
            shown += chunk
    os.close(screen)
    return process.wait(), shown.decode()


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        """Write bytes as they are, or text with its common indentation and leading blank line removed."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return target

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def run(self, *args, status=0, input=""):
        """Run the real command line, and expect an exit status (None: any)."""
        done = subprocess.run([*REMORA, *args], cwd=self.root, input=input, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--json", status=status).stdout)

    @property
    def project(self):
        from remora.project import open_project

        return open_project(self.root)

    def registry(self):
        """`with repo.registry() as db:`"""
        from remora.registry.database import open_registry

        return closing(open_registry(self.project))

    def apply(self, **options):
        """One pass in this process, which is much quicker than `run("apply")`. Returns the report."""
        from remora.reconcile.reconciler import reconcile

        with self.registry() as db:
            return reconcile(self.project, db, **{"cause": "save", "check_folders": True, **options})

    def ids(self, status="active"):
        """The stored agents, as {fqn: agent_id}."""
        from remora.registry.tables.agents import list_agents

        with self.registry() as db:
            return {agent.fqn: agent.agent_id for agent in list_agents(db, status)}
