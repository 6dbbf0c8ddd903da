"""How a daemon starts, speaks, recovers and ends."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from daemons import serving
from remora.base.locks import pass_lock
from remora.daemon import control

EDITED = [["edited a.py::f"]]


def save(repo, value):
    repo.write("a.py", f"def f():\n    return {value}\n")


@pytest.fixture
def repo(repo):
    save(repo, 0)
    return repo


@contextmanager
def scanning(repo):
    """A daemon that has not caught up, since git seems to be at work."""
    lock = repo.write(".git/index.lock", "")
    with serving(repo, wait=False) as daemon:
        daemon.wait_for((repo.root / ".remora/swarm_state.db").exists)
        yield daemon, lock


@pytest.mark.parametrize("how", ["SIGTERM", "SIGINT", "SIGHUP", "stop"])
def test_it_announces_itself_and_ends_cleanly(repo, how):
    with serving(repo) as daemon:
        assert set(repo.ids()) == {"a.py", "a.py::f"}
        assert repo.project.daemon_path.stat().st_mode & 0o777 == 0o600
        assert control.running(repo.project) == daemon.announced
        if how == "stop":
            repo.run("stop")
        else:
            daemon.process.send_signal(getattr(signal, how))
        assert daemon.process.wait(30) == 0
    assert not repo.project.daemon_path.exists()
    assert control.running(repo.project) is None


def test_a_first_scan_can_be_stopped_and_finished_later(repo):
    for number in range(40):
        repo.write(f"m{number}.py", "".join(f"def f{n}(): return {n}\n" for n in range(25)))
    with serving(repo, wait=False) as daemon:
        daemon.wait_for((repo.root / ".remora/agents").exists)
        assert control.stop(repo.project) == daemon.pid
        assert daemon.process.wait(30) == 0
    with serving(repo):
        assert len(list(repo.root.glob(".remora/agents/*/*/state.jsonl"))) == 40 * 26 + 2


def test_a_second_daemon_is_refused_with_the_pid_of_the_first(repo):
    with scanning(repo) as (daemon, lock):
        assert str(daemon.pid) in repo.run("serve", status=1).stderr
        lock.unlink()
        daemon.wait_for(lambda: daemon.announced)
        assert str(daemon.pid) in repo.run("serve", status=1).stderr
        assert daemon.announced


def test_what_a_killed_daemon_leaves_is_ignored_and_no_stranger_is_signalled(repo):
    with serving(repo) as daemon:
        daemon.process.kill()
        daemon.process.wait()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        for name in ("daemon.json", "daemon.pid"):
            file = repo.root / ".remora" / name
            file.write_text(json.dumps({**json.loads(file.read_text()), "pid": stranger.pid}))
        assert control.running(repo.project) is None
        assert control.stop(repo.project) is None
        save(repo, 1)
        with serving(repo) as daemon:
            assert [event["cause"] for event in daemon.events()] == ["start-up"]
    assert stranger.returncode == 0


def test_systemd_hears_of_life_readiness_and_the_end(repo):
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/s")
        systemd.settimeout(30)
        lock = repo.write(".git/index.lock", "")
        with serving(repo, wait=False, env={"NOTIFY_SOCKET": f"{folder}/s", "WATCHDOG_USEC": "400000"}) as daemon:
            assert [systemd.recv(99), systemd.recv(99)] == [b"WATCHDOG=1"] * 2
            lock.unlink()
            assert set(iter(lambda: systemd.recv(99), b"READY=1")) <= {b"WATCHDOG=1"}
            assert daemon.announced
        assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}


@pytest.mark.parametrize("how", ["git clean", "state reset", "registry deleted"])
def test_lost_state_is_rebuilt(repo, how):
    repo.commit()
    with serving(repo) as daemon:
        ids = repo.ids()
        if how == "git clean":
            repo.git("clean", "-xdfq")
        elif how == "state reset":
            repo.run("state", "reset", "--yes")
        else:
            repo.project.registry_path.unlink()
        daemon.wait_for(lambda: len(daemon.said("Watching")) == 2)
        assert repo.ids() == ids
        assert control.running(repo.project)["pid"] == daemon.pid
        save(repo, 1)
        assert daemon.changes(1) == EDITED
        assert len(daemon.said("edited a.py::f")) == 1
        assert not daemon.said("keeps trying")


def test_a_deleted_agent_folder_and_daemon_json_come_back(repo):
    with serving(repo) as daemon:
        state = next(repo.root.glob(".remora/agents/*/*/state.jsonl"))
        shutil.rmtree(state.parent)
        repo.project.daemon_path.unlink()
        daemon.wait_for(lambda: state.exists() and daemon.announced)


@pytest.mark.parametrize("args", [[], ["--poll"]], ids=["watching", "polling"])
def test_a_deleted_project_ends_it_and_stays_deleted(repo, args):
    with serving(repo, *args) as daemon:
        shutil.rmtree(repo.root)
        assert daemon.process.wait(30) == 1
        assert "was deleted or moved" in daemon.output
    assert not repo.root.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_pass_that_cannot_write_is_told_once_and_loses_nothing(repo):
    with serving(repo) as daemon:
        usual = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (4000, usual[1]))
        save(repo, 1)
        daemon.wait_for(lambda: daemon.said("keeps trying"))
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, usual)
        assert daemon.changes(1) == EDITED
        daemon.wait_for(lambda: daemon.said("Caught up again"))
        assert len(daemon.said("keeps trying")) == 1


def test_a_corrupt_registry_is_refused_and_left_alone(repo):
    registry = repo.write(".remora/swarm_state.db", b"not a database" * 100)
    assert "state reset" in repo.run("serve", status=1).stderr
    assert registry.read_bytes() == b"not a database" * 100


def test_a_change_that_a_command_commits_is_logged_once(repo):
    with serving(repo) as daemon:
        lock = repo.write(".git/index.lock", "")
        save(repo, 1)
        repo.apply()
        lock.unlink()
        assert daemon.changes(1) == EDITED
        daemon.wait_for(lambda: daemon.said("marker_0.py"))
        (record,) = daemon.said("edited a.py::f")
        assert (record["level"], record["detail"]["path"]) == ("info", "a.py")


def test_it_outlives_the_reader_of_its_log(repo):
    with serving(repo, stderr=subprocess.PIPE) as daemon:
        daemon.process.stderr.close()
        save(repo, 1)
        assert daemon.changes(1) == EDITED


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_progress_bar_and_readable_lines(repo, no_color):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return text in screen

    try:
        with serving(repo, stderr=theirs, env={"NO_COLOR": no_color, "TERM": "xterm"}) as daemon:
            save(repo, 1)
            repo.write("\x1b[2J.py", "def f(:\n")
            daemon.wait_for(lambda: shows(b" edited a.py::f\r\n") and shows(b"Skipped \\x1b[2J.py"))
    finally:
        os.close(ours)
        os.close(theirs)
    assert b"####] " in screen and b"2 agents in 1 file" in screen
    assert (b"\x1b" in screen) == (not no_color)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/locks")
def test_it_can_be_stopped_while_another_process_holds_up_its_pass(repo):
    (repo.root / ".remora").mkdir()
    with pass_lock(repo.root / ".remora"), serving(repo, wait=False) as daemon:
        daemon.wait_for(lambda: re.search(rf"-> FLOCK .* {daemon.pid} ", Path("/proc/locks").read_text()))
        assert control.stop(repo.project) == daemon.pid
        assert daemon.process.wait(30) == 0


def test_nothing_is_written_into_a_state_folder_that_is_slowly_being_deleted(repo):
    repo.write("many.py", "".join(f"def f{n}(): return {n}\n" for n in range(30)))
    state = repo.root / ".remora"
    with serving(repo) as daemon:
        repo.project.daemon_path.unlink()
        repo.write("many.py", "")
        for shard in list((state / "agents").iterdir()):
            shutil.rmtree(shard)
            time.sleep(0.1)  # The pace of a slow disk.
        assert not repo.project.daemon_path.exists()
        (state / "agents").rmdir()
        shutil.rmtree(repo.root)
        assert daemon.process.wait(30) == 1
