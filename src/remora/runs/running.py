"""Running the tests with the recorder, on the user's own terminal."""

import json
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from remora import languages
from remora.base.errors import RemoraError
from remora.project import Project, processes
from remora.runs import report
from remora.runs.choice import Choice
from remora.runs.report import Report


def test_command(project: Project, *, is_quiet: bool = True) -> list[str]:
    """The `test_command` setting, or else the language's usual runner."""
    if project.settings.test_command:
        return list(project.settings.test_command)
    if "test_command" in project.settings.awaiting_trust:
        raise RemoraError("This project's test_command is not trusted. Run `remora trust`.")
    return languages.test_runner().command(processes.environment(project).get("PATH"), is_quiet)


def run(
    project: Project, argv: Sequence[str], env: Mapping[str, str], choice: Choice, *, to_stderr: bool
) -> tuple[int, Report]:
    with tempfile.TemporaryDirectory(prefix="remora-test-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        env = {**env, **prepare(folder, project.root, choice, env, [project.state_dir, folder])}
        try:
            process = subprocess.Popen(argv, cwd=project.root, env=env, stdout=sys.stderr if to_stderr else None)
        except OSError as error:
            raise RemoraError(f"Cannot run `{argv[0]}`: {error.strerror}. Install it, or set test_command.") from error
        with _signals_left_to(process):
            status = process.wait()
        return status, report.read(folder / "out")


def prepare(
    folder: Path, root: Path, choice: Choice, env: Mapping[str, str], left_out: Sequence[Path] = ()
) -> dict[str, str]:
    """Put the recorder and its plan in the folder. Returns what to add to the runner's environment."""
    (folder / "out").mkdir(parents=True, exist_ok=True)
    plan = {
        "root": str(root),
        "left_out": list(map(str, left_out)),
        "interpreter": choice.interpreter,
        "skip_files": choice.skip_files,
        "skip_tests": choice.skip_tests,
    }
    (folder / "plan.json").write_text(json.dumps(plan), encoding="ascii")
    return languages.recording().install(folder, env)


@contextmanager
def _signals_left_to(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Outlive the runner, so that what it finished is kept. A terminal sends it Ctrl-C by itself."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def pass_on(number: int, _: object) -> None:
        if number != signal.SIGINT or not (sys.stdin and sys.stdin.isatty()):
            process.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
