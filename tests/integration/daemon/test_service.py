import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from remora.base.errors import RemoraError
from remora.daemon import service
from support import Repo

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in service managers are shell scripts")
ANALYZE = shutil.which("systemd-analyze")
AWKWARD = ["two words", "100% %h", "$HOME ${X}", 'it\'s "so"', "back\\", "; é <&>", "line\nExecStart=x"]

# As with launchd, an agent lingers after `bootout`, here for two more calls, and cannot be bootstrapped meanwhile.
LAUNCHD = """
[ -f "$CALLS.state" ] && read state < "$CALLS.state"
case "$1 $state" in
"bootstrap ") echo loaded > "$CALLS.state" ;;
"bootstrap "*) echo "Bootstrap failed: 5: Input/output error" >&2; exit 5 ;;
"bootout loaded") echo leaving > "$CALLS.state" ;;
"print leaving") echo nearly > "$CALLS.state" ;;
"print nearly") echo > "$CALLS.state" ;;
*" ") exit 113 ;;
esac
"""


@pytest.fixture(autouse=True)
def calls(repo, tmp_path, monkeypatch):
    """Stand-ins for systemctl and launchctl are all that is on PATH. Returns a function that lists their calls."""
    programs, log = Repo(tmp_path / "bin"), tmp_path / "calls"
    log.touch()
    script = '#!/bin/sh\necho "$*" >> "$CALLS"\n[ -z "$FAIL" ] || { echo "$FAIL" >&2; exit 1; }\n'
    programs.write("systemctl", script).chmod(0o755)
    programs.write("launchctl", script + LAUNCHD).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs.root))
    monkeypatch.setenv("CALLS", str(log))
    monkeypatch.setattr(sys, "platform", "linux")
    return lambda: log.read_text().splitlines()


def units():
    return sorted(Path(os.environ["XDG_CONFIG_HOME"], "systemd/user").glob("*"))


def test_install_and_uninstall(repo, calls):
    text = service.render(repo.project)
    assert {"Type=notify", "Restart=on-failure", "WatchdogSec=60"} <= set(text.splitlines())
    assert units() == calls() == []
    message = service.install(repo.project)
    [unit] = units()
    assert unit.read_text() == text
    assert str(unit) in message
    assert calls() == ["--user daemon-reload", f"--user enable {unit.name}", f"--user restart {unit.name}"]
    assert "removed" in service.uninstall(repo.project)
    assert "No service" in service.uninstall(repo.project)
    assert calls()[3:] == [f"--user disable --now {unit.name}", "--user daemon-reload"]
    assert units() == []


def test_each_project_has_one_unit(tmp_path):
    for path in ("a/app", "b/app", "a/app"):
        service.install(Repo(tmp_path / path).project)
    assert len(units()) == 2


@pytest.mark.parametrize(("name", "value", "cause"), [("FAIL", "no bus", "no bus"), ("PATH", "/none", "not be run")])
def test_the_unit_is_kept_when_systemctl_fails_and_can_still_be_removed(repo, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(RemoraError, match=f"{cause}.*kept.*systemctl --user enable"):
        service.install(repo.project)
    assert len(units()) == 1
    assert "remora stop" in service.uninstall(repo.project)
    assert units() == []


def test_a_unit_that_cannot_be_written(repo, calls):
    Repo(Path.home()).write(".config/systemd", "a file")
    with pytest.raises(RemoraError, match="Cannot write"):
        service.install(repo.project)
    assert calls() == []


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_state_folder_is_carried_and_secrets_are_not(repo, monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("REMORA_STATE_DIR", "elsewhere")
    monkeypatch.setenv("REMORA_API_KEY", "hunter2")
    text = service.render(repo.project)
    assert str(repo.root / "elsewhere") in text
    assert "hunter2" not in text


def test_a_path_stays_one_literal_word(tmp_path):
    text = service.render(Repo(tmp_path / 'a %h $X "q" \\\n').project)
    assert r'/a %%h $$X \"q\" \\\x0a"' + "\n" in text


@pytest.mark.skipif(not ANALYZE, reason="needs systemd-analyze")
def test_systemd_accepts_awkward_paths(tmp_path, monkeypatch):
    python = sys.executable
    for name in ["plain", *AWKWARD]:
        root = Repo(tmp_path / name).root
        (root / "python").symlink_to(python)
        monkeypatch.setattr(sys, "executable", str(root / "python"))
        monkeypatch.setenv("REMORA_STATE_DIR", str(root / "state"))
        service.install(Repo(root).project)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    done = subprocess.run([ANALYZE, "verify", "--user", *units()], capture_output=True, text=True)
    assert len(units()) == len(AWKWARD) + 1
    assert done.returncode == 0, done.stderr
    assert "remora-" not in done.stdout + done.stderr


def test_a_launchd_agent_on_macos(tmp_path, monkeypatch, calls):
    monkeypatch.setattr(sys, "platform", "darwin")
    project = Repo(tmp_path / "".join(AWKWARD)).project
    service.install(project)
    [path] = (Path.home() / "Library/LaunchAgents").iterdir()
    agent = plistlib.loads(path.read_bytes())
    assert agent["ProgramArguments"] == [sys.executable, "-P", "-m", "remora", "serve", "--project", str(project.root)]
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert calls()[-1] == f"bootstrap gui/{os.getuid()} {path}"
    assert "Installed" in service.install(project)
    assert "Stopped" in service.uninstall(project)
    assert calls()[-4:] == [f"{verb} gui/{os.getuid()}/{agent['Label']}" for verb in ("bootout", *["print"] * 3)]
    assert not path.exists()


@pytest.mark.parametrize("action", [service.render, service.install, service.uninstall])
def test_windows_is_told_what_to_use_instead(repo, monkeypatch, action):
    project = repo.project
    with monkeypatch.context() as patch, pytest.raises(RemoraError, match="Task Scheduler"):
        patch.setattr(sys, "platform", "win32")
        action(project)
