"""What a running daemon makes of the things that editors, shells and git do."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from daemons import serving

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
EDITED = [["edited a.py::f"]]


def code(value, name="f"):
    return f"def {name}(items):\n    total = sum(items) + {value}\n    return total * len(items)\n"


def watched(daemon):
    """The inodes that the daemon has inotify watches on."""
    lines = []
    for entry in Path(f"/proc/{daemon.pid}/fdinfo").iterdir():
        try:
            lines += entry.read_text().splitlines()
        except FileNotFoundError:
            continue
    return {int(line.split()[2].removeprefix("ino:"), 16) for line in lines if line.startswith("inotify")}


@pytest.fixture
def repo(repo):
    repo.write("a.py", code(0))
    return repo


@pytest.fixture
def daemon(repo):
    with serving(repo) as daemon:
        yield daemon


def test_each_way_of_saving_gives_one_event(repo, daemon):
    file = repo.root / "a.py"
    repo.write("a.py", code(1))
    assert daemon.changes(1) == EDITED

    for value, draft in enumerate(["a.py.tmp", ".a.py.swp", "tmp_x1.py"], 2):
        os.replace(repo.write(draft, code(value)), file)
        assert daemon.changes(1) == EDITED

    repo.write("4913", "").unlink()
    file.rename(repo.root / "a.py~")
    repo.write("a.py", code(5))
    (repo.root / "a.py~").unlink()
    assert daemon.changes(1) == EDITED

    before = file.stat()
    repo.write("a.py", code(6))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert daemon.changes(1) == EDITED

    repo.write("a.py", code(6))
    (repo.root / ".#a.py").symlink_to("me@host.1")
    repo.write("#a.py#", code(7))
    assert daemon.changes() == []


def test_an_emptied_file_is_believed_only_if_it_stays_empty(repo, daemon):
    repo.write("a.py", "")
    assert daemon.changes() == []
    repo.write("a.py", code(1))
    assert daemon.changes(1) == EDITED
    repo.write("a.py", "")
    (changes,) = daemon.changes(1)
    assert "removed a.py::f" in changes


def test_a_half_typed_file_loses_nobody_and_is_reported_once(repo, daemon):
    agent = repo.ids()["a.py::f"]
    for broken in ["def f(:\n", "\n\ndef f(items\n", "<<<<<<< HEAD\n" + code(1)]:
        repo.write("a.py", broken)
        assert daemon.changes(1) == [[]]
    assert len(daemon.said("Skipped a.py")) == 1
    repo.write("a.py", code(1))
    assert daemon.changes(1) == EDITED
    assert repo.ids()["a.py::f"] == agent


def test_a_move_keeps_its_agents(repo, daemon):
    agent = repo.ids()["a.py::f"]
    (repo.root / "a.py").unlink()
    repo.write("[b] é.py", code(0))
    assert len(daemon.changes(1)) == 1
    assert repo.ids()["[b] é.py::f"] == agent
    (repo.root / "new/deep").mkdir(parents=True)
    (repo.root / "[b] é.py").rename(repo.root / "new/deep/[b] é.py")
    # A pass for the new folder may come before the old name's event, and the next pass then joins the two.
    daemon.wait_for(lambda: repo.ids().get("new/deep/[b] é.py::f") == agent)


def test_folders_are_seen_now_and_on_later_saves(repo, daemon, tmp_path):
    def check(path, value):
        daemon.wait_for(lambda: f"{path}::g" in repo.ids())
        daemon.changes()
        if sys.platform == "linux":  # Or else a sweep could pass for the watch.
            daemon.wait_for(lambda: (repo.root / path).parent.stat().st_ino in watched(daemon))
        repo.write(path, code(value, "g"))
        assert daemon.changes(1) == [[f"edited {path}::g"]]

    repo.write("x/y/z/m.py", code(0, "g"))
    check("x/y/z/m.py", 1)
    (repo.root / "x").rename(repo.root / "w")
    check("w/y/z/m.py", 2)
    shutil.rmtree(repo.root / "w")
    repo.write("w/y/z/m.py", code(2, "g"))
    check("w/y/z/m.py", 3)
    (repo.root / "w").rename(tmp_path / "outside")
    daemon.wait_for(lambda: "w/y/z/m.py" not in repo.ids())
    (tmp_path / "outside").rename(repo.root / "back")
    check("back/y/z/m.py", 4)


def test_more_changes_than_the_kernel_can_queue_converge(repo, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    for number in range(6000):
        repo.write(f"{number}.txt", b"x")
    for number in range(300):
        repo.write(f"late/m{number}.py", f"x = {number}\n")
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for(lambda: len(repo.ids()) == 302)
    assert len(daemon.changes()) == 300


@linux_only
def test_ignore_files_decide_what_is_tracked_and_watched(repo):
    inode = repo.write("gen/b.py", "x = 1\n").parent.stat().st_ino
    repo.write(".gitignore", "gen/\n")
    with serving(repo) as daemon:
        assert watched(daemon) == {repo.root.stat().st_ino}
        repo.write(".gitignore", "")
        daemon.wait_for(lambda: "gen/b.py" in repo.ids() and inode in watched(daemon))
        repo.write("gen/.gitignore", "b.py\n")
        daemon.wait_for(lambda: "gen/b.py" not in repo.ids())
        (repo.root / "gen/.gitignore").unlink()
        daemon.wait_for(lambda: "gen/b.py" in repo.ids())
        repo.write(".git/info/exclude", "gen/\n")
        daemon.wait_for(lambda: "gen/b.py" not in repo.ids() and inode not in watched(daemon))
        repo.git("add", "-f", "gen/b.py")
        daemon.wait_for(lambda: "gen/b.py" in repo.ids())
        repo.git("init", "-q", "gen")
        daemon.wait_for(lambda: "gen/b.py" not in repo.ids())


def test_settings_are_reloaded_and_bad_ones_change_nothing(repo, daemon, isolated):
    repo.write("remora.toml", 'exclude = ["a.py"]\n')
    daemon.wait_for(lambda: not repo.ids())
    daemon.changes()
    repo.write("remora.toml", "exclud = []\n")
    (warning,) = daemon.wait_for(lambda: daemon.said("last good settings"))
    assert "remora.toml" in warning["event"] and "exclude" in warning["event"]
    assert daemon.changes() == []
    (repo.root / "remora.toml").unlink()
    daemon.wait_for(lambda: "a.py" in repo.ids())

    settings = isolated / ".config/remora/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("poll = true\n")
    daemon.wait_for(lambda: daemon.announced["mode"] == "polling")
    settings.unlink()
    daemon.wait_for(lambda: daemon.announced["mode"] == "watching")


def test_polling_sees_saves_without_git(repo):
    shutil.rmtree(repo.root / ".git")
    with serving(repo, "--poll") as daemon:
        assert daemon.announced["mode"] == "polling"
        repo.write("a.py", code(1))
        assert daemon.changes(1) == EDITED
        assert len(daemon.said("Polling for changes")) == 1


def in_namespace(script):
    """A prefix that runs `script` in user and mount namespaces of the daemon's own."""
    prefix = ["unshare", "-Urm", "sh", "-c", f'{script} && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return prefix


def test_running_out_of_watches_falls_back_to_polling(repo):
    with serving(repo, prefix=in_namespace("echo 3 > /proc/sys/user/max_inotify_watches")) as daemon:
        repo.write("fits/alone/m.py", "x = 1\n")
        daemon.changes(1)
        daemon.changes()
        assert daemon.announced["mode"] == "watching"
        repo.write("one/too/many/m.py", "x = 2\n")
        daemon.wait_for(lambda: daemon.announced["mode"] == "polling")
        daemon.changes(1)
        repo.write("a.py", code(1))
        assert daemon.changes(1) == EDITED
        assert len(daemon.said("fs.inotify.max_user_watches")) == 1
        shutil.rmtree(repo.root / "one")
        repo.commit()  # Brings the next sweep forward.
        daemon.wait_for(lambda: daemon.announced["mode"] == "watching" and daemon.said("Watching for changes again"))


@linux_only
def test_odd_files_do_not_end_it(repo, daemon):
    repo.write(os.fsdecode(b"caf\xe9.py"), "x = 1\n")
    repo.write(os.fsdecode(b"d\xe9j\xe0/m.py"), "x = 1\n")
    os.mkfifo(repo.root / "pipe.py")
    (repo.root / "loop.py").symlink_to("loop.py")
    (repo.root / "up").symlink_to("..")
    daemon.wait_for(lambda: daemon.said("Skipped caf") and daemon.said("Skipped pipe.py"))
    daemon.changes()
    repo.write("a.py", code(1))
    assert daemon.changes(1) == EDITED
    assert daemon.announced["mode"] == "watching"


def test_an_unreadable_folder_keeps_its_agents(repo):
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if prefix and not shutil.which("setpriv"):
        pytest.skip("root reads everything")
    folder = repo.write("private/b.py", code(0, "g")).parent
    with serving(repo, prefix=prefix) as daemon:
        folder.chmod(0)
        try:
            daemon.wait_for(lambda: daemon.said("Skipped private"))
            repo.write("a.py", code(1))
            assert daemon.changes(1) == EDITED
        finally:
            folder.chmod(0o755)
        repo.write("private/b.py", code(1, "g"))
        assert daemon.changes(1) == [["edited private/b.py::g"]]
        assert daemon.announced["mode"] == "watching"


def test_it_waits_for_git_but_not_for_a_left_over_lock(repo, daemon):
    lock = repo.write(".git/index.lock", "")
    stale_at = time.time() + 1
    os.utime(lock, (stale_at - 10,) * 2)
    repo.write("a.py", code(1))
    daemon.wait_for(daemon.events)
    assert time.time() >= stale_at - 0.01
    assert daemon.changes(1) == EDITED


def test_a_checkout_and_a_rebase_are_each_seen_as_a_whole(repo):
    repo.commit()
    repo.git("switch", "-qc", "topic")
    for value in (1, 2, 3):
        repo.write("a.py", code(value))
        repo.commit()
    repo.git("switch", "-q", "main")
    repo.write("b.py", "x = 1\n")
    repo.write(".git/info/exclude", "")
    repo.commit()
    with serving(repo) as daemon:
        repo.git("switch", "-q", "topic")
        daemon.wait_for(daemon.events)
        assert {event["cause"] for event in daemon.events()} == {"git"}
        assert sorted(daemon.changes(2)) == [["edited a.py::f"], ["removed b.py"]]
        repo.git("rebase", "-q", "--exec", "sleep 0.2", "main")
        assert daemon.changes(1) == [["restored b.py"]]
