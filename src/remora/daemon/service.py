"""One project's daemon as a user service: a systemd unit, or a launchd agent on macOS."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from remora.base.errors import RemoraError
from remora.base.whole_files import write_whole
from remora.project import Project
from remora.project.settings_files import config_home, project_slug

_START_SECONDS = 600
"""The daemon reports that it is ready only after its first scan."""
_UNLOAD_SECONDS = 30

_UNIT = """\
[Unit]
Description=Remora agents for {slug}
StartLimitIntervalSec=300
StartLimitBurst=5

[Service]
Type=notify
ExecStart={command}
{environment}Restart=on-failure
RestartSec=5
WatchdogSec=60
TimeoutStartSec={start_seconds}

[Install]
WantedBy=default.target
"""


def render(project: Project) -> str:
    """The text of the unit or the agent."""
    return _launchd_agent(project) if _uses_launchd() else _systemd_unit(project)


def install(project: Project) -> str:
    """Write the service's file, and start it now and at every login. The file stays if it cannot be started."""
    path, text = _path(project), render(project)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, path.with_name(f".{path.name}.{os.getpid()}"), text.encode())
    except OSError as error:
        raise RemoraError(f"Cannot write {path}: {error.strerror}. Mend that and install again.") from error
    if _uses_launchd():
        _boot_out(path)  # Fails unless it is loaded already.
        steps = [["launchctl", "bootstrap", _launchd_domain(), str(path)]]
        log = f"Its log is {_launchd_log(project)}"
    else:
        steps = [_systemctl("daemon-reload"), _systemctl("enable", path.name), _systemctl("restart", path.name)]
        log = f"Read its log with `journalctl --user -u {path.name}`"
    for done, step in enumerate(steps):
        if failure := _failure(step):
            raise RemoraError(
                f"Wrote {path}, but {failure}. The file is kept. Mend that, end any `remora serve` in this project "
                f"with `remora stop`, and run `{' && '.join(map(shlex.join, steps[done:]))}`."
            )
    return f"Installed {path}. Remora runs now and at every login. {log}."


def uninstall(project: Project) -> str:
    """Stop the service and remove its file. The project's state stays."""
    path = _path(project)
    if not os.path.lexists(path):
        return f"No service is installed for {project.root}."
    if _uses_launchd():
        failure = _boot_out(path)
        _remove(path)
    else:
        failure = _failure(_systemctl("disable", "--now", path.name))
        _remove(path.parent / "default.target.wants" / path.name)
        _remove(path)
        _failure(_systemctl("daemon-reload"))  # Only tidies up: the unit cannot start again without its file.
    if failure:
        return f"Removed {path}, but {failure}. If the daemon still runs, end it with `remora stop`."
    return f"Stopped the service and removed {path}."


def _uses_launchd() -> bool:
    if sys.platform in ("win32", "cygwin"):
        raise RemoraError(
            "`remora service` needs systemd or launchd, and Windows has neither. "
            "Have Task Scheduler run `remora serve --project PATH` when you log on."
        )
    return sys.platform == "darwin"


def _path(project: Project) -> Path:
    if _uses_launchd():
        return Path.home() / "Library" / "LaunchAgents" / f"{_name(project)}.plist"
    return config_home() / "systemd" / "user" / f"{_name(project)}.service"


def _name(project: Project) -> str:
    return f"remora-{project_slug(project.root)}"


def _command(project: Project) -> list[str]:
    # Without -P, a `remora` folder in the working directory would be run in place of the installed one.
    return [sys.executable, "-P", "-m", "remora", "serve", "--project", str(project.root)]


def _environment(project: Project) -> dict[str, str]:
    """What the service needs to find the same state and settings as the user's shell. Others may read the file."""
    carried = {"REMORA_STATE_DIR": project.state_dir, "XDG_CONFIG_HOME": config_home()}
    return {name: str(value) for name, value in carried.items() if os.environ.get(name)}


def _systemd_unit(project: Project) -> str:
    command = _command(project)
    # Systemd refuses quotes and backslashes in a program's path, and treats `$` there unlike anywhere else.
    if re.search(r"""["'\\$\x00-\x1f\x7f]""", command[0]):
        command.insert(0, "/usr/bin/env")
    return _UNIT.format(
        slug=project_slug(project.root),
        command=" ".join(_quoted(word.replace("$", "$$")) for word in command),
        environment="".join(f"Environment={_quoted('='.join(pair))}\n" for pair in _environment(project).items()),
        start_seconds=_START_SECONDS,
    )


def _quoted(word: str) -> str:
    """One word of a unit file, by the rules of systemd.syntax(7)."""
    if re.fullmatch(r"[\w/.=-]+", word, re.ASCII):
        return word
    word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    escaped = (char if char.isprintable() else "".join(f"\\x{byte:02x}" for byte in os.fsencode(char)) for char in word)
    return f'"{"".join(escaped)}"'


def _systemctl(*args: str) -> list[str]:
    return ["systemctl", "--user", *args]


def _launchd_agent(project: Project) -> str:
    agent = {
        "Label": _name(project),
        "ProgramArguments": _command(project),
        "EnvironmentVariables": _environment(project),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "StandardOutPath": str(_launchd_log(project)),
        "StandardErrorPath": str(_launchd_log(project)),
    }
    try:
        return plistlib.dumps(agent).decode()
    except ValueError as error:
        raise RemoraError(f"A launchd agent cannot name the path {str(project.root)!r}. Rename the folder.") from error


def _boot_out(path: Path) -> str | None:
    """Unload the agent, and wait until it is gone. `bootout` may return earlier, and `bootstrap` fails until then."""
    target = f"{_launchd_domain()}/{path.stem}"
    failure = _failure(["launchctl", "bootout", target])
    deadline = time.monotonic() + _UNLOAD_SECONDS
    while not _failure(["launchctl", "print", target]):
        if time.monotonic() > deadline:
            return failure or f"launchd had not unloaded it after {_UNLOAD_SECONDS} s"
        time.sleep(0.1)
    return failure


def _launchd_domain() -> str:
    return f"gui/{os.getuid()}"


def _launchd_log(project: Project) -> Path:
    return Path.home() / "Library" / "Logs" / f"{_name(project)}.log"


def _failure(command: list[str]) -> str | None:
    """Run a command, and say what went wrong, if anything did."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_SECONDS + 30)
    except OSError as error:
        return f"{command[0]} could not be run ({error.strerror})"
    except subprocess.TimeoutExpired:
        return f"`{shlex.join(command)}` did not finish"
    cause = " ".join(done.stderr.decode(errors="replace").split()) or f"status {done.returncode}"
    return f"`{shlex.join(command)}` failed ({cause})" if done.returncode else None


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise RemoraError(f"Cannot remove {path}: {error.strerror}. Mend that and uninstall again.") from error
